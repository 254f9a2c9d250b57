"""A round's totals, and its failed and held records as they are copied into the next round."""

from asyncpg import Record

from centercut_shared.contracts.job import SKIPPED, Job
from centercut_shared.ledger import bulk
from centercut_shared.ledger.resolve import RESOLVED_FAILED
from centercut_shared.ledger.states import Mover, State, stored_sources
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)
SQL["create_round"] = SQL["create_round"].format(held_behind=SQL["held_behind"])
# Seqs, by the id of the round in which they failed.
Picks = dict[int, list[int]]


async def failed_records(
    transaction: Connection,
    execution_id: int,
    codes: list[str] | None,
    records: list[int] | None,
    *,
    also_maybe_pending: bool = True,
    limit: int | None = None,
) -> list[int]:
    """The failures that may go again. A returned record is among them only if it is named by number."""
    chosen = execution_id, codes, records, SKIPPED, also_maybe_pending, RESOLVED_FAILED, limit
    seqs: list[int] = []
    for state in (State.FAILED, State.RETURNED) if records else (State.FAILED,):
        seqs += await bulk.fetchval(transaction, SQL["failed_records"], *chosen, state)
    return sorted(seqs)


async def out_of_order(transaction: Connection, execution: Record, seqs: list[int]) -> list[int]:
    if execution["sequence_key"] is None:
        return []
    later = await transaction.fetch(SQL["later_rounds"], execution["acceptance_id"])
    if any(each["is_unknown"] for each in later):
        return seqs
    own = [each["id"] for each in later if each["acceptance_id"] == execution["acceptance_id"]]
    late: list[int] = await bulk.fetchval(
        transaction, SQL["out_of_order"], execution["id"], seqs, own, [each["id"] for each in later]
    )
    return late


async def held_behind(transaction: Connection, execution_id: int, seqs: list[int]) -> list[int]:
    held: list[int] = await bulk.fetchval(
        transaction, f"SELECT ARRAY({SQL['held_behind']})", execution_id, seqs
    )
    return held


async def create(transaction: Connection, picks: Picks, *, automatically: bool) -> int:
    """Makes the next round of these failures and the records held behind them. Returns its id."""
    movable = stored_sources(Mover.NEXT_ROUND, State.REREGISTERED)
    round_no = await transaction.fetchval(SQL["next_round_no"], min(picks))
    for source_id, seqs in picks.items():
        new_id: int = await bulk.fetchval(
            transaction, SQL["create_round"], source_id, seqs, automatically, movable, round_no
        )
        await fold_tallies(transaction, source_id)  # No driver will, and `unfinished_of` looks at these.
    return new_id


async def to_reprocess(
    transaction: Connection, execution_id: int, job: Job, limit: int | None = None
) -> list[int]:
    """The failures that the job wants in a next round."""
    rows = await transaction.fetch(SQL["failure_codes"], execution_id)
    codes = [row["error_code"] for row in rows if job.reprocesses(row["error_code"])]
    are_listed = bool(job.reprocess_error_codes)
    return await failed_records(
        transaction, execution_id, codes, None, also_maybe_pending=are_listed, limit=limit
    )


async def fold_tallies(transaction: Connection, execution_id: int) -> int:
    """Adds the deltas to the totals. Returns the transaction id below which no delta is left."""
    return int(await transaction.fetchval(SQL["fold"], execution_id))


async def fold_unless_driven(transaction: Connection, execution_id: int) -> None:
    """For a locked execution. While it runs, its driver does the folding."""
    if not await transaction.fetchval(SQL["is_driven"], execution_id):
        await fold_tallies(transaction, execution_id)
