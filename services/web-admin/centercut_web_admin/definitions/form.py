"""A form over a definition: its fields, and the way between their text and the document.

Whether a value is a good one is the API's to say.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from centercut.documents import Document
from centercut_shared.contracts.problems import FieldError, Invalid
from centercut_web_admin.definitions.notations import CHOICE, SWITCH, TEXT, VERBATIM, Notation
from centercut_web_admin.definitions.rules import Row, posted_rows, read_rules
from centercut_web_admin.session import Fields

# In a condition: any value but none.
ANY = "*"


def _value_at(document: Any, path: str) -> Any:
    for name in path.split("."):
        document = document.get(name) if document else None
    return document


def _put(document: Document, path: str, value: Any) -> None:
    """None takes the value out, and with it an object that is left without a value."""
    name, _, inner = path.partition(".")
    if inner:
        holder = document.get(name) or {}
        _put(holder, inner, value)
        value = holder if any(each is not None for each in holder.values()) else None
    document[name] = value
    if value is None:
        del document[name]


@dataclass(frozen=True)
class Field:
    # The API's name for it, with a dot into an object.
    path: str
    label: str
    notation: Notation = TEXT
    # For a notation that its description cannot convey.
    example: str = ""
    # Value to label, or the name of the definitions to choose from.
    choices: Mapping[str, str] | str = ""
    # It applies only while that earlier field has that value.
    when: tuple[str, str] | None = None
    required: bool = False
    # For a body: the fields that may name its format. The first that is set decides.
    format_in: tuple[str, ...] = ()

    @property
    def widget(self) -> str:
        return self.notation.widget

    def value_in(self, document: Document) -> Any:
        return _value_at(document, self.path)

    def text_in(self, document: Document) -> str:
        value = self.value_in(document)
        return "" if value is None else self._notation_by(partial(_value_at, document)).write(value)

    def as_posted(self, document: Document) -> str:
        """What a browser sends if nobody touches it: line ends alike, and none from a field of one line."""
        is_one_line = self.widget in ("text", "number")
        return re.sub(r"\r\n?|\n", "" if is_one_line else "\n", self.text_in(document))

    def text_of(self, posted: Fields) -> str:
        return "\n".join(posted.get(self.path, [])).replace("\r\n", "\n")

    def applies(self, texts: Mapping[str, str]) -> bool:
        if self.when is None:
            return True
        other, wanted = self.when
        return bool(texts[other]) if wanted == ANY else texts[other] == wanted

    def change(self, document: Document, posted: Fields, shown: Document) -> None:
        """Puts what was typed into the document, if that is not what was shown."""
        text, notation = self.text_of(posted), self._notation_by(posted.text)
        is_touched = text != self.as_posted(shown) or notation != self._notation_by(partial(_value_at, shown))
        if not (is_touched or (self.required and self.value_in(shown) is None)):
            return
        if self.required and not text.strip():
            raise ValueError("is required")
        _put(document, self.path, notation.read(text) if text.strip() or notation.reads_blank else None)

    def _notation_by(self, value_of: Callable[[str], Any]) -> Notation:
        body_format = next(filter(None, map(value_of, self.format_in)), None)
        return VERBATIM if body_format in ("xml", "text") else self.notation


class Rules(Field):
    """A list of reply rules. It has a row of cells for each, and no text of its own."""

    @property
    def widget(self) -> str:
        return "rules"

    def text_in(self, document: Document) -> str:
        return ""

    def rows_in(self, document: Document) -> list[Row]:
        return [Row.of(rule) for rule in self.value_in(document) or ()]

    def change(self, document: Document, posted: Fields, shown: Document) -> None:
        rows = posted_rows(posted, self.path)
        if self.required and not rows:
            raise ValueError("add at least one rule")
        if rows != self.rows_in(shown):
            _put(document, self.path, read_rules(rows, self.value_in(shown) or ()))


def choice(path: str, label: str, choices: Mapping[str, str] | str, **more: Any) -> Field:
    return Field(path, label, CHOICE, choices=choices, **more)


@dataclass(frozen=True)
class Form:
    # The API's model, with the definition's name. It has the defaults, and the words of the hints.
    model: type[BaseModel]
    sections: Mapping[str, Sequence[Field]]

    @property
    def fields(self) -> Iterator[Field]:
        return (field for fields in self.sections.values() for field in fields)

    @property
    def labels(self) -> dict[str, str]:
        return {field.path: field.label for field in self.fields}

    def texts(self, document: Document) -> dict[str, str]:
        return {field.path: field.text_in(document) for field in self.fields}

    def hint(self, field: Field) -> list[str]:
        """The model's description and how to type the field, as prose and code in turns.

        Where the description names another field or a choice, the hint has its label.
        """
        outer = field.path.rpartition(".")[0]
        labels = self.labels
        labels |= {path.removeprefix(f"{outer}."): label for path, label in labels.items()}
        labels |= {} if isinstance(field.choices, str) else field.choices

        def labelled(quoted: re.Match[str]) -> str:
            return f"“{labels[quoted[1]]}”" if quoted[1] in labels else quoted[0]

        description = re.sub("`([^`]*)`", labelled, _declared(self.model, field.path).description or "")
        description = description.removesuffix(" In YAML, this is the key.")
        example = field.example and f"For example: `{field.example}`"
        return " ".join(filter(None, [description, field.notation.usage, example])).split("`")

    def read(self, posted: Fields, shown: Document) -> Document:
        """`shown`, with what was changed. All else keeps its value, also what the form hides or lacks."""
        texts = {field.path: field.text_of(posted) for field in self.fields}
        untouched = {field.path: field.as_posted(shown) for field in self.fields}
        document, errors = deepcopy(shown), []
        for field in self.fields:
            try:
                if field.applies(texts):
                    field.change(document, posted, shown)
                elif field.applies(untouched):
                    _put(document, field.path, None)
            except ValueError as error:
                place = f"{field.path}.{error.field}" if isinstance(error, FieldError) else field.path
                errors.append({"field": place, "message": str(error)})
        if errors:
            raise Invalid("Some fields need correcting.", errors)
        return document

    def summary(self, document: Document) -> dict[str, list[tuple[str, str]]]:
        """The label and the text of each field that applies and is set, for each section that has any."""
        texts = self.texts(document)
        facts = {
            title: [(f.label, told) for f in fields if f.applies(texts) and (told := _told(f, texts[f.path]))]
            for title, fields in self.sections.items()
        }
        return {title: told for title, told in facts.items() if told}


def _declared(model: type[BaseModel], path: str) -> FieldInfo:
    name, _, inner = path.partition(".")
    declared = model.model_fields[name]
    return _declared(next(_models_in(declared.annotation)), inner) if inner else declared


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for part in get_args(annotation):
        yield from _models_in(part)


def _told(field: Field, text: str) -> str:
    if field.notation is SWITCH:
        return "Yes" if text else "No"
    return text if isinstance(field.choices, str) else field.choices.get(text, text)
