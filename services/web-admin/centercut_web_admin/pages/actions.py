"""What an operator does to a file: start, stop, resume, cancel, tune, and repair over all its rounds.

Each dialog shows a dry run, and its confirmation is held to that.
"""

from dataclasses import dataclass
from decimal import MAX_PREC, Decimal, localcontext
from typing import Annotated, Any, Self

from fastapi import Query, Response
from pydantic import BaseModel

from centercut import Client
from centercut.documents import Document
from centercut.results import all_rounds
from centercut_shared.contracts.execution import Affected
from centercut_shared.contracts.preview import Preview
from centercut_shared.contracts.problems import Invalid
from centercut_shared.platform.access import Role
from centercut_shared.platform.parameters import RowId
from centercut_web_admin.files.standing import Standing
from centercut_web_admin.guard import page_router
from centercut_web_admin.rendering import file_link, filled, records
from centercut_web_admin.session import Fields, Posted, SignedIn, done

router = page_router()

EXECUTION = "/executions/{execution_id}"
_NODE_FIELD = "node_threads."
# Before the name of a hidden field that has what the dialog showed.
_SHOWN = "shown."


@dataclass(frozen=True)
class Subtotal:
    """The count and the exact amount of the records that a decision is about."""

    records: int
    # None for a job without an amount field.
    amount: Decimal | None
    currency: str | None = None

    @classmethod
    def of_preview(cls, preview: Preview, *states: str) -> Self:
        """The records in those states. Jobs that only follow are left out, so all are of one acceptance."""
        own = [item for item in preview.items if item.state in states and not item.condition]
        amounts = [item.amount for item in own if item.amount is not None]
        with localcontext(prec=MAX_PREC):  # The default rounds to 28 digits.
            amount = sum(amounts, Decimal()) if amounts else None
        return cls(sum(item.records for item in own), amount, own[0].currency if own else None)


@router.get(EXECUTION + "/start")
@router.get(EXECUTION + "/resume")
def ask_to_send(session: SignedIn, execution_id: RowId, trial: bool = False) -> Response:
    session.require(Role.OPERATOR)
    client, is_start = session.client, session.request.url.path.endswith("/start")
    execution = client.execution(execution_id)
    preview, held = (
        session.preview_past_hold(Client.start_round, execution)
        if is_start
        else session.preview_past_hold(Client.resume, execution_id)
    )
    service = client.definition("online_services", client.job(execution.job_id).online_service)
    shown = {"execution": execution, "service": service, "subtotal": Subtotal.of_preview(preview, "pending")}
    return session.dialog(
        "send.html", verb="Start" if is_start else "Resume", preview=preview, held=held, trial=trial, **shown
    )


def _how_to_send(form: Fields) -> Document:
    if "stop_after" in form and form.number("stop_after") is None:  # Or an empty trial would send them all.
        raise Invalid.field("stop_after", "is required")
    return {
        "stop_after": form.number("stop_after"),
        "reconciled": "reconciled" in form,
        "out_of_hours": "out_of_hours" in form,
        "idempotency_key": form.idempotency_key,
    }


@router.post(EXECUTION + "/start")
def start(session: SignedIn, execution_id: RowId, form: Posted) -> Response:
    session.as_seen(form).start_round(session.client.execution(execution_id), **_how_to_send(form))
    return done("Started.")


@router.post(EXECUTION + "/resume")
def resume(session: SignedIn, execution_id: RowId, form: Posted) -> Response:
    session.as_seen(form).resume(execution_id, **_how_to_send(form))
    return done("Resumed.")


@router.post(EXECUTION + "/stop")
def stop(session: SignedIn, execution_id: RowId) -> Response:
    session.client.stop(execution_id)
    return done("Stopping. Calls in flight finish first.")


@router.get(EXECUTION + "/cancel")
def ask_to_cancel(session: SignedIn, execution_id: RowId) -> Response:
    session.require(Role.OPERATOR)
    preview, execution = (
        session.client.preview(Client.cancel, execution_id),
        session.client.execution(execution_id),
    )
    subtotal = Subtotal.of_preview(preview, "pending", "held", "failed")
    return session.dialog("cancel.html", preview=preview, execution=execution, subtotal=subtotal)


@router.post(EXECUTION + "/cancel")
def cancel(session: SignedIn, execution_id: RowId, form: Posted) -> Response:
    session.as_seen(form).cancel(execution_id)
    return done("Cancelled.")


@router.get(EXECUTION + "/tune")
def ask_to_tune(session: SignedIn, execution_id: RowId) -> Response:
    session.require(Role.OPERATOR)
    execution = session.client.execution(execution_id)
    job, steps = session.client.job(execution.job_id), session.client.next_steps(execution_id)
    shown: dict[str, object] = {"threads": steps.threads}
    if job.assignment == "manual":
        names = [n.name for n in session.client.nodes() if n.processing_service == job.processing_service]
        by_node = dict.fromkeys(names, 0) | steps.node_threads
        shown = {_NODE_FIELD + name: threads for name, threads in by_node.items()}
    shown["max_rate"] = str(steps.max_rate or "").removesuffix(".0")
    return session.dialog("tune.html", execution=execution, shown=shown)


@router.post(EXECUTION + "/tune")
def tune(session: SignedIn, execution_id: RowId, form: Posted) -> Response:
    """Sends only the fields that were changed, since someone else may have set the others meanwhile."""
    session.require(Role.OPERATOR)
    names = [name.removeprefix(_SHOWN) for name in form if name.startswith(_SHOWN)]
    changed = {name: form.number(name) for name in names if form.number(name) != form.number(_SHOWN + name)}
    if changed.get("threads", 1) is None:
        raise Invalid.field("threads", "is required")
    wanted: Document = {name: changed[name] for name in ("threads", "max_rate") if name in changed}
    if by_node := {name.removeprefix(_NODE_FIELD): changed[name] or 0 for name in changed.keys() - wanted}:
        wanted["node_threads"] = session.client.next_steps(execution_id).node_threads | by_node
    if not wanted:
        return done("Nothing was changed.")
    session.client.tune(execution_id, **wanted)
    return done("Changed.")


class Choice(BaseModel):
    """The records to repair: all of a state, those of one error code, or those that are ticked."""

    seq: list[int] = []
    code: str | None = None
    # Set by the button for ticked records, so that ticking none cannot mean all.
    ticked: bool = False

    @property
    def records(self) -> list[int] | None:
        if self.ticked and not self.seq:
            raise Invalid("Tick the records first.")
        return self.seq or None

    @property
    def failures(self) -> Document:
        codes = None if self.code is None else [self.code]
        return {"records": self.records, "error_codes": codes, "all_rounds": True}

    @property
    def named(self) -> Document:
        """For an action that is never taken on all records."""
        if not self.seq:
            raise Invalid("Tick the records first.")
        return {"records": self.seq, "all_rounds": True}

    @property
    def doubts(self) -> Document:
        return filled({"records": self.records, "error_code": self.code}) or {"all": True}


Chosen = Annotated[Choice, Query()]


@router.get(EXECUTION + "/reregister")
@router.get(EXECUTION + "/unskip")
def ask_to_reregister(session: SignedIn, execution_id: RowId, choice: Chosen) -> Response:
    session.require(Role.OPERATOR)
    preview, held = session.preview_past_hold(Client.reregister, execution_id, **choice.failures)
    return session.dialog(
        "reregister.html",
        now=Standing.read(session.client, *all_rounds(session.client.execution(execution_id))),
        preview=preview,
        held=held,
        choice=choice,
        subtotal=Subtotal.of_preview(preview, "failed", "returned"),
        is_unskip=session.request.url.path.endswith("/unskip"),
    )


@router.post(EXECUTION + "/reregister")
@router.post(EXECUTION + "/unskip")
def reregister(session: SignedIn, execution_id: RowId, choice: Chosen, form: Posted) -> Response:
    round_ = session.as_seen(form).reregister(
        execution_id,
        **choice.failures,
        out_of_order="out_of_order" in form,
        idempotency_key=form.idempotency_key,
    )
    return done(f"Round {round_.round_no} has {records(round_.counts.pending)} to send.", file_link(round_))


@router.get(EXECUTION + "/resolve")
def ask_to_resolve(session: SignedIn, execution_id: RowId, choice: Chosen) -> Response:
    session.require(Role.OPERATOR)
    # The state is still to be chosen, and each touches the same doubts.
    preview = session.client.preview(Client.resolve, execution_id, "succeeded", **choice.doubts)
    shown = {"subtotal": Subtotal.of_preview(preview, "in_doubt"), "choice": choice}
    return session.dialog(
        "resolve.html", preview=preview, execution=session.client.execution(execution_id), **shown
    )


@router.post(EXECUTION + "/resolve")
def resolve(session: SignedIn, execution_id: RowId, choice: Chosen, form: Posted) -> Response:
    state: Any = form.text("state")  # The API checks it.
    session.as_seen(form).resolve(execution_id, state, note=_note(form), **choice.doubts)
    return done(f"Set to {state}.")


@router.get(EXECUTION + "/settle")
def ask_for_result(session: SignedIn, execution_id: RowId, choice: Chosen) -> Response:
    session.require(Role.OPERATOR)
    preview = session.client.preview(
        Client.resolve, execution_id, "succeeded", only_accepted=True, **choice.named
    )
    return session.dialog("settle.html", preview=preview, subtotal=Subtotal.of_preview(preview, "accepted"))


@router.post(EXECUTION + "/settle")
def enter_result(session: SignedIn, execution_id: RowId, choice: Chosen, form: Posted) -> Response:
    session.require(Role.OPERATOR)
    state: Any = form.text("state")  # The API checks it.
    session.as_seen(form).resolve(execution_id, state, only_accepted=True, note=_note(form), **choice.named)
    return done(f"Set to {state}.")


@router.get(EXECUTION + "/return")
def ask_for_return(session: SignedIn, execution_id: RowId, choice: Chosen) -> Response:
    session.require(Role.OPERATOR)
    preview = session.client.preview(Client.resolve, execution_id, "returned", **choice.named)
    return session.dialog("return.html", preview=preview, subtotal=Subtotal.of_preview(preview, "succeeded"))


@router.post(EXECUTION + "/return")
def enter_return(session: SignedIn, execution_id: RowId, choice: Chosen, form: Posted) -> Response:
    session.require(Role.OPERATOR)
    code = form.text("result_code").strip() or None
    session.as_seen(form).resolve(
        execution_id, "returned", result_code=code, note=_note(form), **choice.named
    )
    return done(f"Set {records(len(choice.seq))} to returned.")


def _note(form: Fields) -> str | None:
    return form.text("note").strip() or None


@router.get(EXECUTION + "/skip")
def ask_to_skip(session: SignedIn, execution_id: RowId, choice: Chosen) -> Response:
    session.require(Role.OPERATOR)
    preview = session.client.preview(
        Client.resolve, execution_id, "failed", records=choice.records, only_pending=True
    )
    return session.dialog("skip.html", preview=preview, subtotal=Subtotal.of_preview(preview, "pending"))


@router.post(EXECUTION + "/skip")
def skip(session: SignedIn, execution_id: RowId, choice: Chosen, form: Posted) -> Response:
    session.as_seen(form).resolve(
        execution_id, "failed", records=choice.records, only_pending=True, note=_note(form)
    )
    return done(f"{records(len(choice.seq))} will not be sent.")


@router.get("/stop-all")
def ask_to_stop_all(session: SignedIn) -> Response:
    session.require(Role.OPERATOR)
    running = session.client.executions(status="running")
    return session.dialog(
        "stop_all.html", running=[session.client.totals(*all_rounds(one)) for one in running]
    )


@router.post("/stop-all")
def stop_all(session: SignedIn) -> Response:
    return _report(session.client.stop_all(), "Stopping")


@router.get("/resume-all")
def ask_to_resume_all(session: SignedIn) -> Response:
    session.require(Role.OPERATOR)
    return session.dialog("resume_all.html", preview=session.client.preview(Client.resume_all))


@router.post("/resume-all")
def resume_all(session: SignedIn, form: Posted) -> Response:
    return _report(session.as_seen(form).resume_all(), "Resumed")


def _report(affected: Affected, verb: str) -> Response:
    number = len(affected.items)
    return done(
        " ".join([f"{verb} {number} execution{'' if number == 1 else 's'}.", *affected.skipped.values()])
    )
