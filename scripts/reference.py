"""Writes the reference pages that come from the code. `make reference` runs it.

Each fact is written once, in a model's description, a command's help or a docstring.
"""

import ast
import inspect
import json
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import pairwise
from pathlib import Path
from typing import Any

from centercut import Client
from centercut.definitions import definition_path
from centercut_cli.catalogue import TASKS, load
from centercut_cli.commands.definitions import SECTIONS
from centercut_cli.local import api_docs
from centercut_shared.contracts.execution import ReasonCode
from centercut_shared.contracts.problems import ProblemCode
from centercut_shared.platform.settings import Settings

FOLDER = Path(__file__).parents[1] / "docs/reference"
NOTICE = "<!-- `make reference` writes this page from the code. -->"

Schema = dict[str, Any]


def pages() -> dict[str, str]:
    """The text of each generated file, by its name."""
    schema = definitions_schema()
    parts = {
        "definitions.md": definitions_page(schema),
        "commands.md": commands_page(),
        "codes.md": codes_page(),
        "settings.md": settings_page(),
        "client.md": client_page(),
    }
    written = {name: "\n\n".join([*page, NOTICE]) + "\n" for name, page in parts.items()}
    # Where text is wanted, a number is taken as it was typed.
    for_editors = json.dumps(schema, indent=1).replace('"type": "string"', '"type": ["string", "number"]')
    return written | {"definitions.schema.json": for_editors + "\n"}


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def definitions_schema() -> Schema:
    """A JSON Schema of the files that `centercut apply` takes, from the bodies of the API's PUT routes."""
    document = json.loads(json.dumps(api_docs.build()).replace("#/components/schemas/", "#/$defs/"))
    routes = {
        path.rpartition("/")[0]: each["put"] for path, each in document["paths"].items() if "put" in each
    }
    sections = {
        section: {
            "type": ["object", "null"],
            "additionalProperties": route["requestBody"]["content"]["application/json"]["schema"],
        }
        for section in SECTIONS
        for route in [routes[definition_path(section)]]
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "centercut definitions",
        "type": "object",
        "properties": sections,
        "patternProperties": {"^x-": {}},
        "additionalProperties": False,
        "$defs": models_in(sections, document["components"]["schemas"], {}),
    }


def models_in(part: object, models: Schema, found: Schema) -> Schema:
    """Adds to `found` the models that `part` refers to, and those that they refer to."""
    for name in re.findall(r'"#/\$defs/([^"]+)"', json.dumps(part)):
        if name not in found:
            found[name] = models[name]
            models_in(models[name], models, found)
    return found


def definitions_page(schema: Schema) -> Iterator[str]:
    yield "# Definitions"
    yield (
        "These are the sections of a file for `centercut apply`. Each maps names to definitions. Over REST, "
        "a definition is the body of a `PUT` to a path such as `/online-services/NAME`. A name has letters, "
        "digits, `_` and `-`, and does not begin with `-`. An unknown field is refused."
    )
    shown: Schema = {}
    for section, each in schema["properties"].items():
        yield f"## `{section}`"
        if section == "dtos":
            yield "A DTO is the JSON Schema of one record. See [types](input.md#types)."
            continue
        earlier = len(shown)
        new_models = list(models_in(each, schema["$defs"], shown).items())[earlier:]
        for number, (name, model) in enumerate(new_models):
            if "properties" in model:
                yield from [f"### {title_of(name)}"] if number else []
                yield table(("field", "value", "default", "meaning"), fields_of(model, schema["$defs"]))


def title_of(model_name: str) -> str:
    return model_name.removesuffix("-Input")


def fields_of(model: Schema, models: Schema) -> Iterator[Sequence[str]]:
    for name, field in model["properties"].items():
        default = "required" if name in model.get("required", ()) else literal(field.get("default"))
        yield f"`{name}`", kind_of(field, models), default, field["description"]


def literal(value: object) -> str:
    if value in (None, "", [], {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value).removesuffix('.0')}`"


def kind_of(field: Schema, models: Schema) -> str:
    """What a field takes, in words."""
    match field:
        case {"$ref": str(reference)}:
            name = reference.rpartition("/")[2]
            if "properties" in models[name]:
                return f"[{title_of(name)}](#{title_of(name).lower()})"
            return kind_of(models[name], models)
        case {"anyOf": choices} | {"oneOf": choices}:
            kinds = (kind_of(choice, models) for choice in choices if choice.get("type") != "null")
            return " or ".join(dict.fromkeys(filter(None, kinds)))
        case {"enum": values}:
            return ", ".join(literal(value) for value in values if value != "\t")
        case {"const": value}:
            return literal(value)
        case {"type": "array", "items": items}:
            return f"list of {kind_of(items, models)}"
        case {"type": "integer" | "number" as kind, "maximum": most} if most < 2**31 - 1:
            return f"{kind} up to {most:,.0f}"
        case {"type": "string"}:
            return str(field.get("format", "text"))
        case {"type": "object"}:
            return "mapping"
    return str(field.get("type", "any JSON"))


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield "This is what `--help` prints. See also the [exit codes](../how-to/scripts.md#exit-codes)."
    for task, commands in TASKS.items():
        yield f"## {task}"
        for name in commands:
            yield from help_of(load(name), name)


def help_of(command: Any, name: str) -> Iterator[str]:
    context = command.context_class(command, info_name=f"centercut {name}", terminal_width=110)
    yield f"### {name}"
    yield f"```text\n{command.get_help(context)}\n```"
    for inner_name, inner in getattr(command, "commands", {}).items():
        yield from help_of(inner, f"{name} {inner_name}")


def codes_page() -> Iterator[str]:
    yield "# Codes"
    yield "A code keeps its meaning from release to release, while the sentence beside it may change."
    yield "## Why a call was refused"
    yield "This is the `code` of a problem document, and of a command's `--json`."
    yield table(("code", "meaning"), members_of(ProblemCode))
    yield "## Why an execution waits or has stopped"
    yield "This is an execution's `reason_code`."
    yield table(("code", "meaning"), members_of(ReasonCode))


def members_of(codes: type[StrEnum]) -> Iterator[Sequence[str]]:
    """Each code with the docstring below it, which Python keeps only in the source."""
    (definition,) = ast.parse(inspect.getsource(codes)).body
    meanings = {}
    for lines in pairwise(ast.iter_child_nodes(definition)):
        match lines:
            case ast.Assign(value=ast.Constant(code)), ast.Expr(ast.Constant(str(meaning))):
                meanings[code] = meaning
    return ((f"`{code}`", meanings[code]) for code in codes)


def settings_page() -> Iterator[str]:
    yield "# Settings"
    yield (
        "A service reads these environment variables when it starts. Nodes also read the "
        "`CENTERCUT_SECRET_*` variables that [online services](../how-to/connect.md) refer to."
    )
    fields = Settings.model_json_schema()
    rows = (
        (f"`CENTERCUT_{name.strip('`').upper()}`", default, meaning)
        for name, _, default, meaning in fields_of(fields, fields["$defs"])
    )
    yield table(("variable", "default", "meaning"), sorted(rows))


def client_page() -> Iterator[str]:
    yield "# The Python client"
    yield "These are the methods of `centercut.Client`. [The guide](../how-to/client.md) shows them in use."
    for name, method in inspect.getmembers(Client, inspect.isfunction):
        if not name.startswith("_"):
            (definition,) = ast.parse(textwrap.dedent(inspect.getsource(method))).body
            assert isinstance(definition, ast.FunctionDef), name
            arguments = ast.unparse(definition.args).removeprefix("self").lstrip(", ")
            signature = f"{name}({arguments}) -> {ast.unparse(definition.returns or ast.Constant(None))}"
            yield f"## {name}"
            yield f"```python\n{textwrap.fill(signature, 110, subsequent_indent='    ')}\n```"
            yield inspect.cleandoc(ast.get_docstring(definition) or "")


if __name__ == "__main__":
    for file_name, text in pages().items():
        (FOLDER / file_name).write_text(text)
