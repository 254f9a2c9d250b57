"""What a person can do next about a round. Executions, refusals and attention items all take it from here.

A remedy must be accepted if it is called now, and be safe for someone who knows nothing more. So sending
a doubt again is never one, nor is anything that needs `reconciled`, `out_of_order` or `out_of_hours`.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from zoneinfo import ZoneInfo

from asyncpg import Record

from centercut_shared.contracts.execution import ACTIVE, RESUMABLE, Cause, ReasonCode, Status
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.plan import Plan
from centercut_shared.contracts.problems import NotUnderstood, ProblemCode
from centercut_shared.contracts.remedies import Action, Hindrance, Need, NextSteps, Remedy
from centercut_shared.ledger import rounds
from centercut_shared.lifecycle import starting
from centercut_shared.lifecycle.obstacles import Obstacle, Situation, situations
from centercut_shared.platform.database import Connection, Database, load_queries

SQL = load_queries(__file__)

# To know that failures may go again can take a look at each record. Past this many records that is too slow
# for a page that refreshes, so the remedy is left out. The call itself still works, and checks them all.
MOST_RECORDS_CHECKED = 100_000

_OF_ACCEPTANCE = "/jobs/{job_id}/acceptances/{acceptance_no}"


async def of_rounds(
    transaction: Connection, execution_ids: Sequence[int], zone: ZoneInfo
) -> dict[int, list[Remedy]]:
    """Each round's remedies, the most useful first."""
    found: dict[int, list[Remedy]] = {}
    for situation in await situations(transaction, execution_ids):
        remedies = found[situation.row["id"]] = []
        with suppress(NotUnderstood):  # Only the newer release that stored it knows what is safe.
            remedies += _of_waiting_round(situation, zone)
            if await _may_reregister(transaction, situation):
                remedies.append(_reregister(situation.row))
    return found


async def of_acceptances(
    transaction: Connection, acceptance_ids: Collection[int], zone: ZoneInfo
) -> dict[int, list[Remedy]]:
    """Each acceptance's remedies over all of its rounds, the latest round's first."""
    all_rounds = await transaction.fetch(SQL["rounds"], acceptance_ids)
    by_round = await of_rounds(transaction, [row["id"] for row in all_rounds], zone)
    found: dict[int, list[Remedy]] = defaultdict(list)
    for row in all_rounds:
        found[row["acceptance_id"]] += by_round[row["id"]]
    return found


async def next_steps(transaction: Connection, acceptance_id: int, zone: ZoneInfo) -> NextSteps:
    """The acceptance's remedies, and what is in the way of the steps that need a person's judgement."""
    ids = [row["id"] for row in await transaction.fetch(SQL["rounds"], [acceptance_id])]
    latest, *earlier = await situations(transaction, ids)
    row, is_active = latest.row, latest.row["status"] in ACTIVE
    job = Job.from_stored(row["plan"]["job"] if is_active else row["job"])
    if not is_active:
        job = starting.tuned(job, starting.still_meant(row["overrides"], job))
    new_round = latest.obstacle_to_new_round()
    return NextSteps(
        remedies=(await of_acceptances(transaction, [acceptance_id], zone))[acceptance_id],
        against_sending=_against_sending(latest, zone),
        against_new_round=new_round and Hindrance(code=new_round.code, detail=new_round.detail),
        failures=sum(each.row["failures"] for each in (latest, *earlier)),
        threads=job.threads,
        node_threads=job.node_threads,
        max_rate=job.max_rate,
        trial_ends_at=row["stop_after"] if is_active else None,
    )


def _against_sending(situation: Situation, zone: ZoneInfo) -> Hindrance | None:
    if situation.row["status"] not in (Status.REGISTERED, *RESUMABLE):
        return None
    try:
        obstacle = (
            situation.obstacle_to_sending(is_reconciled=True)
            or situation.obstacle_to_sending()
            or situation.obstacle_in(situation.hours(zone))
        )
    except NotUnderstood as refusal:
        return Hindrance(code=refusal.code, detail=refusal.detail)
    return Hindrance(code=obstacle.code, detail=obstacle.detail) if obstacle else None


@asynccontextmanager
async def added_to_obstacles(db: Database, zone: ZoneInfo) -> AsyncIterator[None]:
    """Gives an `Obstacle` its remedies, once the refused transaction has been undone."""
    try:
        yield
    except Obstacle as obstacle:
        async with db.transaction() as transaction:
            found = await of_acceptances(transaction, [obstacle.acceptance_id], zone)
        obstacle.remedies = found[obstacle.acceptance_id]
        raise


def _of_waiting_round(situation: Situation, zone: ZoneInfo) -> Iterator[Remedy]:
    row = situation.row
    if row["status"] in ACTIVE or row["purged_at"]:
        return
    if row["in_doubt"] or row["needs_reconciling"]:
        yield _reconcile(row)
    # With an outcome set aside, nobody knows whether the database would take it now.
    if row["status"] not in (Status.REGISTERED, *RESUMABLE) or row["has_set_aside"]:
        return
    obstacle = situation.obstacle_to_sending() or situation.obstacle_in(situation.hours(zone))
    if obstacle is None and row["status"] == Status.REGISTERED:
        yield _start(row)
    elif obstacle is None and row["status"] in RESUMABLE and _would_get_on(situation):
        yield _resume(row)
    elif obstacle and obstacle.code == ProblemCode.AWAITING_APPROVAL:
        yield _approve(row)
    # What only looks unsent must not be given up, since another file could then send it.
    if row["pending"] and not row["needs_reconciling"]:
        yield _cancel(row)


def _would_get_on(situation: Situation) -> bool:
    """False for a round that would only stop again for the same doubts. New rules may settle them."""
    row, service = situation.row, situation.service
    if row["reason_code"] == ReasonCode.UNCLEAR_REPLIES and row["in_doubt"]:
        before = Plan.from_stored(row["plan"])
        if (before.service, before.job.reprocess_error_codes) != (
            service,
            situation.job.reprocess_error_codes,
        ):
            return True
    waits_for_doubts = row["cause"] == Cause.IN_DOUBT and row["in_doubt"]
    return not waits_for_doubts or service.idempotent or service.can_be_asked


async def _may_reregister(transaction: Connection, situation: Situation) -> bool:
    """Whether all of the round's failures are true refusals, and can go again in their keys' order."""
    row = situation.row
    if not row["failures"] or row["has_round_due"] or situation.obstacle_to_new_round():
        return False
    has_sure_failures = not row["plan"] or not Plan.from_stored(row["plan"]).service.success_codes
    if has_sure_failures and row["sequence_key"] is None and row["starts"] <= 1 and not row["erased_at"]:
        return True
    to_check = row["failed"]
    if row["sequence_key"] is not None:
        to_check += await transaction.fetchval(SQL["records_from"], row["job_id"], row["acceptance_no"])
    if to_check > MOST_RECORDS_CHECKED:
        return False
    sure = await rounds.failed_records(transaction, row["id"], None, None, also_maybe_pending=False)
    return len(sure) == row["failures"] and not await rounds.out_of_order(transaction, row, sure)


def _reconcile(row: Record) -> Remedy:
    about = f"the {_records(row['in_doubt'])} in doubt" if row["in_doubt"] else "what was already sent"
    text, path = f"Settle {about} from the service's statement", f"{_OF_ACCEPTANCE}/reconcile?apply=true"
    return _remedy(row, Action.RECONCILE, text, path, needs=[Need.STATEMENT, Need.MATCH])


def _approve(row: Record) -> Remedy:
    text = "Review and approve the file, as a second person"
    return _remedy(row, Action.APPROVE, text, f"{_OF_ACCEPTANCE}/approve", needs=[Need.TOTALS])


def _start(row: Record) -> Remedy:
    body = {name: row[name] for name in ("job_id", "acceptance_no", "round_no")}
    return _remedy(row, Action.START, f"Start sending {_records(row['pending'])}", "/executions", body=body)


def _resume(row: Record) -> Remedy:
    text = f"Resume, with {_records(row['pending'])} left to send" if row["pending"] else "Resume, to finish"
    return _remedy(row, Action.RESUME, text, "/executions/{id}/resume")


def _reregister(row: Record) -> Remedy:
    text = f"Re-register the {_records(row['failures'])} that failed in round {row['round_no']}"
    return _remedy(row, Action.REREGISTER, text, "/executions/{id}/reregister")


def _cancel(row: Record) -> Remedy:
    text = f"Cancel the file, and give up {_records(row['pending'])} not yet sent"
    return _remedy(row, Action.CANCEL, text, "/executions/{id}/cancel")


def _remedy(row: Record, action: Action, text: str, path: str, **more: object) -> Remedy:
    subject = {"job_id": row["job_id"], "acceptance_no": row["acceptance_no"], "execution_id": row["id"]}
    call = {"action": action, "text": text, "method": "POST", "path": path.format_map(row)}
    return Remedy.model_validate(call | subject | more)


def _records(count: int) -> str:
    return f"{count:,} record{'' if count == 1 else 's'}"
