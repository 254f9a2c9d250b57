"""`centercut demo` and `centercut bank`."""

import signal
import tempfile
import time
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer

from centercut import Client
from centercut.results import all_rounds
from centercut_cli.demo.bank import Bank
from centercut_cli.demo.debits import OPENING_BALANCE, compare, faults, write_debits
from centercut_cli.local.layout import Layout
from centercut_cli.local.system import local_system
from centercut_cli.local.up import NodeCount
from centercut_cli.terminal.interrupts import Interrupts
from centercut_cli.terminal.output import Failure, note, say, table
from centercut_cli.terminal.progress import follow_round
from centercut_cli.terminal.summary import headline
from centercut_shared.contracts.execution import Execution
from centercut_shared.contracts.results import AcceptanceTotals

JOB = "DEBIT"


def demo(
    records: Annotated[int, typer.Option(min=1, max=5_000_000, metavar="N")] = 100_000,
    nodes: NodeCount = 2,
    threads: Annotated[int, typer.Option(min=1, max=512, metavar="N")] = 64,
) -> None:
    """Run direct debits from a CSV through a sample bank, and check them against the bank's ledger."""
    from centercut_cli.demo.bank_http import bank_app, serving

    Interrupts()
    bank = Bank(OPENING_BALANCE)
    note(f"Starting a sample bank, PostgreSQL, and centercut with {nodes} nodes, in a temporary folder.")
    with (
        tempfile.TemporaryDirectory(prefix="centercut-demo-") as folder,
        serving(bank_app(bank)) as bank_url,
        local_system(Layout(folder, nodes, drain_s=10)) as system,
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


def bank(
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="P")] = 9000,
    opening_balance: Annotated[int, typer.Option(min=0, metavar="N", help="Of every account.")] = 1000,
    idempotent: Annotated[
        bool, typer.Option("--idempotent", help="Book a repeated Idempotency-Key only once.")
    ] = False,
    delay_ms: Annotated[int, typer.Option(min=0, metavar="N", help="How long a transaction takes.")] = 0,
) -> None:
    """Run the sample bank alone, to try centercut against."""
    from centercut_cli.demo.bank_http import bank_app, serving

    Interrupts()
    app = bank_app(Bank(Decimal(f"{opening_balance}.00"), idempotent=idempotent), delay_ms / 1000)
    with suppress(KeyboardInterrupt), serving(app, port) as url:
        say(
            f"The sample bank is at {url}. Ctrl-C stops it, and it forgets everything.",
            "  POST /debits, /deposits with {account, amount, reference}",
            "  GET  /accounts/NAME, /ledger, /statement, /totals",
        )
        signal.pause()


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
