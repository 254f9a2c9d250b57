"""What a job, its online service and its DTO ask of a file."""

from centercut_job_mgmt.parsing.messages import Rules
from centercut_shared.contracts.job import Job, decimals_of
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.problems import NotFound
from centercut_shared.formats.placeholders import url_fields
from centercut_shared.platform.database import Queryable, load_queries

SQL = load_queries(__file__)


async def read_rules(db: Queryable, job_id: str) -> Rules:
    row = await db.fetchrow(SQL["definitions"], job_id)
    if row is None:
        raise NotFound(f"There is no job {job_id}.")
    # A newer release's field may be a check on input.
    job, service = Job.to_act_on(row["job"]), OnlineService.to_act_on(row["service"])
    return Rules(
        sequence_key=job.sequence_key,
        lanes=min(16384, max(1024, 16 * job.threads)),
        amount_field=job.amount_field,
        id_field=job.id_field,
        service_fields=sorted(service.record_fields()),
        path_fields=url_fields(service.url)[0],
        query_fields=url_fields(service.url)[1],
        currency=job.currency,
        currency_decimals=decimals_of(job.currency) if job.currency else None,
        schema=row["dto"],
    )
