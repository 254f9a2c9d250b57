"""Which records of an acceptance a later file may send, and their end when one supersedes them."""

import struct
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from centercut_shared.ledger import bulk, rounds
from centercut_shared.ledger.states import Mover, State, require, stored_sources
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, load_queries

SQL = load_queries(__file__)

# The error code of a held record that a later acceptance has superseded.
CORRECTED = "CORRECTED"
# The states in which a later file may send a record. A skipped one stays out.
CAN_BE_SENT = ("failed", "held", "returned", "cancelled")


@dataclass(frozen=True)
class Standing:
    """An acceptance's records by their own state. Packed, since a whole file may have failed.

    Each list is in order of seq. A payment stands as the last record that `successor` leads to.
    """

    # Those in a state of `CAN_BE_SENT`.
    unsent: Sequence[int]
    cancelled: Sequence[int]
    skipped: Sequence[int]
    corrected: Sequence[int]
    corrected_in: Sequence[int]
    corrected_by: Sequence[int]

    @classmethod
    async def of(cls, transaction: Connection, acceptance_id: int) -> Self:
        row = await transaction.fetchrow(SQL["standing"], acceptance_id, CAN_BE_SENT, timeout=BULK_TIMEOUT_S)
        assert row is not None
        return cls(*(array("i", (n for (n,) in struct.iter_unpack("!i", packed or b""))) for packed in row))

    def is_unsent(self, seq: int) -> bool:
        return _index(self.unsent, seq) is not None

    def is_cancelled(self, seq: int) -> bool:
        return _index(self.cancelled, seq) is not None

    def successor(self, seq: int) -> tuple[int, int] | None:
        """The number of the acceptance that took it over, and its seq there.

        For a correction that was cancelled, that is its original, in an earlier acceptance.
        """
        index = _index(self.corrected, seq)
        return None if index is None else (self.corrected_in[index], self.corrected_by[index])


async def supersede(
    transaction: Connection, acceptance_id: int, seqs: Sequence[int], corrected_in: int, by: Sequence[int]
) -> bool:
    """Under the job's lock, once the correcting acceptance and its records are stored.

    False if one of them has been taken meanwhile; the caller must roll back.
    """
    await transaction.execute(SQL["lock"], acceptance_id, timeout=BULK_TIMEOUT_S)
    if await transaction.fetchval(SQL["any_taken"], acceptance_id, seqs, CAN_BE_SENT, timeout=BULK_TIMEOUT_S):
        return False
    held = stored_sources(Mover.CORRECTION, State.FAILED)
    await transaction.execute(
        SQL["supersede"], acceptance_id, seqs, corrected_in, by, held, CORRECTED, timeout=BULK_TIMEOUT_S
    )
    return True


async def withdraw(transaction: Connection, execution_id: int) -> None:
    """If its acceptance is cancelled, gives back to their originals the corrections that it has not applied.

    The database does that at a cancel; a record that fails only afterwards needs this call. Originals that
    were held are held again, so that they go with their failure, and before the job's later files.
    """
    if acceptance_id := await transaction.fetchval(SQL["cancelled_acceptance"], execution_id):
        await transaction.execute(SQL["withdraw"], acceptance_id, timeout=BULK_TIMEOUT_S)
        require(Mover.CORRECTION, State.FAILED, State.HELD)
        for round_id in await bulk.fetchval(transaction, SQL["hold_again"], acceptance_id):
            await rounds.fold_unless_driven(transaction, round_id)


def _index(ordered: Sequence[int], seq: int) -> int | None:
    index = bisect_left(ordered, seq)
    return index if index < len(ordered) and ordered[index] == seq else None
