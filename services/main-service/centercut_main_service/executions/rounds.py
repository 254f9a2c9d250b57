"""Re-registration: failed records, and those held behind them, become the acceptance's next round."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from itertools import chain

from asyncpg import Record

from centercut_shared.contracts.execution import RESUMABLE, Reregistration, Status
from centercut_shared.contracts.job import SKIPPED, Job
from centercut_shared.contracts.problems import Conflict, Invalid, ProblemCode
from centercut_shared.ledger import resolve, rounds
from centercut_shared.ledger.touched import Survey
from centercut_shared.lifecycle import moves, starting
from centercut_shared.lifecycle.obstacles import situation_of
from centercut_shared.platform.audit import ENGINE, audit
from centercut_shared.platform.conditions import Condition
from centercut_shared.platform.database import Connection, Database, load_queries

SQL = load_queries(__file__)

LARGE_RECORDS = 10_000
# Half of the pool. Further ones wait without a connection.
LARGE_AT_ONCE = 2
# Between its statements, a repair may sift millions of seqs.
_REPAIR_IDLE_S = 30

_large_repairs = asyncio.Semaphore(LARGE_AT_ONCE)


def is_large(execution: Record) -> bool:
    return sum(execution[state] for state in ("failed", "held", "in_doubt")) > LARGE_RECORDS


@asynccontextmanager
async def repairing(
    db: Database, execution_id: int, named: Sequence[int] | None = None
) -> AsyncIterator[Connection]:
    """A transaction that changes the named records, or any that did not succeed. Large ones form a queue."""
    must_queue = is_large(await moves.read(db, execution_id)) if named is None else len(named) > LARGE_RECORDS
    queue = _large_repairs if must_queue else nullcontext()
    async with queue, db.transaction(idle_s=_REPAIR_IDLE_S) as transaction:
        yield transaction


async def reregister(
    transaction: Connection, execution_id: int, actor: str, wanted: Reregistration, condition: Condition
) -> int:
    """Returns the id of the round that will send them."""
    execution = await moves.read_locked(transaction, execution_id, with_job=True)
    job = await starting.job_of(transaction, execution)
    sources = await transaction.fetch(SQL["sources"], execution_id, wanted.all_rounds)
    takes_back = await _names_only_waiting_skips(transaction, sources[-1], wanted)
    if not takes_back and (
        obstacle := (await situation_of(transaction, execution_id)).obstacle_to_new_round()
    ):
        raise obstacle
    picks = await _pick(transaction, sources, wanted)
    await _check_nothing_due_is_left_out(transaction, execution, job, [*chain(*picks.values())])
    if condition.is_set:
        survey = Survey(transaction)
        for source_id, seqs in picks.items():
            await survey.add_picked("reregister", source_id, "failed", seqs)
            await survey.add_picked(
                "reregister", source_id, "held", await rounds.held_behind(transaction, source_id, seqs)
            )
        if job.auto_execution != "never":
            survey.warnings.append(
                f"Job {execution['job_id']} starts by itself, so these records will be sent."
            )
        condition.hold_to(survey.preview())
    if takes_back:
        return await _take_skips_back(transaction, sources[-1]["id"], actor, wanted)
    return await _create_round(transaction, execution, picks, actor, wanted)


async def _pick(transaction: Connection, sources: list[Record], wanted: Reregistration) -> rounds.Picks:
    """The failures that the call means, in each of these rounds."""
    picks, late = {}, []
    for source in sources:
        if seqs := await rounds.failed_records(transaction, source["id"], wanted.error_codes, wanted.records):
            picks[source["id"]] = seqs
            late += [] if wanted.out_of_order else await rounds.out_of_order(transaction, source, seqs)
    if strays := sorted(set(wanted.records or ()).difference(*picks.values())):
        message = "must be failed records that match, not re-registered, corrected or erased, unlike these"
        raise Invalid.field("records", f"{message}: {_some(strays)}")
    if not picks:
        raise Conflict(
            ProblemCode.NO_SUCH_RECORDS,
            f"Execution {sources[-1]['id']} has no such failed records left to re-register. One that is "
            f"corrected or erased stays. One that is {SKIPPED} or returned must be named by its number.",
        )
    if late:
        raise Conflict(
            ProblemCode.OUT_OF_ORDER,
            f"These records would be sent out of order with others of their key: {_some(sorted(late))}. "
            "Leave them out, or set out_of_order.",
        )
    return picks


async def _names_only_waiting_skips(transaction: Connection, round_: Record, wanted: Reregistration) -> bool:
    """Such records need no new round, since their own has yet to be started or resumed."""
    if not wanted.records or wanted.start or round_["status"] not in (Status.REGISTERED, *RESUMABLE):
        return False
    skipped = await rounds.failed_records(transaction, round_["id"], [SKIPPED], wanted.records)
    return set(skipped) == set(wanted.records)


async def _take_skips_back(
    transaction: Connection, execution_id: int, actor: str, wanted: Reregistration
) -> int:
    await resolve.unskip(transaction, execution_id, wanted.records or [], actor)
    details = {"execution_id": execution_id, **wanted.model_dump(exclude_defaults=True)}
    await audit(transaction, actor, "reregister", f"executions/{execution_id}", after=details)
    return execution_id


async def reregister_automatically(transaction: Connection, execution_id: int) -> None:
    """Makes the round that is due, by the job as it is now: an operator may have changed it meanwhile."""
    execution = await moves.read_locked(transaction, execution_id, with_job=True)
    if execution["next_round_at"] is None:
        return
    # The next file may have started while this one awaited results. Its order is known only once it stands.
    if execution["sequence_key"] and (await situation_of(transaction, execution_id)).row["running_id"]:
        return
    await transaction.execute(SQL["no_round_due"], execution["acceptance_id"])
    job = await starting.job_of(transaction, execution)
    if execution["round_no"] >= job.total_rounds:
        return
    if seqs := await _due_automatically(transaction, execution, job):
        await _create_round(transaction, execution, {execution_id: seqs}, ENGINE, None)


async def _due_automatically(transaction: Connection, execution: Record, job: Job) -> list[int]:
    if job.error_handling != "automatic":
        return []
    seqs = await rounds.to_reprocess(transaction, execution["id"], job)
    late = set(await rounds.out_of_order(transaction, execution, seqs))
    return [seq for seq in seqs if seq not in late]


async def _check_nothing_due_is_left_out(
    transaction: Connection, execution: Record, job: Job, seqs: list[int]
) -> None:
    """Refuses a round by hand that lacks records of the automatic round whose place it would take."""
    if due_id := await transaction.fetchval(SQL["awaiting_round"], execution["acceptance_id"]):
        due = await _due_automatically(transaction, await moves.read(transaction, due_id), job)
        if left_out := sorted(set(due).difference(seqs)):
            raise Conflict(
                ProblemCode.ROUND_DUE,
                f"An automatic round is due for records of execution {due_id} that this leaves out: "
                f"{_some(left_out)}. Include them, or wait for that round.",
            )


async def _create_round(
    transaction: Connection, execution: Record, picks: rounds.Picks, actor: str, wanted: Reregistration | None
) -> int:
    """Makes the next round of these records. `wanted` is None for an automatic round."""
    await transaction.execute(SQL["no_round_due"], execution["acceptance_id"])
    new_id = await rounds.create(transaction, picks, automatically=wanted is None)
    details = {"execution_id": new_id, **(wanted.model_dump(exclude_defaults=True) if wanted else {})}
    await audit(transaction, actor, "reregister", f"executions/{execution['id']}", after=details)
    return new_id


def _some(seqs: Sequence[int]) -> str:
    return ", ".join(map(str, seqs[:10])) + (f" and {len(seqs) - 10} more" if len(seqs) > 10 else "")
