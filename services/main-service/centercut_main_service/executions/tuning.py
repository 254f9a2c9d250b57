"""Changing an execution's threads and rate, while it runs or before it goes on."""

from typing import Any

from pydantic import ValidationError

from centercut_shared.contracts.base import STORED
from centercut_shared.contracts.execution import ENDED, Status, Tuning
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.problems import Conflict, Invalid, ProblemCode
from centercut_shared.lifecycle import moves, starting
from centercut_shared.lifecycle.starting import TUNED_FIELDS, still_meant, tuned
from centercut_shared.platform.audit import audit
from centercut_shared.platform.database import Connection


async def tune(transaction: Connection, execution_id: int, actor: str, tuning: Tuning) -> None:
    execution = await moves.read_locked(transaction, execution_id)
    if execution["status"] in (*ENDED, Status.CANCELLED):
        raise Conflict(
            ProblemCode.WRONG_STATUS,
            f"Execution {execution_id} is {execution['status']}; there is nothing left to tune.",
        )
    defined, plan = await starting.job_of(transaction, execution), execution["plan"]
    overrides = still_meant(execution["overrides"], defined)
    is_running = execution["status"] == Status.RUNNING
    before = Job.from_stored(plan["job"]) if is_running else tuned(defined, overrides)
    changes = _changes(tuning)
    try:
        after = Job.model_validate(before.model_dump() | changes, context=STORED)
    except ValidationError as error:
        raise Invalid.from_pydantic(error.errors()) from None
    for group, fields in TUNED_FIELDS.items():
        if fields & changes.keys():
            instead_of = defined.model_dump(include=fields)
            overrides[group] = {"value": after.model_dump(include=fields), "instead_of": instead_of}
    if plan:
        plan["job"] |= after.model_dump(include=set().union(*TUNED_FIELDS.values()))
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
