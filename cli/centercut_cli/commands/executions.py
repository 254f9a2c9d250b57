"""The commands that start, steer, stop and repair executions."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Literal

import typer

from centercut import Client
from centercut.documents import given
from centercut.outages import patiently
from centercut.results import all_rounds
from centercut_cli.commands.options import (
    Action,
    ExecutionId,
    JobArgument,
    KeyedAction,
    OutOfHours,
    ProcessingDate,
    Reconciled,
    Records,
    StopAfter,
    Wait,
    acting,
    parse_condition,
    parse_seqs,
)
from centercut_cli.terminal.output import Failure, JsonOption, answer, note
from centercut_cli.terminal.progress import follow_round
from centercut_cli.terminal.remedies import (
    remedy_lines,
)
from centercut_cli.terminal.summary import (
    LATER_STATES,
    STATES,
    exit_code,
    headline,
    standing_lines,
    totals_lines,
)
from centercut_shared.contracts.execution import Affected, Execution

WaitUntilStill = Annotated[bool, typer.Option("--wait", help="Wait until the calls in flight are back.")]
OutOfOrder = Annotated[
    bool, typer.Option("--out-of-order", help="Also retry records whose key has already gone past them.")
]


@acting
def start(
    action: KeyedAction,
    job: JobArgument,
    acceptance_no: Annotated[int | None, typer.Option("--acceptance", "--acceptance-no", metavar="N")] = None,
    processing_date: ProcessingDate = None,
    round_no: Annotated[int | None, typer.Option("--round", "--round-no", metavar="N")] = None,
    stop_after: StopAfter = None,
    reconciled: Reconciled = False,
    out_of_hours: OutOfHours = False,
    wait: Wait = False,
) -> None:
    """Start a job's registered execution. If several are waiting, the options pick one."""
    client = Client()
    call = partial(
        Client.start,
        job_id=job,
        acceptance_no=acceptance_no,
        processing_date=processing_date,
        round_no=round_no,
        stop_after=stop_after,
        reconciled=reconciled,
        out_of_hours=out_of_hours,
        idempotency_key=action.idempotency_key,
    )
    _conclude(client, action.take(client, call), wait, action.as_json)


def wait(execution_id: ExecutionId, as_json: JsonOption = False) -> None:
    """Wait for an execution that was started before, as `start --wait` does."""
    client = Client()
    _conclude(client, client.execution(execution_id), True, as_json)


def stop(execution_id: ExecutionId, wait: WaitUntilStill = False, as_json: JsonOption = False) -> None:
    """Stop an execution. Calls in flight finish, and it can be resumed."""
    client = Client()
    _report_halt(client, client.stop(execution_id), wait, as_json)


@acting
def cancel(action: Action, execution_id: ExecutionId, wait: WaitUntilStill = False) -> None:
    """Give up an execution for good, with its held records and later rounds."""
    client, call = Client(), partial(Client.cancel, execution_id=execution_id)
    _report_halt(client, action.take(client, call), wait, action.as_json)


@acting
def resume(
    action: KeyedAction,
    execution_id: ExecutionId,
    stop_after: StopAfter = None,
    reconciled: Reconciled = False,
    out_of_hours: OutOfHours = False,
    wait: Wait = False,
) -> None:
    """Go on with a stopped or abnormally ended execution. Only unprocessed records are sent."""
    client = Client()
    call = partial(
        Client.resume,
        execution_id=execution_id,
        stop_after=stop_after,
        reconciled=reconciled,
        out_of_hours=out_of_hours,
        idempotency_key=action.idempotency_key,
    )
    _conclude(client, action.take(client, call), wait, action.as_json)


def stop_all(processing_date: ProcessingDate = None, as_json: JsonOption = False) -> None:
    """Stop every running execution."""
    # A run that ended by itself just before is no failure to stop it.
    _report_all(Client().stop_all(processing_date), as_json)


@acting
def resume_all(action: Action, processing_date: ProcessingDate = None) -> None:
    """Resume what stop-all stopped."""
    changed = action.take(Client(), lambda client: client.resume_all(processing_date))
    _report_all(changed, action.as_json)
    raise typer.Exit(1 if changed.skipped else 0)


def tune(
    execution_id: ExecutionId,
    threads: Annotated[int | None, typer.Option(metavar="N", help="Calls in flight, in all.")] = None,
    node: Annotated[
        list[str] | None, typer.Option(metavar="NAME=N", help="With manual assignment; once for each node.")
    ] = None,
    rate: Annotated[str | None, typer.Option(metavar="N|none", help="Calls a second, in all.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Change an execution's threads or rate while it runs."""
    change = given({"threads": threads, "node_threads": dict(map(_node_count, node)) if node else None})
    if rate is not None:
        change["max_rate"] = None if rate.lower() == "none" else rate
    if not change:
        raise Failure("Give --threads, --node or --rate.")
    execution = Client().tune(execution_id, **change)
    answer(as_json, execution, f"Changed execution {execution_id}.")


def _conclude(client: Client, execution: Execution, wait: bool, as_json: bool) -> None:
    """Report an execution that has just been set going; with `wait`, its whole acceptance once it ends."""
    if not wait:
        return answer(as_json, execution, headline(execution))
    note(headline(execution))
    with leaving_it_running():
        execution = client.wait(execution.id, on_round=partial(follow_round, client))
    return exit_by_acceptance(client, execution, as_json)


@contextmanager
def leaving_it_running() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        note("No longer waiting. The execution goes on; `centercut stop` would stop it.")
        raise typer.Exit(130) from None


def exit_by_acceptance(client: Client, execution: Execution, as_json: bool) -> None:
    """Reports the whole acceptance of a round that no longer runs, and exits with its code."""
    totals = patiently(client.totals, *all_rounds(execution))
    over = [f"The acceptance, over its {totals.rounds} rounds:"] if totals.rounds > 1 else []
    lines = [headline(execution), "", *over, *totals_lines(totals), *remedy_lines(execution.remedies)]
    answer(as_json, dict(execution) | {"acceptance": totals}, *lines)
    raise typer.Exit(exit_code(execution, totals))


def _report_halt(client: Client, execution: Execution, wait: bool, as_json: bool) -> None:
    if wait:
        execution = follow_round(client, execution)
    answer(as_json, execution, *standing_lines(execution))


def _report_all(changed: Affected, as_json: bool) -> None:
    lines = [*map(headline, changed.items)]
    lines += [f"Execution {number} was left as it is: {why}" for number, why in changed.skipped.items()]
    answer(as_json, changed, *(lines or ["There was nothing to change."]))


def _node_count(text: str) -> tuple[str, int]:
    name, _, count = text.partition("=")
    if not count.isdecimal():
        raise Failure(f"--node takes NAME=N, as in node-0=4, not {text!r}.")
    return name, int(count)


AllRounds = Annotated[
    bool,
    typer.Option("--all-rounds", help="Take the records from every round of the execution's acceptance."),
]


@acting
def reregister(
    action: KeyedAction,
    execution_id: ExecutionId,
    error_code: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="Only failures with this code. May be repeated.")
    ] = None,
    records: Records = None,
    out_of_order: OutOfOrder = False,
    all_rounds: AllRounds = False,
    start: Annotated[bool, typer.Option("--start", help="Start the new round too.")] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Start the new round, and wait for it.")] = False,
) -> None:
    """Register a round's failed records, and those held behind them, as the next round."""
    client = Client()
    seqs = None if records is None else parse_seqs(records)
    call = partial(
        Client.reregister,
        execution_id=execution_id,
        error_codes=error_code,
        records=seqs,
        out_of_order=out_of_order,
        all_rounds=all_rounds,
        start=start or wait,
        idempotency_key=action.idempotency_key,
    )
    new = action.take(client, call)
    if not (start or wait):
        made = f"{headline(new)}, with {new.counts.total:,} records."
        return answer(action.as_json, new, made, *remedy_lines(new.remedies))
    return _conclude(client, new, wait, action.as_json)


@acting
def resolve(
    action: Action,
    execution_id: ExecutionId,
    state: Annotated[
        Literal["succeeded", "failed", "returned", "pending"],
        typer.Option(help="What you found at the online service. A pending record is sent again."),
    ],
    records: Records = None,
    error_code: Annotated[str | None, typer.Option(metavar="CODE", help="The doubts with this code.")] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD=VALUE",
            help="The records with this value. FIELD may be captured:NAME. May be repeated; all must hold.",
        ),
    ] = None,
    only_pending: Annotated[
        bool, typer.Option("--only-pending", help="With --state failed: skip, and decide no doubt.")
    ] = False,
    only_accepted: Annotated[
        bool, typer.Option("--only-accepted", help="Settle accepted records, and no others.")
    ] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Every record in doubt; with --only-accepted, every accepted one.")
    ] = False,
    all_rounds: AllRounds = False,
    result_code: Annotated[
        str | None, typer.Option(metavar="CODE", help="The error code to give failed or returned records.")
    ] = None,
    note: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Why; it is kept with each record.")
    ] = None,
) -> None:
    """Say what became of records in doubt, accepted or returned, or skip pending ones as failed."""
    if [records is not None, error_code is not None, bool(where), everything].count(True) != 1:
        raise Failure("Give one of --records, --error-code, --where and --all.")
    values = dict(map(parse_condition, where or ()))
    if len(values) < len(where or ()):
        raise Failure("--where names a field twice, and no record has both values. Resolve them one by one.")
    which = {"records": None if records is None else parse_seqs(records), "where": values or None}
    call = partial(
        Client.resolve,
        execution_id=execution_id,
        state=state,
        **which,
        error_code=error_code,
        all=everything,
        only_pending=only_pending or None,
        only_accepted=only_accepted or None,
        all_rounds=all_rounds or None,
        result_code=result_code,
        note=note,
    )
    execution = action.take(Client(), call)
    shown = [each for each in STATES if getattr(execution.counts, each) or each not in LATER_STATES]
    counts = ", ".join(f"{getattr(execution.counts, each):,} {each}" for each in shown)
    lines = [headline(execution), f"Now {counts}.", *remedy_lines(execution.remedies)]
    answer(action.as_json, execution, *lines)
