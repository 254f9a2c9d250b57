"""Waiting for an execution, and for the automatic rounds that follow it."""

import time
from collections.abc import Callable

from centercut_cli.api import Api, ApiError, Document, Unreachable
from centercut_cli.progress import progress_display
from centercut_cli.terminal import note

ACTIVE = ("running", "stopping")


def follow_round(api: Api, execution: Document, wants_stop: Callable[[], bool] = lambda: False) -> Document:
    """Show progress until the execution no longer runs, and return it."""
    path = f"/executions/{execution['id']}"
    told = {None}
    with progress_display(f"round {execution['round_no']}") as show:
        while True:
            if execution["status"] == "running" and wants_stop():
                note("Stopping. Calls in flight finish first.")
                request_stop(api, execution)
            execution = dict(api.patiently(path, wait=0.5))
            show(api.patiently(f"/results/{execution['id']}"))
            if execution["status"] not in ACTIVE:
                return execution
            if execution["reason"] not in told:  # What it is waiting for.
                told.add(execution["reason"])
                note(execution["reason"])


def follow_acceptance(api: Api, execution: Document) -> Document:
    """Start each automatic round as it appears, and return the last round."""
    while True:
        execution = _when_next_round_is_settled(api, follow_round(api, execution))
        later = _automatic_round_after(api, execution)
        if later is None:
            return execution
        execution = _start_round(api, later)


def request_stop(api: Api, execution: Document) -> None:
    try:
        api.post(f"/executions/{execution['id']}/stop")
    except ApiError as error:
        if error.status != 409:  # It ended meanwhile.
            raise
    except Unreachable as error:
        note(*error.args)


def acceptance_totals(api: Api, execution: Document) -> Document:
    page = api.patiently("/results", job_id=execution["job_id"], acceptance_no=execution["acceptance_no"])
    totals: Document = page["items"][0]
    return totals


def _when_next_round_is_settled(api: Api, execution: Document) -> Document:
    if execution["next_round_at"]:
        note(f"Round {execution['round_no'] + 1} is due at {execution['next_round_at']}.")
    while execution["next_round_at"] and execution["status"] == "processing_error":
        time.sleep(0.5)
        execution = api.patiently(f"/executions/{execution['id']}")
    return execution


def _automatic_round_after(api: Api, execution: Document) -> Document | None:
    """A round that an operator registered by hand is that operator's to start."""
    latest = api.patiently(f"/executions/{acceptance_totals(api, execution)['execution_id']}")
    return dict(latest) if latest["id"] != execution["id"] and latest["registered_automatically"] else None


def _start_round(api: Api, execution: Document) -> Document:
    """Automatic execution may start it first, and another acceptance of the job may be in the way."""
    which = {name: execution[name] for name in ("job_id", "acceptance_no", "round_no")}
    unexplained = 0
    while execution["status"] == "registered":
        try:
            return dict(api.post("/executions", which))
        except ApiError as error:
            if error.status != 409:
                raise
            # What was in the way may have ended just now, so only a repeated refusal is final.
            unexplained = 0 if _job_is_busy(api, execution["job_id"]) else unexplained + 1
            if unexplained == 3:
                raise
        except Unreachable:
            pass
        time.sleep(0.5)
        execution = api.patiently(f"/executions/{execution['id']}")
    return execution


def _job_is_busy(api: Api, job_id: str) -> bool:
    return bool(api.patiently("/executions", job_id=job_id, status=ACTIVE)["items"])
