"""What the engine learns of a record in doubt. Whatever does not settle it is kept as advice."""

from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from asyncpg import Record

from centercut_shared.contracts.replies import Verdict
from centercut_shared.ledger import bulk
from centercut_shared.ledger.states import TAKEN, Mover, State, require, stored_sources
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, load_queries

SQL = load_queries(__file__)
RECHECKS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Finding:
    execution_id: int
    seq: int
    node_name: str
    verdict: Verdict
    note: str

    @property
    def columns(self) -> tuple[object, ...]:
        reply = self.verdict.http_status, self.verdict.response, self.verdict.error_code
        return self.execution_id, self.seq, self.node_name, *reply, self.note


async def learn(transaction: Connection, finding: Finding, source: Literal["resend", "inquiry"]) -> None:
    state, captured = finding.verdict.state, finding.verdict.captured
    settles = stored_sources(Mover.RECHECK, state) if state in TAKEN else []
    await transaction.execute(SQL["learn"], *finding.columns, source, settles, captured, state)


async def report_late(transaction: Connection, finding: Finding, turn: int, *, holds: bool) -> None:
    """Keeps a fenced thread's answer as a note, and settles its doubt if that is still open."""
    state = finding.verdict.state
    if state != State.IN_DOUBT:
        require(Mover.LATE_ANSWER, State.IN_DOUBT, state)
    extras = finding.verdict.captured, finding.verdict.by_rule
    await transaction.execute(SQL["late"], *finding.columns, turn, state, holds, *extras)


async def whole_batches(transaction: Connection, execution_id: int, seqs: list[int]) -> list[list[Record]]:
    """The batches that begin at any of these records and are still wholly in doubt, each as it was sent."""
    rows = await transaction.fetch(SQL["whole_batches"], execution_id, seqs)
    return [list(batch) for _, batch in groupby(rows, lambda row: row["first_seq"])]


async def give_up_rechecks(transaction: Connection, execution_id: int, seqs: list[int]) -> None:
    await transaction.execute(SQL["give_up"], execution_id, seqs)


async def set_rechecks(transaction: Connection, execution_id: int, after: int, *, are_due: bool) -> int:
    """For one batch of the doubts after that seq. Returns the seq to go on after, or 0 at the end."""
    batch = after, RECHECKS_AT_ONCE
    return await bulk.fetchval(transaction, SQL["set_rechecks"], execution_id, are_due, *batch) or 0


async def shorten_resends(transaction: Connection, execution_id: int, by_s: float) -> None:
    await transaction.execute(SQL["shorten_resends"], execution_id, by_s, timeout=BULK_TIMEOUT_S)
