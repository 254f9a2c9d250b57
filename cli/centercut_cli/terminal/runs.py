"""Shows a run as a tree of its steps and branches, and follows it to its end."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import typer

from centercut import Client
from centercut.outages import POLL_S, patiently
from centercut_cli.terminal.output import answer, note, plain
from centercut_shared.contracts.run import Branch, Run, RunStep, Split

EXIT_CODES = {"running": 0, "succeeded": 0, "failed": 3, "cancelled": 6}
OUTPUT_LINES = 20

Shown = RunStep | Split | Branch


def follow_run(client: Client, run: Run) -> Run:
    """Shows progress until the run ends: a live tree on a terminal, and otherwise a line for each change."""
    try:
        return (_draw if sys.stderr.isatty() else _narrate)(_states(client, run))
    except KeyboardInterrupt:
        note(f"The run goes on. To follow it again: centercut runs show {run.id} --follow")
        raise typer.Exit(130) from None


def conclude_run(run: Run, as_json: bool) -> None:
    answer(as_json, run, _headline(run), *map(str, _rows(run)), *_output_of_failures(run))
    raise typer.Exit(EXIT_CODES[run.status])


def _states(client: Client, run: Run) -> Iterator[Run]:
    yield run
    while run.status == "running":
        run = patiently(client.run, run.id, wait_s=POLL_S)
        yield run


def _draw(states: Iterator[Run]) -> Run:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    styles = {"pending": "dim", "succeeded": "green", "failed": "red", "cancelled": "red", "skipped": "dim"}
    with Live(console=Console(stderr=True), auto_refresh=False, transient=True) as live:
        for run in states:
            lines = [Text(plain(row), styles.get(row.status, "bold")) for row in _rows(run)]
            live.update(Text("\n").join([Text(plain(_headline(run))), *lines]), refresh=True)
    return run


def _narrate(states: Iterator[Run]) -> Run:
    told: dict[str, _Row] = {}
    for run in states:
        for row in (replace(row, indent="") for row in _rows(run)):
            if row.status != "pending" and told.get(row.path) != row:
                note(f"run {run.id}: {row}")
                told[row.path] = row
    return run


def _output_of_failures(run: Run) -> Iterator[str]:
    for step in run.steps:
        if step.status == "failed" and step.output_tail:
            yield from ("", f"The last output of step {step.path} ({step.target}):")
            yield from (f"  {line}" for line in step.output_tail.expandtabs().splitlines()[-OUTPUT_LINES:])


@dataclass(frozen=True)
class _Row:
    path: str
    indent: str
    title: str
    status: str
    detail: str

    def __str__(self) -> str:
        return f"{self.indent}{self.path} {self.title}: {self.status}{self.detail}"


def _headline(run: Run) -> str:
    return f"Run {run.id} of {run.target}: {run.status}{_duration(run)}"


def _rows(run: Run) -> list[_Row]:
    parts: list[tuple[Shown, str]] = [(step, step.target) for step in run.steps]
    for split in run.splits:
        parts.append((split, f"split {split.name or ''}".rstrip()))
        parts += [(branch, "branch") for branch in split.branches]
    below = defaultdict(list)
    for part, title in sorted(parts, key=lambda pair: _order(pair[0].path)):
        below[part.parent].append((part, title))
    return list(_descend(below, None, ""))


def _descend(
    below: dict[str | None, list[tuple[Shown, str]]], parent: str | None, rail: str
) -> Iterator[_Row]:
    for number, (part, title) in enumerate(below[parent], 1):
        is_last = number == len(below[parent])
        status = "waiting at the join" if part.status == "waiting" else part.status
        yield _Row(part.path, rail + ("└─ " if is_last else "├─ "), title, status, _detail(part))
        yield from _descend(below, part.path, rail + ("   " if is_last else "│  "))


def _order(path: str) -> list[tuple[int, str]]:
    """A key that sorts paths by their numbers. Shorter parts come first, so `on_failure` is last."""
    return [(len(part), part) for part in re.split(r"[./]", path)]


def _detail(part: Shown) -> str:
    if not isinstance(part, RunStep):
        return _duration(part)
    execution = f", execution {part.execution_id}" if part.execution_id else ""
    return _duration(part) + execution + (f". {part.reason}" if part.reason else "")


def _duration(part: Run | Shown) -> str:
    if not (part.started_at and part.ended_at):
        return ""
    return f" after {(part.ended_at - part.started_at).total_seconds():.1f} s"
