"""Checks that span definitions. They run in the transaction of a PUT or DELETE, after its write."""

from functools import partial

from centercut_job_mgmt.definitions.kinds import JOBS, Change
from centercut_job_mgmt.flows.graph import Graph
from centercut_job_mgmt.flows.kinds import CHAINS, TARGET_KINDS, TRIGGERS
from centercut_shared.contracts.chain import TargetKind, TargetName
from centercut_shared.contracts.problems import Conflict, Invalid, ProblemCode
from centercut_shared.platform.database import Connection

_REMAKE_TRIGGER = "UPDATE triggers SET made_at = clock_timestamp() WHERE target = $1"


async def _refuse_cycle_or_excess(field: str, transaction: Connection, change: Change) -> None:
    if change.after is None or change.after == change.before or not change.after[field]:
        return
    graph = await Graph.load(transaction)
    if cycle := graph.cycle():
        raise Invalid.field(field, f"this would make a cycle: {cycle}")
    if excess := graph.excess():
        raise Invalid.field(field, excess)


async def _keep_while_used(kind: TargetKind, transaction: Connection, change: Change) -> None:
    if change.after is None and (users := (await Graph.load(transaction)).users(f"{kind}:{change.name}")):
        name = TargetName(kind, change.name)
        raise Conflict(
            ProblemCode.IN_USE, f"The {name} cannot be deleted: it is used by {', '.join(users[:10])}."
        )


async def _count_afresh_when_changed(transaction: Connection, change: Change) -> None:
    """Applying the same trigger again must not forget the runs that it has seen."""
    if change.before and change.after and set(change.before["after"]) != set(change.after["after"]):
        await transaction.execute(_REMAKE_TRIGGER, change.name)


def install() -> None:
    JOBS.checks.append(partial(_refuse_cycle_or_excess, "subsequent"))
    CHAINS.checks.append(partial(_refuse_cycle_or_excess, "steps"))
    TRIGGERS.checks.extend([partial(_refuse_cycle_or_excess, "after"), _count_afresh_when_changed])
    for prefix, kind in TARGET_KINDS.items():
        kind.checks.append(partial(_keep_while_used, prefix))
