"""Gives some of a sampled execution's calls a span, which the online service can go on with."""

from collections.abc import Awaitable

from msgspec.structs import replace
from opentelemetry.trace import SpanKind, StatusCode

from centercut_processing_service.call.client import ServiceClient
from centercut_processing_service.call.transport import Exchange
from centercut_shared.platform import tracing
from centercut_shared.replies.content import Reply
from centercut_shared.requests.building import Request


class TracedCalls:
    def __init__(self, client: ServiceClient, method: str, traceparent: str) -> None:
        self._client = client
        self._method = method
        self._traceparent = traceparent
        self._sampler = tracing.CallSampler()

    def send(self, request: Request) -> Awaitable[Exchange]:
        return self._send_in_span(request) if self._sampler.picks() else self._client.send(request)

    async def _send_in_span(self, request: Request) -> Exchange:
        attributes: dict[str, str | int] = {
            "http.request.method": self._method,
            "centercut.record": request.seq,
        }
        with tracing.span(self._method, self._traceparent, attributes, SpanKind.CLIENT) as span:
            if own := tracing.traceparent_of(span):
                request = replace(request, headers=[*request.headers, ("traceparent", own)])
            exchange = await self._client.send(request)
            if isinstance(exchange, Reply):
                span.set_attribute("http.response.status_code", exchange.status)
            if not isinstance(exchange, Reply) or exchange.status >= 400:
                span.set_status(StatusCode.ERROR)
            return exchange
