"""Keeps fingerprints in the database, and makes those that an earlier acceptance lacks from its records."""

from collections.abc import Sequence
from tempfile import TemporaryFile

from centercut_job_mgmt.repeats import history
from centercut_job_mgmt.repeats.basis import Basis
from centercut_job_mgmt.repeats.history import FILES_COMPARED, Earlier
from centercut_job_mgmt.repeats.print_file import Prints
from centercut_job_mgmt.repeats.printing import keeping_alive, make_prints
from centercut_shared.ledger import lookup
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, Queryable, load_queries

SQL = load_queries(__file__)


async def keep(transaction: Connection, acceptance_id: int, basis: Basis, prints: Prints) -> None:
    await _open_set(transaction, acceptance_id, basis)
    await _fill_set(transaction, acceptance_id, basis, prints)


async def forget_old_contents(transaction: Connection, job_id: str, latest_number: int) -> None:
    """Those of ids stay for the job's whole life."""
    await transaction.execute(SQL["forget"], job_id, latest_number - FILES_COMPARED, timeout=BULK_TIMEOUT_S)


async def missing(
    db: Queryable, job_id: str, id_field: str | None, columns: Sequence[str]
) -> list[tuple[Earlier, Basis]]:
    """What is still to be made, to compare a file that has these columns."""
    if id_field:
        basis = Basis.of(job_id, id_field, columns)
        return [
            (await history.by_id(db, each), basis) for each in await lookup.unindexed(db, job_id, id_field)
        ]
    earlier = await history.last_ten(db, job_id)
    known = {tuple(row) for row in await db.fetch(SQL["sets"], [each.id for each in earlier])}
    wanted = [(each, Basis.of(job_id, None, each.columns, columns)) for each in earlier]
    return [(each, basis) for each, basis in wanted if (each.id, basis.key) not in known]


async def first_alike(db: Queryable, job_id: str, basis: int, prints: Prints) -> int | None:
    """The id of the first acceptance that may have one of these ids."""
    outline = prints.outline
    assert outline is not None
    first: int | None = await db.fetchval(SQL["first_alike"], job_id, basis, outline.stems, outline.endings)
    return first


async def make_from_records(transaction: Connection, earlier: Earlier, basis: Basis) -> None:
    """Does nothing if they are there by now, or the records are gone."""
    if not await transaction.fetchval(SQL["keep_from_purge"], earlier.id, timeout=BULK_TIMEOUT_S):
        return
    if not await _open_set(transaction, earlier.id, basis):
        return
    with TemporaryFile() as rows, TemporaryFile() as output:
        await transaction.copy_from_query(
            SQL["rows"], earlier.execution_id, output=rows, timeout=BULK_TIMEOUT_S
        )
        rows.flush()
        prints, _ = await keeping_alive(transaction, make_prints(basis.order(earlier.columns), rows, output))
        await _fill_set(transaction, earlier.id, basis, prints)


async def remember_before_purge(transaction: Connection, job_id: str, acceptance_id: int) -> None:
    earlier = await history.by_id(transaction, acceptance_id)
    id_field = await transaction.fetchval(SQL["id_field"], job_id)
    if id_field or earlier.acceptance_no > await history.latest_number(transaction, job_id) - FILES_COMPARED:
        await make_from_records(transaction, earlier, Basis.of(job_id, id_field, earlier.columns))


async def _open_set(transaction: Connection, acceptance_id: int, basis: Basis) -> bool:
    which = acceptance_id, basis.key, basis.id_field is not None
    return bool(await transaction.fetchval(SQL["open_set"], *which, timeout=BULK_TIMEOUT_S))


async def _fill_set(transaction: Connection, acceptance_id: int, basis: Basis, prints: Prints) -> None:
    rows = ((basis.key, acceptance_id, bucket, *prints.read(bucket)) for bucket in prints.buckets)
    columns = "basis", "acceptance_id", "bucket", "hashes", "details"
    await transaction.copy_records_to_table(
        "fingerprints", records=rows, columns=columns, timeout=BULK_TIMEOUT_S
    )
    if outline := prints.outline:
        await transaction.execute(SQL["outline"], acceptance_id, basis.key, outline.stems, outline.endings)
