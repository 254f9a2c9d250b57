"""What the journal writer does beside trying again: it says what it waits for, and gets past a refusal."""

import logging
import time
from typing import TYPE_CHECKING

import msgspec

from centercut_shared.ledger import journal, set_aside
from centercut_shared.lifecycle import control, moves
from centercut_shared.platform import stalls
from centercut_shared.platform.database import Connection, Database, name_of

if TYPE_CHECKING:
    from centercut_processing_service.walk.journal_writer import Entry

log = logging.getLogger(__name__)


class Stall:
    """From a write that fails to the next that succeeds."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._shown_in: set[int] = set()
        self.since: float | None = None

    async def note(self, error: Exception, batch: "list[Entry]") -> None:
        self.since = self.since or time.monotonic()
        cause = await stalls.cause_of(self._db, error)
        log.warning("journal waits for the database", extra={"error": name_of(error), "cause": cause})
        if cause:
            self._shown_in.update(*map(_executions_of, batch))
            await moves.show_stall(self._db, self._shown_in, cause)

    async def end(self, connection: Connection) -> None:
        if self._shown_in:
            await moves.clear_stall(connection, self._shown_in)
        self._shown_in, self.since = set(), None


async def give_up_entry(db: Database, entry: "Entry", epoch: int, node_name: str, error: Exception) -> None:
    """Keeps its outcomes aside, stops its execution and frees its lane, in one commit behind the fence."""
    # A deadline on this node's clock means nothing later, so such a doubt is not sent again.
    rows = [row | {"node": node_name, "resend_until": None} for row in msgspec.to_builtins(entry.outcomes)]
    async with db.transaction() as transaction:
        if await journal.write(transaction, entry.owner_id, epoch, node_name, [], []) is None:
            return
        refusals = [await set_aside.keep(transaction, each, rows, error) for each in _executions_of(entry)]
        await control.stop_for_refusals(transaction, refusals)
        if entry.claim:
            await set_aside.free_lane(transaction, entry.owner_id, *entry.claim)


def _executions_of(entry: "Entry") -> list[int]:
    if entry.claim:
        return [entry.claim[0]]
    return [entry.change.execution_id] if entry.change else []
