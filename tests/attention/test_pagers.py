"""What really leaves for each kind of receiver. Sizes are the limits in the receivers' documentation."""

import email
import email.policy
import json
from types import SimpleNamespace

import pytest
import requests
from aiohttp import web
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from centercut_job_mgmt.notifying import sending
from centercut_job_mgmt.notifying.courier import MAX_WAITING
from tests.attention.office import listed, payments
from tests.harness.waiting import free_port, until

ADMIN = "https://centercut.bank.example/admin"
TEST = sending.trial("pager", ADMIN)
DIGEST = sending.digest(
    [
        {"kind": "stopped", "job_id": f"PAY_{n:060}", "text": f"PAY_{n:060}: {'It stopped. ' * 20}{ADMIN}"}
        for n in range(200)
    ],
    ADMIN,
)


@pytest.fixture
def sent_to(receiver, monkeypatch):
    """Sends a message, and gives the URL and body of its one request, which goes to `receiver` instead."""
    urls, send = [], requests.adapters.HTTPAdapter.send

    def send_to_receiver(adapter, request, **options):
        urls.append(request.url)
        request.url = receiver.url
        return send(adapter, request, **options | {"proxies": {}})

    async def exchange(url, message, answer=lambda: web.json_response({"requestId": "1"}, status=202)):
        receiver.behave = lambda _: answer()
        await sending.send(url, message)
        ((url,), (call,)) = urls, receiver.calls
        return url, call.record

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send_to_receiver)
    return exchange


each_message = pytest.mark.parametrize("message", [TEST, DIGEST], ids=["test", "digest"])


@each_message
async def test_pagerduty_is_triggered_as_critical(sent_to, message):
    url, event = await sent_to("pagerduty://routingkey@apikey", message)

    assert (url, event["event_action"]) == ("https://events.pagerduty.com/v2/enqueue", "trigger")
    assert event["payload"]["severity"] == "critical"
    assert len(event["payload"]["summary"]) <= 1024
    assert event["payload"]["summary"].endswith(ADMIN)


@each_message
@pytest.mark.parametrize("scheme", ["opsgenie", "jira"])
async def test_opsgenie_and_jira_get_a_new_alert(sent_to, scheme, message):
    url, alert = await sent_to(f"{scheme}://apikey", message)

    assert url.endswith("/alerts")
    assert (alert["details"]["type"], alert["priority"]) == ("failure", "P3")
    assert len(alert["message"]) <= 130
    assert 0 < len(alert["description"]) <= 15_000


@each_message
async def test_splunk_gets_a_critical_alert(sent_to, message):
    _, alert = await sent_to("splunk://routing@apikey", message, lambda: web.json_response({}))

    assert alert["message_type"] == "CRITICAL"


@each_message
async def test_slack_gets_a_red_message(sent_to, message):
    url, posted = await sent_to("slack://T0/B0/token", message, lambda: web.Response(text="ok"))
    (attachment,) = posted["attachments"]

    assert (url, attachment["color"]) == ("https://hooks.slack.com/services/T0/B0/token", "#A32037")
    assert 0 < len(attachment["text"]) <= 40_000


@each_message
async def test_teams_gets_an_adaptive_card(sent_to, message):
    url, posted = await sent_to("workflows://prod-1.westeurope.logic.azure.com:443/abc123/signature", message)
    (card,) = posted["attachments"]

    assert url.startswith("https://prod-1.westeurope.logic.azure.com:443/workflows/abc123/triggers/manual/")
    assert card["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert "apprise-failure" in json.dumps(card)
    assert len(json.dumps(posted)) <= 28_000


async def test_a_digest_fits_discord(sent_to):
    _, posted = await sent_to(f"discord://{'1' * 18}/{'t' * 68}", DIGEST, lambda: web.Response(status=204))

    assert 0 < len(posted["content"]) <= 2000


async def test_good_news_pages_nobody(sent_to):
    _, event = await sent_to("pagerduty://routingkey@apikey", TEST | {"kind": "completed"})

    assert event["payload"]["severity"] == "info"


@pytest.mark.parametrize("secret", ["a/b#c@d:e?f&g+h", "a%2Fb%23c%40d%3Ae%3Ff%26g%2Bh"])
async def test_mail_signs_in_with_any_password_and_names_what_is_wrong(monkeypatch, secret):
    logins, mails = [], []

    def sign_in(server, session, envelope, mechanism, given):
        logins.append((given.login, given.password))
        return AuthResult(success=True)

    async def take(server, session, envelope):
        mails.append(envelope.content)
        return "250 OK"

    options = {"hostname": "127.0.0.1", "port": free_port(), "auth_require_tls": False}
    server = Controller(SimpleNamespace(handle_DATA=take), authenticator=sign_in, **options)
    monkeypatch.setenv("CENTERCUT_SECRET_SMTP", secret)
    query = "smtp=127.0.0.1&to=night@bank.example&mode=insecure"
    server.start()
    try:
        await sending.send(
            f"mailto://centercut:${{CENTERCUT_SECRET_SMTP}}@bank.example:{server.port}?{query}", DIGEST
        )
    finally:
        server.stop()

    assert logins == [(b"centercut", b"a/b#c@d:e?f&g+h")]
    (content,) = mails
    mail = email.message_from_bytes(content, policy=email.policy.default)
    assert mail["Subject"] == "[centercut] Digest: 200 items (200 stopped)"
    assert max(map(len, content.splitlines())) <= 998


def test_a_notifier_that_keeps_failing_is_listed_and_its_messages_are_bounded(system, receiver, hook_of):
    job = system.define(receiver.url)
    hook = hook_of(system, jobs=[job])
    hook.receiver.behave = lambda _: web.Response(status=500)
    system.run(job, payments(2), stop_after=1)
    until(lambda: hook.receiver.calls)
    copies = "SELECT notifier, item FROM notifications, generate_series(1, $2) WHERE notifier = $1"
    system.sql(f"INSERT INTO notifications (notifier, item) {copies}", hook.name, 2 * MAX_WAITING)

    def items():
        return [item for item in listed(system, kind="notifier_failing") if hook.name in item["subject"]]

    until(items)
    assert len(system.sql("SELECT FROM notifications WHERE notifier = $1", hook.name)) == MAX_WAITING
    hook.receiver.behave = lambda _: None
    system.redefine(f"/notifiers/{hook.name}")
    until(lambda: hook.messages and not items())
