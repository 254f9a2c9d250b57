"""Runs with their steps and output, the chains and triggers that they come from, and steering them."""

from typing import Annotated

from fastapi import Query, Response

from centercut import Client, Refused
from centercut.documents import Document
from centercut_shared.contracts.base import Code, Page
from centercut_shared.contracts.chain import Chain, Target, TargetName, walk
from centercut_shared.contracts.run import Run
from centercut_shared.platform.access import Role
from centercut_shared.platform.parameters import RowId
from centercut_web_admin.definitions.editors import running_chains
from centercut_web_admin.graphs import draw_chain, draw_run, draw_triggers
from centercut_web_admin.guard import page_router
from centercut_web_admin.rendering import filled, link
from centercut_web_admin.session import Posted, SignedIn, done

router = page_router()

PAGE_SIZE = 50
LATEST_RUNS = 20


@router.get("/runs")
def list_runs(session: SignedIn, target: str = "", status: str = "", cursor: str = "") -> Response:
    filters = {"target": target.strip(), "status": status}
    paging = {"newest_first": True, "limit": PAGE_SIZE, "cursor": cursor or None}
    page, faults = Page[Run](items=[], next=None), []
    try:
        page = session.client.runs(top_level=not target, **paging, **filled(filters)).page()
    except Refused as refusal:  # A mistyped filter is shown on the page, where it can be corrected.
        if refusal.status != 422 or not refusal.errors:
            raise
        faults = refusal.errors
    return session.page("runs.html", page=page, faults=faults, filters=filters)


@router.get("/runs/start")
def ask_to_start(session: SignedIn, target: Target, processing_date: str = "") -> Response:
    session.require(Role.OPERATOR)
    day = processing_date or None
    preview, held = session.preview_past_hold(Client.start_run, target, processing_date=day)
    kind, name = TargetName.of(target)
    steps = _chain(session.client.definition("chains", name)).steps if kind == "chain" else []
    launched = _named(preview.batch_jobs, [(step.run, step.name) for _, step in walk(steps)])
    return session.dialog("start_run.html", target=target, preview=preview, held=held, launched=launched)


def _chain(definition: Document) -> Chain:
    return Chain(steps=definition["steps"])


def _named(targets: list[str], steps: list[tuple[str | None, str | None]]) -> str:
    """The targets, each with the names of the steps that run it."""
    told = []
    for target in dict.fromkeys(targets):
        names = ", ".join(name for own, name in steps if own == target and name)
        times = f" {targets.count(target)} times" if targets.count(target) > 1 else ""
        told.append(f"{target}{times} ({names})" if names else f"{target}{times}")
    return ", ".join(told)


@router.post("/runs/start")
def start(session: SignedIn, target: Target, form: Posted) -> Response:
    run = session.as_seen(form).start_run(
        target,
        form.text("params"),
        processing_date=form.text("processing_date") or None,
        reconciled="reconciled" in form,
        out_of_hours="out_of_hours" in form,
        idempotency_key=form.idempotency_key,
    )
    return done("Started.", link("runs", run.id))


@router.get("/runs/{run_id}")
def show_run(session: SignedIn, run_id: RowId) -> Response:
    run = session.client.run(run_id)
    graph = draw_run(run) if run.target.startswith("chain:") else None
    instead = running_chains(session.client).get(run.target) if graph and run.status == "failed" else None
    return session.page("run.html", run=run, graph=graph, running_instead=instead)


@router.get("/runs/{run_id}/resume")
def ask_to_resume(
    session: SignedIn, run_id: RowId, skip: Annotated[list[str], Query(default_factory=list)]
) -> Response:
    session.require(Role.OPERATOR)
    run = session.client.run(run_id)
    steps = [step for step in run.steps if step.status not in ("succeeded", "skipped")]
    steps = [step for step in steps if "on_failure" not in step.path]
    preview, held = session.preview_past_hold(Client.resume_run, run_id, skip)
    launched = _named(preview.batch_jobs, [(one.target, one.name) for one in steps if one.path not in skip])
    return session.dialog(
        "resume_run.html", run=run, steps=steps, preview=preview, held=held, launched=launched
    )


@router.post("/runs/{run_id}/resume")
def resume(session: SignedIn, run_id: RowId, form: Posted) -> Response:
    session.as_seen(form).resume_run(
        run_id, form.get("skip", []), reconciled="reconciled" in form, idempotency_key=form.idempotency_key
    )
    return done("Resumed.")


@router.get("/runs/{run_id}/cancel")
def ask_to_cancel(session: SignedIn, run_id: RowId) -> Response:
    session.require(Role.OPERATOR)
    preview, steps = session.client.preview(Client.cancel_run, run_id), session.client.run(run_id).steps
    ended = _named(preview.batch_jobs, [(one.target, one.name) for one in steps if one.status == "running"])
    return session.dialog("cancel_run.html", run_id=run_id, preview=preview, ended=ended)


@router.post("/runs/{run_id}/cancel")
def cancel(session: SignedIn, run_id: RowId, form: Posted) -> Response:
    session.as_seen(form).cancel_run(run_id)
    return done("Cancelled.")


@router.get("/chains/{name}")
def show_chain(session: SignedIn, name: Code) -> Response:
    chain = session.client.definition("chains", name)
    runs = session.client.runs(target=f"chain:{name}", newest_first=True, limit=LATEST_RUNS).page().items
    graph = draw_chain(_chain(chain), runs[0].steps if runs else [])
    running = running_chains(session.client).get(f"chain:{name}")
    return session.page("chain.html", chain=chain, runs=runs, graph=graph, running=running)


@router.get("/triggers")
def show_triggers(session: SignedIn) -> Response:
    client, states, latest = session.client, [], {}
    for target in (trigger["target"] for trigger in client.definitions("triggers")):
        try:
            states.append(client.trigger_state(target))
        except Refused as refusal:
            if refusal.status != 404:  # It may have been deleted just now.
                raise
        else:
            latest[target] = next(client.runs(target=target, newest_first=True, limit=1), None)
    graph = draw_triggers(states, latest) if states else None
    return session.page("triggers.html", states=states, graph=graph)
