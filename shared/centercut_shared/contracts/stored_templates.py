"""Definitions that were stored when braces in headers and inside a body's strings were plain text.

They are never rewritten. Each read spells them in today's syntax, so that they send the same bytes.
"""

import re
from typing import Any

from centercut_shared.formats.placeholders import KEY_NAME, RECORD_PREFIX, SECRET

# The key that marks a stored definition as written in today's syntax. The release before refuses a
# definition that has it, where it would otherwise send the placeholders as text.
SYNTAX = "template_syntax"

_FIELD = re.compile(r"\{([^{}]+)\}")
_IN_PATH = re.compile(r"\{([^{}/]+)\}|[{}]")
_IN_QUERY = re.compile(rf"{_FIELD.pattern}|[{{}}]")
_IN_HEADER = re.compile(rf"{SECRET.pattern}|[{{}}]")


def from_stored_syntax(stored: dict[str, Any]) -> dict[str, Any]:
    if stored.get(SYNTAX) == 2:
        return {name: value for name, value in stored.items() if name != SYNTAX}
    service = dict(stored)
    for name in ("url", "inquiry_url"):
        if service.get(name):
            service[name] = _url(service[name], knows_key=name == "inquiry_url")
    if "headers" in service:
        service["headers"] = {name: _header(value) for name, value in service["headers"].items()}
    if "body" in service:
        service["body"] = _body(service["body"])
    return service


def marked(service: dict[str, Any]) -> dict[str, Any]:
    return service | {SYNTAX: 2}


def _placeholder(name: str) -> str:
    is_plain = name != KEY_NAME and name == name.strip() and not name.startswith(RECORD_PREFIX)
    return f"{{{name}}}" if is_plain else f"{{{RECORD_PREFIX}{name}}}"


def _url(url: str, *, knows_key: bool) -> str:
    def respell(mark: re.Match[str]) -> str:
        if mark[1] is None:
            return mark[0] * 2
        return mark[0] if knows_key and mark[1] == KEY_NAME else _placeholder(mark[1])

    path, question_mark, query = url.partition("?")
    return _IN_PATH.sub(respell, path) + question_mark + _IN_QUERY.sub(respell, query)


def _header(value: str) -> str:
    return _IN_HEADER.sub(lambda mark: mark[0] if mark[1] else mark[0] * 2, value)


def _body(body: object) -> object:
    if isinstance(body, str):
        field = _FIELD.fullmatch(body)
        return _placeholder(field[1]) if field else body.replace("{", "{{").replace("}", "}}")
    if isinstance(body, dict):
        return {name: _body(part) for name, part in body.items()}
    return [_body(part) for part in body] if isinstance(body, list) else body
