"""What a run costs when things go wrong, and when several share a service."""

import signal
import time
from bisect import bisect_left
from collections import Counter
from itertools import cycle

from benchmarks import contenders
from benchmarks.pace.bench import Bench
from benchmarks.pace.nginx import Nginx
from benchmarks.pace.stub import Stub
from benchmarks.rig import verdict
from tests.harness.receiver import Receiver, numbered, reply
from tests.harness.system import System
from tests.harness.waiting import until

THREADS = 32
DOWN_S = 8


def _in_flight(system: System, execution_id: int) -> int:
    return (system.execution(execution_id)["pace"] or {}).get("in_flight", 0)


def doubts(bench: Bench) -> None:
    system = bench.system

    def start(url: str, count: int, **job: object) -> int:
        return system.start(contenders.register(system, url, count, **job))

    crowded = {
        pace: start(
            bench.serve(workers=4, busy=0.4, mean_s=0.1, spread=0.3)[1],
            400,
            threads=128,
            pace=pace,
            service={"timeout_s": 2},
        )
        for pace in ("adaptive", "fixed")
    }
    failing = start(bench.serve(mean_s=0.02, errors=0.3)[1], 10_000, threads=THREADS)
    definition = "apply", {"mean_s": 0.1, "spread": 0.1}
    with Stub() as service, Nginx(service.port) as nginx:
        service.define(*definition)
        restarted = {
            slack: start(f"{nginx.url}/apply", 6000, threads=THREADS, service={"health_url": health_url})
            for slack, health_url in ((20, None), (0, f"{nginx.url}/health"))
        }
        # What an execution shows is up to a second old, and so too low while its window grows.
        until(lambda: all(_in_flight(system, each) == THREADS for each in restarted.values()), every=0.2)
        service.kill()
        time.sleep(DOWN_S)
        service.start(*definition)
        for slack, execution_id in restarted.items():
            counts = system.wait(execution_id)["counts"]
            is_met = counts["pending"] == 0 and counts["in_doubt"] <= THREADS + slack
            print(
                f"  down for {DOWN_S} s behind nginx, {'no' if slack else 'a'} health_url:"
                f" {counts['in_doubt']} in doubt of {THREADS} in flight,"
                f" {counts['pending']} left pending",
                verdict(is_met, f"{THREADS + slack}"),
            )
    adaptive, fixed = (system.wait(execution_id)["counts"]["in_doubt"] for execution_id in crowded.values())
    print(
        f"  128 threads on 4 workers, in doubt: adaptive {adaptive}  fixed {fixed}",
        verdict(not adaptive, "none"),
    )
    execution = system.wait(failing)
    cause, in_doubt = execution["cause"], execution["counts"]["in_doubt"]
    print(
        f"  30% bare 500s: {cause} with {in_doubt} in doubt",
        verdict(cause == "service_unavailable" and in_doubt <= 100, "100"),
    )


def wrong_url(bench: Bench, count: int = 20_000) -> None:
    system = bench.system
    with Receiver() as receiver:
        receiver.behave = lambda call: reply(404) if call.path.endswith("typo") else None
        job = system.define(
            f"{receiver.url}/typo", threads=THREADS, division="sequential", sequence_key="key"
        )
        stopped, calls = system.run(job, numbered(count, keys=200)), len(receiver.calls)
        system.redefine(f"/online-services/{job}", url=receiver.url)
        status = system.resume(stopped["id"])["status"]
        receiver.assert_each_once(range(1, count + 1))
        receiver.assert_in_key_order()
    pending = stopped["counts"]["pending"]
    print(
        f"  {stopped['cause']} after {calls} calls, with {pending:,} of {count:,} pending;"
        f" then {status}, once each and in order",
        verdict(pending == count and status == "processing_completed", "no record used up"),
    )


def shared_limits(bench: Bench, seconds: int = 25) -> None:
    system = bench.system
    replica = system.spawn("replica", "main-service").wait_ready()
    for limit, most in (("max_rate", 600), ("max_in_flight", 24)):
        name, url = bench.serve(mean_s=0.05, spread=0.1)
        system.put(f"/online-services/{name}", {"url": url, limit: most})
        jobs = [contenders.register(system, url, 15_000, threads=64, online_service=name) for _ in range(3)]
        ids = _start_on_two_replicas(bench, jobs)
        time.sleep(seconds + 1)
        for execution_id in ids:
            system.post(f"/executions/{execution_id}/stop")
        log = bench.stub.log(name)
        times = [at for at, _, _ in log["calls"] if at < seconds]
        parts = [count / len(log["calls"]) for count in Counter(job for _, _, job in log["calls"]).values()]
        if limit == "max_rate":
            peak = max(bisect_left(times, at + 1) - index for index, at in enumerate(times))
            used, is_within = len(times) / seconds / most, peak <= most * 1.05
        else:
            peak = log["most_in_flight"]
            used, is_within = len(times) * 0.05 / seconds / most, peak <= most
        print(
            f"  {limit} {most}: at most {peak}, {used:.0%} used,"
            f" shared as {', '.join(f'{part:.0%}' for part in parts)}",
            verdict(
                is_within and used >= 0.9 and len(parts) == 3 and min(parts) > 0.25, "90%, within the limit"
            ),
        )
    replica.terminate()


def _start_on_two_replicas(bench: Bench, jobs: list[str]) -> list[int]:
    """Whichever replica looks first adopts an execution, so the other is kept from looking."""
    system, ids = bench.system, []
    control, replica = system.control, system.processes[-1]
    for job, (driving, paused) in zip(jobs, cycle([(control, replica), (replica, control)]), strict=False):
        paused.signal(signal.SIGSTOP)
        try:
            ids.append(system.post(f"{driving.url}/executions", {"job_id": job})["id"])
            time.sleep(0.08)
        finally:
            paused.signal(signal.SIGCONT)
    assert (
        len(
            system.sql(
                "SELECT DISTINCT owner_id FROM executions WHERE id = ANY($1) AND owner_id IS NOT NULL", ids
            )
        )
        == 2
    )
    return ids
