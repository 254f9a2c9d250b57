"""One trace from the caller to the service, as a collector decodes it with the official protobuf package."""

import secrets

import pytest
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider

from centercut import Client
from tests.harness.receiver import Receiver
from tests.harness.waiting import until

MARK, RECORDS = "markedRecord", 400


class Collector(Receiver):
    def __init__(self):
        super().__init__()
        self.spans = []

    async def _handle(self, request):
        for resource in ExportTraceServiceRequest.FromString(await request.read()).resource_spans:
            self.spans += [span for scope in resource.scope_spans for span in scope.spans]
        return web.Response()

    def named(self, name):
        return [span for span in self.spans if span.name == name]


@pytest.fixture
def collector():
    with Collector() as running:
        yield running


def test_a_trace_goes_from_the_caller_through_the_execution_to_the_service(new_system, collector, receiver):
    env = {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": "100"}
    env |= {"OTEL_TRACES_SAMPLER": "parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.25"}
    system = new_system(nodes=1, env=env)
    job = system.define(receiver.url + "?account={account}")
    records = [{"n": n, "account": MARK} for n in range(1, RECORDS + 1)]

    with (
        Client(system.url, system.token) as client,
        TracerProvider().get_tracer("a").start_as_current_span("task") as task,
    ):
        client.submit(job, records, key="k", wait=True)
        list(client.items("/results/records", job_id=job, field="account", value=MARK))
    passed_on = {
        call.headers["traceparent"]: call.n for call in receiver.calls if "traceparent" in call.headers
    }
    until(lambda: len(collector.named("POST")) == len(passed_on) and collector.named("GET /results/records"))
    (execution,) = until(lambda: collector.named(f"execution {job}"))

    trace = f"{task.context.trace_id:032x}"
    assert {span.trace_id.hex() for span in collector.spans} == {trace}
    assert execution.parent_span_id.hex() == f"{task.context.span_id:016x}"
    assert 40 < len(passed_on) < 200
    for call in collector.named("POST"):
        (seq,) = (one.value.int_value for one in call.attributes if one.key == "centercut.record")
        (header,) = (one for one in passed_on if one.startswith(f"00-{trace}-{call.span_id.hex()}-"))
        assert (call.parent_span_id, passed_on[header]) == (execution.span_id, seq)
    assert MARK not in str(collector.spans)

    # A run passes its starter's trace on to its steps, and an unsampled caller gets no span.
    for n, flags in enumerate(("00", "01")):
        other = secrets.token_hex(16)
        system.register(job, [{"n": 1000 + n, "account": "a"}])
        run = system.post(
            "/runs", {"target": f"job:{job}"}, headers={"traceparent": f"00-{other}-{'1' * 16}-{flags}"}
        )
        assert system.get(f"/runs/{run['id']}", wait=60)["status"] == "succeeded"
    until(lambda: collector.named(f"execution {job}")[-1].trace_id.hex() == other)
    assert len(collector.named(f"execution {job}")) == 2


def test_without_an_endpoint_the_service_gets_no_traceparent(system, receiver):
    job = system.define(receiver.url)
    system.register(job, [{"n": 1}])
    system.wait(
        system.post("/executions", {"job_id": job}, headers={"traceparent": f"00-{'1' * 32}-{'1' * 16}-01"})[
            "id"
        ]
    )

    assert "traceparent" not in receiver.calls[0].headers
