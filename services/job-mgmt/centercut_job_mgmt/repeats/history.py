"""The earlier acceptances as one comparison sees them, and what has become of their records."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

import msgspec

from centercut_job_mgmt.repeats.hashing import Body
from centercut_job_mgmt.repeats.rows import Cells, cells_of
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.formats.placeholders import SECRET
from centercut_shared.formats.spreadsheet import origin_source
from centercut_shared.ledger.corrections import Standing
from centercut_shared.lifecycle.destination import destination_digest
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, Queryable, load_queries

SQL = load_queries(__file__)


@dataclass(frozen=True, eq=False)
class Earlier:
    id: int
    job_id: str
    acceptance_no: int
    processing_date: date
    # The date that gives its period. For a file of corrections, it is that of their originals.
    counts_for: date
    # If rows of its file were left out: the acceptances that may have those.
    rest_of: list[int]
    registered_at: datetime
    columns: list[str]
    digest: bytes | None
    is_purged: bool
    execution_id: int
    records: int
    # Its stored fingerprints: each set's basis, whether it is of ids, and their fields if it says.
    sets: list[tuple[int, bool, list[str] | None]]
    # If some of its records are erased: the bases of the fingerprints that still have those.
    from_before_erasure: list[int] | None

    def has(self, basis: int) -> bool:
        return any(each[0] == basis for each in self.sets)

    def is_mostly(self, shared: int, rows: int) -> bool:
        """Whether so many rows are more than half of the smaller of it and a file."""
        return 2 * shared > min(rows, self.records)

    @property
    def loss(self) -> str | None:
        """In words, why values of its records are gone."""
        if self.is_purged:
            return "is purged"
        return None if self.from_before_erasure is None else "has erased records"

    def knows_all_by(self, basis: int) -> bool:
        """False if an erased record would pass for a new one on that basis."""
        return self.from_before_erasure is None or basis in self.from_before_erasure


async def acceptances(db: Queryable, ids: Iterable[int]) -> list[Earlier]:
    return [Earlier(**row) for row in await db.fetch(SQL["acceptances"], list(ids), timeout=BULK_TIMEOUT_S)]


class Record(NamedTuple):
    acceptance_id: int
    seq: int


class History:
    """Reads an acceptance when it is first asked for, and its states only once a record of it is met."""

    def __init__(self, transaction: Connection) -> None:
        self._transaction = transaction
        self.by_id: dict[int, Earlier] = {}
        self.standings: dict[int, Standing] = {}
        # By acceptance id: the ids of those that have taken records of it over, by their numbers.
        self.successors: dict[int, dict[int, int]] = {}

    async def get(self, ids: Sequence[int]) -> list[Earlier]:
        if unknown := set(ids) - self.by_id.keys():
            self.by_id |= {each.id: each for each in await acceptances(self._transaction, unknown)}
        return [self.by_id[each] for each in ids]

    async def found_by(self, query: str, *arguments: object) -> list[Earlier]:
        rows = await self._transaction.fetch(SQL[query], *arguments, timeout=BULK_TIMEOUT_S)
        return await self.get([row[0] for row in rows])

    async def exported_as(self, source: str) -> Earlier | None:
        """The acceptance that an export's rows name, if it is one of this database."""
        job_id, number, _ = source.split("/")
        for found in await self.found_by("numbered", job_id, [int(number)]):
            if origin_source(job_id, found.acceptance_no, found.registered_at) == source:
                return found
        return None

    async def call_one_service(self, job_id: str, other_id: str) -> bool:
        """Whichever secrets their headers name, since `centercut run` has other names for each label."""
        rows = await self._transaction.fetch(SQL["destinations"], [job_id, other_id])
        jobs = [(Job.from_stored(row["job"]), OnlineService.from_stored(row["service"])) for row in rows]
        digests = set[str]()
        for job, service in jobs:
            headers = {name: SECRET.sub("", value) for name, value in service.headers.items()}
            digests.add(destination_digest(job, service.model_copy(update={"headers": headers})))
        return len(digests) == 1 or len({job.online_service for job, _ in jobs}) == 1

    async def read_states(self, earlier: Earlier) -> None:
        """Also of the acceptances that have corrected it, and so on."""
        waiting = [earlier]
        while waiting:
            if (each := waiting.pop()).id not in self.standings:
                standing = self.standings[each.id] = await Standing.of(self._transaction, each.id)
                numbers = set(standing.corrected_in)
                later = await self.found_by("numbered", each.job_id, numbers) if numbers else []
                self.successors[each.id] = {one.acceptance_no: one.id for one in later}
                waiting += later

    def follow(self, acceptance_id: int, seq: int) -> tuple[Record, bool]:
        """The record as which this payment stands now, and whether that is taken."""
        while successor := self.standings[acceptance_id].successor(seq):
            acceptance_id, seq = self.successors[acceptance_id][successor[0]], successor[1]
        return Record(acceptance_id, seq), not self.standings[acceptance_id].is_unsent(seq)

    def is_cancelled(self, acceptance_id: int, seq: int) -> bool:
        """Whether the payment stands as a cancelled record now."""
        record, _ = self.follow(acceptance_id, seq)
        return self.standings[record.acceptance_id].is_cancelled(record.seq)

    def is_given_up(self, earlier: Earlier) -> bool:
        """Whether all of it was cancelled, and none of its payments lives on in another acceptance."""
        standing = self.standings[earlier.id]
        return len(standing.cancelled) == earlier.records and all(
            self.is_cancelled(earlier.id, seq) for seq in standing.corrected
        )

    async def values(self, records: Collection[Record]) -> dict[Record, Cells]:
        """Of those that are not purged."""
        found = {}
        for acceptance_id in {record.acceptance_id for record in records}:
            seqs = [seq for each, seq in records if each == acceptance_id]
            execution_id = self.by_id[acceptance_id].execution_id
            for seq, body in await self._transaction.fetch(SQL["bodies"], execution_id, seqs):
                if body:
                    found[Record(acceptance_id, seq)] = cells_of(msgspec.json.decode(body, type=Body))
        return found
