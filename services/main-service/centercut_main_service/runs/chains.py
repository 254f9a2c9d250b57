"""The run of a chain: where it stands, and how it moves on by beginning what is ready, or by ending."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from asyncpg import Record

from centercut_main_service.runs import transitions
from centercut_main_service.runs.transitions import SUCCEEDED, Ending, NewRun
from centercut_shared.contracts.chain import Chain, Step, TargetName, numbered, walk
from centercut_shared.contracts.problems import NotUnderstood
from centercut_shared.contracts.run import StepStatus
from centercut_shared.platform.database import Connection, load_queries

SQL = load_queries(__file__)
MAX_REASON_LENGTH = 2000
PASSED = frozenset({"succeeded", "skipped"})


def on_failure_path(attempt: int) -> str:
    return "on_failure" if attempt == 1 else f"on_failure_{attempt}"


@dataclass(frozen=True)
class Progress:
    """Where a chain's run stands, worked out from its plan and its steps' own runs."""

    chain: Chain
    children: Mapping[str, Record]
    skipped: Mapping[str, str]

    @classmethod
    def of(cls, run: Record, children: list[Record]) -> Self:
        return cls(
            Chain.from_stored(run["plan"]), {child["path"]: child for child in children}, run["skipped"]
        )

    def status(self, path: str, step: Step) -> StepStatus:
        """The chain's verdict on a step that runs a target."""
        if path in self.skipped:
            return "skipped"
        child = self.children.get(path)
        if child is None:
            return "pending"
        if child["failure"] == "errors" and step.allow_errors:
            return "succeeded"
        if child["failure"] == "empty" and step.allow_empty:
            return "skipped"
        status: StepStatus = child["status"]
        return status

    def statuses(self, steps: list[Step], branch: str | None = None) -> dict[str, StepStatus]:
        return {path: self.status(path, step) for path, step in walk(steps, branch) if step.run}

    def has_passed(self, steps: list[Step], branch: str | None = None) -> bool:
        return PASSED.issuperset(self.statuses(steps, branch).values())

    def ready(self, steps: list[Step], branch: str | None = None) -> Iterator[tuple[str, Step]]:
        """The steps that may begin: in each sequence, the first one that has not passed."""
        for path, step in numbered(steps, branch):
            if step.run:
                status = self.status(path, step)
                if status == "pending":
                    yield path, step
                if status not in PASSED:
                    return
            elif unfinished := [(at, own) for at, own in step.branches(path) if not self.has_passed(own, at)]:
                for branch_path, branch_steps in unfinished:
                    yield from self.ready(branch_steps, branch_path)
                return

    def setbacks(self) -> list[Record]:
        """The runs of the steps that hold the chain back, and that a resume repeats."""
        statuses = self.statuses(self.chain.steps)
        return [self.children[path] for path, status in statuses.items() if status in ("failed", "cancelled")]

    @property
    def is_busy(self) -> bool:
        return any(child["status"] == "running" for child in self.children.values())


async def advance_all_due(transaction: Connection) -> None:
    while run := await transaction.fetchrow(SQL["take_due"]):
        await (_leave_queue if run["queued"] else _advance)(transaction, run)


async def progress_of(transaction: Connection, run: Record) -> Progress:
    return Progress.of(run, await transaction.fetch(SQL["children"], run["id"]))


async def running_run_of(transaction: Connection, target: str) -> int | None:
    run_id: int | None = await transaction.fetchval(SQL["running_run_of"], target)
    return run_id


async def skip(transaction: Connection, run_id: int, path: str, reason: str) -> None:
    await transaction.execute(SQL["skip"], run_id, path, reason)


async def _advance(transaction: Connection, run: Record) -> None:
    progress = await progress_of(transaction, run)
    try:
        Chain.to_act_on(run["plan"])
    except NotUnderstood as error:
        if not progress.is_busy:
            await transitions.finish(transaction, run["id"], Ending.failed(error.detail))
        return
    ready = [] if run["ending"] else list(progress.ready(progress.chain.steps))
    for path, step in ready:
        await _begin_step(transaction, run, path, step)
    if ready or progress.is_busy:
        return
    ending = _ending(run, progress)
    on_failure, path = progress.chain.on_failure, on_failure_path(run["attempt"])
    if ending.status == "failed" and on_failure and path not in progress.children:
        await _begin_step(transaction, run, path, Step(run=on_failure))
    else:
        await transitions.finish(transaction, run["id"], ending)


async def _leave_queue(transaction: Connection, run: Record) -> None:
    if run["ending"]:
        await transitions.finish(transaction, run["id"], Ending.as_requested(run))
    elif other := await running_run_of(transaction, run["target"]):
        await transaction.execute(
            SQL["stay_queued"], run["id"], f"Waiting for run {other} of this chain to end."
        )
    else:
        await transaction.execute(SQL["leave_queue"], run["id"])
        for step in (await progress_of(transaction, run)).setbacks():  # Only a resumed run has any.
            await transitions.reopen(transaction, step["id"], await transitions.person_of(transaction, run))


async def _begin_step(transaction: Connection, run: Record, path: str, step: Step) -> None:
    assert step.run is not None
    name, day = TargetName.of(step.run).name, run["processing_date"]
    if step.source:
        sources = await transitions.sources_of(transaction, run["id"], step)
        if len(sources) > 1:
            await _split_step(transaction, run["id"], path, [one["acceptance_no"] for one in sources])
            return
    elif step.allow_empty and not await transitions.waiting_acceptances(transaction, name, day):
        await skip(transaction, run["id"], path, transitions.why_unbound(name, day, []))
        return
    elif step.acceptances == "all" and (
        waiting := await transitions.waiting_acceptances(transaction, name, day)
    ):
        await _split_step(transaction, run["id"], path, [one["acceptance_no"] for one in waiting])
        return
    params, person = run["params"] | step.params, await transitions.person_of(transaction, run)
    new_run = NewRun(step.run, "chain", person, params, day, run["id"], path, step.timeout_s)
    await transitions.begin(transaction, new_run)


async def _split_step(transaction: Connection, run_id: int, path: str, acceptance_nos: list[int]) -> None:
    """Makes a job's step, in this run's plan, a split with a branch for each acceptance.

    Each is then followed, resumed and skipped as any step is, and none waits for another's automatic rounds.
    """
    chain = Chain.from_stored(await transaction.fetchval(SQL["plan"], run_id))
    step = dict(walk(chain.steps))[path]
    branches = [[step.model_copy(update={"acceptances": number, "name": None})] for number in acceptance_nos]
    for field, value in Step(split=branches, name=step.name or step.run):
        setattr(step, field, value)
    await transaction.execute(SQL["change_plan"], run_id, chain.model_dump(mode="json"))


def _ending(run: Record, progress: Progress) -> Ending:
    if run["ending"] != "cancelled" and progress.has_passed(progress.chain.steps):
        return SUCCEEDED
    if run["ending"]:
        return Ending.as_requested(run)
    setbacks = progress.setbacks()
    reason = " ".join(f"Step {one['path']} ({one['target']}): {one['reason']}" for one in setbacks)
    only_errors = all(one["failure"] == "errors" for one in setbacks)
    return Ending.failed(reason[:MAX_REASON_LENGTH], "errors" if only_errors else "other")
