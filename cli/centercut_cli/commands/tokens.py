"""`centercut tokens`: list, create and revoke."""

from typing import Annotated, Literal

import typer

from centercut_cli.api import Api, path_of
from centercut_cli.terminal import JsonOption, answer, note, say, table

tokens = typer.Typer(name="tokens")

Name = Annotated[str, typer.Argument(metavar="NAME", help="Who or what uses it; the audit log shows this.")]
_COLUMNS = ("name", "role", "state", "expires_at", "created_by", "created_at")


@tokens.callback(invoke_without_command=True)
def list_tokens(context: typer.Context, as_json: JsonOption = False) -> None:
    """List the tokens, or create or revoke one."""
    if context.invoked_subcommand is None:
        found = list(Api.from_environment().items("/tokens"))
        lines = table(_COLUMNS, ([token[column] for column in _COLUMNS] for token in found))
        answer(as_json, {"items": found}, *(lines if found else ["There is no token but the root token."]))


@tokens.command()
def create(
    name: Name,
    role: Annotated[Literal["viewer", "operator", "admin"], typer.Option()],
    days: Annotated[
        float | None, typer.Option(metavar="N", help="Expire after N days. Default: never.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print a new token, and nothing else, on standard output."""
    made = Api.from_environment().post("/tokens", {"name": name, "role": role, "expires_in_days": days})
    answer(as_json, made, made["token"])
    expiry = f"expires at {made['expires_at']}" if made["expires_at"] else "does not expire"
    note(f"The {role} token {name} {expiry}. It cannot be shown again.")


@tokens.command()
def revoke(name: Name) -> None:
    """End a token at once, and with it every browser session that uses it."""
    Api.from_environment().call("DELETE", path_of("tokens", name))
    say(f"Revoked token {name}.")
