"""The manual's definitions against servers that others wrote. The bank's own database is the judge."""

import io
import re
import sqlite3
from collections import Counter
from contextlib import closing
from types import SimpleNamespace

import pytest

from centercut_cli.commands.yaml_file import read_yaml
from tests.real_services import servers

CLOSED, DEADLY = (5, 17), 11


def from_manual(heading, url):
    manual = (servers.CHECKOUT / "docs/how-to/connect.md").read_text()
    text = re.search(rf"^## {heading}\n.*?```yaml[^\n]*\n(.*?)```", manual, re.MULTILINE | re.DOTALL)[1]
    text = text.replace("https://bank.example", url).replace("SECRET_BANK", "SECRET_KEY")
    return read_yaml(io.BytesIO(text.encode()))


@pytest.fixture(scope="module")
def bank(system, tmp_path_factory):
    database = tmp_path_factory.mktemp("bank") / "bank.sqlite3"
    with servers.gunicorn(database, system.env["CENTERCUT_SECRET_KEY"]) as url:
        yield SimpleNamespace(url=url, database=database)


@pytest.fixture
def run_debits(system, bank, request):
    """Sends 24 debits. Two are refused, and the bank is killed just after it has committed one."""

    def run(service):
        accounts = dict.fromkeys(CLOSED, "closed") | {DEADLY: "deadly"}
        prefix = f"{request.node.name}&<{len(request.node.name)}>/"
        records = [
            {"reference": f"{prefix}{n}", "account": accounts.get(n, f"김 & <{n}> +'\""), "amount": f"{n}.10"}
            for n in range(1, 25)
        ]
        job = system.define(service.pop("url"), service, threads=4)
        execution = system.run(job, records)
        lines = system.export(execution["id"])
        with closing(sqlite3.connect(bank.database)) as books:
            query = "SELECT reference, account, amount, id FROM bank_debit WHERE instr(reference, ?) = 1"
            rows = books.execute(query, [prefix]).fetchall()

        assert max(Counter(row[0] for row in rows).values()) == 1
        booked = {reference: (account, f"{amount:.2f}", str(id_)) for reference, account, amount, id_ in rows}
        assert records[DEADLY - 1]["reference"] in booked
        for line in lines:
            record = line["record"]
            if line["state"] == "succeeded":
                account, amount, id_ = booked[record["reference"]]
                assert (account, amount) == (record["account"], record["amount"])
                assert line["seq"] == DEADLY or str(line["captured"]["debit"]) == id_
            elif line["state"] != "in_doubt":
                assert record["reference"] not in booked
        return {
            line["seq"]: (line["state"], line["error_code"]) for line in lines if line["state"] != "succeeded"
        }

    return run


def refused(code):
    return dict.fromkeys(CLOSED, ("failed", code))


def test_rest_with_oauth2_settles_its_doubt_by_the_banks_list(bank, run_debits):
    assert run_debits(from_manual("REST", bank.url)) == refused("ACCOUNT_CLOSED")


@pytest.mark.parametrize(
    ("heading", "code"),
    [("A form", "ACCOUNT_CLOSED"), ("SOAP", "soap11env:Client.AccountClosed"), ("GraphQL", "ACCOUNT_CLOSED")],
    ids=["form", "soap", "graphql"],
)
def test_refusals_fail_and_a_crash_is_a_doubt(bank, run_debits, heading, code):
    assert run_debits(from_manual(heading, bank.url)) == refused(code) | {
        DEADLY: ("in_doubt", "CONNECTION_LOST")
    }


def test_behind_nginx_the_rate_limit_is_waited_out(bank, run_debits, tmp_path):
    with servers.nginx(tmp_path, bank.url) as url:
        fates = run_debits(from_manual("A form", url) | {"busy_statuses": [503]})

    assert fates == refused("ACCOUNT_CLOSED") | {DEADLY: ("in_doubt", "HTTP_502")}
    assert "limiting requests" in (tmp_path / "nginx.log").read_text()


def test_behind_varnish_a_503_with_retry_after_is_not_sent_again(bank, run_debits, tmp_path):
    with servers.varnish(tmp_path, bank.url) as url:
        fates = run_debits(from_manual("GraphQL", url))

    assert fates == refused("ACCOUNT_CLOSED") | {DEADLY: ("in_doubt", "HTTP_503")}


def test_calls_inquiries_and_the_token_all_go_through_a_forward_proxy(system, bank, run_debits, tmp_path):
    with servers.tinyproxy(tmp_path, system.env["CENTERCUT_SECRET_KEY"]) as url:
        service = from_manual("REST", bank.url) | {
            "proxy": url.replace("//", "//batch:${CENTERCUT_SECRET_KEY}@")
        }
        probed = system.post("/probes", {"online_service": system.define(service["url"], service)})
        unsigned = system.post("/probes", {"online_service": system.define(service["url"], {"proxy": url})})
        fates = run_debits(service)

    assert fates == refused("ACCOUNT_CLOSED")
    log = (tmp_path / "tinyproxy.log").read_text()
    assert log.count(f"POST {bank.url}/api/debits/") == 24
    assert f"POST {bank.url}/oauth/token/" in log
    assert f"GET {bank.url}/api/debits/?reference=" in log
    assert (probed["ok"], probed["checks"][-1]["name"]) == (True, "token")
    assert (unsigned["ok"], unsigned["checks"][-1]["name"]) == (False, "proxy")
