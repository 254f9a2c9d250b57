"""Shows the progress of one round."""

from collections.abc import Callable

from centercut import Client, Refused, Unreachable
from centercut.outages import POLL_S, patiently
from centercut_cli.terminal.output import note
from centercut_cli.terminal.progress import progress_display
from centercut_shared.contracts.execution import ACTIVE, Execution


def follow_round(
    client: Client, execution: Execution, wants_stop: Callable[[], bool] = lambda: False
) -> Execution:
    """Show progress until the execution no longer runs, and return it."""
    told: set[str | None] = {None}
    with progress_display(f"round {execution.round_no}") as show:
        while True:
            if execution.status == "running" and wants_stop():
                note("Stopping. Calls in flight finish first.")
                request_stop(client, execution)
            execution = patiently(client.execution, execution.id, wait_s=POLL_S)
            show(patiently(client.result, execution.id))
            if execution.status not in ACTIVE:
                return execution
            if execution.reason not in told:  # What it is waiting for.
                told.add(execution.reason)
                note(execution.reason)


def request_stop(client: Client, execution: Execution) -> None:
    try:
        client.stop(execution.id)
    except Refused as error:
        if error.status != 409:  # It ended meanwhile.
            raise
    except Unreachable as error:
        note(error)
