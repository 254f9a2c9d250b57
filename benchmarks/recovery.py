"""How long a run of one thread stands still after kill -9 of its node or its driver, with default leases."""

import tempfile
import time
from pathlib import Path

from benchmarks import contenders
from benchmarks.rig import verdict
from benchmarks.stub import posts_received, running_stub
from tests.harness.postgres import new_database, temporary_postgres
from tests.harness.system import Process, System
from tests.harness.waiting import until

MOST_S = 15


def standstill_s(victim: Process, stub: str) -> float:
    victim.kill()
    killed_at = time.monotonic()
    time.sleep(1)  # Lets the chunk under way end.
    before = posts_received(stub)
    until(lambda: posts_received(stub) > before, every=0.1)
    return time.monotonic() - killed_at


def main() -> None:
    edge = ("job-mgmt", "server-mgmt", "aggregation")
    with (
        temporary_postgres() as postgres,
        tempfile.TemporaryDirectory() as folder,
        running_stub() as stub,
        System(new_database(postgres), Path(folder), control=edge) as system,
    ):
        driver = system.spawn("driver", "main-service").wait_ready()
        system.main_url = driver.url
        execution_id = system.start(
            contenders.register(system, f"{stub}/20", 10_000, threads=1, records_per_call=20)
        )
        until(lambda: posts_received(stub))
        system.main_url = system.spawn("spare", "main-service").wait_ready().url
        (name,) = system.execution(execution_id)["threads"]
        node = next(node for node in system.nodes if node.name == name)
        for label, victim in (("node", node), ("main-service replica", driver)):
            seconds = standstill_s(victim, stub)
            print(
                f"  {label}: calls flow again after {seconds:.1f} s",
                verdict(seconds <= MOST_S, f"{MOST_S} s"),
            )
