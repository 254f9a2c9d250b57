"""Reply rules as the rows of a form, one cell for each part of a rule."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from centercut.documents import Document
from centercut_shared.contracts.problems import FieldError
from centercut_web_admin.definitions.notations import STATUSES, VALUES
from centercut_web_admin.session import Fields

MEANINGS = {
    "succeeded": "Succeeded",
    "accepted": "Accepted; the result comes later",
    "failed": "Failed; nothing was booked",
    "in_doubt": "In doubt",
    "returned": "Returned after it was booked",
    "busy": "Busy; call again later",
    "unauthorized": "Credentials refused",
}
# The cell for each part of a rule that the API may find fault with, where the two differ in name.
CELL_OF = {"field": "name", "header": "name", "exists": "test", "is": "meaning"}


class Row(NamedTuple):
    status: str = ""
    # `field`, `header`, or nothing for a rule about the status alone.
    subject: str = ""
    name: str = ""
    # `equals`, `present` or `absent`.
    test: str = "equals"
    equals: str = ""
    meaning: str = ""
    code_field: str = ""

    @classmethod
    def of(cls, rule: Document) -> Self:
        """The cells as a browser sends them back if nobody touches them."""
        subject = next((part for part in ("field", "header") if rule.get(part) is not None), "")
        status, equals = rule.get("status"), rule.get("equals")
        presence = "absent" if rule.get("exists") is False else "present"
        return cls(
            status="" if status is None else STATUSES.write(status),
            subject=subject,
            name=re.sub(r"[\r\n]", "", rule.get(subject, "")),
            test=presence if subject and equals is None else "equals",
            equals="" if equals is None else re.sub(r"\r\n?", "\n", VALUES.write(equals)),
            meaning=rule["is"],
            code_field=re.sub(r"[\r\n]", "", rule.get("code_field") or ""),
        )

    def as_rule(self) -> Document:
        if not self.meaning:
            raise FieldError("meaning", "choose what such a reply means")
        rule: Document = {"status": STATUSES.read(self.status)} if self.status.strip() else {}
        if self.subject:
            rule |= self._condition()
        if not rule:
            raise FieldError("status", "give a status, a field or a header, or the rule fits every reply")
        code = {"code_field": self.code_field.strip()} if self.code_field.strip() else {}
        return {**rule, "is": self.meaning, **code}

    def _condition(self) -> Document:
        if self.test != "equals":
            if not self.name.strip():
                raise FieldError("name", "is required")
            return {self.subject: self.name.strip(), "exists": self.test == "present"}
        if not self.equals.strip():
            raise FieldError("equals", "is required")
        return {self.subject: self.name.strip(), "equals": VALUES.read(self.equals)}


def posted_rows(posted: Fields, path: str) -> list[Row]:
    columns = ([text.replace("\r\n", "\n") for text in posted.get(f"{path}.{c}", [])] for c in Row._fields)
    return [Row(*cells) for cells in zip(*columns, strict=False)]


def read_rules(rows: Sequence[Row], shown: Sequence[Document]) -> list[Document]:
    """A row that nobody touched keeps its rule as it was written, wherever it has moved to."""
    kept, rules = {Row.of(rule): rule for rule in shown}, []
    for index, row in enumerate(rows):
        try:
            rules.append(kept.get(row) or row.as_rule())
        except FieldError as error:
            raise FieldError(f"{index}.{error.field}", str(error)) from None
    return rules


def in_words(rule: Document) -> str:
    """The conditions of a rule, as a clause."""
    row = Row.of(rule)
    clauses = [f"the status is {row.status.replace(', ', ' or ')}"] if row.status else []
    if row.subject:
        values = " or ".join(f"“{value}”" for value in row.equals.split("\n"))
        test = {"present": "there", "absent": "missing"}.get(row.test, values)
        clauses.append(f"the {row.subject} {row.name} is {test}" if row.name else f"the body is {test}")
    return " and ".join(clauses) or "there is any reply"
