"""How the values of a definition are written in a form's fields, and read back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from centercut_web_admin.rendering import as_json
from centercut_web_admin.session import as_number


@dataclass(frozen=True)
class Notation:
    widget: str
    write: Callable[[Any], str]
    # Raises ValueError with a message for the user.
    read: Callable[[str], Any]
    # How to type it. What it means is the model's to say.
    usage: str = ""
    # Whether blank text is a value too. Otherwise it stands for the default.
    reads_blank: bool = False


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _joined(separator: str) -> Callable[[Any], str]:
    """Writes a list, or the single value that may stand for one."""
    return lambda values: separator.join(map(str, values if isinstance(values, list) else [values]))


def _one_or_several(notation: Notation) -> Notation:
    def read(text: str) -> Any:
        values = notation.read(text)
        return values[0] if len(values) == 1 else values

    return replace(notation, read=read)


def _read_json(text: str) -> msgspec.Raw:
    """Checks JSON, and passes it on as typed, so that no number loses a digit here."""
    try:
        return msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"is not valid JSON: {str(error).removeprefix('JSON is malformed: ')}") from None


def _pairs(example: str, read_value: Callable[[str], Any]) -> Notation:
    def write(pairs: dict[str, Any]) -> str:
        return "\n".join(f"{name}: {value}" for name, value in pairs.items())

    def read(text: str) -> dict[str, Any]:
        pairs: dict[str, Any] = {}
        for line in _lines(text):
            name, colon, value = map(str.strip, line.partition(":"))
            if not colon or name in pairs:
                raise ValueError(f"{name} is given twice" if colon else f"needs lines such as {example}")
            pairs[name] = read_value(value)
        return pairs

    return Notation("code", write, read, f"Write one a line, as in `{example}`.")


_ONE_A_LINE, _COMMAS = "Write one a line.", "Put commas between several."

TEXT = Notation("text", str, str.strip)
# The empty path is that of the whole reply, and not the default one.
PATH = Notation("text", str, str.strip, "If it is empty, the whole reply is the code.", reads_blank=True)
PROSE = Notation("prose", str, str.strip)
NUMBER = Notation("number", lambda number: str(number).removesuffix(".0"), as_number)
SWITCH = Notation("switch", lambda is_on: "on" if is_on else "", bool, reads_blank=True)
WORDS = Notation("text", ", ".join, lambda text: text.replace(",", " ").split(), _COMMAS)
FIELDS = Notation("text", _joined(", "), lambda text: _lines(text.replace(",", "\n")), _COMMAS)
CHOICE = Notation("choice", str, str)
YES_OR_NO = Notation("choice", lambda is_so: "yes" if is_so else "no", lambda text: text == "yes")
LINES = Notation("code", _joined("\n"), _lines, _ONE_A_LINE)
VALUES = _one_or_several(LINES)
MARKS = Notation(
    "code",
    "\n".join,
    lambda text: [line for line in text.split("\n") if line],
    "Write one a line. Spaces count.",
    reads_blank=True,
)
CODES = Notation(
    "code", _joined("\n"), lambda text: _lines(text.replace(",", "\n").replace(";", "\n")), _ONE_A_LINE
)
# Sorted like the boxes, so that saving a definition as it was does not count as a change.
TICKS = Notation("ticks", lambda names: "\n".join(sorted(set(names))), _lines)
NUMBERS = Notation(
    "text", _joined(", "), lambda text: [as_number(part) for part in text.replace(",", " ").split()], _COMMAS
)
STATUSES = _one_or_several(NUMBERS)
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
PARAMETERS = _pairs("name: value", str)
THREADS_BY_NODE = _pairs("node-0: 4", as_number)
