"""Types a record's fields, and checks that it has what its job, DTO and online service need."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import repeat
from typing import Any, TypeAlias

import msgspec

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.dates import DateReader
from centercut_job_mgmt.parsing.dto import Dto, FieldType
from centercut_job_mgmt.parsing.faults import Faults, quoted
from centercut_job_mgmt.parsing.json_records import parse_value
from centercut_job_mgmt.parsing.messages import Reading, Rules
from centercut_job_mgmt.parsing.names import Names, fold
from centercut_job_mgmt.parsing.numbers import NumberReader
from centercut_shared.formats import exact_json
from centercut_shared.formats.value_formats import Convert, converter

Records: TypeAlias = Sequence[dict[str, Any]]
# The faults of each field, by the record's place in its batch. It makes the entries that are asked for.
Found: TypeAlias = dict[int, dict[str | None, str | ValueError]]

HALF_A_PAIR = "holds half of a surrogate pair, which is no character"

# How a spreadsheet writes a long number. Without the plus, it may be a hexadecimal id.
_in_exponent = re.compile(r"\s*-?\d+(?:[.,]\d+)?[eE]\+\d+\s*").fullmatch
_is_code = re.compile(r"\s*[A-Za-z]{3}\s*").fullmatch
_DITTO_MARKS = frozenset(('"', "''", "\u3003", "\u201d", "\u201e", '-"-'))


def texts_of(records: Records, name: str) -> list[str] | None:
    """The field's values, if all are text. One look at them together can then spare a look at each."""
    cells: list[Any] = list(map(dict.get, records, repeat(name)))
    return cells if all(map(isinstance, cells, repeat(str))) else None


def check_identifiers(name: str, records: Records, found: Found) -> None:
    if (texts := texts_of(records, name)) and "+" not in "".join(texts) and _DITTO_MARKS.isdisjoint(texts):
        return
    for at, values in enumerate(records):
        cell = values.get(name)
        if type(cell) is str and cell in _DITTO_MARKS:
            found[at][name] = "is a ditto mark; write out what it stands for"
        elif ("+" in cell if type(cell) is str else type(cell) is Decimal) and _in_exponent(str(cell)):
            found[at][name] = f"{quoted(cell)} has lost its digits to a spreadsheet; write it out in full"


def check_path_parts(name: str, records: Records, found: Found) -> None:
    for at, values in enumerate(records):
        if (value := values.get(name)) in (None, "", ".", "..") or isinstance(value, dict | list):
            found[at].setdefault(name, f"{quoted(value)} cannot stand in the path of the service's URL")


def check_decimals(rules: Rules, records: Records, found: Found) -> None:
    """Finds amounts that are finer than their currency, among the records that have no other fault."""
    name, allowed = rules.amount_field, rules.currency_decimals or 0
    for at, values in enumerate(records):
        if name and at not in found and _is_finer(amount := values[name], allowed):
            found[at][name] = f"{quoted(amount)} has more decimals than {rules.currency}, which has {allowed}"


@lru_cache(limits.FIELDS)
def _names_the_currency(name: str) -> bool:
    return fold(name) in ("currency", "currencycode", "ccy", "cur", "währung", "waehrung", "devise", "통화")


def check_currency(currency: str, records: Records, found: Found) -> None:
    """Finds records that name another currency than the job's, in which all amounts are summed."""
    for name in filter(_names_the_currency, set[str]().union(*records)):
        for at, values in enumerate(records):
            code = values.get(name)
            if (
                code != currency
                and isinstance(code, str)
                and _is_code(code)
                and code.strip().upper() != currency
            ):
                remedy = "give each currency a job of its own, or take the currency out of this job"
                found[at].setdefault(
                    name, f"is {code.strip()}, but the job's amounts are in {currency}; {remedy}"
                )


def check_format(name: str, convert: Convert, records: Records, found: Found) -> None:
    """Finds values that the online service's templates could not write without changing them."""
    for at, values in enumerate(records):
        if name in values:
            try:
                convert(exact_json.dumps(values[name]).encode())
            except ValueError as error:
                found[at].setdefault(name, f"{quoted(values[name])} {error} for the online service")


def check_schema(dto: Dto, records: Records, found: Found) -> None:
    is_valid = dto.validator.is_valid
    for at, values in enumerate(records):
        try:
            if not is_valid(values):
                for field, message in dto.faults(values):
                    found[at].setdefault(field, message)
        except UnicodeError:
            found[at] = {None: HALF_A_PAIR}


def _is_finer(amount: object, decimals: int) -> bool:
    if isinstance(amount, Decimal):
        _, digits, exponent = amount.as_tuple()
        return (extra := -int(exponent) - decimals) > 0 and any(digits[-extra:])
    return isinstance(amount, str) and len(amount.partition(".")[2].rstrip("0")) > decimals


# Its line, its values, and the JSON text of those that must be sent exactly as they were written.
# Plain cells have None for the last: only there does an empty cell stand for "no value".
Record: TypeAlias = tuple[int, dict[str, Any], dict[str, msgspec.Raw] | None]
Reader: TypeAlias = Callable[[str], object]

_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1"), True)
_BOOLEANS |= dict.fromkeys(("false", "f", "no", "n", "0"), False)


class Fields:
    def __init__(self, rules: Rules) -> None:
        self._rules, self.amount_field = rules, rules.amount_field
        # The fields that say whose record it is, or which.
        in_url = [name for name in (*rules.path_fields, *rules.query_fields) if name != rules.amount_field]
        self.identifiers = list(dict.fromkeys(filter(None, [rules.sequence_key, *rules.id_fields, *in_url])))
        self._dto = None if rules.schema is None else Dto(rules.schema)
        self._types = self._dto.fields if self._dto else {}
        self._formats = [(name, converter(each, rules.currency_decimals)) for name, each in rules.formatted]
        self._required = self._dto.required if self._dto else []
        # Each field that a record must have, and why.
        self.needed = dict.fromkeys(rules.service_fields, "the online service needs it")
        self.needed |= dict.fromkeys(self._required, "the DTO requires it")
        for role in ("amount_field", "sequence_key"):
            if name := getattr(rules, role):
                self.needed[name] = f"it is the job's {role}"
        self.needed |= dict.fromkeys(rules.id_fields, "it is the job's id_field")
        self.needed |= rules.needed
        self.names = Names([*self.needed, *self._types])
        self.readers: dict[str, Reader] = {}
        # For the readers of numbers: what they make of digits that need no reading.
        self._plain_numbers: dict[str, tuple[NumberReader, Reader]] = {}
        self._blankable = [name for name, kind in self._types.items() if self._minds_blank(name, kind)]
        self._blankable += [name for name in self._required if name not in self._types]

    def choose_readers(self, reading: Reading, *, point_is_usual: bool) -> None:
        for name in sorted(self.names.known):
            numbers = NumberReader(reading.decimal_separator, point_is_usual=point_is_usual)
            reader = _reader(self._types.get(name), numbers, DateReader(reading.date_order))
            if reader is None and name == self._rules.amount_field:
                reader = numbers.digits  # Still text, but the service gets the number that was summed.
            if reader:
                self.readers[name] = reader
            if reader in (numbers.digits, numbers.decimal):
                self._plain_numbers[name] = numbers, str if reader == numbers.digits else Decimal

    def has_columns(self, columns: Sequence[str], line: int | None, faults: Faults) -> bool:
        missing = [name for name in self.needed if name not in columns]
        for name in missing:
            found = quoted(", ".join(columns))
            faults.add(f"the header has no such column, and {self.needed[name]}; it has {found}", line, name)
        return not missing

    def is_text(self, name: str) -> bool:
        """Whether the DTO types the field, so that a stored number is to be read as a cell would be."""
        return name in self._types and bool(self._types[name].types)

    def omitted_when_null(self, columns: Sequence[str]) -> list[str]:
        """The columns whose null means that the field is left out, which typed columns cannot say."""
        return [name for name in columns if self.is_text(name) and "null" not in self._types[name].types]

    def type_and_check(self, batch: Sequence[Record]) -> Found:
        """Changes the values in place, and returns the first fault of each field."""
        found: Found = defaultdict(dict)
        records = [values for _, values, _ in batch]
        for name in self._blankable:
            if not ((texts := texts_of(records, name)) and all(map(str.strip, texts))):
                self._read_blanks(name, batch, found)
        for name in self.identifiers:
            check_identifiers(name, records, found)
        for name in self.readers:
            self._read(name, records, found)
        for at, (_, values, exact) in enumerate(batch):
            if exact is not None:  # A table's header has been checked instead.
                for name in self.needed:
                    if name not in values:
                        found[at][name] = f"is missing, and {self.needed[name]}"
        for name in self._rules.path_fields:
            check_path_parts(name, records, found)
        if self._rules.currency:
            check_currency(self._rules.currency, records, found)
        if self._rules.currency_decimals is not None:
            check_decimals(self._rules, records, found)
        for name, convert in self._formats:
            check_format(name, convert, records, found)
        if self._dto:
            check_schema(self._dto, records, found)
        return found

    def _read(self, name: str, records: Records, found: Found) -> None:
        numbers, make = self._plain_numbers.get(name, (None, str))
        if numbers and (texts := texts_of(records, name)) and numbers.are_plain(texts):
            for values, number in zip(records, map(make, texts), strict=True):
                values[name] = number
            return
        read = self.readers[name]
        for at, values in enumerate(records):
            if isinstance(cell := values.get(name), str):
                try:
                    values[name] = read(cell)
                except ValueError as error:
                    found[at][name] = error if cell.strip() else "is empty"
                    values[name] = str(cell)  # The validator takes no subclass.

    def _minds_blank(self, name: str, kind: FieldType) -> bool:
        return name in self._required or "null" in kind.types or not kind.is_free_text

    def _read_blanks(self, name: str, batch: Sequence[Record], found: Found) -> None:
        may_be_null = name in self._types and "null" in self._types[name].types
        for at, (_, values, exact) in enumerate(batch):
            if exact is None and name in values and not values[name].strip():
                if may_be_null:
                    values[name] = None
                    continue
                del values[name]
                if name in self.needed:
                    found[at][name] = f"is empty, and {self.needed[name]}"


def _reader(kind: FieldType | None, numbers: NumberReader, dates: DateReader) -> Reader | None:
    if kind is None:
        return None
    if not kind.types or "string" in kind.types:
        by_format: dict[str | None, Reader] = {"date": dates.date, "date-time": dates.moment}
        return (by_format | {"decimal": numbers.digits}).get(kind.format)
    by_type: dict[str, Reader] = {"number": numbers.decimal, "integer": numbers.integer}
    by_type |= {"boolean": _boolean, "object": _json, "array": _json}
    return next((reader for name, reader in by_type.items() if name in kind.types), None)


def _boolean(cell: str) -> bool:
    if (value := _BOOLEANS.get(cell.strip().lower())) is None:
        raise ValueError(f"{quoted(cell)} is not true or false, yes or no, 1 or 0")
    return value


def _json(cell: str) -> object:
    try:
        return parse_value(cell)
    except ValueError as error:
        raise ValueError(f"{quoted(cell)} is not a JSON object or array: {error}") from None
