"""What needs a person, as the API lists it and as notifiers send it."""

from datetime import datetime
from enum import StrEnum

from pydantic import Field

from centercut_shared.contracts.acceptance import Amount
from centercut_shared.contracts.base import Document, Model, Page


class AttentionKind(StrEnum):
    STOPPED = "stopped"
    IN_DOUBT = "in_doubt"
    FAILED_RECORDS = "failed_records"
    RUN_FAILED = "run_failed"
    NO_NODE = "no_node"
    NOT_STARTED = "not_started"
    RUN_WAITING = "run_waiting"
    AWAITING_APPROVAL = "awaiting_approval"
    NO_FILE = "no_file"
    LATE = "late"
    DATABASE_REWOUND = "database_rewound"
    # Never listed. A notifier gets it only if it asks for it.
    COMPLETED = "completed"


class AttentionItem(Model):
    id: int
    # Text, where the next release has a kind that this one does not know.
    kind: AttentionKind | str = Field(union_mode="left_to_right")
    job_id: str | None
    execution_id: int | None
    run_id: int | None
    since: datetime
    text: str = Field(description="`subject`, `advice` and `link` in one line.")
    subject: str
    advice: str
    page: str = Field(description="Its page in Web Admin, below /admin.")
    link: str = Field(description="That page's URL.")
    records: int | None
    amount: Amount | None
    currency: str | None
    cause: str | None = Field(description="Why its execution stopped, or `abnormal_termination`.")
    reason: str | None = Field(description="The execution's or run's own. Null in a notification.")
    acknowledged_by: str | None


class AttentionPage(Page[AttentionItem]):
    total: int


class Acknowledgement(Document):
    note: str | None = Field(default=None, max_length=2000)
