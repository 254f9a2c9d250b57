"""Runs as the API shows them, with the steps of every chain inside."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from asyncpg import Record

from centercut_main_service.runs.chains import PASSED, Progress, on_failure_path
from centercut_shared.contracts.chain import Step, numbered
from centercut_shared.contracts.remedies import Remedy
from centercut_shared.contracts.run import Branch, Run, RunStep, Split, StepStatus
from centercut_shared.lifecycle.runs import remedies_of
from centercut_shared.platform.database import Queryable, load_queries

SQL = load_queries(__file__)
_FACTS = (
    "reason",
    "attempt",
    "exit_code",
    "http_status",
    "output_tail",
    "execution_id",
    "ended_at",
    "earlier_attempts",
)


async def read(db: Queryable, run_ids: Sequence[int], *, own_output: bool, step_output: bool) -> list[Run]:
    """Reads runs with their steps in one statement, so that all are seen at one moment."""
    rows = await db.fetch(SQL["trees"], run_ids, own_output, step_output)
    roots, children = {}, defaultdict(list)
    for row in rows:
        if row["is_root"]:
            roots[row["id"]] = row
        children[row["parent_id"]].append(row)
    failed = [run["id"] for run in roots.values() if run["status"] == "failed" and not run["parent_id"]]
    remedies = await remedies_of(db, failed)
    return [_show(roots[one], children, remedies.get(one, [])) for one in run_ids if one in roots]


def _show(run: Record, children: dict[int, list[Record]], remedies: list[Remedy]) -> Run:
    outline = _Outline(children)
    if run["plan"]:
        outline.add_chain(run, None)
    else:
        outline.steps.append(RunStep(path="1", target=run["target"], status=run["status"], **_facts(run)))
    reason = (
        run["reason"] or (run["status"] == "running" and (run["ending_reason"] or outline.joins())) or None
    )
    return Run.model_validate(
        {**run, "reason": reason, "steps": outline.steps, "splits": outline.splits, "remedies": remedies}
    )


def _facts(run: Record | None) -> dict[str, Any]:
    if run is None:
        return {}
    return {"run_id": run["id"], "started_at": run["attempt_started_at"], **{f: run[f] for f in _FACTS}}


@dataclass
class _Outline:
    """Collects the steps and splits of a chain's run, in written order."""

    children: dict[int, list[Record]]
    steps: list[RunStep] = field(default_factory=list)
    splits: list[Split] = field(default_factory=list)

    def add_chain(self, run: Record, holder: str | None) -> None:
        progress = Progress.of(run, self.children[run["id"]])
        prefix = f"{holder}/" if holder else ""
        self._add_sequence(progress, progress.chain.steps, None, prefix)
        for path in map(on_failure_path, range(1, run["attempt"] + 1)):
            if child := progress.children.get(path):
                self._add_step(progress, path, Step(run=child["target"]), prefix, holder)

    def joins(self) -> str:
        waiting = (split for split in self.splits if split.status == "waiting" and split.parent is None)
        return " ".join(map(_describe_join, waiting))

    def _add_sequence(
        self, progress: Progress, steps: list[Step], branch: str | None, prefix: str
    ) -> list[RunStep]:
        parent = f"{prefix}{branch or ''}".rstrip("/") or None
        added = []
        for path, step in numbered(steps, branch):
            add = self._add_step if step.run else self._add_split
            added += add(progress, path, step, prefix, parent)
        return added

    def _add_step(
        self, progress: Progress, path: str, step: Step, prefix: str, parent: str | None
    ) -> list[RunStep]:
        assert step.run is not None
        child, status = progress.children.get(path), progress.status(path, step)
        shown = RunStep(
            path=prefix + path, parent=parent, target=step.run, name=step.name, status=status, **_facts(child)
        )
        if path in progress.skipped:
            shown.reason = progress.skipped[path]
        elif child and child["failure"] and status == "succeeded":
            shown.reason = f"Allowed: {child['reason']}"
        self.steps.append(shown)
        if child and child["plan"]:
            self.add_chain(child, shown.path)
        return [shown]

    def _add_split(
        self, progress: Progress, path: str, step: Step, prefix: str, parent: str | None
    ) -> list[RunStep]:
        position, branches, added = len(self.splits), [], []
        for branch, steps in step.branches(path):
            own = self._add_sequence(progress, steps, branch, prefix)
            branches.append(Branch(path=prefix + branch, parent=prefix + path, **_summary(own)))
            added += own
        whole = _summary(added)
        whole["status"] = "waiting" if whole["status"] == "running" else whole["status"]
        split = Split(path=prefix + path, parent=parent, name=step.name, branches=branches, **whole)
        self.splits.insert(position, split)
        return added


def _describe_join(split: Split) -> str:
    name, running = split.name or f"split {split.path}", [b for b in split.branches if b.status == "running"]
    return f"Waiting at the join of {name} for {len(running)} of {len(split.branches)} branches."


def _summary(steps: list[RunStep]) -> dict[str, Any]:
    status = _joint_status(step.status for step in steps)
    ends = [] if status == "running" else [step.ended_at for step in steps if step.ended_at]
    starts = [step.started_at for step in steps if step.started_at]
    return {"status": status, "started_at": min(starts, default=None), "ended_at": max(ends, default=None)}


def _joint_status(statuses: Iterable[StepStatus]) -> StepStatus:
    seen = set(statuses)
    if seen <= PASSED:
        return "succeeded"
    if "running" in seen:
        return "running"
    if "failed" in seen:
        return "failed"
    # Begun, but with nothing running or failed: it was cut short.
    return "pending" if seen <= {"pending", "skipped"} else "cancelled"
