"""One chunk: a thread walks some records of a lane, one call at a time."""

import logging
import time
from collections.abc import Sequence

from asyncpg import Record

from centercut_processing_service.call.batches import TO_HALVE
from centercut_processing_service.interruptions import ChunkGivenUp, Interrupted, LaneLost
from centercut_processing_service.walk.alarms import Alarms
from centercut_processing_service.walk.claim import Claim
from centercut_processing_service.walk.doubts import Doubts, Recheck
from centercut_processing_service.walk.executions import LocalExecution
from centercut_processing_service.walk.guarded_calls import GuardedCalls
from centercut_processing_service.walk.journal_writer import JournalWriter
from centercut_shared.contracts.chunk import ChunkOrder, ChunkReport, Trouble
from centercut_shared.contracts.replies import Verdict
from centercut_shared.ledger.journal import read_chunk
from centercut_shared.ledger.states import TAKEN
from centercut_shared.platform.database import Database
from centercut_shared.replies.signs import PAGE
from centercut_shared.requests.building import NextCall, Request
from centercut_shared.requests.template import UnfitRecord

log = logging.getLogger(__name__)

# A slow chunk ends early, while the driver still waits for its report.
_LONGEST_S = 60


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
        self._records: dict[int, Record] = {}
        # The records that the walk need not come back to.
        self._passed: set[int] = set()
        self._counts = execution.counts
        self._rechecks: dict[int, Recheck] | None = None
        # While calls end in doubt, a try puts one record at stake, and not a whole batch.
        self._is_scout = order.is_try and execution.meter.doubts_in_a_row > 0 and self._plan.batch_size > 1
        self._next_call = NextCall(
            1 if self._is_scout else self._plan.batch_size, execution.client.requests.room
        )
        # The record at hand; of a call, the first.
        self._seq = 0
        # Each record that the last call gave an outcome, with its verdict.
        self.last_call: list[tuple[int, Verdict]] = []

    async def run(self) -> ChunkReport:
        report, claim = self._report, self._claim
        await self._read()
        try:
            await self._walk()
            for seq in self._records:
                if seq not in self._passed:
                    break
                claim.advance(seq)
            await claim.release()
        except LaneLost:
            await self._report_late()
            raise Interrupted(Trouble.LOST) from None
        report.turn, report.cursor, report.remaining = claim.turn, claim.cursor, claim.remaining
        return report

    async def _read(self) -> None:
        plan = self._plan
        records = await read_chunk(self._db, self._order, by_key=plan.by_key, batch_size=plan.batch_size)
        if not records:
            raise Interrupted(Trouble.HALTED)
        self._records, self._seq = {record["seq"]: record for record in records}, records[0]["seq"]

    async def _walk(self) -> None:
        execution, next_call, records = self._execution, self._next_call, list(self._records.values())
        if self._plan.by_key and self._plan.batch_size > 1:
            records = in_order_of_calls(records, self._plan.batch_size)
        execution.gate.walking += 1
        try:
            await self._alarms.before_first_call(self._order.rest_s)
            for record in records:
                # What becomes of a record depends on the outcome of the one before it in its key.
                if record["key"] in next_call.keys and not await self._call(next_call.take()):
                    return
                self._seq = record["seq"]
                if record["state"] is not None:
                    go_on = await self._revisit(record)
                elif record["blocker"] or record["key"] in self._blocked:
                    go_on = self._keep_back(record)
                else:
                    go_on = await self._gather(record)
                if not go_on:
                    return
            if next_call.items:
                await self._call(next_call.take())
        except Interrupted as interruption:
            self._interrupt(self._alarms.at_record(interruption, self._seq))
        except ChunkGivenUp:
            return
        except LaneLost:
            raise
        except Exception:
            self._break_down()
        finally:
            execution.gate.leave()

    async def _gather(self, record: Record) -> bool:
        """Adds the record to the next call, which is made once it is full. Says whether to go on."""
        next_call = self._next_call
        try:
            item = self._execution.client.prepare(record["seq"], record["body"])
        except UnfitRecord as unfit:
            return self._fail(record, Verdict("failed", None, str(unfit), unfit.code), None)
        if next_call.items and not next_call.fits(item) and not await self._call(next_call.take()):
            return False
        return not next_call.add(item, record["key"]) or await self._call(next_call.take())

    async def _call(self, items: Sequence[Request]) -> bool:
        """Sends the items, and notes their outcomes. Says whether the chunk may go on."""
        execution, request = self._execution, self._execution.client.requests.call_of(items)
        self._seq = request.seq
        verdicts, refusal = await self._calls.send(request)
        if verdicts[0].state == TO_HALVE:
            self._alarms.answered(breaks_row=False)
            half = len(items) // 2
            return await self._call(items[:half]) and await self._call(items[half:])
        call_us, go_on, taken = int(self._calls.call_s * 1e6), True, 0
        failure, doubts = None, []
        self.last_call = outcomes = []
        for item, verdict in zip(items, verdicts, strict=True):
            record = self._records[item.seq]
            if verdict.state in TAKEN:
                self._claim.note(record, verdict, call_us)
                self._passed.add(item.seq)
                taken += 1
                self._counts[verdict.state] += 1
            elif verdict.state == "failed":
                go_on &= self._fail(record, verdict, call_us)
                failure = failure or (item.seq, verdict)
            elif verdict.state == "in_doubt":
                doubts.append((record, verdict))
            else:
                continue
            outcomes.append((item.seq, verdict))
        recheck = self._note_doubts(request, doubts, call_us) if doubts else None
        if taken:
            self._alarms.answered()
        elif failure and await self._alarms.failed(*failure):
            go_on = False
        if recheck:
            go_on &= await self._follow_doubts(recheck, doubts[0][1])
        if refusal:
            raise refusal
        if go_on and execution.gate.terms.rest_s:
            await self._calls.rest()
        is_overdue = time.monotonic() - self._read_at > _LONGEST_S
        return go_on and not (self._is_scout or is_overdue or execution.gate.is_crowded)

    def _fail(self, record: Record, verdict: Verdict, call_us: int | None) -> bool:
        holds = self._plan.holds_key(verdict.error_code)
        self._claim.note(record, verdict, call_us, holds=holds)
        self._passed.add(record["seq"])
        self._counts["failed"] += 1
        self._report.failed += 1
        if holds:
            self._blocked[record["key"]] = "held"
        job = self._plan.job
        has_threshold = job.max_errors is not None or job.max_error_percent is not None
        must_report = has_threshold and self._report.failed > self._order.spare_failures
        return self._go_on_after_error(record) and not must_report

    def _note_doubts(self, request: Request, doubts: list[tuple[Record, Verdict]], call_us: int) -> Recheck:
        """A batch can be sent again only as it was, and so only if all of it is in doubt."""
        service, is_due = self._plan.service, self._plan.can_settle_doubt
        records = [record for record, _ in doubts]
        resend_until, batch = None, None
        # The service would only repeat an unclear reply. A page may have come from a gateway.
        is_unclear = any(verdict.is_unclear and verdict.error_code != PAGE for _, verdict in doubts)
        if service.idempotent and len(doubts) >= len(request.items) and not is_unclear:
            resend_until = time.monotonic() - self._calls.call_s + service.idempotency_window_s
            batch = [item.seq for item in request.items] or None
        for record, verdict in doubts:
            self._claim.note(record, verdict, call_us, recheck=is_due, resend_until=resend_until, batch=batch)
            batch = None
        self._counts["in_doubt"] += len(doubts)
        return Recheck(records, resend_until)

    async def _follow_doubts(self, recheck: Recheck, verdict: Verdict) -> bool:
        """Tries to settle a call's doubts at once. Says whether the chunk may go on."""
        is_due, left = self._plan.can_settle_doubt, recheck.records
        # A wait that the service asks for comes first: the walk returns to the records after it.
        is_put_off = is_due and bool(verdict.retry_after_s)
        if is_due and not is_put_off:
            left = await self._settle(recheck)
        self._report.in_doubt += len(left)
        if self._plan.by_key:
            self._blocked |= {record["key"]: "waiting" for record in left}
        go_on = not left or self._go_on_after_error(left[0])
        if left and go_on:
            try:
                await self._alarms.left_in_doubt(verdict, len(left))
            except Interrupted as alarm:
                if is_put_off:
                    raise
                self._interrupt(alarm)
                go_on = False
        self._passed.update(record["seq"] for record in recheck.records)
        return go_on

    async def _revisit(self, record: Record) -> bool:
        """A record that has an outcome is passed over, unless it is a doubt that is due for a recheck."""
        seq, is_any_settled = record["seq"], False
        if record["recheck"] and seq not in self._passed:
            if self._rechecks is None:
                due = [record for record in self._records.values() if record["recheck"]]
                self._rechecks = await self._doubts.rechecks_of(due, self._read_at)
            recheck = self._rechecks[seq]
            is_any_settled = len(await self._settle(recheck)) < len(recheck.records)
            self._execution.meter.in_doubt -= is_any_settled
            self._passed.update(record["seq"] for record in recheck.records)
        self._passed.add(seq)
        # The rest of the chunk was read while those keys were blocked.
        return not (is_any_settled and self._plan.by_key)

    async def _settle(self, recheck: Recheck) -> list[Record]:
        """Returns the records that are still in doubt."""
        await self._claim.mark(None)
        if len(left := await self._doubts.try_to_settle(recheck)) < len(recheck.records):
            self._alarms.answered()
        return left

    def _keep_back(self, record: Record) -> bool:
        if record["blocker"]:
            state = "held" if record["blocker"] == "failed" else "waiting"
        else:
            state = self._blocked[record["key"]]
        self._claim.note(record, Verdict(state))
        self._passed.add(record["seq"])
        if state == "held":
            self._counts["held"] += 1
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

    def _break_down(self) -> None:
        """After an unforeseen error the lane must still go back, and marked records may have been sent."""
        log.exception("chunk failed", extra={"execution_id": self._order.execution_id, "seq": self._seq})
        for seq in sorted(self._claim.marked):
            self._claim.note(self._records[seq], Verdict("in_doubt", error_code="NODE_ERROR"))
        self._interrupt(Interrupted(Trouble.BROKEN, f"an unexpected error at record {self._seq}"))

    async def _report_late(self) -> None:
        for seq, verdict in self.last_call:
            await self._doubts.report_late(seq, self._claim.turn, verdict)
        for seq in sorted(self._claim.marked) if self._claim.was_granted else ():
            await self._doubts.report_late(seq, self._claim.turn, None)


def in_order_of_calls(records: list[Record], size: int) -> list[Record]:
    """An order that fills calls of `size` records with different keys, and keeps each key's own order."""
    calls: list[list[Record]] = []
    earliest: dict[str, int] = {}
    first_with_room = 0
    for record in records:
        # A call never has fewer records than one after it, so all after `first_with_room` have room too.
        place = max(first_with_room, earliest.get(record["key"], 0))
        if place == len(calls):
            calls.append([])
        calls[place].append(record)
        earliest[record["key"]] = place + 1
        first_with_room += len(calls[first_with_room]) == size
    return [record for call in calls for record in call]
