"""The rules that span definitions, and the work under way. They run in the transaction of a PUT or DELETE."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Self

from centercut_job_mgmt.definitions.kinds import CHAINS, JOBS, TARGET_KINDS, TRIGGERS, Change, DefinitionKind
from centercut_shared.contracts.chain import MAX_CHAIN_DEPTH, MAX_STEPS, Chain
from centercut_shared.contracts.problems import Conflict, Invalid, ProblemCode
from centercut_shared.lifecycle.runs import lock_runs
from centercut_shared.platform.database import Connection, load_queries
from centercut_shared.platform.departments import Reach

SQL = load_queries(__file__)
MAX_USERS_NAMED = 10


async def must_fit_the_others(transaction: Connection, kind: DefinitionKind, change: Change) -> None:
    """Refuses a new or replaced definition that would not work with the rest. Its row has been written."""
    if change.after is None or change.after == change.before:
        return
    if kind is JOBS and change.before:
        await _keep_order_of_unfinished_input(transaction, change)
    if kind in TARGET_KINDS.values() and (change.after.get("lv2") or (change.before or {}).get("lv2")):
        await _keep_runs_in_their_department(transaction, kind, change)
    # The field by which this kind starts other work.
    field = {JOBS.path: "subsequent", CHAINS.path: "steps", TRIGGERS.path: "after"}.get(kind.path)
    if field and change.after[field]:
        graph = await Graph.load(transaction)
        if cycle := graph.cycle():
            raise Invalid.field(field, f"this would make a cycle: {cycle}")
        if excess := graph.excess():
            raise Invalid.field(field, excess)


async def _keep_runs_in_their_department(
    transaction: Connection, kind: DefinitionKind, change: Change
) -> None:
    """Refuses a department's chain with a step outside it, and a job whose subsequent job is another's.

    A subsequent batch job with no `lv2` is the choice of an admin with no limit, and may stay.
    """
    changed = next(f"{prefix}:{change.name}" for prefix, one in TARGET_KINDS.items() if one is kind)
    graph, lv2 = await Graph.load(transaction), dict(map(tuple, await transaction.fetch(SQL["departments"])))
    links = [(chain, step) for chain, steps in graph.members.items() for step in steps]
    links += [(job, batch_job) for job, batch_job in graph.subsequent.items() if batch_job in lv2]
    for starter, started in links:
        if changed in (starter, started) and starter in lv2 and lv2[starter] != lv2.get(started):
            message = (
                f"{starter} belongs to {lv2[starter]}, so {started}, which it runs, must have that lv2 too"
            )
            raise Invalid.field("lv2", message)


async def _keep_order_of_unfinished_input(transaction: Connection, change: Change) -> None:
    """Refuses a new order for a job that has unfinished input.

    The job's row is locked by now, so a registration has either committed or will see the change.
    """
    for field in ("division", "sequence_key"):
        if change.before[field] == change.after[field]:
            continue
        if number := await transaction.fetchval(SQL["first_unfinished"], change.name):
            message = f"cannot change while acceptance {number} is unfinished; finish or cancel it first"
            raise Conflict(
                ProblemCode.UNFINISHED, f"{field}: {message}", [{"field": field, "message": message}]
            )


async def was_anothers(transaction: Connection, kind: DefinitionKind, name: str, lv2: Sequence[str]) -> bool:
    """Whether a deleted target of this name was outside these departments. Its runs and trail go by name."""
    return kind in TARGET_KINDS.values() and bool(
        await transaction.fetchval(SQL["was_anothers"], f"{kind.path}/{name}", lv2)
    )


async def must_be_unused(transaction: Connection, kind: DefinitionKind, name: str, reach: Reach) -> None:
    """Refuses to delete what another definition names, or what work under way needs.

    No new user can appear before the commit. Definitions change one at a time, and a run begins under the
    lock that is taken here. An execution starts under its job's lock, so a job that has ceased to name a
    definition has no start under way that read it.
    """
    target = next((f"{prefix}:{name}" for prefix, one in TARGET_KINDS.items() if one is kind), None)
    if target:
        await lock_runs(transaction)
    users = [row["name"] for row in await transaction.fetch(SQL["users"], kind.path, name, target)]
    if target:
        users += (await Graph.load(transaction)).users(target)
        # A run keeps the steps that it read at its start, whatever its chain says by now.
        for run_id, plan in await transaction.fetch(SQL["running_chains"]):
            if any(member == target for _, member in Chain.from_stored(plan).members()):
                users.append(f"run {run_id}")
    if users:
        # They may be another department's.
        raise in_use(kind, name, ["a definition or a run"] if reach.lv2 else users)


def in_use(kind: DefinitionKind, name: str, users: Sequence[str]) -> Conflict:
    named = ", ".join(users[:MAX_USERS_NAMED])
    return Conflict(ProblemCode.IN_USE, f"The {kind.noun} {name} cannot be deleted: it is used by {named}.")


@dataclass(frozen=True)
class Graph:
    """What starts what, over all chains, triggers and subsequent jobs. All keys and values are targets."""

    members: dict[str, list[str]]
    upstreams: dict[str, list[str]]
    subsequent: dict[str, str]

    @classmethod
    async def load(cls, transaction: Connection) -> Self:
        chains = {name: Chain.from_stored(spec) for name, spec in await transaction.fetch(SQL["chains"])}
        jobs = await transaction.fetch(SQL["subsequent_jobs"])
        return cls(
            {f"chain:{name}": [target for _, target in chain.members()] for name, chain in chains.items()},
            {target: spec["after"] for target, spec in await transaction.fetch(SQL["triggers"])},
            {f"job:{job}": f"batch:{batch_job}" for job, batch_job in jobs},
        )

    def users(self, target: str) -> list[str]:
        chains = [chain for chain, members in self.members.items() if target in members]
        triggered = [other for other, after in self.upstreams.items() if target in (other, *after)]
        return chains + [f"the trigger of {other}" for other in triggered]

    def cycle(self) -> str | None:
        """One cycle, spelled out."""
        verbs = {
            **{(chain, member): "runs" for chain, members in self.members.items() for member in members},
            **{(one, target): "triggers" for target, after in self.upstreams.items() for one in after},
            **dict.fromkeys(self.subsequent.items(), "has the subsequent job"),
        }
        starters = defaultdict(list)
        for starter, started in verbs:
            starters[started].append(starter)
        try:
            TopologicalSorter(starters).prepare()
        except CycleError as error:
            loop: list[str] = error.args[1]
            return f"{loop[0]} " + ", which ".join(f"{verbs[edge]} {edge[1]}" for edge in pairwise(loop))
        return None

    def excess(self) -> str | None:
        """The first chain that is past a limit once the chains inside it are counted. Needs no cycle."""
        steps, depth = Counter[str](), Counter[str]()
        for chain in TopologicalSorter(self.members).static_order():
            if members := self.members.get(chain):
                steps[chain] = sum(1 + steps[member] for member in members)
                depth[chain] = 1 + max(depth[member] for member in members)
            if steps[chain] > MAX_STEPS:
                return f"{chain} would have {steps[chain]} steps in all; the limit is {MAX_STEPS}"
            if depth[chain] > MAX_CHAIN_DEPTH:
                return f"{chain} would nest chains more than {MAX_CHAIN_DEPTH} deep"
        return None
