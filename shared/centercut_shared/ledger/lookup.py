"""Finds records by their sequence key, their id, a captured value or their content."""

from collections.abc import Mapping, Sequence

from asyncpg import Record

from centercut_shared.contracts.base import MAX_INT
from centercut_shared.contracts.problems import Invalid
from centercut_shared.ledger import bulk, fingerprints
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, Database, Queryable, load_queries

SQL = load_queries(__file__)
# Before a name, this says that it is a captured value and no field of the record.
CAPTURED = "captured:"
_BACKLOG_ROWS_AT_ONCE = 1000


async def index(transaction: Connection, execution_id: int) -> None:
    """Indexes the keys of a first round, in parts that each fit into memory."""
    for part, last_seq in await transaction.fetch(SQL["parts_to_index"], execution_id):
        await transaction.execute(SQL["group_in_memory"])
        await transaction.execute(SQL["index"], execution_id, part, last_seq, timeout=BULK_TIMEOUT_S)
        await transaction.execute(SQL["group_as_usual"])


async def forget(transaction: Connection, execution_ids: list[int]) -> None:
    await transaction.execute(SQL["forget"], execution_ids, timeout=BULK_TIMEOUT_S)


async def find(db: Queryable, key: str, rounds: Sequence[tuple[int, int]], limit: int) -> list[Record]:
    """`rounds` has execution ids, each with the seq to go on after. Rows are in that order, then by seq."""
    ids, afters = [each for each, _ in rounds], [after for _, after in rounds]
    return await db.fetch(SQL["find"], key.strip(), ids, afters, limit) if rounds else []


async def find_id(db: Queryable, job_id: str, id_field: str, value: str) -> list[tuple[int, int]]:
    """Acceptance ids and seqs, oldest first; of purged acceptances too, but of none in `unindexed`."""
    text = fingerprints.usual_id(value).encode()
    wanted = fingerprints.hash_of(text), fingerprints.check_of(text)
    basis, bucket = fingerprints.basis_of_ids(job_id, id_field), wanted[0] % fingerprints.BUCKETS
    return [
        (row["acceptance_id"], seq)
        for row in await db.fetch(SQL["rows_with_hash"], basis, bucket, fingerprints.HASH.pack(wanted[0]))
        for hashed, check, seq in fingerprints.entries(row["hashes"], row["details"])
        if (hashed, check) == wanted
    ]


async def unindexed(db: Queryable, job_id: str, id_field: str) -> list[int]:
    """The ids of the acceptances that still have their records, and no fingerprints of this field yet."""
    rows = await db.fetch(SQL["unindexed"], job_id, fingerprints.basis_of_ids(job_id, id_field))
    return [row["id"] for row in rows]


async def index_captured(db: Database, execution_id: int) -> None:
    """Brings a round's index of captured values up to date, in commits that a later refusal does not undo."""
    while await db.fetchval(SQL["has_backlog"], execution_id):
        async with db.transaction() as transaction:
            taken = await bulk.fetchval(
                transaction, SQL["index_captured"], execution_id, _BACKLOG_ROWS_AT_ONCE
            )
        if taken < _BACKLOG_ROWS_AT_ONCE:  # A running round always has more.
            return


async def find_captured(db: Queryable, execution_id: int, name: str, value: str) -> list[int]:
    """The seqs of the round's records that captured this value, as of the last `index_captured`."""
    rows = await db.fetch(
        SQL["find_captured"], [execution_id], name, value.strip(" "), timeout=BULK_TIMEOUT_S
    )
    return [row["seq"] for row in rows]


async def find_captured_anywhere(
    db: Database, execution_ids: Sequence[int], name: str, value: str
) -> list[Record]:
    """Updates the index of these rounds, and gives the execution ids and seqs that have the value."""
    for (execution_id,) in await db.fetch(SQL["with_backlog"], execution_ids):
        await index_captured(db, execution_id)
    return await db.fetch(SQL["find_captured"], execution_ids, name, value.strip(" "), timeout=BULK_TIMEOUT_S)


_COLUMNS_SHOWN = 30


def column_named(field: str, columns: Sequence[str]) -> str | None:
    """Letter case counts only where it tells two columns apart."""
    alike = [name for name in columns if name.casefold() == field.casefold()]
    return field if field in alike else alike[0] if len(alike) == 1 else None


def require_column(parameter: str, field: str, columns: Sequence[str]) -> str:
    """A misspelt field must not pass for one that no record matches."""
    if (name := column_named(field, columns)) is None:
        known = ", ".join(columns[:_COLUMNS_SHOWN])
        raise Invalid.field(parameter, f"the records have no field {field!r}; they have {known}")
    return name


async def scan(
    db: Queryable,
    execution_id: int,
    wanted: Mapping[str, str],
    amount_field: str | None,
    after: int = 0,
    last: int = MAX_INT,
) -> list[int]:
    """The seqs, above `after` and up to `last`, of the round's records that have all the wanted values."""
    values = {name: value.strip(" ") for name, value in wanted.items()}
    clues = [value.strip("-0.") if name == amount_field else value for name, value in values.items()]
    conditions = list(values), list(values.values()), amount_field, max(clues, key=len)
    seqs: list[int] = await db.fetchval(
        SQL["scan"], execution_id, after, last, *conditions, timeout=BULK_TIMEOUT_S
    )
    return seqs
