"""A file that waits for a second person is listed and told, until it is decided."""

from tests.approval.desk import Desk, debits
from tests.attention.office import kinds
from tests.harness.receiver import reply


def test_a_waiting_file_is_told_and_told_again_when_its_approval_is_void(system, receiver, hook_of):
    desk = Desk(system, receiver)
    hook = hook_of(system, jobs=[desk.job])
    desk.register(debits(1, 2))
    item = hook.told("awaiting_approval", job_id=desk.job)
    assert (item["records"], item["amount"]) == (2, "3.20")
    assert item["link"] == f"{system.url}/admin{desk.path()}"
    desk.approve()
    assert kinds(system, desk.job) == []

    desk.change_service(method="PUT")
    advice = item["advice"].replace(
        "awaits approval by a second person", "awaits a new approval, since its destination has changed"
    )
    hook.told("awaiting_approval", job_id=desk.job, advice=advice)
    system.post(f"{desk.path()}/reject", {"note": "Not there."})
    assert kinds(system, desk.job) == []


def test_failures_are_listed_again_when_their_correction_is_rejected(system, receiver):
    desk = Desk(system, receiver, id_field="n")
    receiver.behave = lambda call: reply(400) if call.n > 1 else None
    desk.register(debits(1, 2, 3))
    desk.approve()
    system.wait(system.start(desk.job))

    def failures():
        listed = system.get("/attention", job_id=desk.job, kind="failed_records")["items"]
        return [item["records"] for item in listed]

    desk.register(debits(2, 3, 4))
    assert failures() == []
    system.post(f"{desk.path(2)}/reject", {"note": "The amounts are as they were."})
    assert failures() == [2]
    desk.register(debits(2))
    assert failures() == [1]
    desk.register(debits(3))
    assert failures() == []
