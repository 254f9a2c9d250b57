"""The terms of a comparison: the call's options, completed by the job's, and checked against the records."""

from dataclasses import dataclass
from typing import Self

from asyncpg import Record
from pydantic import ValidationError

from centercut_job_mgmt.parsing.dto import Dto, FieldType
from centercut_job_mgmt.parsing.messages import KeyKind, StatementColumns, StatementKey
from centercut_shared.contracts.job import decimals_of
from centercut_shared.contracts.problems import Invalid
from centercut_shared.contracts.reconciliation import SAYINGS, JobStatement, ReconcileOptions
from centercut_shared.ledger.lookup import CAPTURED, require_column

_TEXT = FieldType(frozenset(), None, is_free_text=True)


def completed(options: ReconcileOptions, usual: JobStatement | None) -> ReconcileOptions:
    """The call's own options, and then those of the job's `statement`."""
    given = options.model_dump(exclude_defaults=True)
    defaults = usual.model_dump(exclude_defaults=True, exclude={"charset"}) if usual else {}
    try:
        options = ReconcileOptions.model_validate(defaults | given)
    except ValidationError as error:
        raise Invalid.from_pydantic(error.errors()) from None
    if not options.match:
        raise Invalid.field("match", "must name what tells a record, here or in the job's `statement`")
    if bool(options.status) != any(getattr(options, saying) for saying in SAYINGS):
        raise Invalid.field("status", f"goes together with at least one of {', '.join(SAYINGS)}")
    return options


@dataclass(frozen=True)
class MatchedField:
    """A field of the records, or a captured value, and the statement's column that stands for it."""

    field: str
    key: StatementKey

    @classmethod
    def of(cls, match: str, acceptance: Record) -> Self:
        named, sign, column = (part.strip() for part in match.partition("=" if "=" in match else "~"))
        is_captured = named.startswith(CAPTURED)
        field = named if is_captured else require_column("match", named, acceptance["columns"])
        kind = "words" if sign == "~" else "text" if is_captured else _kind_of(field, acceptance)
        return cls(field, StatementKey(column or field.removeprefix(CAPTURED), kind))

    @property
    def is_captured(self) -> bool:
        return self.field.startswith(CAPTURED)


def _kind_of(field: str, acceptance: Record) -> KeyKind:
    """A statement may spell a number or a date otherwise: 1.234,50, or 4 March 2026."""
    kind = Dto(acceptance["dto"]).fields.get(field, _TEXT) if acceptance["dto"] else _TEXT
    if field == acceptance["amount_field"]:
        return "amount"
    if kind.types & {"number", "integer"} or kind.format == "decimal":
        return "number"
    return "date" if kind.format == "date" else "date-time" if kind.format == "date-time" else "text"


def columns_to_read(
    options: ReconcileOptions, matches: list[MatchedField], acceptance: Record
) -> StatementColumns:
    """What the parser asks of a statement. The job's rules do not apply: it also lists others' postings."""
    needed = {match.key.column: "match names it" for match in matches}
    if options.status:
        needed[options.status] = "status names it"
    if options.amount:
        if acceptance["amount_field"] is None:
            raise Invalid.field("amount", "needs an acceptance whose job had an amount_field")
        needed[options.amount] = "amount names it"
    minor_digits: int | None = 0
    if options.amount_unit == "minor":
        minor_digits = decimals_of(acceptance["currency"] or acceptance["job"].get("currency") or "")
    if minor_digits is None:
        raise Invalid.field("amount_unit", "needs a job with a currency that has a minor unit")
    matched_amounts = (match.key.column for match in matches if match.key.kind == "amount")
    usual_amount = next(matched_amounts, acceptance["amount_field"])
    return StatementColumns(
        keys=[match.key for match in matches],
        needed=needed,
        amount=usual_amount if options.amount is None else options.amount or None,
        is_negative=options.amount_sign == "negative",
        minor_digits=minor_digits,
        status=options.status,
        says={value.strip().casefold(): saying for saying in SAYINGS for value in getattr(options, saying)},
        records_at=options.records_at,
    )
