"""`register` and `purge`."""

import json
from typing import Annotated

import typer

from centercut_cli import upload as reading
from centercut_cli.api import Api, IdempotencyKey, path_of
from centercut_cli.commands.options import JobArgument, ProcessingDate
from centercut_cli.terminal import JsonOption, answer, say, say_json
from centercut_cli.upload import Reading, dry_run_lines, size_of, upload


def register(
    job: JobArgument,
    file: reading.InputFile,
    processing_date: ProcessingDate = None,
    expect_records: reading.ExpectRecords = None,
    expect_amount: reading.ExpectAmount = None,
    allow_duplicate: Annotated[
        bool, typer.Option("--allow-duplicate", help="Register records that the job already has.")
    ] = False,
    dry_run: reading.DryRun = False,
    file_format: reading.Format = None,
    charset: reading.Charset = None,
    delimiter: reading.Delimiter = None,
    header_line: reading.HeaderLine = None,
    last_line: reading.LastLine = None,
    sheet: reading.Sheet = None,
    decimal_separator: reading.DecimalSeparator = None,
    date_order: reading.DateOrder = None,
    idempotency_key: IdempotencyKey = None,
    as_json: JsonOption = False,
) -> None:
    """Register a file as a job's next acceptance: all of its records, or none."""
    reply = upload(
        Api.from_environment(),
        job,
        file,
        Reading(
            file_format, charset, delimiter, header_line, last_line, sheet, decimal_separator, date_order
        ),
        idempotency_key,
        processing_date=processing_date,
        expect_records=expect_records,
        expect_amount=expect_amount,
        allow_duplicate=allow_duplicate,
        dry_run=dry_run,
    )
    if as_json:
        say_json(reply.decode())
    elif dry_run:
        say(*dry_run_lines(reply))
    else:
        new = json.loads(reply)
        say(
            f"Registered acceptance {new['acceptance_no']} of job {job} for {new['processing_date']}: "
            f"{size_of(new)}. Its first round is execution {new['execution_id']}."
        )


def purge(
    job: JobArgument,
    acceptance_no: Annotated[int, typer.Argument(metavar="ACCEPTANCE")],
    as_json: JsonOption = False,
) -> None:
    """Delete the records and replies of a finished acceptance. Its totals stay."""
    api, path = Api.from_environment(), path_of("jobs", job, "acceptances", acceptance_no)
    api.call("DELETE", f"{path}/records", timeout=(5, None, None))
    answer(as_json, api.get(path), f"Purged acceptance {acceptance_no} of job {job}.")
