"""/results/records: the records of a job that have a value, with their lines of every round."""

from typing import Annotated, Any

import msgspec
from asyncpg import Record
from fastapi import APIRouter, Query, Response

from centercut_aggregation.formats import line_of
from centercut_aggregation.record_reader import BATCH_BYTES, lines_of
from centercut_aggregation.search import Finder, Place, cursor_of, place_of
from centercut_shared.contracts.problems import NotFound
from centercut_shared.contracts.results import Found, Search
from centercut_shared.ledger import lookup
from centercut_shared.platform.access import Operator
from centercut_shared.platform.audit import audit
from centercut_shared.platform.database import Connection, load_queries
from centercut_shared.platform.runtime import Db

SQL = load_queries(__file__)
LINES = SQL["lines"].format(lines=lines_of(SQL["every_round"]))
router = APIRouter(prefix="/results", tags=["results"])


@router.get("/records", response_model=Found)
async def find_records(caller: Operator, db: Db, search: Annotated[Search, Query()]) -> Response:
    """The sequence key and the id are found by an index; any other field by a scan, a part at a time."""
    async with db.transaction() as transaction:
        job = await transaction.fetchrow(SQL["job"], search.job_id)
        if job is None:
            raise NotFound(f"There is no job {search.job_id}.")
        await transaction.execute(SQL["by_index"])
        covered = await _acceptances(transaction, search)
        finder = Finder(transaction, search, job["id_field"])
        await finder.look_in([acceptance for acceptance in covered if not acceptance["purged"]])
        rows = await _lines(transaction, search.job_id, finder.places[: search.limit])
        # The log outlives a purge, and viewers read it: it gets no value of a record.
        asked = search.model_dump(mode="json", include={"field", "processing_date", "acceptance_no"})
        await audit(transaction, caller.name, "search", f"jobs/{search.job_id}", after=asked)
    shown = rows[-1]["position"] if rows else 0
    has_more = 0 < shown < len(finder.places)
    go_on_from = finder.places[shown - 1] if has_more else finder.cut_at
    page = {
        "items": [_item(row) for row in rows],
        "next": go_on_from and cursor_of(go_on_from),
        "cut_short": finder.cut_at is not None and not has_more,
        "purged_acceptances": sum(acceptance["purged"] for acceptance in covered),
    }
    # Encoded here, since a response model would round the records' numbers.
    headers = {"Cache-Control": "no-store"}
    return Response(msgspec.json.encode(page), media_type="application/json", headers=headers)


async def _acceptances(transaction: Connection, search: Search) -> list[Record]:
    filters = search.job_id, search.processing_date, search.acceptance_no
    start = place_of(search.cursor)[0], search.order == "newest"
    rows = await transaction.fetch(SQL["acceptances"], *filters, *start)
    if (
        rows
        and not search.cursor
        and not any(lookup.column_named(search.field, row["columns"]) for row in rows)
    ):
        lookup.require_column("field", search.field, rows[0]["columns"])
    return rows


async def _lines(transaction: Connection, job_id: str, places: list[Place]) -> list[Record]:
    if not places:
        return []
    numbers, seqs = zip(*places, strict=True)
    return await transaction.fetch(LINES, job_id, numbers, seqs, BATCH_BYTES)


def _item(row: Record) -> dict[str, Any]:
    where = {name: row[name] for name in ("acceptance_no", "processing_date", "execution_id")}
    return where | msgspec.structs.asdict(line_of(row, row["round_no"]))
