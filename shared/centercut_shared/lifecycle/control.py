"""Stop and cancel, by a person or by the engine.

For a running execution both are requests. Its driver makes them facts when the last call has come back.
"""

from collections.abc import Iterable

from asyncpg import Record

from centercut_shared.contracts.execution import ACTIVE, ENDED, Cause, Reason, ReasonCode, Status
from centercut_shared.contracts.problems import Conflict, ProblemCode
from centercut_shared.ledger import rescue, set_aside
from centercut_shared.ledger.touched import Survey
from centercut_shared.lifecycle import moves
from centercut_shared.platform.audit import audit
from centercut_shared.platform.conditions import Condition
from centercut_shared.platform.database import Connection, Database, load_queries

SQL = load_queries(__file__)

# The cause under which an execution stops for each reason. Any other reason ends it in abnormal termination.
_CAUSES = {
    ReasonCode.TRIAL: Cause.TRIAL,
    ReasonCode.ERROR: Cause.ERROR,
    ReasonCode.SERVICE_UNAVAILABLE: Cause.SERVICE_UNAVAILABLE,
    ReasonCode.UNAUTHORIZED: Cause.UNAUTHORIZED,
    ReasonCode.MISCONFIGURED: Cause.MISCONFIGURED,
    ReasonCode.UNCLEAR_REPLIES: Cause.MISCONFIGURED,
    ReasonCode.WRONG_ADDRESS: Cause.MISCONFIGURED,
    ReasonCode.SAME_REFUSAL: Cause.SERVICE_UNAVAILABLE,
    ReasonCode.WINDOW_CLOSED: Cause.WINDOW_CLOSED,
    ReasonCode.OUT_OF_HOURS: Cause.WINDOW_CLOSED,
}


async def stop(transaction: Connection, execution_id: int, actor: str, *, with_all: bool = False) -> None:
    """A person's stop. It also keeps one that its hours have stopped from going on by itself."""
    execution = await moves.read_locked(transaction, execution_id)
    if execution["status"] == Status.RUNNING:
        await moves.move(transaction, execution, Status.STOPPING, Cause.REQUESTED)
    elif execution["cause"] == Cause.WINDOW_CLOSED:
        await moves.move(transaction, execution, execution["status"], Cause.REQUESTED)
    elif execution["status"] != Status.STOPPING:
        detail = f"Execution {execution_id} is {execution['status']}, not running."
        raise Conflict(ProblemCode.WRONG_STATUS, detail)
    await transaction.execute(SQL["note_stop_all"], execution_id, with_all)
    await audit(transaction, actor, "stop-all" if with_all else "stop", f"executions/{execution_id}")


async def interrupt(transaction: Connection, execution_id: int, reason: Reason) -> None:
    """The engine's own stop. The first request wins."""
    execution = await moves.read_locked(transaction, execution_id)
    if execution["status"] == Status.RUNNING:
        await moves.move(transaction, execution, Status.STOPPING, _CAUSES.get(reason.code), reason)


async def stop_for_refusals(transaction: Connection, refusals: Iterable[set_aside.Refusal]) -> None:
    """Stops the executions whose outcomes were just set aside, since a walk takes those records for pending.

    A stop that is under way keeps its cause, unless that would let the execution go on by itself.
    """
    for refusal in refusals:
        if execution := await transaction.fetchrow(SQL["lock_if_active"], refusal.execution_id):
            cause = None if execution["cause"] == Cause.WINDOW_CLOSED else execution["cause"]
            reason = Reason(ReasonCode.OUTCOME_REFUSED, refusal.text)
            await moves.move(transaction, execution, Status.STOPPING, cause, reason)


async def rescue_work(db: Database, lease_s: float) -> None:
    """Takes lanes and executions from the processes whose lease has run out."""
    await rescue.follow_clock(db)
    if await rescue.is_anyone_silent(db, lease_s):
        async with db.transaction() as transaction:
            await stop_for_refusals(transaction, await rescue.revoke_silent(transaction, lease_s))


async def cancel(
    transaction: Connection,
    execution_id: int,
    actor: str,
    condition: Condition | None = None,
    reason: Reason | None = None,
) -> None:
    """Gives up the whole acceptance: this round, and a later one that has not ended.

    What is pending in a cancelled acceptance may be sent in another file. So every outcome that was set
    aside is stored first, and while the database refuses one, there is no cancel.
    """
    execution = await moves.read_locked(transaction, execution_id)
    if execution["status"] in (Status.PROCESSING_COMPLETED, Status.CANCELLED):
        detail = f"Execution {execution_id} is {execution['status']}; there is nothing to cancel."
        raise Conflict(ProblemCode.WRONG_STATUS, detail)
    others = await transaction.fetch(SQL["other_rounds"], execution["acceptance_id"], execution_id)
    unended = [row["id"] for row in others if row["status"] not in (*ENDED, Status.CANCELLED)]
    rounds = [execution, *[await moves.read_locked(transaction, other) for other in unended]]
    for round_ in rounds:
        await set_aside.restore(transaction, round_["id"])
    if condition and condition.is_set:
        survey = Survey(transaction)
        await add_given_up(survey, await survey.rounds(execution["acceptance_id"]))
        condition.hold_to(survey.preview())
    await transaction.execute(SQL["cancel_acceptance"], execution["acceptance_id"])
    for round_ in rounds:
        await _give_up(transaction, round_, reason)
    await audit(transaction, actor, "cancel", f"executions/{execution_id}")


async def add_given_up(survey: Survey, rounds: list[Record]) -> None:
    """Adds what a cancel gives up. Doubts are not among it: those must still be resolved."""
    for round_ in rounds:
        await survey.add_all("give_up", round_, ("pending", "held", "failed"))


async def _give_up(transaction: Connection, execution: Record, reason: Reason | None) -> None:
    if execution["status"] == Status.RUNNING:
        reason = Reason(ReasonCode.CANCELLED, "cancelled")
        await moves.move(transaction, execution, Status.STOPPING, Cause.REQUESTED, reason)
    elif execution["status"] not in ACTIVE:
        await moves.move(transaction, execution, Status.CANCELLED, None, reason)
