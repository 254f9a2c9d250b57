"""The steps of whoever runs the job: remedies, and the same calls by hand at any time."""

from functools import partial

from tests.operator.bank import Payment
from tests.operator.office import ACTIVE, RESUMABLE, WAITING
from tests.operator.steps import step


def remedies_of_executions(office):
    ids = [each["id"] for each in office.executions() if each["status"] not in ACTIVE]
    return [office.system.execution(each)["remedies"] for each in ids]


def remedies_in_attention(office):
    return [item["remedies"] for item in office.attention()]


def all_of(source, office):
    return [remedy for remedies in source(office) for remedy in remedies]


@step(14)
def follow_a_remedy(office):
    office.wait()
    source = office.chance.choice([remedies_of_executions, remedies_in_attention])
    if offers := [each for each in source(office) if each] or [*filter(None, remedies_of_executions(office))]:
        office.follow(office.favourite(office.chance.choice(offers)), partial(all_of, source, office))


def follow_the_first_of(office, *actions):
    """Says whether any of these was on offer."""
    offered_now = partial(all_of, remedies_of_executions, office)
    if remedy := next((each for each in offered_now() if each["action"] in actions), None):
        office.follow(remedy, offered_now)
    return remedy is not None


def go_on(office):
    """Gets something running, if centercut offers a way. Says whether it did."""
    office.wait()
    for _ in range(3):
        if follow_the_first_of(office, "start", "resume"):
            return True
        if not follow_the_first_of(office, "approve", "reregister"):
            break
    return False


@step(4)
def start_or_resume(office):
    execution, trial = office.pick(*WAITING), {"stop_after": office.chance.choice([None, None, 1, 3])}
    if execution["status"] == "registered":
        which = {"job_id": office.job, "acceptance_no": execution["acceptance_no"]}
        office.try_with_remedy("start", "/executions", which | trial)
    else:
        office.try_with_remedy("resume", f"/executions/{execution['id']}/resume", trial)


@step(2)
def interrupt_a_run(office):
    if go_on(office):
        deed = office.chance.choice(["stop", "stop", "cancel"])
        office.ask(deed, f"/executions/{office.pick(*ACTIVE)['id']}/{deed}")


def doubts(office):
    """Each with its execution's id and its payment."""
    return [
        (execution["id"], line, Payment.of(line["record"]))
        for execution in office.executions()
        if execution["counts"]["in_doubt"]
        for line in office.system.export(execution["id"], state="in_doubt")
    ]


def resolve(office, execution_id, line, state):
    decision = {"state": state, "records": [line["seq"]]}
    deed = f"resolve as {state}"
    return office.ask(deed, f"/executions/{execution_id}/resolve", decision).is_success


@step(4)
def resolve_by_the_books(office, otherwise=None):
    """A frozen node's doubts are left, as the manual says."""
    otherwise = otherwise or office.chance.choice(["pending", "failed"])
    office.wait()
    for execution_id, line, payment in doubts(office):
        if payment in office.bank.paid:
            resolve(office, execution_id, line, "succeeded")
        elif not (office.frozen and line["error_code"] == "NODE_LOST"):
            # A cancelled execution takes no pending record.
            _ = resolve(office, execution_id, line, otherwise) or resolve(
                office, execution_id, line, "failed"
            )


@step(1)
def reconcile(office):
    options = {"file": office.statement(), "params": {"match": "payee", "apply": True}}
    office.ask("reconcile", f"{office.path_of(office.pick(*RESUMABLE))}/reconcile", **options)


@step(3, when=lambda office: office.unpaid())
def skip_what_a_customer_has_cancelled(office):
    payment = office.chance.choice(office.unpaid())
    choice = {"state": "failed", "where": {"payee": repr(payment)}, "only_pending": True}
    if office.ask("skip", f"/executions/{office.pick(*WAITING)['id']}/resolve", choice).is_success:
        office.withdrawn[payment] = office.bank.paid[payment]


@step(2)
def reregister(office):
    """To name the skipped records is to say that their customers want them after all."""
    choice = office.chance.choice([None, {"error_codes": ["SKIPPED"]}])
    path = f"/executions/{office.pick('processing_error')['id']}/reregister"
    answer = office.try_with_remedy("reregister", path, choice)
    if answer.is_success and choice:
        for line in office.system.export(answer.json()["id"]):
            office.withdrawn.pop(Payment.of(line["record"]), None)


@step(1)
def cancel(office):
    office.try_with_remedy("cancel", f"/executions/{office.pick(*WAITING)['id']}/cancel")


@step(1, when=lambda office: office.needs_approval)
def reject(office):
    path = f"{office.path_of(office.pick(*RESUMABLE))}/reject"
    office.try_with_remedy("reject", path, {"note": "the wrong file"}, by="checker")


@step(6, when=lambda office: office.rows_refused)
def give_up_a_run_that_has_broken_down(office):
    """Tries each way to be rid of it."""
    office.wait()
    for execution in office.executions():
        if execution["status"] == "abnormal_termination":
            office.ask("cancel", f"/executions/{execution['id']}/cancel")
            path = f"{office.path_of(execution)}/reject"
            office.ask("reject", path, {"note": "it broke down"}, by="checker")


@step(2)
def purge(office):
    office.wait()
    execution = office.pick("processing_completed", "processing_error", "cancelled")
    office.read_all_lines()
    office.try_with_remedy("purge", f"{office.path_of(execution)}/records", method="DELETE", by="admin")


@step(1)
def acknowledge(office):
    if items := office.attention():
        office.ask("acknowledge", f"/attention/{office.chance.choice(items)['id']}/acknowledge", or_gone=True)
