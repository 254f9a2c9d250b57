"""What each reply means, with and without rules."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
from aiohttp import web

from centercut_processing_service.call.transport import MAX_REPLY_BYTES
from centercut_processing_service.interruptions import Interrupted
from centercut_shared.replies.content import Reply
from tests.replies.calling import client_for

FAULT = """<s:Envelope xmlns:s="urn:s">
<s:Body><s:Fault><faultcode> s:Client </faultcode></s:Fault></s:Body></s:Envelope>"""
PAGE = "\ufeff\n<!-- sign in -->\n<!DOCTYPE HTML><html><body>Sign in</body></html>"
SUCCEEDED = ("succeeded", None)
REFUSALS = [
    {"Status": "FAILED"},
    {"resultCode": "Refused"},
    {"status": False},
    {"statusCode": 500},
    {"code": "INSUFFICIENT_FUNDS"},
    {"status": "success", "data": {"payment_status": "declined"}},
    {"status": "pending", "result": {"code": "RJCT"}},
    [{"state": "cancelled"}],
    "<status>ERROR</status>",
    "<r><head ack='Failure'/></r>",
    "<Envelope><Body><PayResponse><PayResult><Status>Rejected</Status></PayResult></PayResponse></Body></Envelope>",
    "ACK=Failure&id=7",
    "Version=3\r\nStatus=NOTAUTHED\r\n",
]


def rule_to_add(service, body):
    text = body if isinstance(body, str) else json.dumps(body)
    return client_for(service).judge.rule_to_add(Reply(200, text.encode())).to_document()


def verdict_of(service, status, body="", **headers):
    text = body if isinstance(body, str | bytes) else json.dumps(body)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    reply = Reply(status, text.encode() if isinstance(text, str) else text, headers)
    return client_for(service).judge.of_exchange(reply)


def fate(*reply, **headers):
    try:
        verdict = verdict_of(*reply, **headers)
    except Interrupted as interruption:
        return interruption.trouble, interruption.retry_after_s
    return verdict.state, verdict.error_code


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (PAGE, "HTML_REPLY"),
        ("<head><title>Sign in</title></head><body><form>", "HTML_REPLY"),
        ("<!-- gate --><SCRIPT>location='/login'</SCRIPT>", "HTML_REPLY"),
        ('<meta http-equiv="refresh" content="0; url=/login">', "HTML_REPLY"),
        (FAULT, "SOAP_FAULT"),
        (FAULT.encode("utf-16"), "SOAP_FAULT"),
        (f"\r\n--part\r\nContent-Type: application/xop+xml\r\n\r\n{FAULT}\r\n--part--", "SOAP_FAULT"),
        ({"data": None, "errors": [{"message": "no"}]}, "REPLY_HAS_ERRORS"),
        ({"Error": "no"}, "REPLY_HAS_ERROR"),
        ([{"success": False}], "REPLY_SUCCESS_FALSE"),
        ({"ok": False}, "REPLY_OK_FALSE"),
        ('{"errors": [{"message": "cut sh', "UNREADABLE_REPLY"),
        ('{"status": "failed", "id": "cut sh', "UNREADABLE_REPLY"),
        (gzip.compress(b"{}", mtime=0), "UNREADABLE_REPLY"),
        *((body, "UNCLEAR_REPLY") for body in REFUSALS),
    ],
)
def test_a_2xx_that_looks_like_a_refusal_is_a_doubt(body, code):
    assert fate({}, 200, body) == ("in_doubt", code)
    assert fate({"replies": [{"status": 200, "is": "succeeded"}]}, 200, body) == SUCCEEDED


@pytest.mark.parametrize(
    "body",
    [
        FAULT,
        {"errors": ["no"]},
        {"error": "no"},
        {"success": False},
        {"success": "0"},
        {"ok": False},
        *REFUSALS,
    ],
)
def test_the_rule_that_is_advised_ends_that_doubt_and_not_a_gateways(body):
    service = {"replies": [rule_to_add({}, body)]}

    assert (fate(service, 200, body)[0], fate(service, 504, body)[0]) == ("failed", "in_doubt")


@pytest.mark.parametrize("no_error", [False, 0, "0", "false", None, ""])
def test_the_advised_rule_does_not_fail_a_success_that_says_it_has_no_error(no_error):
    service = {"replies": [rule_to_add({}, {"error": "no"})]}

    assert fate(service, 200, {"error": no_error}) == SUCCEEDED


def test_zero_exists_for_a_success_and_in_a_header():
    rules = [{"field": "/balance", "is": "succeeded"}, {"header": "Retry-After", "is": "busy"}]
    service = {"replies": [*rules, {"is": "failed"}]}

    assert fate(service, 200, {"balance": 0}) == SUCCEEDED
    assert fate(service, 403, retry_after="0") == ("busy", 0)


def test_an_xml_path_is_sought_in_every_branch_and_after_a_broken_reply():
    judge = client_for({"capture": {"id": "/r/a/id", "at": "/r/a/@at", "all": "/r/b", "no": "/r/c/d"}}).judge
    body = b'<r xmlns="urn:r"><a/><b>1<c>2</c></b><a at="x"><id>3</id><id>4</id></a></r>'

    assert judge.of_exchange(Reply(200, body[:-9])).captured is None
    assert json.loads(judge.of_exchange(Reply(200, body)).captured) == {"id": "3", "at": "x", "all": "12"}


@pytest.mark.parametrize(
    "body",
    [
        "",
        "OK",
        "<p>booked</p>",
        {"errors": [], "error": None, "ok": True},
        {"error": 0},
        {"data": {"error": "x"}},
        {"status": "paid", "customer": {"status": "pending"}, "history": [{"status": "failed"}]},
        {"result": "NO_ERROR", "kyc_status": "pending", "memo": "failed"},
        {"a": {"b": {"c": {"status": "failed"}}}},
        "result=OK&id=7",
    ],
)
def test_any_other_2xx_succeeds(body):
    assert fate({}, 201, body) == SUCCEEDED


def test_statuses_that_leave_the_outcome_open_are_doubts():
    assert fate({}, 499) == ("in_doubt", "HTTP_499")
    assert fate({"idempotent": True}, 409) == ("in_doubt", "HTTP_409")
    assert fate({}, 409) == ("failed", "HTTP_409")
    verdict = verdict_of({}, 503, retry_after="5")
    assert (verdict.state, verdict.retry_after_s) == ("in_doubt", 5)
    assert fate({"busy_statuses": [503]}, 503, retry_after="5") == ("busy", 5)


def test_the_first_rule_that_matches_decides():
    service = {
        "rejected_statuses": [500],
        "replies": [
            {
                "status": 500,
                "field": "/Envelope/Body/Fault",
                "is": "in_doubt",
                "code_field": "/Envelope/Body/Fault/faultcode",
            },
            {"status": 403, "header": "Retry-After", "exists": True, "is": "busy"},
            {"status": [400], "field": "/0/errorCode", "equals": "SESSION_EXPIRED", "is": "unauthorized"},
            {"field": "/done", "equals": [False, 0], "is": "failed"},
            {"field": "/r/@state", "equals": "no", "is": "failed"},
            {"field": "", "equals": "REFUSED", "is": "failed"},
        ],
    }
    assert fate(service, 500, FAULT) == ("in_doubt", "s:Client")
    assert fate(service, 500) == ("failed", "HTTP_500")
    assert fate(service, 403, retry_after="2") == ("busy", 2)
    assert fate(service, 403) == ("failed", "HTTP_403")
    assert fate(service, 400, [{"errorCode": "SESSION_EXPIRED"}]) == ("unauthorized", None)
    assert fate(service, 200, {"done": False, "code": "E1"}) == ("failed", "E1")
    assert fate(service, 200, '<r state="no"/>') == ("failed", "no")
    assert fate(service, 200, "REFUSED\n") == ("failed", "REFUSED")
    assert fate(service, 200, {"done": True}) == SUCCEEDED
    assert fate(service, 200, '{"done": fal') == ("in_doubt", "UNREADABLE_REPLY")


def test_only_a_document_can_lack_a_field_and_an_empty_value_is_lacking():
    service = {
        "replies": [
            {"field": "/errors", "is": "failed"},
            {"field": "/errors", "exists": False, "is": "succeeded"},
        ]
    }
    assert fate(service, 200, {"errors": []}) == SUCCEEDED
    assert fate(service, 200, PAGE) == ("in_doubt", "HTML_REPLY")


def test_a_verdict_says_whether_a_failure_has_its_status_alone():
    assert verdict_of({}, 404).is_bare
    assert not verdict_of({}, 404, {"code": "NO_ACCOUNT"}).is_bare
    assert not verdict_of({"rejected_statuses": [404]}, 404).is_bare


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (202, ""),
        (201, {"status": "pending"}),
        (200, {"status": "success", "data": {"State": "IN_PROGRESS"}}),
        (200, "<r><status>Queued</status></r>"),
        (200, "status=processing"),
    ],
)
def test_a_reply_that_says_the_result_comes_later_is_accepted(status, body):
    all_others_fail = {"code_field": "/status", "success_codes": ["paid"], "failure_codes": "*"}

    assert fate({}, status, body) == fate(all_others_fail, status, body) == ("accepted", None)
    assert fate({"replies": [{"status": status, "is": "succeeded"}]}, status, body) == SUCCEEDED


def test_a_status_that_only_echoes_the_request_is_no_verdict():
    def state(sent, **service):
        return client_for(service).judge.verdict(Reply(201, b'{"id": 7, "status": "Rejected"}'), sent).state

    assert state(b'{"lead": {"Status": "rejected"}}') == state(b"status=Rejected") == "succeeded"
    assert state(b'{"memo": "Rejected"}') == "in_doubt"
    assert fate({"url": "http://localhost/{id}/cancel"}, 200, {"status": "canceled"}) == SUCCEEDED


def test_a_code_is_a_failure_only_if_a_list_says_so():
    service, refusal = {"success_codes": ["OK"]}, {"code": "E1"}

    assert fate(service, 200, refusal) == ("in_doubt", "E1")
    assert rule_to_add(service, refusal) == {"status": 200, "field": "/code", "equals": "E1", "is": "failed"}
    for codes in (["E1"], "*"):
        assert fate(service | {"failure_codes": codes}, 200, refusal) == ("failed", "E1")
    assert fate(service | {"failure_codes": "*"}, 200, {}) == ("in_doubt", "NO_RESULT_CODE")
    judge = client_for(service, reprocess_error_codes=["E1"]).judge
    assert judge.verdict(Reply(200, b'{"code": "E1"}')).state == "failed"


def test_a_rule_reads_a_form_and_does_not_pass_over_what_it_cannot_read():
    service = {"replies": [{"field": "/result", "equals": "NO FUNDS", "is": "failed"}]}

    assert fate(service, 200, "result=NO+FUNDS&id=7") == ("failed", "NO FUNDS")
    assert fate(service, 200, "result=OK&id=7") == fate(service, 204) == SUCCEEDED
    assert fate(service, 200, "NO FUNDS") == ("in_doubt", "UNREADABLE_REPLY")


def test_values_are_found_whatever_else_the_reply_holds():
    service = {
        "success_codes": ["OK"],
        "capture": {name: f"/{name}" for name in ("id", "note", "new", "absent")},
    }
    body = f'{{"pad": "{"x" * 9000}", "big": {"9" * 5000}, "note": "\\ud83d\\u0000", "new": false, '
    body += '"id": 12345678901234567890.10, "code": "OK"}'
    verdict = verdict_of(service, 200, body)

    assert (verdict.state, len(verdict.response)) == ("succeeded", 4096)
    assert verdict.captured == '{"id":12345678901234567890.10,"note":"?\ufffd","new":false}'


@pytest.mark.parametrize("asked", [{}, {"Accept-Encoding": "gzip"}])
async def test_a_refusal_is_seen_in_a_packed_reply(receiver, asked):
    packed = {1: gzip.compress(b'{"errors": ["no"]}'), 2: gzip.compress(b"x" * 20_000_000)}
    receiver.behave = lambda call: web.Response(body=packed[call.n], headers={"Content-Encoding": "gzip"})
    client = client_for({"url": receiver.url, "headers": asked})
    refusal, endless = [await client.send(client.prepare(n, f'{{"n": {n}}}')) for n in packed]

    assert client.judge.of_exchange(refusal).error_code == "REPLY_HAS_ERRORS"
    assert endless.body == b"x" * MAX_REPLY_BYTES
    assert receiver.calls[0].headers.getall("Accept-Encoding", []) == [*asked.values()]


def test_a_secret_is_blanked_in_a_utf_16_reply(monkeypatch):
    monkeypatch.setenv("CENTERCUT_SECRET_A", "hunter22")
    service = {"headers": {"X-Key": "${CENTERCUT_SECRET_A}"}}

    assert verdict_of(service, 200, "<r>hunter22</r>".encode("utf-16")).response.endswith("<r>[secret]</r>")


def test_hostile_replies_are_harmless_under_a_cap_on_memory_and_time(tmp_path, receiver):
    private = tmp_path / "private"
    private.write_text("BOOKED")
    command = [sys.executable, "-m", "tests.replies.hostile", private.as_uri(), receiver.url]
    judged = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=120
    )

    assert judged.returncode == 0, judged.stderr
    fates = json.loads(judged.stdout)
    assert fates.pop("harmless") == ["succeeded", '{"state":"BOOKED"}']
    assert fates == dict.fromkeys(fates, ["in_doubt", None])  # noqa: RUF024
    assert len(fates) == 12
    assert receiver.calls == []
