"""Keeps an outcome whose row the database refuses, and ends its execution rather than its node's work."""

import json
import logging
from collections.abc import Sequence
from typing import Any

from centercut_shared.contracts.problems import Conflict, ProblemCode
from centercut_shared.platform.database import Connection, is_refusal, load_queries, name_of

log = logging.getLogger(__name__)
SQL = load_queries(__file__)
# Columns of `outcomes`, as JSON has them.
Row = dict[str, Any]


async def keep(transaction: Connection, execution_id: int, rows: Sequence[Row], error: Exception) -> None:
    """The execution stops in this commit: to a walk, these records are pending."""
    what = f"the outcome of record {rows[0]['seq']}" if rows else "a write to the journal"
    reason = f"the database refused {what} ({name_of(error)}); nothing is lost: mend that, then resume"
    log.error(reason, extra={"execution_id": execution_id})
    await transaction.execute(SQL["stop"], execution_id, reason)
    texts = [json.dumps(row) for row in rows]
    await transaction.execute(SQL["keep"], execution_id, [row["seq"] for row in rows], texts)


async def free_lane(transaction: Connection, owner_id: int, execution_id: int, lane: int, turn: int) -> None:
    await transaction.execute(SQL["free_lane"], execution_id, lane, turn, owner_id)


async def store_or_keep(transaction: Connection, rows: Sequence[Row]) -> None:
    if rows and await _refusal_of(transaction, rows):
        for row in rows:
            if error := await _refusal_of(transaction, [row]):
                await keep(transaction, row["execution_id"], [row], error)


async def restore(transaction: Connection, execution_id: int) -> None:
    """Comes before whatever takes a pending record for unsent. Raises `Conflict` while a row is refused."""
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
