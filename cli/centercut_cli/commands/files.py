"""`register` and `purge`, and the options of every command that reads an input file."""

import inspect
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import chain
from tempfile import TemporaryFile
from typing import Annotated, Any, BinaryIO, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from centercut import Client, Refused
from centercut.documents import exact_json
from centercut_cli.commands.options import IdempotencyKey, IfMatch, JobArgument, in_place_of, parse_condition
from centercut_cli.terminal.output import (
    STDIN,
    Failure,
    JsonOption,
    answer,
    counted,
    name_of,
    plain,
    say,
    say_json,
)
from centercut_cli.terminal.remedies import (
    Spelling,
    as_command,
    failure_of,
    flag,
    flags_for,
    remedy_lines,
)
from centercut_shared.contracts.acceptance import Acceptance, DryRun, UploadOptions
from centercut_shared.contracts.handover import RegisterOptions
from centercut_shared.formats.input_files import MEDIA_TYPES

Command = Callable[..., None]
_REQUESTS_SHOWN = 3
InputFile = typer.FileBinaryRead

_FILE = Annotated[
    InputFile | None,
    typer.Argument(metavar="FILE", help="A table, JSON, Parquet or fixed-width text; - is standard input."),
]
_FROM_COMMAND = Annotated[
    str | None,
    typer.Option("--from-command", metavar="CMD", help="In place of FILE: its output, if it exits with 0."),
]
_FIELDS = UploadOptions.model_fields | {
    "format": FieldInfo(
        annotation=Literal[*MEDIA_TYPES] | None,  # type: ignore[arg-type]
        description="Default: by the file's name, or else by its first character.",
    ),
    "charset": FieldInfo(description="Such as cp949. Default: UTF-8."),
}
_METAVARS = {"processing_date": "YYYY-MM-DD", "expect_amount": "SUM", "delimiter": "CHAR", "columns": "A,B,C"}
_METAVARS |= {"match": "FIELDS", "compare_with": "JOBS"}
_ALIASES = {"processing_date": ["--date"]}


def with_upload_options(*left_out: str) -> Callable[[Command], Command]:
    """Turns a command's `**upload` into an option for each field of the API's `UploadOptions`.

    Its `file` may then be a shell command's output. The client finds out by itself what is `piped`.
    """

    def declare(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        own = [_keyword("file", _FILE) if each.name == "file" else each for each in own]
        added = [
            _parameter(name, field) for name, field in _FIELDS.items() if name not in (*left_out, "piped")
        ]
        every = [*own, _keyword("from_command", _FROM_COMMAND), *added]

        def with_file(file: InputFile | None, from_command: str | None, **others: Any) -> None:
            if [file, from_command, others.get("source")].count(None) != 2:
                ways = "FILE, --from-command or --from" if "source" in others else "FILE or --from-command"
                raise typer.BadParameter(f"Give either {ways}.")
            with nullcontext(file) if from_command is None else _output_of(from_command) as source:
                command(file=source, **others)

        return in_place_of(command, with_file, every)

    return declare


def _keyword(name: str, annotation: object) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    """The option for a field. Only what was typed is sent, and dates and sums go as text."""
    kind: Any = next(iter(get_args(field.annotation)), field.annotation)
    if kind not in (bool, int) and get_origin(kind) is not Literal:
        kind = str
    metavar = _METAVARS.get(name) or {int: "N", str: "TEXT"}.get(kind)
    option = typer.Option(flag(name), *_ALIASES.get(name, ()), metavar=metavar, help=field.description)
    return _keyword(name, Annotated[kind | None, option])


def tell_dry_run(found: DryRun, as_json: bool, spell: Spelling) -> None:
    """Shows what an upload would do. If it would be refused, that comes first, and the command fails."""
    if as_json:
        say_json(exact_json.encode(found.model_dump()).decode())
    elif found.refusal:
        say("It would be refused.", *found.refusal.splitlines(), *remedy_lines(found.remedies, spell))
        for line in flags_for(found.proposed_match):
            say(line)
    else:
        say(f"The file is valid: {size_of(found)}. Nothing was registered. Its first records:")
        say(*(f"  {exact_json.encode(record).decode()}" for record in found.first_records))
        for request in found.first_requests[:_REQUESTS_SHOWN]:
            is_single = request.records == 1
            what = f"Request {request.seq}" if is_single else f"A call of {request.records:,} records"
            say(f"{what}, as it would go out:", *(f"  {line}" for line in request.lines()))
        for line in chain(side_effects(found), _about_identity(found)):
            say(line)
    if found.refusal:
        raise typer.Exit(1)


def side_effects(file: Acceptance | DryRun) -> Iterator[str]:
    if file.skipped:
        yield f"Left out, since they are skipped, sent, in doubt or still to be sent: {file.skipped:,}."
    if file.changed_after_sending:
        yield f"Of those, changed after sending, which changes nothing: {file.changed_after_sending:,}."
        for row in file.changed_rows or () if isinstance(file, Acceptance) else ():
            yield f"  line {row.line or row.seq}: {', '.join(row.fields)}"
    if file.corrects:
        yield f"Earlier records that it supersedes, and that cannot be re-registered then: {file.corrects:,}."


def _about_identity(found: DryRun) -> Iterator[str]:
    yield from (f"  {row.in_words()}" for row in found.rows if row.changes)
    if choices := " or ".join(",".join(fields) for fields in found.proposed_ids):
        yield f"No two rows have the same {choices}."
        yield "If that is never used for another payment, make it the job's id_field (for `run`: --id)."


def size_of(file: Acceptance | DryRun) -> str:
    amount = "" if file.amount is None else f", amount {plain(file.amount)}"
    return f"{counted(file.records, 'record')}{amount}"


@contextmanager
def _output_of(command: str) -> Iterator[BinaryIO]:
    """Runs a shell command to its end, and gives its output. Only the exit code tells whether it is whole."""
    with TemporaryFile() as file:
        try:
            # Without pipefail, `download | gunzip` succeeds when only the download fails.
            code = subprocess.run(["bash", "-o", "pipefail", "-c", command], stdout=file).returncode
        except FileNotFoundError:
            raise Failure("--from-command needs bash.") from None
        if code:
            ending = f"exited with {code}" if code > 0 else f"was ended by signal {-code}"
            raise Failure(f"The command {ending}, so nothing was registered.")
        file.seek(0)
        yield file


def _of_handover(name: str, *flags: str, metavar: str | None = None) -> Any:
    help_text = RegisterOptions.model_fields[name].description or ""
    return typer.Option(*flags or [flag(name)], metavar=metavar, help=help_text.replace("`from`", "--from"))


@with_upload_options()
def register(
    context: typer.Context,
    job: JobArgument,
    file: InputFile,
    source: Annotated[str | None, _of_handover("source", "--from", metavar="JOB/N")] = None,
    where: Annotated[list[str] | None, _of_handover("where", metavar="FIELD=VALUE")] = None,
    records: Annotated[str | None, _of_handover("records", metavar="SEQS")] = None,
    again: Annotated[bool, _of_handover("again")] = False,
    leave_out_incomplete: Annotated[bool, _of_handover("leave_out_incomplete")] = False,
    idempotency_key: IdempotencyKey = None,
    if_match: IfMatch = None,
    as_json: JsonOption = False,
    **upload: Any,
) -> None:
    """Register a file, or another job's results, as a job's next acceptance: all of it, or nothing."""
    choice = {
        "where": where,
        "records": records,
        "again": again,
        "leave_out_incomplete": leave_out_incomplete,
    }
    if source:
        upload |= choice | {"where": _conditions(where or []), "idempotency_key": idempotency_key}
        return _register_results(Client().as_seen(if_match), job, source, as_json, **upload)
    if chosen := [name for name, value in choice.items() if value]:
        raise typer.BadParameter(f"{flag(chosen[0])} applies only with --from.")
    is_dry_run, command = upload.pop("dry_run"), context.params["from_command"]
    name = None if command else "-" if name_of(file) == STDIN else name_of(file)
    typed = {"from_command": command, "format": upload["format"], "charset": upload["charset"]}
    spell = partial(as_command, file=name, idempotency_key=idempotency_key, **typed)
    try:
        if is_dry_run:
            return tell_dry_run(Client().dry_run(job, file, **upload), as_json, spell)
        new = Client().as_seen(if_match).register(job, file, idempotency_key=idempotency_key, **upload)
    except Refused as refusal:
        raise failure_of(refusal, spell) from None
    return _tell_registered(new, as_json)


def _conditions(where: list[str]) -> dict[str, str]:
    if len(conditions := dict(map(parse_condition, where))) < len(where):
        raise Failure("--where names a field twice, and a record would have to have both values.")
    return conditions


def _register_results(
    client: Client, job: str, source: str, as_json: bool, dry_run: bool, **options: Any
) -> None:
    if dry_run:
        return tell_dry_run(client.dry_run_from(job, source, **options), as_json, as_command)
    return _tell_registered(client.register_from(job, source, **options), as_json)


def _tell_registered(new: Acceptance, as_json: bool) -> None:
    answer(
        as_json,
        new,
        f"Registered acceptance {new.acceptance_no} of job {new.job_id} for {new.processing_date}: "
        f"{size_of(new)}. Its first round is execution {new.execution_id}.",
        *side_effects(new),
    )


def purge(
    job: JobArgument,
    acceptance_no: Annotated[int, typer.Argument(metavar="ACCEPTANCE")],
    as_json: JsonOption = False,
) -> None:
    """Delete the records and replies of a finished acceptance. Its totals stay."""
    answer(as_json, Client().purge(job, acceptance_no), f"Purged acceptance {acceptance_no} of job {job}.")
