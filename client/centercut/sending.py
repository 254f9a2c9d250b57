"""Setting an execution going, and waiting for it and for the automatic rounds that follow it."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import date

from centercut.documents import given, read
from centercut.errors import CentercutError, Refused, Unreachable
from centercut.executions import ExecutionCalls
from centercut.outages import POLL_S, log, patiently
from centercut.results import ResultCalls, all_rounds
from centercut_shared.contracts.execution import ACTIVE, Execution, Status

_LONG_POLL_S = 20


class SendingCalls(ExecutionCalls, ResultCalls):
    def start(
        self,
        job_id: str,
        *,
        acceptance_no: int | None = None,
        processing_date: date | str | None = None,
        round_no: int | None = None,
        stop_after: int | None = None,
        reconciled: bool = False,
        idempotency_key: str | None = None,
        wait: bool = False,
    ) -> Execution:
        """Starts the one registered execution that matches. For `reconciled`, see `hold`."""
        which = {"acceptance_no": acceptance_no, "processing_date": processing_date, "round_no": round_no}
        order = given({"job_id": job_id, **which, "stop_after": stop_after, "reconciled": reconciled or None})
        execution = read(Execution, self.change("POST", "/executions", order, key=idempotency_key))
        return self.wait(execution.id) if wait else execution

    def start_round(
        self,
        execution: Execution,
        *,
        stop_after: int | None = None,
        reconciled: bool = False,
        idempotency_key: str | None = None,
    ) -> Execution:
        """Starts this very execution, such as one that `reregister` returned."""
        return self.start(
            execution.job_id,
            acceptance_no=execution.acceptance_no,
            round_no=execution.round_no,
            stop_after=stop_after,
            reconciled=reconciled,
            idempotency_key=idempotency_key,
        )

    def resume(
        self,
        execution_id: int,
        *,
        stop_after: int | None = None,
        reconciled: bool = False,
        idempotency_key: str | None = None,
        wait: bool = False,
    ) -> Execution:
        """Only unprocessed records are sent."""
        how = {"stop_after": stop_after, "reconciled": reconciled or None}
        execution = self._steer(execution_id, "resume", idempotency_key, **how)
        return self.wait(execution.id) if wait else execution

    def wait(self, execution_id: int, *, on_round: Callable[[Execution], object] | None = None) -> Execution:
        """Starts each automatic round as it appears, and returns the last round once it no longer runs."""
        execution = patiently(self.execution, execution_id)
        if execution.status == Status.REGISTERED:
            raise CentercutError(f"Execution {execution_id} has not been started.")
        while True:
            if on_round:
                on_round(execution)
            execution = self._when_settled(execution)
            totals = patiently(self.totals, *all_rounds(execution))
            latest = patiently(self.execution, totals.execution_id)
            # A round that an operator registered by hand is that operator's to start.
            if latest.id == execution.id or not latest.registered_automatically:
                return execution
            if latest.needs_reconciling and latest.status == Status.REGISTERED:
                return latest
            execution = self._when_started(latest)

    def _when_settled(self, execution: Execution) -> Execution:
        """It no longer runs, and the automatic round after it, if there is one, has been registered."""
        while execution.status in ACTIVE:
            execution = patiently(self.execution, execution.id, wait_s=_LONG_POLL_S)
        if execution.next_round_at:
            log.info("Round %d is due at %s.", execution.round_no + 1, execution.next_round_at.isoformat())
        while execution.next_round_at and execution.status == Status.PROCESSING_ERROR:
            time.sleep(POLL_S)
            execution = patiently(self.execution, execution.id)
        return execution

    def _when_started(self, execution: Execution) -> Execution:
        """Automatic execution may start it first, and another acceptance of the job may be in the way."""
        unexplained = 0
        while execution.status == Status.REGISTERED:
            try:
                with suppress(Unreachable):
                    return self.as_seen(None).start_round(execution)
            except Refused as refusal:
                # What was in the way may have ended just now, so only a repeated conflict is final.
                unexplained = 0 if patiently(self._is_busy, execution.job_id) else unexplained + 1
                if refusal.status != 409 or unexplained == 3:
                    raise
            time.sleep(POLL_S)
            execution = patiently(self.execution, execution.id)
        return execution

    def _is_busy(self, job_id: str) -> bool:
        return any(self.executions(job_id=job_id, status=sorted(ACTIVE)))
