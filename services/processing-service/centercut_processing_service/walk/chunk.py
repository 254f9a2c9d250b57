"""One chunk: a thread walks some records of a lane, one call at a time."""

import logging
import time

from asyncpg import Record

from centercut_processing_service.interruptions import ChunkOutdated, Interrupted, LaneLost
from centercut_processing_service.walk.alarms import Alarms
from centercut_processing_service.walk.claim import Claim
from centercut_processing_service.walk.doubts import Doubts
from centercut_processing_service.walk.executions import LocalExecution
from centercut_processing_service.walk.guarded_calls import GuardedCalls
from centercut_processing_service.walk.journal_writer import JournalWriter
from centercut_shared.contracts.chunk import ChunkOrder, ChunkReport, Trouble
from centercut_shared.contracts.replies import Verdict
from centercut_shared.ledger.journal import read_chunk
from centercut_shared.platform.database import Database
from centercut_shared.requests.template import UnfitRecord

log = logging.getLogger(__name__)


class Chunk:
    def __init__(
        self, db: Database, journal: JournalWriter, execution: LocalExecution, order: ChunkOrder
    ) -> None:
        self._db = db
        self._execution = execution
        self._plan = execution.plan
        self._order = order
        self._claim = Claim(journal, order)
        self._calls = GuardedCalls(execution, self._claim)
        self._doubts = Doubts(db, execution, self._calls, journal.node_name)
        self._alarms = Alarms(db, execution, self._calls, order)
        self._report = ChunkReport(order.turn, order.cursor, order.remaining)
        # Keys that an outcome of this chunk has blocked, with the state of the records behind it.
        self._blocked: dict[str, str] = {}
        self._read_at = time.monotonic()
        self._last_call: tuple[int, Verdict] | None = None

    @property
    def last_call(self) -> tuple[int, Verdict] | None:
        return self._last_call

    async def run(self) -> ChunkReport:
        records = await self._read()
        try:
            await self._walk(records)
            await self._claim.release()
        except LaneLost:
            await self._report_late()
            raise Interrupted(Trouble.LOST) from None
        report, claim = self._report, self._claim
        report.turn, report.cursor, report.remaining = claim.turn, claim.cursor, claim.remaining
        return report

    async def _read(self) -> list[Record]:
        records = await read_chunk(self._db, self._order, by_key=self._plan.by_key)
        if not records:
            raise Interrupted(Trouble.HALTED)
        return records

    async def _walk(self, records: list[Record]) -> None:
        execution, record = self._execution, records[0]
        execution.walking += 1
        try:
            await self._alarms.before_first_call(self._order.rest_s)
            for record in records:
                if record["state"] is not None:
                    go_on = await self._revisit(record)
                elif record["blocker"] or record["key"] in self._blocked:
                    go_on = self._keep_back(record)
                else:
                    go_on = await self._process(record)
                self._claim.advance(record["seq"])
                if not go_on or execution.walking > execution.most_walking:
                    return
        except Interrupted as interruption:
            self._interrupt(self._alarms.at_record(interruption, record["seq"]))
        except ChunkOutdated:
            return
        except LaneLost:
            raise
        except Exception:
            self._break_down(record)
        finally:
            execution.walking -= 1

    async def _process(self, record: Record) -> bool:
        """Says whether the chunk may go on."""
        try:
            request = self._execution.client.prepare(record["seq"], record["body"])
            verdict = await self._calls.send(request)
        except UnfitRecord as unfit:
            return self._fail(record, Verdict("failed", None, str(unfit), unfit.code), None)
        self._last_call = record["seq"], verdict
        call_us = int(self._calls.call_s * 1e6)
        if verdict.state == "in_doubt":
            return await self._doubt(record, verdict, call_us)
        if verdict.state == "failed":
            go_on = self._fail(record, verdict, call_us)
            return not await self._alarms.failed(record["seq"], verdict) and go_on
        self._alarms.answered()
        self._claim.note(record, verdict, call_us)
        self._execution.counters[verdict.state].inc()
        return True

    def _fail(self, record: Record, verdict: Verdict, call_us: int | None) -> bool:
        holds = self._plan.holds_key(verdict.error_code)
        self._claim.note(record, verdict, call_us, holds=holds)
        self._execution.counters["failed"].inc()
        self._report.failed += 1
        if holds:
            self._blocked[record["key"]] = "held"
        job = self._plan.job
        has_threshold = job.max_errors is not None or job.max_error_percent is not None
        must_report = has_threshold and self._report.failed > self._order.spare_failures
        return self._go_on_after_error(record) and not must_report

    async def _doubt(self, record: Record, verdict: Verdict, call_us: int) -> bool:
        service, recheck = self._plan.service, self._plan.can_settle_doubt
        resend_until = time.monotonic() - self._calls.call_s + service.idempotency_window_s
        deadline = resend_until if service.idempotent else None
        self._claim.note(record, verdict, call_us, recheck=recheck, resend_until=deadline)
        self._execution.counters["in_doubt"].inc()
        # A wait that the service asks for comes first: the walk returns to the record after it.
        if recheck and not verdict.retry_after_s and await self._settle(record, resend_until):
            return True
        if self._plan.by_key:
            self._blocked[record["key"]] = "waiting"
        self._report.in_doubt += 1
        if not self._go_on_after_error(record):
            return False
        try:
            await self._alarms.left_in_doubt(verdict)
        except Interrupted as alarm:
            if recheck and verdict.retry_after_s:
                raise
            self._interrupt(alarm)
            return False
        return True

    async def _revisit(self, record: Record) -> bool:
        """A record that has an outcome is passed over, unless it is a doubt that is due for a recheck."""
        if not record["recheck"]:
            return True
        resend_until = self._read_at + (record["resend_for_s"] or float("-inf"))
        is_settled = await self._settle(record, resend_until)
        self._execution.meter.in_doubt -= is_settled
        # The rest of the chunk was read while its key was blocked.
        return not (is_settled and self._plan.by_key)

    async def _settle(self, record: Record, resend_until: float) -> bool:
        await self._claim.mark(None)
        if is_settled := await self._doubts.try_to_settle(record, resend_until):
            self._alarms.answered()
        return is_settled

    def _keep_back(self, record: Record) -> bool:
        if record["blocker"]:
            state = "held" if record["blocker"] == "failed" else "waiting"
        else:
            state = self._blocked[record["key"]]
        self._claim.note(record, Verdict(state))
        if state == "held":
            self._execution.counters["held"].inc()
        return True

    def _go_on_after_error(self, record: Record) -> bool:
        if self._plan.job.on_error == "stop":
            self._interrupt(Interrupted(Trouble.ERROR, f"record {record['seq']} did not succeed"))
        return self._plan.job.on_error != "stop"

    def _interrupt(self, interruption: Interrupted) -> None:
        """Most trouble is trouble for all threads: the others stop without waiting for the driver."""
        if interruption.trouble != Trouble.REFUSED:
            self._calls.throttle.close()
        self._execution.remember(interruption)
        interruption.write_into(self._report)

    def _break_down(self, record: Record) -> None:
        """After an unforeseen error the lane must still go back, and a marked record may have been sent."""
        log.exception("chunk failed", extra={"execution_id": self._order.execution_id, "seq": record["seq"]})
        if self._claim.marked == record["seq"]:
            self._claim.note(record, Verdict("in_doubt", error_code="NODE_ERROR"))
        self._interrupt(Interrupted(Trouble.BROKEN, f"an unexpected error at record {record['seq']}"))

    async def _report_late(self) -> None:
        if self._last_call:
            await self._doubts.report_late(self._last_call[0], self._claim.turn, self._last_call[1])
        if self._claim.was_granted and self._claim.marked is not None:
            await self._doubts.report_late(self._claim.marked, self._claim.turn, None)
