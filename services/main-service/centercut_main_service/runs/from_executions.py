"""What the life of an execution causes among runs, in the same transaction.

These only insert: the caller holds the execution's locks, which come after the coordinator's lock.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from asyncpg import Record

from centercut_shared.contracts.execution import Status
from centercut_shared.contracts.job import Job, parse_params
from centercut_shared.lifecycle.events import ROUND_ENDED, STARTED
from centercut_shared.platform.audit import ENGINE
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)


@contextmanager
def listening(zone: ZoneInfo) -> Iterator[None]:
    with STARTED.heard_by(_follow), ROUND_ENDED.heard_by(partial(_begin_subsequent_job, zone)):
        yield


async def _follow(transaction: Connection, execution_id: int, _: Job) -> None:
    """To a trigger, a start by any route counts as a run of the job."""
    await transaction.execute(SQL["follow_unless_followed"], execution_id, ENGINE)


async def _begin_subsequent_job(zone: ZoneInfo, transaction: Connection, execution_id: int, job: Job) -> None:
    if job.subsequent is None:
        return
    ended = await transaction.fetchrow(SQL["ended_round"], execution_id)
    assert ended is not None
    if _matches(job.subsequent.when, ended):
        params = parse_params(job.subsequent.params) | _params_of(ended, zone)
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


def _params_of(ended: Record, zone: ZoneInfo) -> dict[str, str]:
    return {
        "ccId": ended["job_id"],
        "pcsnDt": f"{ended['processing_date']:%Y%m%d}",
        "acptNo": str(ended["acceptance_no"]),
        "tnNo": str(ended["round_no"]),
        "pcsnStat": ended["status"],
        "genDate": f"{datetime.now(zone):%Y%m%d%H%M%S}",
    }
