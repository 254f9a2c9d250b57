"""A dry run's first records as the requests that would be made of them."""

from centercut_job_mgmt.acceptances.rules import SQL
from centercut_job_mgmt.access.redaction import map_values, without_literals
from centercut_shared.contracts.acceptance import RequestPreview
from centercut_shared.contracts.addresses import literal_credentials
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.platform.access import Caller, Role
from centercut_shared.platform.database import Database
from centercut_shared.requests.building import Requests
from centercut_shared.requests.template import UnfitRecord

# The real keys are drawn at registration.
_SAMPLE_KEY = "00000000-0000-4000-8000-%012x"


async def first_requests(
    db: Database, caller: Caller, job_id: str, records: list[str]
) -> list[RequestPreview]:
    row = await db.fetchrow(SQL["definitions"], job_id)
    assert row is not None
    job, service = Job.to_act_on(row["job"]), OnlineService.to_act_on(row["service"])
    requests = Requests(_as_seen_by(caller, service), job, None)
    token = {"authorization": "Bearer [token]"} if service.oauth2 else {}

    def preview(seq: int, record: str) -> RequestPreview:
        try:
            request = requests.of(seq, _SAMPLE_KEY % seq, record)
        except UnfitRecord as unfit:
            return RequestPreview(seq=seq, method=service.method, fault=f"{unfit.code}: {unfit}")
        headers = requests.fixed_headers | dict(request.headers) | token | {"idempotency-key": request.key}
        body = None if service.method == "GET" else request.body.decode()
        return RequestPreview(seq=seq, method=service.method, url=request.url, headers=headers, body=body)

    return [preview(seq, record) for seq, record in enumerate(records, 1)]


def _as_seen_by(caller: Caller, service: OnlineService) -> OnlineService:
    credentials = {("headers", name) for name in literal_credentials(service.headers)}

    def show(place: tuple[object, ...], value: str) -> str:
        return value if caller.role >= Role.ADMIN and place not in credentials else without_literals(value)

    return service.model_copy(update=map_values({"url": service.url, "headers": service.headers}, show))
