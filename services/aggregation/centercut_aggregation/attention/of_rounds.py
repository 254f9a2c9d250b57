"""What an acceptance's latest round may need. Each rule gives a concern, or None."""

from collections.abc import AsyncIterator

from asyncpg import Record

from centercut_aggregation.attention.concern import GRACE, Concern, Scene, of_round
from centercut_shared.contracts.attention import AttentionKind as Kind
from centercut_shared.contracts.execution import ACTIVE, ENDED, RESUMABLE, Cause, ReasonCode, Status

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
    """While it runs, the engine may still settle them."""
    if not row["in_doubt"] or row["status"] in ACTIVE or row["is_purged"]:
        return None
    advice = "{count} may or may not have been applied{worth}. Check with the service, then resolve."
    if row["cause"] != Cause.IN_DOUBT:
        return of_round(row, Kind.IN_DOUBT, advice, "in_doubt")
    reason = _lasting_reason(row)
    return of_round(row, Kind.IN_DOUBT, advice, "in_doubt", cause=row["cause"], reason=reason)


def failed_records(row: Record, _: Scene) -> Concern | None:
    if not (row["unmended"] and has_ended(row)) or row["is_cancelled"] or row["is_purged"]:
        return None
    advice = "{records} did not succeed, and no automatic round is due."
    return of_round(row, Kind.FAILED_RECORDS, advice, "unmended", polled=False)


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


async def find(scene: Scene) -> AsyncIterator[Concern]:
    for row in scene.rounds:
        for rule in RULES:
            if concern := rule(row, scene):
                yield concern
