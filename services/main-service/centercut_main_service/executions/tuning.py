"""Changing an execution's threads and rate, while it runs or before it goes on."""

from typing import Any

from pydantic import ValidationError

from centercut_main_service.executions import store
from centercut_shared.contracts.base import STORED
from centercut_shared.contracts.execution import ENDED, Status, Tuning
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.problems import Conflict, Invalid, ProblemCode
from centercut_shared.platform.audit import audit
from centercut_shared.platform.database import Connection

# Per group of fields: {"value": the fields as tuned, "instead_of": as the job then had them}.
Overrides = dict[str, dict[str, dict[str, Any]]]
_GROUPS = {"threads": {"threads", "node_threads", "assignment"}, "rate": {"max_rate"}}


def still_meant(overrides: Overrides, job: Job) -> Overrides:
    """A tuning outlives a stop, unless the job's own value has been changed since."""
    return {
        group: override
        for group, override in overrides.items()
        if override["instead_of"] == job.model_dump(include=_GROUPS[group])
    }


def apply(overrides: Overrides, job: Job) -> Job:
    return job.model_copy(
        update={k: v for override in overrides.values() for k, v in override["value"].items()}
    )


async def tune(transaction: Connection, execution_id: int, actor: str, tuning: Tuning) -> None:
    execution = await store.lock(transaction, execution_id)
    if execution["status"] in (*ENDED, Status.CANCELLED):
        raise Conflict(
            ProblemCode.WRONG_STATUS,
            f"Execution {execution_id} is {execution['status']}; there is nothing left to tune.",
        )
    defined, plan = await store.job_of(transaction, execution), execution["plan"]
    overrides = still_meant(execution["overrides"], defined)
    is_running = execution["status"] == Status.RUNNING
    before = Job.from_stored(plan["job"]) if is_running else apply(overrides, defined)
    changes = _changes(tuning)
    try:
        after = Job.model_validate(before.model_dump() | changes, context=STORED)
    except ValidationError as error:
        raise Invalid.from_pydantic(error.errors()) from None
    for group, fields in _GROUPS.items():
        if fields & changes.keys():
            instead_of = defined.model_dump(include=fields)
            overrides[group] = {"value": after.model_dump(include=fields), "instead_of": instead_of}
    if plan:
        plan["job"] |= after.model_dump(include=set().union(*_GROUPS.values()))
    query = "UPDATE executions SET overrides = $2, plan = $3 WHERE id = $1"
    await transaction.execute(query, execution_id, overrides, plan)
    was = before.model_dump(include=set(changes))
    await audit(transaction, actor, "tune", f"executions/{execution_id}", before=was, after=changes)


def _changes(tuning: Tuning) -> dict[str, Any]:
    changes = tuning.model_dump(exclude_none=True)
    if "max_rate" in tuning.model_fields_set:
        changes["max_rate"] = tuning.max_rate
    if tuning.node_threads:
        changes.setdefault("threads", sum(tuning.node_threads.values()))
    if not changes:
        raise Invalid("Give at least one of threads, node_threads and max_rate.")
    return changes
