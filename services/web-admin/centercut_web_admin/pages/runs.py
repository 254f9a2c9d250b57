"""Runs of jobs, batch jobs and chains: their steps and output, and start, resume and cancel."""

from typing import Annotated

from fastapi import Query, Response

from centercut import Client
from centercut.documents import given
from centercut_shared.contracts.chain import Target
from centercut_shared.platform.access import Role
from centercut_shared.platform.parameters import RowId
from centercut_web_admin.drawing.chain import draw_run
from centercut_web_admin.guard import page_router
from centercut_web_admin.lookups import filled, filtered_page
from centercut_web_admin.pages.hold import preview_past_hold
from centercut_web_admin.rendering import link
from centercut_web_admin.session import Posted, SignedIn, done

router = page_router("/admin/runs")

PAGE_SIZE = 50


@router.get("")
def list_runs(session: SignedIn, target: str = "", status: str = "", cursor: str = "") -> Response:
    filters = {"target": target.strip(), "status": status}
    paging = {"newest_first": True, "limit": PAGE_SIZE, "cursor": cursor or None}
    page = filtered_page(session.client, "/runs", top_level=not target, **paging, **filled(filters))
    return session.page("runs.html", page=page, filters=filters)


@router.get("/start")
def ask_to_start(session: SignedIn, target: Target, processing_date: str = "") -> Response:
    session.require(Role.OPERATOR)
    day = processing_date or None
    preview, held = preview_past_hold(session.client, Client.start_run, target, processing_date=day)
    return session.dialog("start_run.html", target=target, preview=preview, held=held)


@router.post("/start")
def start(session: SignedIn, target: Target, form: Posted) -> Response:
    wanted: dict[str, object] = {
        "target": target,
        "params": form.text("params"),
        "processing_date": form.text("processing_date") or None,
    }
    wanted |= given({"reconciled": "reconciled" in form or None})
    run = session.as_seen(form).change("POST", "/runs", wanted, key=form.idempotency_key)
    return done("Started.", link("runs", run["id"]))


@router.get("/{run_id}")
def show_run(session: SignedIn, run_id: RowId) -> Response:
    run = session.client.get(f"/runs/{run_id}")
    return session.page(
        "run.html", run=run, graph=draw_run(run) if run["target"].startswith("chain:") else None
    )


@router.get("/{run_id}/resume")
def ask_to_resume(
    session: SignedIn, run_id: RowId, skip: Annotated[list[str], Query(default_factory=list)]
) -> Response:
    session.require(Role.OPERATOR)
    run = session.client.get(f"/runs/{run_id}")
    steps = [step for step in run["steps"] if step["status"] not in ("succeeded", "skipped")]
    steps = [step for step in steps if "on_failure" not in step["path"]]
    preview, held = preview_past_hold(session.client, Client.resume_run, run_id, skip)
    return session.dialog("resume_run.html", run=run, steps=steps, preview=preview, held=held)


@router.post("/{run_id}/resume")
def resume(session: SignedIn, run_id: RowId, form: Posted) -> Response:
    session.as_seen(form).resume_run(
        run_id, form.get("skip", []), reconciled="reconciled" in form, idempotency_key=form.idempotency_key
    )
    return done("Resumed.")


@router.get("/{run_id}/cancel")
def ask_to_cancel(session: SignedIn, run_id: RowId) -> Response:
    session.require(Role.OPERATOR)
    return session.dialog(
        "cancel_run.html", run_id=run_id, preview=session.client.preview(Client.cancel_run, run_id)
    )


@router.post("/{run_id}/cancel")
def cancel(session: SignedIn, run_id: RowId, form: Posted) -> Response:
    session.as_seen(form).cancel_run(run_id)
    return done("Cancelled.")
