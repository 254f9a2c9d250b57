"""The client: every typed call, submitting a file, and following a remedy."""

import time
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qs, unquote

from centercut.acceptances import AcceptanceCalls
from centercut.definitions import SetupCalls
from centercut.documents import given, parse_exactly
from centercut.errors import CentercutError, Refused
from centercut.executions import ExecutionCalls
from centercut.outages import POLL_S
from centercut.sources import Source
from centercut_shared.contracts.acceptance import Acceptance
from centercut_shared.contracts.execution import Cause, Execution, Status
from centercut_shared.contracts.problems import ProblemCode
from centercut_shared.contracts.remedies import Action, Need, Remedy


class Client(SetupCalls, AcceptanceCalls, ExecutionCalls):
    """centercut's API. Threads may share one client.

    With no URL or token it takes CENTERCUT_URL and CENTERCUT_TOKEN, or else those of `centercut up`.
    """

    def submit(
        self,
        job_id: str,
        source: Source,
        *,
        key: str,
        wait: bool = False,
        out_of_hours: bool = False,
        on_round: Callable[[Execution], object] | None = None,
        **options: Any,
    ) -> Execution:
        """Registers a file and starts it. A repeat with the same `key` goes on from where the file stands.

        It returns the file's latest round: with `wait`, once that no longer runs. It never resumes what a
        person or the job's limit on errors has stopped, and decides no doubt.
        The `options` are those of `register`.
        """
        if not key:
            raise CentercutError(
                "The key must name this file, such as debit-2027-03-31. Nothing was registered."
            )
        acceptance = self.register(job_id, source, idempotency_key=key, **options)
        execution = self._carry_on(acceptance, wait, out_of_hours)
        if wait and execution.status != Status.REGISTERED:
            return self.wait(execution.id, on_round=on_round)
        return execution

    def _carry_on(self, acceptance: Acceptance, wait: bool, out_of_hours: bool) -> Execution:
        """Starts or resumes the file's latest round, where that needs no person."""
        which = {"job_id": acceptance.job_id, "acceptance_no": acceptance.acceptance_no}
        while True:
            (latest,) = self.executions(**which, order="newest", limit=1).page().items
            try:
                if latest.status == Status.REGISTERED and (
                    latest.round_no == 1 or latest.registered_automatically
                ):
                    return self.start_round(latest, out_of_hours=out_of_hours)
                if _needs_no_person(latest):
                    return self.resume(latest.id, out_of_hours=out_of_hours)
                return latest
            except Refused as refusal:
                if refusal.status != 409:
                    raise
                if self.execution(latest.id).status != latest.status:  # The engine or another try was first.
                    continue
                if not (wait and refusal.code == ProblemCode.ALREADY_RUNNING):
                    raise
            time.sleep(POLL_S)

    def follow(
        self,
        remedy: Remedy,
        source: Source | None = None,
        *,
        idempotency_key: str | None = None,
        **supplied: Any,
    ) -> Any:
        """Makes a remedy's call, and returns the answer as plain JSON.

        `source` is the file or the statement that the remedy `needs`, and `supplied` are its options, such
        as `format` or `match`. Otherwise `supplied` joins the body: `records` and `amount` for totals.
        """
        path, _, query = remedy.path.partition("?")
        # The call carries the token, so it must stay below this client's own URL.
        if not path.startswith("/") or {"", ".", ".."} & set(unquote(path).split("/")[1:]):
            raise CentercutError(f"The remedy's path {remedy.path!r} is no path of centercut's API.")
        needs_source = Need.FILE in remedy.needs or Need.STATEMENT in remedy.needs
        if needs_source != (source is not None):
            raise TypeError(f"This remedy needs {' and '.join(remedy.needs) or 'no source'}.")
        if source is None:
            body = (remedy.body or {}) | given(supplied)
            return self.change(remedy.method, remedy.path, body or None, key=idempotency_key)
        options: dict[str, Any] = supplied | parse_qs(query)
        return parse_exactly(self._post_file(path, source, idempotency_key=idempotency_key, **options))


def _needs_no_person(execution: Execution) -> bool:
    """Whether it stopped for a fault that may have passed, and not for anybody's decision."""
    if execution.cause == Cause.IN_DOUBT:
        return any(remedy.action == Action.RESUME for remedy in execution.remedies)
    passing = (Cause.SERVICE_UNAVAILABLE, Cause.UNAUTHORIZED, Cause.MISCONFIGURED)
    return execution.status == Status.ABNORMAL_TERMINATION or (
        execution.status == Status.STOPPED and execution.cause in passing
    )
