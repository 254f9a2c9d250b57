"""Stores a parsed file as an acceptance: all of it, or nothing.

Only this part of an upload holds a connection or a lock. By now the whole file is on disk, so a slow
sender keeps nobody waiting.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import partial
from typing import BinaryIO
from weakref import WeakValueDictionary

from msgspec.structs import replace

from centercut_job_mgmt.access.people import note_maker
from centercut_job_mgmt.intake.upload import read_rules
from centercut_job_mgmt.parsing.messages import Rules, Summary
from centercut_job_mgmt.repeats.admission import Admission, Overtaken, admit, prepare
from centercut_job_mgmt.repeats.comparison import Upload
from centercut_job_mgmt.repeats.rows import UploadedRows
from centercut_job_mgmt.repeats.store import keeping_alive
from centercut_shared.contracts.acceptance import Acceptance, UploadOptions
from centercut_shared.contracts.problems import Changed, Conflict, Invalid, ProblemCode
from centercut_shared.contracts.remedies import Remedy
from centercut_shared.ledger import lookup, records
from centercut_shared.lifecycle.locks import lock_job
from centercut_shared.platform.audit import audit
from centercut_shared.platform.conditions import has_tag
from centercut_shared.platform.database import Connection, Database, load_queries
from centercut_shared.platform.idempotency import RetryGuard
from centercut_shared.platform.loops import cancel

SQL = load_queries(__file__)
# Smaller registrations pass the queue: they hold their connection no longer than any other call.
BULK_RECORDS = 10_000
# A comparison works between its statements. This holds only until the job is locked.
COMPARING_IDLE_S = 60

# However many files arrive at once, they leave most of the pool to other calls.
bulk_work = asyncio.Semaphore(2)
# The uploads of one job are compared one after another in any case. Here they wait without a connection.
_queues_by_job = WeakValueDictionary[str, asyncio.Lock]()


async def next_execution_id(db: Database) -> int:
    """Draws the id of a file's first round, which each of its rows carries."""
    return int(await db.fetchval(SQL["next_execution_id"]))


def check_control_totals(options: UploadOptions, summary: Summary) -> None:
    """Refuses a file whose count or sum is not the one that its sender expects."""
    if (count := options.expect_records) is not None and count != summary.records:
        message = f"is {count}, but the file has {summary.records}"
        raise Invalid.field("expect_records", message, ProblemCode.TOTALS_DIFFER)
    if (amount := options.expect_amount) is not None and amount != amount_of(summary):
        message = f"is {amount}, but the file sums to {summary.amount}"
        raise Invalid.field("expect_amount", message, ProblemCode.TOTALS_DIFFER)


@dataclass(frozen=True)
class Registration:
    job_id: str
    options: UploadOptions
    processing_date: date
    # Those that the file was checked by.
    rules: Rules
    execution_id: int
    summary: Summary
    rows: BinaryIO
    # The ETag of a dry run, whose very rows are to be registered.
    if_match: str | None = None
    # Of the upload as it came. Records from another job have none.
    sha256: str | None = None

    @property
    def call(self) -> str:
        """What a retry must repeat. The date is as asked: a retry after midnight is still the same call."""
        call = f"{self.summary.digest.hex()} {self.options.processing_date} {self.options.allow_duplicate}"
        return call + " skip_sent" * self.options.skip_sent + (self.options.match or "")

    def remedies(self, refusal: Conflict) -> Sequence[Remedy]:
        return refusal.remedies

    async def store(self, db: Database, retry: RetryGuard, actor: str) -> Acceptance:
        """Registers the file in one transaction. A retried call gets the answer of the first."""
        async with self.in_turn(db) as upload:
            while True:
                with suppress(Overtaken):
                    async with db.transaction(idle_s=COMPARING_IDLE_S) as transaction:
                        write = partial(self._write, transaction, upload, actor)
                        return await retry.once(transaction, self.call, Acceptance, write)

    @asynccontextmanager
    async def in_turn(self, db: Database) -> AsyncIterator[Upload]:
        """Waits behind the job's other uploads, and gives the file as it is compared with theirs."""
        queue = bulk_work if self.summary.records > BULK_RECORDS else asyncio.Semaphore()
        async with _queues_by_job.setdefault(self.job_id, asyncio.Lock()), queue:
            with UploadedRows(self.rows, self.summary) as file:
                upload = Upload(self.job_id, self.rules, self.options, self.processing_date, file)
                await prepare(db, upload)
                yield upload

    async def _write(self, transaction: Connection, upload: Upload, actor: str) -> Acceptance:
        # The comparison needs the file's fingerprints, which are best made while its records enter.
        # It comes first where it chooses the records, or is likely to refuse them.
        is_known = await transaction.fetchval(SQL["has_digest"], self.job_id, self.summary.digest)
        chosen = await admit(transaction, upload) if self.options.skip_sent or is_known else None
        await self._enter_records(transaction, upload, chosen.kept if chosen else upload.file)
        admission = chosen or await admit(transaction, upload)
        if self.if_match is not None and not has_tag(self.if_match, admission.etag):
            raise Changed(
                "This file was not registered, because it would no longer be the rows that were shown."
            )
        await transaction.execute(SQL["end_comparing"])
        await lock_job(transaction, self.job_id)
        await self._refuse_changed_rules(transaction)
        acceptance = await self._accept(transaction, admission)
        await note_maker(transaction, self.job_id, acceptance.acceptance_no, actor)
        await self._audit(transaction, acceptance, actor)
        return acceptance

    async def _enter_records(self, transaction: Connection, upload: Upload, file: UploadedRows) -> None:
        """Copies the records into the ledger and indexes their keys, while a worker makes fingerprints."""
        printing = asyncio.ensure_future(file.prints(upload.basis.own))
        try:
            file.file.seek(0)
            await records.enter(transaction, file.file)
            if self.rules.sequence_key:
                await lookup.index(transaction, self.execution_id)
            await keeping_alive(transaction, printing)
        finally:
            await cancel(printing)

    async def _refuse_changed_rules(self, transaction: Connection) -> None:
        if replace(await read_rules(transaction, self.job_id), lanes=self.rules.lanes) != self.rules:
            raise Conflict(
                ProblemCode.DEFINITIONS_CHANGED,
                "The job's definitions changed while the file was being read. Send it again.",
            )

    async def _accept(self, transaction: Connection, admission: Admission) -> Acceptance:
        """Stores the acceptance with its first round, and what the comparison has found."""
        rules, kept = self.rules, admission.kept.summary
        row = await transaction.fetchrow(
            SQL["accept"],
            *(self.job_id, self.processing_date, rules.sequence_key, rules.amount_field),
            *(kept.columns, kept.digest, self.execution_id, kept.records, amount_of(kept), rules.currency),
            *(self.options.file_name, self.sha256),
        )
        assert row is not None
        await admission.record(transaction, row["id"], row["acceptance_no"])
        return Acceptance(**row, **admission.facts)

    async def _audit(self, transaction: Connection, acceptance: Acceptance, actor: str) -> None:
        shown = {"processing_date", "records", "amount", "execution_id", "skipped", "corrects"}
        facts = acceptance.model_dump(mode="json", include=shown)
        facts["allow_duplicate"] = self.options.allow_duplicate
        target = f"jobs/{self.job_id}/acceptances/{acceptance.acceptance_no}"
        await audit(transaction, actor, "register", target, after=facts)


def amount_of(summary: Summary) -> Decimal | None:
    return None if summary.amount is None else Decimal(summary.amount)
