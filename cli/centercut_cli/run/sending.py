"""Takes a file's acceptance one step on, from wherever the last command left it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from centercut import Client, Refused
from centercut.documents import Document
from centercut.outages import patiently
from centercut_cli.commands.options import parse_seqs
from centercut_cli.local.folder import write_durably
from centercut_cli.run.job import PrivateJob
from centercut_cli.run.repeats import NEW_BATCH, refuse_old_repeats
from centercut_cli.terminal.interrupts import Interrupts
from centercut_cli.terminal.output import Failure, note
from centercut_cli.terminal.progress import follow_round, request_stop
from centercut_shared.contracts.execution import ACTIVE, RESUMABLE, Execution
from centercut_shared.contracts.problems import ProblemCode

MAX_ROUNDS = 1000


@dataclass(frozen=True)
class Wishes:
    limit: int | None
    retry_failed: bool
    out_of_order: bool
    hold_after_failure: bool
    reconciled: bool
    out_of_hours: bool


def stop_leftovers(client: Client, job_id: str) -> None:
    """Stops what a killed command left `running`, for nodes that are gone."""
    for execution in client.executions(job_id=job_id, status=sorted(ACTIVE)):
        note("The last run was cut off. Finding out how far it got.")
        request_stop(client, execution)
        while patiently(client.execution, execution.id, wait_s=10).status in ACTIVE:
            request_stop(client, execution)


@dataclass(frozen=True)
class Sender:
    client: Client
    job: PrivateJob
    wishes: Wishes
    interrupts: Interrupts

    def carry_on(self, execution: Execution) -> Execution:
        if execution.status in ("registered", *RESUMABLE):
            return self._finish_round(execution)
        if execution.status == "awaiting_results":
            with self.interrupts.deferred():
                return follow_round(self.client, execution, lambda: self.interrupts.seen)
        if execution.status == "processing_error" and self.wishes.retry_failed:
            return self._send(self._next_round(execution))
        if execution.status == "cancelled":
            note("This file was given up, so nothing of it is sent.")
        else:
            note("Nothing is left to send.", NEW_BATCH)
        return execution

    def with_remedies(self, execution: Execution) -> Execution:
        """The execution as it stands once the job allows one more round, as --retry-failed would make it."""
        if execution.status == "processing_error":
            self._allow_rounds(execution.round_no + 1)
        return patiently(self.client.execution, execution.id)

    def _finish_round(self, execution: Execution) -> Execution:
        refuse_old_repeats(self.client, execution, "pending")
        if self.wishes.retry_failed:
            note("First finishing the round that is under way; --retry-failed applies to an ended one.")
        return self._send(execution)

    def _next_round(self, execution: Execution) -> Execution:
        refuse_old_repeats(self.client, execution, "failed", "held")
        self._allow_rounds(execution.round_no + 1)
        return self.client.reregister(execution.id, out_of_order=self.wishes.out_of_order)

    def _send(self, execution: Execution) -> Execution:
        self._allow_rounds(execution.round_no)
        with self.interrupts.deferred():
            return follow_round(self.client, self._set_going(execution), lambda: self.interrupts.seen)

    def _set_going(self, execution: Execution) -> Execution:
        limit, reconciled = self.wishes.limit, self.wishes.reconciled
        if execution.needs_reconciling and not reconciled:
            raise Failure(
                "This ledger is a copy or was restored, and may not know all that has been sent.",
                "Look the records up in the service, and add --resolve succeeded=SEQS for those that it has.",
                "Then add --reconciled. For many, use `centercut up --dir LEDGER` and `centercut reconcile`.",
                "Each new file needs it too, until `centercut hold release` is run under that `up`.",
                code=ProblemCode.NOT_RECONCILED,
                remedies=execution.remedies,
            )
        if execution.status in RESUMABLE:
            return self.client.resume(execution.id, stop_after=limit, reconciled=reconciled)
        try:
            return self.client.start_round(
                execution, stop_after=limit, reconciled=reconciled, out_of_hours=self.wishes.out_of_hours
            )
        except Refused as error:
            if error.code == ProblemCode.EARLIER_UNFINISHED:
                error.add_note("Run the earlier file to its end first.")
            raise

    def _allow_rounds(self, round_no: int) -> None:
        """Gives the job this many rounds, or many more: while one is left, a failure holds back its key."""
        if (rounds := MAX_ROUNDS if self.wishes.hold_after_failure else round_no) > 1:
            self.job.define_job(self.client, rounds)


def parse_resolution(option: str) -> Document:
    state, _, which = option.partition("=")
    if state not in ("succeeded", "failed", "pending") or not which:
        raise Failure("--resolve takes STATE=SEQS or STATE=all, with succeeded, failed or pending as STATE.")
    chosen = {"all": True} if which == "all" else {"records": parse_seqs(which)}
    return {"state": state, **chosen, "note": "centercut run --resolve"}


def resolve_once(client: Client, execution: Execution, resolutions: Sequence[Document], ledger: Path) -> None:
    """Applies each --resolve, unless the last command did.

    What is in doubt when a command is repeated came into doubt after the user looked, and may be applied.
    """
    memo = ledger / f"resolved-{execution.job_id}-{execution.acceptance_no}.json"
    if not resolutions:
        return memo.unlink(missing_ok=True)
    applied = json.loads(memo.read_text()) if memo.exists() else []
    for resolution in resolutions:
        if resolution in applied:
            note(
                "A --resolve that was applied before is passed over. "
                "To use it for new doubts, first run the command without --resolve."
            )
        else:
            client.resolve(execution.id, **resolution)
            applied.append(resolution)
            write_durably(memo, json.dumps(applied))
    return None
