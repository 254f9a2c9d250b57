"""The records of a job that have a value, and the whole story of one record."""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
from asyncpg import Record
from fastapi import APIRouter, Path, Query, Response

from centercut_aggregation.formats import line_of
from centercut_aggregation.record_reader import BATCH_BYTES, lines_of
from centercut_shared.contracts.base import MAX_INT, JobId
from centercut_shared.contracts.problems import Conflict, NotFound, ProblemCode
from centercut_shared.contracts.results import Found, Search, Story
from centercut_shared.ledger import lookup
from centercut_shared.platform.access import Operator
from centercut_shared.platform.audit import audit, audit_reading
from centercut_shared.platform.database import Connection, Database, load_queries
from centercut_shared.platform.departments import BY_PATH, Within
from centercut_shared.platform.runtime import Db

SQL = load_queries(__file__)
LINES = SQL["lines"].format(lines=lines_of(SQL["every_round"]))
router = APIRouter(prefix="/results", tags=["results"])

# The bounds of one call's scan.
SCAN_RECORDS = 1_000_000
SCAN_S = 5
_RECORDS_AT_ONCE = 50_000

# An acceptance's number, and a seq in it.
Place = tuple[int, int]
Number = Annotated[int, Path(ge=1, le=MAX_INT)]


# In a cursor: the search compares numbers.
_AS_NUMBER = 1 << 62
_number = re.compile(r"-?(?:\d+|\d{1,3}(?:,\d{3})+)(?:\.\d+)?", re.ASCII).fullmatch


def cursor_of(place: Place, *, as_number: bool) -> str:
    return str(place[0] * (MAX_INT + 1) + place[1] + as_number * _AS_NUMBER)


def place_of(cursor: int) -> Place:
    return divmod(cursor % _AS_NUMBER, MAX_INT + 1)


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


@router.get("/records", response_model=Found)
async def find_records(
    caller: Operator, reach: Within, db: Db, search: Annotated[Search, Query()]
) -> Response:
    """Finds records by a field or a captured value. A record's last line has its present state."""
    is_captured = search.field.startswith(lookup.CAPTURED)
    captured = await _having_captured(db, search) if is_captured and reach.has(f"job:{search.job_id}") else {}
    async with db.transaction() as transaction:
        job = await transaction.fetchrow(SQL["job"], search.job_id)
        if job is None or not reach.has(f"job:{search.job_id}"):
            raise NotFound(f"There is no job {search.job_id}.")
        await transaction.execute(SQL["by_index"])
        covered = await _acceptances(transaction, search)
        finder = Finder(transaction, search, job["id_field"])
        kept = [acceptance for acceptance in covered if not acceptance["purged"]]
        if is_captured:
            finder.take(kept, captured)
        else:
            await _look_up(finder, kept)
        rows = await _lines(transaction, search.job_id, finder.places[: search.limit])
        # The log outlives a purge, and viewers read it: it gets no value of a record.
        asked = search.model_dump(mode="json", include={"field", "processing_date", "acceptance_no"})
        await audit(transaction, caller.name, "search", f"jobs/{search.job_id}", after=asked)
    shown = rows[-1]["position"] if rows else 0
    has_more = 0 < shown < len(finder.places)
    go_on_from = finder.places[shown - 1] if has_more else finder.cut_at
    page = {
        "items": [_item(row) for row in rows],
        "next": go_on_from and cursor_of(go_on_from, as_number=finder.as_number),
        "as_number": finder.as_number,
        "cut_short": finder.cut_at is not None and not has_more,
        "purged_acceptances": sum(acceptance["purged"] for acceptance in covered),
    }
    return _exactly(page)


@router.get(
    "/jobs/{job_id}/acceptances/{acceptance_no}/records/{seq}", response_model=Story, dependencies=[BY_PATH]
)
async def get_story(caller: Operator, db: Db, job_id: JobId, acceptance_no: Number, seq: Number) -> Response:
    """One record's present state, and every round of it, of its originals and of its corrections."""
    async with db.transaction() as transaction:
        await transaction.execute(SQL["by_index"])
        record = await transaction.fetchrow(SQL["story"], job_id, acceptance_no, seq)
        name = f"Acceptance {acceptance_no} of job {job_id}"
        if record and record["purged"]:
            raise Conflict(ProblemCode.PURGED, f"{name} has been purged, and its records are gone.")
        if not (record and record["exists"]):
            raise NotFound(f"{name} has no record {seq}.")
        rows = await transaction.fetch(LINES, job_id, record["numbers"], record["seqs"], MAX_INT, False)
    await audit_reading(db, caller.name, "read", f"jobs/{job_id}/acceptances/{acceptance_no}", {"seq": seq})
    return _exactly(
        {"state": record["state"], "error_code": record["error_code"], "lines": [*map(_item, rows)]}
    )


def _exactly(document: dict[str, Any]) -> Response:
    """Encoded here, since a response model would round the records' numbers."""
    headers = {"Cache-Control": "no-store"}
    return Response(msgspec.json.encode(document), media_type="application/json", headers=headers)


async def _look_up(finder: Finder, acceptances: list[Record]) -> None:
    """Looks for the very text. If no record has that, 1,500.00 also finds 1500.00, and 12 finds 0012."""
    cursor = finder.search.cursor
    finder.as_number = cursor >= _AS_NUMBER
    await finder.look_in(acceptances)
    if not (cursor or finder.places or finder.cut_at) and _number(finder.search.value.strip(" ")):
        finder.as_number = True
        await finder.look_in(acceptances)


async def _having_captured(db: Database, search: Search) -> dict[int, set[int]]:
    """Seqs by acceptance id."""
    filters = search.job_id, search.processing_date, search.acceptance_no
    acceptance_of = {row[0]: row[1] for row in await db.fetch(SQL["rounds"], *filters)}
    name, seqs = search.field.removeprefix(lookup.CAPTURED), defaultdict[int, set[int]](set)
    for execution_id, seq in await lookup.find_captured_anywhere(db, list(acceptance_of), name, search.value):
        seqs[acceptance_of[execution_id]].add(seq)
    return seqs


async def _acceptances(transaction: Connection, search: Search) -> list[Record]:
    filters = search.job_id, search.processing_date, search.acceptance_no
    start = place_of(search.cursor)[0], search.order == "newest"
    rows = await transaction.fetch(SQL["acceptances"], *filters, *start)
    if (
        rows
        and not (search.cursor or search.field.startswith(lookup.CAPTURED))
        and not any(lookup.column_named(search.field, row["columns"]) for row in rows)
    ):
        lookup.require_column("field", search.field, rows[0]["columns"])
    return rows


async def _lines(transaction: Connection, job_id: str, places: list[Place]) -> list[Record]:
    if not places:
        return []
    numbers, seqs = zip(*places, strict=True)
    return await transaction.fetch(LINES, job_id, numbers, seqs, BATCH_BYTES, True)


def _item(row: Record) -> dict[str, Any]:
    where = {name: row[name] for name in ("acceptance_no", "processing_date", "execution_id")}
    return where | msgspec.structs.asdict(line_of(row, row["round_no"]))
