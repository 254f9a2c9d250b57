"""What the life of an execution causes among runs, in the same transaction.

These only insert: the caller holds the execution's locks, which come after the engine's turn.
"""

from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

from asyncpg import Record

from centercut_shared.audit import ENGINE
from centercut_shared.database import Connection, load_queries
from centercut_shared.models.job import Job, parse_params
from centercut_shared.settings import Settings
from centercut_shared.statuses import Status

SQL = load_queries(__file__)


async def on_execution_started(transaction: Connection, execution_id: int) -> None:
    """For every start and resume, by any route: to a trigger, they all count as a run of the job."""
    await transaction.execute(SQL["follow_unless_followed"], execution_id, ENGINE)


async def on_round_ended(transaction: Connection, execution_id: int, job: Job) -> None:
    """After the execution's row has become processing_completed or processing_error."""
    if job.subsequent is None:
        return
    ended = await transaction.fetchrow(SQL["ended_round"], execution_id)
    assert ended is not None
    if _matches(job.subsequent.when, ended):
        params = parse_params(job.subsequent.params) | _params_of(ended)
        target, day = f"batch:{job.subsequent.batch_job}", ended["processing_date"]
        await transaction.execute(SQL["begin_subsequent"], execution_id, target, params, day, ENGINE)


def _matches(when: str, ended: Record) -> bool:
    is_automatic = ended["round_no"] == 1 or ended["registered_automatically"]
    matches: dict[str, bool] = {
        "always": True,
        "on_completed": ended["status"] == Status.PROCESSING_COMPLETED,
        "on_error": ended["status"] == Status.PROCESSING_ERROR,
        "final": is_automatic and ended["next_round_at"] is None,
    }
    return matches[when]


def _params_of(ended: Record) -> dict[str, str]:
    return {
        "ccId": ended["job_id"],
        "pcsnDt": f"{ended['processing_date']:%Y%m%d}",
        "acptNo": str(ended["acceptance_no"]),
        "tnNo": str(ended["round_no"]),
        "pcsnStat": ended["status"],
        "genDate": f"{datetime.now(_time_zone()):%Y%m%d%H%M%S}",
    }


@cache
def _time_zone() -> ZoneInfo:
    return Settings().time_zone
