"""The steps of a bank whose results come later, or whose refusals are unclear."""

from tests.harness.waiting import until
from tests.operator import files, repairs
from tests.operator.bank import LATER, UNCLEAR
from tests.operator.office import require
from tests.operator.steps import step


def _all_is_sound(office):
    return not (office.frozen or office.rows_refused)


def _send_with(office, moods):
    """Sends what waits, or else a new file, while the bank is in these moods for all that it has not paid."""
    office.wait()
    if not any(each["status"] == "registered" for each in office.executions()):
        files.upload_a_new_file(office)
    before = {payment: office.bank.moods[payment] for payment in office.unpaid()}
    for payment in before:
        office.bank.moods[payment] = [office.chance.choice(moods)]
    repairs.go_on(office)
    office.wait()
    until(lambda: not any(each["counts"]["accepted"] for each in office.executions()))
    office.wait()
    office.bank.moods.update(before)


@step(1.5, _all_is_sound)
def send_while_results_come_later(office):
    office.tell("the bank takes payments as pending, and later pays, fails or returns them")
    _send_with(office, LATER)
    office.done["late results"] += office.bank.questions > 0


@step(1, _all_is_sound)
def send_while_refusals_are_unclear(office):
    office.tell("the bank refuses in words that no rule knows")
    path = f"/online-services/{office.job}"
    office.system.redefine(path, replies=[])
    _send_with(office, [UNCLEAR, None])
    stopped = [each["id"] for each in office.executions() if each["reason_code"] == "unclear_replies"]
    # Otherwise they are left to the books, like any other doubt.
    if not stopped or office.chance.random() < 0.3:
        return
    if kinds := office.system.get(f"/executions/{stopped[-1]}/unclear-replies")["items"]:
        office.tell("the proposed rule is added")
        office.system.redefine(path, replies=[kind["rule_to_add"] for kind in kinds])
        if office.ask("resume with a new rule", f"/executions/{stopped[-1]}/resume").is_success:
            office.wait()
            codes = {line["error_code"] for line in office.system.export(stopped[-1], state="in_doubt")}
            require("UNCLEAR_REPLY" not in codes, f"execution {stopped[-1]} did not judge its replies again")
