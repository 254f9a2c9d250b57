"""A node's client for an online service, with no database or process around it."""

from datetime import date
from uuid import uuid4

from centercut_processing_service.call.client import ServiceClient
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.online_service import OnlineService
from centercut_shared.contracts.plan import Plan


def client_for(service, **job):
    job = Job(name="test", online_service="test", **job)
    service = OnlineService.model_validate({"url": "http://localhost/"} | service)
    plan = Plan(job_id="J", round_no=1, by_key=False, job=job, service=service, uuid_keys=True)
    return ServiceClient(1, uuid4(), plan, date(2027, 1, 31), job.currency)
