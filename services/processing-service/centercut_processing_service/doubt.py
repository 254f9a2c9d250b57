"""Settles doubt where the online service allows it, and keeps what else is learnt as advice."""

import asyncio
import logging
import time

from asyncpg import Record

from centercut_processing_service.sender import Sender
from centercut_processing_service.shifts import Shift
from centercut_processing_service.templates import UnfitRecord
from centercut_processing_service.verdicts import Verdict
from centercut_shared.database import UNREACHABLE, Database, load_queries

log = logging.getLogger(__name__)
SQL = load_queries(__file__)

WAITS_BEFORE_TRIES_S = (0.1, 0.5, 2.0)


class Doubts:
    def __init__(self, db: Database, shift: Shift, sender: Sender, node_name: str) -> None:
        self._db = db
        self._shift = shift
        self._sender = sender
        self._node_name = node_name

    async def try_to_settle(self, record: Record, resend_until: float) -> bool:
        """If this is interrupted, the doubt stays marked for a recheck."""
        service = self._shift.plan.service
        may_resend = service.idempotent
        # A resend must also arrive within the window, not just leave in it.
        resend_by = resend_until - min(service.timeout_s, service.idempotency_window_s / 2)
        for wait_s in WAITS_BEFORE_TRIES_S:
            await self._sender.gate.wait(wait_s)
            if may_resend and time.monotonic() < resend_by:
                verdict = await self._resend(record, resend_by)
                if await self._learn(record["seq"], "resend", verdict):
                    return True
                may_resend = verdict.state == "in_doubt"
            else:
                may_resend = False
            if service.inquiry_url and await self._inquire(record):
                return True
            if not (may_resend or service.inquiry_url):
                break
        await self._store("give_up", self._shift.execution_id, record["seq"])
        return False

    async def report_late(self, seq: int, turn: int, verdict: Verdict | None) -> None:
        """What a fenced thread knows of its own attempt; None if it never sent it."""
        verdict = verdict or Verdict("waiting")
        holds = verdict.state == "failed" and self._shift.plan.holds_key(verdict.error_code)
        note = "marked, but never sent" if verdict.state == "waiting" else verdict.describe()
        await self._store("late", *self._fields(seq, verdict), note, turn, verdict.state, holds)

    async def _resend(self, record: Record, deadline: float) -> Verdict:
        try:
            url, body = self._shift.caller.templates.request(record["body"])
            return await self._sender.send(record["seq"], url, body, resend_by=deadline)
        except UnfitRecord as unfit:
            return Verdict("failed", None, str(unfit), unfit.code)

    async def _inquire(self, record: Record) -> bool:
        await self._sender.clear_for_call(None)
        was_applied, answer = await self._shift.caller.inquire(record["seq"], record["body"])
        verdict = Verdict("succeeded" if was_applied else "in_doubt")
        return await self._learn(record["seq"], "inquiry", verdict, answer)

    async def _learn(self, seq: int, source: str, verdict: Verdict, note: str | None = None) -> bool:
        succeeded = verdict.state == "succeeded"
        await self._store("learn", *self._fields(seq, verdict), note or verdict.describe(), source, succeeded)
        return succeeded

    def _fields(self, seq: int, verdict: Verdict) -> tuple[object, ...]:
        reply = verdict.http_status, verdict.response, verdict.error_code
        return self._shift.execution_id, seq, self._node_name, *reply

    async def _store(self, query: str, *args: object) -> None:
        while True:
            try:
                async with self._db.transaction() as transaction:
                    await transaction.execute(SQL[query], *args)
                return
            except UNREACHABLE as error:
                log.warning("a settlement waits for the database", extra={"error": repr(error)})
                await asyncio.sleep(0.5)
