"""`centercut bank`: a sample online service, with one transaction per call and a ledger in memory."""

import asyncio
import csv
import io
import signal
import socket
import threading
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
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
INVALID = "INVALID_TRANSACTION"
MAX_AMOUNT = 10**12
STATEMENT_COLUMNS = ("number", "kind", "account", "reference", "amount", "balance")
PAYOUT_COLUMNS = ("id", "account", "reference", "amount", "status", "failure_code")
# How a payout ends, by the last digits of its account. All others are paid.
UNLUCKY_ACCOUNTS = {"13": ("failed", "ACCOUNT_CLOSED"), "14": ("returned", "WRONG_NAME")}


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


@dataclass(slots=True)
class Payout:
    id: str
    account: str
    amount: Decimal
    reference: str | None
    status: str = "pending"
    failure_code: str | None = None


class Payouts:
    """Payments whose results come later: each is pending for `settle_s`, and then has its end."""

    def __init__(self, settle_s: float = 2, *, idempotent: bool = False) -> None:
        self._settle_s = settle_s
        self._idempotent = idempotent
        self._by_id: dict[str, tuple[Payout, float]] = {}
        self._id_by_key: dict[str, str] = {}

    def take(self, account: str, amount: Decimal, reference: str | None, key: str | None = None) -> Payout:
        if key in self._id_by_key:
            return self[self._id_by_key[key]]
        payout = Payout(f"po_{len(self._by_id) + 1}", account, amount, reference)
        self._by_id[payout.id] = payout, time.monotonic() + self._settle_s
        if key and self._idempotent:
            self._id_by_key[key] = payout.id
        return payout

    def __getitem__(self, payout_id: str) -> Payout:
        """The payout as it stands now."""
        payout, settles_at = self._by_id[payout_id]
        if payout.status == "pending" and time.monotonic() >= settles_at:
            payout.status, payout.failure_code = UNLUCKY_ACCOUNTS.get(payout.account[-2:], ("paid", None))
        return payout

    def all(self) -> list[Payout]:
        return [self[payout_id] for payout_id in self._by_id]


class Transaction(msgspec.Struct):
    account: str | int
    amount: Decimal
    reference: str | int | None = None

    @property
    def fields(self) -> tuple[str, Decimal, str | None]:
        return str(self.account), self.amount, None if self.reference is None else str(self.reference)

    def __post_init__(self) -> None:
        if not (self.amount.is_finite() and 0 < self.amount < MAX_AMOUNT):
            raise ValueError(f"amount must be above 0 and below {MAX_AMOUNT:,}")
        if self.amount != round(self.amount, 2):
            raise ValueError("amount must be in whole cents")


class Batch(msgspec.Struct):
    debits: Annotated[list[msgspec.Raw], msgspec.Meta(max_length=100)]


def bank_app(bank: Bank, delay_s: float = 0, payouts: Payouts | None = None) -> Starlette:
    async def read_order(request: Request) -> Transaction:
        order = msgspec.json.decode(await request.body(), type=Transaction)
        if delay_s:
            await asyncio.sleep(delay_s)
        return order

    async def book(kind: Kind, request: Request) -> Response:
        order = await read_order(request)
        entry = bank.book(kind, *order.fields, request.headers.get("idempotency-key"))
        return _json(entry, 200 if entry.code == OK else 422)

    async def book_batch(request: Request) -> Response:
        """Each debit stands or falls alone."""
        debits = msgspec.json.decode(await request.body(), type=Batch).debits
        await asyncio.sleep(delay_s)
        key, results = request.headers.get("idempotency-key"), []
        for place, debit in enumerate(debits):
            try:
                order = msgspec.json.decode(debit, type=Transaction)
            except msgspec.DecodeError as error:
                results.append({"status": 400, "code": INVALID, "message": str(error)})
            else:
                entry = bank.book("debit", *order.fields, key and f"{key}/{place}")
                results.append({"status": 200 if entry.code == OK else 422, **asdict(entry)})
        return _json({"results": results})

    async def account(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in bank.balances:
            return _json({"code": "UNKNOWN_ACCOUNT"}, 404)
        return _json({"account": name, "balance": bank.balances[name]})

    async def ledger(_: Request) -> Response:
        return _json(bank.ledger)

    async def statement(_: Request) -> Response:
        """What was posted, without what was refused."""
        return _csv(STATEMENT_COLUMNS, (entry for entry in bank.ledger if entry.code == OK))

    async def totals(_: Request) -> Response:
        return _json(bank.debit_totals())

    routes = [
        Route("/debits", partial(book, "debit"), methods=["POST"]),
        Route("/debits/batch", book_batch, methods=["POST"]),
        Route("/deposits", partial(book, "deposit"), methods=["POST"]),
        Route("/accounts/{name}", account),
        Route("/ledger", ledger),
        Route("/statement", statement),
        Route("/totals", totals),
        *_payout_routes(payouts or Payouts(), read_order),
    ]
    return Starlette(routes=routes, exception_handlers={msgspec.DecodeError: _invalid})


def _payout_routes(payouts: Payouts, read_order: Callable[[Request], Awaitable[Transaction]]) -> list[Route]:
    async def take(request: Request) -> Response:
        order = await read_order(request)
        return _json(payouts.take(*order.fields, request.headers.get("idempotency-key")), 201)

    async def one(new_status: str | None, request: Request) -> Response:
        """Shows a payout, after cancelling it or having the payee's bank return it."""
        try:
            payout = payouts[request.path_params["id"]]
        except KeyError:
            return _json({"code": "UNKNOWN_PAYOUT"}, 404)
        if new_status and payout.status not in ("pending", "paid"):
            return _json({"code": f"ALREADY_{payout.status.upper()}"}, 409)
        payout.status = new_status or payout.status
        return _json(payout)

    async def listed(request: Request) -> Response:
        reference = request.query_params.get("reference")
        return _json({"data": [each for each in payouts.all() if reference in (None, each.reference)]})

    async def statement(_: Request) -> Response:
        return _csv(PAYOUT_COLUMNS, payouts.all())

    return [
        Route("/payouts", take, methods=["POST"]),
        Route("/payouts", listed),
        Route("/payouts/statement", statement),
        Route("/payouts/{id}", partial(one, None)),
        Route("/payouts/{id}/cancel", partial(one, "cancelled"), methods=["POST"]),
        Route("/payouts/{id}/return", partial(one, "returned"), methods=["POST"]),
    ]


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


async def _invalid(_: Request, error: Exception) -> Response:
    return _json({"code": INVALID, "message": str(error)}, 400)


def _csv(columns: Sequence[str], entries: Iterable[object]) -> Response:
    text = io.StringIO()
    csv.writer(text).writerows([columns, *map(attrgetter(*columns), entries)])
    return Response(text.getvalue(), media_type="text/csv")


def bank(
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="P")] = 9000,
    opening_balance: Annotated[int, typer.Option(min=0, metavar="N", help="Of every account.")] = 1000,
    idempotent: Annotated[
        bool, typer.Option("--idempotent", help="Book a repeated Idempotency-Key only once.")
    ] = False,
    delay_ms: Annotated[int, typer.Option(min=0, metavar="N", help="How long a transaction takes.")] = 0,
    settle_s: Annotated[float, typer.Option(min=0, metavar="S", help="How long a payout is pending.")] = 2,
) -> None:
    """Run the sample bank alone, to try centercut against."""
    Interrupts()
    accounts = Bank(Decimal(f"{opening_balance}.00"), idempotent=idempotent)
    app = bank_app(accounts, delay_ms / 1000, Payouts(settle_s, idempotent=idempotent))
    with suppress(KeyboardInterrupt), serving(app, port) as url:
        say(
            f"The sample bank is at {url}. Ctrl-C stops it, and it forgets everything.",
            "  POST /debits, /deposits with {account, amount, reference}",
            "  POST /debits/batch with {debits: [...]}, up to 100",
            "  GET  /accounts/NAME, /ledger, /statement, /totals",
            "Payouts are pending at first. One to an account that ends in 13 fails; in 14, it is returned.",
            "  POST /payouts with {account, amount, reference}; /payouts/ID/cancel, /payouts/ID/return",
            "  GET  /payouts/ID, /payouts?reference=R, /payouts/statement",
        )
        signal.pause()
