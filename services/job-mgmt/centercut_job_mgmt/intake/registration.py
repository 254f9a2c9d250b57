"""Stores a converted file as an acceptance: all of it, or nothing."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import BinaryIO
from weakref import WeakValueDictionary

from asyncpg import Record
from msgspec.structs import replace

from centercut_job_mgmt.intake.rules import read_rules
from centercut_job_mgmt.parsing.messages import IntakeRequest, Summary
from centercut_job_mgmt.repeats.converted import Converted
from centercut_job_mgmt.repeats.guard import Guard, Overtaken
from centercut_job_mgmt.repeats.printing import keeping_alive
from centercut_shared.contracts.acceptance import Acceptance, UploadOptions
from centercut_shared.contracts.problems import Conflict, Invalid, ProblemCode
from centercut_shared.ledger import lookup, records
from centercut_shared.platform.audit import audit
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
_turns = WeakValueDictionary[str, asyncio.Lock]()


def turn_of(job_id: str) -> asyncio.Lock:
    """The uploads of one job take turns in any case, and here they wait without a connection."""
    return _turns.setdefault(job_id, asyncio.Lock())


async def next_execution_id(db: Database) -> int:
    return int(await db.fetchval(SQL["next_execution_id"]))


@dataclass(frozen=True)
class Registration:
    job_id: str
    options: UploadOptions
    processing_date: date
    intake: IntakeRequest
    summary: Summary

    def check_control_totals(self) -> None:
        count, amount = self.options.expect_records, self.options.expect_amount
        if count is not None and count != self.summary.records:
            raise Invalid.field(
                "expect_records",
                f"is {count}, but the file has {self.summary.records}",
                ProblemCode.TOTALS_DIFFER,
            )
        if amount is not None and amount != amount_of(self.summary):
            raise Invalid.field(
                "expect_amount",
                f"is {amount}, but the file sums to {self.summary.amount}",
                ProblemCode.TOTALS_DIFFER,
            )

    async def store(self, db: Database, rows: BinaryIO, retry: RetryGuard, actor: str) -> Acceptance:
        async with self.guarded(db, rows) as guard:
            while True:
                with suppress(Overtaken):
                    async with db.transaction(idle_s=COMPARING_IDLE_S) as transaction:
                        return await self.store_in(transaction, guard, retry, actor)

    async def store_in(
        self, transaction: Connection, guard: Guard, retry: RetryGuard, actor: str, entered: int = 0
    ) -> Acceptance:
        """The transaction already has the first `entered` bytes of the file's rows."""
        # The date as asked, not as resolved: a retry after midnight is still the same call.
        content = f"{self.summary.digest.hex()} {self.options.processing_date} {self.options.allow_duplicate}"
        content += " skip_sent" * self.options.skip_sent
        return await retry.once(
            transaction, content, Acceptance, lambda: self._write(transaction, guard, actor, entered)
        )

    @asynccontextmanager
    async def guarded(self, db: Database, rows: BinaryIO) -> AsyncIterator[Guard]:
        queue = bulk_work if self.summary.records > BULK_RECORDS else asyncio.Semaphore()
        async with turn_of(self.job_id), queue:
            with Converted(self.summary, rows) as file:
                guard = self.guard_of(file)
                await guard.prepare(db)
                yield guard

    def guard_of(self, file: Converted) -> Guard:
        return Guard(self.job_id, self.intake.rules.id_field, self.options, file)

    async def _write(self, transaction: Connection, guard: Guard, actor: str, entered: int) -> Acceptance:
        if self.options.skip_sent:
            assert not entered, "Which records enter is not known before the comparison."
            finding = await guard.admit(transaction)
            await self._enter(transaction, guard, finding.kept, 0)
        else:
            # Only spares the COPY; `admit` decides.
            if refusal := await guard.exact_copy(transaction):
                raise await guard.with_remedy(transaction, refusal)
            await self._enter(transaction, guard, guard.file, entered)
            finding = await guard.admit(transaction)
        await transaction.execute(SQL["end_comparing"])
        await transaction.execute(SQL["lock_job"], self.job_id)
        await self._refuse_changed_rules(transaction)
        row = await self._accept(transaction, finding.kept.summary)
        await guard.record(transaction, finding, row["id"], row["acceptance_no"])
        acceptance = Acceptance(**row, skipped=finding.taken, corrects=finding.corrects)
        target = f"jobs/{self.job_id}/acceptances/{acceptance.acceptance_no}"
        shown = {"processing_date", "records", "amount", "execution_id", "skipped", "corrects"}
        facts = acceptance.model_dump(mode="json", include=shown)
        facts["allow_duplicate"] = self.options.allow_duplicate
        await audit(transaction, actor, "register", target, after=facts)
        return acceptance

    async def _enter(self, transaction: Connection, guard: Guard, file: Converted, start: int) -> None:
        """The fingerprints are made while PostgreSQL takes the records."""
        printing = asyncio.ensure_future(file.prints(guard.basis))
        try:
            file.rows.seek(start)
            await records.enter(transaction, file.rows)
            if self.intake.rules.sequence_key:
                await lookup.index(transaction, self.intake.execution_id)
            await keeping_alive(transaction, printing)
        finally:
            await cancel(printing)

    async def _refuse_changed_rules(self, transaction: Connection) -> None:
        used = self.intake.rules
        if replace(await read_rules(transaction, self.job_id), lanes=used.lanes) != used:
            raise Conflict(
                ProblemCode.DEFINITIONS_CHANGED,
                "The job's definitions changed while the file was being read. Send it again.",
            )

    async def _accept(self, transaction: Connection, summary: Summary) -> Record:
        rules = self.intake.rules
        row = await transaction.fetchrow(
            SQL["accept"],
            *(self.job_id, self.processing_date, rules.sequence_key, rules.amount_field),
            *(summary.columns, summary.digest, self.intake.execution_id, summary.records, amount_of(summary)),
            rules.currency,
        )
        assert row is not None
        return row


def amount_of(summary: Summary) -> Decimal | None:
    return None if summary.amount is None else Decimal(summary.amount)
