"""What must hold after each step. The bank's books are the judge."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from decimal import Decimal

from tests.operator.bank import Payment
from tests.operator.office import ACTIVE, RESUMABLE, THREADS, require

STATES = ("pending", "succeeded", "failed", "in_doubt", "held")


def check(office):
    """What centercut shows is compared with the books only if nothing moved while it was read."""
    executions, paid = office.executions(), office.bank.paid
    for promise in (none_twice, none_withdrawn, none_after_a_cancel, in_order, within_bounds):
        promise(office, executions)
    if any(each["status"] in ACTIVE for each in executions):
        return
    office.read_all_lines()
    view = View(office, executions, office.acceptances(), office.attention(with_acknowledged=True), paid)
    if (office.executions(), office.bank.paid) == (executions, paid):
        for promise in (states_agree, totals_agree, unpaid_in_sight, mistakes_in_sight):
            promise(view)
        office.done["compare with the books"] += 1


def none_twice(office, _):
    excused = office.sent_too_soon | office.misjudged
    twice = [payment for payment, times in office.bank.paid.items() if times > 1 + (payment in excused)]
    require(not twice, f"applied twice: {twice}")


def none_withdrawn(office, _):
    paid = office.bank.paid
    applied = [payment for payment, times in office.withdrawn.items() if paid[payment] > times]
    require(not applied, f"applied though withdrawn: {applied}")


def _execution_of(call):
    return int(call.headers["X-Centercut-Execution"])


def none_after_a_cancel(office, executions):
    calls = Counter(map(_execution_of, office.bank.receiver.calls))
    for each in (each["id"] for each in executions if each["status"] == "cancelled"):
        is_quiet = office.calls_at_cancel.setdefault(each, calls[each]) == calls[each]
        require(is_quiet, f"execution {each} made a call after its cancel")


def in_order(office, executions):
    """Within each acceptance. A payment that was taken for unpaid may have gone twice."""
    acceptance_of = {each["id"]: each["acceptance_no"] for each in executions}
    last = defaultdict(int)
    for call in office.bank.postings if office.by_key else ():
        payment, seq = Payment.of(call.record), int(call.headers["X-Centercut-Record"])
        lane = acceptance_of.get(_execution_of(call)), call.record["key"]
        is_excused = payment in office.sent_too_soon | office.misjudged
        require(seq > last[lane] or is_excused, f"{payment} was applied out of order")
        last[lane] = max(seq, last[lane])


def within_bounds(office, _):
    require(office.bank.receiver.most_in_flight <= THREADS, "more calls in flight than threads")


@dataclass
class View:
    """All that centercut shows at one quiet moment, and the books at that moment."""

    office: object
    executions: list
    acceptances: list
    attention: list
    paid: Counter

    def __post_init__(self):
        self.acceptance = {each["acceptance_no"]: each for each in self.acceptances}
        # For each payment its export lines, the oldest first, each with its acceptance.
        self.lines = defaultdict(list)
        for number, lines in self.office.lines.items():
            for line in lines:
                self.lines[Payment.of(line["record"])].append(line | {"acceptance": self.acceptance[number]})

    def times_succeeded(self, payment):
        return sum(line["state"] == "succeeded" for line in self.lines[payment])

    def is_unknown(self, payment):
        """Whether the ledger cannot know yet, or has said that it could not take, what became of it."""
        office, lines = self.office, self.lines[payment]
        is_set_aside = payment in office.rows_ever_refused and lines[-1]["acceptance"]["status"] in RESUMABLE
        is_in_doubt = any(line["state"] == "in_doubt" for line in lines)
        return is_set_aside or is_in_doubt or payment in office.misjudged | office.not_stored


def states_agree(view):
    for payment, lines in view.lines.items():
        shown, times = view.times_succeeded(payment), view.paid[payment]
        least = 0 if view.is_unknown(payment) else min(times, 1)
        states = [line["state"] for line in lines]
        require(least <= shown <= times, f"{payment} is shown as {states}, and was applied {times} times")


def totals_agree(view):
    for counts in (each["counts"] for each in (*view.executions, *view.acceptances)):
        adds_up = sum(counts[state] for state in STATES) == counts["total"] and min(counts.values()) >= 0
        require(adds_up, f"these counts do not add up: {counts}")
    for number, lines in view.office.lines.items():
        counts, listed = view.acceptance[number]["counts"], Counter(line["state"] for line in lines)
        is_same = all(counts[state] == listed[state] for state in STATES)
        require(is_same, f"acceptance {number} counts {counts}, and lists {dict(listed)}")
    books = Counter(view.paid)
    for payment in view.lines:
        if view.is_unknown(payment) or payment in view.office.sent_too_soon:
            books[payment] = view.times_succeeded(payment)
    expected = books.total(), sum(payment.amount for payment in books.elements())
    shown = (
        sum(each["counts"]["succeeded"] for each in view.acceptances),
        sum(Decimal(each["amounts"]["succeeded"]) for each in view.acceptances),
    )
    require(shown == expected, f"the totals say {shown}, and the bank's books {expected}")


def unpaid_in_sight(view):
    """Each unpaid payment is in attention, was acknowledged or given up, or waits for its start."""
    office = view.office
    acceptance_of = {each["id"]: each["acceptance_no"] for each in view.executions}
    listed = {acceptance_of.get(item["execution_id"]) for item in view.attention}
    cancelled = {each["acceptance_no"] for each in view.executions if each["status"] == "cancelled"}
    for payment, lines in view.lines.items():
        if view.paid[payment] or payment in office.withdrawn:
            continue
        line = lines[-1]
        if office.is_careless_with_files:  # To cancel a correction is not to give up its original.
            line = next((x for x in lines[::-1] if x["acceptance"]["acceptance_no"] not in cancelled), line)
        elif line["corrected_in"] and not office.has_ids:  # Another payment has taken its line in a copy.
            continue
        acceptance, number = line["acceptance"], line["acceptance"]["acceptance_no"]
        is_given_up = number in cancelled or acceptance["purged"]
        is_in_sight = number in listed or acceptance["status"] == "registered"
        require(is_given_up or is_in_sight, f"{payment} of acceptance {number} is unpaid, and in no list")


def mistakes_in_sight(view):
    causes = {item["cause"] for item in view.attention if item["kind"] == "contradicted"}
    twice = sorted(view.office.sent_too_soon)
    require(not twice or "sent_again" in causes, f"nobody is told that {twice} went twice")
    require(
        not causes or view.office.done["misjudge"], f"{causes} is listed, though nobody misjudged a doubt"
    )
