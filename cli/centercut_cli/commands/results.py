"""`status`, `totals`, `export` and `find`: what became of the records."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Literal

import typer

from centercut import Client
from centercut.documents import exact_json
from centercut.results import Scope, all_rounds
from centercut_cli.commands.options import (
    AcceptanceNo,
    ExecutionId,
    JobArgument,
    ProcessingDate,
    parse_condition,
)
from centercut_cli.terminal.output import JsonOption, answer, counted, note, plain, say, say_json, table
from centercut_cli.terminal.remedies import (
    remedy_lines,
)
from centercut_cli.terminal.summary import STATES, headline, status_of, totals_lines
from centercut_shared.contracts.execution import Execution
from centercut_shared.contracts.pace import in_words
from centercut_shared.contracts.results import PRESENT_STATES, FoundLine, Result

if TYPE_CHECKING:
    import httpx

Download = AbstractContextManager["httpx.Response"]


def status(
    execution_id: Annotated[
        int | None, typer.Argument(metavar="[EXECUTION]", help="Show this one in full.")
    ] = None,
    job: Annotated[str | None, typer.Option(metavar="ID")] = None,
    only: Annotated[str | None, typer.Option("--status", metavar="STATUS")] = None,
    processing_date: ProcessingDate = None,
    last: Annotated[
        int, typer.Option(min=1, max=1000, metavar="N", help="How many of the newest to list.")
    ] = 50,
    as_json: JsonOption = False,
) -> None:
    """List executions, or show one with its errors, nodes and rate."""
    client = Client()
    if execution_id is not None:
        execution, result = client.execution(execution_id), client.result(execution_id)
        if as_json:
            return answer(as_json, dict(execution) | {"result": result})
        lines = _details(execution, result)
        whole = client.totals(*all_rounds(execution))
        if whole.rounds > 1 or whole.corrected:
            command = f"centercut totals {whole.job_id} {whole.acceptance_no}"
            lines += ["", f"This is one round. `{command}` shows where the file's records stand now."]
        return say(*lines)
    filters = {"job_id": job, "status": only, "processing_date": processing_date}
    found = client.executions(**filters, order="newest", limit=last)
    newest = list(islice(found, last))[::-1]
    header = ["id", "job", "date", "acceptance", "round", "status", "total", *STATES]
    lines = table(header, map(_row, newest)) if newest else ["No execution matches."]
    if next(found, None):
        lines.append(f"These are the newest {last}; --last lists more.")
    return answer(as_json, {"items": newest}, *lines)


def totals(job: JobArgument, acceptance_no: AcceptanceNo, as_json: JsonOption = False) -> None:
    """Show a file's totals: each record once, in its present state over all rounds and corrections."""
    found = Client().totals(job, acceptance_no)
    currency = f", in {found.currency}" if found.currency else ""
    lines = [
        f"Acceptance {acceptance_no} of job {job} for {found.processing_date}{currency}. "
        f"Its latest round is execution {found.execution_id}.",
        "",
        *totals_lines(found),
    ]
    if found.corrected:
        lines += ["", f"Counted in the state of a later correction: {counted(found.corrected, 'record')}."]
    answer(as_json, found, *lines)


def export(
    execution_id: ExecutionId,
    state: Annotated[
        list[str] | None,
        typer.Option(
            "--state", metavar="STATE", help=f"{', '.join(PRESENT_STATES)}. May be repeated. Default: all."
        ),
    ] = None,
    file_format: Annotated[
        Literal["jsonl", "csv", "results"] | None,
        typer.Option(
            "--format",
            help="results: a CSV of all rounds, for those who sent the input. "
            "Default: csv for an --output that ends in .csv, or else jsonl.",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: standard output.")
    ] = None,
    whole: Annotated[
        bool, typer.Option("--all-rounds", help="Its whole acceptance: each record in its present state.")
    ] = False,
) -> None:
    """Write an execution's records with their outcomes."""
    client = Client()
    whole = whole or file_format == "results" or bool({"skipped", "cancelled"}.intersection(state or ()))
    scope = all_rounds(client.execution(execution_id)) if whole else execution_id
    if output is None or output == Path("-"):
        print_export(client, scope, state=state, format=file_format)
    else:
        by_name = "csv" if output.suffix.lower() == ".csv" else "jsonl"
        save_download(client.export(scope, state=state, format=file_format or by_name), output)
    if state == ["failed"] and (held := client.execution(execution_id).counts.held):
        note(
            f"Behind these failures, {held:,} more are held. To correct them all in order, add --state held."
        )


def _row(execution: Execution) -> list[object]:
    names = [
        getattr(execution, name) for name in ("id", "job_id", "processing_date", "acceptance_no", "round_no")
    ]
    return [*names, status_of(execution), *(getattr(execution.counts, state) for state in ("total", *STATES))]


def _details(execution: Execution, result: Result) -> list[str]:
    facts = {
        "processing date": execution.processing_date,
        "started": execution.started_at,
        "ended": execution.ended_at,
        "next round": execution.next_round_at,
        "records a second": result.per_second or None,
        "calls in flight": execution.pace.in_flight or None,
        "limited by": execution.pace.limited_by and in_words(execution.pace.limited_by),
        "rate limit": execution.max_rate,
        "seconds to go": result.eta_s or None,
        "mean call, ms": result.latency_ms.mean,
    }
    lines = [
        headline(execution),
        *(f"  {name:18}{plain(fact)}" for name, fact in facts.items() if fact is not None),
    ]
    lines += ["", *totals_lines(result)]
    columns = ("threads", "succeeded", "failed", "in_doubt")
    nodes = [[name, *(getattr(node, column) for column in columns)] for name, node in result.nodes.items()]
    if nodes:
        lines += ["", *table(["node", *columns], nodes)]
    return [*lines, "", *remedy_lines(execution.remedies)] if execution.remedies else lines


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
        if page.items and page.as_number and len(lines) == len(page.items):
            note(f"No record has exactly {value}. These have the same number, written another way.")
        if page.items and not as_json:
            say(*(text for line in page.items for text in _found_lines(line)))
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


def _found_lines(line: FoundLine) -> list[str]:
    outcome = line.state + (f" ({line.error_code})" if line.error_code else "")
    outcome += ", re-registered" if line.moved else ""
    outcome += f", corrected in acceptance {line.corrected_in}" if line.corrected_in else ""
    outcome += ", a withdrawn correction" if line.withdrawn else ""
    return [
        f"{line.processing_date}, acceptance {line.acceptance_no}, record {line.seq}, "
        f"round {line.round_no} (execution {line.execution_id}): {outcome}",
        f"  {exact_json.encode(line.record).decode()}",
        *([f"  captured {exact_json.encode(line.captured).decode()}"] if line.captured else []),
    ]


def _copy(download: Download, out: IO[bytes]) -> None:
    with download as response:
        out.writelines(response.iter_bytes())
    out.flush()


def print_export(client: Client, scope: Scope, **query: object) -> None:
    """Writes an export to standard output: exactly to a pipe, and with escapes defused to a terminal."""
    if not sys.stdout.isatty():
        return _copy(client.export(scope, **query), sys.stdout.buffer)
    with client.export(scope, **query) as response:
        for line in response.iter_lines():
            say(line)
    return None


def save_download(download: Download, target: Path) -> None:
    """Writes an export to a file, which appears whole or not at all, and which only its owner can read."""
    if target.is_symlink() or (target.exists() and not target.is_file()):  # Such as /dev/stdout.
        with target.open("wb") as out:
            return _copy(download, out)
    with drafted(download, target.parent) as draft:
        draft.replace(target)
    return None


@contextmanager
def drafted(download: Download, folder: Path) -> Iterator[Path]:
    """A complete export under a temporary name, which is removed unless the caller renames it."""
    descriptor, name = tempfile.mkstemp(dir=folder, prefix=".centercut-")
    try:
        with os.fdopen(descriptor, "wb") as out:
            _copy(download, out)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)
