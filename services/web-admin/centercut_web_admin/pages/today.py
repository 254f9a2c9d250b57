"""A processing date at a glance, and first of all what needs a person."""

from asyncio import gather
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from fastapi import Response

from centercut_shared.access import Role
from centercut_shared.statuses import ACTIVE, ENDED, RESUMABLE
from centercut_web_admin.advice import advice_on
from centercut_web_admin.api import Api, Document
from centercut_web_admin.guard import page_router
from centercut_web_admin.rendering import link, records
from centercut_web_admin.stakes import Stake, left_to_send, totals_over_rounds
from centercut_web_admin.visit import Visit, Visitor, done

router = page_router()

MAX_EXECUTIONS = 200
MAX_OF_A_KIND = 25
# A night's work crosses midnight, so its failures must not leave the page with the date.
RECENT = timedelta(hours=24)


@dataclass(frozen=True)
class Need:
    subject: str
    status: str
    advice: str
    link: str
    reason: str | None = None
    stake: Stake | None = None


@router.get("")
async def today(visit: Visitor, day: date | None = None) -> Response:
    api, day = visit.api, day or visit.today
    of_day, active, totals, jobs, needs = await gather(
        api.get("/executions", processing_date=day, order="newest", limit=MAX_EXECUTIONS),
        api.all("/executions", status=sorted(ACTIVE)),
        api.get("/results", processing_date=day, limit=1),
        api.all("/jobs"),
        gather(_stalled(api), _with_failures(api, day), _failed_runs(api, day), _lost_nodes(api)),
    )
    active = [one for one in active if day == visit.today or one["processing_date"] == str(day)]
    results = await gather(*(api.get(f"/results/{one['id']}") for one in active))
    rates = {result["execution_id"]: result for result in results}
    return visit.page(
        "today.html",
        day=day,
        neighbours=[
            date.fromordinal(min(max(day.toordinal() + n, 1), date.max.toordinal())) for n in (-1, 1)
        ],
        needs=[need for kind in needs for need in kind],
        executions=[*active, *(one for one in of_day["items"] if one["id"] not in rates)],
        has_more=bool(of_day["next"]),
        rates=rates,
        totals=next(iter(totals["dates"]), None),
        names={job["id"]: job["name"] for job in jobs},
    )


def _need(execution: Document, advice: str, stake: Stake | None = None) -> Need:
    subject = "{job_id}, acceptance {acceptance_no}, round {round_no}".format_map(execution)
    return Need(
        subject, execution["status"], advice, link("executions", execution["id"]), execution["reason"], stake
    )


async def _stalled(api: Api) -> list[Need]:
    """Of any date: nothing but a person moves these on."""
    stopped, cancelled = await gather(
        api.first("/executions", MAX_EXECUTIONS, status=sorted(RESUMABLE), order="newest"),
        api.first("/executions", MAX_OF_A_KIND, status="cancelled", order="newest"),
    )
    return [_need(one, advice) for one in stopped + cancelled if (advice := advice_on(one))]


async def _with_failures(api: Api, day: date) -> list[Need]:
    found = await api.first("/executions", MAX_EXECUTIONS, status="processing_error", order="newest")
    found += await api.first("/executions", MAX_EXECUTIONS, status="processing_error", processing_date=day)
    # Held records block a sequential job's later input, however old they are.
    candidates = [one for one in found if _is_of(one, day) or one["counts"]["held"]]
    latest = {(one["job_id"], one["acceptance_no"]): one for one in sorted(candidates, key=lambda e: e["id"])}
    open_ended = [one for one in reversed(latest.values()) if not one["next_round_at"]]
    needs = []
    for one in open_ended:
        totals = await totals_over_rounds(api, one)
        if totals["status"] in ENDED and (stake := Stake.of_states(totals, "failed", "held")).records:
            advice = f"{records(stake.records)} did not succeed, and no automatic round is due."
            needs.append(_need(one, advice, stake))
    return needs


async def _failed_runs(api: Api, day: date) -> list[Need]:
    runs = await api.first("/runs", MAX_OF_A_KIND, status="failed", top_level=True, newest_first=True)
    needs = []
    for run in runs:
        if run["origin"] != "execution" and _is_of(run, day) and await _is_last_word(api, run):
            advice = "Look at its steps, then resume it."
            subject = f"{run['target']}, run {run['id']}"
            needs.append(Need(subject, "failed", advice, link("runs", run["id"]), run["reason"]))
    return needs


async def _is_last_word(api: Api, run: Document) -> bool:
    """A subsequent job has one round's work to do, which no later run does for it."""
    (latest,) = await api.first("/runs", 1, target=run["target"], newest_first=True)
    return bool(run["origin"] == "subsequent" or latest["id"] == run["id"])


async def _lost_nodes(api: Api) -> list[Need]:
    nodes = await api.all("/nodes")
    if any(node["available"] for node in nodes):
        return []
    advice = "No node is available, so nothing can be sent. Start one, or restore a drained one."
    return [Need("Nodes", "unavailable", advice, link("nodes"))]


def _is_of(ended: Document, day: date) -> bool:
    is_recent = datetime.now(UTC) - datetime.fromisoformat(ended["ended_at"]) < RECENT
    return is_recent or ended["processing_date"] == str(day)


@router.get("/stop-all")
async def ask_to_stop_all(visit: Visitor) -> Response:
    visit.needs(Role.OPERATOR)
    running = await visit.api.all("/executions", status="running")
    return visit.dialog("stop_all.html", rows=await left_to_send(visit.api, running, "pending"))


@router.post("/stop-all")
async def stop_all(visit: Visitor) -> Response:
    return await _for_all(visit, "stop-all", "Stopping")


@router.get("/resume-all")
async def ask_to_resume_all(visit: Visitor) -> Response:
    visit.needs(Role.OPERATOR)
    stopped = await visit.api.all("/executions", status=["stopping", "stopped"])
    requested = [one for one in stopped if one["cause"] == "requested"]
    return visit.dialog("resume_all.html", rows=await left_to_send(visit.api, requested, "pending"))


@router.post("/resume-all")
async def resume_all(visit: Visitor) -> Response:
    return await _for_all(visit, "resume-all", "Resumed")


async def _for_all(visit: Visit, action: str, verb: str) -> Response:
    answer = await visit.api.change("POST", f"/executions/{action}")
    number = len(answer["items"])
    return done(
        " ".join([f"{verb} {number} execution{'' if number == 1 else 's'}.", *answer["skipped"].values()])
    )
