"""Deletes the records of finished acceptances, on request or when they expire. Their totals stay."""

import time
from contextlib import suppress
from dataclasses import dataclass

from centercut_job_mgmt.intake.registration import bulk_work
from centercut_job_mgmt.repeats.store import remember_before_purge
from centercut_shared.contracts.problems import Conflict, NotFound, ProblemCode
from centercut_shared.ledger import erasure, lookup, records
from centercut_shared.platform.audit import ENGINE, audit
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, Database, load_queries

SQL = load_queries(__file__)
IDEMPOTENCY_KEY_DAYS = 7
OUTPUTS_AT_ONCE = 500
PURGE_EVERY_S = 600


async def purge(db: Database, job_id: str, acceptance_no: int, actor: str) -> None:
    """Deletes the acceptance's records, unless it is unfinished or has doubts."""
    async with bulk_work, db.transaction() as transaction:
        found = await transaction.fetchval(SQL["lock"], job_id, acceptance_no, timeout=BULK_TIMEOUT_S)
        if found is None:
            raise NotFound(f"Job {job_id} has no acceptance {acceptance_no}.")
        await _purge(transaction, found, actor)


@dataclass
class Retention:
    """Purges every ten minutes, or more often if a retention is shorter than that."""

    db: Database
    # The installation's, for the jobs that have none of their own.
    days: float | None
    _purged_at: float = float("-inf")

    async def keep(self) -> None:
        shortest_days = await self.db.fetchval(SQL["shortest_retention"], self.days)
        if shortest_days and time.monotonic() > self._purged_at + min(PURGE_EVERY_S, shortest_days * 86400):
            await purge_expired(self.db, self.days)
            if self.days:
                await clear_expired_output(self.db, self.days)
            self._purged_at = time.monotonic()


async def purge_expired(db: Database, retention_days: float | None) -> None:
    """Purges what has outlived its job's retention, or else this one. Each purge commits by itself."""
    after = 0
    while True:
        async with bulk_work, db.transaction() as transaction:
            after = await transaction.fetchval(SQL["lock_next_expired"], retention_days, after)
            if after is None:
                return
            with suppress(Conflict):
                await _purge(transaction, after, ENGINE)


async def clear_expired_output(db: Database, retention_days: float) -> None:
    """Deletes the old output of batch jobs, which may have printed records."""
    while await db.fetch(SQL["clear_expired_output"], retention_days, OUTPUTS_AT_ONCE):
        pass


async def forget_old_idempotency_keys(db: Database) -> None:
    await db.execute(SQL["forget_idempotency_keys"], IDEMPOTENCY_KEY_DAYS)


async def _purge(transaction: Connection, acceptance_id: int, actor: str) -> None:
    """Purges a locked acceptance, or raises `Conflict` before it writes anything."""
    state = await transaction.fetchrow(SQL["state"], acceptance_id)
    assert state is not None
    number = state["acceptance_no"]
    if state["purged"]:
        return
    if state["unfinished"]:
        raise Conflict(
            ProblemCode.UNFINISHED,
            f"Acceptance {number} is unfinished, or its undo is. Finish or cancel it first.",
        )
    if state["is_followed_up"]:
        raise Conflict(
            ProblemCode.UNFINISHED,
            f"Acceptance {number} has records whose results are still being asked for. Wait for those, "
            "or resolve them.",
        )
    if state["in_doubt"]:
        raise Conflict(
            ProblemCode.HAS_DOUBTS,
            f"Acceptance {number} has records in doubt ({state['in_doubt']:,}), which nobody could look up "
            "after a purge. Reconcile or resolve them first.",
        )
    await remember_before_purge(transaction, state["job_id"], acceptance_id)
    await records.purge(transaction, acceptance_id, state["executions"])
    await lookup.forget(transaction, state["executions"])
    await erasure.forget_notes_on_files(transaction, [acceptance_id])
    await audit(transaction, actor, "purge", f"jobs/{state['job_id']}/acceptances/{number}")
