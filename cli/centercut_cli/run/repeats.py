"""Finds a file's acceptance or makes one, under the strict rule: one shared record is a repeat."""

from math import inf
from typing import Any, BinaryIO

from centercut import Client, Refused
from centercut.outages import patiently
from centercut.results import all_rounds
from centercut_cli.commands.files import side_effects, size_of, tell_dry_run
from centercut_cli.run.elsewhere import as_operation, sent_as
from centercut_cli.run.job import has_begun
from centercut_cli.run.report import as_upload_flags
from centercut_cli.terminal.output import Failure, note, say
from centercut_shared.contracts.execution import RESUMABLE, Execution, Status
from centercut_shared.contracts.problems import ProblemCode

NEW_BATCH = "If these are new records that only look the same, such as next month's, name them with --label."
_REPEATS = ProblemCode.REPEATED_FILE, ProblemCode.CHANGED_ROWS, ProblemCode.OTHER_JOBS_RECORDS


def latest_round(
    client: Client, job_id: str, file: BinaryIO, operations: dict[str, str], **upload: Any
) -> Execution:
    """The latest round of the file's acceptance, which is registered now if the ledger lacks it.

    With `skip_sent`, the file takes the place of the unfinished ones that it shares records with.
    `operations` are the URL's others, by job id. Any of them may be this one under an older name.
    """

    def register(**changes: Any) -> Execution | Refused:
        return _register(client, job_id, file, operations, upload | changes)

    may_replace = upload["skip_sent"] and file.seekable()
    start = file.tell() if may_replace else 0
    found = register(skip_sent=None) if may_replace else register()
    if may_replace and (isinstance(found, Refused) or found.status == Status.CANCELLED):
        for overlap in found.errors if isinstance(found, Refused) else ():
            _give_up_the_rest(client, _latest(client, job_id, overlap["acceptance_no"]))
        file.seek(start)
        found = register(allow_duplicate=True)
    if isinstance(found, Refused):
        found.add_note("Nothing was sent now. That file goes on if it is run as it was, with the same --key.")
        found.add_note(NEW_BATCH)
        raise found
    return found


def try_out(client: Client, job_id: str, file: BinaryIO, as_json: bool, **upload: Any) -> None:
    """A dry run. An exact copy is no fault here, since the command would go on with it."""
    found = client.dry_run(job_id, file, strict=True, **upload)
    if found.is_exact_copy and not as_json:
        tell_dry_run(found.model_copy(update={"refusal": None}), as_json, as_upload_flags)
        return say(f"These records are already registered, as acceptance {found.duplicate_of}.")
    return tell_dry_run(found, as_json, as_upload_flags)


def refuse_old_repeats(client: Client, execution: Execution, *states: str) -> None:
    """Fails if the records in these states are also in another file that has been sent.

    Only a ledger of 0.1.0 can hold such a pair, since that release did not compare a job's files.
    """
    if client.acceptance(*all_rounds(execution)).skipped is not None:
        return
    uncompared = {each.acceptance_no for each in client.acceptances(execution.job_id) if each.skipped is None}
    if len(uncompared) == 1:
        return
    totals = client.totals(*all_rounds(execution))
    if sum(getattr(totals.counts, state) for state in states) == 0:
        return
    lines = client.records(all_rounds(execution), state=list(states))
    unsent = (line.record for line in lines if line.corrected_in is None)
    for overlap in client.dry_run(execution.job_id, unsent, strict=True).overlaps:
        counts = client.totals(execution.job_id, overlap.acceptance_no).counts
        if (
            overlap.acceptance_no in uncompared - {execution.acceptance_no}
            and counts.succeeded + counts.in_doubt
        ):
            raise Failure(
                f"{overlap.shared:,} of these records are also in another file, which went to this URL on "
                f"{overlap.processing_date}. Nothing was sent now.",
                "To send the others, run a file with only those rows, and add --skip-sent.",
                code=ProblemCode.REPEATED_FILE,
            )


def refuse_overtaken_retry(client: Client, execution: Execution, operations: dict[str, str]) -> None:
    """Fails if another operation has sent a file since this one came, while its own had applied nothing.

    That file was not compared with this one, so it may have had these failures in a changed form.
    """
    if not operations or execution.status != Status.PROCESSING_ERROR:
        return
    first_id = client.acceptance(*all_rounds(execution)).execution_id
    own = [each.id for each in client.executions(job_id=execution.job_id) if has_begun(each)]
    for job_id, operation in operations.items():
        for other in filter(has_begun, client.executions(job_id=job_id)):
            if first_id < other.id < min(own, default=inf):
                raise Failure(
                    f"Since these records failed, a file has gone to this URL {as_operation(operation)}. "
                    "It may have had them in a changed form. Nothing was sent now.",
                    "If it did, go on with that file. If these records are still unpaid, add --also-here.",
                    code=ProblemCode.REPEATED_FILE,
                )


def _register(
    client: Client, job_id: str, file: BinaryIO, operations: dict[str, str], upload: dict[str, Any]
) -> Execution | Refused:
    """The latest round of these very records, or the refusal of a file that shares only some."""
    try:
        new = client.register(job_id, file, strict=True, compare_with=[*operations] or None, **upload)
    except Refused as refusal:
        if refusal.code not in _REPEATS:
            raise
        known = refusal.errors[0]
        if not (known["is_exact_copy"] and _has_applied_any(client, job_id, known["acceptance_no"])):
            # A file of which nothing was applied does not keep another operation from taking its rows.
            for other in filter(None, (overlap["other_job_id"] for overlap in refusal.errors)):
                if other in operations:
                    raise sent_as(operations[other]) from None
                if refusal.code == ProblemCode.OTHER_JOBS_RECORDS:
                    raise Failure(
                        "This file was not registered, because an earlier run can still send its records.",
                        "Run it with the --label and --operation of the file that it is from.",
                        code=ProblemCode.OTHER_JOBS_RECORDS,
                    ) from None
                if not known["is_exact_copy"]:
                    raise
        if not known["is_exact_copy"]:
            return refusal
        note(f"These records are known since {known['processing_date']}. None is sent twice.")
        return _latest(client, job_id, known["acceptance_no"])
    note(f"Read {size_of(new)}.", *side_effects(new))
    return client.execution(new.execution_id)


def _has_applied_any(client: Client, job_id: str, acceptance_no: int) -> bool:
    counts = patiently(client.totals, job_id, acceptance_no).counts
    return counts.succeeded + counts.accepted + counts.in_doubt > 0


def _latest(client: Client, job_id: str, acceptance_no: int) -> Execution:
    return client.execution(patiently(client.totals, job_id, acceptance_no).execution_id)


def _give_up_the_rest(client: Client, execution: Execution) -> None:
    if execution.status in (Status.REGISTERED, *RESUMABLE):
        client.cancel(execution.id)
        note(f"This file replaces the unfinished one of {execution.processing_date}, which is cancelled.")
