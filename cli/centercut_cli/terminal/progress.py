"""Follows a round to its end: with a bar on a terminal, and elsewhere with a line now and then."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from centercut import Client, Refused, Unreachable
from centercut.outages import POLL_S, patiently
from centercut_cli.terminal.output import note
from centercut_shared.contracts.execution import UNDER_WAY, Execution, Status
from centercut_shared.contracts.pace import in_words
from centercut_shared.contracts.problems import ProblemCode
from centercut_shared.contracts.results import Result

LINE_EVERY_S = 5
STALLED_AFTER_S = 10
Show = Callable[[Result], None]


def follow_round(
    client: Client, execution: Execution, wants_stop: Callable[[], bool] = lambda: False
) -> Execution:
    """Show progress until the execution neither runs nor awaits results, and return it."""
    told: set[str | None] = {None}
    with progress_display(f"round {execution.round_no}") as show:
        while True:
            if execution.status == "running" and wants_stop():
                note("Stopping. Calls in flight finish first.")
                request_stop(client, execution)
            execution = patiently(client.execution, execution.id, wait_s=POLL_S)
            show(patiently(client.result, execution.id))
            is_awaiting = execution.status == Status.AWAITING_RESULTS
            if execution.status not in UNDER_WAY or (is_awaiting and wants_stop()):
                return execution
            if execution.reason not in told:  # What it is waiting for.
                told.add(execution.reason)
                note(execution.reason)


def request_stop(client: Client, execution: Execution) -> None:
    try:
        client.stop(execution.id)
    except Refused as error:
        if error.code != ProblemCode.WRONG_STATUS:  # It ended meanwhile.
            raise
    except Unreachable as error:
        note(error)


@contextmanager
def progress_display(title: str) -> Iterator[Show]:
    if sys.stderr.isatty():
        with _bar(title) as show:
            yield show
    else:
        yield _lines(title)


@contextmanager
def _bar(title: str) -> Iterator[Show]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=None),
        TextColumn("{task.fields[figures]}", markup=False),
    )
    describe = _Figures()
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=4, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None, figures="")

        def show(result: Result) -> None:
            bar.update(task, total=result.counts.total, completed=_done(result), figures=describe(result))

        yield show


def _lines(title: str) -> Show:
    describe = _Figures()
    shown_at = time.monotonic()

    def show(result: Result) -> None:
        nonlocal shown_at
        figures = describe(result)
        if result.status not in UNDER_WAY or time.monotonic() - shown_at >= LINE_EVERY_S:
            note(f"{title}  {figures}")
            shown_at = time.monotonic()

    return show


class _Figures:
    def __init__(self) -> None:
        self._done = 0
        self._moved_at = time.monotonic()

    def __call__(self, result: Result) -> str:
        counts, done, rate = result.counts, _done(result), result.per_second
        if done != self._done:
            self._done, self._moved_at = done, time.monotonic()
        parts = [f"{done * 100 // counts.total}%", f"{done:,}/{counts.total:,}"]
        if result.status == Status.AWAITING_RESULTS:
            parts.append(f"awaiting {counts.accepted:,} results")
        elif result.pace.waits_until:
            parts.append(f"waits until {result.pace.waits_until.astimezone():%F %T %Z}")
        elif (still_s := time.monotonic() - self._moved_at) > STALLED_AFTER_S:
            parts.append(f"no outcome for {still_s:.0f} s")
        else:
            parts += [f"{rate:,.{0 if rate >= 10 else 1}f}/s", f"ETA {_duration(result.eta_s)}"]
        if result.pace.limited_by:
            parts.append(f"limited by {in_words(result.pace.limited_by)}")
        parts += [
            f"{n:,} {word}" for n, word in ((counts.failed, "failed"), (counts.in_doubt, "in doubt")) if n
        ]
        return "  ".join(parts)


def _done(result: Result) -> int:
    return result.counts.total - result.counts.pending


def _duration(seconds: float | None) -> str:
    return "-" if seconds is None else str(timedelta(seconds=round(seconds)))
