"""Sets the statement beside the ledger, in temporary tables. PostgreSQL sorts both, on disk if need be."""

from dataclasses import dataclass
from datetime import date, datetime, time, tzinfo
from typing import Any, BinaryIO

from asyncpg import Record

from centercut_job_mgmt.parsing.dto import Dto, FieldType
from centercut_job_mgmt.parsing.messages import Rules
from centercut_shared.contracts.problems import Invalid
from centercut_shared.contracts.reconciliation import Finding, Item, ReconcileOptions
from centercut_shared.ledger import records
from centercut_shared.ledger.lookup import column_named, require_column
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, load_queries

_NUMBER = {"type": ["number", "null"]}
_TEXT = FieldType(frozenset(), None, is_free_text=True)


@dataclass(frozen=True)
class MatchedField:
    """A field of the records, and the statement's column that stands for it."""

    field: str
    column: str
    is_number: bool
    # Has the parser respell the column, as it did the field: 1.234,50, or 4 March 2026.
    schema: dict[str, Any] | None


def matches_of(options: ReconcileOptions, acceptance: Record) -> list[MatchedField]:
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
        matches.append(
            MatchedField(field, column or field, schema is _NUMBER or "integer" in kind.types, schema)
        )
    return matches


def statement_rules(matches: list[MatchedField], amount_column: str | None, acceptance: Record) -> Rules:
    """What the parser asks of a statement. The job's rules do not apply: it also lists others' postings."""
    if amount_column and acceptance["amount_field"] is None:
        raise Invalid.field("amount", "needs an acceptance whose job had an amount_field")
    columns = {match.column: "match names it" for match in matches}
    if amount_column:
        columns[amount_column] = "amount names it"
    typed = {match.column: match.schema for match in matches if match.schema}
    return Rules(amount_field=amount_column, needed=columns, schema={"properties": typed} if typed else None)


SQL = load_queries(__file__)
# Between the values of a match: ASCII's unit separator.
SEPARATOR = "\x1f"
_SHOWN_CHARACTERS = 300


@dataclass(frozen=True)
class StatementComparison:
    """A statement beside an acceptance, with the findings. It lasts as long as its transaction."""

    transaction: Connection
    matches: list[MatchedField]

    async def make(self, acceptance_id: int, rows: BinaryIO, *, with_amounts: bool) -> None:
        """Loads the statement's parsed `rows`, and works out every finding."""
        await self.transaction.execute(SQL["prepare"])
        await self.transaction.copy_to_table(
            "statement_rows", source=rows, columns=records.COLUMNS, timeout=BULK_TIMEOUT_S
        )
        rounds = await self.transaction.fetchval(SQL["rounds"], acceptance_id)
        names = [match.field for match in self.matches], [match.column for match in self.matches]
        query = SQL["compare"].format(of_record=self.values_named_in("$3"), of_row=self.values_named_in("$4"))
        blank = SEPARATOR * (len(self.matches) - 1)
        await self.transaction.execute(
            query, acceptance_id, rounds, *names, blank, with_amounts, timeout=BULK_TIMEOUT_S
        )

    async def counts(self) -> dict[Finding, int]:
        rows = await self.transaction.fetch(SQL["counts"], timeout=BULK_TIMEOUT_S)
        return dict.fromkeys(Finding, 0) | {Finding(row["finding"]): row["count"] for row in rows}

    async def items(self, finding: Finding, limit: int) -> list[Item]:
        shown = finding, limit, _SHOWN_CHARACTERS
        rows = await self.transaction.fetch(SQL["items"], *shown, timeout=BULK_TIMEOUT_S)
        return [self._item(row) for row in rows]

    async def seqs_by_round(self, finding: Finding, state: str) -> dict[int, list[int]]:
        rows = await self.transaction.fetch(SQL["seqs_by_round"], finding, state, timeout=BULK_TIMEOUT_S)
        return {row["execution_id"]: row["seqs"] for row in rows}

    def values_named_in(self, parameter: str) -> str:
        """SQL for a body's match. The names stay parameters."""
        parts = []
        for position, match in enumerate(self.matches, 1):
            text = f"field_text(body, ({parameter}::text[])[{position}])"
            parts.append(f"number_text({text})" if match.is_number else text)
        return f" || chr({ord(SEPARATOR)}) || ".join(parts)

    def _item(self, row: Record) -> Item:
        values = zip((match.field for match in self.matches), row["match"].split(SEPARATOR), strict=False)
        return Item.model_validate({**row, "match": dict(values)})


_GISTS = {
    "gist_of_match": SQL["gist"].format(text=f"split_part(match, chr({ord(SEPARATOR)}), 1)"),
    "gist_of_body": SQL["gist"].format(text="split_part(body, $5, 2)"),
}


async def flag_ambiguous(
    comparison: StatementComparison, acceptance_id: int, options: ReconcileOptions, zone: tzinfo
) -> list[int]:
    """Makes a finding `ambiguous` where its row could be from another of the job's files.

    Such a row proves nothing about this acceptance. Returns the numbers of those other acceptances.
    """
    transaction, fields = comparison.transaction, [match.field for match in comparison.matches]
    period = _moment(options.since, time.min, zone), _moment(options.until, time.max, zone)
    # Such as the file's processing date, given for the day on which it ran.
    if await transaction.fetchval(SQL["ran_at_other_times"], acceptance_id, *period):
        message = (
            "leaves out every day on which this acceptance ran, so the statement has none of its records"
        )
        raise Invalid.field("since" if options.since else "until", message)
    # Books that agree are spared the reading of the job's history.
    if not await transaction.fetchval(SQL["any_rests_on_a_row"], timeout=BULK_TIMEOUT_S):
        return []
    query, numbers = (
        SQL["flag_shared"].format(of_record=comparison.values_named_in("$4"), **_GISTS),
        set[int](),
    )
    for other in await transaction.fetch(SQL["other_rounds"], acceptance_id, fields, *period):
        names = [column_named(field, other["columns"]) for field in fields]
        which = other["id"], other["is_active"], other["is_purged"], names, f'"{names[0]}":'
        if all(names) and await transaction.fetchval(query, *which, timeout=BULK_TIMEOUT_S):
            numbers.add(other["acceptance_no"])
    return sorted(numbers)


def _moment(day: date | None, at: time, zone: tzinfo) -> datetime | None:
    return datetime.combine(day, at, zone) if day else None
