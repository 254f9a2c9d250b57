"""Reads records with their outcomes in seq order, one short transaction to a batch."""

from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from asyncpg import Record

from centercut_shared.contracts.problems import Conflict, NotFound, ProblemCode
from centercut_shared.platform.database import BULK_TIMEOUT_S, Database, load_queries

SQL = load_queries(__file__)


def lines_of(records: str) -> str:
    return SQL["lines"].format(records=records)


def _walk(candidates: str) -> str:
    return SQL["batch"].format(lines=lines_of(SQL["latest_rounds"].format(candidates=candidates)))


WALK_INDEXES = SQL["walk_indexes"]
WALK_ALL, WALK_UNSUCCESSFUL = _walk(SQL["every_seq"]), _walk(SQL["unsuccessful_seqs"])
WALK_SENT, WALK_UNSENT = _walk(SQL["sent_seqs"]), _walk(SQL["unsent_seqs"].format(**SQL))

BATCH_RECORDS = 2000
BATCH_BYTES = 1024 * 1024

State = Literal["pending", "succeeded", "failed", "in_doubt", "held", "accepted", "returned"]


@dataclass(frozen=True)
class RecordReader:
    """One round, or all rounds of an acceptance. Each record is read from the latest that has it."""

    db: Database
    rounds: Sequence[Record]

    @classmethod
    async def of_execution(cls, db: Database, execution_id: int) -> Self:
        if rounds := await db.fetch(SQL["rounds_of_execution"], execution_id):
            return cls(db, rounds)
        raise NotFound(f"There is no execution {execution_id}.")

    @classmethod
    async def of_acceptance(cls, db: Database, job_id: str, acceptance_no: int) -> Self:
        if rounds := await db.fetch(SQL["rounds_of_acceptance"], job_id, acceptance_no):
            return cls(db, rounds)
        raise NotFound(f"Job {job_id} has no acceptance {acceptance_no}.")

    @property
    def columns(self) -> list[str]:
        return list(self.rounds[0]["columns"])

    @property
    def round_numbers(self) -> dict[int, int]:
        return {row["id"]: row["round_no"] for row in self.rounds}

    async def batches(
        self, states: Collection[State], after: int, limit: int
    ) -> AsyncIterator[Sequence[Record]]:
        """Gives the records in one batch or more, any of which may be empty. It keeps no connection."""
        states = self._possible(states)
        if "pending" in states:
            query = WALK_ALL if "succeeded" in states else WALK_UNSENT
        else:
            query = WALK_SENT if "succeeded" in states else WALK_UNSUCCESSFUL
        size = min(limit, most := self._batch_records())
        while True:
            rows = await self._fetch(query, states, after, size)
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

    def _possible(self, states: Collection[State]) -> set[State]:
        """Leaves out pending records and successes where the counts show none: they cost most to find."""
        if any(row["pending"] for row in self.rounds):
            return set(states)  # Successes may yet appear among them.
        has_successes = any(row["succeeded"] or row["accepted"] for row in self.rounds)
        return set(states) - ({"pending"} if has_successes else {"pending", "succeeded"})

    async def _fetch(self, query: str, states: Collection[State], after: int, size: int) -> list[Record]:
        first = self.rounds[0]
        async with self.db.transaction(idle_s=30) as transaction:
            await transaction.execute(WALK_INDEXES)
            rows = await transaction.fetch(
                query,
                list(self.round_numbers),
                list(states),
                after,
                size,
                BATCH_BYTES,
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
