"""Has PostgreSQL take a large file's first records, and has them hashed, while the rest is being read.

It is one transaction with the rest of the registration, so a file that is then refused leaves nothing.
"""

import asyncio
import os
from collections.abc import Coroutine
from contextlib import suppress
from io import BytesIO
from typing import Any, BinaryIO

from centercut_job_mgmt.intake.registration import COMPARING_IDLE_S, Registration, bulk_work, turn_of
from centercut_job_mgmt.parsing.messages import IntakeRequest
from centercut_job_mgmt.repeats.converted import Converted
from centercut_job_mgmt.repeats.guard import Overtaken
from centercut_job_mgmt.repeats.printing import printing_ahead
from centercut_shared.contracts.acceptance import Acceptance
from centercut_shared.ledger import lookup, records
from centercut_shared.platform.database import Connection, Database
from centercut_shared.platform.idempotency import RetryGuard
from centercut_shared.platform.loops import cancel

# Each part is a COPY of its own, so that none is under way while the reading stalls or fails.
PART_BYTES = 2 * 1024 * 1024
_LOOK_EVERY_S = 0.02


async def store_while_reading(
    db: Database,
    job_id: str,
    intake: IntakeRequest,
    reading: Coroutine[Any, Any, Registration],
    rows: BinaryIO,
    retry: RetryGuard,
    actor: str,
) -> Acceptance:
    """`reading` fills `rows`, and raises what is wrong with the file."""
    task, turn = asyncio.ensure_future(reading), turn_of(job_id)
    try:
        # It waits in no queue, which would keep a file's faults from its sender.
        while not await _has_ended(task):
            if os.fstat(rows.fileno()).st_size >= PART_BYTES and not (turn.locked() or bulk_work.locked()):
                with suppress(Overtaken):
                    async with turn, bulk_work, db.transaction(idle_s=COMPARING_IDLE_S) as transaction:
                        return await _store(transaction, job_id, intake, task, rows, retry, actor)
        return await task.result().store(db, rows, retry, actor)
    finally:
        await cancel(task)


async def _store(
    transaction: Connection,
    job_id: str,
    intake: IntakeRequest,
    reading: asyncio.Task[Registration],
    rows: BinaryIO,
    retry: RetryGuard,
    actor: str,
) -> Acceptance:
    """Raises `Overtaken` where the registration must begin anew, without a head start."""
    async with printing_ahead(job_id, intake.rules.id_field, rows, reading) as ahead:
        entered = await _enter_until_read(transaction, intake, rows, reading)
        registration = reading.result()
        with Converted(registration.summary, rows, ahead) as file:
            guard = registration.guard_of(file)
            if not await guard.is_prepared(transaction):
                raise Overtaken
            acceptance = await registration.store_in(transaction, guard, retry, actor, entered)
    # A retry has got the first call's answer, and its own records belong to nothing.
    if acceptance.execution_id != intake.execution_id:
        raise Overtaken
    return acceptance


async def _enter_until_read(
    transaction: Connection, intake: IntakeRequest, rows: BinaryIO, reading: asyncio.Task[Any]
) -> int:
    """Returns how many bytes of `rows` have entered."""
    entered = 0
    while not reading.done():
        part = os.pread(rows.fileno(), PART_BYTES, entered)
        if whole_lines := part.rfind(b"\n") + 1:
            # Closed at once: asyncpg leaves its source to the cycle collector, which seldom comes.
            with BytesIO(part[:whole_lines]) as source:
                await records.enter(transaction, source)
            entered += whole_lines
            if intake.rules.sequence_key:
                await lookup.index(transaction, intake.execution_id, more_to_come=True)
        elif not await _has_ended(reading):
            await transaction.execute("SELECT")  # Keeps it alive.
    return entered


async def _has_ended(reading: asyncio.Task[Any]) -> bool:
    return bool((await asyncio.wait([reading], timeout=_LOOK_EVERY_S))[0])
