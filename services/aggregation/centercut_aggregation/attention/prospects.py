"""The invariant of attention, and the items that follow from it.

An acceptance with unpaid records is moving, or due to move at a known time, or listed with its reason.
`find_prospects` puts each acceptance in exactly one of those, by the very obstacles and hours that a start
goes by. So a new obstacle needs no rule here: what it holds up is listed, in the obstacle's own words.
"""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from asyncpg import Record

from centercut_aggregation.attention.concern import GRACE, Concern, Outlook, Prospect, Scene, of_round
from centercut_shared.contracts.approval import ApprovalState
from centercut_shared.contracts.attention import AttentionKind as Kind
from centercut_shared.contracts.execution import ACTIVE, ENDED, RESUMABLE, Cause, ReasonCode, Status
from centercut_shared.contracts.problems import NotUnderstood, ProblemCode
from centercut_shared.lifecycle import approval
from centercut_shared.lifecycle.obstacles import Situation, situations
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)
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


async def rounds_of(transaction: Connection, acceptance_ids: Sequence[int]) -> list[Record]:
    return await transaction.fetch(SQL["rounds"], acceptance_ids) if acceptance_ids else []


async def find_prospects(
    transaction: Connection, rounds: Sequence[Record], now: datetime, zone: ZoneInfo
) -> dict[int, Prospect]:
    """Each acceptance's prospect, by its id."""
    if not rounds:
        return {}
    rows, found = {row["acceptance_id"]: row for row in rounds}, await _situations_of(transaction, rounds)
    in_the_way = {one.row["earlier_id"] for one in found.values()} - {None, *rows}
    earlier = await rounds_of(transaction, list(in_the_way))
    rows |= {row["acceptance_id"]: row for row in earlier}
    found |= await _situations_of(transaction, earlier)
    judge = _Judge(rows, found, await approval.unapproved(transaction), now, zone)
    return {row["acceptance_id"]: judge.prospect(row) for row in rounds}


async def _situations_of(transaction: Connection, rounds: Sequence[Record]) -> dict[int, Situation]:
    ids = [row["execution_id"] for row in rounds if _has_starter(row)]
    return {one.row["acceptance_id"]: one for one in await situations(transaction, ids)} if ids else {}


def _has_starter(row: Record) -> bool:
    """Whether the engine or a run sets the round going, once nothing is in the way."""
    return bool(row["goes_by_itself"] or (row["status"] == Status.REGISTERED and row["has_run_to_start_it"]))


@dataclass(frozen=True)
class _Judge:
    # All by the acceptance's id.
    rows: Mapping[int, Record]
    situations: Mapping[int, Situation]
    unapproved: Mapping[int, ApprovalState]
    now: datetime
    zone: ZoneInfo

    def prospect(self, row: Record) -> Prospect:
        if row["status"] in (*ENDED, Status.CANCELLED):
            return Prospect(Outlook.DUE if row["has_round_due"] else Outlook.OVER)
        if row["status"] not in (Status.REGISTERED, *RESUMABLE):
            return Prospect(Outlook.MOVING)
        if state := self.unapproved.get(row["acceptance_id"]):
            return Prospect(Outlook.HALTED, approval=state)
        if row["needs_reconciling"]:
            return Prospect(Outlook.HALTED)
        if situation := self.situations.get(row["acceptance_id"]):
            return self._with_starter(row, situation)
        return self._without_starter(row)

    def _with_starter(self, row: Record, situation: Situation) -> Prospect:
        try:
            obstacle = situation.obstacle_to_sending()
            is_automatic = row["goes_by_itself"] and not row["has_run_to_start_it"]
            if row["status"] != Status.REGISTERED:
                is_automatic = situation.row["automatic"]
            opens_at = situation.hours(self.zone, is_automatic=is_automatic).opens_at(self.now)
        except NotUnderstood as error:
            return Prospect(Outlook.HALTED, error.detail)
        if opens_at is None:
            return Prospect(Outlook.HALTED, "Its job's window, cut-off and calendar leave no time to send.")
        if obstacle is None:
            # Nothing explains this wait, so whatever should start it is not at work.
            is_overdue = opens_at <= self.now and self._days_waited(row) > 1 and row["round_no"] == 1
            return Prospect(
                Outlook.HALTED if is_overdue and row["status"] == Status.REGISTERED else Outlook.DUE
            )
        if self._days_waited(row) < 0 or obstacle.code == ProblemCode.ALREADY_RUNNING:
            return Prospect(Outlook.DUE)
        if obstacle.code == ProblemCode.EARLIER_UNFINISHED and self._makes_way(
            self.rows[obstacle.acceptance_id]
        ):
            return Prospect(Outlook.DUE)
        return Prospect(
            Outlook.HALTED, None if obstacle.code == ProblemCode.JOB_DISABLED else obstacle.detail
        )

    def _makes_way(self, earlier: Record) -> bool:
        """Whether an acceptance that others wait behind will finish with no person, and has no later date."""
        return self._days_waited(earlier) >= 0 and self.prospect(earlier).outlook in (
            Outlook.MOVING,
            Outlook.DUE,
        )

    def _without_starter(self, row: Record) -> Prospect:
        """A person has the day of a file to start it, and a few seconds for a round just made."""
        if row["status"] != Status.REGISTERED:
            return Prospect(Outlook.HALTED)
        if row["is_automatic"] and self._days_waited(row) >= 0:
            return Prospect(Outlook.HALTED, "Its job is held still by stop-all, until resume-all.")
        is_early = (
            self._days_waited(row) <= 0 if row["round_no"] == 1 else self.now - row["registered_at"] < GRACE
        )
        return Prospect(Outlook.AWAITS_START if is_early else Outlook.HALTED)

    def _days_waited(self, row: Record) -> int:
        """Since its processing date. It is negative only for a file that waits for that date."""
        days: int = (self.now.astimezone(self.zone).date() - row["processing_date"]).days
        return days if row["status"] == Status.REGISTERED and row["round_no"] == 1 else max(days, 0)


async def find(scene: Scene) -> AsyncIterator[Concern]:
    for row in scene.rounds:
        prospect = scene.prospects[row["acceptance_id"]]
        # While it runs, the engine may still settle them.
        if row["in_doubt"] and row["status"] not in ACTIVE and not row["is_purged"]:
            yield _in_doubt(row)
        if row["accepted"] and row["results_due_at"] and row["results_due_at"] <= scene.now:
            yield _no_result(row)
        if prospect.outlook == Outlook.HALTED:
            for concern in _why_halted(row, prospect, scene):
                yield concern
        elif prospect.outlook == Outlook.OVER and (ending := _how_it_ended(row, scene)):
            yield ending


def _in_doubt(row: Record) -> Concern:
    advice = "{count} may or may not have been applied{worth}. Check with the service, then resolve."
    stop = {"cause": row["cause"], "reason": _lasting_reason(row)} if row["cause"] == Cause.IN_DOUBT else {}
    return of_round(row, Kind.IN_DOUBT, advice, "in_doubt", **stop)


def _no_result(row: Record) -> Concern:
    advice = (
        "The service has accepted {records} and has not given the result in time. "
        "centercut goes on asking. Check with the service, then reconcile or resolve."
    )
    trouble = row["reason"] if row["status"] == Status.AWAITING_RESULTS else None
    return of_round(row, Kind.NO_RESULT, advice, "accepted", since=row["results_due_at"], reason=trouble)


def _why_halted(row: Record, prospect: Prospect, scene: Scene) -> Iterator[Concern]:
    if prospect.approval:
        advice = f"It {approval.OBSTACLES[prospect.approval]}; {{records}} not yet sent."
        yield of_round(row, Kind.AWAITING_APPROVAL, advice, "pending")
    notes = (f" {_as_text(prospect.obstacle)}" if prospect.obstacle else "") + (
        "" if row["is_enabled"] else DISABLED
    )
    if row["status"] in RESUMABLE:
        cause = Cause.DATABASE_REWOUND if row["needs_reconciling"] else row["cause"] or row["status"]
        if cause != Cause.IN_DOUBT or not row["in_doubt"]:  # Otherwise its doubts are its item.
            yield _stopped(row, cause, notes)
    elif row["needs_reconciling"]:
        advice = "The database may have forgotten that {records} went out. Reconcile, then start it."
        yield of_round(row, Kind.NOT_STARTED, advice, "pending", cause=Cause.DATABASE_REWOUND)
    elif not prospect.approval:
        yield _not_started(row, notes, scene)


def _stopped(row: Record, cause: str, notes: str) -> Concern:
    advice = _BY_CAUSE.get(cause, "Stopped. Read its reason, then resume it")
    if (cause, row["reason_code"]) == (Cause.MISCONFIGURED, ReasonCode.UNCLEAR_REPLIES):
        advice = "The service's replies are unclear. Add a rule that says what they mean, then resume it"
    unsent = "with no outcome" if cause == Cause.DATABASE_REWOUND else "not yet sent"
    advice += f"; {{records}} {unsent}." if row["pending"] else "."
    return of_round(row, Kind.STOPPED, advice + notes, "pending", cause=cause, reason=_lasting_reason(row))


def _not_started(row: Record, notes: str, scene: Scene) -> Concern:
    if (
        row["round_no"] == 1
        and row["processing_date"] < scene.now.astimezone(scene.settings.time_zone).date()
    ):
        advice = f"Its processing date, {row['processing_date']}, has passed"
    else:
        advice = "It cannot start" if notes else "Nothing is due to start this round"
    advice += f"; {{records}} not yet sent.{notes or ' Start or cancel it.'}"
    has_had_grace = row["round_no"] > 1 and not _has_starter(row)
    return of_round(row, Kind.NOT_STARTED, advice, "pending", grace=GRACE * (not has_had_grace))


def _how_it_ended(row: Record, scene: Scene) -> Concern | None:
    """Its open failures. A cancel has given up those before it, but no later failure or return."""
    if row["unmended"] and not row["is_purged"] and (row["late_failures"] or not row["is_cancelled"]):
        advice = "{records} did not succeed, and no automatic round is due."
        # A late change is news, also if the item has been acknowledged.
        late = f"/{row['late_failures']}" if row["late_failures"] else ""
        occurrence = f"{row['execution_id']}/{row['starts']}{late}"
        return of_round(row, Kind.FAILED_RECORDS, advice, "unmended", polled=False, occurrence=occurrence)
    if row["acceptance_id"] in scene.completed and row["status"] in ENDED and not row["unmended"]:
        unknown = f" Another {row['accepted']:,} were accepted, and their results are not known."
        advice = "Completed: {records} succeeded." + (unknown if row["accepted"] else "")
        return of_round(row, Kind.COMPLETED, advice, "succeeded")
    return None


def _lasting_reason(row: Record) -> str | None:
    """The round's reason, unless that only counts the doubts that there were when it stopped."""
    return None if row["reason_code"] == ReasonCode.IN_DOUBT else row["reason"]


def _as_text(words: str) -> str:
    """Keeps braces from being taken for the placeholders of an advice."""
    return words.replace("{", "{{").replace("}", "}}")
