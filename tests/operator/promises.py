"""What must hold after each step. The bank's books are the judge."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from decimal import Decimal

from centercut_shared.contracts.results import OPEN_STATES, PRESENT_STATES
from tests.operator.bank import Payment
from tests.operator.night import moving_due_or_listed
from tests.operator.office import ACTIVE, RESUMABLE, THREADS, require


def check(office):
    """What centercut shows is compared with the books only if nothing moved while it was read."""
    executions, paid = office.executions(), office.bank.paid
    for promise in (
        none_twice,
        none_withdrawn,
        none_after_a_cancel,
        in_order,
        within_bounds,
        moving_due_or_listed,
    ):
        promise(office, executions)
    if any(each["status"] in ACTIVE for each in executions):
        return
    office.read_all_lines()
    totals = office.system.get("/results", job_id=office.job)
    view = View(
        office, executions, totals["items"], totals["dates"], office.attention(with_acknowledged=True), paid
    )
    if (office.executions(), office.bank.paid) == (executions, paid):
        for promise in (
            states_agree,
            corrections_agree,
            totals_agree,
            days_agree,
            unpaid_in_sight,
            mistakes_in_sight,
        ):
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
    calls = Counter(map(_execution_of, office.bank.calls))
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
    days: list
    attention: list
    paid: Counter

    def __post_init__(self):
        self.acceptance = {each["acceptance_no"]: each for each in self.acceptances}
        # For each payment its export lines, the oldest first, each with its acceptance.
        self.lines = defaultdict(list)
        for number, lines in self.office.lines.items():
            for line in lines:
                self.lines[Payment.of(line["record"])].append(line | {"acceptance": self.acceptance[number]})

    def own_lines(self, payment):
        """Without those that only show the state of a correction."""
        return [line for line in self.lines[payment] if not line["corrected_in"]]

    def times_succeeded(self, payment):
        return sum(line["state"] == "succeeded" for line in self.own_lines(payment))

    def is_unknown(self, payment):
        """Whether the ledger cannot know yet, or has said that it could not take, what became of it."""
        office, lines = self.office, self.own_lines(payment)
        is_stopped = any(line["acceptance"]["status"] in RESUMABLE for line in lines[-1:])
        is_set_aside = payment in office.rows_ever_refused and is_stopped
        is_in_doubt = any(line["state"] == "in_doubt" for line in lines)
        return is_set_aside or is_in_doubt or payment in office.misjudged | office.not_stored


def states_agree(view):
    for payment, lines in view.lines.items():
        shown, times = view.times_succeeded(payment), view.paid[payment]
        least = 0 if view.is_unknown(payment) else min(times, 1)
        states = [line["state"] for line in lines]
        require(least <= shown <= times, f"{payment} is shown as {states}, and was applied {times} times")


def corrections_agree(view):
    """A corrected record shows the state and the values of a record that is not corrected."""
    if view.office.done["erased"] or any(each["purged"] for each in view.acceptances):
        return
    for payment, lines in view.lines.items():
        own = [(line["state"], line["record"]) for line in view.own_lines(payment)]
        for line in lines:
            require(
                (line["state"], line["record"]) in own, f"{payment} is {line['state']}, and stands as {own}"
            )


def totals_agree(view):
    for counts in (each["counts"] for each in (*view.executions, *view.acceptances, *view.days)):
        adds_up = sum(counts.values()) == 2 * counts["total"] and min(counts.values()) >= 0
        require(adds_up, f"these counts do not add up: {counts}")
    for number, lines in view.office.lines.items():
        totals, listed = view.acceptance[number], Counter(line["state"] for line in lines)
        # The lines of a purged acceptance are as last seen, and its corrections go on.
        if totals["purged"] and (totals["corrected"] or any(line["corrected_in"] for line in lines)):
            continue
        is_same = all(totals["counts"][state] == listed[state] for state in PRESENT_STATES)
        require(is_same, f"acceptance {number} counts {totals['counts']}, and lists {dict(listed)}")
        if not (totals["purged"] or _is_cancelled(view, number)):
            left = sum(line["state"] in OPEN_STATES and not line["corrected_in"] for line in lines)
            is_same = left == totals["open_failures"]
            require(
                is_same, f"acceptance {number} has {left} open failures, and counts {totals['open_failures']}"
            )


def _is_cancelled(view, number):
    return any(each["status"] == "cancelled" for each in view.executions if each["acceptance_no"] == number)


def days_agree(view):
    """The rounds count each success once, and so does a day that has both an original and its correction."""
    books = Counter(view.paid)
    for payment in view.lines:
        if view.is_unknown(payment) or payment in view.office.sent_too_soon:
            books[payment] = view.times_succeeded(payment)
    in_rounds = sum(each["counts"]["succeeded"] for each in view.executions)
    require(in_rounds == books.total(), f"the rounds say {in_rounds}, and the bank's books {books.total()}")
    if len(view.days) == 1:
        shown = view.days[0]["counts"]["succeeded"], Decimal(view.days[0]["amounts"]["succeeded"])
        expected = books.total(), sum(payment.amount for payment in books.elements())
        require(shown == expected, f"the day's totals say {shown}, and the bank's books {expected}")


def unpaid_in_sight(view):
    """Each unpaid payment is in attention, was acknowledged or given up, or waits for its start."""
    office = view.office
    acceptance_of = {each["id"]: each["acceptance_no"] for each in view.executions}
    listed = {acceptance_of.get(item["execution_id"]) for item in view.attention}
    for payment in view.lines:
        if view.paid[payment] or payment in office.withdrawn:
            continue
        # To cancel a correction is not to give up its original.
        kept = [
            x for x in view.own_lines(payment) if not _is_cancelled(view, x["acceptance"]["acceptance_no"])
        ]
        if not kept:
            continue
        acceptance, number = kept[-1]["acceptance"], kept[-1]["acceptance"]["acceptance_no"]
        is_in_sight = number in listed or acceptance["status"] == "registered"
        require(
            acceptance["purged"] or is_in_sight, f"{payment} of acceptance {number} is unpaid, and in no list"
        )


def mistakes_in_sight(view):
    causes = {item["cause"] for item in view.attention if item["kind"] == "contradicted"}
    twice = sorted(view.office.sent_too_soon)
    require(not twice or "sent_again" in causes, f"nobody is told that {twice} went twice")
    require(
        not causes or view.office.done["misjudge"], f"{causes} is listed, though nobody misjudged a doubt"
    )
