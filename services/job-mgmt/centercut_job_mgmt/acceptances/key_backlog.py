"""Indexes the keys of acceptances that an earlier release registered. Until then, a search scans them."""

from centercut_job_mgmt.acceptances.registration import bulk_work
from centercut_shared.ledger import lookup
from centercut_shared.platform.database import Database


async def index_old_keys(db: Database) -> None:
    after: int | None = 0
    while after is not None:
        async with bulk_work, db.transaction() as transaction:
            after = await lookup.index_next_without(transaction, after)
