"""Checks of a batch of records, a field at a time."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import repeat
from typing import Any, TypeAlias

from centercut_job_mgmt.parsing.dto import Dto
from centercut_job_mgmt.parsing.faults import quoted
from centercut_job_mgmt.parsing.messages import Rules

Records: TypeAlias = Sequence[dict[str, Any]]
# The faults of each field, by the record's place in its batch. It makes the entries that are asked for.
Found: TypeAlias = dict[int, dict[str | None, str]]

HALF_A_PAIR = "holds half of a surrogate pair, which is no character"

# How a spreadsheet writes a long number. Without the plus, it may be a hexadecimal id.
_in_exponent = re.compile(r"\s*-?\d+(?:[.,]\d+)?[eE]\+\d+\s*").fullmatch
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
    """Of the records that have no other fault."""
    name, allowed = rules.amount_field, rules.currency_decimals or 0
    for at, values in enumerate(records):
        if name and at not in found and _is_finer(amount := values[name], allowed):
            found[at][name] = f"{quoted(amount)} has more decimals than {rules.currency}, which has {allowed}"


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
