"""The records of a job that have a value, and the whole story of one record."""

import re
from collections import defaultdict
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
from centercut_shared.ledger.finder import AS_NUMBER, Finder, Place, begin, cursor_of, prefer_indexes
from centercut_shared.platform.access import Operator
from centercut_shared.platform.audit import audit, audit_reading
from centercut_shared.platform.database import Connection, Database, load_queries
from centercut_shared.platform.departments import BY_PATH, Within
from centercut_shared.platform.runtime import Db

SQL = load_queries(__file__)
LINES = SQL["lines"].format(lines=lines_of(SQL["every_round"]))
router = APIRouter(prefix="/results", tags=["results"])

Number = Annotated[int, Path(ge=1, le=MAX_INT)]
_number = re.compile(r"-?(?:\d+|\d{1,3}(?:,\d{3})+)(?:\.\d+)?", re.ASCII).fullmatch


@router.get("/records", response_model=Found)
async def find_records(
    caller: Operator, reach: Within, db: Db, search: Annotated[Search, Query()]
) -> Response:
    """Finds records by a field or a captured value. A record's last line has its present state."""
    if not reach.has(f"job:{search.job_id}"):
        raise NotFound(f"There is no job {search.job_id}.")
    is_captured = search.field.startswith(lookup.CAPTURED)
    captured = await _having_captured(db, search) if is_captured else {}
    async with db.transaction() as transaction:
        finder, covered = await begin(transaction, search, is_column=not is_captured)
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
        await prefer_indexes(transaction)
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
    finder.as_number = cursor >= AS_NUMBER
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


async def _lines(transaction: Connection, job_id: str, places: list[Place]) -> list[Record]:
    if not places:
        return []
    numbers, seqs = zip(*places, strict=True)
    return await transaction.fetch(LINES, job_id, numbers, seqs, BATCH_BYTES, True)


def _item(row: Record) -> dict[str, Any]:
    where = {name: row[name] for name in ("acceptance_no", "processing_date", "execution_id", "withdrawn")}
    return where | msgspec.structs.asdict(line_of(row, row["round_no"]))
