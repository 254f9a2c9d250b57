"""Where the routes of an execution's life cross, and a record could go twice."""

import pytest

from tests.access.people import bearer
from tests.approval.desk import Desk, debits
from tests.harness.receiver import APPLY_AND_CUT, numbered, reply


@pytest.mark.parametrize(
    ("of_service", "of_job", "is_sent_again"),
    [
        ({"timeout_s": 5}, {"threads": 2}, True),
        ({"headers": {"X-Tenant": "B"}}, {}, False),
        ({"headers": {}}, {}, False),
        ({}, {"exec_param": {"tenant": "B"}}, False),
    ],
)
def test_a_doubt_is_sent_again_only_to_the_same_destination(
    system, receiver, of_service, of_job, is_sent_again
):
    receiver.behave = lambda call: APPLY_AND_CUT
    job = system.define(receiver.url, {"idempotent": True, "headers": {"X-Tenant": "A"}})
    stopped = system.run(job, numbered(1))
    before, receiver.behave = len(receiver.calls), lambda call: None

    system.redefine(f"/online-services/{job}", **of_service)
    system.redefine(f"/jobs/{job}", **of_job)
    assert system.resume(stopped["id"])["counts"]["in_doubt"] == (not is_sent_again)
    assert len(receiver.calls) == before + is_sent_again


def test_no_way_of_giving_up_a_file_forgets_an_outcome_that_was_set_aside(new_system, receiver):
    system = new_system(nodes=1)
    desk = Desk(system, receiver, threads=1, total_rounds=2)
    receiver.behave = lambda call: reply(422, "LATER") if len(receiver.calls) == 1 else None
    first = desk.register(debits(1, 2))
    desk.approve()
    system.wait(system.start(desk.job))
    second = system.post(f"/executions/{first}/reregister")["id"]
    system.sql(f"ALTER TABLE outcomes ADD CONSTRAINT in_the_way CHECK (execution_id <> {second})")
    assert system.wait(system.start(desk.job))["reason_code"] == "outcome_refused"

    rejection = {"headers": bearer(desk.checker["token"]), "body": {"note": "wrong file"}}
    refusals = [system.post(f"/executions/{round_}/cancel", expect=409) for round_ in (first, second)]
    refusals.append(system.post(f"{desk.path()}/reject", **rejection, expect=409))
    assert {refusal["code"] for refusal in refusals} == {"outcome_refused"}

    system.sql("ALTER TABLE outcomes DROP CONSTRAINT in_the_way")
    system.post(f"{desk.path()}/reject", **rejection)
    rejected = system.execution(second)
    assert (rejected["reason_code"], rejected["counts"]["succeeded"]) == ("rejected", 1)
