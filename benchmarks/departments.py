"""Lists and Today for a token of one department, beside a token with no limit."""

import statistics
import tempfile
from pathlib import Path

import httpx

from benchmarks import today
from benchmarks.rig import verdict
from benchmarks.routine import RUNS_AND_TRAIL
from centercut_web_admin.session import COOKIE
from tests.access.people import bearer, new_token
from tests.harness.postgres import new_database, temporary_postgres
from tests.harness.system import CONTROL, System

JOBS, DEPARTMENTS, REPEATS, MAX_RATIO = 300, 10, 40, 1.3
SHARE_OUT = """
UPDATE jobs SET spec = (spec::jsonb || jsonb_build_object('lv2', 'D' || substr(id, 2)::integer % $1))::json
"""
PATHS = (
    "/admin",
    "/jobs",
    "/executions",
    "/executions?order=newest",
    "/results",
    "/runs?newest_first=true",
    "/attention",
    "/audit?order=newest",
)


def milliseconds(client: httpx.Client, path: str) -> float:
    answer = client.get(path).raise_for_status()
    if "J1" not in answer.text and path != "/audit?order=newest":
        raise SystemExit(f"{path} shows none of the department's jobs.")
    return answer.elapsed.total_seconds() * 1000


def main(past: str = "100000") -> None:
    """`departments:N` takes N past executions."""
    options = {"nodes": 0, "control": (*CONTROL, "web-admin")}
    with (
        temporary_postgres() as postgres,
        tempfile.TemporaryDirectory() as folder,
        System(new_database(postgres), Path(folder), **options) as system,
    ):
        today.lay_out(system, JOBS, int(past))
        system.sql(SHARE_OUT, DEPARTMENTS)
        for statement in (RUNS_AND_TRAIL, "VACUUM ANALYZE"):
            system.sql(statement)
        tokens = [new_token(system, "operator", lv2=lv2)["token"] for lv2 in (None, ["D1"])]
        clients = [
            httpx.Client(base_url=system.url, headers=bearer(one), cookies={COOKIE: one}) for one in tokens
        ]
        print(
            f"{JOBS} jobs in {DEPARTMENTS} departments, {int(past):,} past executions; medians of {REPEATS}"
        )
        for path in PATHS:
            turns = [[milliseconds(client, path) for client in clients] for _ in range(REPEATS)]
            whole, limited = map(statistics.median, zip(*turns, strict=True))
            print(
                f"  {path:28} no limit: {whole:5.1f} ms   limited: {limited:5.1f} ms   "
                f"ratio {limited / whole:.2f} {verdict(limited / whole <= MAX_RATIO, str(MAX_RATIO))}"
            )
