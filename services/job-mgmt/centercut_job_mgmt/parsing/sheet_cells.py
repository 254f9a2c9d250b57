"""A workbook's cell as text, unless it holds something other than what the sheet shows."""

import re
from datetime import date, time
from decimal import Decimal
from functools import lru_cache

from python_calamine import CellError

from centercut_job_mgmt.parsing.faults import quoted
from centercut_job_mgmt.parsing.numbers import StoredNumber, looks_computed

# A spreadsheet keeps 15 digits of a number. Below the second bound, those include four decimals.
_ROUNDED_FROM = 1e15
_NOISY_BELOW = 1e11
_pads_with_zeros = re.compile(r"00[0\\ -]*").fullmatch
_LITERALS = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')
_DIGIT_PLACES = re.compile(r"[0#?][0#?,]*(?:\.([0#?]*))?|\.([0#?]+)")


class Doubtful(str):
    """A fault once it proves to be part of a record, and not of a title."""

    def __new__(cls, text: str, reason: str, *, only_as_amount: bool = False) -> "Doubtful":
        cell = super().__new__(cls, text)
        cell.reason, cell.only_as_amount = reason, only_as_amount
        return cell

    reason: str
    only_as_amount: bool


def cell_name(row: int, column: int) -> str:
    return f"cell {_column_letters(column)}{row + 1}"


def _column_letters(index: int) -> str:
    rest, last = divmod(index, 26)
    return (_column_letters(rest - 1) if rest else "") + chr(ord("A") + last)


def text_of(cell: object) -> str:
    match cell:
        case str():
            return cell
        case bool():
            return "true" if cell else "false"
        case int() | float():
            return _number(cell)
        case date() | time():
            return cell.isoformat()
        case CellError():
            raise ValueError(f"holds the error {cell.value}")
    return str(cell)


def _number(number: float) -> StoredNumber:
    if not abs(number) < _ROUNDED_FROM:
        raise ValueError("is a number of more than 15 digits, which a spreadsheet rounds; enter it as text")
    # To 15 digits, as the spreadsheet shows it: a formula's 0.30000000000000004 is 0.3.
    digits = f"{number:.15g}" if abs(number) < _NOISY_BELOW else repr(number).removesuffix(".0")
    return StoredNumber(f"{Decimal(digits):f}")


def as_shown(digits: StoredNumber, code: str, row: int, column: int) -> str:
    """The number, which is doubtful if its format `code` shows another."""
    if _pads_with_zeros(code):
        reason = (
            f"has the number format {quoted(code)}, which shows leading zeros that the cell does not hold"
        )
        return Doubtful(digits, f"{cell_name(row, column)} {reason}. Save the sheet as CSV, which keeps them")
    shown, is_computed = _decimals_shown(code), looks_computed(digits)
    is_rounded = shown is not None and len(digits.partition(".")[2]) > shown
    if not (is_rounded or is_computed):
        return digits
    hint = f"but shows {shown} decimals" if is_rounded else "which looks computed"
    reason = f"{cell_name(row, column)} holds {digits}, {hint}; round it in the sheet, with ROUND"
    return Doubtful(digits, reason, only_as_amount=not (is_rounded and is_computed))


@lru_cache(256)
def _decimals_shown(code: str) -> int | None:
    """None where the format is General, a percentage, a fraction or scientific."""
    plain = _LITERALS.sub("", code).partition(";")[0]
    places = _DIGIT_PLACES.search(plain)
    return None if not places or re.search("[%/Ee]", plain) else len(places[1] or places[2] or "")
