from contextlib import contextmanager

from tests.harness.system import Process
from tests.harness.waiting import free_port


@contextmanager
def web_admin_for(system, **env):
    """Not among the system's own processes, which other tests expect to share its settings."""
    process = Process(system, "web-admin", ["web-admin"], free_port(), env)
    try:
        yield process.wait_ready()
    finally:
        process.kill()
