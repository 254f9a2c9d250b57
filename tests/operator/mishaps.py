"""The steps that happen to the operator: the bank's moods, a database that refuses, a node that freezes."""

import signal
from contextlib import suppress

from tests.harness.waiting import until
from tests.operator import repairs
from tests.operator.bank import Payment
from tests.operator.office import ACTIVE
from tests.operator.steps import step

_LANES_AT_WORK = "SELECT o.name FROM lanes l JOIN owners o ON o.id = l.owner_id"
_LATE_NOTES = "SELECT count(*) FROM outcome_notes WHERE source = 'late'"


def some_unpaid(office):
    unpaid = office.unpaid()
    return office.chance.sample(unpaid, min(len(unpaid), office.chance.randint(1, 3)))


@step(2)
def have_the_bank_refuse(office):
    for payment in some_unpaid(office):
        office.bank.refuse(payment)
        office.tell(f"the bank will refuse {payment}")


@step(2)
def have_the_bank_hang_up(office):
    for payment in some_unpaid(office):
        applies = office.chance.random() < 0.6
        office.bank.cut(payment, applies=applies)
        office.tell(f"the bank will hang up on {payment}, {'after' if applies else 'without'} applying it")


@step(3, when=lambda office: office.bank.is_idempotent or office.needs_approval)
def change_a_header(office):
    tenant = str(next(office.numbers))
    office.system.redefine(f"/online-services/{office.job}", headers={"X-Tenant": tenant})
    office.tell(f"the header X-Tenant becomes {tenant}")
    office.done["change a header"] += 1


@step(2, when=lambda office: office.unpaid() and not office.rows_refused and not office.frozen)
def have_the_database_refuse_a_success(office):
    """As a constraint would that someone has added."""
    office.wait()
    office.rows_refused = set(some_unpaid(office))
    office.rows_ever_refused |= office.rows_refused
    amounts = ", ".join(str(payment.amount) for payment in office.rows_refused)
    check = f"NOT (amount IN ({amounts}) AND http_status = 200)"
    office.system.sql(f"ALTER TABLE outcomes ADD CONSTRAINT in_the_way CHECK ({check}) NOT VALID")
    office.tell(f"the database refuses the success of {sorted(office.rows_refused)}")
    repairs.go_on(office)


@step(4, when=lambda office: office.rows_refused)
def mend_the_database(office):
    office.system.sql("ALTER TABLE outcomes DROP CONSTRAINT in_the_way")
    office.rows_refused = set()
    office.tell("the database is mended")


@step(3, when=lambda office: office.unpaid() and not office.rows_refused and not office.frozen)
def freeze_a_node_during_its_calls(office):
    system, receiver = office.system, office.bank.receiver
    office.wait()
    office.bank.stop_hanging_up()  # Or the node would wake with no answer to report.
    receiver.hold()
    try:
        if repairs.go_on(office) and until(lambda: _freeze_one_that_waits(office), every=0.02) != "ended":
            # Spares the seed the wait for its lease to run out.
            system.sql("UPDATE owners SET beat_at = '-infinity' WHERE name = $1", office.frozen.name)
            office.tell(f"{office.frozen.name} freezes, and the bank then answers its calls")
            office.done["freeze"] += 1
    finally:
        receiver.release()
    office.wait()


def _freeze_one_that_waits(office):
    """Only while each thread is in a call, since a node does not know that its lease was cut short."""
    system, receiver = office.system, office.bank.receiver
    if not receiver.held:
        return all(each["status"] not in ACTIVE for each in office.executions()) and "ended"
    names = [row["name"] for row in system.sql(_LANES_AT_WORK)]
    if len(names) != receiver.held:
        return False
    node = next(node for node in system.nodes if node.name == min(names))
    node.signal(signal.SIGSTOP)
    if len(system.sql(_LANES_AT_WORK)) != len(names):
        node.signal(signal.SIGCONT)
        return False
    office.frozen, office.answers_kept = node, names.count(node.name)
    return True


@step(15, when=lambda office: office.frozen and not office.misjudged)
def take_a_frozen_nodes_doubts_for_unpaid(office):
    """The operator goes by a statement that does not list them yet."""
    office.wait()
    state = office.chance.choice(["pending", "pending", "failed"])
    for execution_id, line, payment in repairs.doubts(office):
        if line["error_code"] == "NODE_LOST" and repairs.resolve(office, execution_id, line, state):
            office.misjudged.add(payment)
            office.done["misjudge"] += 1


@step(12, when=lambda office: office.frozen)
def wake_the_node(office):
    system, node = office.system, office.frozen
    office.wait()
    office.sent_too_soon |= {payment for payment in office.misjudged if office.bank.paid[payment] > 1}
    notes = system.sql(_LATE_NOTES)[0][0]
    node.signal(signal.SIGCONT)
    office.frozen = None
    office.tell(f"{node.name} wakes")
    if not office.bank.is_idempotent:  # An answer that a resend has given meanwhile is not noted again.
        until(lambda: system.sql(_LATE_NOTES)[0][0] >= notes + office.answers_kept)
    until(lambda: system.get(f"/nodes/{node.name}")["available"])
    # A success is noted a moment before it has followed its record. The promises say if it never does.
    with suppress(AssertionError):
        until(lambda: _late_successes_are_shown(office), timeout=10)
    office.misjudged = set()


def _late_successes_are_shown(office):
    office.read_all_lines()
    lines = [line for lines in office.lines.values() for line in lines]
    shown = {Payment.of(line["record"]) for line in lines if line["state"] == "succeeded"}
    causes = {item["cause"] for item in office.attention(kind="contradicted", with_acknowledged=True)}
    if "not_stored" in causes:
        office.not_stored |= (office.misjudged & set(office.bank.paid)) - shown
    is_told = "sent_again" in causes or not office.sent_too_soon
    return is_told and office.misjudged & set(office.bank.paid) <= shown | office.not_stored
