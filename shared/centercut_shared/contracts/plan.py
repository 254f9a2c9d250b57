"""What an execution runs by: its definitions as they were at its last start or resume."""

from datetime import datetime
from operator import not_
from typing import Any

from pydantic import Field

from centercut_shared.contracts.base import Storable
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService


class Plan(Storable):
    job_id: str
    round_no: int
    # The acceptance's division, which the job may have left since.
    by_key: bool
    job: Job
    service: OnlineService
    # False for an execution that 0.1.0 started: it keeps its form of idempotency key.
    uuid_keys: bool
    # When the job's hours end. No node lets a call leave from then on, whatever its driver does.
    send_until: datetime | None = Field(default=None, exclude_if=not_)
    # A person has lifted the job's calendar and cut-off for this start or resume.
    out_of_hours: bool = Field(default=False, exclude_if=not_)

    def to_stored(self) -> dict[str, Any]:
        plan = self.to_document()
        return plan | {"service": plan["service"] | self.service.syntax_mark}

    @property
    def can_settle_doubt(self) -> bool:
        return self.service.idempotent or self.service.can_be_asked

    @property
    def batch_size(self) -> int:
        return self.service.batch_size

    @property
    def is_adaptive(self) -> bool:
        return self.job.pace == "adaptive"

    @property
    def has_next_round(self) -> bool:
        return self.round_no < self.job.total_rounds

    def holds_key(self, error_code: str | None) -> bool:
        """Whether such a failure keeps the rest of its key back for the next round."""
        return self.by_key and self.has_next_round and self.job.reprocesses(error_code)
