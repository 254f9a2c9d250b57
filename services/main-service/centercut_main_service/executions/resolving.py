"""An operator's word on records: those in doubt, accepted or returned, and those that are not to be sent."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from asyncpg import Record

from centercut_main_service.executions.rounds import repairing
from centercut_shared.contracts.execution import ACTIVE, RESUMABLE, Resolution, Status
from centercut_shared.contracts.plan import Plan
from centercut_shared.contracts.preview import Effect
from centercut_shared.contracts.problems import Conflict, Invalid, NotFound, ProblemCode
from centercut_shared.ledger import corrections, late_changes, lookup, set_aside
from centercut_shared.ledger.resolve import (
    RESOLVED_FAILED,
    confirm_pending,
    decide_doubts,
    keep_notes,
    skip_pending,
)
from centercut_shared.ledger.touched import Survey
from centercut_shared.lifecycle import locks, moves, starting
from centercut_shared.lifecycle.obstacles import situation_of
from centercut_shared.platform.audit import audit, record_numbers
from centercut_shared.platform.conditions import Condition
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, Database, load_queries

SQL = load_queries(__file__)
# No thread is at work, and a later start or resume would send what is pending.
_CAN_SKIP = RESUMABLE | {Status.REGISTERED}

# Seqs, by the execution that has them and their state there.
Chosen = dict[tuple[int, str], list[int]]


async def resolve(
    db: Database, execution_id: int, actor: str, wanted: Resolution, condition: Condition
) -> None:
    """All or nothing: one named record in another state refuses the whole call."""
    rounds = await db.fetch(SQL["rounds"], execution_id, wanted.all_rounds)
    if not rounds:
        raise NotFound(f"There is no execution {execution_id}.")
    # Before the lock, since it may read a whole round.
    named = await _matches(db, rounds, wanted.where) if wanted.where else wanted.records
    async with repairing(db, execution_id, named) as transaction:
        await locks.lock_execution(transaction, execution_id)
        ids = [row["id"] for row in await transaction.fetch(SQL["rounds"], execution_id, wanted.all_rounds)]
        # Only the latest round can have doubts and pending records.
        latest = await moves.read_locked(transaction, ids[-1])
        if wanted.state == "pending" and latest["status"] == Status.CANCELLED:
            detail = f"Execution {latest['id']} is cancelled, and will send nothing again."
            raise Conflict(ProblemCode.CANCELLED, detail)
        await set_aside.restore(transaction, latest["id"])
        survey, decided = Survey(transaction), list[int]()
        for (round_id, state), seqs in (await _choose(transaction, ids, latest, wanted, named)).items():
            if state in ("in_doubt", "pending"):
                await _decide(transaction, latest, state, seqs, actor, wanted)
            else:
                await _change_late(transaction, round_id, seqs, actor, wanted)
            if condition.is_set:
                effect: Effect = "skip" if (state, wanted.state) == ("pending", "failed") else "resolve"
                await survey.add_picked(effect, round_id, state, seqs)
            decided += seqs
        if condition.is_set:
            condition.hold_to(survey.preview())
        # The audit log outlives a purge, and viewers read it: it gets no value of a record, and no note.
        details = wanted.model_dump(exclude_defaults=True, exclude={"note", "records"}) | record_numbers(
            decided
        )
        if wanted.where:
            details["where"] = list(wanted.where)
        await audit(transaction, actor, "resolve", f"executions/{execution_id}", after=details)


async def _matches(db: Database, rounds: list[Record], where: Mapping[str, str]) -> list[int]:
    """The seqs that have all of these values. Captured ones have an index; fields need a scan."""
    first, fields, found = rounds[0], {}, []
    for name, value in where.items():
        if name.startswith(lookup.CAPTURED):
            found.append(await _having_captured(db, rounds, name.removeprefix(lookup.CAPTURED), value))
        else:
            fields[lookup.require_column("where", name, first["columns"])] = value
    seqs = set.intersection(*found) if found else None
    if fields and seqs != set():
        span = (min(seqs) - 1, max(seqs)) if seqs else ()
        scanned = await lookup.scan(db, first["id"], fields, first["amount_field"], *span)
        seqs = seqs.intersection(scanned) if seqs else set(scanned)
    return sorted(seqs or ())


async def _having_captured(db: Database, rounds: list[Record], name: str, value: str) -> set[int]:
    """A value of an earlier attempt does not count: news of that one says nothing of the record's next."""
    seqs = set[int]()
    for round_ in rounds:
        await lookup.index_captured(db, round_["id"])
        found = await lookup.find_captured(db, round_["id"], name, value)
        for row in await db.fetch(SQL["states"], [round_["id"]], found, timeout=BULK_TIMEOUT_S):
            seqs.update(row["seqs"] if row["state"] != "reregistered" else ())
    if not seqs and not any(name in (round_["captures"] or ()) for round_ in rounds):
        raise Invalid.field("where", f"the online service captures no value named {name!r}")
    return seqs


def _states_taken(wanted: Resolution, latest: Record) -> list[str]:
    """The states of the records that this call may change."""
    if wanted.only_pending:
        return ["pending"]
    if wanted.only_accepted:
        return ["accepted"]
    if wanted.state == "pending" or not (wanted.records or wanted.where):
        return ["in_doubt"]
    if wanted.state == "returned":
        return ["in_doubt", "accepted", "succeeded"]
    takes_pending = wanted.state == "failed" or (latest["needs_reconciling"] and not wanted.where)
    return ["in_doubt", "accepted", *(["pending"] if takes_pending else [])]


async def _choose(
    transaction: Connection, ids: list[int], latest: Record, wanted: Resolution, named: list[int] | None
) -> Chosen:
    """The records to change, or the refusal that says why there are none."""
    states = _states_taken(wanted, latest)
    if named is None:
        selection = states[0], wanted.error_code, latest["status"] in ACTIVE
        rows = await transaction.fetch(SQL["in_state"], ids, *selection, timeout=BULK_TIMEOUT_S)
    else:
        rows = await transaction.fetch(SQL["states"], ids, named, timeout=BULK_TIMEOUT_S)
    chosen = {(row["execution_id"], row["state"]): row["seqs"] for row in rows if row["state"] in states}
    firsts = {state: seqs[0] for (_, state), seqs in chosen.items()}
    if wanted.where:
        _refuse_mixed(firsts)
    others = defaultdict[str, list[int]](list)
    for row in rows:
        if row["state"] not in states:
            others[row["state"]] += row["seqs"]
    if chosen and not (wanted.records and others):
        return chosen
    # A success that is reported after the return is old news too.
    settled = {"succeeded": {"succeeded", "returned"}, "pending": set()}.get(wanted.state, {wanted.state})
    if others and not chosen and others.keys() <= settled:
        state, seqs = next(iter(others.items()))
        raise Conflict(
            ProblemCode.ALREADY_SETTLED, f"Record {seqs[0]} is already {state}. Nothing was changed."
        )
    if wanted.records:
        raise _not_in(states, latest, f"Record {min(map(min, others.values()))} is not")
    raise _not_in(states, latest, "No record that matches is" if wanted.where else "No such record is")


def _refuse_mixed(firsts: Mapping[str, int]) -> None:
    """Whoever stops an account's payments has not thereby looked up its doubt, nor the reverse."""
    if len(firsts) > 1 and firsts.keys() != {"accepted", "succeeded"}:
        kinds = " and ".join(
            f"{state.replace('_', ' ')}, such as {seq}," for state, seq in sorted(firsts.items())
        )
        raise Conflict(
            ProblemCode.MIXED_RECORDS,
            f"This matches records that are {kinds} so nothing was changed. Resolve the doubts by number, "
            "or set only_pending or only_accepted to leave the others as they are.",
        )


def _not_in(states: Collection[str], execution: Record, which: str) -> Conflict:
    words = " or ".join(state.replace("_", " ") for state in states)
    return Conflict(ProblemCode.NO_SUCH_RECORDS, f"{which} {words} in execution {execution['id']}.")


async def _decide(
    transaction: Connection, execution: Record, state: str, seqs: list[int], actor: str, wanted: Resolution
) -> None:
    """Decides doubts or pending records of the latest round."""
    execution_id, status, stored = execution["id"], execution["status"], execution["plan"]
    plan = (
        Plan.from_stored(stored)
        if stored
        else starting.next_plan(await situation_of(transaction, execution_id))
    )
    if state == "in_doubt":
        by_number = wanted.model_copy(update={"records": seqs})
        done = await decide_doubts(transaction, execution_id, plan, by_number, is_active=status in ACTIVE)
    elif wanted.state == "succeeded":
        done = await confirm_pending(transaction, execution_id, seqs)
    elif status in _CAN_SKIP:
        done = await skip_pending(transaction, execution_id, plan, seqs)
    else:
        advice = " To skip a pending record, stop the run first." if status in ACTIVE else ""
        detail = f"Record {seqs[0]} is not in doubt in execution {execution_id}, which is {status}.{advice}"
        raise Conflict(ProblemCode.NO_SUCH_RECORDS, detail)
    if left := set(seqs).difference(done):
        raise Conflict(
            ProblemCode.NO_SUCH_RECORDS,
            f"Record {min(left)} is not in doubt in execution {execution_id}, or is still being checked with "
            "the service.",
        )
    await keep_notes(transaction, execution_id, seqs, actor, wanted)
    await corrections.withdraw(transaction, execution_id)


async def _change_late(
    transaction: Connection, execution_id: int, seqs: list[int], actor: str, wanted: Resolution
) -> None:
    code = wanted.result_code or (RESOLVED_FAILED if wanted.state == "failed" else None)
    changes = [late_changes.Change(seq, wanted.state, code, note=wanted.note) for seq in seqs]
    await locks.lock_execution(transaction, execution_id)
    await late_changes.apply(transaction, execution_id, changes, "operator", actor)
