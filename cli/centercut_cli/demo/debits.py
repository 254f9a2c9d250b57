"""`centercut demo`: direct debits through the sample bank, and a comparison of both sides' books."""

import csv
import random
import tempfile
import time
from collections import Counter
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer

from centercut import Client
from centercut.results import all_rounds
from centercut_cli.demo.bank import Bank, Entry, bank_app, serving
from centercut_cli.local.supervisor import Setup
from centercut_cli.local.system import NodeCount, local_system
from centercut_cli.terminal.interrupts import Interrupts
from centercut_cli.terminal.output import Failure, note, say, table
from centercut_cli.terminal.progress import follow_round
from centercut_cli.terminal.summary import headline
from centercut_shared.contracts.execution import Execution
from centercut_shared.contracts.results import AcceptanceTotals, Totals

JOB = "DEBIT"
DEBITS_PER_ACCOUNT = 20
# Enough for most accounts: some 2% of the debits are refused.
OPENING_BALANCE = Decimal("1300.00")

# What is compared, centercut's figure, and the bank's.
Row = tuple[str, int | Decimal, int | Decimal]


def demo(
    records: Annotated[int, typer.Option(min=1, max=5_000_000, metavar="N")] = 100_000,
    nodes: NodeCount = 2,
    threads: Annotated[int, typer.Option(min=1, max=512, metavar="N")] = 64,
) -> None:
    """Run direct debits from a CSV through a sample bank, and check them against the bank's ledger."""
    Interrupts()
    bank = Bank(OPENING_BALANCE)
    note(f"Starting a sample bank, PostgreSQL, and centercut with {nodes} nodes, in a temporary folder.")
    with (
        tempfile.TemporaryDirectory(prefix="centercut-demo-") as folder,
        serving(bank_app(bank)) as bank_url,
        local_system(Setup(folder, nodes, drain_s=10)) as system,
    ):
        client, file = system.client(), Path(folder, "debits.csv")
        _define(client, bank_url, threads)
        write_debits(file, records)
        note(f"Registering {records:,} direct debits from {file.name}.")
        client.register(JOB, file, expect_records=records)
        note(f"Sending them on {threads} threads, each account's in file order.")
        started_at = time.monotonic()
        execution = follow_round(client, client.start(JOB))
        seconds = time.monotonic() - started_at
        totals, result = client.totals(*all_rounds(execution)), client.result(execution.id)
    _judge(execution, totals, bank)
    shares = (f"{name} sent {n.succeeded + n.failed:,}" for name, n in result.nodes.items())
    say(f"It took {seconds:.1f} s, {records / seconds:,.0f} debits a second; {', '.join(shares)}.")


def _define(client: Client, bank_url: str, threads: int) -> None:
    client.define("online_services", "debit", {"url": f"{bank_url}/debits"})
    order = {"division": "sequential", "sequence_key": "account", "threads": threads}
    client.define(
        "jobs", JOB, {"name": "Debits", "online_service": "debit", "amount_field": "amount", **order}
    )


def _judge(execution: Execution, totals: AcceptanceTotals, bank: Bank) -> None:
    rows = compare(totals, bank)
    cells = [(name, f"{ours:,}", f"{theirs:,}") for name, ours, theirs in rows]
    say("", *table(["", "centercut", "the bank"], cells, numbers=(1, 2)), "")
    if found := faults(rows, bank.ledger):
        raise Failure("The books do not agree.", *found, headline(execution))
    say("The totals are equal. The bank received each debit once, and each account's in file order.")


def write_debits(path: Path, count: int) -> None:
    """Writes a CSV of debits on random accounts. References rise with the line, so order can be checked."""
    dice = random.Random(1)
    accounts = max(1, count // DEBITS_PER_ACCOUNT)
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["reference", "account", "amount"])
        for number in range(1, count + 1):
            amount = Decimal(dice.randrange(100, 10_000)).scaleb(-2)
            rows.writerow([f"D{number:09}", f"{dice.randrange(accounts):08}", amount])


def compare(totals: Totals, bank: Bank) -> list[Row]:
    counts, amounts, books = totals.counts, totals.amounts, bank.debit_totals()
    assert amounts, "The demo's job has an amount_field."
    return [
        ("debits", counts.total, len(bank.ledger)),
        ("applied", counts.succeeded, books["applied"]),
        ("applied amount", amounts.succeeded, books["applied_amount"]),
        ("refused for lack of funds", counts.failed, books["refused"]),
        ("refused amount", amounts.failed, books["refused_amount"]),
    ]


def faults(rows: list[Row], ledger: list[Entry]) -> list[str]:
    found = [
        f"{name}: centercut has {ours}, the bank {theirs}." for name, ours, theirs in rows if ours != theirs
    ]
    if twice := sum(times > 1 for times in Counter(entry.reference for entry in ledger).values()):
        found.append(f"The bank received {twice:,} of the debits more than once.")
    if late := _count_out_of_order(ledger):
        found.append(f"The bank received {late:,} of the debits after a later one of the same account.")
    return found


def _count_out_of_order(ledger: list[Entry]) -> int:
    latest: dict[str, str] = {}
    late = 0
    for entry in ledger:
        reference, before = entry.reference or "", latest.get(entry.account, "")
        late += reference < before
        latest[entry.account] = max(reference, before)
    return late
