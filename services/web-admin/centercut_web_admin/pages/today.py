"""What needs a person: a processing date at a glance, the attention list, and held work."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated

from fastapi import Query, Response

from centercut.results import all_rounds
from centercut_shared.contracts.attention import AttentionItem, AttentionKind, AttentionPage
from centercut_shared.contracts.execution import ACTIVE, Cause
from centercut_shared.platform.access import Role
from centercut_shared.platform.parameters import RowId
from centercut_web_admin.files.standing import awaiting_approval
from centercut_web_admin.guard import page_router
from centercut_web_admin.session import Posted, SignedIn, done
from centercut_web_admin.words import HEADINGS, heading_of

router = page_router()

ONE_DAY = timedelta(days=1)
# Today is read again every two seconds, so it shows the newest and links to the rest.
NEEDS_OF_A_KIND = 3
MAX_FILES = 25
NEEDS_A_PAGE = 100
MAX_HELD = 100
_GRAVE = ("database_rewound", "contradicted", "no_node", "late", "no_file", "run_failed", "failed_records")


@dataclass(frozen=True)
class Needs:
    """The items of one kind."""

    kind: str
    heading: str
    tone: str
    total: int
    items: list[AttentionItem]


def _most_urgent_first(page: AttentionPage) -> list[Needs]:
    """Each kind has its own place, so that many small items cannot push a grave one off the page."""
    groups = []
    for kind in {**HEADINGS, **page.by_kind}:
        if items := [item for item in page.items if item.kind == kind]:
            total = page.by_kind.get(kind, len(items))
            groups.append(Needs(kind, heading_of(kind), "bad" if kind in _GRAVE else "warn", total, items))
    return groups


@router.get("")
def today(session: SignedIn, day: Annotated[date | None, Query(gt=date.min, lt=date.max)] = None) -> Response:
    client, day = session.client, day or session.today
    of_day = client.all_totals(processing_date=day, order="newest", limit=MAX_FILES).page()
    # Last night's work may still be running.
    running_date = None if day == session.today else day
    active = client.executions(status=sorted(ACTIVE), processing_date=running_date, limit=MAX_FILES).page()
    rates = {one.id: client.result(one.id) for one in active.items}
    shown = {one.execution_id for one in of_day.items}
    files = [*(client.totals(*all_rounds(one)) for one in active.items if one.id not in shown), *of_day.items]
    files.sort(
        key=lambda one: (not one.counts.in_doubt, one.execution_id not in rates, not one.counts.unpaid)
    )
    # Of any date: what was stopped last night is resumed this morning.
    stopped = client.executions(status="stopped", order="newest", limit=MAX_FILES).page()
    jobs = client.jobs([one.job_id for one in files], limit=len(files) or 1).page().items
    return session.page(
        "today.html",
        day=day,
        neighbours=(day - ONE_DAY, day + ONE_DAY),
        needs=_most_urgent_first(client.attention_page(per_kind=NEEDS_OF_A_KIND, limit=NEEDS_A_PAGE)),
        files=files,
        has_more=bool(of_day.next or active.next),
        unapproved=awaiting_approval(client),
        rates=rates,
        totals=client.date_totals(day),
        names={job.id: job.name for job in jobs},
        can_resume=any(one.cause == Cause.REQUESTED for one in stopped.items),
        has_jobs=bool(jobs),
    )


@router.get("/attention")
def list_attention(
    session: SignedIn, kind: AttentionKind | None = None, cursor: Annotated[int, Query(ge=0)] = 0
) -> Response:
    if kind:
        page = session.client.attention_page(kind=kind, limit=NEEDS_A_PAGE, cursor=cursor)
    else:
        page = session.client.attention_page(per_kind=NEEDS_A_PAGE // len(HEADINGS), limit=NEEDS_A_PAGE)
    return session.page("attention.html", needs=_most_urgent_first(page), kind=kind, page=page)


@router.get("/attention/{item_id}/acknowledge")
def ask_to_acknowledge(session: SignedIn, item_id: RowId) -> Response:
    session.require(Role.OPERATOR)
    items = session.client.attention_page(limit=1, cursor=item_id + 1).items
    if not items or items[0].id != item_id:
        return done("That no longer needs a person.")
    return session.dialog("acknowledge.html", item=items[0])


@router.post("/attention/{item_id}/acknowledge")
def acknowledge(session: SignedIn, item_id: RowId, form: Posted) -> Response:
    item = session.client.acknowledge(item_id, form.text("note").strip() or None)
    return done(f"Acknowledged {item.subject}.")


@router.get("/hold")
def show_hold(session: SignedIn) -> Response:
    hold = session.client.hold()
    executions = [session.client.execution(one) for one in hold.executions[:MAX_HELD]]
    names = {one.job_id: one.job_id for one in executions}
    return session.page("hold.html", hold=hold, executions=executions, names=names)


@router.get("/hold/release")
def ask_to_release(session: SignedIn) -> Response:
    session.require(Role.OPERATOR)
    return session.dialog("release.html")


@router.post("/hold/release")
def release(session: SignedIn, form: Posted) -> Response:
    session.client.release_hold(reconciled="reconciled" in form, note=form.text("note").strip() or None)
    return done("Released.")
