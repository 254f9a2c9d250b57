from itertools import product

import asyncpg
import pytest

from centercut_shared.contracts.replies import Verdict
from centercut_shared.ledger import doubts, journal
from centercut_shared.ledger.states import MOVES, TAKEN, ForbiddenMove, Mover, State, require, stored_sources

STORED = [state for state in State if state not in (State.PENDING, State.REREGISTERED)]


@pytest.fixture
async def scratch(system):
    """A transaction that is never committed."""
    connection = await asyncpg.connect(system.database_url)
    await connection.execute("BEGIN")
    yield connection
    await connection.close()


@pytest.mark.parametrize(
    ("source", "target"),
    [
        *((State.SUCCEEDED, target) for target in State if target != State.RETURNED),
        *((State.RETURNED, target) for target in State if target not in (State.REREGISTERED, *TAKEN)),
        *((State.ACCEPTED, target) for target in (State.PENDING, State.WAITING, State.REREGISTERED)),
        *((State.REREGISTERED, target) for target in State),
        (State.IN_DOUBT, State.REREGISTERED),
    ],
)
def test_nobody_may_make_a_move_that_could_send_twice_or_misreport(source, target):
    for mover in Mover:
        with pytest.raises(ForbiddenMove):
            require(mover, source, target)


def movers(source, target):
    return {mover for mover in Mover if (mover, source, target) in MOVES}


def test_only_a_wrong_address_or_a_skip_taken_back_makes_a_failure_pending():
    assert movers(State.FAILED, State.WAITING) == {Mover.WRONG_ADDRESS, Mover.OPERATOR}
    assert movers(State.HELD, State.WAITING) == {Mover.WRONG_ADDRESS, Mover.OPERATOR, Mover.LATE_ANSWER}


@pytest.mark.parametrize("target", sorted(TAKEN))
def test_a_returned_record_stands_again_only_if_an_undo_is_returned(target):
    assert movers(State.RETURNED, target) == {Mover.RETURNED_UNDO}


@pytest.mark.parametrize("source", [State.WAITING, State.HELD, State.FAILED])
def test_only_a_late_answer_makes_a_success_of_what_was_taken_for_unpaid(source):
    assert movers(source, State.SUCCEEDED) == {Mover.LATE_ANSWER}


@pytest.mark.parametrize(
    ("status", "code", "moved"),
    [(404, "NO_ACCOUNT", False), (422, "HTTP_422", False), (None, "SKIPPED", True), (404, "HTTP_404", True)],
)
async def test_the_database_takes_back_no_other_failure(scratch, status, code, moved):
    await scratch.execute(
        "INSERT INTO outcomes (execution_id, seq, state, http_status, error_code, moved)"
        " VALUES (0, 1, 'failed', $1, $2, $3)",
        *(status, code, moved),
    )
    with pytest.raises(asyncpg.IntegrityConstraintViolationError):
        await scratch.execute("UPDATE outcomes SET state = 'waiting' WHERE execution_id = 0")


def test_a_recheck_ends_a_doubt_only_if_the_service_has_the_record():
    assert stored_sources(Mover.RECHECK, State.SUCCEEDED) == [State.IN_DOUBT]
    for target in set(State) - {State.SUCCEEDED, State.ACCEPTED}:
        with pytest.raises(ForbiddenMove):
            stored_sources(Mover.RECHECK, target)


async def test_the_ledger_refuses_a_forbidden_move_before_it_writes(scratch):
    with pytest.raises(ForbiddenMove):
        await journal.write(scratch, 0, 0, "node", [journal.Outcome(0, 1, 1, State.REREGISTERED)], [])
    with pytest.raises(ForbiddenMove):
        await doubts.report_late(scratch, doubts.Finding(0, 1, "node", Verdict("held"), ""), 1, holds=False)


async def test_the_database_allows_exactly_the_moves_of_the_table(scratch):
    allowed = set()
    for seq, (source, target) in enumerate(product(STORED, [*STORED, State.REREGISTERED])):
        await scratch.execute(
            "INSERT INTO outcomes (execution_id, seq, state, http_status, error_code)"
            " VALUES (0, $1, $2, 404, $3)",
            *(seq, source, "NOT_SENT" if target == State.HELD else "HTTP_404"),
        )
        change = "moved = true" if target == State.REREGISTERED else f"state = '{target}'"
        await scratch.execute("SAVEPOINT before")
        try:
            await scratch.execute(f"UPDATE outcomes SET {change} WHERE execution_id = 0 AND seq = $1", seq)
            allowed.add((source, target))
        except asyncpg.IntegrityConstraintViolationError:
            await scratch.execute("ROLLBACK TO before")
    in_table = {(source, target) for _, source, target in MOVES if State.PENDING not in (source, target)}
    assert allowed == in_table | {(state, state) for state in STORED}
