"""Gives records the states that a statement proves."""

from collections import Counter

from centercut_shared.ledger import corrections, late_changes
from centercut_shared.ledger.resolve import confirm_listed, settle_doubts
from centercut_shared.ledger.states import State
from centercut_shared.ledger.touched import Survey
from centercut_shared.lifecycle.locks import lock_execution
from centercut_shared.platform.conditions import Condition
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, load_queries

SQL = load_queries(__file__)
_AT_ONCE = 20_000


async def settle(transaction: Connection, actor: str, note: str, condition: Condition) -> Counter[str]:
    """Settles what the transaction's `findings` prove, and counts the records by their new state."""
    survey, settled = Survey(transaction), Counter[str]()
    for execution_id, state, proven, seqs in await transaction.fetch(SQL["proven"], timeout=BULK_TIMEOUT_S):
        await lock_execution(transaction, execution_id)
        if state == State.IN_DOUBT:
            done = await settle_doubts(transaction, execution_id, seqs, proven, actor, note)
            await corrections.withdraw(transaction, execution_id)
        elif state == State.PENDING:
            done = await confirm_listed(transaction, execution_id, seqs, actor, note)
        else:
            done = []
            for first in range(0, len(seqs), _AT_ONCE):
                changes = [
                    late_changes.Change(seq, proven, note=note) for seq in seqs[first : first + _AT_ONCE]
                ]
                done += await late_changes.apply(transaction, execution_id, changes, "statement", actor)
        settled[proven] += len(done)
        await transaction.execute(SQL["mark_settled"], done, timeout=BULK_TIMEOUT_S)
        if condition.is_set and done:
            await survey.add_picked("resolve", execution_id, state, done)
            survey.facts.append(proven)
    condition.hold_to(survey.preview())
    return +settled
