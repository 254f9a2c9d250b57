"""`centercut apply`: definitions from YAML files."""

from collections.abc import Iterator
from decimal import Decimal
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, BinaryIO

import typer

from centercut_cli.api import Api, ApiError, Document, path_of
from centercut_cli.terminal import Failure, JsonOption, answer, name_of, say

# Each may refer to those before it.
SECTIONS = ("online_services", "dtos", "batch_jobs", "jobs", "chains", "triggers")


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
    definitions = {
        path_of(section.replace("_", "-"), name): _encode(section, spec)
        for section in SECTIONS
        for name, spec in sections[section].items()
    }
    api = Api.from_environment()
    for path, content in definitions.items():
        try:
            api.call("PUT", path, content=content, headers={"Content-Type": "application/json"})
        except ApiError as error:
            raise Failure(f"{path[1:]} was refused, and nothing after it was applied.", *error.args) from None
        if not as_json:
            say(f"applied {path[1:]}")
    if as_json:
        answer(as_json, {"applied": [path[1:] for path in definitions]})


def _read_sections(files: list[BinaryIO]) -> dict[str, Document]:
    sections: dict[str, Document] = {section: {} for section in SECTIONS}
    for file in files:
        for section, name, spec in _definitions_in(file):
            if name in sections[section]:
                raise Failure(f"{name_of(file)}: {section}.{name} is in an earlier file too.")
            sections[section][name] = spec
    return sections


def _definitions_in(file: BinaryIO) -> Iterator[tuple[str, str, Document]]:
    from centercut_cli.yaml_file import read_yaml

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


def _encode(section: str, spec: Document) -> bytes:
    """1.10 is a number in the user's own JSON. Elsewhere it goes as text, which a numeric field takes too."""
    import msgspec

    def is_free_json(field: str) -> bool:
        return section == "dtos" or (field in ("body", "exec_param") and isinstance(spec[field], dict | list))

    fields = {name: value if is_free_json(name) else _decimals_as_text(value) for name, value in spec.items()}
    return msgspec.json.Encoder(decimal_format="number").encode(fields)


def _decimals_as_text(value: object) -> object:
    if isinstance(value, dict):
        return {name: _decimals_as_text(part) for name, part in value.items()}
    if isinstance(value, list):
        return [_decimals_as_text(part) for part in value]
    return f"{value:f}" if isinstance(value, Decimal) else value
