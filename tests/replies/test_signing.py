"""Signatures, checked by libraries that others wrote."""

import hmac
from base64 import b64encode

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from pydantic import ValidationError
from standardwebhooks import Webhook, WebhookVerificationError

from centercut_processing_service.interruptions import Interrupted
from centercut_shared.contracts.online_service import OnlineService
from tests.harness.receiver import numbered
from tests.job_mgmt.files import upload
from tests.replies.calling import client_for

KEY = "${CENTERCUT_SECRET_KEY}"
WEBHOOK = {
    "hmac": "sha256",
    "key": KEY,
    "over": "{idempotency_key}.{timestamp}.{body}",
    "encoding": "base64",
    "headers": {
        "Webhook-Id": "{idempotency_key}",
        "Webhook-Timestamp": "{timestamp}",
        "Webhook-Signature": "v1,{signature}",
    },
}


def test_each_call_of_a_run_passes_the_check_of_standard_webhooks(system, receiver):
    secret, job = system.env["CENTERCUT_SECRET_KEY"], system.define(receiver.url, {"sign": WEBHOOK})
    [shown] = upload(system, job, "n\n1\n", expect=200, dry_run=True)["first_requests"]
    system.run(job, [record | {"name": "Zoë 100%"} for record in numbered(5)])

    checker = Webhook(b64encode(secret.encode()).decode())
    assert sorted(checker.verify(call.body, dict(call.headers))["n"] for call in receiver.calls) == [
        1,
        2,
        3,
        4,
        5,
    ]
    with pytest.raises(WebhookVerificationError):
        checker.verify(receiver.calls[0].body, dict(receiver.calls[1].headers))
    assert shown["headers"]["webhook-signature"] == "v1,[signature]"


async def test_a_call_with_no_record_is_signed_too_over_its_path_as_sent(receiver, monkeypatch):
    sign = {
        "hmac": "sha512",
        "key": KEY,
        "key_encoding": "hex",
        "over": "{method} {path} {timestamp_ms}{body}",
    }
    service = {"sign": sign | {"headers": {"X-Sign": "{timestamp_ms}:{signature}"}}}
    monkeypatch.setenv("CENTERCUT_SECRET_KEY", "00ff")
    await client_for(service).ask(receiver.url + "/é?a=1")

    at, signature = receiver.calls[0].headers["X-Sign"].split(":")
    assert signature == hmac.new(b"\0\xff", f"GET /apply/%C3%A9?a=1 {at}".encode(), "sha512").hexdigest()
    monkeypatch.setenv("CENTERCUT_SECRET_KEY", "no hex")
    with pytest.raises(Interrupted, match="not written in hex"):
        client_for(service)


@pytest.mark.parametrize("method", ["POST", "GET", "DELETE"])
async def test_botocore_makes_the_same_signature_of_an_awkward_request(receiver, monkeypatch, method):
    monkeypatch.setenv("CENTERCUT_SECRET_KEY", secret := "wJal/K7+MD:ENG")
    aws = {
        "region": "eu-west-1",
        "service": "execute-api",
        "key_id": "AKID",
        "key": KEY,
        "session_token": KEY,
    }
    url, headers = receiver.url + "/{v}?z={v}&a=&m=1", {"X-Two": "a  b"}
    client = client_for({"url": url, "method": method, "headers": headers, "sign": {"aws_sigv4": aws}})
    await client.send(client.prepare(1, '{"v": "a b/é+~"}'))

    [call] = receiver.calls
    _, names, signature = (part.partition("=")[2] for part in call.headers["Authorization"].split(","))
    signed = {name: call.headers[name] for name in names.split(";")}
    request = AWSRequest(method, f"http://{call.headers['Host']}{call.path}", signed, call.body)
    request.context["timestamp"] = call.headers["X-Amz-Date"]
    auth = SigV4Auth(Credentials("AKID", secret), "execute-api", "eu-west-1")
    assert signature == auth.signature(auth.string_to_sign(request, auth.canonical_request(request)), request)
    assert signed["x-amz-security-token"] == secret


@pytest.mark.parametrize(
    ("sign", "words"),
    [
        ({}, "or aws_sigv4 is required"),
        (WEBHOOK | {"key": "typed in"}, "never stored"),
        (WEBHOOK | {"over": "{amount}"}, "may use only"),
        (WEBHOOK | {"headers": {"X-Time": "{timestamp}"}}, "holds {signature}"),
        (WEBHOOK | {"headers": {"x-own": "{signature}"}}, "sets the header x-own"),
    ],
)
def test_a_signature_that_could_not_work_is_refused(sign, words):
    with pytest.raises(ValidationError, match=words):
        OnlineService(url="http://localhost/", headers={"X-Own": "1"}, sign=sign)
