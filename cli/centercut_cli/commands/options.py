"""Arguments and options that several commands take, and how their values are read."""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import typer

from centercut import Client
from centercut_cli.terminal.output import Failure, JsonOption, answer, table
from centercut_shared.contracts.preview import Preview, Touched

MAX_NAMED_RECORDS = 100_000

JobArgument = Annotated[str, typer.Argument(metavar="JOB")]
AcceptanceNo = Annotated[int, typer.Argument(metavar="ACCEPTANCE")]
ExecutionId = Annotated[int, typer.Argument(metavar="EXECUTION", help="Its id, as `status` lists it.")]
ProcessingDate = Annotated[str | None, typer.Option("--processing-date", "--date", metavar="YYYY-MM-DD")]
Records = Annotated[str | None, typer.Option(metavar="SEQS", help="Records by seq, as in 3,7,20-25.")]
IdempotencyKey = Annotated[
    str | None,
    typer.Option(metavar="KEY", help="A repeat of the command with this key gets the first answer again."),
]
Wait = Annotated[
    bool, typer.Option("--wait", help="Wait through the automatic rounds, and exit with the result's code.")
]
Reconciled = Annotated[
    bool, typer.Option("--reconciled", help="After the database forgot work: this repeats none of it.")
]
OutOfHours = Annotated[
    bool,
    typer.Option("--out-of-hours", help="Send on a closed day, past the cut-off, or before the file's date."),
]
StopAfter = Annotated[
    int | None,
    typer.Option("--stop-after", "--limit", min=1, metavar="N", help="A trial: stop after N records."),
]
Answer = TypeVar("Answer")
DryRun = Annotated[bool, typer.Option("--dry-run", help="Change nothing, and show what it would touch.")]
IfMatch = Annotated[
    str | None,
    typer.Option(metavar="TAG", help="Act only if it touches what the dry run with this tag showed."),
]


def in_place_of(
    command: Callable[..., None], wrapper: Callable[..., None], options: Iterable[inspect.Parameter]
) -> Callable[..., None]:
    """Has Typer see the wrapper as that command, with these options."""
    signature = inspect.Signature([each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in options])
    wrapper.__signature__ = signature  # type: ignore[attr-defined]
    # Not `wraps`: Typer would take the annotations of `command` over those of the signature.
    wrapper.__name__, wrapper.__doc__, wrapper.__annotations__ = command.__name__, command.__doc__, {}
    return wrapper


def parse_condition(text: str) -> tuple[str, str]:
    field, equals, value = text.partition("=")
    if not (field.strip() and equals):
        raise Failure(f"{text!r} is not of the form FIELD=VALUE.")
    return field.strip(), value


def parse_seqs(text: str) -> list[int]:
    seqs: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,10})(?:-([0-9]{1,10}))?\s*", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span:
            raise Failure(f"{part!r} is neither a seq nor a range such as 20-25.")
        if len(seqs) + len(span) > MAX_NAMED_RECORDS:
            raise Failure(f"At most {MAX_NAMED_RECORDS:,} records can be named at once.")
        seqs.update(span)
    return sorted(seqs)


@dataclass(frozen=True)
class Action:
    """The options of a command that sends, decides or gives up records."""

    dry_run: DryRun = False
    if_match: IfMatch = None
    as_json: JsonOption = False

    def take(self, client: Client, call: Callable[[Client], Answer]) -> Answer:
        """Makes the call. A dry run instead shows what it would touch, and ends the command."""
        if not self.dry_run:
            return call(client.as_seen(self.if_match))
        preview = client.as_seen(self.if_match).preview(call)
        answer(self.as_json, preview, *preview_lines(preview))
        raise typer.Exit(0)


@dataclass(frozen=True)
class KeyedAction(Action):
    idempotency_key: IdempotencyKey = None


def acting(command: Callable[..., None]) -> Callable[..., None]:
    """Turns a command's first parameter, an `Action`, into an option for each of its fields."""
    action, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(action.annotation).parameters

    def with_action(**options: Any) -> None:
        fields = {name: options.pop(name) for name in shared}
        command(action.annotation(**fields), **options)

    return in_place_of(command, with_action, [*own, *shared.values()])


def preview_lines(preview: Preview) -> list[str]:
    header = ["would", "job", "acceptance", "round", "date", "state", "records", "amount", "currency", "when"]
    lines = (
        table(header, map(_row, preview.items), [6, 7]) if preview.items else ["It would touch no record."]
    )
    if preview.batch_jobs:
        lines.append(f"Batch jobs: {', '.join(preview.batch_jobs)}.")
    lines += [f"Then {one.target}, {one.condition}." for one in preview.follows]
    tag = preview.etag.strip('"')
    return [*lines, *preview.warnings, f"Nothing was changed. To do just this, give --if-match {tag}"]


def _row(item: Touched) -> list[object]:
    where = item.job_id, item.acceptance_no, item.round_no, item.processing_date
    records = f"{'up to ' if item.at_most else ''}{item.records:,}"
    return [
        item.effect.replace("_", " "),
        *where,
        item.state,
        records,
        item.amount,
        item.currency,
        item.condition,
    ]
