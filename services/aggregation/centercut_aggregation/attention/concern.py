"""What a review looks at, and what it finds."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from enum import Enum, auto
from typing import Any

from asyncpg import Record

from centercut_shared.contracts.approval import ApprovalState
from centercut_shared.contracts.attention import AttentionItem, AttentionKind
from centercut_shared.platform.database import Connection
from centercut_shared.platform.settings import Settings

# What a script or a restart puts right within this time wakes nobody.
GRACE = timedelta(seconds=5)


class Outlook(Enum):
    """What becomes of an acceptance if nobody does anything."""

    # It is being sent, or its results are being fetched.
    MOVING = auto()
    # It goes on by itself: at a time, or after other work that does.
    DUE = auto()
    # A person is to start it, and still has time.
    AWAITS_START = auto()
    HALTED = auto()
    # No round is left to come.
    OVER = auto()


@dataclass(frozen=True)
class Prospect:
    outlook: Outlook
    # What halts one that would otherwise go on by itself.
    obstacle: str | None = None
    # Set if it is halted for want of an approval.
    approval: ApprovalState | None = None


@dataclass(frozen=True)
class Scene:
    transaction: Connection
    settings: Settings
    now: datetime
    # The latest round of each acceptance to look at: see `rounds` in prospects.sql.
    rounds: Sequence[Record]
    prospects: Mapping[int, Prospect]
    run_ids: Set[int]
    # The acceptances that have completed a round since the last review.
    completed: Set[int]
    # The present items of those acceptances and runs, by key.
    items: Mapping[str, Record]


@dataclass(frozen=True, kw_only=True)
class Concern:
    kind: AttentionKind
    # Tells this occurrence from any other of its kind.
    occurrence: str
    since: datetime
    subject: str
    advice: str
    # The path of its page, below /admin.
    page: str
    job_id: str | None = None
    acceptance_id: int | None = None
    execution_id: int | None = None
    run_id: int | None = None
    records: int | None = None
    amount: Decimal | None = None
    currency: str | None = None
    cause: str | None = None
    reason: str | None = None
    # False if whatever can end it is noted as a change, so that no review need look at it before.
    polled: bool = True
    # It is listed at once, and announced if it lasts this long.
    grace: timedelta = timedelta()

    @property
    def key(self) -> str:
        return f"{self.kind}/{self.occurrence}"

    @property
    def details(self) -> dict[str, Any]:
        names = ("subject", "advice", "page", "records", "currency", "cause", "reason")
        amount = None if self.amount is None else f"{self.amount:f}"
        return {**{name: getattr(self, name) for name in names}, "amount": amount}


def page_of_file(row: Record) -> str:
    """An item about a round leads to its file, whose page has the present state over all rounds."""
    return "jobs/{job_id}/acceptances/{acceptance_no}".format_map(row)


def of_round(row: Record, kind: AttentionKind, advice: str, part: str, **more: Any) -> Concern:
    """A concern about the records of a round that `part` names.

    The advice may hold `{count}`, `{worth}`, and `{records}` for both together.
    """
    records, amount, currency = row[part], row[f"{part}_amount"], row["currency"]
    worth = "" if amount is None else f", for {amount:,f} {currency or ''}".rstrip()
    count = f"{records:,} record{'' if records == 1 else 's'}"
    fields = {
        "occurrence": f"{row['execution_id']}/{row['starts']}",
        "since": row["ended_at"] or row["registered_at"],
        "subject": "{job_id}, acceptance {acceptance_no}, round {round_no}".format_map(row),
        "advice": advice.format(count=count, worth=worth, records=f"{count}{worth}," if worth else count),
        "page": page_of_file(row),
        **{name: row[name] for name in ("job_id", "acceptance_id", "execution_id")},
    }
    return Concern(kind=kind, records=records, amount=amount, currency=currency, **fields | more)


def item_of(row: Record, settings: Settings) -> AttentionItem:
    """The item that a row of `attention_items` stands for."""
    details = row["details"]
    link = f"{settings.admin_url}/{details['page']}"
    text = f"{details['subject']}: {details['advice']} {link}"
    return AttentionItem.model_validate({**row, **details, "link": link, "text": text})
