"""A job's earlier acceptances, as one comparison sees them, and what has become of their records."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from centercut_shared.formats.spreadsheet import origin_source
from centercut_shared.ledger.corrections import Standing
from centercut_shared.platform.database import Connection, Queryable, load_queries

SQL = load_queries(__file__)
FILES_COMPARED = 10


@dataclass(frozen=True)
class Earlier:
    id: int
    acceptance_no: int
    processing_date: date
    registered_at: datetime
    columns: list[str]
    execution_id: int
    records: int


async def last_ten(db: Queryable, job_id: str) -> list[Earlier]:
    """The job's last ten acceptances, oldest first."""
    return [Earlier(**row) for row in reversed(await db.fetch(SQL["latest"], job_id, FILES_COMPARED))]


async def by_id(db: Queryable, acceptance_id: int) -> Earlier:
    (row,) = await db.fetch(SQL["by_id"], acceptance_id)
    return Earlier(**row)


async def latest_number(db: Queryable, job_id: str) -> int:
    return int(await db.fetchval(SQL["latest_number"], job_id))


class History:
    """Reads an acceptance only once a record of it is met."""

    def __init__(self, transaction: Connection, job_id: str) -> None:
        self._transaction, self._job_id = transaction, job_id
        self._by_id: dict[int, Earlier] = {}
        self._standings: dict[int, Standing] = {}
        self.by_number: dict[int, Earlier] = {}

    async def load(self, acceptance_id: int) -> Earlier:
        """Also those that have corrected it, and so on."""
        waiting = [acceptance_id]
        while waiting:
            if (next_id := waiting.pop()) not in self._by_id:
                earlier = self._by_id[next_id] = await by_id(self._transaction, next_id)
                standing = await Standing.of(self._transaction, next_id)
                self.by_number[earlier.acceptance_no] = earlier
                self._standings[earlier.acceptance_no] = standing
                waiting += await self._ids_of(set(standing.corrected_in))
        return self._by_id[acceptance_id]

    async def load_source(self, source: str) -> Earlier | None:
        """The acceptance that an export's rows name, if it is one of this job in this database."""
        if source.startswith(f"{self._job_id}/"):
            for acceptance_id in await self._ids_of({int(source.split("/")[1])}):
                found = await self.load(acceptance_id)
                if origin_source(self._job_id, found.acceptance_no, found.registered_at) == source:
                    return found
        return None

    def follow(self, number: int, seq: int) -> tuple[int, int, bool]:
        """The acceptance number and seq of its last correction, or its own, and whether that is taken."""
        while successor := self._standings[number].successor(seq):
            number, seq = successor
        return number, seq, not self._standings[number].is_unsent(seq)

    def unsent(self, number: int) -> Sequence[int]:
        return self._standings[number].unsent

    async def _ids_of(self, numbers: set[int]) -> list[int]:
        rows = await self._transaction.fetch(SQL["ids_of"], self._job_id, numbers) if numbers else []
        return [row["id"] for row in rows]
