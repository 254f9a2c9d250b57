"""How `centercut run` ends: a summary, the files of failed and in-doubt rows, and the next steps."""

import glob
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from centercut import Client
from centercut.outages import patiently
from centercut.results import all_rounds
from centercut_cli.commands.results import drafted_export
from centercut_cli.terminal.output import STDIN, answer, note
from centercut_cli.terminal.summary import ExitCode, exit_code, status_of, totals_lines
from centercut_shared.contracts.execution import Execution
from centercut_shared.contracts.results import AcceptanceTotals

_ROW_WORDS = {"failed": "failed", "in_doubt": "in-doubt"}


def report(client: Client, execution: Execution, row_files: "RowFiles", as_json: bool) -> ExitCode:
    totals = patiently(client.totals, *all_rounds(execution))
    files = dict(row_files.write(client, totals))
    ending = f"Status: {status_of(execution)}" + (f": {execution.reason}" if execution.reason else "")
    lines = ["", *totals_lines(totals), "", ending, *_advice(execution, totals, files)]
    document = dict(execution) | {"acceptance": totals, "files": files, "dir": str(row_files.ledger)}
    answer(as_json, document, *lines, f"The ledger is in {row_files.ledger}.")
    return exit_code(execution, totals)


def _advice(execution: Execution, totals: AcceptanceTotals, files: dict[str, str]) -> Iterator[str]:
    counts = totals.counts
    for state, file in files.items():
        yield f"The {_ROW_WORDS[state]} rows are in {file}."
    if counts.in_doubt:
        yield "Those in doubt may have been applied. Look them up in the service, and add what you found:"
        yield "  --resolve succeeded=SEQS, failed=SEQS or pending=SEQS (pending is sent again)."
    if execution.cause == "trial":
        yield "Run the command without --limit to send the rest."
    elif counts.pending and execution.status != "cancelled":
        yield "Run the same command again to go on."
    if totals.corrected:
        yield f"Of the failed rows, a later file has corrected {totals.corrected:,}. Those do not go again."
    if execution.status == "processing_error" and counts.failed > totals.corrected:
        yield "Add --retry-failed to send the failed rows again, or correct them in their file and run that."


@dataclass(frozen=True)
class RowFiles:
    """The files of failed rows and of rows in doubt.

    They replace those of the last run, but never one that was changed, since it may hold corrections.
    """

    input_name: str
    folder: Path
    ledger: Path

    def write(self, client: Client, totals: AcceptanceTotals) -> Iterator[tuple[str, str]]:
        """Writes a file for each state that has rows, and gives the state with the file's name."""
        stem = "stdin" if self.input_name == STDIN else Path(self.input_name.removesuffix(".gz")).stem
        for state, word in () if totals.purged else _ROW_WORDS.items():
            try:
                self._remove_outdated(f"{stem}.{word}", totals)
                if getattr(totals.counts, state):
                    yield state, str(self._save(client, totals, state, f"{stem}.{word}"))
            except OSError as error:  # The summary and the exit code still matter.
                note(f"The {word} rows were not written: {error}. Run again with --out-dir.")

    def _remove_outdated(self, base: str, totals: AcceptanceTotals) -> None:
        for file in self.folder.glob(f"{glob.escape(base)}*.csv"):
            if self._receipt(file, totals).exists():
                file.unlink()

    def _save(self, client: Client, totals: AcceptanceTotals, state: str, base: str) -> Path:
        names = (self.folder / f"{base}{'' if number == 1 else f'-{number}'}.csv" for number in count(1))
        with drafted_export(client, all_rounds(totals), self.folder, state=state, format="csv") as draft:
            receipt = self._receipt(draft, totals)
            receipt.parent.mkdir(exist_ok=True)
            receipt.touch()
            return draft.replace(next(name for name in names if not name.exists()))

    def _receipt(self, file: Path, totals: AcceptanceTotals) -> Path:
        """The path of an empty file that exists if this very content was written for this acceptance."""
        with file.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        return self.ledger / "written" / f"{totals.job_id}-{totals.acceptance_no}-{digest}"
