"""What an upload would do. It makes every check of a registration, and stores no record."""

from typing import BinaryIO

import msgspec
from fastapi import Response

from centercut_job_mgmt.acceptances.first_requests import first_requests
from centercut_job_mgmt.acceptances.registration import COMPARING_IDLE_S, Registration, amount_of
from centercut_shared.contracts.acceptance import DryRun
from centercut_shared.platform.access import Caller
from centercut_shared.platform.database import Database


async def dry_run(db: Database, caller: Caller, registration: Registration, rows: BinaryIO) -> Response:
    async with (
        registration.guarded(db, rows) as guard,
        db.transaction(idle_s=COMPARING_IDLE_S) as transaction,
    ):
        exact_copy, finding = await guard.exact_copy(transaction), await guard.compare(transaction)
        if refusal := exact_copy or finding.refusal:
            await guard.with_remedy(transaction, refusal)
    kept = finding.kept.summary
    answer = DryRun(
        processing_date=registration.processing_date,
        records=kept.records,
        amount=amount_of(kept),
        columns=kept.columns,
        first_records=[],
        first_requests=await first_requests(db, caller, registration.job_id, kept.first_records),
        duplicate_of=refusal.errors[0]["acceptance_no"] if refusal and refusal.errors else None,
        is_exact_copy=exact_copy is not None,
        refusal=refusal.detail if refusal else None,
        refusal_code=refusal.code if refusal else None,
        remedies=list(refusal.remedies) if refusal else [],
        overlaps=finding.overlaps,
        taken=finding.taken,
        skipped=registration.summary.records - kept.records,
        file_amount=amount_of(registration.summary),
        corrects=finding.corrects,
    )
    # Encoded here, since the model would round the records' numbers.
    records = {"first_records": [msgspec.Raw(body) for body in kept.first_records]}
    return Response(
        msgspec.json.encode(answer.model_dump(mode="json") | records), media_type="application/json"
    )
