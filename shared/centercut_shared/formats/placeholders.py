"""Templates: `{field}` is a record's field, `${...}` a secret, and `{{` and `}}` are braces.

A field or a value of the job may be followed by formats, as in `{amount|decimals:2|number}`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from centercut_shared.formats import value_formats

SECRET = re.compile(r"\$\{(CENTERCUT_SECRET_[A-Za-z0-9_]+)\}")
KEY_NAME = "idempotency_key"
# Names a field that could be taken for something else, as in `{record:idempotency_key}`.
RECORD_PREFIX = "record:"

PROCESSING_DATE, NOW = "job:processing_date", "job:now"

# A date's form may hold a bar itself, so it comes last.
_FORMAT = r"date:.*|[a-z]+(?::[^|]*)?"
_WITH_FORMATS = re.compile(rf"([^|]+)((?:\|(?:{_FORMAT}))+)")
_MARKS = re.compile(rf"{SECRET.pattern}|(\{{\{{|\}}\}})|\{{([^{{}}]+)\}}|[{{}}]")


@dataclass(frozen=True)
class RecordField:
    name: str
    formats: tuple[str, ...] = ()


@dataclass(frozen=True)
class JobValue:
    """`PROCESSING_DATE` or `NOW`."""

    name: str
    formats: tuple[str, ...] = ()


@dataclass(frozen=True)
class IdempotencyKey:
    pass


@dataclass(frozen=True)
class Secret:
    variable: str


Placeholder = RecordField | IdempotencyKey
Part = str | Secret | JobValue | Placeholder


def parse(template: str) -> list[Part]:
    """Raises ValueError for a brace that is neither doubled nor part of a placeholder."""
    parts: list[Part] = []
    position = 0
    for mark in _MARKS.finditer(template):
        parts += template[position : mark.start()], _part(mark)
        position = mark.end()
    return [part for part in (*parts, template[position:]) if part != ""]


def _part(mark: re.Match[str]) -> Part:
    variable, braces, name = mark.groups()
    if variable:
        return Secret(variable)
    if braces:
        return str(braces[0])
    if name and name.startswith(RECORD_PREFIX):
        return RecordField(name.removeprefix(RECORD_PREFIX))
    # With a space at its edge, it is a GraphQL selection or the like.
    if name and name == name.strip():
        return IdempotencyKey() if name == KEY_NAME else _named(name)
    raise ValueError(
        f"has a brace at character {mark.start() + 1} that belongs to no {{field}}; "
        "write {{ and }} for braces that are to be sent"
    )


def _named(text: str) -> RecordField | JobValue:
    name, formats = _split_formats(text)
    # Before there were formats, a bar was part of a field's name. A stored template may still mean that.
    if not all(each.partition(":")[0] in value_formats.NAMES for each in formats):
        name, formats = text, ()
    return (JobValue if name in (PROCESSING_DATE, NOW) else RecordField)(name, formats)


def _split_formats(text: str) -> tuple[str, tuple[str, ...]]:
    match = _WITH_FORMATS.fullmatch(text)
    return (match[1], tuple(re.findall(_FORMAT, match[2]))) if match else (text, ())


def check_formats(template: str) -> None:
    """Raises ValueError for what stands where a format would, and is none."""
    for mark in _MARKS.finditer(template):
        if mark[3] and not mark[3].startswith(RECORD_PREFIX):
            name, formats = _split_formats(mark[3])
            for text in formats:
                value_formats.check_format(text)
            if name == KEY_NAME and formats:
                raise ValueError(f"has a format for {{{name}}}, which takes none")
            if name in (PROCESSING_DATE, NOW) and formats and not formats[0].startswith("date:"):
                raise ValueError(f"has a format for {{{name}}}, which takes only |date:")


def split_url(template: str) -> tuple[list[Part], list[Part]]:
    """The parts up to the question mark, and those from it on."""
    parts = parse(template)
    for index, part in enumerate(parts):
        if isinstance(part, str) and "?" in part:
            path, mark, query = part.partition("?")
            return [*parts[:index], path], [mark + query, *parts[index + 1 :]]
    return parts, []


def placeholders_in(template: str) -> list[Placeholder]:
    return list(dict.fromkeys(part for part in parse(template) if isinstance(part, Placeholder)))


def fields_in(template: str) -> list[str]:
    return [part.name for part in placeholders_in(template) if isinstance(part, RecordField)]


def url_fields(template: str) -> list[list[str]]:
    """The fields in its path, and those in its query."""
    return [[part.name for part in parts if isinstance(part, RecordField)] for parts in split_url(template)]


def strings_in(body: object) -> Iterator[str]:
    """The templates of a body. The names in its objects are never templates."""
    if isinstance(body, str):
        yield body
    elif isinstance(body, dict | list):
        for part in body.values() if isinstance(body, dict) else body:
            yield from strings_in(part)
