"""`apply`, which stores the definitions in YAML files, and `mermaid`, which draws a chain."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, BinaryIO

import typer

from centercut import Client, Refused
from centercut.definitions import definition_path
from centercut.documents import Document
from centercut_cli.commands.yaml_file import read_yaml
from centercut_cli.terminal.output import Failure, JsonOption, answer, name_of, say
from centercut_cli.terminal.remedies import (
    failure_of,
)

# Each may refer to those before it.
SECTIONS = (
    "online_services",
    "dtos",
    "layouts",
    "calendars",
    "batch_jobs",
    "jobs",
    "chains",
    "triggers",
    "schedules",
    "notifiers",
)
_SHAPES = {"job": '[("{}")]', "batch": '["{}"]', "chain": '[["{}"]]', "split": '{{"{}"}}', "join": '(("{}"))'}


def apply(
    files: Annotated[
        list[typer.FileBinaryRead],
        typer.Option("--file", "-f", help="A YAML or JSON file; - reads standard input. May be repeated."),
    ],
    as_json: JsonOption = False,
) -> None:
    """Create or replace the definitions in a file. Nothing is deleted."""
    sections = _read_sections(list(files))
    sections["chains"] = _inner_chains_first(sections["chains"])
    paths = {(part, name): definition_path(part, name)[1:] for part in SECTIONS for name in sections[part]}
    client = Client()
    for (section, name), path in paths.items():
        try:
            client.define(section, name, sections[section][name])
        except Refused as error:
            outcome = f"{path} was refused, and nothing after it was applied."
            raise Failure(outcome, *failure_of(error).args, **error.problem) from None
        if not as_json:
            say(f"applied {path}")
    if as_json:
        answer(as_json, {"applied": list(paths.values())})


def _read_sections(files: list[BinaryIO]) -> dict[str, Document]:
    sections: dict[str, Document] = {section: {} for section in SECTIONS}
    for file in files:
        for section, name, spec in _definitions_in(file):
            if name in sections[section]:
                raise Failure(f"{name_of(file)}: {section}.{name} is in an earlier file too.")
            sections[section][name] = spec
    return sections


def _definitions_in(file: BinaryIO) -> Iterator[tuple[str, str, Document]]:
    document = read_yaml(file)
    if not isinstance(document, dict):
        raise Failure(f"{name_of(file)} must be a mapping with the sections {', '.join(SECTIONS)}.")
    for section, definitions in document.items():
        if section.startswith("x-"):  # A place for anchors.
            continue
        if section not in SECTIONS:
            raise Failure(f"{name_of(file)}: {section} is not a section. Those are {', '.join(SECTIONS)}.")
        if not isinstance(definitions, dict | None):
            raise Failure(f"{name_of(file)}: {section} must map each name to its definition.")
        for name, spec in (definitions or {}).items():
            if not isinstance(spec, dict):
                raise Failure(f"{name_of(file)}: {section}.{name} must be a mapping of fields.")
            yield section, name, spec


def _inner_chains_first(chains: Document) -> Document:
    uses = {name: [used for used in _chains_in(spec) if used in chains] for name, spec in chains.items()}
    try:
        return {name: chains[name] for name in TopologicalSorter(uses).static_order()}
    except CycleError as error:
        raise Failure(f"These chains run one another: {' -> '.join(reversed(error.args[1]))}.") from None


def _chains_in(part: object) -> Iterator[str]:
    if isinstance(part, str) and part.startswith("chain:"):
        yield part.removeprefix("chain:")
    elif isinstance(part, dict):
        yield from _chains_in([value for key, value in part.items() if key not in ("params", "name")])
    elif isinstance(part, list):
        for item in part:
            yield from _chains_in(item)


def mermaid(chain: Annotated[str, typer.Argument(help="ID or chain:ID.")]) -> None:
    """Print a chain as a Mermaid flowchart."""
    definition = Client().definition("chains", chain.removeprefix("chain:"))
    chart = _Chart()
    chart.lines.append('begin(["{}"])'.format(_label(f"chain:{definition['id']}")))
    chart.add_sequence(definition["steps"], "begin")
    if target := definition["on_failure"]:
        chart.add_node(target.partition(":")[0], target, ["begin"], "-. on failure .->")
    say("flowchart TD", *(f"    {line}" for line in chart.lines))


def _label(text: str) -> str:
    """Writes signs as entity codes, so that a name cannot close its quotes or become markup."""
    return re.sub(r"[^\w :.-]", lambda match: f"#{ord(match[0])};", text)


@dataclass
class _Chart:
    lines: list[str] = field(default_factory=list)
    nodes: int = 0

    def add_node(self, shape: str, text: str, after: list[str], arrow: str = "-->") -> str:
        self.nodes += 1
        node = f"n{self.nodes}"
        self.lines += [
            node + _SHAPES[shape].format(_label(text)),
            *(f"{one} {arrow} {node}" for one in after),
        ]
        return node

    def add_sequence(self, steps: list[str | Document], last: str) -> str:
        for written in steps:
            step: Document = {"run": written} if isinstance(written, str) else written
            if target := step.get("run"):
                last = self.add_node(target.partition(":")[0], target, [last])
            else:
                split = self.add_node("split", step.get("name", "split"), [last])
                last = self.add_node("join", "join", [self.add_sequence(own, split) for own in step["split"]])
        return last
