"""What an undo job does to its originals: a success makes one `returned`, and none is undone twice.

A trigger notes each success in `undo_backlog`, in the commit that stores it, so a crash loses none.
If the undo is returned later, the payment stands again. That is noted likewise, in `returned_undos`.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from centercut_shared.contracts.execution import Resolution
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.plan import Plan
from centercut_shared.ledger import bulk, late_answers, late_changes, resolve
from centercut_shared.ledger.states import State
from centercut_shared.lifecycle import locks, moves
from centercut_shared.lifecycle.events import ROUND_ENDED, STARTED
from centercut_shared.platform.audit import ENGINE
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, Database, load_queries

SQL = load_queries(__file__)
UNDONE = "UNDONE"
_BACKLOG_ROWS_AT_ONCE = 500


@contextmanager
def listening() -> Iterator[None]:
    with STARTED.heard_by(_skip_what_is_taken_back), ROUND_ENDED.heard_by(_finish_with_the_round):
        yield


async def return_originals(db: Database) -> None:
    """Works off the backlog of every undo."""
    for (undo_id,) in await db.fetch(SQL["with_backlog"]):
        has_more = True
        while has_more:
            async with db.transaction() as transaction:
                has_more = await return_some(transaction, undo_id)


async def reinstate_originals(db: Database, job_id: str | None = None) -> None:
    """Lets the payments stand again whose undos were returned: those of one job, or of all.

    Each commits alone, since it may hold up a running execution. One that is in use waits for next time.
    """
    for undo_id, seq in await db.fetch(SQL["returned"], job_id):
        with suppress(late_answers.InUse):
            async with db.transaction() as transaction:
                while await return_some(transaction, undo_id):  # The undo's success came first.
                    pass
                if link := await transaction.fetchrow(SQL["take_returned"], undo_id, seq):
                    original = link["source_execution_id"], link["source_seq"]
                    await late_answers.reinstate(transaction, *original, State(link["undid"]))


async def _finish_with_the_round(transaction: Connection, execution_id: int, job: Job) -> None:
    """Whoever has waited for the undo then finds its originals returned, and can send the right file."""
    if job.undoes and (undo_id := await transaction.fetchval(SQL["undo_of_round"], execution_id)):
        while await return_some(transaction, undo_id):
            pass


async def return_some(transaction: Connection, undo_id: int) -> bool:
    """Says whether there was anything to do. An undo's locks come before its source's, never after."""
    undo = await transaction.fetchrow(SQL["undo"], undo_id)
    assert undo is not None
    await locks.lock_acceptance(transaction, undo["source_acceptance_id"], is_patient=True)
    rounds = await transaction.fetch(
        SQL["take_backlog"], undo_id, _BACKLOG_ROWS_AT_ONCE, timeout=BULK_TIMEOUT_S
    )
    for execution_id, seqs in rounds:
        await locks.lock_execution(transaction, execution_id)
        changes = [late_changes.Change(seq, State.RETURNED, UNDONE, note=undo["note"]) for seq in seqs]
        await late_changes.apply(transaction, execution_id, changes, "undo", ENGINE)
    return bool(rounds)


async def _skip_what_is_taken_back(transaction: Connection, execution_id: int, job: Job) -> None:
    """Since the registration, an original may have failed, come back, or gone to another undo."""
    if job.undoes and (seqs := await needless_records(transaction, execution_id)):
        plan = Plan.from_stored((await moves.read(transaction, execution_id))["plan"])
        skipped = await resolve.skip_pending(transaction, execution_id, plan, seqs)
        decision = Resolution.model_construct(state="failed", note="Its original has nothing left to undo.")
        await resolve.keep_notes(transaction, execution_id, skipped, ENGINE, decision)


async def needless_records(transaction: Connection, execution_id: int) -> list[int]:
    seqs: list[int] = await bulk.fetchval(transaction, SQL["needless"], execution_id)
    return seqs
