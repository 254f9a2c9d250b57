"""Each repair at two sizes, with another job's small runs timed meanwhile; medians of three.

`repairs:N,TURNS` takes N and 10 N records.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.export import download_seconds
from benchmarks.registration import ORDERED, peak_mb, upload_seconds, write_csv
from benchmarks.rig import Rig, rig, verdict
from benchmarks.routine import small_run_ms
from benchmarks.watching import sampling
from tests.harness.system import System

MOST_RATIO = 12
LEFT_PENDING = 100
Step = tuple[str, Callable[[], object]]

# As if a walk had come to seq $2, and given each record on its way this state.
FORGET = """
WITH o AS (DELETE FROM outcomes WHERE execution_id = $1), t AS (DELETE FROM tallies WHERE execution_id = $1)
DELETE FROM tally_deltas WHERE execution_id = $1
"""
OUTCOMES = """
INSERT INTO outcomes (execution_id, seq, state, recheck, amount, key, node, call_us, http_status, response)
SELECT $1, seq, $3::outcome_state, $3 = 'in_doubt', amount, CASE WHEN $3 <> 'succeeded' THEN key END,
       'node-0', 1000, 200, '{"code":"OK"}'
FROM records WHERE execution_id = $1 AND seq <= $2
"""
LANES = """
INSERT INTO lanes (execution_id, lane, cursor, remaining)
SELECT $1, lane, $2, count(*) FILTER (WHERE seq > $2) FROM records WHERE execution_id = $1 GROUP BY lane
ON CONFLICT (execution_id, lane) DO UPDATE SET cursor = excluded.cursor, remaining = excluded.remaining
"""


def lay_out(system: System, execution_id: int, state: str, last_seq: int) -> None:
    system.sql(FORGET, execution_id)
    system.sql(OUTCOMES, execution_id, last_seq, state)
    system.sql(LANES, execution_id, last_seq)
    system.sql("CHECKPOINT")


def steps(setup: Rig, size: int) -> Iterator[Step]:
    """A sequential file in which every record has its own key. Only what is yielded is timed."""
    system = setup.system
    job = system.define(f"{setup.stub}/0", total_rounds=2, **ORDERED)
    upload_seconds(system, job, write_csv(system.folder, size, accounts=size))
    Path(f"/proc/{system.control.popen.pid}/clear_refs").write_text("5")  # Resets its peak memory.

    def export(state: str, lines: int = size) -> None:
        download_seconds(system, f"/results/{execution_id}/records?state={state}", lines)

    def act(action: str, body: object = None, *, then: str) -> None:
        answer = system.post(f"/executions/{execution_id}/{action}", body, timeout=1800)
        if (status := system.wait(answer["id"], 80)["status"]) != then:
            raise SystemExit(f"After {action}, it is {status} and not {then}.")

    execution_id = system.get("/executions", job_id=job)["items"][0]["id"]
    yield "export pending", partial(export, "pending")
    system.wait(system.start(job, stop_after=1))
    lay_out(system, execution_id, "in_doubt", size)
    yield "export in doubt", partial(export, "in_doubt")
    yield "resume, in doubt", partial(act, "resume", then="stopped")
    yield "resolve", partial(act, "resolve", {"state": "failed", "all": True, "note": "-"}, then="stopped")
    act("resume", then="processing_error")
    yield "export failed", partial(export, "failed")
    yield "re-register", partial(act, "reregister", then="registered")

    execution_id = system.wait(system.start(job, stop_after=1))["id"]
    lay_out(system, execution_id, "held", size)
    yield "export held", partial(export, "held")
    lay_out(system, execution_id, "waiting", size)
    yield "resume, resolved", partial(act, "resume", {"stop_after": 1}, then="stopped")
    lay_out(system, execution_id, "succeeded", size - LEFT_PENDING)
    yield "export succeeded", partial(export, "succeeded", size - LEFT_PENDING)
    yield f"export the last {LEFT_PENDING}", partial(export, "pending", LEFT_PENDING)
    act("resume", then="processing_completed")
    yield "purge", partial(system.call, "DELETE", f"/jobs/{job}/acceptances/1/records", timeout=1800)


def main(small: str = "100000", turns: str = "3") -> None:
    sizes, peaks = (int(small), 10 * int(small)), []
    seconds, others_ms = defaultdict(lambda: ([], [])), defaultdict(list)
    with rig() as setup:
        system = setup.system
        bystander = partial(small_run_ms, system, system.define(f"{setup.stub}/0"))
        print(f"Another job's small run takes {median(bystander() for _ in range(9)):.0f} ms alone.")
        for size in sizes * int(turns):
            for name, step in steps(setup, size):
                with sampling(bystander, 0.5) as beside:
                    began = time.perf_counter()
                    step()
                    seconds[name][sizes.index(size)].append(time.perf_counter() - began)
                others_ms[name] += beside
            peaks.append(peak_mb(system.control.popen.pid))
    print(f"{sizes[0]:,} and {sizes[1]:,} records; the control services' peak memory: {max(peaks):.0f} MB")
    for name, times in seconds.items():
        few, many = map(median, times)
        line = f"  {name:<20}{few:6.2f} and{many:6.2f} s; {many / few:4.1f} x"
        line += f" {verdict(many / few <= MOST_RATIO, str(MOST_RATIO))}"
        if beside := others_ms[name]:
            line += f"; the other job {median(beside):.0f} ms, at worst {max(beside):.0f}"
        print(line)
