"""Numbers as people write them, in plain digits. What has two readings is refused."""

import re
import unicodedata
from decimal import Decimal

from centercut_job_mgmt.parsing.faults import Ambiguous, quoted
from centercut_job_mgmt.parsing.limits import NUMBER_DIGITS

_DIGITS = f"[0-9]{{1,{NUMBER_DIGITS}}}"
_PLAIN = rf"-?{_DIGITS}(?:\.{_DIGITS})?"
_is_plain = re.compile(_PLAIN).fullmatch
_are_plain = re.compile(rf"(?:{_PLAIN}\n)*+").fullmatch
_has_three_decimals = re.compile(r"\.[0-9]{3}\n").search
_has_two_readings = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}").fullmatch
_SYMBOL = "[$€£¥₩₹]"
_CURRENCY = re.compile(rf"^([-+(]?) ?({_SYMBOL}) ?| ?({_SYMBOL})(?=\)?$)")
_has_currency = re.compile(_SYMBOL).search
_SIGNED = re.compile(r"\((?P<a>.+)\)|-(?P<b>.+)|(?P<c>.+)-|\+?(?P<positive>.*)", re.DOTALL)
_without_grouping = re.compile("[^0-9]").sub
_NAMES = {".": "point", ",": "comma"}


def _grammar(decimal: str, grouping: str) -> re.Pattern[str]:
    # Groups of three, or of two before the last, as in India.
    grouped = rf"[1-9][0-9]{{0,2}}(?P<g>[{grouping} '\u2019])(?:[0-9]{{3}}(?P=g))*[0-9]{{3}}"
    lakhs = rf"[1-9][0-9]?(?:[{grouping}][0-9]{{2}})+[{grouping}][0-9]{{3}}" if grouping == "," else "(?!)"
    return re.compile(
        rf"(?=.?[0-9])(?P<whole>[0-9]*|{grouped}|{lakhs})(?:[{decimal}](?P<fraction>[0-9]*))?"
        r"(?P<exponent>[eE][-+]?[0-9]{1,3})?"
    )


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class StoredNumber(str):
    """The plain digits of a number that the file stores as one, to which no separator applies."""


class Doubtful(str):
    """A workbook's cell that is a fault once it proves to be part of a record, and not of a title."""

    def __new__(cls, text: str, reason: str, *, only_as_amount: bool = False) -> "Doubtful":
        cell = super().__new__(cls, text)
        cell.reason, cell.only_as_amount = reason, only_as_amount
        return cell

    reason: str
    only_as_amount: bool


def looks_computed(digits: str) -> bool:
    """Whether a number has as many digits as a float, like a third. No currency has over eight decimals."""
    whole, _, fraction = digits.lstrip("-").partition(".")
    return len(fraction) > 8 or (len(fraction) > 4 and len(whole + fraction) >= 15)


class NumberReader:
    """Reads one field. All its cells must have the same decimal separator and currency sign."""

    def __init__(self, separator: str | None, *, point_is_usual: bool) -> None:
        self._given = separator
        # In JSON and between commas, 1.234 is taken as written, unless the field also has decimal commas.
        self._point_is_usual = point_is_usual
        self._first: dict[str, str] = {}
        self._currency: str | None = None

    def digits(self, cell: str) -> str:
        """The number as text: a sign, digits, and a point. Leading and trailing zeros are kept."""
        if type(cell) is StoredNumber:
            return str(cell)
        return cell if _is_plain(cell) and self._stands(f"{cell}\n") else self._read(cell)

    def are_plain(self, cells: list[str]) -> bool:
        """Whether `digits` would leave each as it is."""
        lines = "\n".join([*cells, ""])
        return lines.count("\n") == len(cells) and bool(_are_plain(lines)) and self._stands(lines)

    def decimal(self, cell: str) -> Decimal:
        return Decimal(self.digits(cell))

    def integer(self, cell: str) -> int:
        if cell.isdecimal() and len(cell) <= NUMBER_DIGITS:
            return int(cell)
        if not self._given and type(cell) is not StoredNumber and _has_two_readings(cell.strip()):
            raise self._ambiguous(cell)
        whole, _, fraction = self.digits(cell).partition(".")
        if fraction.strip("0"):
            raise ValueError(f"{quoted(cell)} is not a whole number")
        return int(whole)

    def _stands(self, lines: str) -> bool:
        """For plain numbers: whether their points can only be decimal points."""
        if "." not in lines:
            return True
        return "." in self._first and (self._point_is_usual or not _has_three_decimals(lines))

    def _read(self, cell: str) -> str:
        signed = _SIGNED.fullmatch(self._without_currency(_normalized(cell).strip()))
        assert signed is not None
        assert signed.lastgroup is not None
        sign, unsigned = "" if signed.lastgroup == "positive" else "-", signed[signed.lastgroup]
        readings = {}
        for separator in self._given or _GRAMMARS:
            if match := _GRAMMARS[separator].fullmatch(unsigned):
                readings[separator] = match
        if not readings:
            with_separator = f" with a decimal {_NAMES[self._given]}" if self._given else ""
            raise ValueError(f"{quoted(cell)} is not a number{with_separator}")
        if len(readings) == 2 and _has_two_readings(unsigned):
            if "," in unsigned or not self._point_is_usual:
                raise self._ambiguous(cell)
            del readings[","]
        if len(readings) == 1 and ("." in unsigned or "," in unsigned):
            self._keep_to(min(readings), cell)
        return _plain(sign, next(iter(readings.values())), cell)

    def _without_currency(self, text: str) -> str:
        if not (match := _has_currency(text) and _CURRENCY.search(text)):
            return text
        sign = match[2] or match[3]
        if self._currency not in (None, sign):
            raise ValueError(
                f"{quoted(text)} is in another currency than the cells in {self._currency} above"
            )
        self._currency = sign
        return _CURRENCY.sub(r"\1", text, count=1)

    def _keep_to(self, separator: str, cell: str) -> None:
        if other := self._first.get("," if separator == "." else "."):
            raise Ambiguous(
                f"{quoted(cell)} and {quoted(other)} above have different decimal separators; "
                "write them alike, or name the right one with decimal_separator",
                "decimal_separator",
            )
        self._first.setdefault(separator, cell)

    def _ambiguous(self, cell: str) -> Ambiguous:
        return Ambiguous(
            f"{quoted(cell)} is ambiguous: its separator may mark thousands or decimals. "
            "Settle it with decimal_separator=point or decimal_separator=comma",
            "decimal_separator",
        )


def _normalized(cell: str) -> str:
    """Turns full-width digits into plain ones. The 2 of 10² is no digit."""
    if cell.isascii():
        return cell
    is_safe = all(character.isdecimal() or not character.isnumeric() for character in cell)
    return (unicodedata.normalize("NFKC", cell) if is_safe else cell).replace("\u2212", "-")


def _plain(sign: str, match: re.Match[str], cell: str) -> str:
    whole = _without_grouping("", match["whole"]) or "0"
    digits = f"{sign}{whole}.{match['fraction']}" if match["fraction"] else sign + whole
    if match["exponent"]:
        number = Decimal(digits + match["exponent"])
        if int(number.as_tuple().exponent) > 0:
            raise ValueError(f"{quoted(cell)} may have lost digits to a spreadsheet; write it out in full")
        digits = f"{number:f}"
    if not _is_plain(digits):
        raise ValueError(f"has more than {NUMBER_DIGITS} digits before or after the point")
    return digits
