"""Decisions on records, by an operator or from the service's books. Each is kept as a note."""

from typing import Any, cast

from centercut_shared.contracts.execution import ACTIVE, Resolution
from centercut_shared.contracts.job import SKIPPED
from centercut_shared.contracts.plan import Plan
from centercut_shared.ledger import bulk
from centercut_shared.ledger.states import Mover, State, require
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, load_queries

SQL = load_queries(__file__)

# The error code of a doubt that an operator set to failed, so that jobs can list it or not.
RESOLVED_FAILED = "RESOLVED_FAILED"
# Of a return that gives no reason.
RETURNED = "RETURNED"


async def decide_doubts(
    transaction: Connection, execution_id: int, plan: Plan, resolution: Resolution, *, is_active: bool
) -> list[int]:
    target = State.WAITING if resolution.state == "pending" else State(resolution.state)
    require(Mover.OPERATOR, State.IN_DOUBT, target)
    code = resolution.result_code or {State.FAILED: RESOLVED_FAILED, State.RETURNED: RETURNED}.get(target)
    chosen = execution_id, resolution.records, resolution.error_code, is_active
    holds = target == State.FAILED and plan.holds_key(code)
    seqs: list[int] = await bulk.fetchval(transaction, SQL["resolve_doubts"], *chosen, target, code, holds)
    return seqs


async def settle_doubts(
    transaction: Connection, execution_id: int, seqs: list[int], state: str, actor: str, note: str
) -> list[int]:
    """Gives the state to those that are still in doubt, and returns them. The caller has locked it."""
    execution = await transaction.fetchrow(SQL["execution"], execution_id)
    assert execution is not None
    resolution = Resolution.model_construct(
        state=cast(Any, state), records=seqs, note=note
    )  # Also `accepted`.
    plan, is_active = Plan.from_stored(execution["plan"]), execution["status"] in ACTIVE
    settled = await decide_doubts(transaction, execution_id, plan, resolution, is_active=is_active)
    await keep_notes(transaction, execution_id, settled, actor, resolution)
    return settled


async def skip_pending(transaction: Connection, execution_id: int, plan: Plan, seqs: list[int]) -> list[int]:
    for source in (State.PENDING, State.WAITING):
        require(Mover.OPERATOR, source, State.FAILED)
    outcome = SKIPPED, plan.holds_key(SKIPPED)
    skipped: list[int] = await bulk.fetchval(transaction, SQL["skip_pending"], execution_id, seqs, *outcome)
    return skipped


async def unskip(transaction: Connection, execution_id: int, seqs: list[int], actor: str) -> None:
    """Makes skipped records pending again, with any that they held. No lane may be at work."""
    for source in (State.FAILED, State.HELD):
        require(Mover.OPERATOR, source, State.WAITING)
    await bulk.fetchval(transaction, SQL["unskip"], execution_id, seqs, SKIPPED)
    resolution = Resolution.model_construct(state="pending", note="the skip was taken back")
    await keep_notes(transaction, execution_id, seqs, actor, resolution)


async def keep_notes(
    transaction: Connection, execution_id: int, seqs: list[int], actor: str, resolution: Resolution
) -> None:
    decision = actor, resolution.state, resolution.note
    await transaction.execute(SQL["keep_notes"], execution_id, seqs, *decision, timeout=BULK_TIMEOUT_S)


# Refused, skipped or left in doubt, at a time that the database has forgotten.
OUTCOME_FORGOTTEN = "OUTCOME_FORGOTTEN"


async def confirm_pending(transaction: Connection, execution_id: int, seqs: list[int]) -> list[int]:
    """Sets to succeeded those that are pending, and gives them. The execution must need reconciling."""
    await _end_waiting(transaction, execution_id, seqs)
    confirmed = await _give_outcome(transaction, execution_id, seqs, State.SUCCEEDED, None)
    # Sent now, these would go after later records of their key.
    passed = await transaction.fetchval(SQL["passed_over"], execution_id, confirmed, timeout=BULK_TIMEOUT_S)
    await _end_waiting(transaction, execution_id, passed)
    await _give_outcome(transaction, execution_id, passed, State.IN_DOUBT, OUTCOME_FORGOTTEN)
    return confirmed


async def confirm_listed(
    transaction: Connection, execution_id: int, seqs: list[int], actor: str, note: str
) -> list[int]:
    """Nothing, unless the execution needs reconciling. The caller has locked it."""
    if not await transaction.fetchval("SELECT needs_reconciling($1)", execution_id):
        return []
    confirmed = await confirm_pending(transaction, execution_id, seqs)
    resolution = Resolution.model_construct(state="succeeded", note=note)
    await keep_notes(transaction, execution_id, confirmed, actor, resolution)
    return confirmed


async def _end_waiting(transaction: Connection, execution_id: int, seqs: list[int]) -> None:
    require(Mover.BOOKS, State.WAITING, State.PENDING)
    await transaction.execute(SQL["end_waiting"], execution_id, seqs, timeout=BULK_TIMEOUT_S)


async def _give_outcome(
    transaction: Connection, execution_id: int, seqs: list[int], state: State, code: str | None
) -> list[int]:
    require(Mover.BOOKS, State.PENDING, state)
    given: list[int] = await transaction.fetchval(
        SQL["give_outcome"], execution_id, seqs, state, code, timeout=BULK_TIMEOUT_S
    )
    return given
