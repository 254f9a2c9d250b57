"""What an upload would do. It makes every check of a registration, and stores no record."""

import asyncio
from datetime import date

import msgspec
from fastapi import Response

from centercut_job_mgmt.access.redaction import for_dry_run
from centercut_job_mgmt.intake.registration import COMPARING_IDLE_S, Registration, amount_of
from centercut_job_mgmt.intake.upload import SQL
from centercut_job_mgmt.parsing.copy_rows import SHOWN_RECORDS
from centercut_job_mgmt.repeats.admission import Admission
from centercut_job_mgmt.repeats.differences import unique_fields
from centercut_shared.contracts.acceptance import DryRun, RequestPreview
from centercut_shared.contracts.job import Job, decimals_of
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.formats.value_formats import NO_CURRENCY
from centercut_shared.platform.access import Caller
from centercut_shared.platform.database import Database
from centercut_shared.requests.building import NextCall, Request, Requests, values_of
from centercut_shared.requests.signing import HmacSigner
from centercut_shared.requests.template import MAX_BYTES, Surroundings, UnfitRecord


async def dry_run(db: Database, caller: Caller, registration: Registration) -> Response:
    """Compares the file as a registration would, and reports a refusal instead of raising it."""
    async with registration.in_turn(db) as upload:
        async with db.transaction(idle_s=COMPARING_IDLE_S) as transaction:
            admission = await Admission.of(transaction, upload)
        is_first = not (upload.rules.id_fields or admission.comparison.recent)
        proposed_ids = await unique_fields(upload) if is_first else []
    kept, refusal = admission.kept.summary, admission.refusal
    copied = admission.overlaps[0] if refusal and admission.overlaps else None
    answer = DryRun(
        processing_date=registration.processing_date,
        records=kept.records,
        amount=amount_of(kept),
        columns=kept.columns,
        first_records=[],
        first_requests=await first_requests(
            db, caller, registration.job_id, kept.first_records, registration.processing_date
        ),
        duplicate_of=copied.acceptance_no if copied else None,
        is_exact_copy=copied is not None and copied.is_exact_copy,
        refusal=refusal.detail if refusal else None,
        refusal_code=refusal.code if refusal else None,
        remedies=list(registration.remedies(refusal)) if refusal else [],
        overlaps=admission.overlaps,
        taken=admission.taken,
        skipped=registration.summary.records - kept.records,
        file_amount=amount_of(registration.summary),
        corrects=admission.corrects,
        changed_after_sending=admission.changed_after_sending,
        rows=admission.rows,
        proposed_match=admission.proposed_match,
        proposed_ids=proposed_ids,
        etag=admission.etag,
    )
    # Encoded here, since the model would round the records' numbers.
    records = {"first_records": [msgspec.Raw(body) for body in kept.first_records[:SHOWN_RECORDS]]}
    content = msgspec.json.encode(answer.model_dump(mode="json") | records)
    return Response(content, media_type="application/json", headers={"ETag": admission.etag})


# The real keys are drawn at registration.
_SAMPLE_KEY = "00000000-0000-4000-8000-%012x"


async def first_requests(
    db: Database, caller: Caller, job_id: str, records: list[str], day: date, currency: str | None = None
) -> list[RequestPreview]:
    """Builds the requests that would be made of these records, as this caller may see them.

    `day` and `currency` are those of their acceptance. The list ends early once it is as large as one
    request may be. Of batches, it has the first.
    """
    row = await db.fetchrow(SQL["definitions"], job_id)
    assert row is not None
    job, service = Job.to_act_on(row["job"]), OnlineService.to_act_on(row["service"])
    around = Surroundings(None, day, decimals_of(code) if (code := currency or job.currency) else None)
    if service.uses_minor_units and around.currency_decimals is None:
        return [RequestPreview(seq=1, method=service.method, fault=f"The online service {NO_CURRENCY}.")]
    requests = Requests(for_dry_run(caller, service), for_dry_run(caller, job), around)

    def preview(request: Request) -> RequestPreview:
        return RequestPreview(
            seq=request.seq,
            records=len(request.items) or 1,
            method=service.method,
            url=request.url,
            headers=requests.fixed_headers | dict(request.headers) | _added_by_node(service, request),
            body=None if service.method == "GET" else request.body.decode(),
        )

    def previews() -> list[RequestPreview]:
        shown, room, call = [], MAX_BYTES, NextCall(service.batch_size, requests.room)
        for seq, record in enumerate(records, 1):
            try:
                item = requests.of(seq, _SAMPLE_KEY % seq, record)
            except UnfitRecord as unfit:
                shown.append(RequestPreview(seq=seq, method=service.method, fault=f"{unfit.code}: {unfit}"))
                continue
            key = job.sequence_key and bytes(values_of(record, "").get(job.sequence_key, b"")).decode()
            if not service.batch:
                shown.append(preview(item))
                if (room := room - len(shown[-1].model_dump_json())) < 0:
                    break
            elif key not in call.keys and call.fits(item) and call.add(item, key):
                break
        return [preview(requests.call_of(call.items)), *shown[:SHOWN_RECORDS]] if call.items else shown

    return await asyncio.to_thread(previews)


def _added_by_node(service: OnlineService, request: Request) -> dict[str, str]:
    """The headers that are made just before a call, with samples in place of what needs a secret."""
    headers = {"idempotency-key": request.key}
    if service.oauth2:
        headers["authorization"] = "Bearer [token]"
    if service.sign and service.sign.aws_sigv4:
        headers["authorization"] = "AWS4-HMAC-SHA256 [signature]"
    elif service.sign:
        headers |= HmacSigner(service.sign, None).headers(
            service.method, request.url, request.body, request.key
        )
    return headers
