"""What each kind of answer makes of its record, and what an online service's fields do."""

import asyncio
import json

import pytest
from aiohttp import web

from tests.harness.receiver import APPLY_AND_CUT, numbered, reply


def fates(system, execution):
    return [(line["state"], line["error_code"]) for line in system.export(execution["id"])]


def test_each_answer_gives_its_state_after_exactly_one_call(system, receiver):
    async def hang():
        await asyncio.sleep(3)

    table = [
        (lambda: reply(201), ("succeeded", None)),
        (lambda: reply(422, "NO_FUNDS"), ("failed", "NO_FUNDS")),
        (lambda: web.Response(status=404, text="<html>"), ("failed", "HTTP_404")),
        (lambda: reply(502, "ROLLED_BACK"), ("failed", "ROLLED_BACK")),
        (lambda: reply(500), ("in_doubt", "HTTP_500")),
        (lambda: reply(503), ("in_doubt", "HTTP_503")),
        (lambda: reply(408), ("in_doubt", "HTTP_408")),
        (lambda: reply(302, Location=receiver.url), ("in_doubt", "HTTP_302")),
        (lambda: reply(499), ("in_doubt", "HTTP_499")),
        (lambda: reply(409), ("failed", "HTTP_409")),
        (lambda: APPLY_AND_CUT, ("in_doubt", "CONNECTION_LOST")),
        (hang, ("in_doubt", "TIMEOUT")),
    ]
    receiver.behave = lambda call: table[call.n - 1][0]()
    job = system.define(receiver.url, {"timeout_s": 2, "rejected_statuses": [502]})
    execution = system.run(job, numbered(len(table)))

    assert (execution["status"], execution["cause"]) == ("stopped", "in_doubt")
    assert fates(system, execution) == [fate for _, fate in table]
    assert sorted(call.n for call in receiver.calls) == list(range(1, len(table) + 1))


@pytest.mark.parametrize("method", ["PUT", "DELETE"])
def test_a_line_cut_on_a_reused_connection_is_not_sent_again(system, receiver, method):
    receiver.behave = lambda call: APPLY_AND_CUT if call.n == 2 else None
    execution = system.run(system.define(receiver.url, {"method": method}, threads=1), numbered(3))

    assert [(call.method, call.n) for call in receiver.calls] == [(method, 1), (method, 2), (method, 3)]
    assert [state for state, _ in fates(system, execution)] == ["succeeded", "in_doubt", "succeeded"]


def test_cookies_are_not_kept(system, receiver):
    receiver.behave = lambda call: reply(200, Set_Cookie="session=1")
    system.run(system.define(receiver.url, threads=1), numbered(3))

    assert ["Cookie" in call.headers for call in receiver.calls] == [False] * 3


def test_hostile_replies_are_stored_cut_and_safe(system, receiver):
    bodies = {
        2: b"a\0b",
        4: b"\xff\xfe\xc3",
        6: b"x" * 50_000_000,
        8: b"\xff" * 5000,
        10: "한".encode() * 2000,
    }
    receiver.behave = lambda call: web.Response(body=bodies[call.n]) if call.n in bodies else None
    execution = system.run(system.define(receiver.url, threads=2), numbered(11))

    assert execution["counts"]["succeeded"] == 11
    responses = {line["seq"]: line["response"] for line in system.export(execution["id"])}
    assert responses[2] == "a\ufffdb"
    assert responses[6] == "x" * 4096
    assert responses[10] == "한" * 1365
    assert max(len(text.encode()) for text in responses.values()) == 4096
    assert {responses[n] for n in range(1, 12, 2)} == {'{"code": "OK"}'}


@pytest.mark.parametrize("service", [{}, {"body": {"a": "{a}", "b": "{b}", "c": "{c}", "d": "{d}"}}])
def test_digits_reach_the_service_and_the_export_untouched(system, receiver, service):
    digits = '"a":899999999999999990,"b":12345678901234567.89,"c":1.10,"d":"007"'
    job = system.define(receiver.url, service, exec_param="p")
    for content_type, content in (
        ("application/x-ndjson", f"{{{digits}}}"),
        ("text/csv", "a,b,c,d\n899999999999999990,12345678901234567.89,1.10,007\n"),
    ):
        upload = {"content": content, "headers": {"Content-Type": content_type}}
        system.post(f"/jobs/{job}/acceptances", params={"allow_duplicate": True}, **upload)
        execution = system.wait(system.start(job))
        exported = system.api.get(f"/results/{execution['id']}/records").text
        expected = {"a": "899999999999999990", "b": "12345678901234567.89", "c": "1.10", "d": "007"}
        assert json.loads(exported, parse_int=str, parse_float=str)["record"] == expected
        assert json.loads(receiver.calls[-1].body, parse_int=str, parse_float=str) == expected | {
            "ccExecParam": "p"
        }
    assert receiver.calls[0].body.decode() == f'{{{digits},"ccExecParam":"p"}}'


def test_success_codes_judge_a_service_that_always_answers_200(system, receiver):
    bodies = [{"head": {"a/b": "0000"}}, {"head": {"a/b": 0}}, {"head": {"a/b": "E17"}}, {"code": "0000"}, []]
    receiver.behave = lambda call: web.json_response(bodies[call.n - 1])
    job = system.define(
        receiver.url, {"code_field": "/head/a~1b", "success_codes": ["0000", 0], "failure_codes": "*"}
    )

    assert fates(system, system.run(job, numbered(5))) == [
        *[("succeeded", None)] * 2,
        ("failed", "E17"),
        *[("in_doubt", "NO_RESULT_CODE")] * 2,
    ]


def test_templates_keep_a_field_as_one_value(system, receiver):
    body = {"n": "{n}", "to": {"list": ["{who}", "{{who}} stays text"]}, "fixed": 1}
    job = system.define(receiver.url, {"body": body}, threads=1)
    system.register(job, [{"n": 1, "who": "a/b?c=d&e #한", "other": 1}, {"n": 2, "who": ".."}])
    # Registration refuses such a record, unless the URL comes to need its field only afterwards.
    system.redefine(f"/online-services/{job}", url=f"{receiver.url}/{{who}}/debit?n={{n}}&who={{who}}")
    execution = system.wait(system.start(job))

    (call,) = receiver.calls
    encoded = "a%2Fb%3Fc%3Dd%26e%20%23%ED%95%9C"
    assert call.path == f"/apply/{encoded}/debit?n=1&who={encoded}"
    assert call.record == {"n": 1, "to": {"list": ["a/b?c=d&e #한", "{who} stays text"]}, "fixed": 1}
    assert fates(system, execution) == [("succeeded", None), ("failed", "BAD_FIELD")]


def test_exec_param_joins_any_record_once(system, receiver):
    system.run(system.define(receiver.url, threads=1, exec_param={"a": 1}), [{"n": 1}, {"ccExecParam": 0}])

    assert [call.body for call in receiver.calls] == [
        b'{"n":1,"ccExecParam":{"a":1}}',
        b'{"ccExecParam":{"a":1}}',
    ]
