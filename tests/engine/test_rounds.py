"""Re-registration, held keys and automatic rounds."""

from collections import Counter

from tests.harness.receiver import numbered, reply
from tests.harness.waiting import until

BY_KEY = {"division": "sequential", "sequence_key": "key"}


def fail_once(receiver, codes):
    """Reject the first call of each of these records."""
    codes = dict(codes)
    receiver.behave = lambda call: reply(422, codes.pop(call.n)) if call.n in codes else None


def keyed(keys):
    return [{"n": n, "key": key} for n, key in enumerate(keys, 1)]


def next_round(system, job):
    return until(lambda: system.get("/executions", job_id=job, status="registered")["items"])[0]


def test_a_long_key_is_held_while_the_others_finish(system, receiver):
    fail_once(receiver, {1: "LOCKED"})
    job = system.define(receiver.url, total_rounds=2, **BY_KEY)
    first = system.run(job, keyed(["A"] * 10_000 + list("BCDEFGHIJK" * 5)))
    assert first["status"] == "processing_error"
    assert first["counts"] == dict(
        total=10_050, pending=0, succeeded=50, failed=1, in_doubt=0, held=9_999, accepted=0, returned=0
    )

    assert system.post(f"/executions/{first['id']}/reregister")["counts"]["total"] == 10_000
    assert system.wait(system.start(job))["status"] == "processing_completed"
    receiver.assert_each_once(range(1, 10_051))
    receiver.assert_in_key_order()


def test_reregistration_by_code_and_by_record_uses_up_the_rounds(system, receiver):
    fail_once(receiver, {1: "A", 2: "B", 3: "B", 4: "C"})
    job = system.define(receiver.url, total_rounds=3)
    path = f"/executions/{system.run(job, numbered(6))['id']}/reregister"

    assert "records" in system.post(path, {"records": [1, 5]}, expect=422)["detail"]
    system.post(path, {"error_codes": ["B"]}, expect=201)
    assert "has not ended" in system.post(path, expect=409)["detail"]
    system.wait(system.start(job))
    system.post(path, {"records": [2]}, expect=422)
    system.post(path, {"records": [4]}, expect=201)
    system.wait(system.start(job))
    assert "total_rounds" in system.post(path, expect=409)["detail"]
    receiver.assert_each_once([2, 3, 4, 5, 6])

    system.redefine(f"/jobs/{job}", total_rounds=5)
    assert system.post(path, expect=201)["round_no"] == 4
    system.wait(system.start(job))
    receiver.assert_each_once(range(1, 7))
    system.post(path, expect=409)


def test_a_final_failure_lets_its_key_go_on_and_cannot_return_unasked(system, receiver):
    fail_once(receiver, {1: "X", 4: "X"})
    job = system.define(receiver.url, **BY_KEY)
    path = f"/executions/{system.run(job, keyed('AABB'))['id']}/reregister"
    receiver.assert_each_once([2, 3])

    system.redefine(f"/jobs/{job}", total_rounds=3)
    assert "key: 1." in system.post(path, expect=409)["detail"]
    system.run(job, [{"n": 5, "key": "B"}])
    assert "key: 4." in system.post(path, {"records": [4]}, expect=409)["detail"]
    system.post(path, {"out_of_order": True}, expect=201)
    system.wait(system.start(job))
    receiver.assert_each_once(range(1, 6))


def test_a_sequential_acceptance_waits_for_the_one_before(system, receiver):
    fail_once(receiver, {1: "X"})
    job = system.define(receiver.url, total_rounds=2, **BY_KEY)
    first = system.run(job, keyed("AA"))
    system.register(job, [{"n": 3, "key": "A"}])

    assert "unfinished" in system.post("/executions", {"job_id": job}, expect=409)["detail"]
    system.post(f"/executions/{first['id']}/reregister")
    system.post("/executions", {"job_id": job, "acceptance_no": 2}, expect=409)
    system.wait(system.start(job, acceptance_no=1))
    system.wait(system.start(job))
    assert receiver.numbers() == [1, 2, 3]


def test_automatic_rounds_take_listed_codes_after_the_wait(system, receiver):
    fail_once(receiver, {1: "RETRY", 3: "CLOSED"})
    again = {
        "error_handling": "automatic",
        "reprocess_error_codes": ["RETRY"],
        "reprocess_wait_minutes": 0.03,
    }
    job = system.define(receiver.url, total_rounds=2, **again, **BY_KEY)
    first = system.run(job, keyed("AABB"))
    assert receiver.numbers() == [4]

    second = next_round(system, job)
    assert (second["registered_automatically"], second["counts"]["total"]) == (True, 2)
    waited = (
        "SELECT b.registered_at - a.ended_at FROM executions a, executions b WHERE (a.id, b.id) = ($1, $2)"
    )
    assert system.sql(waited, first["id"], second["id"])[0][0].total_seconds() >= 1.8
    assert system.wait(system.start(job))["next_round_at"] is None
    assert receiver.numbers() == [4, 1, 2]


def test_manual_error_handling_and_unlisted_codes_make_no_round(system, receiver):
    receiver.behave = lambda call: reply(422, "CLOSED")
    for fields in ({}, {"error_handling": "automatic", "reprocess_error_codes": ["RETRY"]}):
        job = system.define(receiver.url, total_rounds=2, **fields)
        assert system.run(job, numbered(2))["next_round_at"] is None
        assert len(system.get("/executions", job_id=job)["items"]) == 1


def test_a_month_end(system, receiver):
    """2% lack funds: of those, a third get them by round 2, a third by round 3, and a third never."""
    tries, script, settled = Counter(), system.folder / "scripts/month-end.sh", system.folder / "settled"

    def bank(call):
        tries[call.n] += 1
        return reply(422, "NO_FUNDS") if call.n % 50 == 0 and tries[call.n] <= call.n // 50 % 3 + 1 else None

    receiver.behave = bank
    script.write_text(f'#!/bin/sh\necho "$@" >> {settled}\n')
    script.chmod(0o755)
    system.put("/batch-jobs/month-end", {"kind": "command", "program": script.name})
    job = system.define(
        receiver.url,
        **BY_KEY,
        threads=16,
        amount_field="n",
        total_rounds=3,
        error_handling="automatic",
        reprocess_error_codes=["NO_FUNDS"],
        auto_execution="all_day",
        subsequent={"when": "final", "batch_job": "month-end", "params": "book=debits"},
    )
    system.register(job, numbered(3000, keys=1009))
    last = until(
        lambda: [e for e in system.get("/executions", job_id=job)["items"] if e["subsequent_run_id"]]
    )

    assert system.get(f"/runs/{last[0]['subsequent_run_id']}", wait=30)["status"] == "succeeded"
    (arguments,) = settled.read_text().splitlines()
    assert {"book=debits", f"ccId={job}", "tnNo=3", "pcsnStat=processing_error"} <= set(arguments.split())
    receiver.assert_none_twice()
    receiver.assert_in_key_order()
    (totals,) = system.get("/results", job_id=job)["items"]
    assert totals["counts"]["succeeded"] == len(receiver.applied) == 3000 - totals["counts"]["failed"]
    assert int(totals["amounts"]["succeeded"]) == sum(receiver.numbers())
    assert {call.n for call in receiver.calls} == set(range(1, 3001))
    assert max(tries.values()) == 3


def test_a_round_by_hand_may_not_drop_what_an_automatic_round_is_due_for(system, receiver):
    fail_once(receiver, {1: "X", 2: "X"})
    job = system.define(receiver.url, total_rounds=2, error_handling="automatic", reprocess_wait_minutes=60)
    first = system.run(job, numbered(2))["id"]

    assert (
        "leaves out: 2."
        in system.post(f"/executions/{first}/reregister", {"records": [1]}, expect=409)["detail"]
    )
    system.post(f"/executions/{first}/reregister", expect=201)
    assert system.execution(first)["next_round_at"] is None
