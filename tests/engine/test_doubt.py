"""Doubt is ended only by a success or by an operator."""

import asyncio
from collections import Counter

from tests.harness.receiver import APPLY_AND_CUT, CUT, apply_and_reply, numbered, reply
from tests.harness.waiting import until

BY_KEY = {"division": "sequential", "sequence_key": "key"}


def states(system, execution):
    return [line["state"] for line in system.export(execution["id"])]


def test_an_idempotent_service_gets_the_same_request_again(system, receiver):
    tries = Counter()
    answers = {1: [APPLY_AND_CUT, reply(200)], 2: [CUT, reply(429), CUT, None], 3: [CUT, reply(422, "DUP")]}

    def behave(call):
        tries[call.n] += 1
        return answers[call.n][tries[call.n] - 1] if call.n in answers else CUT

    receiver.behave = behave
    execution = system.run(system.define(receiver.url, {"idempotent": True}, threads=1), numbered(4))

    assert states(system, execution) == ["succeeded", "succeeded", "in_doubt", "in_doubt"]
    assert tries == {1: 2, 2: 4, 3: 2, 4: 4}
    assert len({(call.headers["Idempotency-Key"], call.body) for call in receiver.calls}) == 4
    assert "DUP" in str(system.export(execution["id"])[2]["notes"])


def test_no_resend_past_the_window(system, receiver):
    async def slow_cut(call):
        await asyncio.sleep(0.6)
        return APPLY_AND_CUT

    receiver.behave = slow_cut
    job = system.define(receiver.url, {"idempotent": True, "idempotency_window_s": 0.5})

    assert system.run(job, numbered(1))["cause"] == "in_doubt"
    assert len(receiver.calls) == 1


def test_no_resend_of_what_was_first_sent_without_idempotency_or_elsewhere(system, receiver):
    receiver.behave = lambda call: reply(500) if len(receiver.calls) == 1 else reply(400)
    job = system.define(receiver.url)
    execution = system.run(job, numbered(1))
    system.redefine(f"/online-services/{job}", idempotent=True)
    assert system.resume(execution["id"])["cause"] == "in_doubt"
    assert len(receiver.calls) == 1

    receiver.calls.clear()
    execution = system.run(job, [{"n": 2}])
    system.resume(execution["id"])
    assert len(receiver.calls) == 3
    system.redefine(f"/online-services/{job}", url=f"{receiver.url}/v2")
    assert system.resume(execution["id"])["cause"] == "in_doubt"
    assert len(receiver.calls) == 3


def test_an_inquiry_settles_only_what_was_applied(system, receiver):
    def behave(call):
        if call.method == "POST":
            return {1: APPLY_AND_CUT, 2: CUT}.get(call.n)
        known = {
            f"/apply/{applied.n}?key={applied.headers['Idempotency-Key']}" for applied in receiver.applied
        }
        return reply(200, "OK") if call.path in known else reply(404)

    receiver.behave = behave
    job = system.define(
        receiver.url, {"inquiry_url": f"{receiver.url}/{{n}}?key={{idempotency_key}}"}, **BY_KEY
    )
    execution = system.run(job, numbered(4, keys=2))

    assert states(system, execution) == ["succeeded", "in_doubt", "succeeded", "pending"]
    assert receiver.numbers() == [1, 3]


def test_records_behind_a_doubt_wait_for_its_resolution(system, receiver):
    cuts = {1: APPLY_AND_CUT, 2: CUT, 3: CUT}
    receiver.behave = lambda call: cuts.pop(call.n, None)
    job = system.define(receiver.url, total_rounds=2, records_per_call=2, **BY_KEY)
    execution = system.run(job, numbered(16, keys=4))
    assert execution["cause"] == "in_doubt"
    assert execution["counts"] == dict(
        total=16, pending=9, succeeded=4, failed=0, in_doubt=3, held=0, accepted=0, returned=0
    )

    path = f"/executions/{execution['id']}"
    system.post(f"{path}/resolve", {"state": "succeeded", "records": [1, 4]}, expect=409)
    system.post(f"{path}/resolve", {"state": "succeeded"}, expect=422)
    system.post(f"{path}/resolve", {"state": "succeeded", "records": [1], "note": "on the statement"})
    system.post(f"{path}/resolve", {"state": "pending", "records": [2]})
    assert system.resume(execution["id"])["counts"]["pending"] == 3
    system.post(f"{path}/resolve", {"state": "failed", "error_code": "CONNECTION_LOST"})
    assert system.resume(execution["id"])["counts"]["held"] == 3

    system.post(f"{path}/reregister")
    assert system.wait(system.start(job))["status"] == "processing_completed"
    receiver.assert_each_once(range(1, 17))
    receiver.assert_in_key_order()
    (note,) = system.export(execution["id"])[0]["notes"]
    assert (note["actor"], note["note"]) == ("root", "on the statement")


def test_pending_records_of_a_stopped_execution_can_be_left_out(system, receiver):
    execution = system.run(system.define(receiver.url), numbered(10), stop_after=2)
    path = f"/executions/{execution['id']}/resolve"
    system.post(path, {"state": "succeeded", "records": [5]}, expect=409)
    system.post(path, {"state": "failed", "records": [1, 5]}, expect=409)
    system.post(path, {"state": "failed", "records": [5, 6]})

    assert system.resume(execution["id"])["counts"]["failed"] == 2
    receiver.assert_each_once([1, 2, 3, 4, 7, 8, 9, 10])


def test_a_skipped_record_stays_out_of_automatic_rounds(system, receiver):
    receiver.behave = lambda call: reply(422) if len(receiver.calls) == 1 else None
    job = system.define(receiver.url, threads=1, total_rounds=3, error_handling="automatic")
    execution = system.run(job, numbered(4), stop_after=1)
    system.post(f"/executions/{execution['id']}/resolve", {"state": "failed", "records": [3]})
    system.resume(execution["id"])
    until(lambda: system.get("/executions", job_id=job, status="registered")["items"])

    assert system.wait(system.start(job))["status"] == "processing_completed"
    assert receiver.numbers() == [2, 4, 1]


def test_a_shortened_window_applies_to_earlier_doubts(system, receiver):
    receiver.behave = lambda call: reply(500) if len(receiver.calls) == 1 else reply(400)
    job = system.define(receiver.url, {"idempotent": True})
    execution = system.run(job, numbered(1))
    system.redefine(f"/online-services/{job}", idempotency_window_s=0.1)

    assert system.resume(execution["id"])["cause"] == "in_doubt"
    assert len(receiver.calls) == 2


def test_a_record_that_was_applied_before_a_5xx_goes_neither_on_a_resume_nor_in_a_round(system, receiver):
    statuses = {1: 500, 2: 502, 3: 503, 4: 504}
    receiver.behave = lambda call: apply_and_reply(statuses[call.n]) if call.n in statuses else None
    job = system.define(receiver.url, total_rounds=3, error_handling="automatic", **BY_KEY)
    execution = system.run(job, numbered(10, keys=5))
    path = f"/executions/{execution['id']}"

    assert system.resume(execution["id"])["cause"] == "in_doubt"
    system.post(f"{path}/reregister", expect=409)
    assert states(system, execution) == [*["in_doubt"] * 4, "succeeded", *["pending"] * 4, "succeeded"]
    receiver.assert_each_once([1, 2, 3, 4, 5, 10])

    system.post(f"{path}/resolve", {"state": "succeeded", "records": list(statuses)})
    assert system.resume(execution["id"])["status"] == "processing_completed"
    receiver.assert_each_once(range(1, 11))
    receiver.assert_in_key_order()


def test_an_inquiry_tells_a_5xx_after_the_booking_from_one_before_it(system, receiver):
    def behave(call):
        if call.method == "POST":
            return apply_and_reply(504) if call.n == 1 else reply(504)
        return reply(200, "OK") if int(call.path.rpartition("/")[2]) in receiver.numbers() else reply(404)

    receiver.behave = behave
    execution = system.run(system.define(receiver.url, {"inquiry_url": f"{receiver.url}/{{n}}"}), numbered(2))

    assert states(system, execution) == ["succeeded", "in_doubt"]
    assert sorted(call.n for call in receiver.calls if call.method == "POST") == [1, 2]
