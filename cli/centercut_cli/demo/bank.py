"""A sample bank: one transaction per call, and a ledger of its own. It keeps everything in memory."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

Kind = Literal["debit", "deposit"]
OK = "OK"
INSUFFICIENT_FUNDS = "INSUFFICIENT_FUNDS"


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
    """An account is opened by its first transaction. Unless `idempotent`, a repeated call is booked again."""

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
