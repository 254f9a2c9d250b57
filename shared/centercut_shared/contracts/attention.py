"""What needs a person, and the notifiers that tell of it."""

import re
from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from centercut_shared.contracts.acceptance import Amount
from centercut_shared.contracts.addresses import HIDDEN
from centercut_shared.contracts.base import Code, Document, JobId, Model, Page
from centercut_shared.contracts.remedies import Remedy
from centercut_shared.formats.placeholders import SECRET


class AttentionKind(StrEnum):
    STOPPED = "stopped"
    IN_DOUBT = "in_doubt"
    FAILED_RECORDS = "failed_records"
    NO_RESULT = "no_result"
    RUN_FAILED = "run_failed"
    NO_NODE = "no_node"
    NOT_STARTED = "not_started"
    RUN_WAITING = "run_waiting"
    AWAITING_APPROVAL = "awaiting_approval"
    SCHEDULE_MISSED = "schedule_missed"
    NO_FILE = "no_file"
    LATE = "late"
    LONG_WAIT = "long_wait"
    NOTIFIER_FAILING = "notifier_failing"
    DATABASE_REWOUND = "database_rewound"
    CONTRADICTED = "contradicted"
    # Never listed. A notifier gets it only if it asks for it.
    COMPLETED = "completed"


class Contradiction(StrEnum):
    """The `cause` of a `contradicted` item: how a late answer belies what was done about its doubt."""

    SENT_AGAIN = "sent_again"  # It was applied, and has been sent again.
    NOT_APPLIED = "not_applied"  # It was not applied, and has been resolved as succeeded.
    UNCORRECTED = "uncorrected"  # It was applied, and its correction has other values.
    NOT_STORED = "not_stored"  # It was applied, but it is purged, or the database refuses its outcome.


class AttentionItem(Model):
    id: int = Field(description="The item's id, which stays the same while its cause lasts.")
    # Text, where the next release has a kind that this one does not know.
    kind: AttentionKind | str = Field(
        union_mode="left_to_right", description="What kind of thing needs a person."
    )
    job_id: str | None = Field(description="The job that it concerns.")
    execution_id: int | None = Field(description="The round that it concerns.")
    run_id: int | None = Field(description="The run that it concerns.")
    since: datetime = Field(description="When it was first listed.")
    text: str = Field(description="`subject`, `advice` and `link` in one line.")
    subject: str = Field(description="What has happened.")
    advice: str = Field(description="What to do about it.")
    page: str = Field(description="Its page in Web Admin, below /admin.")
    link: str = Field(description="That page's URL.")
    records: int | None = Field(description="How many records it concerns.")
    amount: Amount | None = Field(description="The sum of those records.")
    currency: str | None = Field(description="The currency of that sum.")
    cause: str | None = Field(description="Why its execution stopped, or `abnormal_termination`.")
    reason: str | None = Field(description="The execution's or run's own. Null in a notification.")
    acknowledged_by: str | None = Field(description="Who took it off the list.")
    remedies: list[Remedy] = Field(default=[], description="What a person can do about it now.")


class AttentionPage(Page[AttentionItem]):
    total: int = Field(description="How many items there are on all pages.")
    by_kind: dict[str, int] = Field({}, description="The same for each kind that has any.")


class Acknowledgement(Document):
    note: str | None = Field(
        default=None, max_length=2000, description="Why nothing more is to be done. The audit log keeps it."
    )


_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")


def _check_url(url: str) -> str:
    if not (_SCHEME.match(url) or SECRET.fullmatch(url)) or not url.isprintable():
        raise ValueError(
            "must begin with a scheme such as https:// or mailto://, or be ${CENTERCUT_SECRET_NAME}"
        )
    if "${" in SECRET.sub("", url):
        raise ValueError("may use only variables of the form ${CENTERCUT_SECRET_NAME}")
    return url


def hidden_url(url: str) -> str:
    """Even the host may be the secret."""
    scheme = _SCHEME.match(url)
    return f"{scheme[0]}{HIDDEN}" if scheme else url


class Notifier(Document):
    url: Annotated[str, StringConstraints(max_length=4096), AfterValidator(_check_url)] = Field(
        description="Where messages go: a webhook's address, or an Apprise URL such as `mailtos://...`."
    )
    jobs: list[JobId] = Field(
        default_factory=list, max_length=1000, description="Only items of these jobs. By default, all."
    )
    kinds: list[AttentionKind] = Field(
        default_factory=list, description="Only these kinds. By default, all but `completed`."
    )


class NamedNotifier(Notifier):
    name: Code | None = Field(
        default=None,
        description="Its name: up to 128 letters, digits, `_`, `.` and `-`. In YAML, this is the key.",
    )


class Delivery(Model):
    delivered: bool = Field(description="Whether the receiver took the message.")
    text: str = Field(description="What happened, for a person to read.")
