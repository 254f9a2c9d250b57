"""The options of `centercut run`, and its steps."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from centercut import Client, Refused
from centercut_cli.commands.executions import OutOfOrder
from centercut_cli.commands.files import InputFile, with_upload_options
from centercut_cli.commands.options import OutOfHours, Reconciled
from centercut_cli.commands.yaml_file import read_yaml
from centercut_cli.local.supervisor import Setup
from centercut_cli.local.system import NodeCount, local_system
from centercut_cli.run.elsewhere import SentNote
from centercut_cli.run.job import PrivateJob, batch_of, operation_of, parse_headers, service_of
from centercut_cli.run.repeats import latest_round, refuse_overtaken_retry, try_out
from centercut_cli.run.report import RowFiles, as_upload_flags, report
from centercut_cli.run.sending import Sender, Wishes, parse_resolution, resolve_once, stop_leftovers
from centercut_cli.terminal.interrupts import Interrupts
from centercut_cli.terminal.output import Failure, JsonOption, name_of, note
from centercut_cli.terminal.remedies import (
    failure_of,
)
from centercut_cli.terminal.summary import ExitCode

_LAYOUT_NAME = "run"


def _option(name: str, metavar: str, text: str, **checks: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=text, **checks)


def _flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


@with_upload_options("processing_date", "allow_duplicate", "strict", "compare_with")
def run(
    file: InputFile,
    url: Annotated[
        str | None, _option("--url", "URL", "The online service. {field} takes a record's field.")
    ] = None,
    service_file: Annotated[
        Path | None,
        _option("--service", "FILE", "A whole online service, in YAML.", exists=True, dir_okay=False),
    ] = None,
    threads: Annotated[int, _option("--threads", "N", "The most calls in flight.", min=1)] = 8,
    pace: Annotated[
        Literal["adaptive", "fixed"],
        _option("--pace", "PACE", "adaptive finds what the service can spare; fixed uses all threads."),
    ] = "adaptive",
    key: Annotated[str | None, _option("--key", "FIELD", "Send each key's records in file order.")] = None,
    id_fields: Annotated[
        list[str] | None, _option("--id", "FIELD", "What identifies a record; several fields as a,b.")
    ] = None,
    id_period: Annotated[
        Literal["always", "day", "month"] | None,
        _option(
            "--id-period", "PERIOD", "With day or month, the same id or file may come again in the next."
        ),
    ] = None,
    folder: Annotated[
        Path | None, _option("--dir", "D", "For the ledger. Default: one per URL in ~/.centercut/runs.")
    ] = None,
    header: Annotated[
        list[str] | None,
        _option("--header", "'NAME: VALUE'", "Not stored, unless it has a {field}. Repeatable."),
    ] = None,
    method: Annotated[
        str | None, _option("--method", "METHOD", "POST (default), PUT, PATCH, DELETE or GET.")
    ] = None,
    rate: Annotated[float | None, _option("--rate", "N", "At most so many calls a second.")] = None,
    idempotent: Annotated[
        bool, _flag("--idempotent", "The service ignores a repeated Idempotency-Key, so doubt is resent.")
    ] = False,
    limit: Annotated[int | None, _option("--limit", "N", "A trial: stop after N records.", min=1)] = None,
    retry_failed: Annotated[bool, _flag("--retry-failed", "Send the failed records again.")] = False,
    out_of_order: OutOfOrder = False,
    hold_after_failure: Annotated[
        bool, _flag("--hold-after-failure", "A failure holds back the rest of its key for --retry-failed.")
    ] = False,
    resolve: Annotated[
        list[str] | None,
        _option("--resolve", "STATE=SEQS", "Settle doubt, as in succeeded=3,7-9 or pending=all."),
    ] = None,
    reconciled: Reconciled = False,
    out_of_hours: OutOfHours = False,
    label: Annotated[
        str, _option("--label", "TEXT", "Names a batch of its own, to send the same records anew.")
    ] = "",
    operation: Annotated[
        str | None,
        _option("--operation", "NAME", "For a URL with several. Default: the SOAP or GraphQL body's."),
    ] = None,
    also_here: Annotated[
        bool, _flag("--also-here", "Send a file that has gone to another URL or operation.")
    ] = False,
    amount_field: Annotated[str | None, _option("--amount-field", "FIELD", "Sum it by state.")] = None,
    currency: Annotated[str | None, _option("--currency", "CODE", "Of the amounts, such as EUR.")] = None,
    max_errors: Annotated[int | None, _option("--max-errors", "N", "Stop once failures pass N.")] = None,
    timeout: Annotated[float | None, _option("--timeout", "SECONDS", "For one call. Default: 30.")] = None,
    patience: Annotated[
        float | None, _option("--patience", "SECONDS", "For a service that takes no call. Default: 60.")
    ] = None,
    code_field: Annotated[
        str | None, _option("--code-field", "POINTER", "The reply's result code. Default: /code.")
    ] = None,
    success_code: Annotated[
        list[str] | None, _option("--success-code", "CODE", "For a service that answers 200 to everything.")
    ] = None,
    failure_code: Annotated[
        list[str] | None, _option("--failure-code", "CODE", "A 2xx with it is a refusal; '*' is all others.")
    ] = None,
    rejected_status: Annotated[
        list[int] | None, _option("--rejected-status", "STATUS", "A 5xx that means 'rolled back'.")
    ] = None,
    batch_size: Annotated[
        int | None, _option("--batch-size", "N", "Send so many records in a call, as a JSON list.", min=1)
    ] = None,
    batch_body: Annotated[
        str | None, _option("--batch-body", "JSON", """Around the list, as in '{"inputs": "{items}"}'.""")
    ] = None,
    batch_results: Annotated[
        str | None, _option("--batch-results", "POINTER", "The reply's list of results. Default: the reply.")
    ] = None,
    batch_status: Annotated[
        str | None, _option("--batch-status", "POINTER", "An HTTP status inside each result.")
    ] = None,
    batch_key: Annotated[
        str | None, _option("--batch-key", "POINTER=TEXT", "Pairs results with records, as in '/id={id}'.")
    ] = None,
    all_or_nothing: Annotated[
        bool, _flag("--all-or-nothing", "A refused batch applied no record, so it is sent again in halves.")
    ] = False,
    ca_file: Annotated[Path | None, _option("--ca-file", "FILE", "A private CA.", exists=True)] = None,
    nodes: NodeCount = 1,
    out_dir: Annotated[
        Path, _option("--out-dir", "D", "For the files of failed rows.", exists=True, file_okay=False)
    ] = Path(),
    as_json: JsonOption = False,
    **upload: Any,
) -> None:
    """Send a file's records to a URL, with nothing set up.

    Ctrl-C stops cleanly. The same command again goes on where it stopped, and sends nothing twice.
    """
    service_options = {
        "url": url,
        "method": method,
        "idempotent": idempotent or None,
        "timeout_s": timeout,
        "patience_s": patience,
        "code_field": code_field,
        "success_codes": success_code,
        "failure_codes": failure_code,
        "rejected_statuses": rejected_status,
        "tls": {"ca_file": str(ca_file.absolute())} if ca_file else None,
    }
    job_options = {
        "threads": threads,
        "pace": pace,
        "division": "parallel" if key is None else "sequential",
        "sequence_key": key,
        "amount_field": amount_field,
        "id_field": [name.strip() for names in id_fields or () for name in names.split(",")] or None,
        "id_period": id_period,
        "currency": currency,
        "max_rate": rate,
        "max_errors": max_errors,
    }
    resolutions = [parse_resolution(option) for option in resolve or []]
    wishes = Wishes(limit, retry_failed, out_of_order, hold_after_failure, reconciled, out_of_hours)
    dry_run = upload.pop("dry_run")
    interrupts = Interrupts()
    try:
        batch = batch_of(batch_size, batch_body, batch_results, batch_status, batch_key, all_or_nothing)
        service = service_of(service_file, service_options | {"batch": batch})
        operation = operation_of(service) if operation is None else operation
        job = PrivateJob(service["url"], label, parse_headers(header or []), service, job_options, operation)
        job.check()
        sent = SentNote.of(file, job)
        if not (also_here or dry_run):
            sent.refuse_if_sent_elsewhere()
        folder = (folder or job.default_folder()).absolute()
        setup = Setup(
            str(folder),
            0 if dry_run else nodes,
            has_web_admin=False,
            drain_s=float(service.get("timeout_s", 30)) + 60,
            env=job.node_env(),
        )
        with local_system(setup) as system:
            client, job_id = system.client(), job.id
            stop_leftovers(client, job_id)
            job.define(client)
            if upload["layout"]:
                upload["layout"] = _define_layout(client, upload["layout"])
            others = {} if also_here or sent.exists else job.other_operations(client)
            if dry_run:
                return try_out(client, job_id, file, as_json, compare_with=[*others] or None, **upload)
            execution = latest_round(client, job_id, file, others, **upload)
            if retry_failed:
                refuse_overtaken_retry(client, execution, others)
            resolve_once(client, execution, resolutions, folder)
            before = client.execution(execution.id)
            sender = Sender(client, job, wishes, interrupts)
            with sent.kept_unless_nothing_goes(client, execution):
                execution = sender.carry_on(execution)
            with interrupts.deferred():
                execution = sender.with_remedies(execution)
                code = report(client, before, execution, RowFiles(name_of(file), out_dir, folder), as_json)
    except Refused as refusal:
        raise failure_of(refusal, as_upload_flags) from None
    except KeyboardInterrupt:
        note("Stopped. Run the same command again to go on.")
        code = ExitCode.STOPPED
    raise typer.Exit(code)


def _define_layout(client: Client, path: str) -> str:
    """Stores the one layout in a YAML file, bare or as `centercut apply` takes it, and returns its name."""
    try:
        with Path(path).open("rb") as file:
            document = read_yaml(file)
    except OSError as error:
        raise Failure(f"Here --layout takes a YAML file. {path}: {error.strerror}.") from None
    named = document.get("layouts", {_LAYOUT_NAME: document}) if isinstance(document, dict) else None
    if not isinstance(named, dict) or [type(each) for each in named.values()] != [dict]:
        raise Failure(f"{path} must hold one layout.")
    client.define("layouts", _LAYOUT_NAME, *named.values())
    return _LAYOUT_NAME
