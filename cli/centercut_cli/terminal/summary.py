"""An execution's figures as text, and its exit code."""

from enum import IntEnum

from centercut_cli.terminal.output import table
from centercut_cli.terminal.remedies import (
    remedy_lines,
)
from centercut_shared.contracts.execution import Execution
from centercut_shared.contracts.results import AcceptanceTotals, Totals

STATES = ("succeeded", "accepted", "failed", "returned", "in_doubt", "held", "pending")
LATER_STATES = ("accepted", "returned")
MAX_CODES = 20


class ExitCode(IntEnum):
    COMPLETED = 0
    PROCESSING_ERROR = 3
    STOPPED = 4
    ABNORMAL_TERMINATION = 5
    CANCELLED = 6


def exit_code(last_round: Execution, totals: AcceptanceTotals) -> ExitCode:
    """The code of the whole acceptance: a clean last round does not make up for an earlier failure."""
    match last_round.status:
        case "processing_completed" | "processing_error":
            return ExitCode.PROCESSING_ERROR if totals.counts.unpaid else ExitCode.COMPLETED
        case "abnormal_termination":
            return ExitCode.ABNORMAL_TERMINATION
        case "cancelled":
            return ExitCode.CANCELLED
    return ExitCode.STOPPED


def headline(execution: Execution) -> str:
    return (
        f"Execution {execution.id} (job {execution.job_id}, acceptance {execution.acceptance_no}, "
        f"round {execution.round_no}): {status_of(execution)}"
        + (f". {execution.reason}" if execution.reason else "")
    )


def standing_lines(execution: Execution) -> list[str]:
    """Its headline, and what can be done about it."""
    return [headline(execution), *remedy_lines(execution.remedies)]


def status_of(execution: Execution) -> str:
    status, cause = execution.status, execution.cause
    return f"{status} ({cause})" if cause else str(status)


def totals_lines(totals: Totals) -> list[str]:
    """Records and amounts by state, and then records by error code."""
    counts, amounts = dict(totals.counts), dict(totals.amounts or {})
    states = [
        state
        for state in (*STATES, "skipped", "cancelled")
        if counts.get(state) or state in ("succeeded", "failed")
    ]
    rows = [
        [state, f"{counts[state]:,}", *([amounts[state]] if amounts else [])] for state in [*states, "total"]
    ]
    lines = table(["state", "records", *(["amount"] if amounts else [])], rows, numbers=(1, 2))
    if adjusted := amounts.get("adjusted"):
        lines.append(f"Corrections have changed the total by {adjusted:+,f}.")
    lines += _codes("failed with", totals.errors) + _codes("returned with", totals.returned_errors)
    return lines + _codes("in doubt after", totals.in_doubt_errors)


def _codes(title: str, counts: dict[str, int]) -> list[str]:
    rows = [(code, f"{count:,}") for code, count in counts.items()]
    if len(rows) > MAX_CODES:
        rest = list(counts.values())[MAX_CODES:]
        rows[MAX_CODES:] = [(f"({len(rest):,} more codes)", f"{sum(rest):,}")]
    return ["", *table([title, "records"], rows, numbers=[1])] if rows else []
