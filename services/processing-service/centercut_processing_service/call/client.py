"""Makes an execution's requests to its online service."""

from collections.abc import Awaitable
from datetime import date
from uuid import UUID

from centercut_processing_service.call.batches import BatchJudge, Verdicts
from centercut_processing_service.call.inquiries import Inquiries
from centercut_processing_service.call.judge import CallJudge
from centercut_processing_service.call.line import Line
from centercut_processing_service.call.transport import Exchange
from centercut_processing_service.interruptions import Interrupted, broken_by_missing_secret
from centercut_shared.contracts.chunk import Trouble
from centercut_shared.contracts.job import decimals_of
from centercut_shared.contracts.plan import Plan
from centercut_shared.formats.value_formats import NO_CURRENCY
from centercut_shared.platform.secrets import Secrets
from centercut_shared.requests.building import Request, Requests
from centercut_shared.requests.template import Surroundings


class ServiceClient(Line):
    def __init__(
        self, execution_id: int, nonce: UUID, plan: Plan, processing_date: date, currency: str | None
    ) -> None:
        """The date and the currency are the acceptance's."""
        service, secrets = plan.service, Secrets()
        self._method = service.method
        # A random UUID that ends in the record's number.
        self._key_format = f"{str(nonce)[:-8]}%08x" if plan.uuid_keys else f"{nonce.hex}-%d"
        self.judge = CallJudge(service, plan.job, secrets.scrub)
        self._batch_judge = service.batch and BatchJudge(service.batch, self.judge)
        currency = currency or plan.job.currency
        around = Surroundings(secrets.read, processing_date, decimals_of(currency) if currency else None)
        if service.uses_minor_units and around.currency_decimals is None:
            raise Interrupted(Trouble.MISCONFIGURED, f"the online service {NO_CURRENCY}")
        with broken_by_missing_secret():
            self.requests = Requests(service, plan.job, around)
            self.inquiries = Inquiries(
                plan, self.judge, around, self.call, lambda seq: self._key_format % seq
            )
            own = {"x-centercut-job": plan.job_id, "x-centercut-execution": str(execution_id)}
            super().__init__(service, self.requests.fixed_headers | own, secrets)

    def prepare(self, seq: int, record: str) -> Request:
        """The record's request, or its item of a batch. Raises `UnfitRecord`."""
        return self.requests.of(seq, self._key_format % seq, record)

    def send(self, request: Request) -> Awaitable[Exchange]:
        return self.call(self._method, request)

    def verdicts(self, exchange: Exchange, request: Request) -> Verdicts:
        """Raises `Interrupted` if the service took nothing of the call."""
        if self._batch_judge:
            return self._batch_judge.of_exchange(exchange, request)
        return [self.judge.of_exchange(exchange, request.body)], None

    def call(self, method: str, request: Request) -> Awaitable[Exchange]:
        headers = (
            request.headers if request.items else [*request.headers, ("x-centercut-record", str(request.seq))]
        )
        return self.exchange(
            method, request.url, headers, None if method == "GET" else request.body, request.key
        )
