"""Starting and resuming: every route to `running` comes through here."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

from asyncpg import Record

from centercut_shared.contracts.execution import RESUMABLE, Cause, Status
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.plan import Plan
from centercut_shared.contracts.problems import ProblemCode
from centercut_shared.ledger import doubts, set_aside
from centercut_shared.lifecycle import events, holds, moves
from centercut_shared.lifecycle.destination import destination_digest
from centercut_shared.lifecycle.obstacles import Obstacle, Situation, situation_of
from centercut_shared.platform import tracing
from centercut_shared.platform.audit import audit
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)

# Gets the locked execution once nothing else is in the way, and may raise.
LastCheck = Callable[[Connection, Record], Awaitable[None]]
# The threads and rate that an operator has tuned. For each group of fields, `value` has them as tuned,
# and `instead_of` as the job then had them.
Overrides = dict[str, dict[str, dict[str, Any]]]
TUNED_FIELDS = {"threads": {"threads", "node_threads", "assignment"}, "rate": {"max_rate"}}


@dataclass(frozen=True)
class Manner:
    """How an execution is set going."""

    stop_after: int | None = None
    automatic: bool = False
    # A person says that it repeats nothing which the database has forgotten.
    reconciled: bool = False
    last_check: LastCheck | None = None
    # A person lifts the job's calendar and cut-off, and the file's processing date.
    out_of_hours: bool = False
    # A schedule starts it for its own day, which may not have begun in the job's zone.
    is_due: bool = False
    # The trace that it belongs to, where that is not the present caller's.
    traceparent: str | None = None


_PLAINLY = Manner()


async def start(
    transaction: Connection, execution_id: int, actor: str, zone: ZoneInfo, manner: Manner = _PLAINLY
) -> None:
    """Sets a registered execution running, or raises `Conflict` before it writes anything."""
    execution = await moves.read_locked(transaction, execution_id, with_job=True)
    if execution["status"] != Status.REGISTERED:
        detail = f"Execution {execution_id} is {execution['status']}, not registered."
        raise Obstacle(ProblemCode.WRONG_STATUS, detail, execution["acceptance_id"])
    await _set_running(transaction, execution, actor, zone, manner)


async def resume(
    transaction: Connection, execution_id: int, actor: str, zone: ZoneInfo, manner: Manner = _PLAINLY
) -> None:
    execution = await moves.read_locked(transaction, execution_id, with_job=True)
    if execution["status"] not in RESUMABLE:
        detail = f"Execution {execution_id} is {execution['status']}; only a stopped one can resume."
        raise Obstacle(ProblemCode.WRONG_STATUS, detail, execution["acceptance_id"])
    await _set_running(transaction, execution, actor, zone, manner)


async def resume_as_it_was(
    transaction: Connection,
    execution_id: int,
    actor: str,
    zone: ZoneInfo,
    last_check: LastCheck | None = None,
) -> None:
    """Resumes in the manner of its last start: a trial stays one, and an automatic run keeps its window.

    Outside the job's hours, it goes on when they begin.
    """
    execution = await moves.read_locked(transaction, execution_id, with_job=True)
    situation = await situation_of(transaction, execution_id)
    if closure := situation.hours(zone, is_automatic=execution["automatic"]).closure(situation.row["now"]):
        if last_check:
            await last_check(transaction, execution)
        if execution["stopped_with_all"] or execution["cause"] == Cause.IN_DOUBT:
            await moves.move(transaction, execution, execution["status"], Cause.WINDOW_CLOSED, closure.reason)
            await transaction.execute(SQL["end_stop_all"], execution_id)
        await audit(transaction, actor, "resume", f"executions/{execution_id}")
        return
    trial_left = execution["stop_after"] and max(1, execution["stop_after"] - _sent(execution))
    manner = Manner(trial_left, execution["automatic"], last_check=last_check)
    await resume(transaction, execution_id, actor, zone, manner)


async def job_of(transaction: Connection, execution: Record) -> Job:
    """The job as it is defined now, which may differ from the execution's plan."""
    return Job.from_stored(await transaction.fetchval(SQL["job"], execution["job_id"]))


def next_plan(situation: Situation) -> Plan:
    """The plan of a start or resume at this moment, before any tuning."""
    execution = situation.row
    return Plan(
        job_id=execution["job_id"],
        round_no=execution["round_no"],
        by_key=execution["sequence_key"] is not None,
        job=situation.job,
        service=situation.service,
        uuid_keys=not execution["plan"] or Plan.from_stored(execution["plan"]).uuid_keys,
    )


def still_meant(overrides: Overrides, job: Job) -> Overrides:
    """The tunings that outlive a stop: those whose fields nobody has changed in the job since."""
    return {
        group: override
        for group, override in overrides.items()
        if override["instead_of"] == job.model_dump(include=TUNED_FIELDS[group])
    }


def tuned(job: Job, overrides: Overrides) -> Job:
    values = {name: value for override in overrides.values() for name, value in override["value"].items()}
    return job.model_copy(update=values)


async def _set_running(
    transaction: Connection, execution: Record, actor: str, zone: ZoneInfo, manner: Manner
) -> None:
    # The plan is made of the very definitions that were checked, so no change can slip in between.
    situation = await situation_of(transaction, execution["id"])
    if obstacle := situation.obstacle_to_sending(is_reconciled=manner.reconciled):
        raise obstacle
    plan = next_plan(situation)
    hours = situation.hours(zone, is_automatic=manner.automatic, is_due=manner.is_due)
    if manner.out_of_hours:
        plan.out_of_hours = bool(plan.job.calendar or plan.job.cutoff)
    elif obstacle := situation.obstacle_in(hours):
        raise obstacle
    else:
        plan.send_until = hours.closes_at(situation.row["now"])
    await set_aside.restore(transaction, execution["id"])
    if manner.last_check:
        await manner.last_check(transaction, execution)
    details: dict[str, object] = {"stop_after": manner.stop_after}
    if manner.out_of_hours:
        details["out_of_hours"] = True
    if execution["needs_reconciling"]:
        await holds.note_reconciled(transaction, execution)
        details["reconciled"] = True
    overrides = still_meant(execution["overrides"], plan.job)
    plan.job = tuned(plan.job, overrides)
    if execution["plan"] and (lost_s := _resend_time_lost(Plan.from_stored(execution["plan"]), plan)):
        await doubts.shorten_resends(transaction, execution["id"], lost_s)
    await transaction.execute(
        SQL["begin"],
        execution["id"],
        plan.to_stored(),
        overrides,
        manner.stop_after and min(_sent(execution) + manner.stop_after, execution["total"]),
        execution["failed"],
        manner.automatic,
    )
    if traceparent := manner.traceparent or tracing.of_caller.get():
        await transaction.execute(SQL["join_trace"], execution["acceptance_id"], traceparent)
    await moves.move(transaction, execution, Status.RUNNING)
    await events.STARTED.announce(transaction, execution["id"], plan.job)
    action = "start" if execution["status"] == Status.REGISTERED else "resume"
    await audit(transaction, actor, action, f"executions/{execution['id']}", after=details)


def _sent(execution: Record) -> int:
    return sum(execution[state] for state in ("succeeded", "accepted", "returned", "failed", "in_doubt"))


def _resend_time_lost(before: Plan, after: Plan) -> float:
    """How much of their time for a resend the doubts lose: a key protects only at the same destination."""
    is_same = destination_digest(before.job, before.service) == destination_digest(after.job, after.service)
    window_s = after.service.idempotency_window_s if is_same else 0
    return max(0, before.service.idempotency_window_s - window_s)
