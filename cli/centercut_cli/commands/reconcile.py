"""`reconcile` and `findings`: an acceptance beside the online service's own statement."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from centercut import Client
from centercut_cli.commands.files import InputFile, with_upload_options
from centercut_cli.commands.options import AcceptanceNo, DryRun, IfMatch, JobArgument, preview_lines
from centercut_cli.commands.results import save_download
from centercut_cli.terminal.output import JsonOption, answer, counted, table
from centercut_shared.contracts.acceptance import UploadOptions
from centercut_shared.contracts.reading import FileOptions
from centercut_shared.contracts.reconciliation import Finding, Item, ReconcileOptions, Reconciliation

BOOKS_DIFFER = 3
_ROWS_OF_OTHERS_SHOWN = 10
_SETTLED_BY_APPLY = (
    Finding.IN_DOUBT_LISTED,
    Finding.ACCEPTED_LISTED,
    Finding.LISTED_REFUSED,
    Finding.LISTED_RETURNED,
    Finding.LISTED_WAITING,
)

Limit = Annotated[int, typer.Option(min=0, metavar="N", help="How many of each finding to list.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Save all findings as CSV.")
]


def _option(name: str, metavar: str | None = None) -> Any:
    return typer.Option(metavar=metavar, help=ReconcileOptions.model_fields[name].description)


@with_upload_options(*UploadOptions.model_fields.keys() - FileOptions.model_fields.keys())
def reconcile(
    context: typer.Context,
    job: JobArgument,
    acceptance_no: AcceptanceNo,
    file: InputFile,
    match: Annotated[list[str] | None, _option("match", "FIELD[=COLUMN]")] = None,
    amount: Annotated[str | None, _option("amount", "COLUMN")] = None,
    amount_sign: Annotated[Literal["positive", "negative"] | None, _option("amount_sign")] = None,
    amount_unit: Annotated[Literal["major", "minor"] | None, _option("amount_unit")] = None,
    status: Annotated[str | None, _option("status", "COLUMN")] = None,
    posted: Annotated[list[str] | None, _option("posted", "VALUE")] = None,
    refused: Annotated[list[str] | None, _option("refused", "VALUE")] = None,
    returned: Annotated[list[str] | None, _option("returned", "VALUE")] = None,
    waiting: Annotated[list[str] | None, _option("waiting", "VALUE")] = None,
    records_at: Annotated[str | None, _option("records_at", "POINTER")] = None,
    since: Annotated[str | None, _option("since", "YYYY-MM-DD")] = None,
    until: Annotated[str | None, _option("until", "YYYY-MM-DD")] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Settle what the statement proves.")] = False,
    limit: Limit = 1000,
    output: Output = None,
    dry_run: DryRun = False,
    if_match: IfMatch = None,
    as_json: JsonOption = False,
    **reading: Any,
) -> None:
    """Compare an acceptance with the online service's own statement. Exits 0 only if they agree."""
    typed = {name: context.params.get(name) for name in ReconcileOptions.model_fields}
    options: dict[str, Any] = reading | {
        name: value for name, value in typed.items() if value not in (None, (), [])
    }
    options["keep"] = True if output else None
    found = Client().as_seen(if_match).reconcile(job, acceptance_no, file, **options)
    _tell(job, acceptance_no, found, output, as_json)


def findings(
    job: JobArgument,
    acceptance_no: AcceptanceNo,
    limit: Limit = 1000,
    output: Output = None,
    as_json: JsonOption = False,
) -> None:
    """Show an acceptance's last comparison with a statement again. Exits 0 only if they agreed."""
    _tell(job, acceptance_no, Client().reconciliation(job, acceptance_no, limit), output, as_json)


def _tell(job: str, acceptance_no: int, found: Reconciliation, output: Path | None, as_json: bool) -> None:
    would = preview_lines(found.preview) if found.preview else []
    answer(as_json, found, *_lists(found), *_summary(found), *would)
    if output:
        save_download(Client().export_findings(job, acceptance_no), output)
    if not found.agrees:
        raise typer.Exit(BOOKS_DIFFER)


def _lists(found: Reconciliation) -> list[str]:
    lines = []
    for finding, items in found.items.items():
        shown = items[:_ROWS_OF_OTHERS_SHOWN] if finding == Finding.NOT_IN_ACCEPTANCE else items
        if shown:
            ours = ["execution", "record", "state", *shown[0].match, "amount"]
            header = [*ours, "listed", "row", "its amount", "its status", "now"]
            lines += [f"{finding.words.capitalize()}:", *table(header, map(_row, shown))]
            rest = found.counts[finding] - len(shown)
            lines += [f"... and {rest:,} more.", ""] if rest else [""]
    return lines


def _row(item: Item) -> list[object]:
    theirs = item.listed, item.row, item.listed_amount, item.listed_status, item.settled_as
    return [item.execution_id, item.seq, item.state, *item.match.values(), item.amount, *theirs]


def _summary(found: Reconciliation) -> list[str]:
    records, rows = counted(found.records, "record"), counted(found.statement_rows, "row")
    lines = [f"{records}, against {rows} of the statement."]
    lines += table(["finding", "count"], [(one.words, f"{n:,}") for one, n in found.counts.items()], [1])
    lines += found.warnings()
    hints = {
        "--amount COLUMN": not found.amounts_compared,
        "--amount-sign negative": found.opposite_signs,
        "--since and --until": found.shared_with,
    }
    lines += [f"On the command line: {hint}" for hint, applies in hints.items() if applies]
    lines += [f"Set to {state}: {count:,}." for state, count in found.settled_as.items()]
    if not found.settled and any(map(found.counts.get, _SETTLED_BY_APPLY)):
        lines.append("--apply settles what the statement proves.")
    if found.counts[Finding.IN_DOUBT_NOT_LISTED]:
        lines.append("Absence settles nothing: `centercut resolve` the other doubts once no call can land.")
    return [*lines, "The books agree." if found.agrees else "The books do not agree."]
