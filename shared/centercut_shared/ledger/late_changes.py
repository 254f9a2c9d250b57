"""What becomes of a record after the service has taken it: its result, or its return.

Follow-up calls, an operator's webhook handler, statements and undo jobs all report here. A late change
never reopens an execution. It changes the counts, and a failure or a return calls for attention.
"""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, json

from centercut_shared.ledger import bulk, corrections, rounds
from centercut_shared.ledger.resolve import RETURNED
from centercut_shared.ledger.states import Mover, State, stored_sources
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)
Source = Literal["operator", "inquiry", "statement", "undo"]
# For a report that gives no reason.
_DEFAULT_CODES: dict[str, str] = {State.FAILED: "FAILED_LATER", State.RETURNED: RETURNED}
_AT_ONCE = 20_000


class Change(Struct, omit_defaults=True, gc=False):
    seq: int
    # succeeded, failed or returned.
    state: str
    error_code: str | None = None
    # Each of these two replaces what is stored, if it is given. `captured` is the text of a JSON object.
    response: str | None = None
    captured: str | None = None
    note: str | None = None


async def apply(
    transaction: Connection, execution_id: int, changes: Sequence[Change], source: Source, actor: str
) -> list[int]:
    """Makes the changes that the table of moves allows, with a note for each, and returns their seqs.

    The rest is passed over, so a report may come twice. The caller has locked the execution.
    """
    changed: list[int] = []
    for state in dict.fromkeys(change.state for change in changes):
        sources = stored_sources(Mover.LATE_CHANGE, state)
        alike = list({change.seq: change for change in changes if change.state == state}.values())
        for first in range(0, len(alike), _AT_ONCE):
            batch = json.encode(alike[first : first + _AT_ONCE]).decode()
            move = sources, state, _DEFAULT_CODES.get(state)
            changed += await bulk.fetchval(
                transaction, SQL["apply"], execution_id, batch, *move, source, actor
            )
    if changed:
        await corrections.withdraw(transaction, execution_id)
        await rounds.fold_unless_driven(transaction, execution_id)
    return changed
