"""From a crash to books that agree, with the commands and the sample bank."""

import csv
import json
from decimal import Decimal

import httpx

from centercut import Client
from centercut_cli.demo.bank import Bank, bank_app, serving
from tests.harness.receiver import numbered
from tests.harness.waiting import until

DEBITS = [{"reference": f"D{n:02}", "account": f"A{n % 10}", "amount": f"{n}.25"} for n in range(1, 41)]
MATCH = ("--match", "reference", "--amount", "amount")


def test_one_reconcile_settles_what_a_crash_left_and_finds_planted_faults(new_system, cli, tmp_path):
    system, bank = new_system(nodes=1, env={"CENTERCUT_LEASE_S": "2"}), Bank(Decimal(1000))
    env = {"CENTERCUT_URL": system.url, "CENTERCUT_TOKEN": system.token}
    statement, book = tmp_path / "statement.csv", bank.book

    def book_and_crash(*order):
        if len(bank.ledger) == 15:
            system.nodes[0].kill()
        return book(*order)

    bank.book = book_and_crash
    with serving(bank_app(bank)) as url:
        job = system.define(
            f"{url}/debits", amount_field="amount", division="sequential", sequence_key="account"
        )
        system.register(job, DEBITS)
        execution_id = system.start(job)
        until(lambda: len(bank.ledger) > 15)
        system.add_node("node-1")
        assert system.wait(execution_id)["cause"] == "in_doubt"
        doubts = {line["record"]["reference"] for line in system.export(execution_id, state="in_doubt")}
        posted = doubts & {entry.reference for entry in bank.ledger}
        statement.write_bytes(httpx.get(f"{url}/statement", trust_env=False).content)

        told = cli(
            "reconcile", job, 1, statement, *MATCH, "--apply", env=env, expect=3 if doubts - posted else 0
        )

        assert posted
        assert f"Set to succeeded: {len(posted)}." in told.output
        left = {line["record"]["reference"] for line in system.export(execution_id, state="in_doubt")}
        assert left == doubts - posted
        if left:
            cli("resolve", execution_id, "--state", "pending", "--all", env=env)
        cli("resume", execution_id, "--wait", env=env)
        statement.write_bytes(httpx.get(f"{url}/statement", trust_env=False).content)
    assert sorted(entry.reference for entry in bank.ledger) == [debit["reference"] for debit in DEBITS]
    assert "The books agree." in cli("reconcile", job, 1, statement, *MATCH, env=env).output

    missing, doubled, altered, *rest = csv.DictReader(statement.read_text().splitlines())
    planted = [doubled, doubled, altered | {"amount": "0.01"}, *rest]
    found = Client(system.url, system.token).reconcile(job, 1, planted, "reference", amount="amount")
    assert {
        finding: [item.match["reference"] for item in items]
        for finding, items in found.items.items()
        if items
    } == {
        "succeeded_not_listed": [missing["reference"]],
        "listed_twice": [doubled["reference"]],
        "amount_differs": [altered["reference"]],
    }
    statement.write_text("".join(json.dumps(row) + "\n" for row in planted))
    told = cli("reconcile", job, 1, statement, *MATCH, "--format", "jsonl", env=env, expect=3)
    assert all(row["reference"] in told.output for row in (missing, doubled, altered))


def test_an_account_is_stopped_found_and_reported(system, receiver, cli, tmp_path):
    job = system.define(receiver.url, id_field="n")
    execution_id = system.register(job, numbered(6, keys=3))

    cli("resolve", execution_id, "--state", "failed", "--where", "key=k0")
    cli("start", job, "--wait")

    receiver.assert_each_once([1, 2, 4, 5])
    assert "record 3, round 1" in cli("find", job, "n=3").output
    assert cli("find", job, "key=k0").output.count("skipped (SKIPPED)") == 2
    first = cli("find", job, "key=k1", "--limit", 1, "--json")
    assert [line["seq"] for line in json.loads(first.stdout)["items"]] == [1]
    assert "Cut short" in first.stderr
    assert "No record matches." in cli("find", job, "n=7").output
    assert [line.seq for line in Client(system.url, system.token).find(job, "key", "k2", limit=1)] == [2, 5]
    cli("export", execution_id, "--format", "results", "-o", "out.csv")
    rows = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [row["centercut_state"] for row in rows] == ["succeeded", "succeeded", "skipped"] * 2
