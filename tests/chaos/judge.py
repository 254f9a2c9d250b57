"""The seven promises, by the bank's books. Each function gives the number of violations."""

from collections import Counter, defaultdict
from math import ceil

from tests.chaos.bank import execution_of
from tests.chaos.site import NODES

THREADS = 12


def twice(run):
    return sum(times > 1 for times in Counter(run.bank.numbers()).values())


def lost(run):
    succeeded = {line["seq"] for line in run.lines if line["state"] == "succeeded"}
    return run.count - len(succeeded.intersection(run.bank.numbers()))


def excess_doubt(run):
    """Beyond the bank's own: one call per thread of a node that was killed or frozen, or of all at a hold."""
    spoilt, by_node, excuses = Counter(run.bank.spoilt), Counter(), run.excuses
    for line in run.operator.doubts:
        spoilt[line["seq"]] -= 1
        by_node[line["node"]] += spoilt[line["seq"]] < 0
    # One other node may have been away, with its threads spread over the rest.
    most_threads = ceil(THREADS / (NODES - 1))
    size = run.variety.records_in_call
    unexplained = sum(
        max(0, doubts - excuses.crashes[node] * most_threads * size) for node, doubts in by_node.items()
    )
    return max(0, unexplained - excuses.holds * THREADS * size) + excuses.needless_holds


def out_of_order(run):
    last, faults = defaultdict(int), 0
    # Order means the order of sending, so a key goes on behind an accepted record that fails later.
    waived = {call.n for call in run.bank.refused + run.bank.returned} if run.variety.late else ()
    for call in (call for call in run.bank.posted if call.n not in waived):
        faults += call.n < last[call.record["key"]]
        last[call.record["key"]] = call.n
    return faults if run.variety.sequential else 0


def over_threads(run):
    return max(0, run.bank.arrivals.most_open - THREADS)


def over_rate(run):
    """A second may hold 5% more calls, and one more for each node."""
    if not run.variety.max_rate:
        return 0
    busiest = run.bank.arrivals.busiest_second(before=run.unleashed_at)
    return max(0, busiest - int(run.variety.max_rate * 1.05) - NODES)


def stuck(run):
    return int(run.operator.stuck is not None)


def misreported(run):
    """In any round: a success, failure or return that is not in the books, or a result never learnt."""
    posted = set(run.bank.numbers())
    refused = {(execution_of(call), call.n) for call in run.bank.refused}
    returned = {(execution_of(call), call.n) for call in run.bank.returned}
    return sum(
        (line["state"] == "succeeded" and line["seq"] not in posted)
        or (line["state"] == "failed" and (line["execution_id"], line["seq"]) not in refused)
        or (line["state"] == "returned" and (line["execution_id"], line["seq"]) not in returned)
        or line["state"] == "accepted"
        for line in run.lines
    )


def not_returned(run):
    """For an undo: the originals that do not show whether the bank has taken them back."""
    if not run.originals:
        return 0
    lines = run.operator.export(f"/results/{run.originals['id']}/records?state=returned")
    return len({line["seq"] for line in lines} ^ set(run.bank.numbers()))


CHECKS = (twice, lost, excess_doubt, out_of_order, over_threads, over_rate, stuck, misreported, not_returned)
BROKEN_PROMISES = tuple(check.__name__ for check in CHECKS)
