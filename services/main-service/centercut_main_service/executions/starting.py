"""Starting and resuming: every route to `running` comes through here."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from asyncpg import Record

from centercut_main_service.executions import events, holding, store, tuning
from centercut_shared.contracts.execution import RESUMABLE, Status
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.plan import Plan
from centercut_shared.contracts.problems import Conflict, Invalid, ProblemCode
from centercut_shared.formats.placeholders import placeholders_in
from centercut_shared.ledger import doubts, set_aside
from centercut_shared.lifecycle import approval
from centercut_shared.platform.audit import audit
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)
# Gets the locked execution once nothing else is in the way, and may raise.
LastCheck = Callable[[Connection, Record], Awaitable[None]]


@dataclass(frozen=True)
class Manner:
    stop_after: int | None = None
    automatic: bool = False
    # A person says that it repeats nothing which the database has forgotten.
    reconciled: bool = False
    last_check: LastCheck | None = None


_PLAINLY = Manner()


async def find_registered(
    transaction: Connection,
    job_id: str,
    acceptance_no: int | None,
    processing_date: date | None,
    round_no: int | None,
) -> int:
    if not await transaction.fetchval(SQL["job_exists"], job_id):
        raise Invalid.field("job_id", f"there is no job {job_id}")
    rows = await transaction.fetch(SQL["find_registered"], job_id, acceptance_no, processing_date, round_no)
    if not rows:
        raise Conflict(
            ProblemCode.NOTHING_TO_START, f"Job {job_id} has no registered execution that matches."
        )
    if len(rows) > 1:
        numbers = ", ".join(str(row["acceptance_no"]) for row in rows)
        raise Conflict(
            ProblemCode.SEVERAL_TO_START,
            f"Several acceptances of job {job_id} match ({numbers}); name one by acceptance_no.",
        )
    execution_id: int = rows[0]["id"]
    return execution_id


async def start(transaction: Connection, execution_id: int, actor: str, manner: Manner = _PLAINLY) -> None:
    """Raises `Conflict` before it writes anything."""
    execution = await lock_with_job(transaction, execution_id)
    if execution["status"] != Status.REGISTERED:
        raise Conflict(
            ProblemCode.WRONG_STATUS, f"Execution {execution_id} is {execution['status']}, not registered."
        )
    await _set_running(transaction, execution, actor, manner)


async def resume(transaction: Connection, execution_id: int, actor: str, manner: Manner = _PLAINLY) -> None:
    execution = await lock_with_job(transaction, execution_id)
    if execution["status"] not in RESUMABLE:
        raise Conflict(
            ProblemCode.WRONG_STATUS,
            f"Execution {execution_id} is {execution['status']}; only a stopped one can resume.",
        )
    await _set_running(transaction, execution, actor, manner)


async def resume_as_it_was(
    transaction: Connection,
    execution_id: int,
    actor: str,
    zone: ZoneInfo,
    last_check: LastCheck | None = None,
) -> None:
    """A trial stays a trial, and an automatic run keeps to its window."""
    execution = await lock_with_job(transaction, execution_id)
    job = await store.job_of(transaction, execution)
    if execution["automatic"] and job.window_is_closed(datetime.now(UTC), zone):
        if last_check:
            await last_check(transaction, execution)
        await transaction.execute(SQL["wait_for_window"], execution_id)
        await audit(transaction, actor, "resume", f"executions/{execution_id}")
        return
    trial_left = execution["stop_after"] and max(1, execution["stop_after"] - _sent(execution))
    manner = Manner(trial_left, execution["automatic"], last_check=last_check)
    await resume(transaction, execution_id, actor, manner)


async def lock_with_job(transaction: Connection, execution_id: int) -> Record:
    await transaction.execute(SQL["lock_job"], execution_id)
    return await store.lock(transaction, execution_id)


async def next_plan(transaction: Connection, execution: Record) -> Plan:
    """The plan of a start or resume at this moment, before any tuning."""
    definitions = await transaction.fetchrow(SQL["definitions"], execution["job_id"])
    assert definitions is not None
    return Plan(
        job_id=execution["job_id"],
        round_no=execution["round_no"],
        by_key=execution["sequence_key"] is not None,
        job=Job.to_act_on(definitions["job"]),
        service=OnlineService.to_act_on(definitions["service"]),
        uuid_keys=not execution["plan"] or Plan.from_stored(execution["plan"]).uuid_keys,
    )


async def _set_running(transaction: Connection, execution: Record, actor: str, manner: Manner) -> None:
    await holding.require_reconciled(transaction, execution, is_reconciled=manner.reconciled)
    plan = await next_plan(transaction, execution)
    await approval.require(transaction, execution, plan.job, plan.service)
    await _check_may_run(transaction, execution, plan.job)
    await set_aside.restore(transaction, execution["id"])
    if manner.last_check:
        await manner.last_check(transaction, execution)
    details: dict[str, object] = {"stop_after": manner.stop_after}
    if execution["needs_reconciling"]:
        await holding.note_reconciled(transaction, execution)
        details["reconciled"] = True
    overrides = tuning.still_meant(execution["overrides"], plan.job)
    plan.job = tuning.apply(overrides, plan.job)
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
    await store.move(transaction, execution, Status.RUNNING)
    await events.STARTED.announce(transaction, execution["id"], plan.job)
    action = "start" if execution["status"] == Status.REGISTERED else "resume"
    await audit(transaction, actor, action, f"executions/{execution['id']}", after=details)


async def _check_may_run(transaction: Connection, execution: Record, job: Job) -> None:
    job_id = execution["job_id"]
    if not job.enabled:
        raise Conflict(ProblemCode.JOB_DISABLED, f"Job {job_id} is disabled.")
    if other := await transaction.fetchval(SQL["running_of_job"], job_id):
        raise Conflict(ProblemCode.ALREADY_RUNNING, f"Job {job_id} already has execution {other} running.")
    if execution["sequence_key"] is not None and (
        earlier := await transaction.fetchval(SQL["earlier_unfinished"], job_id, execution["acceptance_no"])
    ):
        raise Conflict(
            ProblemCode.EARLIER_UNFINISHED,
            f"Job {job_id} is sequential, and its earlier acceptance {earlier} is unfinished.",
        )


def _sent(execution: Record) -> int:
    return sum(execution[state] for state in ("succeeded", "failed", "in_doubt"))


def _resend_time_lost(before: Plan, after: Plan) -> float:
    """An idempotency key protects only the same request to the same place, within the window."""

    def request_of(plan: Plan) -> tuple[object, ...]:
        service = plan.service
        of_record = {name.lower(): value for name, value in service.headers.items() if placeholders_in(value)}
        return service.url, service.method, of_record, service.body_format, service.body, plan.job.exec_param

    window_s = after.service.idempotency_window_s if request_of(before) == request_of(after) else 0
    return max(0, before.service.idempotency_window_s - window_s)
