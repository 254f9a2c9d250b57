"""A command's handle on the system that it started."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from centercut import Client
from centercut_cli.local.folder import Folder, lasting_secret, owner_only, try_lock
from centercut_cli.local.postgres import PrivatePostgres
from centercut_cli.local.supervisor import Setup
from centercut_cli.terminal.output import Failure, note

NodeCount = Annotated[int, typer.Option(min=1, max=32, metavar="N", help="How many nodes to start.")]
_STRAY_PATIENCE_S = 35


@dataclass(frozen=True)
class LocalSystem:
    url: str
    token: str
    supervisor: "subprocess.Popen[str]"

    def client(self) -> Client:
        return Client(self.url, self.token)


@contextmanager
def local_system(setup: Setup) -> Iterator[LocalSystem]:
    """Runs the whole system on this machine: it is ready on entry, and gone on exit.

    The processes belong to a supervisor, which stops them in order once its standard input closes.
    That happens however this process ends, also by kill -9.
    """
    folder = Folder(Path(setup.folder).absolute())
    folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _sole_use_of(folder):
        token = os.environ.get("CENTERCUT_TOKEN", "").strip() or lasting_secret(folder.token_file)
        setup = replace(setup, folder=str(folder.path), env=setup.env | {"CENTERCUT_TOKEN": token})
        # In a session of its own, so that Ctrl-C does not hit every process at once.
        supervisor = subprocess.Popen(
            [sys.executable, "-P", "-m", "centercut_cli.local.supervisor"],
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        try:
            yield LocalSystem(_url_when_ready(supervisor, setup), token, supervisor)
        finally:
            _shut_down(supervisor, folder)


@contextmanager
def _sole_use_of(folder: Folder) -> Iterator[None]:
    with open(folder.path / "lock", "a+", opener=owner_only) as lock:
        lock.seek(0)
        if not try_lock(lock.fileno()):
            raise Failure(f"{folder.path} is in use by another centercut (process {lock.read()}).")
        lock.truncate()
        lock.write(str(os.getpid()))
        lock.flush()
        yield


def _url_when_ready(supervisor: "subprocess.Popen[str]", setup: Setup) -> str:
    assert supervisor.stdin
    assert supervisor.stdout
    print(json.dumps(asdict(setup)), file=supervisor.stdin, flush=True)
    url: str = supervisor.stdout.readline().strip()
    if not url:
        raise typer.Exit(1)  # The supervisor has said why.
    return url


def _shut_down(supervisor: "subprocess.Popen[str]", folder: Folder) -> None:
    try:
        with suppress(subprocess.TimeoutExpired):
            supervisor.communicate(timeout=3)
        if supervisor.returncode is None:
            note("Waiting for calls in flight. Another Ctrl-C cuts them off, and leaves them in doubt.")
            supervisor.wait()
    except KeyboardInterrupt:
        supervisor.send_signal(signal.SIGUSR1)
        supervisor.wait()
    if supervisor.returncode < 0:
        _end_strays(supervisor.pid)
        PrivatePostgres(folder.postgres, 0).stop_orphan()
        folder.url_file.unlink(missing_ok=True)


def _end_strays(group: int) -> None:
    """Ends the services of a supervisor that was killed. They are still in its process group."""
    deadline = time.monotonic() + _STRAY_PATIENCE_S
    with suppress(ProcessLookupError):
        while time.monotonic() < deadline:
            os.killpg(group, signal.SIGTERM)
            time.sleep(0.2)
        os.killpg(group, signal.SIGKILL)
