"""What an operator can do: start a run, resume it, cancel it."""

from datetime import date
from zoneinfo import ZoneInfo

from asyncpg import Record

from centercut_main_service.runs import chains, transitions
from centercut_main_service.runs.forecast import Forecast
from centercut_main_service.runs.transitions import NewRun
from centercut_shared.contracts.chain import TargetName
from centercut_shared.contracts.execution import ENDED, Status
from centercut_shared.contracts.preview import Preview
from centercut_shared.contracts.problems import Conflict, Invalid, NotFound, ProblemCode
from centercut_shared.contracts.remedies import Remedy
from centercut_shared.contracts.run import Resumption
from centercut_shared.ledger.touched import Survey
from centercut_shared.lifecycle import runs
from centercut_shared.lifecycle.control import add_given_up
from centercut_shared.lifecycle.obstacles import situation_of
from centercut_shared.platform import tracing
from centercut_shared.platform.audit import audit
from centercut_shared.platform.conditions import Condition
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)


async def start(
    transaction: Connection, new_run: NewRun, condition: Condition, today: date, *, reconciled: bool = False
) -> int:
    if await transitions.definition(transaction, new_run.target) is None:
        raise Invalid.field("target", f"there is no {TargetName.of(new_run.target)}")
    if other := await chains.running_run_of(transaction, new_run.target):
        raise runs.already_running(new_run.target, other)
    await runs.require_reconciled(transaction, None, is_reconciled=reconciled)
    if condition.is_set:
        forecast = Forecast(Survey(transaction), today)
        await forecast.add_target(new_run.target, new_run.processing_date)
        condition.hold_to(await forecast.preview())
    run_id = await transitions.begin(transaction, new_run)
    if traceparent := tracing.of_caller.get():
        await transaction.execute(SQL["join_trace"], run_id, traceparent)
    day = new_run.processing_date and new_run.processing_date.isoformat()
    asked: dict[str, object] = {"target": new_run.target, "params": new_run.params, "processing_date": day}
    asked |= {"out_of_hours": True} if new_run.out_of_hours else {}
    asked |= await _note_reconciled(transaction, run_id, reconciled)
    await audit(transaction, new_run.started_by, "start", f"runs/{run_id}", after=asked)
    return run_id


async def require_open(transaction: Connection, new_run: NewRun, zone: ZoneInfo) -> None:
    """Refuses the run of a job that may not send now, as a start of its execution would be refused."""
    name = TargetName.of(new_run.target)
    if name.kind != "job" or new_run.out_of_hours:
        return
    found = await transitions.waiting_acceptances(transaction, name.name, new_run.processing_date)
    if len(found) == 1:
        situation = await situation_of(transaction, found[0]["execution_id"])
        if situation.row["status"] == Status.REGISTERED and (
            obstacle := situation.obstacle_in(situation.hours(zone))
        ):
            raise obstacle


async def cancel(transaction: Connection, run_id: int, actor: str, condition: Condition) -> None:
    run = await _existing(transaction, run_id)
    if run["status"] not in ("running", "cancelled"):
        raise Conflict(
            ProblemCode.WRONG_STATUS,
            f"Run {run_id} has already {run['status']}.",
            remedies=await _remedies_around(transaction, run),
        )
    if condition.is_set:
        condition.hold_to(await _given_up(transaction, run_id))
    if run["status"] == "running":
        await transitions.ask_to_end(transaction, run_id, "cancelled", f"Cancelled by {actor}.", actor)
        await audit(transaction, actor, "cancel", f"runs/{run_id}")


async def _given_up(transaction: Connection, run_id: int) -> Preview:
    """What a cancel gives up: the steps that are under way. The input of later ones stays registered."""
    survey = Survey(transaction)
    for run in await transaction.fetch(SQL["running_below"], run_id):
        if run["kind"] == "batch":
            survey.batch_jobs.append(run["target"])
        rounds = await survey.rounds(run["acceptance_id"]) if run["acceptance_id"] else []
        if any(round_["status"] not in ENDED or round_["next_round_at"] for round_ in rounds):
            await add_given_up(survey, rounds)
    return survey.preview()


async def resume(
    transaction: Connection, run_id: int, asked: Resumption, actor: str, condition: Condition, today: date
) -> None:
    run = await _existing(transaction, run_id)
    (standing,) = await runs.standings(transaction, [run_id])
    if obstacle := runs.obstacle_to_resume(standing):
        obstacle.remedies = await _remedies_around(transaction, run)
        raise obstacle
    await runs.require_reconciled(transaction, run_id, is_reconciled=asked.reconciled)
    skip = asked.skip
    for path in skip:
        await _skip(transaction, run, path, actor)
        # It may mean all of that chain, or only the step that failed in it.
        if inner := next((other for other in skip if other.startswith(f"{path}/")), None):
            raise Invalid.field(
                "skip", f"names the whole chain {path} and its step {inner}; name one of them"
            )
    if condition.is_set:
        forecast = Forecast(Survey(transaction), today)
        await forecast.add_resumed(await _existing(transaction, run_id))
        condition.hold_to(await forecast.preview())
    await transitions.reopen(transaction, run_id, actor)
    details = {"skip": skip} | await _note_reconciled(transaction, run_id, asked.reconciled)
    await audit(transaction, actor, "resume", f"runs/{run_id}", after=details)


async def _note_reconciled(transaction: Connection, run_id: int, reconciled: bool) -> dict[str, object]:
    """Stores a person's word that the run is reconciled, and gives what the audit entry says of it."""
    if not reconciled:
        return {}
    await runs.note_reconciled(transaction, run_id)
    return {"reconciled": True}


async def _skip(transaction: Connection, run: Record, path: str, actor: str, outer: str = "") -> None:
    own, _, inner = path.partition("/")
    progress = await chains.progress_of(transaction, run) if run["plan"] else None
    status = progress and progress.statuses(progress.chain.steps).get(own)
    if not progress or not status or (inner and own not in progress.children):
        raise Invalid.field("skip", f"{outer}{path} is not the path of a step in a chain")
    if status == "succeeded":
        raise Invalid.field("skip", f"step {outer}{own} has already succeeded")
    if inner:
        child = await _existing(transaction, progress.children[own]["id"])
        await _skip(transaction, child, inner, actor, f"{outer}{own}/")
    elif status != "skipped":
        await chains.skip(transaction, run["id"], own, f"Skipped by {actor}.")


async def _remedies_around(transaction: Connection, run: Record) -> list[Remedy]:
    """The remedies of the outermost run that this one is a part of."""
    while run["parent_id"]:
        run = await _existing(transaction, run["parent_id"])
    return (await runs.remedies_of(transaction, [run["id"]]))[run["id"]]


async def _existing(transaction: Connection, run_id: int) -> Record:
    if run := await transitions.read(transaction, run_id):
        return run
    raise NotFound(f"There is no run {run_id}.")
