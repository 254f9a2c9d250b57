"""An operator's decision on records in doubt, or on records that are not to be sent."""

from collections.abc import Mapping

from asyncpg import Record

from centercut_shared.contracts.execution import ACTIVE, RESUMABLE, Resolution, Status
from centercut_shared.contracts.plan import Plan
from centercut_shared.contracts.preview import Effect
from centercut_shared.contracts.problems import Conflict, NotFound, ProblemCode
from centercut_shared.ledger import lookup, set_aside
from centercut_shared.ledger.resolve import confirm_pending, decide_doubts, keep_notes, skip_pending
from centercut_shared.ledger.touched import Survey
from centercut_shared.lifecycle import moves, starting
from centercut_shared.lifecycle.obstacles import situation_of
from centercut_shared.platform.audit import audit
from centercut_shared.platform.conditions import Condition
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, load_queries

SQL = load_queries(__file__)
# No thread is at work, and a later start or resume would send what is pending.
_CAN_SKIP = RESUMABLE | {Status.REGISTERED}


async def resolve(
    transaction: Connection, execution_id: int, actor: str, resolution: Resolution, condition: Condition
) -> None:
    details = resolution.model_dump(exclude_defaults=True)
    if resolution.where:
        # Before the lock, since it reads the whole round, and a record's content never changes.
        matches = await _matches(transaction, execution_id, resolution.where)
        execution = await moves.read_locked(transaction, execution_id)
        chosen = await _undecided(transaction, execution_id, matches, resolution)
        # The audit log outlives a purge, and viewers read it: it gets no value of a record.
        details["where"] = list(resolution.where)
        resolution = resolution.model_copy(update={"records": chosen, "where": None})
    else:
        execution = await moves.read_locked(transaction, execution_id)
    doubts, pending = await _decide(transaction, execution, resolution)
    if condition.is_set:
        survey = Survey(transaction)
        await survey.add_picked("resolve", execution_id, "in_doubt", doubts)
        effect: Effect = "skip" if resolution.state == "failed" else "resolve"
        await survey.add_picked(effect, execution_id, "pending", pending)
        condition.hold_to(survey.preview())
    seqs = doubts + pending
    await keep_notes(transaction, execution_id, seqs, actor, resolution)
    details["count"] = len(seqs)
    await audit(transaction, actor, "resolve", f"executions/{execution_id}", after=details)


async def _matches(transaction: Connection, execution_id: int, where: Mapping[str, str]) -> list[int]:
    acceptance = await transaction.fetchrow(SQL["acceptance"], execution_id)
    if acceptance is None:
        raise NotFound(f"There is no execution {execution_id}.")
    columns = acceptance["columns"]
    wanted = {lookup.require_column("where", field, columns): value for field, value in where.items()}
    return await lookup.scan(transaction, execution_id, wanted, acceptance["amount_field"])


async def _undecided(
    transaction: Connection, execution_id: int, seqs: list[int], resolution: Resolution
) -> list[int]:
    found = await transaction.fetchrow(SQL["undecided"], execution_id, seqs, timeout=BULK_TIMEOUT_S)
    assert found is not None
    doubts: list[int] = [] if resolution.only_pending else found["in_doubt"]
    pending: list[int] = found["pending"] if resolution.state == "failed" else []
    # Whoever stops an account's payments has not thereby looked up its doubt, nor the reverse.
    if doubts and pending:
        raise Conflict(
            ProblemCode.MIXED_RECORDS,
            f"This matches records in doubt, such as {doubts[0]}, and pending ones, such as {pending[0]}. "
            "Resolve the doubts by number, or set only_pending to leave them as they are.",
        )
    if not doubts and not pending:
        raise Conflict(
            ProblemCode.NO_SUCH_RECORDS,
            f"No record that matches is {_states_taken(resolution)} in execution {execution_id}.",
        )
    return doubts or pending


async def _decide(
    transaction: Connection, execution: Record, resolution: Resolution
) -> tuple[list[int], list[int]]:
    """The doubts and the pending records decided. One named record in another state refuses it all."""
    execution_id, status = execution["id"], execution["status"]
    if resolution.state == "pending" and status == Status.CANCELLED:
        raise Conflict(
            ProblemCode.CANCELLED, f"Execution {execution_id} is cancelled, and will send nothing again."
        )
    await set_aside.restore(transaction, execution_id)
    stored = execution["plan"]
    plan = (
        Plan.from_stored(stored)
        if stored
        else starting.next_plan(await situation_of(transaction, execution_id))
    )
    seqs: list[int] = []
    pending: list[int] = []
    if not resolution.only_pending:
        seqs = await decide_doubts(transaction, execution_id, plan, resolution, is_active=status in ACTIVE)
    others = sorted(set(resolution.records or ()).difference(seqs))
    if others and resolution.state == "failed" and status in _CAN_SKIP:
        pending = await skip_pending(transaction, execution_id, plan, others)
    elif others and resolution.state == "succeeded" and execution["needs_reconciling"]:
        pending = await confirm_pending(transaction, execution_id, others)
    others = sorted(set(others) - set(pending))
    if (seqs or pending) and not others:
        return seqs, pending
    which = f"Record {others[0]} is not" if others else "No such record is"
    if status in _CAN_SKIP:
        raise Conflict(
            ProblemCode.NO_SUCH_RECORDS, f"{which} {_states_taken(resolution)} in execution {execution_id}."
        )
    busy = ", or is still being checked with the service" if status in ACTIVE else ""
    advice = " To skip a pending record, stop the run first." if busy and resolution.state == "failed" else ""
    raise Conflict(
        ProblemCode.NO_SUCH_RECORDS, f"{which} in doubt in execution {execution_id}{busy}.{advice}"
    )


def _states_taken(resolution: Resolution) -> str:
    if resolution.state != "failed" or not (resolution.records or resolution.where):
        return "in doubt"
    return "pending" if resolution.only_pending else "in doubt or pending"
