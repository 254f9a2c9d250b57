"""What needs a person: in an acceptance's latest round, its approval, a run, the database or the nodes."""

from collections.abc import AsyncIterator

from asyncpg import Record

from centercut_aggregation.attention.concern import GRACE, Concern, Scene, of_round
from centercut_shared.contracts.attention import AttentionKind
from centercut_shared.contracts.attention import AttentionKind as Kind
from centercut_shared.contracts.execution import ACTIVE, ENDED, RESUMABLE, Cause, ReasonCode, Status
from centercut_shared.lifecycle import approval
from centercut_shared.platform.database import load_queries

DISABLED = " The job is disabled."

_BY_CAUSE = {
    "requested": "Stopped on request. Resume it to send the rest",
    "trial": "The trial is over. Check its results, then resume it",
    "error": "Stopped by the job's limit on errors. Look at them, then resume it",
    "in_doubt": "Every doubt is resolved. Resume it to finish the round",
    "service_unavailable": "The online service took no calls. Resume it once the service is back",
    "unauthorized": "The online service refused the credentials. Correct them, then resume it",
    "misconfigured": "The calls reached nothing that takes records. Mend the online service, then resume it",
    "window_closed": "Its window closed, and nothing will resume it",
    "database_rewound": "The database may have lost outcomes. Reconcile with the service, then resume it",
    "abnormal_termination": "The engine could not go on. Remove the cause, then resume it",
}


def is_halted(row: Record) -> bool:
    waits_for_window = row["cause"] == Cause.WINDOW_CLOSED and row["is_automatic"] and row["is_enabled"]
    return row["status"] in RESUMABLE and not waits_for_window


def is_due_to_start(row: Record) -> bool:
    return bool(row["is_enabled"] and (row["is_automatic"] or row["has_run_to_start_it"]))


def stopped(row: Record, _: Scene) -> Concern | None:
    cause = Cause.DATABASE_REWOUND if row["needs_reconciling"] else row["cause"] or row["status"]
    if not is_halted(row) or (cause == Cause.IN_DOUBT and row["in_doubt"]):
        return None
    advice = _BY_CAUSE.get(cause, "Stopped. Read its reason, then resume it")
    unsent = "with no outcome" if cause == Cause.DATABASE_REWOUND else "not yet sent"
    advice += f"; {{records}} {unsent}." if row["pending"] else "."
    advice += "" if row["is_enabled"] else DISABLED
    reason = _lasting_reason(row)
    return of_round(row, Kind.STOPPED, advice, "pending", cause=cause, reason=reason)


def in_doubt(row: Record, _: Scene) -> Concern | None:
    """Doubts of a round that is not running. Until it stops, the engine may still settle them."""
    if not row["in_doubt"] or row["status"] in ACTIVE or row["is_purged"]:
        return None
    advice = "{count} may or may not have been applied{worth}. Check with the service, then resolve."
    if row["cause"] != Cause.IN_DOUBT:
        return of_round(row, Kind.IN_DOUBT, advice, "in_doubt")
    reason = _lasting_reason(row)
    return of_round(row, Kind.IN_DOUBT, advice, "in_doubt", cause=row["cause"], reason=reason)


def failed_records(row: Record, _: Scene) -> Concern | None:
    """Open failures. A cancel has given up those before it, but not a failure or return that came later."""
    is_over = row["late_failures"] and row["status"] not in ACTIVE if row["is_cancelled"] else has_ended(row)
    if not (row["unmended"] and is_over) or row["is_purged"]:
        return None
    advice = "{records} did not succeed, and no automatic round is due."
    # A late change is news, also if the item has been acknowledged.
    occurrence = "{execution_id}/{starts}".format_map(row) + (
        f"/{row['late_failures']}" if row["late_failures"] else ""
    )
    return of_round(row, Kind.FAILED_RECORDS, advice, "unmended", polled=False, occurrence=occurrence)


def not_started(row: Record, scene: Scene) -> Concern | None:
    if row["status"] != Status.REGISTERED:
        return None
    if row["needs_reconciling"]:
        advice = "The database may have forgotten that {records} went out. Reconcile, then start it."
        return of_round(row, Kind.NOT_STARTED, advice, "pending", cause=Cause.DATABASE_REWOUND)
    if row["round_no"] == 1:
        # Last night's file may still be waiting for its window, or its turn.
        days_allowed = 1 if is_due_to_start(row) else 0
        today = scene.now.astimezone(scene.settings.time_zone).date()
        if (today - row["processing_date"]).days <= days_allowed:
            return None
        advice, grace = f"Its processing date, {row['processing_date']}, has passed", GRACE
    elif scene.now - row["registered_at"] < GRACE or is_due_to_start(row):
        return None
    else:
        advice, grace = "Nothing is due to start this round", GRACE * 0
    advice += "; {records} not yet sent. Start or cancel it." + ("" if row["is_enabled"] else DISABLED)
    return of_round(row, Kind.NOT_STARTED, advice, "pending", grace=grace)


def completed(row: Record, scene: Scene) -> Concern | None:
    if row["acceptance_id"] not in scene.completed or row["unmended"] or not has_ended(row):
        return None
    return of_round(row, Kind.COMPLETED, "Completed: {records} succeeded.", "succeeded")


def _lasting_reason(row: Record) -> str | None:
    """The round's reason, unless that only counts the doubts that there were when it stopped."""
    return None if row["reason_code"] == ReasonCode.IN_DOUBT else row["reason"]


def has_ended(row: Record) -> bool:
    return row["status"] in ENDED and not row["has_round_due"]


RULES = (stopped, in_doubt, failed_records, not_started, completed)


async def find_in_rounds(scene: Scene) -> AsyncIterator[Concern]:
    for row in scene.rounds:
        for rule in RULES:
            if concern := rule(row, scene):
                yield concern


SQL = load_queries(__file__)


async def find_unapproved(scene: Scene) -> AsyncIterator[Concern]:
    unapproved = await approval.unapproved(scene.transaction) if scene.rounds else {}
    for row in scene.rounds:
        if state := unapproved.get(row["acceptance_id"]):
            yield of_round(
                row,
                AttentionKind.AWAITING_APPROVAL,
                f"It {approval.OBSTACLES[state]}; {{records}} not yet sent.",
                "pending",
                page="jobs/{job_id}/acceptances/{acceptance_no}/review".format_map(row),
            )


async def find_failed_runs(scene: Scene) -> AsyncIterator[Concern]:
    for run in await scene.transaction.fetch(SQL["failed"], scene.run_ids) if scene.run_ids else ():
        after = f", after {run['job_id']}" if run["origin"] == "subsequent" else ""
        yield Concern(
            kind=Kind.RUN_FAILED,
            occurrence=f"{run['id']}/{run['attempt']}",
            since=run["ended_at"],
            subject=f"{run['target']}, run {run['id']}{after}",
            advice="The run has failed. Look at its steps, then resume it.",
            page=f"runs/{run['id']}",
            job_id=run["job_id"],
            run_id=run["id"],
            reason=run["reason"],
            polled=not after,
        )


async def find_waiting_runs(scene: Scene) -> AsyncIterator[Concern]:
    obstacles = {row["acceptance_id"]: row for row in scene.rounds if _holds_up_a_run(row, scene)}
    for run in await scene.transaction.fetch(SQL["waiting"], list(obstacles)) if obstacles else ():
        row = obstacles[run["acceptance_id"]]
        what = "{job_id}, acceptance {acceptance_no}".format_map(row)
        until = "started" if row["status"] == Status.REGISTERED else "resumed"
        yield of_round(
            row,
            Kind.RUN_WAITING,
            f"The run waits until {what} is {until}; {{records}} not yet sent.",
            "pending",
            occurrence=f"{run['id']}/{row['execution_id']}/{row['starts']}",
            subject=f"{run['target']}, run {run['id']}",
            page=f"runs/{run['id']}",
            run_id=run["id"],
            reason=run["reason"],
            grace=GRACE,
        )


def _holds_up_a_run(row: Record, scene: Scene) -> bool:
    if row["status"] != Status.REGISTERED:
        return is_halted(row)
    is_refused = row["has_run_refused"] and not row["job_is_running"]
    return scene.now - row["registered_at"] >= GRACE and (is_refused or not is_due_to_start(row))


_UNRELEASED = "SELECT id, noticed_at, reason FROM latest_loss WHERE released_at IS NULL"


async def find_hold(scene: Scene) -> AsyncIterator[Concern]:
    """New work is held, because the database may have forgotten."""
    if loss := await scene.transaction.fetchrow(_UNRELEASED):
        yield Concern(
            kind=AttentionKind.DATABASE_REWOUND,
            occurrence=str(loss["id"]),
            since=loss["noticed_at"],
            subject="Database",
            advice="It may have forgotten what was sent, so all work is held, new files and runs too. "
            "Reconcile, then release the hold.",
            page="hold",
            cause=Cause.DATABASE_REWOUND,
            reason=loss["reason"],
        )


_ANY_AVAILABLE = """
SELECT EXISTS (
    SELECT FROM nodes n JOIN owners o ON o.id = n.owner_id
    WHERE n.enabled AND NOT n.draining AND is_recent(o.beat_at, $1))
"""


async def find_no_node(scene: Scene) -> AsyncIterator[Concern]:
    """Nothing can be sent at all."""
    if not await scene.transaction.fetchval(_ANY_AVAILABLE, scene.settings.lease_s):
        yield Concern(
            kind=AttentionKind.NO_NODE,
            occurrence="",
            since=scene.now,
            subject="Nodes",
            advice="No node is available, so nothing can be sent. Start one, or restore a drained one.",
            page="nodes",
            grace=GRACE,
        )


# The fourth try is the one after seven seconds.
_FAILING = "SELECT notifier FROM deliveries WHERE failures >= 4"


async def find_failing_notifiers(scene: Scene) -> AsyncIterator[Concern]:
    for (name,) in await scene.transaction.fetch(_FAILING):
        yield Concern(
            kind=AttentionKind.NOTIFIER_FAILING,
            occurrence=name,
            since=scene.now,
            subject=f"Notifier {name}",
            advice="Its messages are not being delivered, so nobody may know of the other items. "
            "Send it a test to see why.",
            page=f"edit/notifiers/{name}",
        )
