"""Reads YAML as it was meant: 22:00, 007, on, no and 2026-01-31 are text, and 1.10 keeps its digits."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import BinaryIO

import yaml

from centercut_cli.terminal.output import Failure, name_of

MAX_VALUES = 500_000
MAX_NESTING = 100

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


def read_yaml(file: BinaryIO) -> object:
    try:
        root = yaml.compose(file, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise Failure(f"{name_of(file)} is not valid YAML:", *str(error).splitlines()) from None
    except RecursionError:
        raise Failure(f"{name_of(file)} is nested more than {MAX_NESTING} levels deep.") from None
    return _Reader().value(root, 0) if root else None


@dataclass
class _Reader:
    # Counted as aliases are expanded: a few lines of them can stand for billions of values.
    values: int = 0

    def value(self, node: yaml.Node, depth: int) -> object:
        self.values += 1
        if self.values > MAX_VALUES or depth > MAX_NESTING:
            raise _fault(node, f"more than {MAX_VALUES:,} values, or {MAX_NESTING} levels of nesting")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth + 1)
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else _unquoted(node.value)
        return [self.value(item, depth + 1) for item in node.value]

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, object]:
        merged: dict[str, object] = {}
        own: dict[str, object] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _fault(key, "a key must be text; put quotes around a value that starts with {")
            if key.value in own:
                raise _fault(key, f"{key.value} is given twice")
            if key.value == "<<" and not key.style:
                merged = self._merge(value, depth) | merged
            else:
                own[key.value] = self.value(value, depth)
            if _is_bare_placeholder(value):
                raise _fault(value, "put quotes around a {field}; without them YAML reads a mapping")
        return merged | own

    def _merge(self, node: yaml.Node, depth: int) -> dict[str, object]:
        sources = self.value(node, depth)
        merged: dict[str, object] = {}
        for source in sources if isinstance(sources, list) else [sources]:
            if not isinstance(source, dict):
                raise _fault(node, "<< takes a mapping or a list of mappings")
            merged = source | merged
        return merged


def _unquoted(text: str) -> object:
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text):
        return Decimal(text)
    return _WORDS.get(text.lower(), text)


def _is_bare_placeholder(node: yaml.Node) -> bool:
    """Whether it is like the value of `to: {account}`, which would quietly send {"account": null}."""
    if not (isinstance(node, yaml.MappingNode) and node.flow_style and len(node.value) == 1):
        return False
    value = node.value[0][1]
    return isinstance(value, yaml.ScalarNode) and value.value == "" and not value.style


def _fault(node: yaml.Node, message: str) -> Failure:
    return Failure(f"{node.start_mark.name}, line {node.start_mark.line + 1}: {message}.")
