"""`submit`: the one command that a scheduler needs, and may repeat."""

from functools import partial
from typing import Annotated, Any

import typer

from centercut import Client
from centercut_cli.commands.executions import exit_by_acceptance, leaving_it_running
from centercut_cli.commands.files import InputFile, with_upload_options
from centercut_cli.commands.options import JobArgument, OutOfHours, Wait
from centercut_cli.terminal.output import JsonOption, answer
from centercut_cli.terminal.progress import follow_round
from centercut_cli.terminal.summary import headline
from centercut_shared.contracts.execution import UNDER_WAY


@with_upload_options("dry_run")
def submit(
    job: JobArgument,
    file: InputFile,
    key: Annotated[
        str, typer.Option("--key", metavar="KEY", help="Names this file, and is the same in each retry.")
    ],
    wait: Wait = False,
    out_of_hours: OutOfHours = False,
    as_json: JsonOption = False,
    **upload: Any,
) -> None:
    """Register a file and start it. Repeated with the same key, it goes on from where the file stands."""
    client = Client()
    submitting = partial(client.submit, job, file, key=key, wait=wait, out_of_hours=out_of_hours, **upload)
    with leaving_it_running():
        execution = submitting(on_round=partial(follow_round, client))
    if execution.status in UNDER_WAY:
        return answer(as_json, execution, headline(execution))
    return exit_by_acceptance(client, execution, as_json)
