"""The step of whoever finds that a file was wrong, and has a second job take its payments back."""

from tests.harness.receiver import APPLY_AND_CUT, CUT
from tests.harness.waiting import until
from tests.operator.bank import REFUSE, UNDO, Payment
from tests.operator.office import THREADS, require
from tests.operator.steps import step


def _books_are_clear(office):
    return office.bank.paid and not (office.frozen or office.rows_ever_refused or office.misjudged)


@step(1.5, _books_are_clear)
def undo_a_file(office):
    """The command is given again and again, while the bank refuses some undos and hangs up on others."""
    office.wait()
    chance, bank, undo = office.chance, office.bank, f"{office.job}-undo"
    office.system.put(f"/online-services/{undo}", {"url": bank.receiver.url + UNDO})
    fields = {"online_service": undo, "undoes": office.job, "threads": THREADS, "pace": "fixed"}
    office.system.put(f"/jobs/{undo}", {"name": undo, **fields})
    number = chance.choice(list(office.lines))
    picks = [{}, {"records": "1"}, {"where": f"key=k{chance.randrange(4)}"}]
    moods = {payment: bank.moods[payment] for payment in bank.paid}
    bank.moods |= {payment: [chance.choice([None, None, REFUSE, CUT, APPLY_AND_CUT])] for payment in moods}

    for _ in range(3):
        params = {"from": f"{office.job}/{number}", "again": chance.random() < 0.5, **chance.choice(picks)}
        answer = office.ask("undo", f"/jobs/{undo}/acceptances", params=params)
        if answer.is_success:
            _send(office, undo, number)

    bank.moods |= moods
    require(not bank.undone_in_vain, f"undone twice, or never paid: {bank.undone_in_vain}")


def _send(office, undo, number):
    """Sends the undo to its end, and waits until the originals show what the bank has done."""
    system, bank, before = office.system, office.bank, len(office.bank.taken_back)
    execution = system.wait(system.start(undo))
    undone = {Payment.of(call.record) for call in bank.taken_back[before:]}
    for line in system.export(execution["id"], state="in_doubt"):
        state = "succeeded" if Payment.of(line["record"]) in undone else "failed"
        system.post(f"/executions/{execution['id']}/resolve", {"state": state, "records": [line["seq"]]})
    if execution["status"] == "stopped":
        system.api.post(f"/executions/{execution['id']}/resume")
        system.wait(execution["id"])

    def returned():
        office.read_lines(number)
        return {Payment.of(line["record"]) for line in office.lines[number] if line["state"] == "returned"}

    until(lambda: returned() >= undone)
    if len(undone) > 1:
        _have_one_returned(office, execution["id"], returned)


def _have_one_returned(office, execution_id, returned):
    """The bank's webhook says that the last undo has bounced, so its payment stands again."""
    payment = Payment.of(office.bank.taken_back.pop().record)
    lines = office.system.export(execution_id, state="succeeded")
    seqs = [line["seq"] for line in lines if Payment.of(line["record"]) == payment]
    office.system.post(f"/executions/{execution_id}/resolve", {"state": "returned", "records": seqs})
    office.tell(f"the undo of {payment} is returned")
    office.done["return an undo"] += 1
    until(lambda: payment not in returned())
