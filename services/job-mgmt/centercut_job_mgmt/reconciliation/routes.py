"""/jobs/{id}/acceptances/{no}/reconcile: compare with a statement, and settle what it lists."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import Annotated, BinaryIO

from asyncpg import Record
from fastapi import APIRouter, Query, Request, Response

from centercut_job_mgmt.intake.registration import bulk_work
from centercut_job_mgmt.intake.routes import FILE_AS_BODY, AcceptanceNo
from centercut_job_mgmt.intake.upload import parse, reading_of, receive, spool_files, unless_draining
from centercut_job_mgmt.parsing.messages import ParseRequest, Summary
from centercut_job_mgmt.reconciliation.comparison import (
    MatchedField,
    StatementComparison,
    flag_ambiguous,
    matches_of,
    statement_rules,
)
from centercut_shared.contracts.base import JobId
from centercut_shared.contracts.problems import Conflict, NotFound, ProblemCode
from centercut_shared.contracts.reconciliation import Finding, ReconcileOptions, Reconciliation
from centercut_shared.ledger.resolve import confirm_doubts, confirm_listed
from centercut_shared.ledger.touched import Survey
from centercut_shared.platform.access import Operator
from centercut_shared.platform.audit import audit
from centercut_shared.platform.conditions import Condition, IfMatch, Previewed
from centercut_shared.platform.database import Database, Queryable, load_queries
from centercut_shared.platform.departments import BY_PATH
from centercut_shared.platform.runtime import CurrentRuntime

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
    matches: list[MatchedField]
    summary: Summary
    rows: BinaryIO
    # Of the days `since` and `until`.
    zone: tzinfo


async def compare_and_settle(
    db: Database, acceptance: Record, statement: Statement, actor: str, if_match: str | None
) -> Reconciliation:
    """Compares, settles what is listed if asked to, and says whether the books agree."""
    options, settled, preview = statement.options, 0, None
    async with bulk_work, db.transaction(idle_s=30) as transaction:
        comparison = StatementComparison(transaction, statement.matches)
        await comparison.make(acceptance["id"], statement.rows, with_amounts=options.amount is not None)
        shared_with = await flag_ambiguous(comparison, acceptance["id"], options, statement.zone)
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
    comparison: StatementComparison,
    acceptance: Record,
    statement: Statement,
    actor: str,
    condition: Condition,
) -> int:
    """Sets the listed records to succeeded, and returns how many."""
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


router = APIRouter(
    prefix="/jobs/{job_id}/acceptances/{acceptance_no}", tags=["acceptances"], dependencies=[BY_PATH]
)


@router.post(
    "/reconcile",
    openapi_extra=FILE_AS_BODY,
    max_body_size=2**63,  # Lifts the limit for documents; `receive` applies the configured one.
)
async def reconcile(
    caller: Operator,
    runtime: CurrentRuntime,
    job_id: JobId,
    acceptance_no: AcceptanceNo,
    options: Annotated[ReconcileOptions, Query()],
    request: Request,
    response: Response,
    if_match: IfMatch = None,
) -> Reconciliation:
    """The body is the online service's own statement. Only `apply` changes anything."""
    db, max_bytes = runtime.db, runtime.settings.max_upload_bytes
    acceptance = await read_acceptance(db, job_id, acceptance_no)
    matches = matches_of(options, acceptance)
    rules, reading = (
        statement_rules(matches, options.amount, acceptance),
        await reading_of(db, request, options),
    )
    async with spool_files() as (upload, rows):
        async with unless_draining(runtime.draining):
            await receive(request, upload, max_bytes)
            summary = await parse(ParseRequest(reading, rules, 0, max_bytes), upload, rows)
        statement = Statement(options, matches, summary, rows, runtime.settings.time_zone)
        found = await compare_and_settle(db, acceptance, statement, caller.name, if_match)
    if found.preview:
        response.headers["ETag"] = found.preview.etag
    return found
