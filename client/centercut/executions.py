"""Executions and runs: starting, steering and repairing them, and waiting for their end."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import Literal

from centercut.connection import Listing
from centercut.documents import check_filters, given, path_of, read
from centercut.errors import CentercutError, Refused, Unreachable
from centercut.outages import POLL_S, log, patiently
from centercut.results import ResultCalls, all_rounds
from centercut_shared.contracts.execution import ACTIVE, UNDER_WAY, Affected, Execution, Status
from centercut_shared.contracts.loss import Hold
from centercut_shared.contracts.problems import ProblemCode
from centercut_shared.contracts.remedies import NextSteps
from centercut_shared.contracts.replies import UnclearReplies, UnclearReply
from centercut_shared.contracts.run import Run, TriggerState

_LONG_POLL_S = 20


class ExecutionCalls(ResultCalls):
    def execution(self, execution_id: int, *, wait_s: float | None = None) -> Execution:
        """One round. With `wait_s`, the answer comes when it no longer runs, or after that time."""
        return read(Execution, self.get(path_of("executions", execution_id), wait=wait_s))

    def executions(self, **filters: object) -> Listing[Execution]:
        """Rounds by `job_id`, `status` (one or several), `processing_date`, `acceptance_no` and `order`."""
        check_filters(filters, "job_id", "status", "processing_date", "acceptance_no", "order")
        return self._list(Execution, "/executions", **filters)

    def start(
        self,
        job_id: str,
        *,
        acceptance_no: int | None = None,
        processing_date: date | str | None = None,
        round_no: int | None = None,
        stop_after: int | None = None,
        reconciled: bool = False,
        out_of_hours: bool = False,
        idempotency_key: str | None = None,
        wait: bool = False,
    ) -> Execution:
        """Starts the one registered execution that matches. For `reconciled`, see `hold`."""
        which = {"acceptance_no": acceptance_no, "processing_date": processing_date, "round_no": round_no}
        how = {
            "stop_after": stop_after,
            "reconciled": reconciled or None,
            "out_of_hours": out_of_hours or None,
        }
        order = given({"job_id": job_id, **which, **how})
        execution = self._act(Execution, "/executions", order, idempotency_key)
        return self.wait(execution.id) if wait and not self._is_dry_run else execution

    def start_round(
        self,
        execution: Execution,
        *,
        stop_after: int | None = None,
        reconciled: bool = False,
        out_of_hours: bool = False,
        idempotency_key: str | None = None,
    ) -> Execution:
        """Starts this very execution, such as one that `reregister` returned."""
        return self.start(
            execution.job_id,
            acceptance_no=execution.acceptance_no,
            round_no=execution.round_no,
            stop_after=stop_after,
            reconciled=reconciled,
            out_of_hours=out_of_hours,
            idempotency_key=idempotency_key,
        )

    def resume(
        self,
        execution_id: int,
        *,
        stop_after: int | None = None,
        reconciled: bool = False,
        out_of_hours: bool = False,
        idempotency_key: str | None = None,
        wait: bool = False,
    ) -> Execution:
        """Lets a stopped execution go on. It sends only the records that it has not yet sent."""
        how = {
            "stop_after": stop_after,
            "reconciled": reconciled or None,
            "out_of_hours": out_of_hours or None,
        }
        execution = self._steer(execution_id, "resume", idempotency_key, **how)
        return self.wait(execution.id) if wait and not self._is_dry_run else execution

    def stop(self, execution_id: int) -> Execution:
        """Stops an execution once its calls in flight have finished. It can be resumed."""
        return self._steer(execution_id, "stop")

    def cancel(self, execution_id: int) -> Execution:
        """Gives an execution up for good, with its held records and later rounds."""
        return self._steer(execution_id, "cancel")

    def stop_all(self, processing_date: date | str | None = None) -> Affected:
        """Stops every running execution, or those of one processing date."""
        return self._steer_all("stop-all", processing_date)

    def resume_all(self, processing_date: date | str | None = None) -> Affected:
        """Resumes what `stop_all` has stopped."""
        return self._steer_all("resume-all", processing_date)

    def hold(self) -> Hold:
        """What starts only as `reconciled`, because the database may have forgotten that it was sent."""
        return read(Hold, self.get("/executions/hold"))

    def release_hold(self, *, reconciled: bool, note: str | None = None) -> Hold:
        """Ends the hold for files and runs that come from now on."""
        wanted = {"reconciled": reconciled, "note": note}
        return read(Hold, self.change("POST", "/executions/hold/release", wanted))

    def tune(self, execution_id: int, **changes: object) -> Execution:
        """Changes an execution's `threads`, `node_threads` or `max_rate`. None lifts the rate limit."""
        return read(Execution, self.change("PATCH", path_of("executions", execution_id), changes))

    def reregister(
        self,
        execution_id: int,
        *,
        error_codes: Sequence[str] | None = None,
        records: Sequence[int] | None = None,
        out_of_order: bool = False,
        all_rounds: bool = False,
        start: bool = False,
        idempotency_key: str | None = None,
    ) -> Execution:
        """Registers the next round, of the failed records and those held behind them.

        With `start`, it is started too, or else not made at all. With `all_rounds`, it takes the open
        failures of the whole acceptance. Naming a skipped record in `records` takes its skip back.
        """
        choice = {"error_codes": error_codes, "records": records, "out_of_order": out_of_order}
        return self._steer(
            execution_id,
            "reregister",
            idempotency_key,
            **choice,
            all_rounds=all_rounds or None,
            start=start or None,
        )

    def resolve(
        self,
        /,
        execution_id: int,
        state: Literal["succeeded", "failed", "returned", "pending"],
        **which: object,
    ) -> Execution:
        """Decides the doubts named by `records`, `error_code`, `where` or `all=True`, with a `note`.

        `records` and `where` also settle accepted records, and set succeeded ones to returned; `where` may
        name `captured:NAME`. The state failed also skips the pending records that they name. With
        `all_rounds=True`, the records may be in any round of the execution's acceptance.
        """
        return self._steer(execution_id, "resolve", state=state, **which)

    def next_steps(self, execution_id: int) -> NextSteps:
        """The remedies of its whole acceptance, and what would refuse a start, a resume or a new round."""
        return read(NextSteps, self.get(path_of("executions", execution_id, "next-steps")))

    def unclear_replies(self, execution_id: int) -> list[UnclearReply]:
        """The kinds of reply that keep its records in doubt, each with the rule that would settle it."""
        return read(UnclearReplies, self.get(path_of("executions", execution_id, "unclear-replies"))).items

    def _steer(self, execution_id: int, action: str, key: str | None = None, /, **body: object) -> Execution:
        return self._act(Execution, path_of("executions", execution_id, action), given(body), key)

    def _steer_all(self, action: str, day: date | str | None) -> Affected:
        return self._act(Affected, f"/executions/{action}", {"processing_date": day})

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
        """Waits until it is no longer under way, and any automatic round after it has been registered."""
        while execution.status in UNDER_WAY:
            execution = patiently(self.execution, execution.id, wait_s=_LONG_POLL_S)
        if execution.next_round_at:
            log.info("Round %d is due at %s.", execution.round_no + 1, execution.next_round_at.isoformat())
        while execution.next_round_at and execution.status == Status.PROCESSING_ERROR:
            time.sleep(POLL_S)
            execution = patiently(self.execution, execution.id)
        return execution

    def _when_started(self, execution: Execution) -> Execution:
        """Starts an automatic round, unless the server does so first. It waits for a busy or closed job."""
        unexplained = 0
        while execution.status == Status.REGISTERED:
            try:
                with suppress(Unreachable):
                    return self.as_seen(None).start_round(execution)
            except Refused as refusal:
                # What was in the way may have ended just now, so only a repeated conflict is final.
                will_pass = refusal.code == ProblemCode.OUT_OF_HOURS or patiently(
                    self._is_busy, execution.job_id
                )
                unexplained = 0 if will_pass else unexplained + 1
                if refusal.status != 409 or unexplained == 3:
                    raise
            time.sleep(POLL_S)
            execution = patiently(self.execution, execution.id)
        return execution

    def _is_busy(self, job_id: str) -> bool:
        return any(self.executions(job_id=job_id, status=sorted(ACTIVE)))

    def run(self, run_id: int, *, wait_s: float | None = None) -> Run:
        """One run. With `wait_s`, the answer comes when it has ended, or after that time."""
        return read(Run, self.get(path_of("runs", run_id), wait=wait_s))

    def runs(self, **filters: object) -> Listing[Run]:
        """Runs by `target`, `status` and `top_level`; oldest first, unless `newest_first`."""
        check_filters(filters, "target", "status", "top_level", "newest_first")
        return self._list(Run, "/runs", **filters)

    def start_run(
        self,
        target: str,
        params: Mapping[str, str] | str | None = None,
        *,
        processing_date: date | str | None = None,
        reconciled: bool = False,
        out_of_hours: bool = False,
        idempotency_key: str | None = None,
        wait: bool = False,
    ) -> Run:
        """Runs a `target`: chain:ID, batch:ID or job:ID. `params` may also be text, such as a=1;b=2."""
        asked = {"target": target, "params": params or {}, "processing_date": processing_date}
        how = given({"reconciled": reconciled or None, "out_of_hours": out_of_hours or None})
        run = self._act(Run, "/runs", asked | how, idempotency_key)
        return self.wait_for_run(run.id) if wait and not self._is_dry_run else run

    def resume_run(
        self,
        run_id: int,
        skip: Sequence[str] = (),
        *,
        reconciled: bool = False,
        idempotency_key: str | None = None,
    ) -> Run:
        """Repeats the steps that did not succeed, except those whose paths are in `skip`."""
        path = path_of("runs", run_id, "resume")
        asked = given({"skip": skip, "reconciled": reconciled or None})
        return self._act(Run, path, asked, idempotency_key)

    def cancel_run(self, run_id: int) -> Run:
        """Ends a run for good, and cancels the acceptances of its running steps."""
        return self._act(Run, path_of("runs", run_id, "cancel"))

    def wait_for_run(self, run_id: int) -> Run:
        """Waits until the run has ended."""
        while (run := patiently(self.run, run_id, wait_s=_LONG_POLL_S)).status == "running":
            pass
        return run

    def trigger_state(self, target: str) -> TriggerState:
        """What the trigger of a target is still waiting for."""
        return read(TriggerState, self.get(path_of("runs", "triggers", target)))
