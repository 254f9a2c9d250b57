"""What an approver is shown of a file."""

from centercut_job_mgmt.acceptances.approval.case import Case, read_acceptance
from centercut_job_mgmt.acceptances.approval.people import why_not_checker
from centercut_job_mgmt.access.redaction import definition_for
from centercut_job_mgmt.intake.dry_run import first_requests
from centercut_shared.contracts.approval import Review, SampleRecord
from centercut_shared.lifecycle.destination import destination_digest, destination_of
from centercut_shared.platform.access import Caller
from centercut_shared.platform.database import BULK_TIMEOUT_S, Database, load_queries

SQL = load_queries(__file__)
RECORDS_SHOWN = 10
FILES_COMPARED = 5


async def review(db: Database, case: Case, caller: Caller) -> Review:
    acceptance, job_id = case.acceptance, case.acceptance.job_id
    first = await _sample(db, "first", acceptance.execution_id)
    largest = [] if acceptance.amount is None else await _sample(db, "largest", acceptance.execution_id)
    earlier = await db.fetch(SQL["earlier"], job_id, acceptance.acceptance_no, FILES_COMPARED)
    return Review(
        acceptance=acceptance,
        approval=case.approval,
        refusal=await why_not_checker(db, caller, case.approval.registered_by),
        first_records=first,
        largest_records=largest,
        earlier=[await read_acceptance(db, job_id, row["acceptance_no"]) for row in earlier],
        destination=definition_for(caller, destination_of(case.job, case.service)),
        destination_digest=destination_digest(case.job, case.service),
        first_requests=await first_requests(db, caller, job_id, [one.record for one in first[:1]]),
    )


async def _sample(db: Database, query: str, execution_id: int) -> list[SampleRecord]:
    async with db.transaction() as transaction:
        rows = await transaction.fetch(SQL[query], execution_id, RECORDS_SHOWN, timeout=BULK_TIMEOUT_S)
    return [SampleRecord(**row) for row in rows]
