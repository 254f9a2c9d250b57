"""Runs that have failed, and runs that wait for a person."""

from collections.abc import AsyncIterator

from asyncpg import Record

from centercut_aggregation.attention.concern import GRACE, Concern, Scene, of_round
from centercut_aggregation.attention.of_rounds import is_due_to_start, is_halted
from centercut_shared.contracts.attention import AttentionKind as Kind
from centercut_shared.contracts.execution import Status
from centercut_shared.platform.database import load_queries

SQL = load_queries(__file__)


async def find_failed(scene: Scene) -> AsyncIterator[Concern]:
    for run in await scene.transaction.fetch(SQL["failed"], scene.run_ids) if scene.run_ids else ():
        after = f", after {run['job_id']}" if run["origin"] == "subsequent" else ""
        yield Concern(
            kind=Kind.RUN_FAILED,
            occurrence=f"{run['id']}/{run['attempt']}",
            since=run["ended_at"],
            subject=f"{run['target']}, run {run['id']}{after}",
            advice="The run has failed. Look at its steps, then resume it.",
            page=f"runs/{run['id']}",
            job_id=run["job_id"],
            run_id=run["id"],
            reason=run["reason"],
            polled=not after,
        )


async def find_waiting(scene: Scene) -> AsyncIterator[Concern]:
    obstacles = {row["acceptance_id"]: row for row in scene.rounds if _holds_up_a_run(row, scene)}
    for run in await scene.transaction.fetch(SQL["waiting"], list(obstacles)) if obstacles else ():
        row = obstacles[run["acceptance_id"]]
        what = "{job_id}, acceptance {acceptance_no}".format_map(row)
        until = "started" if row["status"] == Status.REGISTERED else "resumed"
        yield of_round(
            row,
            Kind.RUN_WAITING,
            f"The run waits until {what} is {until}; {{records}} not yet sent.",
            "pending",
            occurrence=f"{run['id']}/{row['execution_id']}/{row['starts']}",
            subject=f"{run['target']}, run {run['id']}",
            page=f"runs/{run['id']}",
            run_id=run["id"],
            reason=run["reason"],
            grace=GRACE,
        )


def _holds_up_a_run(row: Record, scene: Scene) -> bool:
    if row["status"] != Status.REGISTERED:
        return is_halted(row)
    is_refused = row["has_run_refused"] and not row["job_is_running"]
    return scene.now - row["registered_at"] >= GRACE and (is_refused or not is_due_to_start(row))
