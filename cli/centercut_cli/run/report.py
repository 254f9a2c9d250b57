"""What `centercut run` leaves behind: a summary, files of the rows that need attention, and advice."""

import filecmp
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from centercut_cli.api import Api, Document
from centercut_cli.download import drafted_export, records_of_acceptance
from centercut_cli.following import acceptance_totals
from centercut_cli.summary import ExitCode, exit_code, status_of, totals_lines
from centercut_cli.terminal import STDIN, answer, note

_ROW_FILES = {"failed": "failed", "in_doubt": "in-doubt"}


def report(
    api: Api, execution: Document, input_name: str, out: Path, ledger: Path, as_json: bool
) -> ExitCode:
    totals = acceptance_totals(api, execution)
    files = dict(_save_rows(api, totals, out / _stem(input_name)))
    lines = ["", *totals_lines(totals), "", f"{status_of(execution)}. {execution['reason'] or ''}".rstrip()]
    lines += _advice(execution, totals["counts"], files)
    document = execution | {"acceptance": totals, "files": files, "dir": str(ledger)}
    answer(as_json, document, *lines, f"The ledger is in {ledger}.")
    return exit_code(execution, totals)


def _advice(execution: Document, counts: Document, files: dict[str, str]) -> Iterator[str]:
    for state, file in files.items():
        yield f"The {_ROW_FILES[state]} rows are in {file}."
    if counts["in_doubt"]:
        yield "Those in doubt may have been applied. Look them up in the service, and add what you found:"
        yield "  --resolve succeeded=SEQS, failed=SEQS or pending=SEQS (pending is sent again)."
    if execution["cause"] == "trial":
        yield "Run the command without --limit to send the rest."
    elif counts["pending"] and execution["status"] != "cancelled":
        yield "Run the same command again to go on."
    if execution["status"] == "processing_error":
        yield "Add --retry-failed to send the failed rows again, or correct them in their file and run that."


def _stem(input_name: str) -> str:
    return "stdin" if input_name == STDIN else Path(input_name.removesuffix(".gz")).stem


def _save_rows(api: Api, totals: Document, stem: Path) -> Iterator[tuple[str, str]]:
    path = records_of_acceptance(totals)
    for state, word in _ROW_FILES.items():
        if totals["counts"][state] and not totals["purged"]:
            try:
                with drafted_export(api, path, stem.parent, state=state, format="csv") as draft:
                    yield state, str(draft.replace(_name_for(draft, f"{stem}.{word}")))
            except OSError as error:  # The summary and the exit code still matter.
                note(f"The {word} rows were not written: {error}. Run again with --out-dir.")


def _name_for(draft: Path, base: str) -> Path:
    """Never over a file with other content: someone may be correcting the rows in it."""
    names = (Path(f"{base}.csv" if number == 1 else f"{base}-{number}.csv") for number in count(1))
    return next(name for name in names if not name.exists() or filecmp.cmp(draft, name, shallow=False))
