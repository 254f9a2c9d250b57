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
from centercut_cli.commands.results import drafted
from centercut_cli.terminal.output import STDIN, answer, note
from centercut_cli.terminal.remedies import (
    options_of,
    remedy_lines,
)
from centercut_cli.terminal.summary import ExitCode, exit_code, status_of, totals_lines
from centercut_shared.contracts.execution import Execution
from centercut_shared.contracts.remedies import Action, Remedy
from centercut_shared.contracts.results import AcceptanceTotals

_ROW_WORDS = {"failed": "failed", "in_doubt": "in-doubt"}


def report(
    client: Client, before: Execution, execution: Execution, row_files: "RowFiles", as_json: bool
) -> ExitCode:
    """Writes the files of rows, prints the summary, and gives the exit code.

    `before` is the file's latest round as this command found it.
    """
    totals = patiently(client.totals, *all_rounds(execution))
    files = dict(row_files.write(client, totals))
    ending = f"Status: {status_of(execution)}" + (f": {execution.reason}" if execution.reason else "")
    lines = ["", *totals_lines(totals), "", ending, *_about_rows(totals, files)]
    lines += remedy_lines(execution.remedies, as_flags)
    document = dict(execution) | {"acceptance": totals, "files": files, "dir": str(row_files.ledger)}
    sent_now = _answered(execution) - (_answered(before) if before.id == execution.id else 0)
    sent_at = before.ended_at or before.started_at
    document |= {"sent_now": sent_now, "sent_before_at": sent_at}
    if sent_at and not sent_now:
        lines.append(
            f"This command sent no record. Those above were sent on {sent_at.astimezone():%Y-%m-%d %H:%M}."
        )
    answer(as_json, document, *lines, f"The ledger is in {row_files.ledger}.")
    return exit_code(execution, totals)


def _answered(execution: Execution) -> int:
    counts = execution.counts
    return counts.total - counts.pending - counts.held


def as_flags(remedy: Remedy) -> str | None:
    """How the same command carries out a remedy of its own file. It has no flag that cancels one."""
    match remedy.action:
        case Action.START | Action.RESUME:
            return "Run the same command again. With --limit, that is a further trial."
        case Action.REREGISTER:
            return "Add --retry-failed"
        case Action.RECONCILE:
            return "Add --resolve succeeded=SEQS for those that it has, and failed=SEQS for those it refused."
    return None


def as_upload_flags(remedy: Remedy) -> str | None:
    """How the same command carries out a refusal's remedy. Other actions there concern other files."""
    if remedy.action == Action.REGISTER and options_of(remedy).get("skip_sent"):
        return "Add --skip-sent. If the other file is unfinished, this one then takes over its unsent rows."
    return None


def _about_rows(totals: AcceptanceTotals, files: dict[str, str]) -> Iterator[str]:
    if "failed" in files:
        held = ", and those held behind them," if totals.counts.held else ""
        yield f"The failed rows{held} are in {files['failed']}. Correct them there, and run that file."
    if totals.corrected:
        yield f"A later file has corrected {totals.corrected:,} of the rows. They count as they stand there."
    if "in_doubt" in files:
        yield f"The in-doubt rows are in {files['in_doubt']}. They may have been applied."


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
        # A correction cannot start while the records that its failures hold stay behind.
        states = [state, "held"] if state == "failed" else [state]
        with drafted(client.export(all_rounds(totals), state=states, format="csv"), self.folder) as draft:
            receipt = self._receipt(draft, totals)
            receipt.parent.mkdir(exist_ok=True)
            receipt.touch()
            return draft.replace(next(name for name in names if not name.exists()))

    def _receipt(self, file: Path, totals: AcceptanceTotals) -> Path:
        """The path of an empty file that exists if this very content was written for this acceptance."""
        with file.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        return self.ledger / "written" / f"{totals.job_id}-{totals.acceptance_no}-{digest}"
