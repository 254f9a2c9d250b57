"""`centercut nodes`: list, drain, restore and forget."""

from typing import Annotated

import typer

from centercut_cli.api import Api, Document, path_of
from centercut_cli.terminal import JsonOption, answer, say, table

nodes = typer.Typer(name="nodes")

Name = Annotated[str, typer.Argument(metavar="NAME")]


@nodes.callback(invoke_without_command=True)
def list_nodes(context: typer.Context, as_json: JsonOption = False) -> None:
    """List the nodes, or drain, restore or forget one."""
    if context.invoked_subcommand is None:
        found = list(Api.from_environment().items("/nodes"))
        answer(as_json, {"items": found}, *(_table(found) if found else ["No node has registered."]))


@nodes.command()
def drain(name: Name, as_json: JsonOption = False) -> None:
    """Let a node finish its calls in flight, and give it no more."""
    _set_enabled(name, False, as_json)


@nodes.command()
def restore(name: Name, as_json: JsonOption = False) -> None:
    """Give a drained node work again."""
    _set_enabled(name, True, as_json)


@nodes.command()
def forget(name: Name) -> None:
    """Remove a dead node from the list."""
    Api.from_environment().call("DELETE", path_of("nodes", name))
    say(f"Forgot node {name}.")


def _set_enabled(name: str, enabled: bool, as_json: bool) -> None:
    node = Api.from_environment().call("PATCH", path_of("nodes", name), json={"enabled": enabled})
    answer(as_json, node, *_table([node]))


def _table(found: list[Document]) -> list[str]:
    columns = ("threads", "processing_service", "url", "last_seen")
    rows = ([node["name"], _state(node), *(node[column] for column in columns)] for node in found)
    return table(["name", "state", *columns], rows)


def _state(node: Document) -> str:
    if not node["enabled"]:
        return "drained"
    return "available" if node["available"] else "unavailable"
