"""The one place for a file, and the page of one of its records."""

from typing import Annotated

from fastapi import Path, Query, Response

from centercut.results import all_rounds
from centercut_shared.contracts.base import MAX_INT, JobId
from centercut_shared.contracts.results import PresentState
from centercut_shared.platform.access import Role
from centercut_web_admin.files.record_story import events_of, present_line, verdict_on
from centercut_web_admin.files.standing import Standing
from centercut_web_admin.files.story import last_comparison, story_of
from centercut_web_admin.files.waits import Waits
from centercut_web_admin.guard import page_router
from centercut_web_admin.session import SignedIn

router = page_router("/admin/jobs/{job_id}/acceptances/{acceptance_no}")

Number = Annotated[int, Path(ge=1, le=MAX_INT)]
PAGE_SIZE = 50
_MOST_URGENT_FIRST: tuple[PresentState, ...] = (
    *("in_doubt", "failed", "returned", "held"),
    *("pending", "accepted", "succeeded", "skipped", "cancelled"),
)


@router.get("")
def show_file(
    session: SignedIn,
    job_id: JobId,
    acceptance_no: Number,
    state: PresentState | None = None,
    after: Annotated[int, Query(ge=0, le=MAX_INT)] = 0,
) -> Response:
    client, now = session.client, Standing.read(session.client, job_id, acceptance_no)
    may_read = session.can_operate and not now.totals.purged
    items = client.attention(job_id=job_id, acceptance_no=acceptance_no, with_acknowledged=True)
    waits = Waits(now, session.is_admin, list(items))
    if may_read and now.latest.counts.in_doubt and not now.is_active:
        waits.unclear = client.unclear_replies(now.latest.id)
    compared = last_comparison(client, job_id, acceptance_no, limit=0) if may_read else None

    counts = dict(now.totals.counts)
    states = [one for one in _MOST_URGENT_FIRST if counts[one] or one == state]
    chosen = state or ("pending" if now.latest.status == "registered" and counts["pending"] else states[0])
    lines = []
    if may_read and counts[chosen]:
        lines = list(client.records(all_rounds(now.file), state=chosen, after=after, limit=PAGE_SIZE + 1))
    return session.page(
        "file.html",
        now=now,
        waits=waits.all(),
        story=story_of(client, now, compared),
        result=client.result(now.latest.id) if now.is_active else None,
        approval=client.approval(job_id, acceptance_no),
        may_read=may_read,
        states=states,
        state=chosen,
        lines=[(line, now.repair(line)) for line in lines[:PAGE_SIZE]],
        after=after,
        following=lines[PAGE_SIZE - 1].seq if len(lines) > PAGE_SIZE else None,
    )


@router.get("/records/{seq}")
def show_record(session: SignedIn, job_id: JobId, acceptance_no: Number, seq: Number) -> Response:
    session.require(Role.OPERATOR)
    client, story = session.client, session.client.story(job_id, acceptance_no, seq)
    files = {
        number: client.acceptance(job_id, number) for number in {one.acceptance_no for one in story.lines}
    }
    present = present_line(story.lines, files)
    now = Standing.read(client, job_id, present.acceptance_no)
    return session.page(
        "record.html",
        now=now,
        file=files[acceptance_no],
        seq=seq,
        story=story,
        present=present,
        verdict=verdict_on(present.state, now.latest.needs_reconciling),
        events=events_of(story.lines, files),
        repair=now.repair(present),
    )
