"""What replies and definitions do to whole runs."""

import json
from collections import Counter

import pytest
from aiohttp import web

from tests.access.people import bearer
from tests.harness.receiver import APPLY_AND_CUT, CUT, apply_and_reply, numbered, reply
from tests.harness.waiting import until

AUTOMATIC = {"total_rounds": 2, "error_handling": "automatic"}
DIGITS = "12345678901234567890.123456789"


def states(system, execution):
    return [line["state"] for line in system.export(execution["id"])]


def test_a_slow_idempotent_service_is_asked_with_one_key_until_it_knows(system, receiver):
    tries = Counter()

    def behave(call):
        tries[call.n] += 1
        if tries[call.n] == 1:
            return apply_and_reply(499) if call.n == 1 else reply(409)
        return reply(409) if tries[call.n] == 2 else web.json_response({"id": f"T{call.n}"})

    receiver.behave = behave
    job = system.define(receiver.url, {"idempotent": True, "capture": {"txn": "/id"}}, **AUTOMATIC)
    execution = system.run(job, numbered(2))

    assert execution["status"] == "processing_completed"
    assert len({(call.n, call.headers["Idempotency-Key"]) for call in receiver.calls}) == 2
    assert [line["captured"] for line in system.export(execution["id"])] == [{"txn": "T1"}, {"txn": "T2"}]


@pytest.mark.parametrize(("listed", "sent_again"), [([], [2, 3]), (["E1"], [1])])
def test_a_2xx_goes_round_only_if_the_definitions_call_it_a_refusal(system, receiver, listed, sent_again):
    first = {"code": "E1"} if listed else {"status": "pending"}
    receiver.behave = lambda call: [web.json_response(first), reply(200, "LOCKED"), reply(422)][call.n - 1]
    service = {"success_codes": ["OK"], "failure_codes": ["LOCKED"]}
    job = system.define(receiver.url, service, **AUTOMATIC, reprocess_error_codes=listed)
    system.run(job, numbered(3))
    (second,) = until(lambda: system.get("/executions", job_id=job, status="registered")["items"])

    assert [line["seq"] for line in system.export(second["id"])] == sent_again


def test_a_list_endpoint_settles_exactly_what_the_service_has(system, receiver):
    def behave(call):
        if call.method == "POST":
            return {0: APPLY_AND_CUT, 1: CUT}.get(call.n % 4)
        return web.json_response([n for n in receiver.numbers() if n == int(call.request.query["n"])])

    receiver.behave = behave
    execution = system.run(system.define(receiver.url, {"inquiry_url": receiver.url + "?n={n}"}), numbered(8))

    succeeded = [line["seq"] for line in system.export(execution["id"], state="succeeded")]
    assert succeeded == sorted(receiver.numbers()) == [2, 3, 4, 6, 7, 8]


def test_a_redirect_stops_the_run_and_shows_its_target_without_the_record(system, receiver):
    receiver.behave = lambda call: reply(308, Location=f"https://new.example/v2{call.path}")
    job = system.define(receiver.url + "/{who}?key=literal")
    execution = system.run(job, [{"n": 1, "who": "kim"}])

    assert (execution["cause"], execution["counts"]["pending"]) == ("misconfigured", 1)
    assert "https://new.example/v2/apply/… " in execution["reason"]
    receiver.behave = lambda call: None
    assert system.resume(execution["id"])["status"] == "processing_completed"
    receiver.assert_each_once([1])


def test_every_digit_of_a_definition_is_stored_shown_checked_and_sent(system, receiver):
    def put(path, text):
        assert DIGITS in system.request("PUT", path, content=text).text
        shown = system.request("GET", path).text
        assert f":{DIGITS}" in shown
        assert system.request("PUT", path, content=shown).status_code == 200

    put("/dtos/exact", f'{{"properties": {{"n": {{"maximum": {DIGITS}}}}}}}')
    put("/online-services/exact", f'{{"url": "{receiver.url}", "body": {{"a": {DIGITS}, "b": {"9" * 25}}}}}')
    job = f'"name": "x", "online_service": "exact", "input_dto": "exact", "exec_param": {{"c": {DIGITS}}}'
    put("/jobs/EXACT", f"{{{job}}}")
    upload = {"headers": {"Content-Type": "application/x-ndjson"}}
    system.post("/jobs/EXACT/acceptances", content=f'{{"n": {DIGITS}1}}\n', expect=422, **upload)
    system.post("/jobs/EXACT/acceptances", content=f'{{"n": {DIGITS}}}\n', **upload)
    system.wait(system.start("EXACT"))

    assert (
        receiver.calls[0].body.decode() == f'{{"a":{DIGITS},"b":{"9" * 25},"ccExecParam":{{"c":{DIGITS}}}}}'
    )


def test_a_dry_run_shows_the_requests_that_then_go_out(system, receiver):
    headers = {"X-Key": "${CENTERCUT_SECRET_KEY}", "X-Request-Id": "{who}", "X-Branch": "007"}
    job = system.define(receiver.url + "/{n}?site=7", {"body_format": "form", "headers": headers})
    records = [{"n": 1, "who": "a&b"}, {"n": 2, "who": "김"}]
    operator = system.post("/tokens", {"name": f"dry-{job}", "role": "operator"})["token"]

    def dry_run(token):
        upload = {"content": json.dumps(records), "params": {"dry_run": True}}
        headers = bearer(token) | {"Content-Type": "application/json"}
        return system.post(f"/jobs/{job}/acceptances", headers=headers, **upload)["first_requests"]

    (first, unfit), (for_operator, _) = dry_run(system.token), dry_run(operator)
    system.run(job, records)

    (call,) = receiver.calls
    assert (first["method"], first["url"], first["body"]) == (
        "POST",
        f"{receiver.url}/1?site=7",
        call.body.decode(),
    )
    differing = {name for name, value in first["headers"].items() if call.headers[name] != value}
    assert (differing, first["headers"]["x-key"]) == ({"x-key", "idempotency-key"}, "${CENTERCUT_SECRET_KEY}")
    assert unfit["fault"].startswith("BAD_FIELD")
    assert (for_operator["url"][-8:], for_operator["headers"]["x-branch"]) == ("site=•••", "•••")
