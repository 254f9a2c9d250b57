"""Sets the statement beside the ledger, in temporary tables. PostgreSQL joins both, on disk if need be."""

from dataclasses import dataclass
from datetime import date, datetime, time, tzinfo
from typing import BinaryIO, NamedTuple

from msgspec.structs import replace

from centercut_job_mgmt.parsing import statement
from centercut_job_mgmt.parsing.faults import LISTED, Fault, Faults
from centercut_job_mgmt.parsing.statement import SEPARATOR, SPACES
from centercut_job_mgmt.reconciliation.terms import MatchedField
from centercut_shared.contracts.problems import Invalid, ProblemCode
from centercut_shared.contracts.reconciliation import Finding, ReconcileOptions
from centercut_shared.ledger.lookup import CAPTURED, column_named
from centercut_shared.platform.database import BULK_TIMEOUT_S, Connection, Database, load_queries

SQL = load_queries(__file__)
_SPACES = " || ".join(f"chr({ord(space)})" for space in SPACES)
_GISTS = {
    "gist_of_match": SQL["gist"].format(text=f"split_part(match, chr({ord(SEPARATOR)}), 1)"),
    "gist_of_body": SQL["gist"].format(text="split_part(body, $5, 2)"),
}
_NOT_LISTED = [
    Finding.IN_DOUBT_NOT_LISTED,
    Finding.ACCEPTED_NOT_LISTED,
    Finding.SUCCEEDED_NOT_LISTED,
    Finding.CORRECTION_DIFFERS,
]


def _value(match: MatchedField, name: str) -> str:
    """SQL for a record's value, spelt as the parser spells the statement's."""
    text = f"btrim(field_text({'captured::text' if match.is_captured else 'body'}, {name}), {_SPACES})"
    if match.key.kind == "words":
        return f'lower({text} COLLATE "C")'
    if match.key.kind not in ("number", "amount"):
        return text
    return f"number_text({text})" if match.key.is_signed else f"ltrim(number_text({text}), '-')"


def _values(matches: list[MatchedField], parameter: str) -> str:
    """SQL for a record's whole match. The names stay parameters."""
    parts = (_value(match, f"({parameter}::text[])[{at}]") for at, match in enumerate(matches, 1))
    return f" || chr({ord(SEPARATOR)}) || ".join(parts)


async def fitted(db: Database, match: MatchedField, acceptance_id: int) -> MatchedField:
    """Adds what the parser must know of the records to spell a column's values as theirs."""
    if match.key.kind not in ("words", "amount"):
        return match
    async with db.transaction() as transaction:
        await transaction.execute(SQL["plan_for_bulk"])
        rounds = await transaction.fetchval(SQL["rounds"], acceptance_id)
        if match.key.kind == "amount":
            # Without its sign, the row of a return finds its record. But +5 and -5 may be two records.
            is_signed = await transaction.fetchval(SQL["has_both_signs"], rounds, timeout=BULK_TIMEOUT_S)
            return MatchedField(match.field, replace(match.key, is_signed=is_signed))
        rounds += await transaction.fetchval(SQL["rounds_of_corrections"], acceptance_id)
        query, name = SQL["lengths"].format(value=_value(match, "$2")), match.field.removeprefix(CAPTURED)
        lengths = await transaction.fetchval(query, rounds, name, timeout=BULK_TIMEOUT_S)
    return MatchedField(match.field, replace(match.key, lengths=lengths))


class Shared(NamedTuple):
    """Whose some rows may be instead: other acceptances', by their numbers, or erased records'."""

    acceptances: list[int]
    with_erased: bool


@dataclass(frozen=True)
class StatementComparison:
    """A statement beside an acceptance. Its table `findings` lasts as long as its transaction."""

    transaction: Connection
    acceptance_id: int
    matches: list[MatchedField]

    async def load(self, rows: BinaryIO) -> None:
        """Pairs the statement's parsed `rows` with the records, and refuses it for a fault in such a row."""
        transaction, matches = self.transaction, self.matches
        await transaction.execute(SQL["plan_for_bulk"])
        await transaction.execute(SQL["prepare"])
        await transaction.copy_to_table(
            "statement_rows", source=rows, columns=statement.COLUMNS, timeout=BULK_TIMEOUT_S
        )
        rounds = await transaction.fetchval(SQL["rounds"], self.acceptance_id)
        names = [match.field.removeprefix(CAPTURED) for match in matches]
        query = SQL["read_ledger"].format(of_record=_values(matches, "$3"))
        await transaction.execute(query, self.acceptance_id, rounds, names, timeout=BULK_TIMEOUT_S)
        if later := await transaction.fetchval(SQL["rounds_of_corrections"], self.acceptance_id):
            query = SQL["read_corrections"].format(of_record=_values(matches, "$3"))
            await transaction.execute(query, self.acceptance_id, later, names, timeout=BULK_TIMEOUT_S)
        await transaction.execute(SQL["group"], timeout=BULK_TIMEOUT_S)
        await transaction.execute(SQL["pair"], SEPARATOR * (len(matches) - 1), timeout=BULK_TIMEOUT_S)
        if any(match.key.kind == "words" for match in matches):
            await transaction.execute(SQL["keep_one_line_a_row"], timeout=BULK_TIMEOUT_S)
        faults = Faults()
        for row in await transaction.fetch(SQL["faults"], LISTED, timeout=BULK_TIMEOUT_S):
            faults.keep(Fault(row["fault"], row["line"]), None)
        if faults.entries:
            refusal = faults.refusal()
            raise Invalid(refusal.detail, refusal.errors, code=ProblemCode.UNREADABLE_FILE)

    async def mark_returns(self, records: int, *, is_sign_given: bool) -> int:
        """Takes rows with their record's opposite sign for returns. Returns how many it had to leave.

        A return lets a later file pay again, so a statement that merely writes all of its amounts the other
        way round must not pass for one full of returns.
        """
        signs = await self.transaction.fetchrow(SQL["signs"], timeout=BULK_TIMEOUT_S)
        assert signs is not None
        same, opposite = signs
        are_returns = opposite < same or (is_sign_given and 2 * opposite <= records)
        if not opposite:
            return 0
        left: int = await self.transaction.fetchval(SQL["mark_returns"], are_returns, timeout=BULK_TIMEOUT_S)
        return left

    async def judge(self, *, with_amounts: bool) -> None:
        by_captured = any(match.is_captured for match in self.matches)
        await self.transaction.execute(SQL["judge"], with_amounts, by_captured, timeout=BULK_TIMEOUT_S)

    async def forget_absence_if_nothing_matched(self) -> bool:
        """With a wrong match every posted record would look unposted, and a person might send it again."""
        return bool(
            await self.transaction.fetchval(SQL["forget_absence"], _NOT_LISTED, timeout=BULK_TIMEOUT_S)
        )

    async def flag_shared(self, options: ReconcileOptions, zone: tzinfo) -> Shared:
        """Makes a finding `ambiguous` where its row could be another file's, or an erased record's.

        Such a row proves nothing about the record that it matches.
        """
        transaction, fields = self.transaction, [match.field for match in self.matches]
        period = _moment(options.since, time.min, zone), _moment(options.until, time.max, zone)
        # Such as the file's processing date, given for the day on which it ran.
        if await transaction.fetchval(SQL["ran_at_other_times"], self.acceptance_id, *period):
            message = "leaves out every day on which this acceptance ran"
            raise Invalid.field(
                "since" if options.since else "until", f"{message}, so the statement has none of its records"
            )
        # Books that agree are spared the reading of the job's history. So is a match by the service's own id.
        sayings = await transaction.fetchval(SQL["sayings"], timeout=BULK_TIMEOUT_S)
        if sayings is None or any(match.is_captured for match in self.matches):
            return Shared([], with_erased=False)
        query, numbers = (
            SQL["flag_shared"].format(of_record=_values(self.matches, "$4"), **_GISTS),
            set[int](),
        )
        others = await transaction.fetch(SQL["other_rounds"], self.acceptance_id, fields, *period, sayings)
        for other in others:
            names = [column_named(field, other["columns"]) for field in fields]
            round_ = other["id"], other["is_active"], other["is_purged"]
            which = *round_, names, f'"{names[0]}":', other["is_before"]
            if all(names) and await transaction.fetchval(query, *which, timeout=BULK_TIMEOUT_S):
                numbers.add(other["acceptance_no"])
        scope = self.acceptance_id, fields, [other["id"] for other in others if not other["is_before"]]
        with_erased = await transaction.fetchval(SQL["flag_erased"], *scope, timeout=BULK_TIMEOUT_S)
        return Shared(sorted(numbers), with_erased)

    async def counts(self) -> dict[Finding, int]:
        found = dict(map(tuple, await self.transaction.fetch(SQL["counts"], timeout=BULK_TIMEOUT_S)))
        return {each: found.get(each, 0) for each in Finding if each.is_always_counted or each in found}


def _moment(day: date | None, at: time, zone: tzinfo) -> datetime | None:
    return datetime.combine(day, at, zone) if day else None
