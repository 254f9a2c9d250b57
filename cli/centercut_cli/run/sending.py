"""Takes a file's acceptance one step on, from wherever the last command left it."""

import json
from dataclasses import dataclass
from typing import Any, BinaryIO

from centercut_cli.api import Api, ApiError, Document
from centercut_cli.following import ACTIVE, acceptance_totals, follow_round, request_stop
from centercut_cli.interrupts import Interrupts
from centercut_cli.run.destination import Destination
from centercut_cli.terminal import note
from centercut_cli.upload import Reading, size_of, upload

MAX_ROUNDS = 1000
_RESUMABLE = ("stopped", "abnormal_termination")


@dataclass(frozen=True)
class Wishes:
    limit: int | None
    retry_failed: bool
    out_of_order: bool
    hold_after_failure: bool


def stop_leftovers(api: Api, job_id: str) -> None:
    """After a kill, an execution is still `running`, for nodes that are gone."""
    for execution in api.items("/executions", job_id=job_id, status=ACTIVE):
        note("The last run was cut off. Finding out how far it got.")
        request_stop(api, execution)
        while api.patiently(f"/executions/{execution['id']}", wait=10)["status"] in ACTIVE:
            request_stop(api, execution)


def latest_round(api: Api, job_id: str, file: BinaryIO, reading: Reading, **expected: Any) -> Document:
    """Registers the file, unless its records are known: the duplicate guard then names their acceptance."""
    try:
        acceptance = json.loads(upload(api, job_id, file, reading, **expected))
        note(f"Read {size_of(acceptance)}.")
    except ApiError as error:
        acceptance = error.problem.get("errors", [{}])[0]
        if "acceptance_no" not in acceptance:
            raise
        note(f"These records are known since {acceptance['processing_date']}. None is sent twice.")
    totals = acceptance_totals(api, {"job_id": job_id, "acceptance_no": acceptance["acceptance_no"]})
    return dict(api.get(f"/executions/{totals['execution_id']}"))


@dataclass(frozen=True)
class Sender:
    api: Api
    destination: Destination
    wishes: Wishes
    interrupts: Interrupts

    def carry_on(self, execution: Document) -> Document:
        if execution["status"] in ("registered", *_RESUMABLE):
            return self._finish_round(execution)
        if execution["status"] == "processing_error" and self.wishes.retry_failed:
            return self._send(self._next_round(execution))
        if execution["status"] == "cancelled":
            self._refuse_repeats(execution, "pending")
        note("Nothing is left to send. To send these records anew, name the batch with --label.")
        return execution

    def _finish_round(self, execution: Document) -> Document:
        from centercut_cli.run.repeats import Repeats

        try:
            self._refuse_repeats(execution, "pending")
        except Repeats:
            # A file that was never started must not stand in the way of later ones.
            if execution["status"] == "registered" and execution["round_no"] == 1:
                self.api.post(f"/executions/{execution['id']}/cancel")
            raise
        if self.wishes.retry_failed:
            note("First finishing the round that is under way; --retry-failed applies to an ended one.")
        return self._send(execution)

    def _next_round(self, execution: Document) -> Document:
        self._refuse_repeats(execution, "failed", "held")
        self._allow_rounds(execution["round_no"] + 1)
        choice = {"out_of_order": self.wishes.out_of_order}
        try:
            return dict(self.api.post(f"/executions/{execution['id']}/reregister", choice))
        except ApiError as error:
            if "out_of_order" in error.problem["detail"]:
                error.args = (*error.args, "On the command line: --out-of-order.")
            raise

    def _send(self, execution: Document) -> Document:
        self._allow_rounds(execution["round_no"])
        with self.interrupts.deferred():
            return follow_round(self.api, self._set_going(execution), lambda: self.interrupts.seen)

    def _set_going(self, execution: Document) -> Document:
        trial = {"stop_after": self.wishes.limit}
        if execution["status"] in _RESUMABLE:
            return dict(self.api.post(f"/executions/{execution['id']}/resume", trial))
        which = {name: execution[name] for name in ("job_id", "acceptance_no", "round_no")}
        try:
            return dict(self.api.post("/executions", which | trial))
        except ApiError as error:
            if error.status == 409:
                error.args = (*error.args, "Run the earlier file to its end, or name this one with --label.")
            raise

    def _allow_rounds(self, round_no: int) -> None:
        """While a round is left, a failure holds back the rest of its key."""
        self.destination.define(
            self.api, total_rounds=MAX_ROUNDS if self.wishes.hold_after_failure else round_no
        )

    def _refuse_repeats(self, execution: Document, *states: str) -> None:
        from centercut_cli.run.repeats import refuse_repeats

        refuse_repeats(self.api, execution, states)
