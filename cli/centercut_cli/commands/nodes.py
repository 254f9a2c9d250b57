"""`nodes`, which lists and steers them, and `probe`, which has one try the way to an online service."""

from typing import Annotated

import typer

from centercut import Client
from centercut_cli.terminal.output import JsonOption, answer, say, table
from centercut_shared.contracts.node import Node

nodes = typer.Typer(name="nodes")

NodeName = Annotated[str, typer.Argument(metavar="NAME")]


@nodes.callback(invoke_without_command=True)
def list_nodes(context: typer.Context, as_json: JsonOption = False) -> None:
    """List the nodes, or drain, restore or forget one."""
    if context.invoked_subcommand is None:
        found = list(Client().nodes())
        answer(as_json, {"items": found}, *(_table(found) if found else ["No node has registered."]))


@nodes.command()
def drain(name: NodeName, as_json: JsonOption = False) -> None:
    """Let a node finish its calls in flight, and give it no more."""
    _show(Client().drain_node(name), as_json)


@nodes.command()
def restore(name: NodeName, as_json: JsonOption = False) -> None:
    """Give a drained node work again."""
    _show(Client().restore_node(name), as_json)


@nodes.command()
def forget(name: NodeName) -> None:
    """Remove a dead node from the list."""
    Client().forget_node(name)
    say(f"Forgot node {name}.")


def _show(node: Node, as_json: bool) -> None:
    answer(as_json, node, *_table([node]))


def _table(found: list[Node]) -> list[str]:
    columns = ("threads", "processing_service", "url", "last_seen")
    rows = ([node.name, _state(node), *(getattr(node, column) for column in columns)] for node in found)
    return table(["name", "state", *columns], rows)


def _state(node: Node) -> str:
    if not node.enabled:
        return "drained"
    return "available" if node.available else "unavailable"


def probe(
    service: Annotated[str, typer.Argument(metavar="SERVICE", help="The online service's code.")],
    node: Annotated[str | None, typer.Option("--node", metavar="NAME", help="Probe from this node.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Check an online service's secrets, name, proxy, TLS and token from a node. No record is sent."""
    found = Client().probe(service, node=node)
    rows = ([check.name, "ok" if check.ok else "FAILED", check.text] for check in found.checks)
    answer(as_json, found, *table(["check", "result", f"from {found.node}"], rows))
    raise typer.Exit(0 if found.ok else 1)
