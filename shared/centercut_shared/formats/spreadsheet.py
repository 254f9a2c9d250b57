"""The cells of a CSV export: safe to open in a spreadsheet, and readable as the records they came from."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime

import msgspec

# Columns that an export adds to the record's own. Registration drops them.
LEDGER_PREFIX = "centercut_"
# Says which cells of a row are not plain text: {"amount": "json", "memo": "null", "fax": "absent"}.
TYPES_COLUMN = f"{LEDGER_PREFIX}types"
# Says which record a row is, so that registering the row supersedes that record: PAY/3/5f3a9c01/17.
ORIGIN_COLUMN = f"{LEDGER_PREFIX}origin"
_ORIGIN = re.compile(r"([A-Za-z0-9_-]{1,64}/[0-9]{1,9}/[0-9a-f]{8})/([0-9]{1,9})")

# A spreadsheet set to another separator starts a new cell after a semicolon, tab or line break.
_CELL_START = r"(?:\A|(?<=[;\t\r\n]))"
# Apostrophes that are already there get one more, so that taking one away is always right.
_FORMULA = r"(?='* *(?!-\.?[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?\Z)[-+=@\uff0d\uff0b\uff1d\uff20])"
_CONTROL = r"(?='*[\t\r\n])"
_TO_GUARD = re.compile(rf"{_CELL_START}{_FORMULA}|\A{_CONTROL}")
_GUARD = re.compile(rf"{_CELL_START}'{_FORMULA}|\A'{_CONTROL}")
_may_need_guard = re.compile(r"[-+=@\uff0d\uff0b\uff1d\uff20\t\r\n]").search

_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_types = msgspec.json.Decoder(dict[str, str]).decode


def guard_cell(text: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would run. Negative numbers stay as they are."""
    return _TO_GUARD.sub("'", text) if _may_need_guard(text) else text


def unguard_cell(text: str) -> str:
    """The exact inverse of `guard_cell`."""
    return _GUARD.sub("", text) if "'" in text else text


def origin_source(job_id: str, acceptance_no: int, registered_at: datetime) -> str:
    """An origin, less its seq. The time tells this acceptance from its namesake in another database."""
    return f"{job_id}/{acceptance_no}/{int(registered_at.timestamp() * 1000) % 2**32:08x}"


def split_origin(cell: str) -> tuple[str, int]:
    if not (match := _ORIGIN.fullmatch(cell)):
        raise ValueError(f"{ORIGIN_COLUMN} is not as it was exported; leave it empty in a row that you add")
    return match[1], int(match[2])


def record_to_cells(body: str, columns: Sequence[str]) -> tuple[list[str], str]:
    """A stored record's cells, not yet guarded, and its cell of `TYPES_COLUMN`."""
    fields = _decode_fields(body)
    cells, types = [], {}
    for name in columns:
        value = bytes(fields.get(name, b""))
        if value.startswith(b'"'):
            cells.append(msgspec.json.decode(value))
        elif value in (b"", b"null"):
            cells.append("")
            types[name] = "null" if value else "absent"
        else:
            cells.append(value.decode())
            types[name] = "json"
    return cells, msgspec.json.encode(types).decode() if types else ""


def cells_to_record(row: Mapping[str, str]) -> dict[str, str | msgspec.Raw]:
    """The record in a row of an export, given its unguarded cells by column. Corrections are kept."""
    try:
        types = _decode_types(row.get(TYPES_COLUMN) or "{}")
    except msgspec.DecodeError:
        raise ValueError(f"{TYPES_COLUMN} is not as it was exported") from None
    return {
        name: _typed(name, cell, types.get(name))
        for name, cell in row.items()
        if not name.startswith(LEDGER_PREFIX) and (cell or types.get(name) != "absent")
    }


def _typed(name: str, cell: str, kind: str | None) -> str | msgspec.Raw:
    if not cell and kind in ("json", "null"):
        return msgspec.Raw(b"null")
    if kind != "json":
        return cell
    try:
        # Spreadsheets save booleans in capitals.
        return msgspec.json.decode(cell.lower() if cell in ("TRUE", "FALSE") else cell, type=msgspec.Raw)
    except msgspec.DecodeError:
        raise ValueError(f"{name} was a JSON number, boolean, list or object, and is now {cell!r}") from None
