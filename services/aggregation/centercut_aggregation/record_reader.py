"""Reads records with their outcomes in seq order, one short transaction to a batch."""

from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass
from typing import Self

from asyncpg import Record

from centercut_shared.contracts.problems import Conflict, NotFound, ProblemCode
from centercut_shared.contracts.results import PresentState
from centercut_shared.platform.database import BULK_TIMEOUT_S, Database, load_queries

SQL = load_queries(__file__)


def lines_of(records: str) -> str:
    return SQL["lines"].format(records=records)


def walk(candidates: str) -> str:
    return SQL["batch"].format(lines=lines_of(SQL["latest_rounds"].format(candidates=candidates)))


WALK_INDEXES = SQL["walk_indexes"]
EVERY, UNSUCCESSFUL, SENT = SQL["every_seq"], SQL["unsuccessful_seqs"], SQL["sent_seqs"]
UNSENT = SQL["unsent_seqs"].format(**SQL)

BATCH_RECORDS = 2000
BATCH_BYTES = 1024 * 1024

# How a round stores the states that only an acceptance has.
_STORED_AS: dict[PresentState, PresentState] = {"skipped": "failed", "cancelled": "pending"}


@dataclass(frozen=True)
class RecordReader:
    """The records of one round as they are there, or those of an acceptance in their present state."""

    db: Database
    rounds: Sequence[Record]
    is_present: bool = False
    # The rounds that have the corrections of its records.
    correcting: Sequence[Record] = ()

    @classmethod
    async def of_execution(cls, db: Database, execution_id: int) -> Self:
        if rounds := await db.fetch(SQL["rounds_of_execution"], execution_id):
            return cls(db, rounds)
        raise NotFound(f"There is no execution {execution_id}.")

    @classmethod
    async def of_acceptance(cls, db: Database, job_id: str, acceptance_no: int) -> Self:
        if rounds := await db.fetch(SQL["rounds_of_acceptance"], job_id, acceptance_no):
            return cls(db, rounds, True, await db.fetch(SQL["correcting_rounds"], rounds[0]["acceptance_id"]))
        raise NotFound(f"Job {job_id} has no acceptance {acceptance_no}.")

    @property
    def columns(self) -> list[str]:
        """With those that only a correction has, since its line shows the values that were sent."""
        return list(
            dict.fromkeys(name for row in (self.rounds[0], *self.correcting) for name in row["columns"])
        )

    @property
    def round_numbers(self) -> dict[int, int]:
        return {row["id"]: row["round_no"] for row in self.rounds}

    async def batches(
        self, states: Collection[PresentState], after: int, limit: int
    ) -> AsyncIterator[Sequence[Record]]:
        """Gives the records in one batch or more, any of which may be empty. It keeps no connection."""
        stored = self._possible({_STORED_AS.get(state, state) for state in states})
        if "pending" in stored:
            candidates = EVERY if "succeeded" in stored else UNSENT
        else:
            candidates = SENT if "succeeded" in stored else UNSUCCESSFUL
        query = walk(
            SQL["with_corrected_seqs"].format(candidates=candidates) if self.correcting else candidates
        )
        size = min(limit, most := self._batch_records())
        while True:
            rows = await self._fetch(query, stored, states, after, size)
            batch = [row for row in rows if row["wanted"]][:limit]
            yield batch
            limit -= len(batch)
            if not rows or not limit:
                return
            # Large records fill a batch early; looking far ahead of them would be wasted.
            size = min(most, 2 * (rows[-1]["seq"] - after))
            after = rows[-1]["seq"]

    def _batch_records(self) -> int:
        """How many records fit a batch. A CSV row has every column, so it may be larger than its record."""
        row_bytes = sum(len(name) + 16 for name in self.columns)
        return min(BATCH_RECORDS, 1 + BATCH_BYTES // (1 + row_bytes))

    def _possible(self, states: Collection[PresentState]) -> set[PresentState]:
        """Leaves out pending records and successes where the counts show none: they cost most to find."""
        if any(row["pending"] for row in self.rounds):
            return set(states)  # Successes may yet appear among them.
        has_successes = any(row["succeeded"] or row["accepted"] for row in self.rounds)
        return set(states) - ({"pending"} if has_successes else {"pending", "succeeded"})

    async def _fetch(
        self,
        query: str,
        stored: Collection[PresentState],
        states: Collection[PresentState],
        after: int,
        size: int,
    ) -> list[Record]:
        first = self.rounds[0]
        async with self.db.transaction(idle_s=30) as transaction:
            await transaction.execute(WALK_INDEXES)
            rows = await transaction.fetch(
                query,
                list(self.round_numbers),
                list(stored),
                after,
                size,
                BATCH_BYTES,
                first["acceptance_id"],
                list(states),
                self.is_present,
                timeout=BULK_TIMEOUT_S,
            )
            # Asked afterwards, so that a purge under way cannot pass for the end of the records.
            if await transaction.fetchval(SQL["is_purged"], first["acceptance_id"]):
                raise Conflict(
                    ProblemCode.PURGED,
                    f"Acceptance {first['acceptance_no']} of job {first['job_id']} has been purged: "
                    "its totals are kept, but its records are gone.",
                )
        return rows
