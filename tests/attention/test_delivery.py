"""The outbox: crashes, replicas, dead receivers, bursts, mail, and the secrecy of URLs."""

import email
import email.policy
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller

from tests.access.people import bearer, new_token
from tests.aggregation.seeding import seed_job
from tests.attention.office import MONEY, payments
from tests.harness.receiver import reply
from tests.harness.waiting import free_port, until

STOP_SOME = """
WITH made AS (
    INSERT INTO acceptances (job_id, acceptance_no, processing_date)
    SELECT $1, (SELECT count(*) FROM acceptances) + n, current_date FROM generate_series(1, $2) n
    RETURNING id
)
INSERT INTO executions (acceptance_id, job_id, total, status, cause)
SELECT id, $1, 1, 'stopped', 'error' FROM made RETURNING id
"""


def stop_some(system, job, count):
    """In one transaction, and with no process of centercut's involved."""
    return [row["id"] for row in system.sql(STOP_SOME, job, count)]


@pytest.fixture
def offices(new_system):
    return new_system(nodes=0, control=("job-mgmt", "aggregation"), env={"CENTERCUT_LEASE_S": "2"})


def test_no_kill_loses_a_message_and_two_replicas_double_none(offices, hook_of):
    job = seed_job(offices)
    hook = hook_of(offices, kinds=["stopped"])

    offices.control.kill()
    [first] = stop_some(offices, job, 1)
    hook.receiver.hold()
    hook.receiver.behave = lambda call: reply(502)
    offices.control.start().wait_ready()
    until(lambda: hook.receiver.held)
    offices.control.kill()  # In the middle of the delivery, which then fails.
    hook.receiver.release()
    until(lambda: not hook.receiver.in_flight)
    hook.receiver.behave = lambda call: None
    replica = offices.spawn("replica", "job-mgmt", "aggregation")
    offices.control.start().wait_ready()
    replica.wait_ready()
    until(lambda: hook.items)
    assert [item["execution_id"] for item in hook.items] == [first]

    hook.receiver.delay = 0.4  # Both replicas look while one of them delivers.
    few = stop_some(offices, job, 3)
    until(lambda: len(hook.items) >= 4 and hook.is_drained())
    hook.receiver.delay = 0
    burst = stop_some(offices, job, 12)
    until(lambda: len(hook.items) >= 16 and hook.is_drained())
    assert sorted(item["execution_id"] for item in hook.items) == [first, *few, *burst]
    assert [message["kind"] for message in hook.messages] == [*["stopped"] * 4, "digest"]
    assert hook.messages[-1]["text"].startswith("12 items (12 stopped):")
    assert f"And 2 more, of {job}." in hook.messages[-1]["text"]


def test_a_dead_receiver_holds_up_nobody_and_a_refusing_one_is_tried_again(system, receiver, hook_of):
    job = system.define(receiver.url)
    dead, refusing, alive = (hook_of(system, jobs=[job]) for _ in range(3))
    dead.receiver.hold()
    refusing.receiver.behave = lambda call: reply(500) if len(refusing.receiver.calls) < 3 else None
    execution = system.run(job, payments(2), stop_after=1)["id"]
    alive.told("stopped")
    system.resume(execution)
    until(lambda: refusing.items)
    first, second, third = (call.at for call in refusing.receiver.calls)
    assert (second - first >= 1, third - second >= 2) == (True, True)
    assert dead.receiver.held >= 1
    assert dead.items == []
    assert refusing.url.rpartition("/")[2] not in system.logs()


def test_mail_reaches_an_smtp_server(system, receiver):
    mails = []

    async def take(server, session, envelope):
        mails.append(
            (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
        )
        return "250 OK"

    server = Controller(SimpleNamespace(handle_DATA=take), hostname="127.0.0.1", port=free_port())
    job = system.define(receiver.url, **MONEY)
    url = f"mailto://127.0.0.1:{server.port}?from=centercut@bank.example&to=night@bank.example&mode=insecure"
    system.put(f"/notifiers/mail{job}", {"url": url, "jobs": [job]})
    assert system.post(f"/notifiers/mail{job}/test")["delivered"] is False
    server.start()
    try:
        system.run(job, payments(3), stop_after=1)
        [(recipients, mail)] = until(lambda: mails)
    finally:
        system.call("DELETE", f"/notifiers/mail{job}")
        server.stop()
    assert recipients == ["night@bank.example"]
    assert mail["Subject"] == f"[centercut] Stopped: {job}, acceptance 1, round 1"
    text = mail.get_body(["plain"]).get_content()
    assert "2 records, for 21.00 EUR," in text
    assert f"{system.url}/admin/jobs/{job}/acceptances/1" in text


def test_only_an_admin_sees_a_url_and_it_may_hold_a_variable(system, hook_of):
    hook = hook_of(system, kinds=["no_node"])
    path, secret = f"/notifiers/{hook.name}", hook.url.rpartition("/")[2]
    system.redefine(path, url=hook.url + "/${CENTERCUT_SECRET_KEY}")
    assert system.post(f"{path}/test")["delivered"] is True
    [call] = hook.receiver.calls
    assert (call.path.endswith(f"{secret}/s3cr3t-4f9a1c"), call.record["kind"]) == (True, "test")

    seen = system.call("GET", path, headers=bearer(new_token(system, "operator")["token"]))
    assert seen["url"] == "http://•••"
    system.put(path, seen, expect=422)
    entries = system.get("/audit", target=path[1:])["items"]
    assert [entry["after"]["url"] for entry in entries] == ["http://•••", "http://•••(changed)"]

    hook.receiver.behave = lambda call: reply(404, secret)
    refused = system.post(f"{path}/test")
    assert refused == {
        "delivered": False,
        "text": "The test message was not delivered: the receiver answered 404.",
    }
    system.redefine(path, url="${CENTERCUT_SECRET_UNSET}")
    assert "CENTERCUT_SECRET_UNSET is not set" in system.post(f"{path}/test")["text"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("url", "hooks.example/abc"),
        ("url", "http://"),
        ("url", "nosuchservice://abc"),
        ("url", "http://localhost/${HOME}"),
        ("jobs", ["absent"]),
        ("kinds", ["anything"]),
    ],
)
def test_a_notifier_that_could_never_work_is_refused(system, field, value):
    problem = system.put("/notifiers/refused", {"url": "http://localhost/", field: value}, expect=422)
    assert problem["errors"][0]["field"].startswith(field)
