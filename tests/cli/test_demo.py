"""The demo, and the bank that judges it."""

import os
import pty
from contextlib import suppress
from decimal import Decimal

import httpx
import pytest

from centercut_cli.demo.bank import Bank, Payouts, bank_app, serving
from centercut_cli.demo.debits import compare, faults
from centercut_shared.contracts.execution import Counts
from centercut_shared.contracts.results import Totals


def test_the_demo_shows_a_bar_and_equal_books(shell):
    screen, terminal = pty.openpty()
    env = {"TMPDIR": str(shell.folder), "TERM": "xterm", "COLUMNS": "100"}
    demo = shell.start("demo", "--records", 1000, env=env, stderr=terminal)
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as reader, suppress(OSError):  # noqa: PTH123
        while part := reader.read(4096):
            shown += part
    assert demo.process.wait() == 0, shown.decode()
    assert "The totals are equal" in demo.finish()
    for text in ("━", "1,000/1,000", "/s", "ETA"):
        assert text in shown.decode()
    assert list(shell.folder.glob("centercut-demo-*")) == []


@pytest.mark.parametrize(
    ("references", "fault"),
    [
        ("12", None),
        ("21", "after a later one"),
        ("11", "more than once"),
        ("1", "centercut has 2, the bank 1"),
    ],
)
def test_the_comparison_finds_each_kind_of_fault(references, fault):
    bank = Bank(Decimal(100))
    for reference in references:
        bank.book("debit", "A", Decimal(1), reference)
    none = dict.fromkeys(Counts.model_fields, 0)
    two = none | {"total": 2, "succeeded": 2}
    totals = Totals(counts=two, amounts=two, errors={}, in_doubt_errors={})
    found = faults(compare(totals, bank), bank.ledger)
    assert fault in found[0] if fault else found == []


@pytest.mark.parametrize(("idempotent", "balance"), [(False, "19.80"), (True, "59.90")])
def test_the_bank_books_a_repeated_call_unless_it_is_idempotent(idempotent, balance):
    with serving(bank_app(Bank(Decimal(100), idempotent=idempotent))) as url:
        bank = httpx.Client(base_url=url, trust_env=False)
        for _ in range(2):
            bank.post("/debits", json={"account": "007", "amount": "40.10"}, headers={"Idempotency-Key": "k"})
        refusal = bank.post("/debits", json={"account": "007", "amount": 60})
        assert (refusal.status_code, refusal.json()["code"]) == (422, "INSUFFICIENT_FUNDS")
        for amount in ("-1", "NaN", "0.001", "1e999999"):
            assert bank.post("/debits", json={"account": "007", "amount": amount}).status_code == 400
        assert bank.get("/accounts/007").json()["balance"] == balance


def test_a_payout_is_pending_at_first_and_can_be_taken_back_once():
    with serving(bank_app(Bank(Decimal(0)), payouts=Payouts(settle_s=0))) as url:
        bank = httpx.Client(base_url=url, trust_env=False)
        taken = [bank.post("/payouts", json={"account": n, "amount": 1}).json() for n in (11, 12, 13, 14)]
        cancels = [bank.post(f"/payouts/po_{n}/cancel").status_code for n in (2, 2, 3, 9)]
        statement = bank.get("/payouts/statement").text.splitlines()

    assert {payout["status"] for payout in taken} == {"pending"}
    assert cancels == [200, 409, 409, 404]
    assert [row.split(",")[4] for row in statement] == ["status", "paid", "cancelled", "failed", "returned"]
