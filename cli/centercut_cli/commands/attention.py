"""`attention` and `hold`: what waits for a person."""

from typing import Annotated

import typer

from centercut import Client
from centercut_cli.terminal.output import Failure, JsonOption, answer, table
from centercut_cli.terminal.remedies import (
    remedy_lines,
)
from centercut_cli.terminal.summary import standing_lines
from centercut_shared.contracts.loss import Hold

attention = typer.Typer(name="attention")
hold = typer.Typer(name="hold")


@attention.callback(invoke_without_command=True)
def list_attention(
    context: typer.Context,
    job: Annotated[str | None, typer.Option("--job", metavar="JOB")] = None,
    kind: Annotated[str | None, typer.Option("--kind", metavar="KIND", help="Such as in_doubt.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List what needs a person, acknowledge an item, or test a notifier."""
    if context.invoked_subcommand is None:
        items = list(Client().attention(job_id=job, kind=kind))
        rows = ([item.id, item.kind, item.since.replace(microsecond=0), item.text] for item in items)
        lines = table(["id", "kind", "since", "what"], rows) if items else ["Nothing needs a person."]
        for item in items:
            if steps := remedy_lines(item.remedies):
                lines += ["", f"For item {item.id}:", *(f"  {line}" for line in steps)]
        answer(as_json, {"items": items}, *lines)


@attention.command()
def acknowledge(
    ids: Annotated[list[int], typer.Argument(metavar="ID...")],
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="For the audit log.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Take items off the list, and change nothing else."""
    client = Client()
    items = [client.acknowledge(one, note) for one in ids]
    answer(as_json, {"items": items}, *(f"Acknowledged {item.subject}: {item.advice}" for item in items))


@attention.command("test")
def send_test(
    notifier: Annotated[str, typer.Argument(metavar="NOTIFIER")], as_json: JsonOption = False
) -> None:
    """Send a test message through a notifier."""
    delivery = Client().test_notifier(notifier)
    answer(as_json, delivery, delivery.text)
    raise typer.Exit(0 if delivery.delivered else 1)


@hold.callback(invoke_without_command=True)
def show_hold(context: typer.Context, as_json: JsonOption = False) -> None:
    """Show what is held after a failover or a restore, or release new work."""
    if context.invoked_subcommand is None:
        client = Client()
        _report_hold(client, client.hold(), as_json)


@hold.command()
def release(
    reconciled: Annotated[
        bool, typer.Option("--reconciled", help="No file or run that was forgotten will come in again.")
    ] = False,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="For the audit log.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Let files and runs that come from now on go as usual. Each earlier one still needs --reconciled."""
    if not reconciled:
        raise Failure("Make sure that no forgotten file or run will come in again, and add --reconciled.")
    client = Client()
    _report_hold(client, client.release_hold(reconciled=True, note=note), as_json)


def _report_hold(client: Client, found: Hold, as_json: bool) -> None:
    if found.checking:
        waits = "All work waits while centercut checks it for lost commits. Ask again in a few seconds."
        return answer(as_json, found, f"The database {found.checking}.", waits)
    if not (loss := found.loss) or (loss.released_at and not found.executions):
        return answer(as_json, found, "Nothing is held.")
    lines = [f"At {loss.noticed_at.isoformat(timespec='seconds')} centercut found that {loss.reason}."]
    if loss.remembers_until:
        lines.append(f"It knows of nothing done after {loss.remembers_until.isoformat(timespec='seconds')}.")
    if not loss.released_at:
        lines.append("New files and runs are held too, until `centercut hold release`.")
    lines += [line for one in found.executions for line in standing_lines(client.execution(one))]
    return answer(as_json, found, *lines)
