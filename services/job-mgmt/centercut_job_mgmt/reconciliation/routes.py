"""/jobs/{id}/acceptances/{no}/reconcile: compare with a statement, and settle what it proves."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import Annotated, BinaryIO

from asyncpg import Record
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from msgspec.structs import replace

from centercut_job_mgmt.intake.registration import bulk_work
from centercut_job_mgmt.intake.routes import FILE_AS_BODY, AcceptanceNo
from centercut_job_mgmt.intake.upload import parse, reading_of, receive, spool_files, unless_draining
from centercut_job_mgmt.parsing.messages import ParseRequest, Rules
from centercut_job_mgmt.reconciliation import findings
from centercut_job_mgmt.reconciliation.matching import StatementComparison, fitted
from centercut_job_mgmt.reconciliation.settling import settle
from centercut_job_mgmt.reconciliation.terms import MatchedField, columns_to_read, completed
from centercut_shared.contracts.base import JobId
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.problems import Conflict, NotFound, ProblemCode
from centercut_shared.contracts.reconciliation import Finding, ReconcileOptions, Reconciliation
from centercut_shared.lifecycle.locks import lock_acceptance
from centercut_shared.platform.access import Operator
from centercut_shared.platform.audit import audit, audit_reading
from centercut_shared.platform.conditions import Condition, IfMatch, Previewed
from centercut_shared.platform.database import Connection, Database, Queryable, load_queries
from centercut_shared.platform.departments import BY_PATH
from centercut_shared.platform.runtime import CurrentRuntime, Db

SQL = load_queries(__file__)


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


def _path_of(acceptance: Record) -> str:
    return f"jobs/{acceptance['job_id']}/acceptances/{acceptance['acceptance_no']}"


@dataclass(frozen=True)
class Statement:
    """A parsed statement, and what its caller wants done with it."""

    acceptance: Record
    options: ReconcileOptions
    matches: list[MatchedField]
    rows: BinaryIO
    row_count: int
    has_amounts: bool
    # Of the days `since` and `until`.
    zone: tzinfo

    async def reconcile(self, db: Database, actor: str, if_match: str | None) -> Reconciliation:
        acceptance, options, fields = self.acceptance, self.options, [each.field for each in self.matches]
        keeps = not options.dry_run if options.keep is None else options.keep
        async with bulk_work, db.transaction(idle_s=30) as transaction:
            found = await self._compare(transaction)
            kept = await findings.store(transaction, acceptance["id"], fields) if keeps else None
            # The lock comes last. A purge under way must not pass for an acceptance with nothing to find.
            await lock_acceptance(transaction, acceptance["id"], is_patient=True)
            await read_acceptance(transaction, acceptance["job_id"], acceptance["acceptance_no"])
            if options.apply or options.dry_run:
                await self._settle(transaction, found, actor, Condition(options.dry_run, if_match))
            found.items = await findings.first_of_each(transaction, fields, found.counts, options.limit)
            return await findings.complete(transaction, kept, found, actor) if kept else found

    async def _compare(self, transaction: Connection) -> Reconciliation:
        records = self.acceptance["total"]
        comparison = StatementComparison(transaction, self.acceptance["id"], self.matches)
        await comparison.load(self.rows)
        opposite = await comparison.mark_returns(records, is_sign_given=bool(self.options.amount_sign))
        await comparison.judge(with_amounts=self.has_amounts)
        nothing_matched = await comparison.forget_absence_if_nothing_matched()
        shared = await comparison.flag_shared(self.options, self.zone)
        counts = await comparison.counts()
        return Reconciliation(
            agrees=not (nothing_matched or _differences(counts)),
            records=records,
            statement_rows=self.row_count,
            amounts_compared=self.has_amounts,
            nothing_matched=nothing_matched,
            opposite_signs=opposite,
            settled=0,
            shared_with=shared.acceptances,
            shared_with_erased=shared.with_erased,
            counts=counts,
            items={},
        )

    async def _settle(
        self, transaction: Connection, found: Reconciliation, actor: str, condition: Condition
    ) -> None:
        """Adds to `found` what was settled, or for a dry run what would be."""
        note = f"Listed in the service's statement, matched by {', '.join(self.options.match)}."
        await transaction.execute("SAVEPOINT compared")
        try:
            settled = await settle(transaction, actor, note, condition)
        except Previewed as previewed:
            await transaction.execute("ROLLBACK TO compared")
            found.preview = previewed.preview
            return
        if settled:
            found.settled, found.settled_as = settled.total(), dict(settled)
            found.agrees = _differences(found.counts) == found.settled
            facts = self.options.model_dump(mode="json", exclude_defaults=True, exclude={"apply", "limit"})
            facts |= found.model_dump(include={"statement_rows", "settled", "settled_as"})
            await audit(transaction, actor, "reconcile", _path_of(self.acceptance), after=facts)


def _differences(counts: dict[Finding, int]) -> int:
    """A statement may cover more than this acceptance, so rows of no record are none."""
    return sum(counts.values()) - counts[Finding.NOT_IN_ACCEPTANCE]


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
    """The body is the online service's own statement. Only `apply` changes a record."""
    db, max_bytes = runtime.db, runtime.settings.max_upload_bytes
    acceptance = await read_acceptance(db, job_id, acceptance_no)
    usual = Job.to_act_on(acceptance["job"]).statement
    options = completed(options, usual)
    matches = [
        await fitted(db, MatchedField.of(each, acceptance), acceptance["id"]) for each in options.match
    ]
    wanted, reading = columns_to_read(options, matches, acceptance), await reading_of(db, request, options)
    reading = replace(reading, charset=reading.charset or (usual.charset if usual else None))
    async with spool_files() as (upload, rows):
        async with unless_draining(runtime.draining):
            await receive(request, upload, max_bytes)
            summary = await parse(ParseRequest(reading, Rules(), 0, max_bytes, wanted), upload, rows)
        has_amounts, zone = wanted.amount in summary.columns, runtime.settings.time_zone
        statement = Statement(acceptance, options, matches, rows, summary.records, has_amounts, zone)
        found = await statement.reconcile(db, caller.name, if_match)
    if found.preview:
        response.headers["ETag"] = found.preview.etag
    return found


@router.get("/reconciliation")
async def get_reconciliation(
    caller: Operator,
    db: Db,
    job_id: JobId,
    acceptance_no: AcceptanceNo,
    limit: Annotated[int, Query(ge=0, le=20_000, description="Lists this many of each finding.")] = 1000,
) -> Reconciliation:
    """The acceptance's last comparison with a statement, as it was then."""
    acceptance = await read_acceptance(db, job_id, acceptance_no)
    kept = await findings.latest(db, acceptance)
    await audit_reading(db, caller.name, "read", _path_of(acceptance), {"findings": kept["id"]})
    return await findings.shown_again(db, kept, limit)


@router.get(
    "/reconciliation/findings",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/csv": {}}}},
)
async def download_findings(
    caller: Operator, db: Db, job_id: JobId, acceptance_no: AcceptanceNo
) -> StreamingResponse:
    """All findings of the last comparison, as CSV."""
    acceptance = await read_acceptance(db, job_id, acceptance_no)
    kept = await findings.latest(db, acceptance)
    await audit(db, caller.name, "export", _path_of(acceptance), after={"findings": kept["id"]})
    headers = {
        "Content-Disposition": f'attachment; filename="{job_id}-acceptance-{acceptance_no}-findings.csv"',
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(findings.as_csv(db, kept), media_type="text/csv", headers=headers)
