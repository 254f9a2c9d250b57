"""/jobs/{id}/erase: forgets one person, and leaves the rest of their files as it is."""

from typing import Annotated

from fastapi import APIRouter, Query

from centercut_job_mgmt.intake.registration import COMPARING_IDLE_S
from centercut_job_mgmt.repeats.store import remember_before_purge
from centercut_shared.contracts.base import JobId
from centercut_shared.contracts.erasure import Erasing, Erasure
from centercut_shared.ledger import erasure, finder
from centercut_shared.platform.access import Admin
from centercut_shared.platform.audit import audit, record_numbers
from centercut_shared.platform.departments import BY_PATH, Within
from centercut_shared.platform.runtime import Db

router = APIRouter(prefix="/jobs/{job_id}", tags=["acceptances"], dependencies=[BY_PATH])


@router.post("/erase")
async def erase(
    caller: Admin,
    reach: Within,
    db: Db,
    job_id: JobId,
    wanted: Erasing,
    dry_run: Annotated[bool, Query(description="Change nothing, and only count the records.")] = False,
) -> Erasure:
    """Removes the content, replies, captured values and notes of the finished records that have the value.

    Their corrections go with them. States, totals and hashes stay, so a copy of the file is still refused.
    """
    async with db.transaction(idle_s=COMPARING_IDLE_S) as transaction:
        places = await finder.find_all(transaction, job_id, wanted.field, wanted.value)
        found = await erasure.lock_with_corrections(transaction, job_id, places) if places else []
        copies_in = await erasure.jobs_with_copies(transaction, found)
        if (files := [file for file in found if file["finished"]]) and not dry_run:
            for file in files:
                await remember_before_purge(transaction, job_id, file["id"])
            await erasure.erase(transaction, files)
            await erasure.forget_notes_on_files(transaction, [file["id"] for file in files])
            for file in files:
                # The log outlives this, so it gets the field's name and not the value.
                target = f"jobs/{job_id}/acceptances/{file['acceptance_no']}"
                facts = {"field": wanted.field} | record_numbers(file["finished"])
                await audit(transaction, caller.name, "erase", target, after=facts)
    return Erasure(
        erased=sum(len(file["finished"]) for file in found),
        left=sum(file["left"] for file in found),
        left_in=[file["acceptance_no"] for file in found if file["left"]],
        copies_in=[other for other in copies_in if reach.has(f"job:{other}")],
    )
