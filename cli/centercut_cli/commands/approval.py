"""`centercut review`, `approve` and `reject`: the second pair of eyes."""

import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from centercut import Client
from centercut_cli.commands.options import Action, JobArgument, acting
from centercut_cli.terminal.output import Failure, JsonOption, answer, note, plain, table
from centercut_shared.contracts.approval import Review, change_in_percent
from centercut_shared.formats.input_files import typed_amount, typed_count

AcceptanceNo = Annotated[int, typer.Argument(metavar="ACCEPTANCE_NO")]


def review(job: JobArgument, acceptance_no: AcceptanceNo, as_json: JsonOption = False) -> None:
    """Show what an approver looks at: totals, the job's last files, records and the destination."""
    found = Client().review(job, acceptance_no)
    answer(as_json, found, *_lines(found))


@acting
def approve(
    action: Action,
    job: JobArgument,
    acceptance_no: AcceptanceNo,
    records: Annotated[int | None, typer.Option(metavar="N", help="The count, from your own source.")] = None,
    amount: Annotated[str | None, typer.Option(metavar="SUM", help="The sum, from your own source.")] = None,
) -> None:
    """Approve a file that someone else has registered. With no totals, it shows the file and asks."""
    client, digest = Client(), None
    if records is None:
        if not _has_terminal():
            raise Failure("Give --records, and --amount if the file has amounts.")
        found = client.review(job, acceptance_no)
        if found.refusal:
            raise Failure(found.refusal)
        note(*_lines(found), "", "Type the totals from your own source.")
        records, digest = _ask_for_count(), found.destination_digest
        if amount is None and found.acceptance.amount is not None:
            amount = typed_amount(typer.prompt("Amount", err=True))
        preview = client.preview(
            Client.approve, job, acceptance_no, records, amount, destination_digest=digest
        )
        if preview.warnings and not action.dry_run:
            note(*preview.warnings)
            typer.confirm("Approve it?", abort=True, err=True)
    approval = action.take(
        client, lambda seen: seen.approve(job, acceptance_no, records, amount, destination_digest=digest)
    )
    answer(
        action.as_json, approval, f"Acceptance {acceptance_no} of {job} is approved by {approval.decided_by}."
    )


@acting
def reject(
    action: Action,
    job: JobArgument,
    acceptance_no: AcceptanceNo,
    why: Annotated[str, typer.Option("--note", metavar="TEXT", help="Why; it is kept with the file.")],
) -> None:
    """Cancel a file that awaits approval."""
    rejection = action.take(Client(), lambda seen: seen.reject(job, acceptance_no, why))
    answer(action.as_json, rejection, f"Acceptance {acceptance_no} of {job} is rejected, and so cancelled.")


def _has_terminal() -> bool:
    return sys.stdin.isatty()


def _ask_for_count() -> int:
    while not (count := typed_count(typer.prompt("Records", err=True).strip())).isdecimal():
        note("That is no count.")
    return int(count)


def _lines(found: Review) -> Iterator[str]:
    file, approval = found.acceptance, found.approval
    yield f"Registered by {approval.registered_by}. Approval: {approval.state.replace('_', ' ')}."
    yield from (
        f"{one.author} changed {', '.join(one.fields)} at {plain(one.at)}." for one in approval.changes
    )
    if approval.note:
        yield f"Why: {approval.note}"
    yield from (f"{name}: {value}" for name, value in found.destination.items())
    rows: list[list[object]] = [["this file", file.processing_date, file.records, None, file.amount, None]]
    for one in found.earlier:
        change = change_in_percent(file.amount, one.amount) if one.currency == file.currency else None
        counts = one.records, change_in_percent(file.records, one.records)
        rows.append([f"acceptance {one.acceptance_no}", one.processing_date, *counts, one.amount, change])
    yield ""
    yield from table(["file", "date", "records", "this has", "amount", "this has"], rows, [3, 4, 5])
    if file.currency:
        yield f"Its amounts are in {file.currency}."
    if file.skipped:
        yield f"Left out of these totals, since earlier files have them: {file.skipped:,}."
    if file.corrects:
        yield f"Earlier records that it supersedes: {file.corrects:,}."
    for title, records in (
        ("largest amounts", found.largest_records),
        ("first records", found.first_records),
    ):
        if records:
            yield ""
            yield from table(["seq", "amount", title], ([r.seq, r.amount, r.record] for r in records), [1])
