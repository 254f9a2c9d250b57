"""Finds the accepted records about which the service is due to be asked.

No record has a time of its own stored. It is due at fixed ages, so it is enough to know when its round was
last gone through, and an answer that decides nothing writes nothing.
"""

from datetime import datetime
from typing import NamedTuple

from asyncpg import Record

from centercut_shared.platform.database import Database, load_queries

SQL = load_queries(__file__)

PAGE_RECORDS = 50_000
_MOST_BYTES_READ = 8 * 2**20


class DuePage(NamedTuple):
    seqs: list[int]
    # The seq to go on after. None on the last page.
    goes_on_after: int | None
    # When the first of the page's records is due again.
    next_at: datetime | None


async def due_page(
    db: Database, execution_id: int, after_seq: int, every_s: float, since: datetime | None, until: datetime
) -> DuePage:
    """Of the next accepted records, those that came due between the two times."""
    page = execution_id, after_seq, PAGE_RECORDS
    async with db.transaction() as transaction:
        await transaction.execute(SQL["by_index"])
        (row,) = await transaction.fetch(SQL["due_page"], *page, every_s, since, until)
    return DuePage(*row)


async def read(db: Database, execution_id: int, seqs: list[int], *, with_bodies: bool) -> list[Record]:
    """What a question needs of each record, in the order given. Large records shorten the list."""
    async with db.transaction() as transaction:
        await transaction.execute(SQL["by_index"])
        return await transaction.fetch(SQL["read"], execution_id, seqs, with_bodies, _MOST_BYTES_READ)
