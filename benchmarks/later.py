"""What results that come later cost: sending, waiting, and following up. `later:N` takes N records."""

import time

import psutil

from benchmarks import contenders
from benchmarks.rig import Rig, rig, verdict
from tests.harness.callers import COUNTING, queries_a_second
from tests.harness.waiting import until

RECORDS = 1_000_000
JOB = {"threads": 64, "pace": "fixed"}
SAMPLE_S = 5
LEAST_SENDING, LEAST_FOLLOWING, MOST_QUERIES = 0.9, 0.5, 5
# A process may grow by this much between the first tenth of the results and the last.
MOST_GROWTH_MB = 30


def service(stub: str, every_s: float) -> dict[str, object]:
    results = [{"field": "/status", "equals": "paid", "is": "succeeded"}]
    follow_up = {"url": f"{stub}/later/{{captured:id}}", "every_s": every_s, "replies": results}
    return {"capture": {"id": "/id"}, "follow_up": follow_up}


def send(setup: Rig, path: str, count: int, definition: dict[str, object]) -> tuple[str, int, float]:
    """The job, its execution, and the rate until all is sent."""
    system, url = setup.system, f"{setup.stub}/{path}"
    job = contenders.register(system, url, count, service=definition, **JOB)
    started = []

    def timed() -> float:
        began = time.monotonic()
        started.append(system.start(job))
        until(lambda: system.execution(started[0])["status"] != "running", timeout=3600, every=0.1)
        return time.monotonic() - began

    rate = contenders.checked(url, count, timed)
    return job, started[0], rate


def follow_up(setup: Rig, job: str, execution_id: int, count: int) -> tuple[float, float]:
    """The rate, and by how many MB the process that grew most did so."""
    system, sizes = setup.system, []
    processes = [psutil.Process(process.popen.pid) for process in system.processes]
    began = time.monotonic()
    system.redefine(f"/online-services/{job}", **service(setup.stub, 0.01))
    while (execution := system.get(f"/executions/{execution_id}", wait=0.5))["status"] == "awaiting_results":
        if execution["counts"]["succeeded"] >= count // 10:
            sizes.append([process.memory_info().rss / 2**20 for process in processes])
    seconds = time.monotonic() - began
    assert execution["counts"]["succeeded"] == count
    return count / seconds, max((max(each) - each[0] for each in zip(*sizes, strict=True)), default=0)


def queries(setup: Rig) -> float:
    time.sleep(3)  # For the first sweep, which finds that nothing is due.
    return queries_a_second(setup.system.database_url, SAMPLE_S)


def main(records: str = str(RECORDS)) -> None:
    count = int(records)
    with rig(**COUNTING) as setup:
        send(setup, "0", count // 10, {})  # So that neither of the next two is the first.
        *_, plain = send(setup, "0", count, {})
        idle = queries(setup)
        job, execution_id, sending = send(setup, "later", count, service(setup.stub, 86400))
        more = queries(setup) - idle
        following, growth = follow_up(setup, job, execution_id, count)
    print(f"  {count:,} records, plain: {plain:,.0f}/s")
    for name, rate, least in (
        ("accepted", sending, LEAST_SENDING),
        ("followed up", following, LEAST_FOLLOWING),
    ):
        print(
            f"  {name}: {rate:,.0f}/s, {rate / plain:.2f} x plain", verdict(rate >= least * plain, f"{least}")
        )
    print(f"  growth in follow-up: {growth:.0f} MB", verdict(growth < MOST_GROWTH_MB, f"{MOST_GROWTH_MB} MB"))
    print(f"  not yet due: {more:+.1f} queries a second", verdict(more < MOST_QUERIES, f"{MOST_QUERIES}"))
