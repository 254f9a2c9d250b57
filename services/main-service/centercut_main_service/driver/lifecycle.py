"""What a driver does to its execution while no lane is at work: prepare it, rewind it, end it."""

from asyncpg import Record

from centercut_main_service import executions
from centercut_main_service.driver.board import NotTheOwner
from centercut_main_service.runs.hooks import on_round_ended
from centercut_shared.database import BULK_TIMEOUT_S, Connection, Database, load_queries
from centercut_shared.models.plan import Plan
from centercut_shared.statuses import Cause, Status

SQL = load_queries(__file__)


async def lock_own(transaction: Connection, execution_id: int, owner_id: int) -> Record:
    execution = await executions.lock(transaction, execution_id)
    if execution["owner_id"] != owner_id:
        raise NotTheOwner
    return execution


async def prepare(db: Database, execution_id: int, owner_id: int) -> None:
    """After a start, make its lanes. After a resume, go back for what was resolved or is still in doubt."""
    async with db.transaction() as transaction:
        execution = await lock_own(transaction, execution_id, owner_id)
        if execution["prepared"]:
            return
        plan = Plan.model_validate(execution["plan"])
        if not await transaction.fetchval(SQL["has_lanes"], execution_id):
            query = SQL["lanes_by_key" if plan.by_key else "one_range"]
            await transaction.execute(query, execution_id, timeout=BULK_TIMEOUT_S)
        if execution["starts"] > 1:
            await transaction.execute(SQL["set_rechecks"], execution_id, plan.can_settle_doubt)
            await _rewind(transaction, execution_id, plan)
        await transaction.execute(SQL["set_prepared"], execution_id)
        await record_progress(transaction, execution_id)


async def conclude(db: Database, execution_id: int, owner_id: int) -> bool:
    """End the execution; or say False, if there is more to do and the lanes must be read again."""
    async with db.transaction() as transaction:
        execution = await lock_own(transaction, execution_id, owner_id)
        plan = Plan.model_validate(execution["plan"])
        if await transaction.fetchval(SQL["any_lane_owned"], execution_id):
            return False
        is_running = execution["status"] == Status.RUNNING
        if is_running and await _rewind(transaction, execution_id, plan):
            return False
        if is_running and execution["pending"] and not execution["in_doubt"]:
            raise RuntimeError(f"{execution['pending']} records are pending, but in no lane")
        status, cause, reason = _ending(execution)
        await executions.move(transaction, execution, status, cause, reason)
        await record_progress(transaction, execution_id)
        if status == Status.PROCESSING_ERROR:
            await _schedule_round(transaction, execution_id, plan)
        if status in (Status.PROCESSING_COMPLETED, Status.PROCESSING_ERROR):
            await on_round_ended(transaction, execution_id, plan.job)
        return True


async def record_progress(transaction: Connection, execution_id: int) -> Record:
    """Folds the tallies, and returns the counts."""
    folded_below = await transaction.fetchval(SQL["fold_tallies"], execution_id)
    counts = await transaction.fetchrow(SQL["sample_progress"], execution_id, folded_below)
    assert counts is not None
    return counts


async def _schedule_round(transaction: Connection, execution_id: int, plan: Plan) -> None:
    if (
        plan.job.error_handling == "automatic"
        and plan.has_next_round
        and await executions.codes_to_reprocess(transaction, execution_id, plan.job)
    ):
        await transaction.execute(SQL["schedule_round"], execution_id, plan.job.reprocess_wait_minutes * 60)


def _ending(execution: Record) -> tuple[Status, Cause | None, str | None]:
    if execution["cancelled_at"]:
        return Status.CANCELLED, None, None
    if not execution["pending"] and not execution["in_doubt"]:
        return Status.PROCESSING_ERROR if execution["failed"] else Status.PROCESSING_COMPLETED, None, None
    if execution["status"] == Status.RUNNING:
        return Status.STOPPED, Cause.IN_DOUBT, f"{execution['in_doubt']} in doubt; resolve, then resume"
    if execution["cause"] is None:
        return Status.ABNORMAL_TERMINATION, None, execution["reason"]
    return Status.STOPPED, Cause(execution["cause"]), execution["reason"]


async def _rewind(transaction: Connection, execution_id: int, plan: Plan) -> bool:
    seqs = await transaction.fetchval(SQL["free_waiting"], execution_id, timeout=BULK_TIMEOUT_S)
    if seqs:
        query = SQL["rewind_by_key" if plan.by_key else "rewind_ranges"]
        await transaction.execute(query, execution_id, seqs, timeout=BULK_TIMEOUT_S)
    return bool(seqs)
