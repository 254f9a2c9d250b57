"""Stop and cancel. For a running execution both are requests: its driver makes them facts."""

from asyncpg import Record

from centercut_main_service.executions import store
from centercut_shared.contracts.execution import ACTIVE, ENDED, Cause, Status
from centercut_shared.contracts.problems import Conflict, ProblemCode
from centercut_shared.ledger import set_aside
from centercut_shared.ledger.giving_up import add_given_up, cancel_acceptance
from centercut_shared.ledger.touched import Survey
from centercut_shared.platform.audit import audit
from centercut_shared.platform.conditions import Condition
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)


async def stop(transaction: Connection, execution_id: int, actor: str, *, with_all: bool = False) -> None:
    execution = await store.lock(transaction, execution_id)
    if execution["status"] == Status.RUNNING:
        await store.move(transaction, execution, Status.STOPPING, Cause.REQUESTED)
    elif execution["cause"] == Cause.WINDOW_CLOSED:
        await transaction.execute(SQL["keep_stopped"], execution_id)
    elif execution["status"] != Status.STOPPING:
        raise Conflict(
            ProblemCode.WRONG_STATUS, f"Execution {execution_id} is {execution['status']}, not running."
        )
    await transaction.execute(SQL["note_stop_all"], execution_id, with_all)
    await audit(transaction, actor, "stop-all" if with_all else "stop", f"executions/{execution_id}")


async def interrupt(transaction: Connection, execution_id: int, cause: Cause | None, reason: str) -> None:
    """The engine's own stop; with no cause, it ends in abnormal termination. The first request wins."""
    execution = await store.lock(transaction, execution_id)
    if execution["status"] == Status.RUNNING:
        await store.move(transaction, execution, Status.STOPPING, cause, reason)


async def cancel(
    transaction: Connection, execution_id: int, actor: str, condition: Condition | None = None
) -> None:
    """Gives up the whole acceptance: this round, and a later one that has not ended."""
    execution = await store.lock(transaction, execution_id)
    if execution["status"] in (Status.PROCESSING_COMPLETED, Status.CANCELLED):
        raise Conflict(
            ProblemCode.WRONG_STATUS,
            f"Execution {execution_id} is {execution['status']}; there is nothing to cancel.",
        )
    await set_aside.restore(transaction, execution_id)
    if condition and condition.is_set:
        survey = Survey(transaction)
        await add_given_up(survey, await survey.rounds(execution["acceptance_id"]))
        condition.hold_to(survey.preview())
    await cancel_acceptance(transaction, execution["acceptance_id"])
    later_rounds = await transaction.fetch(SQL["other_rounds"], execution["acceptance_id"], execution_id)
    await _give_up(transaction, execution)
    for later in later_rounds:
        if later["status"] not in (*ENDED, Status.CANCELLED):
            await _give_up(transaction, await store.lock(transaction, later["id"]))
    await audit(transaction, actor, "cancel", f"executions/{execution_id}")


async def _give_up(transaction: Connection, execution: Record) -> None:
    if execution["status"] == Status.RUNNING:
        await store.move(transaction, execution, Status.STOPPING, Cause.REQUESTED, "cancelled")
    elif execution["status"] not in ACTIVE:
        await store.move(transaction, execution, Status.CANCELLED)
