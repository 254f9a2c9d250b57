"""`centercut bank`: a sample online service, with one transaction per call and a ledger in memory."""

import asyncio
import csv
import io
import signal
import socket
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from operator import attrgetter
from typing import Annotated, Literal

import msgspec
import typer
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from centercut_cli.local.ports import LOOPBACK
from centercut_cli.terminal.interrupts import Interrupts
from centercut_cli.terminal.output import say

Kind = Literal["debit", "deposit"]
OK = "OK"
INSUFFICIENT_FUNDS = "INSUFFICIENT_FUNDS"
MAX_AMOUNT = 10**12
STATEMENT_COLUMNS = ("number", "kind", "account", "reference", "amount", "balance")


@dataclass(frozen=True, slots=True)
class Entry:
    number: int
    kind: Kind
    account: str
    amount: Decimal
    reference: str | None
    code: str
    balance: Decimal


class Bank:
    """Keeps accounts, each opened by its first transaction. Unless `idempotent`, it books a repeat again."""

    def __init__(self, opening_balance: Decimal, *, idempotent: bool = False) -> None:
        self.balances = defaultdict[str, Decimal](lambda: opening_balance)
        # Every call in the order of its arrival, the refused ones too.
        self.ledger: list[Entry] = []
        self._idempotent = idempotent
        self._by_key: dict[str, Entry] = {}

    def book(
        self, kind: Kind, account: str, amount: Decimal, reference: str | None, key: str | None = None
    ) -> Entry:
        if key in self._by_key:
            return self._by_key[key]
        balance = self.balances[account] + (amount if kind == "deposit" else -amount)
        if balance >= 0:
            self.balances[account] = balance
        code = OK if balance >= 0 else INSUFFICIENT_FUNDS
        entry = Entry(len(self.ledger) + 1, kind, account, amount, reference, code, self.balances[account])
        self.ledger.append(entry)
        if key and self._idempotent:
            self._by_key[key] = entry
        return entry

    def debit_totals(self) -> dict[str, int | Decimal]:
        debits = [entry for entry in self.ledger if entry.kind == "debit"]
        applied = [entry.amount for entry in debits if entry.code == OK]
        refused = [entry.amount for entry in debits if entry.code != OK]
        return {
            "applied": len(applied),
            "applied_amount": sum(applied, Decimal("0.00")),
            "refused": len(refused),
            "refused_amount": sum(refused, Decimal("0.00")),
        }


class Transaction(msgspec.Struct):
    account: str | int
    amount: Decimal
    reference: str | int | None = None

    def __post_init__(self) -> None:
        if not (self.amount.is_finite() and 0 < self.amount < MAX_AMOUNT):
            raise ValueError(f"amount must be above 0 and below {MAX_AMOUNT:,}")
        if self.amount != round(self.amount, 2):
            raise ValueError("amount must be in whole cents")


def bank_app(bank: Bank, delay_s: float = 0) -> Starlette:
    async def book(kind: Kind, request: Request) -> Response:
        try:
            order = msgspec.json.decode(await request.body(), type=Transaction)
        except msgspec.DecodeError as error:
            return _json({"code": "INVALID_TRANSACTION", "message": str(error)}, 400)
        if delay_s:
            await asyncio.sleep(delay_s)
        reference = None if order.reference is None else str(order.reference)
        key = request.headers.get("idempotency-key")
        entry = bank.book(kind, str(order.account), order.amount, reference, key)
        return _json(entry, 200 if entry.code == OK else 422)

    async def account(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in bank.balances:
            return _json({"code": "UNKNOWN_ACCOUNT"}, 404)
        return _json({"account": name, "balance": bank.balances[name]})

    async def ledger(_: Request) -> Response:
        return _json(bank.ledger)

    async def statement(_: Request) -> Response:
        """What was posted, without what was refused."""
        text = io.StringIO()
        rows = csv.writer(text)
        rows.writerow(STATEMENT_COLUMNS)
        rows.writerows(attrgetter(*STATEMENT_COLUMNS)(entry) for entry in bank.ledger if entry.code == OK)
        return Response(text.getvalue(), media_type="text/csv")

    async def totals(_: Request) -> Response:
        return _json(bank.debit_totals())

    routes = [
        Route("/debits", partial(book, "debit"), methods=["POST"]),
        Route("/deposits", partial(book, "deposit"), methods=["POST"]),
        Route("/accounts/{name}", account),
        Route("/ledger", ledger),
        Route("/statement", statement),
        Route("/totals", totals),
    ]
    return Starlette(routes=routes)


@contextmanager
def serving(app: Starlette, port: int = 0) -> Iterator[str]:
    """Serves on loopback from a thread, and gives the URL."""
    config = uvicorn.Config(app, ws="none", lifespan="off", access_log=False, log_level="warning")
    server = uvicorn.Server(config)
    with socket.create_server((LOOPBACK, port), backlog=config.backlog) as listener:
        url = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _json(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def bank(
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="P")] = 9000,
    opening_balance: Annotated[int, typer.Option(min=0, metavar="N", help="Of every account.")] = 1000,
    idempotent: Annotated[
        bool, typer.Option("--idempotent", help="Book a repeated Idempotency-Key only once.")
    ] = False,
    delay_ms: Annotated[int, typer.Option(min=0, metavar="N", help="How long a transaction takes.")] = 0,
) -> None:
    """Run the sample bank alone, to try centercut against."""
    Interrupts()
    app = bank_app(Bank(Decimal(f"{opening_balance}.00"), idempotent=idempotent), delay_ms / 1000)
    with suppress(KeyboardInterrupt), serving(app, port) as url:
        say(
            f"The sample bank is at {url}. Ctrl-C stops it, and it forgets everything.",
            "  POST /debits, /deposits with {account, amount, reference}",
            "  GET  /accounts/NAME, /ledger, /statement, /totals",
        )
        signal.pause()
