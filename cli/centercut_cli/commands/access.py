"""`login`, `logout`, `tokens`, `audit` and `erase`: who may act, who has, and who is to be forgotten."""

import hashlib
import json
import os
import secrets
import time
import webbrowser
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import islice
from typing import Annotated
from urllib.parse import parse_qsl, urlsplit

import typer

from centercut import Client, Refused
from centercut.discovery import find_url, session_file
from centercut_cli.commands.options import JobArgument
from centercut_cli.terminal.output import Failure, JsonOption, answer, counted, note, plain, say, table
from centercut_shared.contracts.access import AuditEntry, RoleName

PATIENCE_S = 600
BEGIN = "/admin/sign-in/company"
tokens = typer.Typer(name="tokens")
TokenName = Annotated[
    str, typer.Argument(metavar="NAME", help="Who or what uses it; the audit log shows this.")
]
_TOKEN_COLUMNS = ("name", "role", "state", "expires_at", "created_by", "created_at", "lv2")
Day = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="That day included.")]


def login(
    port: Annotated[
        int, typer.Option(min=0, max=65_535, metavar="N", help="Where the browser returns to, for `ssh -L`.")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the address in a browser.")] = True,
) -> None:
    """Sign in to CENTERCUT_URL with the company's identity, for the commands that follow."""
    url, verifier, outcome = find_url().rstrip("/"), secrets.token_hex(32), dict[str, str]()
    _check_is_offered(url)
    challenge = hashlib.sha256(verifier.encode()).hexdigest()
    with _listener(port, challenge, outcome) as listener:
        address = f"{url}{BEGIN}?port={listener.server_port}&challenge={challenge}"
        note("Sign in at this address, in a browser on this machine:", address)
        if browser:
            webbrowser.open(address)
        deadline = time.monotonic() + PATIENCE_S
        while not outcome:
            if time.monotonic() > deadline:
                raise Failure(f"Nobody signed in within {PATIENCE_S // 60} minutes.")
            listener.handle_request()
    if "code" not in outcome:
        raise Failure(outcome.get("error", "The sign-in was refused."))
    token = f"{outcome['code']}.{verifier}"
    me = Client(url, token).whoami()
    file = session_file(url)
    for folder in (file.parent.parent, file.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.touch(mode=0o600)
    file.write_text(token)
    say(f"Signed in to {url} as {me.name}, with the role {me.role}.")
    if os.environ.get("CENTERCUT_TOKEN"):
        note("CENTERCUT_TOKEN is set, and comes first. Unset it to act as yourself.")


def logout() -> None:
    """End the session that `login` began."""
    url = find_url().rstrip("/")
    file = session_file(url)
    if not file.exists():
        raise Failure(f"You are not signed in to {url}.")
    with suppress(Refused):  # It has ended already.
        Client(url, file.read_text()).sign_out()
    file.unlink()
    say(f"Signed out of {url}.")


def _check_is_offered(url: str) -> None:
    """Fails if the URL has no sign-in. A mistyped one would otherwise show only in the browser."""
    try:
        Client(url, "none").get(BEGIN)
    except Refused as answer:  # Where it is offered, the answer is a redirect.
        if answer.status in (HTTPStatus.NOT_FOUND, HTTPStatus.UNAUTHORIZED):  # The latter with no Web Admin.
            raise Failure(f"{url} offers no sign-in. Ask an admin for a CENTERCUT_TOKEN.") from None


def _listener(port: int, challenge: str, outcome: dict[str, str]) -> HTTPServer:
    """A server to which the browser hands over the sign-in. It puts what it gets into `outcome`."""

    class Return(BaseHTTPRequestHandler):
        # A browser may open a connection in advance, and never use it.
        timeout = 2

        def do_GET(self) -> None:
            asked = urlsplit(self.path)
            if asked.path != f"/{challenge}":
                return self.send_error(404)
            outcome.update(parse_qsl(asked.query))
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(
                outcome.get("error", "centercut has your sign-in. You can close this tab.").encode()
            )
            return None

        def log_message(self, format: str, *args: object) -> None:
            """Logs nothing, since the lines would show the code."""

    listener = HTTPServer(("127.0.0.1", port), Return)
    listener.timeout = 1
    return listener


@tokens.callback(invoke_without_command=True)
def list_tokens(context: typer.Context, as_json: JsonOption = False) -> None:
    """List the tokens, or create or revoke one."""
    if context.invoked_subcommand is None:
        found = list(Client().tokens())
        rows = (dict(token) | {"lv2": ", ".join(token.lv2 or ["all"])} for token in found)
        lines = table(_TOKEN_COLUMNS, ([row[column] for column in _TOKEN_COLUMNS] for row in rows))
        answer(as_json, {"items": found}, *(lines if found else ["There is no token but the root token."]))


@tokens.command()
def create(
    name: TokenName,
    role: Annotated[RoleName, typer.Option()],
    lv2: Annotated[
        list[str] | None,
        typer.Option(
            "--lv2", metavar="DEPARTMENT", help="Limit it to the jobs of this lv2. May be repeated."
        ),
    ] = None,
    days: Annotated[
        float | None, typer.Option(metavar="N", help="Expire after N days. Default: never.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print a new token, and nothing else, on standard output."""
    made = Client().create_token(name, role, expires_in_days=days, lv2=lv2 or None)
    answer(as_json, made, made.token)
    expiry = f"expires at {plain(made.expires_at)}" if made.expires_at else "does not expire"
    limit = f" is limited to {', '.join(made.lv2)}, and" if made.lv2 else ""
    note(f"The {role} token {name}{limit} {expiry}. It cannot be shown again.")


@tokens.command()
def revoke(name: TokenName) -> None:
    """End a token at once, and with it every browser session that uses it."""
    Client().revoke_token(name)
    say(f"Revoked token {name}.")


def audit(
    target: Annotated[
        str | None, typer.Argument(metavar="[TARGET]", help="A path such as jobs/PAY, with all below it.")
    ] = None,
    job: Annotated[
        str | None, typer.Option(metavar="ID", help="With its files, executions and runs.")
    ] = None,
    execution: Annotated[
        int | None,
        typer.Option(metavar="ID", help="With its file's approval, and changes of its definitions."),
    ] = None,
    actor: Annotated[str | None, typer.Option(metavar="NAME", help="A token's or a person's name.")] = None,
    action: Annotated[str | None, typer.Option(metavar="NAME", help="Such as resolve.")] = None,
    since: Day = None,
    until: Day = None,
    last: Annotated[int, typer.Option(min=0, metavar="N", help="The newest N entries; 0 for all.")] = 100,
    as_json: JsonOption = False,
) -> None:
    """Read the audit log, oldest first."""
    filters = {"target": target, "actor": actor, "action": action, "since": since, "until": until}
    newest = Client().audit(order="newest", job_id=job, execution_id=execution, **filters)
    found = list(islice(newest, last or None))[::-1]
    rows = ([entry.at, entry.actor, entry.action, entry.target, _details(entry)] for entry in found)
    lines = table(["at", "actor", "action", "target", "details"], rows)
    answer(as_json, {"items": found}, *(lines if found else ["No entry matches."]))
    if next(newest, None):
        note(f"These are the newest {last:,}; --last 0 shows all.")


def erase(
    job: JobArgument,
    wanted: Annotated[str, typer.Argument(metavar="FIELD=VALUE", help="What tells the person's records.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Change nothing, and only count them.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Remove the content, replies and notes of the matching finished records. States and totals stay."""
    field, equals, value = wanted.partition("=")
    if not equals:
        raise Failure("Name the person's records as FIELD=VALUE, such as account=00112345.")
    found = Client().erase(job, field, value, dry_run=dry_run)
    verb = "Would erase" if dry_run else "Erased"
    answer(as_json, found, f"{verb} {counted(found.erased, 'record')} of job {job}.")
    if found.left:
        files = ", ".join(map(str, found.left_in))
        note(f"Not erased, being unfinished or in doubt: {found.left:,}, in acceptance {files}.")
    for other in found.copies_in:
        note(f"Some were handed to job {other}, which keeps its own copies. Erase them there too.")


def _details(entry: AuditEntry) -> str:
    """The fields that the entry changed. For a new or deleted definition, only --json has them."""
    before, after = entry.before, entry.after
    if after is None or (entry.action == "create" and not entry.target.startswith("tokens/")):
        return ""
    if before is None:
        return ", ".join(f"{name}={_text(value)}" for name, value in after.items() if value is not None)
    changed = (name for name in before | after if before.get(name) != after.get(name))
    return ", ".join(f"{name}: {_text(before.get(name))} -> {_text(after.get(name))}" for name in changed)


def _text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
