"""Removes the content of single records. Their states, amounts and hashes stay."""

from collections.abc import Iterable, Sequence

from asyncpg import Record

from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, load_queries

SQL = load_queries(__file__)


async def lock_with_corrections(
    transaction: Connection, job_id: str, places: Iterable[tuple[int, int]]
) -> list[Record]:
    """Takes acceptance numbers and seqs, and adds the records that they correct or are corrected by.

    Gives a row for each acceptance, with the `finished` seqs and the count of those that are `left`.
    """
    numbers, seqs = zip(*places, strict=True)
    found = await transaction.fetch(SQL["lock"], job_id, numbers, seqs, timeout=BULK_TIMEOUT_S)
    # A statement of its own, so that it sees what was committed while the locks were awaited.
    which = [row["acceptance_id"] for row in found], [row["seq"] for row in found]
    return await transaction.fetch(SQL["standing"], *which, timeout=BULK_TIMEOUT_S)


async def erase(transaction: Connection, acceptances: Sequence[Record]) -> None:
    """Takes rows of `lock_with_corrections`, and erases their finished records in every round."""
    which = _finished(acceptances)
    replies = await transaction.fetch(SQL["replies_to_whole_batches"], *which, timeout=BULK_TIMEOUT_S)
    for reply in set(map(tuple, replies)):
        await transaction.execute(SQL["forget_reply_to_batch"], *reply, timeout=BULK_TIMEOUT_S)
    await transaction.execute(SQL["erase"], *which, timeout=BULK_TIMEOUT_S)


async def jobs_with_copies(transaction: Connection, acceptances: Sequence[Record]) -> list[str]:
    """The jobs that were handed one of these finished records, and still have its content."""
    rows = await transaction.fetch(SQL["jobs_with_copies"], *_finished(acceptances), timeout=BULK_TIMEOUT_S)
    return [row["job_id"] for row in rows]


def _finished(acceptances: Sequence[Record]) -> tuple[list[int], list[int]]:
    """Each finished record's acceptance id, and its seq."""
    ids = [row["id"] for row in acceptances for _ in row["finished"]]
    return ids, [seq for row in acceptances for seq in row["finished"]]


async def forget_notes_on_files(transaction: Connection, acceptance_ids: Sequence[int]) -> None:
    """A rejection's or an acknowledgement's note is about a whole file, and may name anyone in it."""
    await transaction.execute(SQL["forget_notes_on_files"], acceptance_ids)
