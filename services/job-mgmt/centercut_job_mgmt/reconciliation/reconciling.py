"""Compares, settles what is listed if asked to, and says whether the books agree."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import BinaryIO

from asyncpg import Record

from centercut_job_mgmt.intake.registration import bulk_work
from centercut_job_mgmt.parsing.messages import Summary
from centercut_job_mgmt.reconciliation.comparison import Comparison
from centercut_job_mgmt.reconciliation.matches import Match
from centercut_job_mgmt.reconciliation.other_files import mark_ambiguous
from centercut_shared.contracts.problems import Conflict, NotFound, ProblemCode
from centercut_shared.contracts.reconciliation import Finding, ReconcileOptions, Reconciliation
from centercut_shared.ledger.resolve import confirm_doubts, confirm_listed
from centercut_shared.ledger.touched import Survey
from centercut_shared.platform.audit import audit
from centercut_shared.platform.conditions import Condition, Previewed
from centercut_shared.platform.database import Database, Queryable, load_queries

SQL = load_queries(__file__)
_SETTLED = (
    (Finding.IN_DOUBT_LISTED, "in_doubt", confirm_doubts),
    (Finding.LISTED_NOT_SUCCEEDED, "pending", confirm_listed),
)


async def read_acceptance(db: Queryable, job_id: str, acceptance_no: int) -> Record:
    acceptance = await db.fetchrow(SQL["acceptance"], job_id, acceptance_no)
    if acceptance is None:
        raise NotFound(f"Job {job_id} has no acceptance {acceptance_no}.")
    if acceptance["purged_at"]:
        raise Conflict(
            ProblemCode.PURGED,
            f"Acceptance {acceptance_no} of job {job_id} has been purged: its records are gone.",
        )
    return acceptance


@dataclass(frozen=True)
class Statement:
    options: ReconcileOptions
    matches: list[Match]
    summary: Summary
    rows: BinaryIO
    # Of the days `since` and `until`.
    zone: tzinfo


async def reconcile(
    db: Database, acceptance: Record, statement: Statement, actor: str, if_match: str | None
) -> Reconciliation:
    options, settled, preview = statement.options, 0, None
    async with bulk_work, db.transaction(idle_s=30) as transaction:
        comparison = Comparison(transaction, statement.matches)
        await comparison.make(acceptance["id"], statement.rows, with_amounts=options.amount is not None)
        shared_with = await mark_ambiguous(comparison, acceptance["id"], options, statement.zone)
        # Again, so that a purge under way cannot pass for an acceptance with nothing to find.
        await read_acceptance(transaction, acceptance["job_id"], acceptance["acceptance_no"])
        counts = await comparison.counts()
        items = {
            each: await comparison.items(each, options.limit) if counts[each] else [] for each in Finding
        }
        # Last, since it locks the execution.
        if options.apply or options.dry_run:
            await transaction.execute("SAVEPOINT compared")
            try:
                settled = await _settle(
                    comparison, acceptance, statement, actor, Condition(options.dry_run, if_match)
                )
            except Previewed as previewed:
                await transaction.execute("ROLLBACK TO compared")
                preview = previewed.preview
    differences = sum(counts.values()) - counts[Finding.NOT_IN_ACCEPTANCE]
    return Reconciliation(
        agrees=differences == settled,
        records=acceptance["total"],
        statement_rows=statement.summary.records,
        amounts_compared=options.amount is not None,
        settled=settled,
        shared_with=shared_with,
        counts=counts,
        items=items,
        preview=preview,
    )


async def _settle(
    comparison: Comparison, acceptance: Record, statement: Statement, actor: str, condition: Condition
) -> int:
    transaction, options, settled = comparison.transaction, statement.options, 0
    survey = Survey(transaction)
    note = f"Listed in the service's statement, matched by {', '.join(options.match)}."
    for finding, state, confirm in _SETTLED:
        for execution_id, seqs in sorted((await comparison.seqs_by_round(finding, state)).items()):
            confirmed = await confirm(transaction, execution_id, seqs, actor, note)
            settled += len(confirmed)
            if condition.is_set:
                await survey.add_picked("resolve", execution_id, state, confirmed)
    condition.hold_to(survey.preview())
    if settled:
        target = f"jobs/{acceptance['job_id']}/acceptances/{acceptance['acceptance_no']}"
        facts = options.model_dump(mode="json", include={"match", "amount", "since", "until"})
        facts |= {"statement_rows": statement.summary.records, "settled": settled}
        await audit(transaction, actor, "reconcile", target, after=facts)
    return settled
