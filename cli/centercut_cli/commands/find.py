"""`find`."""

from typing import Annotated

import typer

from centercut import Client
from centercut.documents import exact_json
from centercut_cli.commands.options import JobArgument, ProcessingDate, parse_condition
from centercut_cli.terminal.output import JsonOption, note, say, say_json
from centercut_shared.contracts.results import FoundLine


def find(
    job: JobArgument,
    condition: Annotated[str, typer.Argument(metavar="FIELD=VALUE")],
    processing_date: ProcessingDate = None,
    acceptance: Annotated[int | None, typer.Option(metavar="N", help="Only in this acceptance.")] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many records to show.")] = 100,
    as_json: JsonOption = False,
) -> None:
    """Show what became of the records that have a value, in every round. The newest file comes first."""
    client, (field, value) = Client(), parse_condition(condition)
    scope = {"processing_date": processing_date, "acceptance_no": acceptance, "order": "newest"}
    lines: list[FoundLine] = []
    cursor, room, purged = None, limit, 0
    while True:
        page = client.find_page(job, field, value, **scope, cursor=cursor, limit=min(room, 1000))
        lines += page.items
        room -= len({(line.acceptance_no, line.seq) for line in page.items})
        cursor, purged = page.next, max(purged, page.purged_acceptances)
        if page.items and not as_json:
            say(*(text for line in page.items for text in _describe(line)))
        if cursor is None or room == 0:
            break
        if page.cut_short:
            note(f"Still scanning, since {field} has no index. --date or --acceptance narrows the search.")
    if as_json:
        items = [line.model_dump() for line in lines]
        say_json(exact_json.encode({"items": items, "next": cursor, "purged_acceptances": purged}).decode())
    elif not lines:
        say("No record matches.")
    if cursor:
        note(f"Cut short after {limit:,} records; --limit shows more.")
    if purged:
        note(f"Purged acceptances, which were not searched: {purged:,}.")


def _describe(line: FoundLine) -> list[str]:
    outcome = line.state + (f" ({line.error_code})" if line.error_code else "")
    outcome += ", re-registered" if line.moved else ""
    outcome += f", corrected in acceptance {line.corrected_in}" if line.corrected_in else ""
    return [
        f"{line.processing_date}, acceptance {line.acceptance_no}, record {line.seq}, "
        f"round {line.round_no} (execution {line.execution_id}): {outcome}",
        f"  {exact_json.encode(line.record).decode()}",
        *([f"  captured {exact_json.encode(line.captured).decode()}"] if line.captured else []),
    ]
