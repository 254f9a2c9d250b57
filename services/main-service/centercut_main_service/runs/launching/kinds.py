"""The kinds of batch job that this installation can launch."""

from centercut_main_service.runs.launching import command, http, kubernetes
from centercut_main_service.runs.launching.contract import Kind

KINDS: dict[str, Kind] = {
    "command": Kind(command.perform),
    "http": Kind(http.perform),
    "kubernetes": Kind(kubernetes.perform, outlives_replica=True),
}
