"""Traces by OpenTelemetry, where the usual `OTEL_*` variables name an endpoint.

There are three kinds of span: a call to the API, an execution, and a call to an online service. None has a
URL or an error's text, since those may hold a record's values.
"""

import os
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass

from opentelemetry.trace import NoOpTracer, Span, SpanKind, StatusCode, Tracer, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

_PROPAGATOR = TraceContextTextMapPropagator()
_MOST_LENGTH = 256
_tracer: Tracer = NoOpTracer()

# The `traceparent` of the API call that is being served, while tracing is on.
of_caller: ContextVar[str | None] = ContextVar("traceparent", default=None)


def is_wanted() -> bool:
    exporter = os.environ.get("OTEL_TRACES_EXPORTER")
    endpoints = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
    return "otlp" in exporter if exporter else any(map(os.environ.get, endpoints))


@contextmanager
def exporting() -> Iterator[None]:
    """Sends this process's spans by OTLP over HTTP, and at its end those that still wait."""
    # Here, since the SDK and protobuf would lengthen every start.
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    global _tracer
    resource = Resource.create({"service.name": "centercut"}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    _tracer = provider.get_tracer("centercut")
    try:
        yield
    finally:
        provider.shutdown()


@contextmanager
def span(
    name: str,
    traceparent: str | None,
    attributes: Mapping[str, str | int],
    kind: SpanKind = SpanKind.INTERNAL,
) -> Iterator[Span]:
    """A span under that `traceparent`, or else a new trace's root. Of an error it keeps only the type."""
    parent = _PROPAGATOR.extract({"traceparent": traceparent} if traceparent else {})
    begun = _tracer.start_span(name, parent, kind, attributes)
    try:
        yield begun
    except Exception as error:
        begun.set_status(StatusCode.ERROR, type(error).__name__)
        raise
    finally:
        begun.end()


def traceparent_of(own: Span) -> str | None:
    """What its children go by. None if it is not sampled, so that they cost nothing."""
    carrier: dict[str, str] = {}
    if own.is_recording():
        _PROPAGATOR.inject(carrier, set_span_in_context(own))
    return carrier.get("traceparent")


class CallSampler:
    """Picks the calls of a sampled execution that get a span.

    OpenTelemetry decides for a whole trace, which here may have millions of calls. So the ratio of the
    usual variables is applied to each call as well.
    """

    def __init__(self) -> None:
        self._share = 1.0
        if os.environ.get("OTEL_TRACES_SAMPLER", "").lower().endswith("traceidratio"):
            # As the SDK does, which has warned of it.
            with suppress(ValueError):
                self._share = float(os.environ.get("OTEL_TRACES_SAMPLER_ARG", 1))

    def picks(self) -> bool:
        return random.random() < self._share


@dataclass
class TracedApi:
    """Gives a span to each API call that comes with a `traceparent`."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        traceparent = Headers(scope=scope).get("traceparent") if scope["type"] == "http" else None
        if traceparent is None:
            return await self.app(scope, receive, send)
        token = of_caller.set(traceparent[:_MOST_LENGTH])
        with span(scope["method"], traceparent, {}, SpanKind.SERVER) as call:
            try:
                return await self.app(scope, receive, send)
            finally:
                call.update_name(f"{scope['method']} {getattr(scope.get('route'), 'path', '')}")
                of_caller.reset(token)
