"""Reading and locking executions, and the one function that changes their status."""

import logging

from asyncpg import Record

from centercut_shared.contracts.execution import TRANSITIONS, Execution, Status
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.problems import Conflict, NotFound, ProblemCode
from centercut_shared.ledger import rounds
from centercut_shared.platform.database import Connection, Queryable, load_queries

log = logging.getLogger(__name__)
SQL = load_queries(__file__)


async def read(db: Queryable, execution_id: int) -> Record:
    row = await db.fetchrow(SQL["read"], execution_id)
    if row is None:
        raise NotFound(f"There is no execution {execution_id}.")
    return row


async def show(db: Queryable, execution_id: int) -> Execution:
    return Execution.from_row(await read(db, execution_id))


async def lock(transaction: Connection, execution_id: int) -> Record:
    """Locks its acceptance, and so all of its rounds. The lock order is job, acceptance, execution."""
    await transaction.execute(SQL["lock_acceptance"], execution_id)
    await transaction.execute(SQL["lock"], execution_id)
    return await read(transaction, execution_id)


async def move(
    transaction: Connection,
    execution: Record,
    status: Status,
    cause: str | None = None,
    reason: str | None = None,
) -> None:
    """`execution` is the row that `lock` gave."""
    why = TRANSITIONS.get((Status(execution["status"]), status))
    if why is None:
        raise Conflict(
            ProblemCode.WRONG_STATUS,
            f"Execution {execution['id']} is {execution['status']}, and cannot become {status}.",
        )
    await transaction.execute(SQL["move"], execution["id"], status, cause, reason)
    log.info(why, extra={"execution_id": execution["id"], "status": status, "cause": cause, "reason": reason})


async def job_of(transaction: Connection, execution: Record) -> Job:
    """The job as it is defined now, which may differ from the execution's plan."""
    return Job.from_stored(await transaction.fetchval(SQL["job"], execution["job_id"]))


async def records_to_reprocess(
    transaction: Connection, execution_id: int, job: Job, limit: int | None = None
) -> list[int]:
    """The failures that the job wants in a next round."""
    rows = await transaction.fetch(SQL["failure_codes"], execution_id)
    codes = [row["error_code"] for row in rows if job.reprocesses(row["error_code"])]
    are_listed = bool(job.reprocess_error_codes)
    return await rounds.failed_records(
        transaction, execution_id, codes, None, also_maybe_pending=are_listed, limit=limit
    )
