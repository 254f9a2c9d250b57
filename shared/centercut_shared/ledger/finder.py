"""Finds a job's records by the value of a field: by an index for the key and the id, and else by a scan."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from asyncpg import Record

from centercut_shared.contracts.base import MAX_INT
from centercut_shared.contracts.problems import NotFound
from centercut_shared.contracts.results import Search
from centercut_shared.ledger import lookup
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)

# The bounds of one call's scan.
SCAN_RECORDS = 1_000_000
SCAN_S = 5
_RECORDS_AT_ONCE = 50_000

# An acceptance's number, and a seq in it.
Place = tuple[int, int]

# In a cursor: the search compares numbers.
AS_NUMBER = 1 << 62


def cursor_of(place: Place, *, as_number: bool) -> str:
    return str(place[0] * (MAX_INT + 1) + place[1] + as_number * AS_NUMBER)


def place_of(cursor: int) -> Place:
    return divmod(cursor % AS_NUMBER, MAX_INT + 1)


@dataclass
class Finder:
    """Finds the places of the value: one more than the page shows, to learn whether a next page exists."""

    transaction: Connection
    search: Search
    id_field: str | None
    # The field is compared as a number, which no index can do.
    as_number: bool = False
    places: list[Place] = field(default_factory=list)
    # How far the scan came, if it reached a bound.
    cut_at: Place | None = None
    _scanned: int = 0
    _began: float = field(default_factory=time.monotonic)

    async def look_in(self, acceptances: list[Record]) -> None:
        """Searches the acceptances, which come in the order of the search, from the cursor's on."""
        named = {a["id"]: lookup.column_named(self.search.field, a["columns"]) for a in acceptances}
        acceptances = [a for a in acceptances if named[a["id"]] is not None]
        by_index = [] if self.as_number else acceptances
        indexed = await self._by_id([a for a in by_index if named[a["id"]] == self.id_field])
        indexed |= await self._by_key([a for a in by_index if named[a["id"]] == a["indexed_key"]])
        for acceptance in acceptances:
            if self._is_full or self.cut_at:
                return
            if acceptance["id"] in indexed:
                self._keep(acceptance, indexed[acceptance["id"]])
            else:
                await self._scan(acceptance, str(named[acceptance["id"]]))

    def take(self, acceptances: list[Record], seqs: Mapping[int, Collection[int]]) -> None:
        """Keeps the places of seqs that are known already, by the id of their acceptance."""
        for acceptance in acceptances:
            self._keep(
                acceptance,
                sorted(seq for seq in seqs.get(acceptance["id"], ()) if seq > self._after(acceptance)),
            )

    @property
    def _is_full(self) -> bool:
        return len(self.places) > self.search.limit

    def _after(self, acceptance: Record) -> int:
        acceptance_no, seq = place_of(self.search.cursor)
        return seq if acceptance["acceptance_no"] == acceptance_no else 0

    def _keep(self, acceptance: Record, seqs: list[int]) -> None:
        room = self.search.limit + 1 - len(self.places)
        self.places += [(acceptance["acceptance_no"], seq) for seq in seqs[:room]]

    async def _by_key(self, acceptances: list[Record]) -> dict[int, list[int]]:
        rounds = [(a["execution_id"], self._after(a)) for a in acceptances]
        seqs = defaultdict[int, list[int]](list)
        for row in await lookup.find(self.transaction, self.search.value, rounds, self.search.limit + 1):
            seqs[row["execution_id"]].append(row["seq"])
        return {a["id"]: seqs[a["execution_id"]] for a in acceptances}

    async def _by_id(self, acceptances: list[Record]) -> dict[int, list[int]]:
        if not acceptances or self.id_field is None:
            return {}
        of_job = self.transaction, self.search.job_id, self.id_field
        unindexed, found = (
            set(await lookup.unindexed(*of_job)),
            await lookup.find_id(*of_job, self.search.value),
        )
        return {
            a["id"]: sorted(seq for holder, seq in found if holder == a["id"] and seq > self._after(a))
            for a in acceptances
            if a["id"] not in unindexed
        }

    async def _scan(self, acceptance: Record, column: str) -> None:
        value, number_field = self.search.value, acceptance["amount_field"]
        if self.as_number:
            value, number_field = value.replace(",", ""), column
        wanted = acceptance["execution_id"], {column: value}, number_field
        after = self._after(acceptance)
        while after < acceptance["last_seq"] and not self._is_full:
            if self._scanned >= SCAN_RECORDS or (self._scanned and time.monotonic() > self._began + SCAN_S):
                self.cut_at = acceptance["acceptance_no"], after
                return
            last = min(after + min(_RECORDS_AT_ONCE, SCAN_RECORDS - self._scanned), acceptance["last_seq"])
            self._keep(acceptance, await lookup.scan(self.transaction, *wanted, after, last))
            self._scanned += last - after
            after = last


async def prefer_indexes(transaction: Connection) -> None:
    await transaction.execute(SQL["by_index"])


async def begin(
    transaction: Connection, search: Search, *, is_column: bool = True
) -> tuple[Finder, list[Record]]:
    """A finder, and the acceptances that it covers, purged ones too. Refuses a column that none has."""
    job = await transaction.fetchrow(SQL["job"], search.job_id)
    if job is None:
        raise NotFound(f"There is no job {search.job_id}.")
    await prefer_indexes(transaction)
    filters = search.job_id, search.processing_date, search.acceptance_no
    start = place_of(search.cursor)[0], search.order == "newest"
    rows = await transaction.fetch(SQL["acceptances"], *filters, *start)
    is_known = any(lookup.column_named(search.field, row["columns"]) for row in rows)
    if rows and is_column and not (search.cursor or is_known):
        lookup.require_column("field", search.field, rows[0]["columns"])
    return Finder(transaction, search, job["id_field"]), rows


async def find_all(transaction: Connection, job_id: str, column: str, value: str) -> list[Place]:
    """Every place of that very text, however long the scan takes."""
    search = Search(job_id=job_id, field=column, value=value).model_copy(update={"limit": MAX_INT - 1})
    places: list[Place] = []
    while True:
        finder, covered = await begin(transaction, search)
        await finder.look_in([acceptance for acceptance in covered if not acceptance["purged"]])
        places += finder.places
        if finder.cut_at is None:
            return places
        search = search.model_copy(update={"cursor": int(cursor_of(finder.cut_at, as_number=False))})
