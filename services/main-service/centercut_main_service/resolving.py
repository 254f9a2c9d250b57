"""An operator's decision on records in doubt, or on records that are not to be sent."""

from typing import Literal, Self

from asyncpg import Record
from pydantic import Field, model_validator

from centercut_main_service import executions
from centercut_shared.audit import audit
from centercut_shared.database import BULK_TIMEOUT_S, Connection, load_queries
from centercut_shared.models.base import Count, Document
from centercut_shared.models.job import SKIPPED
from centercut_shared.models.plan import Plan
from centercut_shared.problems import Conflict, FieldError
from centercut_shared.statuses import ACTIVE, RESUMABLE, Status

SQL = load_queries(__file__)

# The error code of a doubt that an operator set to failed, so that jobs can list it or not.
RESOLVED_FAILED = "RESOLVED_FAILED"


class Resolution(Document):
    state: Literal["succeeded", "failed", "pending"]
    records: list[Count] | None = Field(default=None, min_length=1)
    error_code: str | None = None
    all: bool = False
    note: str | None = Field(default=None, max_length=2000)

    @model_validator(mode="after")
    def _selects_one_way(self) -> Self:
        if [self.records is not None, self.error_code is not None, self.all].count(True) != 1:
            raise FieldError("records", "give exactly one of records, error_code and all")
        return self


async def resolve(transaction: Connection, execution_id: int, actor: str, resolution: Resolution) -> None:
    """All or nothing: one named record in another state refuses the whole call."""
    execution = await executions.lock(transaction, execution_id)
    if execution["plan"] is None:
        raise Conflict(f"Execution {execution_id} has not been started, so nothing is in doubt.")
    if resolution.state == "pending" and execution["status"] == Status.CANCELLED:
        raise Conflict(f"Execution {execution_id} is cancelled, and will send nothing again.")
    plan = Plan.model_validate(execution["plan"])
    seqs = await _resolve_doubts(transaction, execution, plan, resolution)
    others = sorted(set(resolution.records or ()) - set(seqs))
    if others and resolution.state == "failed" and execution["status"] in RESUMABLE:
        seqs += await _skip_pending(transaction, execution_id, plan, others)
        others = sorted(set(others) - set(seqs))
    if others or not seqs:
        which = f"Record {others[0]} is not" if others else "No such record is"
        busy = ", or is still being checked with the service" if execution["status"] in ACTIVE else ""
        raise Conflict(f"{which} in doubt in execution {execution_id}{busy}.")
    await transaction.execute(
        SQL["keep_notes"],
        execution_id,
        seqs,
        actor,
        resolution.state,
        resolution.note,
        timeout=BULK_TIMEOUT_S,
    )
    details = {**resolution.model_dump(exclude_defaults=True), "count": len(seqs)}
    await audit(transaction, actor, "resolve", f"executions/{execution_id}", after=details)


async def _resolve_doubts(
    transaction: Connection, execution: Record, plan: Plan, resolution: Resolution
) -> list[int]:
    code = RESOLVED_FAILED if resolution.state == "failed" else None
    rows = await transaction.fetch(
        SQL["resolve_doubts"],
        execution["id"],
        resolution.records,
        resolution.error_code,
        execution["status"] in ACTIVE,
        "waiting" if resolution.state == "pending" else resolution.state,
        code,
        code is not None and plan.holds_key(code),
        timeout=BULK_TIMEOUT_S,
    )
    return [row["seq"] for row in rows]


async def _skip_pending(transaction: Connection, execution_id: int, plan: Plan, seqs: list[int]) -> list[int]:
    rows = await transaction.fetch(
        SQL["skip_pending"], execution_id, seqs, SKIPPED, plan.holds_key(SKIPPED), timeout=BULK_TIMEOUT_S
    )
    return [row["seq"] for row in rows]
