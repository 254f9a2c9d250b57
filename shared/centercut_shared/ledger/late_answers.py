"""An answer that comes after a person has decided the record's doubt.

A node that froze may wake long after the rescuer has put its record in doubt. If a person has meanwhile
taken the record for unpaid, it is on its way to the service again: pending, in a later round, or in a
correction. A late success follows it there and settles it. Where it comes too late for that, or where a
late refusal belies the person's decision, a contradiction is kept for a person to look at.

The return of an undo is such news too: a payment stands that may be on its way again.
"""

from dataclasses import replace

from asyncpg import LockNotAvailableError, Record

from centercut_shared.contracts.attention import Contradiction
from centercut_shared.contracts.execution import ACTIVE, Status
from centercut_shared.contracts.replies import Verdict
from centercut_shared.ledger.doubts import Finding
from centercut_shared.ledger.states import TAKEN, Mover, State, require, stored_sources
from centercut_shared.platform.audit import ENGINE
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)

# The error code of a record that was held, in a round that sends no more, behind a failure that was none.
NOT_SENT = "NOT_SENT"


class InUse(Exception):
    """A thread is at work on the record or on its key. Try again when it is done."""


async def settle_success(transaction: Connection, finding: Finding, turn: int | None) -> None:
    """If the record's doubt was decided as pending or failed, makes it succeeded or accepted where it is now.

    `turn` names the call that succeeded. A resend or an inquiry has none: it shows that the record was
    applied, but not by which call.
    """
    if not await transaction.fetchval(SQL["was_reopened"], finding.execution_id, finding.seq):
        return
    if place := await _reach(transaction, finding):
        call = place["execution_id"], place["turn"], place["node"]
        is_another_call = turn is not None and call != (finding.execution_id, turn, finding.node_name)
        state = _state_at(place)
        is_settled = state in (*TAKEN, State.RETURNED)
        if (is_settled or state == State.IN_DOUBT) and is_another_call:
            await contradict(transaction, finding, Contradiction.SENT_AGAIN)
        if not is_settled:
            note = f"record {finding.seq} of execution {finding.execution_id} reached the service after all"
            await _succeed(transaction, place, replace(finding, note=note), turn)


async def reinstate(transaction: Connection, execution_id: int, seq: int, state: State) -> None:
    """Gives a payment whose undo was returned the state that it had before, wherever it is now.

    It brings its reply along, since another undo needs the captured values.
    """
    call = await transaction.fetchrow(SQL["call"], execution_id, seq)
    assert call is not None
    verdict = Verdict(state, call["http_status"], call["response"], captured=call["captured"])
    note = f"the undo of record {seq} of execution {execution_id} was returned, so that payment stands"
    finding = Finding(execution_id, seq, call["node"] or ENGINE, verdict, note)
    if place := await _reach(transaction, finding):
        if _state_at(place) in (*TAKEN, State.IN_DOUBT):
            await contradict(transaction, finding, Contradiction.SENT_AGAIN)
        if _state_at(place) not in TAKEN:
            await _succeed(transaction, place, finding, call["turn"], Mover.RETURNED_UNDO)


async def check_refusal(transaction: Connection, finding: Finding, turn: int) -> None:
    """Keeps a contradiction if a person has set the record to succeeded, but this call did not apply it."""
    call = finding.execution_id, finding.seq, turn, finding.node_name
    if await transaction.fetchval(SQL["was_taken_for_paid"], *call):
        await contradict(transaction, finding, Contradiction.NOT_APPLIED)


async def contradict(transaction: Connection, finding: Finding, cause: Contradiction) -> None:
    await transaction.execute(SQL["contradict"], finding.execution_id, finding.seq, cause)


async def _reach(transaction: Connection, finding: Finding) -> Record | None:
    """Where the record is now, out of the threads' reach. If that is purged, it only stops being unsent."""
    place = await _follow(transaction, finding.execution_id, finding.seq)
    at = place["execution_id"], place["seq"]
    if place["is_purged"]:
        await transaction.execute(SQL["take_from_unsent"], place["acceptance_id"], place["seq"])
        await contradict(transaction, finding, Contradiction.NOT_STORED)
        return None
    if place["state"] is None and place["status"] in ACTIVE:
        await _keep_threads_off(transaction, *at)
        place = await _read_place(transaction, *at)
    return place


def _state_at(place: Record) -> str | None:
    state: str | None = place["state"] or place["state_set_aside"]
    return state


async def _follow(transaction: Connection, execution_id: int, seq: int) -> Record:
    """The record's last copy, through rounds and corrections. Each acceptance on the way stays locked."""
    while True:
        await transaction.execute(SQL["lock_acceptance"], execution_id)
        successor = await transaction.fetchrow(SQL["successor"], execution_id, seq)
        if successor is None:
            return await _read_place(transaction, execution_id, seq)
        execution_id, seq = successor


async def _read_place(transaction: Connection, execution_id: int, seq: int) -> Record:
    place = await transaction.fetchrow(SQL["place"], execution_id, seq)
    assert place is not None
    return place


async def _keep_threads_off(transaction: Connection, execution_id: int, seq: int) -> None:
    """Keeps a pending record from being sent by a thread that has already read it.

    No journal is written until this transaction ends. So the record is either marked now, or its node
    learns with the mark that its chunks are outdated.
    """
    try:
        await transaction.execute(SQL["pause_journals"])
    except LockNotAvailableError:
        raise InUse from None
    if await transaction.fetchval(SQL["is_marked"], execution_id, seq):
        raise InUse
    await transaction.execute(SQL["outdate_chunks"])


async def _release_key(transaction: Connection, place: Record) -> None:
    """Lets the records go on that were held behind the supposed failure."""
    execution_id, seq = place["execution_id"], place["seq"]
    if place["status"] in (Status.AWAITING_RESULTS, Status.PROCESSING_ERROR):
        # Only a next round can send them, and it takes held records only along with a failure.
        require(Mover.LATE_ANSWER, State.HELD, State.FAILED)
        await transaction.execute(SQL["fail_first_held"], execution_id, place["key"], seq, NOT_SENT)
        return
    # A thread that has read the key as blocked would hold more of it.
    if place["status"] in ACTIVE and not await transaction.fetchval(SQL["take_lane"], execution_id, seq):
        raise InUse
    require(Mover.LATE_ANSWER, State.HELD, State.WAITING)
    await transaction.execute(SQL["free_held"], execution_id, place["key"], seq)


async def _succeed(
    transaction: Connection, place: Record, finding: Finding, turn: int | None, *other_movers: Mover
) -> None:
    """Stores the finding's verdict at that place, and says so if a correction there has other values."""
    if place["holds"]:
        await _release_key(transaction, place)
    verdict = finding.verdict
    require(Mover.LATE_ANSWER, State.PENDING, verdict.state)
    movers = Mover.LATE_ANSWER, *other_movers
    sources = [source for mover in movers for source in stored_sources(mover, verdict.state)]
    reply = verdict.http_status, verdict.response, verdict.error_code, verdict.captured
    origin, at = (finding.execution_id, finding.seq), (place["execution_id"], place["seq"])
    await transaction.execute(SQL["succeed"], *at, turn, finding.node_name, *reply, sources, verdict.state)
    await transaction.execute(
        SQL["note"], *at, finding.node_name, finding.note, place["acceptance_id"], verdict.state
    )
    if at != origin and await transaction.fetchval(SQL["was_changed"], *origin, *at):
        await contradict(transaction, finding, Contradiction.UNCORRECTED)
