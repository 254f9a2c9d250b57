"""A processing date at a glance, and stopping or resuming everything."""

from datetime import date, timedelta
from decimal import MAX_PREC, Decimal, localcontext
from typing import Annotated

from fastapi import Query, Response

from centercut import Client
from centercut.documents import Document
from centercut_shared.contracts.execution import ACTIVE, Affected
from centercut_shared.platform.access import Role
from centercut_web_admin.guard import page_router
from centercut_web_admin.lookups import first
from centercut_web_admin.session import Posted, SignedIn, done
from centercut_web_admin.subtotals import left_to_send

router = page_router()

ONE_DAY = timedelta(days=1)
# The page is read again every two seconds, so it shows the newest and links to the rest.
MAX_NEEDS = 15
MAX_EXECUTIONS = 25


@router.get("")
def today(session: SignedIn, day: Annotated[date | None, Query(gt=date.min, lt=date.max)] = None) -> Response:
    client, day = session.client, day or session.today
    of_day = client.get("/executions", processing_date=day, order="newest", limit=MAX_EXECUTIONS)
    # Last night's work may still be running.
    running_date = None if day == session.today else day
    active = first(client, "/executions", MAX_EXECUTIONS, status=sorted(ACTIVE), processing_date=running_date)
    totals = client.get("/results", processing_date=day, limit=1)["dates"]
    rates = {one["id"]: client.get(f"/results/{one['id']}") for one in active}
    executions = [*active, *(one for one in of_day["items"] if one["id"] not in rates)]
    jobs = first(client, "/jobs", len(executions) or 1, id=[one["job_id"] for one in executions])
    return session.page(
        "today.html",
        day=day,
        neighbours=(day - ONE_DAY, day + ONE_DAY),
        needs=client.get("/attention", limit=MAX_NEEDS),
        executions=executions,
        has_more=bool(of_day["next"]) or len(active) == MAX_EXECUTIONS,
        rates=rates,
        totals=_without_cancelled(totals[0]) if totals else None,
        names={job["id"]: job["name"] for job in jobs},
        # Of any date: what was stopped last night is resumed this morning.
        can_resume=any(
            one["cause"] == "requested"
            for one in first(client, "/executions", MAX_EXECUTIONS, status="stopped", order="newest")
        ),
        has_jobs=bool(jobs),
    )


def _without_cancelled(totals: Document) -> Document:
    """The API counts them as pending, but nothing will send them."""
    totals["counts"]["pending"] -= totals["cancelled"]
    with localcontext(prec=MAX_PREC):  # The default rounds to 28 digits.
        for part in totals["by_currency"]:
            part["amounts"]["pending"] = Decimal(part["amounts"]["pending"]) - Decimal(part["cancelled"] or 0)
    return totals


@router.get("/stop-all")
def ask_to_stop_all(session: SignedIn) -> Response:
    session.require(Role.OPERATOR)
    running = session.client.items("/executions", status="running")
    return session.dialog("stop_all.html", rows=left_to_send(session.client, running, "pending"))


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
