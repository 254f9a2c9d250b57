"""What stands in the way of sending a round, or of making the next one.

An action raises the obstacle that it finds here, and a remedy is offered only where there is none.
So the two cannot disagree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from zoneinfo import ZoneInfo

from asyncpg import Record

from centercut_shared.contracts.approval import ApprovalState
from centercut_shared.contracts.calendar import stored_calendar
from centercut_shared.contracts.execution import ENDED, Status
from centercut_shared.contracts.job import SKIPPED, Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.problems import Conflict, Faults, ProblemCode
from centercut_shared.lifecycle import approval
from centercut_shared.lifecycle.hours import Hours, told
from centercut_shared.platform.database import Queryable, load_queries

SQL = load_queries(__file__)


class Obstacle(Conflict):
    """A refusal that the remedies of one acceptance may clear away: this one, or another in its way."""

    def __init__(self, code: ProblemCode, detail: str, acceptance_id: int, errors: Faults = ()) -> None:
        super().__init__(code, detail, errors)
        self.acceptance_id = acceptance_id


@dataclass
class Situation:
    """One round, with its acceptance, its job's other work, and the definitions as they are now."""

    row: Record

    @cached_property
    def job(self) -> Job:
        return Job.to_act_on(self.row["job"])

    @cached_property
    def service(self) -> OnlineService:
        return OnlineService.to_act_on(self.row["service"])

    @property
    def approval(self) -> ApprovalState:
        return approval.state_from(self.row, self.job, self.service)

    @property
    def _name(self) -> str:
        return "Acceptance {acceptance_no} of job {job_id}".format_map(self.row)

    def obstacle(self, code: ProblemCode, detail: str, errors: Faults = ()) -> Obstacle:
        return Obstacle(code, detail, self.row["acceptance_id"], errors)

    def obstacle_to_sending(self, *, is_reconciled: bool = False) -> Obstacle | None:
        """What forbids the start or resume of a round that waits, at any hour."""
        row, job_id = self.row, self.row["job_id"]
        if row["needs_reconciling"] and not is_reconciled:
            detail = (
                f"Execution {row['id']} may have been sent already: {row['loss']}. Reconcile acceptance "
                f"{row['acceptance_no']} of job {job_id} with the service's statement, "
                "and then set reconciled."
            )
            errors = [{"field": "reconciled", "message": detail}]
            return self.obstacle(ProblemCode.NOT_RECONCILED, detail, errors)
        if wait := approval.OBSTACLES.get(self.approval):
            return self.obstacle(ProblemCode.AWAITING_APPROVAL, f"{self._name} {wait}.")
        if not self.job.enabled:
            return self.obstacle(ProblemCode.JOB_DISABLED, f"Job {job_id} is disabled.")
        if running := row["running_id"]:
            detail = f"Job {job_id} already has execution {running} running."
            return self.obstacle(ProblemCode.ALREADY_RUNNING, detail)
        if earlier := row["earlier_no"]:
            detail = f"Job {job_id} is sequential, and its earlier acceptance {earlier} is unfinished."
            if row["earlier_holds"]:
                detail += (
                    " It has held records: re-register them, correct them too (export the states failed and "
                    "held), or cancel it."
                )
            return Obstacle(ProblemCode.EARLIER_UNFINISHED, detail, row["earlier_id"])
        return None

    def hours(self, zone: ZoneInfo, *, is_automatic: bool = False, is_due: bool = False) -> Hours:
        """When it may send. `is_due` vouches that its processing date has come."""
        row = self.row
        is_waiting = row["round_no"] == 1 and row["status"] == Status.REGISTERED and not is_due
        not_before = row["processing_date"] if is_waiting else None
        return Hours(self.job, stored_calendar(row["calendar"]), zone, is_automatic, not_before)

    def obstacle_in(self, hours: Hours) -> Obstacle | None:
        """What those hours say against sending now."""
        if not (closure := hours.closure(self.row["now"])):
            return None
        opens_at = hours.opens_at(self.row["now"])
        wait = f"Wait until {told(opens_at, hours.zone)}" if opens_at else "Change its hours"
        detail = (
            f"Job {self.row['job_id']} may not send now: {closure.reason.text}. {wait}, or set out_of_hours."
        )
        return self.obstacle(ProblemCode.OUT_OF_HOURS, detail, [{"field": "out_of_hours", "message": detail}])

    def obstacle_to_new_round(self) -> Obstacle | None:
        """What forbids re-registering any of this round's failures."""
        row, total_rounds = self.row, Job.from_stored(self.row["job"]).total_rounds
        if row["cancelled_at"]:
            return self.obstacle(ProblemCode.CANCELLED, f"{self._name} is cancelled.")
        if row["purged_at"]:
            return self.obstacle(ProblemCode.PURGED, f"{self._name} is purged.")
        if row["latest_status"] not in ENDED:
            latest = "{latest_round_no} is {latest_status}".format_map(row)
            detail = f"{self._name} has a round that has not ended: {latest}."
            return self.obstacle(ProblemCode.ROUND_UNFINISHED, detail)
        if row["latest_round_no"] >= total_rounds:
            detail = f"{self._name} has used up its total_rounds ({total_rounds}); raise it on the job."
            return self.obstacle(ProblemCode.ROUNDS_USED_UP, detail)
        return None


async def situations(db: Queryable, execution_ids: Sequence[int]) -> list[Situation]:
    """Read from the tables, so that work goes on while job-mgmt is down."""
    return [Situation(row) for row in await db.fetch(SQL["situations"], execution_ids, SKIPPED)]


async def situation_of(db: Queryable, execution_id: int) -> Situation:
    (situation,) = await situations(db, [execution_id])
    return situation
