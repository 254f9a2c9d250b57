"""The findings of an acceptance's last comparison: kept, shown again, and downloaded."""

import csv
import io
from collections.abc import AsyncIterator, Iterable, Sequence
from typing import Any

from asyncpg import Record

from centercut_job_mgmt.parsing.statement import SEPARATOR
from centercut_shared.contracts.problems import NotFound
from centercut_shared.contracts.reconciliation import Finding, Item, Reconciliation
from centercut_shared.formats.spreadsheet import guard_cell
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, Database, Queryable, load_queries

SQL = load_queries(__file__)
_SHOWN_CHARACTERS = 300
_ROWS_AT_ONCE = 5000
_COLUMNS = [name for name in Item.model_fields if name != "match"]


async def store(transaction: Connection, acceptance_id: int, fields: Sequence[str]) -> int:
    """Copies the transaction's `findings`, and returns their id."""
    kept: int = await transaction.fetchval(SQL["open"], acceptance_id, fields)
    await transaction.execute(SQL["store"], kept, _SHOWN_CHARACTERS, timeout=BULK_TIMEOUT_S)
    return kept


async def complete(transaction: Connection, kept: int, found: Reconciliation, actor: str) -> Reconciliation:
    """Adds the summary and what was settled, and drops the findings before. The acceptance is locked."""
    await transaction.execute(SQL["forget_others"], kept, timeout=BULK_TIMEOUT_S)
    if found.settled:
        await transaction.execute(SQL["store_settled"], kept, timeout=BULK_TIMEOUT_S)
    summary = found.model_dump(mode="json", exclude={"items", "preview", "made_at", "made_by"})
    made_at = await transaction.fetchval(SQL["complete"], kept, summary, actor)
    return found.model_copy(update={"made_at": made_at, "made_by": actor})


async def first_of_each(
    transaction: Connection, fields: Sequence[str], counts: dict[Finding, int], limit: int
) -> dict[Finding, list[Item]]:
    """From the transaction's own `findings`."""
    items: dict[Finding, list[Item]] = {finding: [] for finding in counts}
    for finding in (each for each, count in counts.items() if count):
        rows = await transaction.fetch(
            SQL["first"], finding, limit, _SHOWN_CHARACTERS, timeout=BULK_TIMEOUT_S
        )
        items[finding] = [_item(row, fields) for row in rows]
    return items


async def latest(db: Queryable, acceptance: Record) -> Record:
    if (kept := await db.fetchrow(SQL["latest"], acceptance["id"])) is None:
        raise NotFound(f"Acceptance {acceptance['acceptance_no']} has not been compared with a statement.")
    return kept


async def shown_again(db: Queryable, kept: Record, limit: int) -> Reconciliation:
    items = {}
    for finding in kept["summary"]["counts"]:
        rows = await db.fetch(SQL["page"], kept["id"], finding, 0, limit)
        items[finding] = [_item(row, kept["fields"]) for row in rows]
    return Reconciliation(**kept["summary"], items=items, made_at=kept["made_at"], made_by=kept["made_by"])


async def as_csv(db: Database, kept: Record) -> AsyncIterator[bytes]:
    """Every finding, a page at a time. The stream is cut if they are replaced or purged meanwhile."""
    yield "\ufeff".encode() + _csv([["finding", *(f"match:{field}" for field in kept["fields"]), *_COLUMNS]])
    for finding, count in kept["summary"]["counts"].items():
        for done in range(0, count, _ROWS_AT_ONCE):
            if not (rows := await db.fetch(SQL["page"], kept["id"], finding, done, _ROWS_AT_ONCE)):
                raise NotFound("The findings were replaced during their download.")
            items = (_item(row, kept["fields"]).model_dump(mode="json") for row in rows)
            yield _csv([finding, *item["match"].values(), *map(item.get, _COLUMNS)] for item in items)


def _csv(rows: Iterable[Iterable[Any]]) -> bytes:
    writer = csv.writer(text := io.StringIO())
    writer.writerows(["" if cell is None else guard_cell(str(cell)) for cell in row] for row in rows)
    return text.getvalue().encode()


def _item(row: Record, fields: Sequence[str]) -> Item:
    values = row["match"].split(SEPARATOR) + [""] * len(fields)
    return Item.model_validate({**row, "match": dict(zip(fields, values, strict=False))})
