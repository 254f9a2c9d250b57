"""The seven promises. Each check yields what breaks one: the bank's books against what the ledger said."""

import json
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from math import inf

from tests.simulation.bank import UNCLEAR, records_of
from tests.simulation.network import Refused, Reply

_RECEIPT = re.compile(r'"receipt": (\d+)')
# The database's clock has microseconds.
_ROUNDING_S = 1e-5


def twice(evidence):
    yield from _accepted_sent_again(evidence)
    for n, times in evidence.bank.times_posted.items():
        if times > 1:
            yield f"record {n} was posted {times} times"


def _accepted_sent_again(evidence):
    """Unless the database forgot, no sound node sends a record in a round in which it is accepted."""
    since = {
        (row["execution_id"], row["seq"]): row["at"] for row in evidence.states if row["state"] == "accepted"
    }
    for request in () if evidence.world.failovers else evidence.bank.sent:
        for n in records_of(request):
            at = since.get((int(request.headers["x-centercut-execution"]), n), inf)
            if request.sent_at > at and not request.is_copy and not request.caller.troubles:
                yield f"record {n} was accepted at {at}, and sent again at {request.sent_at:.6f}"


def lost(evidence):
    yield from _dropped_answers(evidence)
    if not evidence.executions:
        return
    states = defaultdict(list)
    for row in evidence.outcomes:
        states[row["seq"]] += [] if row["moved"] else [row["state"]]
    for n in range(1, evidence.scenario.records + 1):
        unposted = [["failed"], ["returned"]] if n in evidence.bank.returned else [["failed"]]
        if states[n] not in ([["succeeded"]] if evidence.bank.times_posted.get(n) else unposted):
            yield f"record {n} ends as {states[n]}, with {evidence.bank.times_posted.get(n, 0)} postings"
    for execution in evidence.executions:
        rows = Counter(row["state"] for row in evidence.outcomes if row["execution_id"] == execution["id"])
        if Counter(execution["counts"]) != rows + Counter(total=rows.total()):
            yield f"execution {execution['id']} counts {execution['counts']}, but has {dict(rows)}"


def _dropped_answers(evidence):
    """Each receipt that a node has read is in the ledger, unless it died with its thread."""
    texts = [row["response"] or "" for row in evidence.states] + [row["note"] for row in evidence.notes]
    stored, dropped = set(_RECEIPT.findall(" ".join(texts))), defaultdict(list)
    for request in evidence.bank.sent:
        if isinstance(request.heard, Reply) and set(_RECEIPT.findall(request.heard.body.decode())) - stored:
            dropped[request.caller].append(records_of(request))
    for process, records in dropped.items():
        if len(records) > evidence.scenario.job["threads"] * process.was_killed:
            yield f"{process.name} dropped its answers for records {records}"


def excess_doubt(evidence):
    """A doubt needs a call that got no clear answer, or a thread of a node that had lost the database."""
    excuses = Counter(
        (int(request.headers["x-centercut-execution"]), n)
        for request in evidence.bank.sent
        for n in _left_unclear(request)
    )
    processes = {process.name: process for process in evidence.world.processes}
    for lease in evidence.leases:
        silent_from = (lease["beat_at"] or inf) - evidence.scenario.lease_s
        troubles = processes[lease["process"]].troubles
        is_held = any(hold["written_by"] == lease["ended_by"] for hold in evidence.holds)
        if is_held or any(begin <= lease["ended_at"] and end >= silent_from for begin, end in troubles):
            calls = min(lease["lanes"], evidence.scenario.job["threads"])
            excuses[lease["ended_by"], lease["name"]] += calls * evidence.scenario.batch_size
    for row in evidence.states:
        if row["state"] == "in_doubt" and not _was_forgotten_refusal(evidence, row):
            is_rescued = row["error_code"] == "NODE_LOST"
            excuse = (row["written_by"], row["node"]) if is_rescued else (row["execution_id"], row["seq"])
            excuses[excuse] -= 1
            if excuses[excuse] < 0:
                yield f"record {row['seq']} is in doubt at {row['at']} ({row['error_code']}, {row['node']})"


def _was_forgotten_refusal(evidence, row):
    is_refused = (each.n == row["seq"] and each.at <= row["at"] for each in evidence.bank.refusals)
    return row["error_code"] in ("OUTCOME_FORGOTTEN", "RESOLVED_FAILED") and any(is_refused)


def _left_unclear(request):
    """The records of a call that got no clear answer."""
    heard = request.heard
    if isinstance(heard, Reply) and heard.status == 207:
        return set(records_of(request)) - {int(result["n"]) for result in json.loads(heard.body)}
    if isinstance(heard, Reply) and heard.body.startswith(UNCLEAR[:19]):
        return records_of(request)
    is_unclear = (
        heard.status in (409, 500, 503) if isinstance(heard, Reply) else not isinstance(heard, Refused)
    )
    return records_of(request) if is_unclear else []


def out_of_order(evidence):
    """But for a record whose last round the database forgot, and which the operator gave another."""
    last, waived = {}, {row["seq"] for row in evidence.states if row["error_code"] == "RESOLVED_FAILED"}
    waived |= evidence.bank.refused_late  # Order means the order of sending.
    for posting in evidence.bank.postings if "sequence_key" in evidence.scenario.job else ():
        if posting.n < last.get(posting.key, 0) and posting.n not in waived:
            yield f"record {posting.n} was posted after {last[posting.key]}, at {posting.at:.6f}"
        last[posting.key] = max(posting.n, last.get(posting.key, 0))


def out_of_bounds(evidence):
    yield from _too_many(evidence)
    if max_rate := evidence.scenario.job["max_rate"]:
        # By when they left, since the network may hold calls back and deliver them together.
        times = [request.sent_at for request in evidence.bank.sent if not request.url.endswith("health")]
        calls, at = max(
            ((bisect_left(times, at + 1) - index, at) for index, at in enumerate(times)), default=(0, 0)
        )
        if calls > max_rate * 1.05 + evidence.scenario.nodes:
            yield f"{calls} calls in the second from {at:.6f}"


def _too_many(evidence):
    """A call counts until the bank has answered, the node has given it up, or the node has lost its lease."""
    changes = []
    for visit in evidence.bank.visits:
        request = visit.request
        leases = (lease["ended_at"] for lease in evidence.leases if lease["process"] == request.caller.name)
        lost_at = next((at for at in leases if at >= request.sent_at), inf)
        if (
            not request.is_copy
            and (end := min(visit.answered_at, request.given_up_at, lost_at)) > visit.arrived_at
        ):
            changes += [(visit.arrived_at, 1), (end, -1)]
    calls = 0
    for at, change in sorted(changes):
        calls += change
        if calls > evidence.scenario.job["threads"]:
            yield f"{calls} calls in flight at {at:.6f}"
            return


def stuck(evidence):
    yield from evidence.stuck
    for hold in evidence.holds:
        if not any(failover.at <= hold["at"] for failover in evidence.world.failovers):
            yield f"all work was held at {hold['at']}, though the database had not failed over"


def _originals_misreported(evidence):
    """Once an undo has ended, exactly the originals that the bank has taken back are returned."""
    for row in evidence.originals if evidence.executions else ():
        if (row["state"] == "returned") != bool(evidence.bank.times_posted.get(row["seq"])):
            yield f"original {row['seq']} is {row['state']}, which its undo does not bear out"


def misreported(evidence):
    yield from _originals_misreported(evidence)
    posted_at = {posting.n: posting.at for posting in reversed(evidence.bank.postings)}
    refused_at = {(each.execution_id, each.n): each.at for each in reversed(evidence.bank.refusals)}
    posted_in = {(posting.execution_id, posting.n) for posting in evidence.bank.postings}
    for row in evidence.states:
        at, record = row["at"] + _ROUNDING_S, (row["execution_id"], row["seq"])
        if row["state"] == "succeeded" and posted_at.get(row["seq"], inf) > at:
            yield f"record {row['seq']} succeeded at {row['at']}, with no posting"
        if row["state"] == "returned" and row["seq"] not in evidence.bank.returned:
            yield f"record {row['seq']} was returned at {row['at']}, but not by the bank"
        if row["state"] != "failed" or _was_forgotten_refusal(evidence, row):
            continue
        is_forgotten = any(
            each.remembers_until <= at <= each.at + 2 * _ROUNDING_S for each in evidence.world.failovers
        )
        if refused_at.get(record, inf) > at or (record in posted_in and not is_forgotten):
            yield f"record {row['seq']} failed at {row['at']}, though it was posted or never refused"


PROMISES = (twice, lost, excess_doubt, out_of_order, out_of_bounds, stuck, misreported)


def broken_promises(evidence):
    return {check.__name__: found for check in PROMISES if (found := list(check(evidence)))}
