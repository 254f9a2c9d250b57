"""`runs`: starts, follows and steers the runs of chains, batch jobs and center-cut jobs."""

from functools import partial
from itertools import islice
from typing import Annotated

import typer

from centercut import Client
from centercut_cli.commands.options import Action, KeyedAction, OutOfHours, Reconciled, acting
from centercut_cli.terminal.output import JsonOption, answer, table
from centercut_cli.terminal.runs import conclude_run, follow_run
from centercut_shared.contracts.schedule import NamedSchedule

runs = typer.Typer(no_args_is_help=True, help="Runs of chains, batch jobs and center-cut jobs.")

Target = Annotated[str, typer.Argument(help="chain:ID, batch:ID or job:ID.")]
RunId = Annotated[int, typer.Argument(metavar="RUN", min=1)]
Follow = Annotated[bool, typer.Option("--follow/--no-follow", help="Show its progress until it ends.")]


def _parse_params(pairs: list[str]) -> dict[str, str]:
    params = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not equals or name in params:
            fault = "is given twice" if equals else "is not of the form NAME=VALUE"
            raise typer.BadParameter(f"{name!r} {fault}", param_hint="--param")
        params[name] = value
    return params


@runs.command()
@acting
def start(
    action: KeyedAction,
    target: Target,
    param: Annotated[
        list[str] | None, typer.Option("--param", "-p", metavar="NAME=VALUE", help="May be repeated.")
    ] = None,
    processing_date: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD")] = None,
    reconciled: Reconciled = False,
    out_of_hours: OutOfHours = False,
    following: Follow = True,
) -> None:
    """Start a run and follow it. Exits 0 if it succeeded, 3 if it failed, 6 if it was cancelled."""
    params, client = _parse_params(param or []), Client()
    call = partial(
        Client.start_run,
        target=target,
        params=params,
        processing_date=processing_date,
        out_of_hours=out_of_hours,
        reconciled=reconciled,
        idempotency_key=action.idempotency_key,
    )
    run = action.take(client, call)
    conclude_run(follow_run(client, run) if following else run, action.as_json)


@runs.command()
def show(run_id: RunId, following: Follow = False, as_json: JsonOption = False) -> None:
    """Show a run as a tree. Exits 3 if it failed, 6 if it was cancelled."""
    client = Client()
    run = client.run(run_id)
    conclude_run(follow_run(client, run) if following else run, as_json)


@runs.command()
@acting
def resume(
    action: KeyedAction,
    run_id: RunId,
    skip: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="A step to leave out. May be repeated.")
    ] = None,
    reconciled: Reconciled = False,
    following: Follow = True,
) -> None:
    """Repeat the steps of a failed run that did not succeed, and go on from there."""
    client = Client()
    call = partial(
        Client.resume_run,
        run_id=run_id,
        skip=skip or (),
        reconciled=reconciled,
        idempotency_key=action.idempotency_key,
    )
    run = action.take(client, call)
    conclude_run(follow_run(client, run) if following else run, action.as_json)


@runs.command()
@acting
def cancel(action: Action, run_id: RunId) -> None:
    """End a run for good: its scripts are ended, and the acceptances of its running steps are cancelled."""
    run = action.take(Client(), partial(Client.cancel_run, run_id=run_id))
    answer(
        action.as_json,
        run,
        f"Run {run_id} is {'being cancelled' if run.status == 'running' else run.status}.",
    )


@runs.command("list")
def list_runs(
    target: Annotated[str | None, typer.Argument(help="Only this target, also as a step of a chain.")] = None,
    status: Annotated[str | None, typer.Option(help="running, succeeded, failed or cancelled.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 20,
    as_json: JsonOption = False,
) -> None:
    """List the latest runs."""
    wanted = {"target": target, "status": status, "top_level": target is None}
    found = list(islice(Client().runs(**wanted, newest_first=True, limit=limit), limit))
    fields = ("id", "target", "status", "origin", "started_at", "reason")
    rows = ([getattr(run, name) for name in fields] for run in found)
    answer(as_json, found, *table([name.upper() for name in fields], rows))


@runs.command()
def trigger(target: Target, as_json: JsonOption = False) -> None:
    """Show what the trigger of a target is still waiting for."""
    state = Client().trigger_state(target)
    rows = [(one.target, one.state, one.run_id) for one in state.after]
    answer(as_json, state, *table(("AFTER", "STATE", "LATEST RUN"), rows))


def schedules(as_json: JsonOption = False) -> None:
    """List the schedules with their next times. `apply` makes, changes and disables them."""
    found = list(Client().schedules())
    rows = [(one.name, one.target, one.cron, one.calendar, _next_times(one)) for one in found]
    answer(as_json, found, *table(("NAME", "TARGET", "CRON", "CALENDAR", "NEXT"), rows))


def _next_times(schedule: NamedSchedule) -> str:
    times = ", ".join(f"{at:%a %Y-%m-%d %H:%M %z}" for at in schedule.next_times[:2])
    return times if schedule.enabled else "disabled"
