"""The commands that start, stop and steer executions."""

from typing import Annotated

import typer

from centercut_cli.api import Api, Document, IdempotencyKey, given
from centercut_cli.commands.options import ExecutionId, JobArgument, ProcessingDate, StopAfter, Wait
from centercut_cli.following import acceptance_totals, follow_acceptance, follow_round
from centercut_cli.summary import exit_code, headline, totals_lines
from centercut_cli.terminal import Failure, JsonOption, answer, note

WaitUntilStill = Annotated[bool, typer.Option("--wait", help="Wait until the calls in flight are back.")]


def start(
    job: JobArgument,
    acceptance_no: Annotated[int | None, typer.Option("--acceptance", "--acceptance-no", metavar="N")] = None,
    processing_date: ProcessingDate = None,
    round_no: Annotated[int | None, typer.Option("--round", "--round-no", metavar="N")] = None,
    stop_after: StopAfter = None,
    wait: Wait = False,
    idempotency_key: IdempotencyKey = None,
    as_json: JsonOption = False,
) -> None:
    """Start a job's registered execution. If several are waiting, the options pick one."""
    api = Api.from_environment()
    which = {"acceptance_no": acceptance_no, "processing_date": processing_date, "round_no": round_no}
    order = {"job_id": job, **which, "stop_after": stop_after}
    conclude(api, api.post("/executions", order, key=idempotency_key), wait, as_json)


def wait(execution_id: ExecutionId, as_json: JsonOption = False) -> None:
    """Wait for an execution that was started before, as `start --wait` does."""
    api = Api.from_environment()
    execution = api.get(f"/executions/{execution_id}")
    if execution["status"] == "registered":
        raise Failure(f"Execution {execution_id} has not been started.")
    conclude(api, execution, True, as_json)


def stop(execution_id: ExecutionId, wait: WaitUntilStill = False, as_json: JsonOption = False) -> None:
    """Stop an execution. Calls in flight finish, and it can be resumed."""
    _halt(f"/executions/{execution_id}/stop", wait, as_json)


def cancel(execution_id: ExecutionId, wait: WaitUntilStill = False, as_json: JsonOption = False) -> None:
    """Give up an execution for good, with its held records and later rounds."""
    _halt(f"/executions/{execution_id}/cancel", wait, as_json)


def resume(
    execution_id: ExecutionId,
    stop_after: StopAfter = None,
    wait: Wait = False,
    idempotency_key: IdempotencyKey = None,
    as_json: JsonOption = False,
) -> None:
    """Go on with a stopped or abnormally ended execution. Only unprocessed records are sent."""
    api = Api.from_environment()
    execution = api.post(
        f"/executions/{execution_id}/resume", {"stop_after": stop_after}, key=idempotency_key
    )
    conclude(api, execution, wait, as_json)


def stop_all(processing_date: ProcessingDate = None, as_json: JsonOption = False) -> None:
    """Stop every running execution."""
    _change_all("stop-all", processing_date, as_json)


def resume_all(processing_date: ProcessingDate = None, as_json: JsonOption = False) -> None:
    """Resume what stop-all stopped."""
    _change_all("resume-all", processing_date, as_json)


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
    execution = Api.from_environment().call("PATCH", f"/executions/{execution_id}", json=change)
    answer(as_json, execution, f"Changed execution {execution_id}.")


def conclude(api: Api, execution: Document, wait: bool, as_json: bool) -> None:
    """Report an execution that has just been set going; with `wait`, its whole acceptance once it ends."""
    if not wait:
        return answer(as_json, execution, headline(execution))
    note(headline(execution))
    try:
        execution = follow_acceptance(api, execution)
    except KeyboardInterrupt:
        note("No longer waiting. The execution goes on; `centercut stop` would stop it.")
        raise typer.Exit(130) from None
    totals = acceptance_totals(api, execution)
    over = [f"The acceptance, over its {totals['rounds']} rounds:"] if totals["rounds"] > 1 else []
    lines = [headline(execution), "", *over, *totals_lines(totals)]
    answer(as_json, execution | {"acceptance": totals}, *lines)
    raise typer.Exit(exit_code(execution, totals))


def _halt(path: str, wait: bool, as_json: bool) -> None:
    api = Api.from_environment()
    execution = api.post(path)
    if wait:
        execution = follow_round(api, execution)
    answer(as_json, execution, headline(execution))


def _change_all(action: str, processing_date: str | None, as_json: bool) -> None:
    changed = Api.from_environment().post(f"/executions/{action}", {"processing_date": processing_date})
    lines = [*map(headline, changed["items"])]
    lines += [f"Execution {number} was left as it is: {why}" for number, why in changed["skipped"].items()]
    answer(as_json, changed, *(lines or ["There was nothing to change."]))
    # A run that ended by itself just before is no failure to stop it.
    if action == "resume-all" and changed["skipped"]:
        raise typer.Exit(1)


def _node_count(text: str) -> tuple[str, int]:
    name, _, count = text.partition("=")
    if not count.isdecimal():
        raise Failure(f"--node takes NAME=N, as in node-0=4, not {text!r}.")
    return name, int(count)
