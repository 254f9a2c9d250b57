"""`reconcile`: an acceptance beside the online service's own statement."""

from typing import Annotated, Any

import typer

from centercut import Client
from centercut_cli.commands.files import InputFile, with_upload_options
from centercut_cli.commands.options import DryRun, IfMatch, JobArgument, preview_lines
from centercut_cli.terminal.output import JsonOption, answer, table
from centercut_shared.contracts.acceptance import UploadOptions
from centercut_shared.contracts.reading import FileOptions
from centercut_shared.contracts.reconciliation import Finding, Item, Reconciliation

BOOKS_DIFFER = 3
_ROWS_OF_OTHERS_SHOWN = 10


@with_upload_options(*UploadOptions.model_fields.keys() - FileOptions.model_fields.keys())
def reconcile(
    job: JobArgument,
    acceptance_no: Annotated[int, typer.Argument(metavar="ACCEPTANCE")],
    file: InputFile,
    match: Annotated[
        list[str],
        typer.Option(metavar="FIELD[=COLUMN]", help="What tells a record in the statement. May be repeated."),
    ],
    amount: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The statement's amounts, to compare.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="YYYY-MM-DD", help="The statement has nothing sent before this day.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="YYYY-MM-DD", help="The statement has nothing sent after this day.")
    ] = None,
    apply: Annotated[
        bool, typer.Option("--apply", help="Set listed doubts, and forgotten records, to succeeded.")
    ] = False,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="How many of each finding to list.")] = 1000,
    dry_run: DryRun = False,
    if_match: IfMatch = None,
    as_json: JsonOption = False,
    **reading: Any,
) -> None:
    """Compare an acceptance with the online service's own statement. Exits 0 only if they agree."""
    options = {"amount": amount, "since": since, "until": until, "apply": apply, "limit": limit, **reading}
    found = Client().as_seen(if_match).reconcile(job, acceptance_no, file, match, dry_run=dry_run, **options)
    would = preview_lines(found.preview) if found.preview else []
    answer(as_json, found, *_lists(found), *_summary(found, apply and not dry_run), *would)
    if not found.agrees:
        raise typer.Exit(BOOKS_DIFFER)


def _lists(found: Reconciliation) -> list[str]:
    lines = []
    for finding, items in found.items.items():
        shown = items[:_ROWS_OF_OTHERS_SHOWN] if finding == Finding.NOT_IN_ACCEPTANCE else items
        if shown:
            header = [
                "execution",
                "record",
                "state",
                *shown[0].match,
                "amount",
                "listed",
                "row",
                "its amount",
            ]
            lines += [f"{finding.words.capitalize()}:", *table(header, map(_row, shown))]
            rest = found.counts[finding] - len(shown)
            lines += [f"... and {rest:,} more.", ""] if rest else [""]
    return lines


def _row(item: Item) -> list[object]:
    theirs = item.listed, item.row, item.listed_amount
    return [item.execution_id, item.seq, item.state, *item.match.values(), item.amount, *theirs]


def _summary(found: Reconciliation, apply: bool) -> list[str]:
    lines = [f"{found.records:,} records, against {found.statement_rows:,} rows of the statement."]
    lines += table(["finding", "count"], [(one.words, f"{n:,}") for one, n in found.counts.items()], [1])
    if not found.amounts_compared:
        lines.append("Amounts were not compared; --amount names their column.")
    doubts = found.counts[Finding.IN_DOUBT_LISTED]
    if apply:
        lines.append(
            f"{'Records' if found.settled > doubts else 'Doubts'} set to succeeded: {found.settled:,}."
        )
    elif doubts:
        lines.append("--apply sets the doubts that are listed to succeeded.")
    if found.shared_with:
        lines += [
            f"Some rows may be postings of acceptance {', '.join(map(str, found.shared_with))}.",
            "Match by more fields, or say with --since and --until which days the statement covers.",
        ]
    if found.counts[Finding.IN_DOUBT_NOT_LISTED]:
        lines.append("Absence settles nothing: `centercut resolve` the other doubts once no call can land.")
    return [*lines, "The books agree." if found.agrees else "The books do not agree."]
