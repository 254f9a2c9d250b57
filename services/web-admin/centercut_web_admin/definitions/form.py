"""A form over a definition: its fields, and the way between their text and the document.

Whether a value is a good one is the API's to say.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import msgspec

from centercut.documents import Document
from centercut_shared.contracts.problems import Invalid
from centercut_web_admin.rendering import as_json
from centercut_web_admin.session import Fields, as_number


@dataclass(frozen=True)
class Notation:
    """How a value is written in a field, and read back."""

    widget: str
    write: Callable[[Any], str]
    # Raises ValueError with a message for the user.
    read: Callable[[str], Any]


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _read_json(text: str) -> msgspec.Raw:
    """Checks JSON, and passes it on as typed, so that no number loses a digit here."""
    try:
        return msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"is not valid JSON: {str(error).removeprefix('JSON is malformed: ')}") from None


def _pairs(example: str, read_value: Callable[[str], Any]) -> Notation:
    def read(text: str) -> dict[str, Any]:
        pairs: dict[str, Any] = {}
        for line in _lines(text):
            name, colon, value = map(str.strip, line.partition(":"))
            if not colon or name in pairs:
                raise ValueError(f"{name} is given twice" if colon else f"needs lines such as {example}")
            pairs[name] = read_value(value)
        return pairs

    return Notation(
        "code", lambda pairs: "\n".join(f"{name}: {value}" for name, value in pairs.items()), read
    )


TEXT = Notation("text", str, str.strip)
PROSE = Notation("prose", str, str.strip)
NUMBER = Notation("number", lambda number: str(number).removesuffix(".0"), as_number)
SWITCH = Notation("switch", lambda is_on: "on" if is_on else "", bool)
WORDS = Notation("text", ", ".join, lambda text: text.replace(",", " ").split())
FIELDS = Notation(
    "text",
    lambda names: names if isinstance(names, str) else ", ".join(names),
    lambda text: _lines(text.replace(",", "\n")),
)
CHOICE = Notation("choice", str, str)
LINES = Notation("code", "\n".join, _lines)
CODES = Notation("code", "\n".join, lambda text: _lines(text.replace(",", "\n").replace(";", "\n")))
# Sorted like the boxes, so that saving a trigger as it was does not count as a change.
TICKS = Notation("ticks", lambda names: "\n".join(sorted(names)), _lines)
NUMBERS = Notation(
    "text",
    lambda numbers: ", ".join(map(str, numbers)),
    lambda text: [as_number(part) for part in text.replace(",", " ").split()],
)
JSON = Notation("json", as_json, _read_json)
TEXT_OR_OBJECT = Notation(
    "code",
    lambda value: value if isinstance(value, str) else as_json(value),
    lambda text: _read_json(text) if text.lstrip().startswith("{") else text.strip(),
)
# As typed: the spaces and line ends of a template are sent too.
VERBATIM = Notation("json", str, str)
HEADERS = _pairs("X-Tenant: 7", str)
PATHS = _pairs("transaction: /result/id", str)
PARAMETERS = _pairs("audience: https://core.example", str)
THREADS_BY_NODE = _pairs("node-0: 4", as_number)


# In a condition: any value but none.
ANY = "*"


@dataclass(frozen=True)
class Field:
    # The API's name for it, with a dot into an object.
    path: str
    label: str
    notation: Notation = TEXT
    hint: str = ""
    # Value to label, or the name of the definitions to choose from.
    choices: Mapping[str, str] | str = ""
    # It applies only while that earlier field has that value.
    when: tuple[str, str] | None = None
    required: bool = False
    # While that earlier field has one of those values, it is plain text.
    verbatim_when: tuple[str, tuple[str, ...]] = ("", ())

    def notation_in(self, others: Mapping[str, Any]) -> Notation:
        other, values = self.verbatim_when
        return VERBATIM if others.get(other) in values else self.notation

    def value_in(self, document: Any) -> Any:
        for name in self.path.split("."):
            document = document.get(name) if document else None
        return document

    def text_in(self, document: Document) -> str:
        value = self.value_in(document)
        return "" if value is None else self.notation_in(document).write(value)

    def as_posted(self, document: Document) -> str:
        """What a browser sends if nobody touches it: line ends alike, and none from a field of one line."""
        is_one_line = self.notation.widget in ("text", "number")
        return re.sub(r"\r\n?|\n", "" if is_one_line else "\n", self.text_in(document))

    def set_in(self, document: Document, value: Any) -> None:
        """Sets the field's value. None takes it out, and with it an object that is left without a value."""
        outer, _, name = self.path.rpartition(".")
        holder = (document.get(outer) or {}) if outer else document
        holder[name] = value
        if value is None:
            del holder[name]
        if outer:
            document[outer] = holder
            if all(each is None for each in holder.values()):
                del document[outer]

    def applies(self, texts: Mapping[str, str]) -> bool:
        if self.when is None:
            return True
        other, wanted = self.when
        return bool(texts[other]) if wanted == ANY else texts[other] == wanted


def choice(path: str, label: str, choices: Mapping[str, str] | str, **more: Any) -> Field:
    return Field(path, label, CHOICE, choices=choices, **more)


@dataclass(frozen=True)
class Form:
    sections: Mapping[str, Sequence[Field]]

    @property
    def fields(self) -> Iterator[Field]:
        return (field for fields in self.sections.values() for field in fields)

    def texts(self, document: Document) -> dict[str, str]:
        return {field.path: field.text_in(document) for field in self.fields}

    def read(self, posted: Fields, shown: Document) -> Document:
        """`shown`, with what was changed. All else keeps its value, also what the form hides or lacks."""
        texts = {
            field.path: "\n".join(posted.get(field.path, [])).replace("\r\n", "\n") for field in self.fields
        }
        untouched = {field.path: field.as_posted(shown) for field in self.fields}
        document, errors = deepcopy(shown), []
        for field in self.fields:
            text, notation = texts[field.path], field.notation_in(texts)
            is_touched = text != untouched[field.path] or notation is not field.notation_in(shown)
            try:
                if not field.applies(texts):
                    if field.applies(untouched):
                        field.set_in(document, None)
                elif is_touched or (field.required and field.value_in(shown) is None):
                    field.set_in(document, _value_of(field, notation, text))
            except ValueError as error:
                errors.append({"field": field.path, "message": str(error)})
        if errors:
            raise Invalid("Some fields need correcting.", errors)
        return document

    def summary(self, document: Document) -> dict[str, list[tuple[str, str]]]:
        """By section, the label and the text of each field that applies and is set."""
        texts = self.texts(document)
        return {
            title: [(f.label, told) for f in fields if f.applies(texts) and (told := _told(f, texts[f.path]))]
            for title, fields in self.sections.items()
        }


def _value_of(field: Field, notation: Notation, text: str) -> Any:
    if notation is SWITCH:
        return bool(text)
    if field.required and not text.strip():
        raise ValueError("is required")
    return notation.read(text) if text.strip() else None


def _told(field: Field, text: str) -> str:
    if field.notation is SWITCH:
        return "Yes" if text else "No"
    return text if isinstance(field.choices, str) else field.choices.get(text, text)
