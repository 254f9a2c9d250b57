"""The locks under which executions change. They are taken in the order job, acceptance, execution.

An acceptance's lock covers all of its rounds. The job's is for whatever must see the job's other
acceptances as they are: a start, a registration, a new round or an approval.
"""

import asyncio

from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, load_queries

SQL = load_queries(__file__)
# An ordinary change holds its locks for less than these together.
_PAUSES_S = (0.005, 0.015, 0.04)


async def lock_job(transaction: Connection, job_id: str) -> None:
    await transaction.execute(SQL["job"], job_id)


async def lock_acceptance(transaction: Connection, acceptance_id: int, *, is_patient: bool = False) -> None:
    """A caller that `is_patient` waits even for a large repair."""
    timeout_s = BULK_TIMEOUT_S if is_patient else None
    await transaction.execute(SQL["acceptance"], acceptance_id, timeout=timeout_s)


async def lock_execution(transaction: Connection, execution_id: int, *, with_job: bool = False) -> None:
    """Locks the execution and its acceptance, and on request its job first."""
    if with_job:
        await transaction.execute(SQL["job_of_execution"], execution_id)
    await transaction.execute(SQL["acceptance_of_execution"], execution_id)
    await transaction.execute(SQL["execution"], execution_id)


async def lock_at_once(transaction: Connection, execution_id: int) -> bool:
    """Locks the execution's job and acceptance, unless another transaction has either."""
    return bool(await transaction.fetchval(SQL["at_once"], execution_id))


async def lock_soon(transaction: Connection, execution_id: int) -> bool:
    """Tries `lock_at_once` for a moment. A loop over all jobs must pass over one that is under repair."""
    for pause_s in _PAUSES_S:
        if await lock_at_once(transaction, execution_id):
            return True
        await asyncio.sleep(pause_s)
    return await lock_at_once(transaction, execution_id)
