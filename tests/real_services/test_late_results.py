"""SEPA charges against localstripe, whose results come later. Its own list of charges is the judge."""

from collections import Counter

import httpx
import pytest

from tests.harness.waiting import until
from tests.real_services import servers

KEY, CUSTOMERS = "sk_test_12345", 48
# localstripe takes a charge of the second as pending, and declines it later.
IBANS = ["DE89370400440532013000"] * 3 + ["DE62370400440532013001"]


@pytest.fixture
def stripe(tmp_path):
    headers = {"Authorization": f"Bearer {KEY}"}
    with (
        servers.localstripe(tmp_path) as url,
        httpx.Client(base_url=url, headers=headers, trust_env=False) as api,
    ):
        yield api


def new_customer(stripe, iban):
    source = stripe.post(
        "/v1/sources", json={"type": "sepa_debit", "currency": "eur", "sepa_debit": {"iban": iban}}
    )
    return stripe.post("/v1/customers", json={"source": source.json()["id"]}).json()["id"]


def charges(stripe):
    return stripe.get("/v1/charges", params={"limit": 100}).json()["data"]


def service_of(url):
    return {
        "headers": {"Authorization": "Bearer ${CENTERCUT_SECRET_STRIPE}"},
        "body_format": "form",
        "body": {
            "customer": "{customer}",
            "amount": 100,
            "currency": "eur",
            "metadata[key]": "{idempotency_key}",
        },
        # The money has moved only once there is a balance transaction.
        "replies": [{"status": 200, "field": "/balance_transaction", "exists": False, "is": "accepted"}],
        "capture": {"id": "/id"},
        "inquiry_url": f"{url}?customer={{customer}}",
        "inquiry_found": {"field": "/data/0/metadata/key", "equals": "{idempotency_key}"},
        "max_rate": 30,
        "follow_up": {
            "url": f"{url}/{{captured:id}}",
            "every_s": 0.1,
            "replies": [
                {"field": "/status", "equals": "failed", "is": "failed", "code_field": "/failure_code"},
                {"field": "/balance_transaction", "exists": True, "is": "succeeded"},
            ],
        },
    }


def test_each_record_ends_as_its_charge_though_all_is_killed_in_sending_and_in_follow_up(new_system, stripe):
    system = new_system(env={"CENTERCUT_LEASE_S": "3", "CENTERCUT_SECRET_STRIPE": KEY})
    customers = [new_customer(stripe, IBANS[n % 4]) for n in range(CUSTOMERS)]
    url = str(stripe.base_url.join("/v1/charges"))
    job = system.define(url, service_of(url), threads=4)
    system.register(job, [{"customer": customer} for customer in customers])
    execution_id = system.start(job)

    def kill_all():
        for process in system.processes:
            process.kill()
        for process in [process.start() for process in system.processes]:
            process.wait_ready()

    def has_sent_all():
        execution = system.execution(execution_id)
        if execution["status"] == "stopped":  # For records that were marked, and never left.
            doubts = {line["record"]["customer"] for line in system.export(execution_id, state="in_doubt")}
            assert doubts.isdisjoint(charge["customer"] for charge in charges(stripe))
            system.post(f"/executions/{execution_id}/resolve", {"state": "pending", "all": True})
            system.post(f"/executions/{execution_id}/resume")
        return execution["status"] == "awaiting_results"

    until(lambda: len(charges(stripe)) >= CUSTOMERS // 4, every=0.02)
    kill_all()
    until(has_sent_all, every=0.05)
    until(lambda: system.execution(execution_id)["counts"]["succeeded"], every=0.02)
    kill_all()
    assert system.execution(execution_id)["counts"]["accepted"], "The second kill came too late."

    assert system.wait(execution_id)["status"] == "processing_error"
    theirs = Counter((each["customer"], each["status"], each["failure_code"]) for each in charges(stripe))
    lines = system.export(execution_id)
    assert (
        Counter((line["record"]["customer"], line["state"], line["error_code"]) for line in lines) == theirs
    )
    assert Counter(line["state"] for line in lines) == {"succeeded": 36, "failed": 12}
