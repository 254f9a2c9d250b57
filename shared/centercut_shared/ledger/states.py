"""The states of a record within one round, and the only moves between them."""

from enum import StrEnum


class State(StrEnum):
    # No outcome is stored.
    PENDING = "pending"
    # Pending to users. The walk has passed it, and must come back.
    WAITING = "waiting"
    HELD = "held"
    IN_DOUBT = "in_doubt"
    # The service has taken it, and has not given the result yet.
    ACCEPTED = "accepted"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    # It was applied, and then taken back.
    RETURNED = "returned"
    # Stored as the flag `moved`, beside the state that it had. Its copy in the next round is pending.
    REREGISTERED = "reregistered"


# What an answer can say of a record that the service has, so that it must not be sent again.
TAKEN = frozenset({State.SUCCEEDED, State.ACCEPTED})


class Mover(StrEnum):
    WALK = "the walk"
    RESCUER = "the rescuer"
    RECHECK = "a resend or an inquiry"
    NEW_RULES = "its stored reply, judged again"
    LATE_ANSWER = "a late answer"
    LATE_CHANGE = "a result that came later"
    RETURNED_UNDO = "the return of its undo"
    OPERATOR = "an operator"
    REWIND = "a rewind"
    NEXT_ROUND = "a next round"
    CORRECTION = "a correction"
    WRONG_ADDRESS = "a stop for a wrong address"
    BOOKS = "the service's books, after the database forgot"


# Only knowledge leads out of IN_DOUBT, ACCEPTED and SUCCEEDED: that is "never twice".
MOVES: dict[tuple[Mover, State, State], str] = {
    (Mover.WALK, State.PENDING, State.SUCCEEDED): "the service said so",
    (Mover.WALK, State.PENDING, State.ACCEPTED): "the service took it, and gives the result later",
    (Mover.WALK, State.PENDING, State.FAILED): "the service refused it, or no request can be made of it",
    (Mover.WALK, State.PENDING, State.IN_DOUBT): "it was sent, and the answer does not say what happened",
    (Mover.WALK, State.PENDING, State.HELD): "an earlier record of its key failed, and may get another round",
    (Mover.WALK, State.PENDING, State.WAITING): "an earlier record of its key is in doubt",
    (Mover.RESCUER, State.PENDING, State.IN_DOUBT): "it was marked, and its node is gone",
    (Mover.RECHECK, State.IN_DOUBT, State.SUCCEEDED): "the service says that it was applied",
    (Mover.RECHECK, State.IN_DOUBT, State.ACCEPTED): "the service says that it has taken it",
    (Mover.NEW_RULES, State.IN_DOUBT, State.SUCCEEDED): "the definition now calls its reply a success",
    (Mover.NEW_RULES, State.IN_DOUBT, State.ACCEPTED): "the definition now says that its result comes later",
    (Mover.NEW_RULES, State.IN_DOUBT, State.FAILED): "the definition now calls its reply a refusal",
    (Mover.LATE_ANSWER, State.IN_DOUBT, State.ACCEPTED): "its node came back, and the service had taken it",
    (Mover.LATE_ANSWER, State.IN_DOUBT, State.SUCCEEDED): "its node came back with the success",
    (Mover.LATE_ANSWER, State.IN_DOUBT, State.FAILED): "its node came back with the refusal",
    (Mover.LATE_ANSWER, State.IN_DOUBT, State.WAITING): "its node came back, and had never sent it",
    (Mover.LATE_ANSWER, State.PENDING, State.SUCCEEDED): "an earlier call had applied it",
    (Mover.LATE_ANSWER, State.WAITING, State.SUCCEEDED): "an earlier call had applied it",
    (Mover.LATE_ANSWER, State.HELD, State.SUCCEEDED): "an earlier call had applied it",
    (Mover.LATE_ANSWER, State.FAILED, State.SUCCEEDED): "an earlier call had applied it",
    (Mover.LATE_ANSWER, State.PENDING, State.ACCEPTED): "an earlier call had been accepted",
    (Mover.LATE_ANSWER, State.WAITING, State.ACCEPTED): "an earlier call had been accepted",
    (Mover.LATE_ANSWER, State.HELD, State.ACCEPTED): "an earlier call had been accepted",
    (Mover.LATE_ANSWER, State.FAILED, State.ACCEPTED): "an earlier call had been accepted",
    (Mover.LATE_ANSWER, State.HELD, State.WAITING): "the failure that held it was a success",
    (Mover.LATE_ANSWER, State.HELD, State.FAILED): "the same, in a round that has ended",
    (Mover.LATE_CHANGE, State.ACCEPTED, State.SUCCEEDED): "the service has applied it",
    (Mover.LATE_CHANGE, State.ACCEPTED, State.FAILED): "the service has refused it after all",
    (Mover.LATE_CHANGE, State.ACCEPTED, State.RETURNED): "it was taken back before its success was heard of",
    (Mover.LATE_CHANGE, State.SUCCEEDED, State.RETURNED): "the other side, or an undo, took it back",
    (Mover.RETURNED_UNDO, State.RETURNED, State.SUCCEEDED): "it was not taken back after all",
    (Mover.RETURNED_UNDO, State.RETURNED, State.ACCEPTED): "the same, and its result is still not known",
    (Mover.OPERATOR, State.IN_DOUBT, State.ACCEPTED): "it is in the service's books, with no result yet",
    (Mover.OPERATOR, State.IN_DOUBT, State.RETURNED): "it is in the books, and so is its return",
    (Mover.OPERATOR, State.IN_DOUBT, State.SUCCEEDED): "it is in the service's books",
    (Mover.OPERATOR, State.IN_DOUBT, State.FAILED): "it is not in the books, and not for this round",
    (Mover.OPERATOR, State.IN_DOUBT, State.WAITING): "it is not in the books, and is to be sent again",
    (Mover.OPERATOR, State.PENDING, State.FAILED): "it is not to be sent",
    (Mover.OPERATOR, State.WAITING, State.FAILED): "it is not to be sent",
    (Mover.OPERATOR, State.FAILED, State.WAITING): "it was skipped by mistake",
    (Mover.OPERATOR, State.HELD, State.WAITING): "the skip that held it is taken back",
    (Mover.REWIND, State.WAITING, State.PENDING): "nothing of its key is in doubt any more",
    (Mover.NEXT_ROUND, State.FAILED, State.REREGISTERED): "the service did not apply it",
    (Mover.NEXT_ROUND, State.HELD, State.REREGISTERED): "it goes with the failure that held it",
    (Mover.NEXT_ROUND, State.RETURNED, State.REREGISTERED): "an operator has named it by its number",
    (Mover.CORRECTION, State.HELD, State.FAILED): "a later acceptance sends it instead",
    (Mover.CORRECTION, State.FAILED, State.HELD): "it was held, and its correction is withdrawn",
    (Mover.WRONG_ADDRESS, State.FAILED, State.WAITING): "like all others, it got a bare 404 or the like",
    (Mover.WRONG_ADDRESS, State.HELD, State.WAITING): "the failure that held it is taken back",
    (Mover.BOOKS, State.WAITING, State.PENDING): "it did not wait for ever, as the next move shows",
    (Mover.BOOKS, State.PENDING, State.SUCCEEDED): "it is in the books, so its outcome was forgotten",
    (Mover.BOOKS, State.PENDING, State.IN_DOUBT): "a later record of its key is, so it had some outcome",
}


class ForbiddenMove(Exception):
    """A fault in centercut, never in its input."""


def require(mover: Mover, source: str, target: str) -> None:
    if (mover, source, target) not in MOVES:
        raise ForbiddenMove(f"{mover} may not make a record {target} that is {source}")


def stored_sources(mover: Mover, target: str) -> list[State]:
    """For a statement's WHERE clause: the states of the outcomes that it may change to `target`."""
    sources: list[State] = [
        source for by, source, to in MOVES if (by, to) == (mover, target) and source != State.PENDING
    ]
    if not sources:
        raise ForbiddenMove(f"{mover} may not make any outcome {target}")
    return sources
