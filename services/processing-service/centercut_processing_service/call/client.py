"""Makes an execution's requests to its online service."""

from collections.abc import Awaitable, Callable
from datetime import date
from uuid import UUID

from centercut_processing_service.call.inquiries import Inquiries
from centercut_processing_service.call.judge import CallJudge
from centercut_processing_service.call.line import Line
from centercut_processing_service.call.transport import Exchange, NoConnection
from centercut_processing_service.interruptions import Interrupted, broken_by_missing_secret
from centercut_shared.contracts.chunk import Trouble
from centercut_shared.contracts.job import decimals_of
from centercut_shared.contracts.plan import Plan
from centercut_shared.contracts.replies import Verdict
from centercut_shared.formats.value_formats import NO_CURRENCY
from centercut_shared.platform.secrets import Secrets
from centercut_shared.replies.content import Reply
from centercut_shared.requests.building import Request, Requests, UrlTemplate, values_of
from centercut_shared.requests.template import Surroundings, UnfitRecord, Values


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
        self._keeper = self.judge.keeper
        currency = currency or plan.job.currency
        around = Surroundings(secrets.read, processing_date, decimals_of(currency) if currency else None)
        if service.uses_minor_units and around.currency_decimals is None:
            raise Interrupted(Trouble.MISCONFIGURED, f"the online service {NO_CURRENCY}")
        with broken_by_missing_secret():
            self._requests = Requests(service, plan.job, around)
            if service.inquiry_url:
                self._inquiry_url = UrlTemplate(service.inquiry_url, around)
                self._inquiries = Inquiries(service, self.judge, around)
            own = {"x-centercut-job": plan.job_id, "x-centercut-execution": str(execution_id)}
            super().__init__(service, self._requests.fixed_headers | own, secrets)

    def prepare(self, seq: int, record: str) -> Request:
        """Raises `UnfitRecord`."""
        return self._requests.of(seq, self._key_format % seq, record)

    def send(self, request: Request) -> Awaitable[Exchange]:
        return self.call(self._method, request)

    async def inquire(
        self, seq: int, record: str, before_each_call: Callable[[], Awaitable[None]]
    ) -> tuple[Verdict, str]:
        """`succeeded` if the service shows that it has the record, and its answer in words."""

        async def ask(values: Values) -> Exchange:
            key, headers = bytes(values[None])[1:-1].decode(), self._requests.headers(values)
            request = Request(seq, key, self._inquiry_url.fill(values), headers, b"")
            await before_each_call()
            return await self.call("GET", request)

        values = values_of(record, self._key_format % seq)
        try:
            answer = await ask(values)
            if not isinstance(answer, Reply):
                lacking = "connection" if isinstance(answer, NoConnection) else "answer"
                return Verdict("in_doubt"), f"no {lacking}: {answer.reason}"
            objection = await self._inquiries.objection(answer, values, ask)
        except UnfitRecord as unfit:
            return Verdict("in_doubt"), str(unfit)
        remark = f" ({objection})" if objection else ""
        text = self._keeper.text(f"HTTP {answer.status}{remark}: {answer.body.decode(errors='replace')}")
        if objection:
            return Verdict("in_doubt"), text
        return Verdict("succeeded", captured=self._keeper.captured(answer)), text

    def call(self, method: str, request: Request) -> Awaitable[Exchange]:
        headers = [*request.headers, ("x-centercut-record", str(request.seq))]
        return self.exchange(
            method, request.url, headers, None if method == "GET" else request.body, request.key
        )
