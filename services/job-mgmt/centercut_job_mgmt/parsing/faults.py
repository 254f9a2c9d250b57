"""What is wrong with a file, by line and field."""

import math
from typing import Any

from centercut_job_mgmt.parsing.messages import Refusal

LISTED = 20


class Ambiguous(ValueError):
    """A cell has two readings, and the upload's `option` would settle it."""

    def __init__(self, message: str, option: str) -> None:
        super().__init__(message)
        self.option = option


class Fault(Exception):
    """One fault. Raised, it ends the reading; added to `Faults`, it lets the reading go on.

    `option` is the option of the upload that the message advises, so that a client can say how to give it.
    """

    def __init__(
        self, message: str, line: int | None = None, field: str | None = None, *, option: str | None = None
    ) -> None:
        super().__init__(message)
        self.entry: dict[str, Any] = {"line": line, "field": field, "message": message, "option": option}

    @classmethod
    def of_cell(cls, trouble: str | ValueError, line: int, field: str | None) -> "Fault":
        return cls(
            str(trouble), line, field, option=trouble.option if isinstance(trouble, Ambiguous) else None
        )


class PastLimit(Fault):
    pass


class EnoughFaults(Exception):
    pass


class Faults:
    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []
        # The position in a JSON array, all of which may be on one line.
        self.record: int | None = None
        self._too_large = False

    def add(
        self, message: str, line: int | None, field: str | None = None, *, option: str | None = None
    ) -> None:
        self.keep(Fault(message, line, field, option=option), self.record)
        self.stop_if_enough()

    def stop_if_enough(self) -> None:
        if len(self.entries) >= LISTED:
            raise EnoughFaults

    def keep(self, fault: Fault, record: int | None) -> None:
        entry = {"record": record, **fault.entry}
        self.entries.append({name: _printable(value) for name, value in entry.items() if value is not None})
        self._too_large |= isinstance(fault, PastLimit)

    def refusal(self) -> Refusal:
        self.entries.sort(key=_place)
        del self.entries[LISTED:]
        listed = "\n".join(map(_spell_out, self.entries))
        more = f"\nThese are the first {LISTED} faults." if len(self.entries) == LISTED else ""
        return Refusal(
            self._too_large, f"The file is refused, and nothing is stored:\n{listed}{more}", self.entries
        )


def quoted(cell: object) -> str:
    text = str(cell)
    return repr(text if len(text) <= 60 else f"{text[:60]}...")


def _place(entry: dict[str, Any]) -> tuple[float, float, bool]:
    """Orders faults by line, with a record's fields before what is said of the whole of it."""
    return entry.get("line", math.inf), entry.get("record", math.inf), "field" not in entry


def _printable(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value if len(value) <= 500 else f"{value[:300]}...{value[-200:]}"
    return text.encode(errors="backslashreplace").decode()


def _spell_out(entry: dict[str, Any]) -> str:
    place = [f"{name} {entry[name]}" for name in ("line", "record", "field") if name in entry]
    return f"{', '.join(place) or 'file'}: {entry['message']}"
