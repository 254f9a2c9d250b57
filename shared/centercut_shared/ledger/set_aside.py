"""Keeps an outcome whose row the database refuses, so that a node's other work goes on."""

import json
import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

from centercut_shared.contracts.problems import Conflict, ProblemCode
from centercut_shared.platform.database import Connection, is_refusal, load_queries, name_of

log = logging.getLogger(__name__)
SQL = load_queries(__file__)
# Columns of `outcomes`, as JSON has them.
Row = dict[str, Any]


class Refusal(NamedTuple):
    """The caller must stop this execution in the same commit: to a walk, its records are pending."""

    execution_id: int
    text: str


async def keep(transaction: Connection, execution_id: int, rows: Sequence[Row], error: Exception) -> Refusal:
    what = f"the outcome of record {rows[0]['seq']}" if rows else "a write to the journal"
    text = f"the database refused {what} ({name_of(error)}); nothing is lost: mend that, then resume"
    log.error(text, extra={"execution_id": execution_id})
    texts = [json.dumps(row) for row in rows]
    await transaction.execute(SQL["keep"], execution_id, [row["seq"] for row in rows], texts)
    return Refusal(execution_id, text)


async def free_lane(transaction: Connection, owner_id: int, execution_id: int, lane: int, turn: int) -> None:
    await transaction.execute(SQL["free_lane"], execution_id, lane, turn, owner_id)


async def store_or_keep(transaction: Connection, rows: Sequence[Row]) -> list[Refusal]:
    refusals = []
    if rows and await _refusal_of(transaction, rows):
        for row in rows:
            if error := await _refusal_of(transaction, [row]):
                refusals.append(await keep(transaction, row["execution_id"], [row], error))
    return refusals


async def restore(transaction: Connection, execution_id: int) -> None:
    """Stores the outcomes that were set aside, or raises `Conflict` while one is still refused.

    It comes before whatever takes a pending record for unsent.
    """
    for (text,) in await transaction.fetch(SQL["read"], execution_id):
        row = json.loads(text)
        without_reply = row | {"response": None, "captured": None}
        if await _refusal_of(transaction, [row]) and (
            error := await _refusal_of(transaction, [without_reply])
        ):
            raise Conflict(
                ProblemCode.OUTCOME_REFUSED,
                f"The database still refuses the outcome of record {row['seq']} in execution {execution_id}, "
                f"which is {row['state']} ({name_of(error)}). Mend that first.",
            )
        await transaction.execute(SQL["forget"], execution_id, row["seq"])


async def _refusal_of(transaction: Connection, rows: Sequence[Row]) -> Exception | None:
    await transaction.execute("SAVEPOINT storing")
    try:
        await transaction.execute(SQL["store"], json.dumps(rows))
    except Exception as error:
        if not is_refusal(error):
            raise
        await transaction.execute("ROLLBACK TO storing")
        return error
    return None
