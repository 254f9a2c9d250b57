"""Some routes are built only when a request finds no other."""

import re
import subprocess
import sys

from fastapi.routing import iter_route_contexts

from centercut_cli.local.serve import ServiceName, load_service

_CHECKS_ADDED = """
from centercut_job_mgmt.service import service
from centercut_job_mgmt.definitions.kinds import JOBS, ONLINE_SERVICES
before = len(JOBS.checks + ONLINE_SERVICES.checks)
service.later_routers()
print(len(JOBS.checks + ONLINE_SERVICES.checks) - before)
"""


def paths_of(routers):
    return {route.path for router in routers for route in iter_route_contexts(router.routes)}


def test_no_first_route_takes_the_path_of_a_later_one():
    services = [load_service(name) for name in ServiceName]
    first = paths_of(router for service in services for router in service.routers)
    later = paths_of(router for service in services for router in service.later_routers())
    patterns = [re.sub(r"\{\w+\}", "[^/]+", re.sub(r"\{\w+:path\}", ".*", path)) for path in first]
    assert "/runs" in later
    assert [path for path in later if any(re.fullmatch(pattern, path) for pattern in patterns)] == []


def test_no_check_of_a_definition_waits_for_them():
    assert subprocess.check_output([sys.executable, "-c", _CHECKS_ADDED], text=True) == "0\n"
