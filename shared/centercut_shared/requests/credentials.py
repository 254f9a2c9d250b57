"""Finds the credentials that someone typed into a definition, in place of a `${CENTERCUT_SECRET_NAME}`.

A credential is known by its name alone. One that has an innocent name is not found.
"""

import re
from collections.abc import Callable
from typing import Any

Definition = dict[str, Any]
# Where a value stands: the definition's field first, and the value's own name last.
Place = tuple[str, ...]
# Takes a value and its place, and gives what is to stand there.
Replace = Callable[[Place, str], str]

# The fields that are sent or run as they are written, and so may hold a credential at any depth.
CONTENT = ("body", "batch", "exec_param", "command")

# In a body, `key` and `token_type` are ordinary data. So a name counts only by how it ends.
_NAME = (
    r"(?P<name>[\w.-]*?(?:pass_?(?:word|wd|phrase|code)|pwd|(?<![a-z])pass|secret|token|credentials?"
    r"|(?:api|access|auth|client|license|private|secret|signing|transaction)[-_.]?key))"
)
_BEGINS = rf"(?<![\w.-]){_NAME}"
_is_name = re.compile(rf"{_BEGINS}\]?\Z", re.IGNORECASE).search
_is_header_name = re.compile(r"^(proxy-)?authorization$|^cookie$|key|token|secret", re.IGNORECASE).search
_PLACEHOLDER = re.compile(r"\{[^{}]+\}")
_ELEMENT_TEXT = r"(?<!/)>\s*+(?P<cdata><!\[CDATA\[)?(?P<value>(?(cdata).*?(?=\]\]>)|[^<]*[^<\s]))"
_IN_TEXT = [
    re.compile(pattern, re.IGNORECASE | re.DOTALL | re.MULTILINE)
    for pattern in (
        # <wsse:Password Type="...">value
        rf"<(?:[\w.-]+:)?{_NAME}(?:\s[^<>]*)?{_ELEMENT_TEXT}",
        # <Parameter name="password">value
        rf"""\s(?:name|key)=["']{_NAME}["']\s*{_ELEMENT_TEXT}""",
        # password="value" and "password": "value"
        rf"""(?<!xmlns:){_BEGINS}["']?\s*[=:]\s*(?P<quote>["'])(?P<value>(?:\\.|[^\\])*?)(?P=quote)""",
        # password=value, unless the value is a shell's variable
        rf"""{_BEGINS}=(?P<value>[^\s&<"'$][^\s&<"']*)""",
        # Password: value, on a line of its own
        rf"""^{_NAME}:[ \t]+(?P<value>[^\s"'$][^\r\n]*)""",
    )
]


def literal_credentials(definition: Definition) -> set[tuple[Place, str]]:
    """Each credential in its headers and its `CONTENT`, with its place."""
    found: set[tuple[Place, str]] = {
        (("headers", name), value)
        for name, value in (definition.get("headers") or {}).items()
        if (_is_header_name(name) or _is_name(name)) and _is_literal(value)
    }

    def note(place: Place, value: str) -> str:
        found.add((place, value))
        return value

    replace_in_content(definition, note)
    return found | (literal_credentials(dict(call)) if (call := definition.get("follow_up")) else set())


def replace_in_content(definition: Definition, replace: Replace) -> Definition:
    """A copy in which `replace` has been applied to each credential in its `CONTENT`."""
    return definition | {
        field: _in_value(definition[field], (field,), replace) for field in CONTENT if field in definition
    }


def _is_literal(value: str) -> bool:
    return bool(value.strip()) and not _PLACEHOLDER.search(value.replace("{{", ""))


def _in_value(value: Any, place: Place, replace: Replace) -> Any:
    if isinstance(value, dict):
        # {"name": "password", "value": "..."} stands for {"password": "..."}.
        label = str(value.get("name") or value.get("key") or place[-1])
        return {
            name: _in_value(part, (*place, label if name == "value" else name), replace)
            for name, part in value.items()
        }
    if isinstance(value, list):
        # So does ["--password", "..."].
        return [
            _in_value(part, (*place, before) if _is_option(before, part) else place, replace)
            for before, part in zip(["", *value], value, strict=False)
        ]
    if value is None or isinstance(value, bool):
        return value
    if _is_name(place[-1]) and _is_literal(text := str(value)):
        replaced = replace(place, text)
        return value if replaced == text else replaced
    return _in_text(value, place, replace) if isinstance(value, str) else value


def _is_option(word: object, next_word: object) -> bool:
    return str(word).startswith("--") and "=" not in str(word) and not str(next_word).startswith("--")


def _in_text(text: str, place: Place, replace: Replace) -> str:
    def replaced(match: re.Match[str]) -> str:
        if not _is_literal(match["value"]):
            return match[0]
        start, end = match.span("value")
        shown = replace((*place, match["name"]), match["value"])
        return match.string[match.start() : start] + shown + match.string[end : match.end()]

    for pattern in _IN_TEXT:
        text = pattern.sub(replaced, text)
    return text
