"""Which of a record's fields stand for which of the statement's columns, and how those are read."""

from dataclasses import dataclass
from typing import Any

from asyncpg import Record

from centercut_job_mgmt.parsing.dto import Dto, FieldType
from centercut_job_mgmt.parsing.messages import Rules
from centercut_shared.contracts.problems import Invalid
from centercut_shared.contracts.reconciliation import ReconcileOptions
from centercut_shared.ledger.lookup import require_column

_NUMBER = {"type": ["number", "null"]}
_TEXT = FieldType(frozenset(), None, is_free_text=True)


@dataclass(frozen=True)
class Match:
    field: str
    column: str
    is_number: bool
    # Has the intake respell the column, as it did the field: 1.234,50, or 4 March 2026.
    schema: dict[str, Any] | None


def matches_of(options: ReconcileOptions, acceptance: Record) -> list[Match]:
    types = Dto(acceptance["dto"]).fields if acceptance["dto"] else {}
    matches = []
    for pair in options.match:
        named, _, column = (part.strip() for part in pair.partition("="))
        field = require_column("match", named, acceptance["columns"])
        kind = types.get(field, _TEXT)
        schema: dict[str, Any] | None = None
        if field == acceptance["amount_field"] or "number" in kind.types or kind.format == "decimal":
            schema = _NUMBER
        elif kind.format in ("date", "date-time"):
            schema = {"type": ["string", "null"], "format": kind.format}
        matches.append(Match(field, column or field, schema is _NUMBER or "integer" in kind.types, schema))
    return matches


def statement_rules(matches: list[Match], amount_column: str | None, acceptance: Record) -> Rules:
    """None of the job's own rules apply: a statement also holds what others have posted."""
    if amount_column and acceptance["amount_field"] is None:
        raise Invalid.field("amount", "needs an acceptance whose job had an amount_field")
    columns = {match.column: "match names it" for match in matches}
    if amount_column:
        columns[amount_column] = "amount names it"
    typed = {match.column: match.schema for match in matches if match.schema}
    return Rules(amount_field=amount_column, needed=columns, schema={"properties": typed} if typed else None)
