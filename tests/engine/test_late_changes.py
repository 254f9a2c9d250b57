"""Accepted records, their results and their returns, as an operator or a webhook handler reports them."""

import pytest
from aiohttp import web

from tests.harness.waiting import until

SERVICE = {"capture": {"id": "/id"}}


def payouts(count):
    return [{"n": n, "key": "one", "amount": f"{n}.50"} for n in range(1, count + 1)]


def accept(receiver):
    receiver.behave = lambda call: web.json_response({"id": f"po_{len(receiver.calls)}"}, status=202)


@pytest.fixture
def sent(system, receiver):
    """The id of a round whose five records, all of one key, were accepted."""
    accept(receiver)
    job = {"sequence_key": "key", "amount_field": "amount", "total_rounds": 3, "division": "sequential"}
    execution = system.run(system.define(receiver.url, SERVICE, **job), payouts(5))
    assert (execution["status"], execution["counts"]["accepted"]) == ("processing_completed", 5)
    return execution["id"]


def hear(system, execution_id, payout, state, expect=200, **more):
    body = {"state": state, "where": {"captured:id": payout}, **more}
    return system.post(f"/executions/{execution_id}/resolve", body, expect=expect)


def test_results_change_the_counts_and_reopen_nothing(system, receiver, sent):
    hear(system, sent, "po_1", "succeeded")
    hear(system, sent, "po_2", "failed", result_code="CLOSED")
    hear(system, sent, "po_3", "succeeded")
    execution = hear(system, sent, "po_3", "returned", result_code="R01", note="by the payee's bank")

    assert execution["status"] == "processing_completed"
    counts = {"total": 5, "accepted": 2, "succeeded": 1, "failed": 1, "returned": 1}
    assert {state: count for state, count in execution["counts"].items() if count} == counts
    amounts = system.get(f"/results/{sent}")["amounts"]
    assert (amounts["accepted"], amounts["returned"], amounts["pending"]) == ("10.00", "3.50", "0.00")
    (line,) = system.export(sent, state="returned")
    assert (line["seq"], line["error_code"], line["captured"]) == (3, "R01", {"id": "po_3"})
    assert [note["state"] for note in line["notes"]] == ["succeeded", "returned"]
    assert [line["seq"] for line in system.export(sent, state="accepted")] == [4, 5]

    def listed():
        items = system.get("/attention", job_id=execution["job_id"])["items"]
        return [(item["kind"], item["records"]) for item in items if item["kind"] != "completed"]

    until(lambda: listed() == [("failed_records", 2)])
    receiver.assert_each_once(range(1, 6))


def test_news_that_comes_twice_late_or_for_another_payment_changes_nothing(system, sent):
    hear(system, sent, "po_1", "returned")
    assert hear(system, sent, "po_1", "returned", 409)["code"] == "already_settled"
    assert hear(system, sent, "po_1", "succeeded", 409)["code"] == "already_settled"
    assert hear(system, sent, "po_9", "succeeded", 409)["code"] == "no_such_records"
    system.post(
        f"/executions/{sent}/resolve", {"state": "failed", "where": {"captured:di": "po_2"}}, expect=422
    )
    for body in ({"state": "failed", "all": True}, {"state": "pending", "records": [2]}):
        system.post(f"/executions/{sent}/resolve", body, expect=409)
    assert system.execution(sent)["counts"]["accepted"] == 4

    rest = {"state": "succeeded", "all": True, "only_accepted": True}
    assert system.post(f"/executions/{sent}/resolve", rest)["counts"]["succeeded"] == 4
    hear(system, sent, "po_2", "failed", 409)


def test_a_returned_record_goes_again_only_by_its_number(system, receiver, sent):
    hear(system, sent, "po_5", "returned")
    for choice, status in ({}, 409), ({"error_codes": ["RETURNED"]}, 409), ({"records": [4]}, 422):
        system.post(f"/executions/{sent}/reregister", choice, expect=status)
    again = system.post(f"/executions/{sent}/reregister", {"records": [5], "start": True})["id"]
    assert system.wait(again)["counts"]["accepted"] == 1

    # News of the first payout says nothing of the second.
    hear(system, sent, "po_5", "returned", 409, all_rounds=True)
    hear(system, sent, "po_6", "succeeded", all_rounds=True)
    assert system.execution(again)["counts"]["succeeded"] == 1
    assert receiver.numbers() == [1, 2, 3, 4, 5, 5]


def test_a_result_may_come_while_the_round_runs(system, receiver):
    accept(receiver)
    job_id = system.define(
        receiver.url, SERVICE, threads=1, max_rate=5, error_handling="automatic", total_rounds=2
    )
    system.register(job_id, payouts(30))
    execution_id = system.start(job_id)
    until(lambda: system.execution(execution_id)["counts"]["accepted"])
    assert hear(system, execution_id, "po_1", "returned")["status"] == "running"
    system.call("PATCH", f"/executions/{execution_id}", {"max_rate": None})

    ended = system.wait(execution_id)
    assert (ended["status"], ended["next_round_at"]) == ("processing_error", None)
    receiver.assert_each_once(range(1, 31))
