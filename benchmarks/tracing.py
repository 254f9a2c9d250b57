"""Sending with one call in a hundred traced, beside the same system with tracing off; medians of three.

`tracing:20000` sends that many records in each run.
"""

import secrets
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import median
from threading import Thread

from benchmarks import contenders
from benchmarks.rig import rig, verdict
from benchmarks.throughput import REPEATS, THREADS
from tests.harness.postgres import migrated_database
from tests.harness.system import System

LEAST_RATIO = 0.95


class _Collector(BaseHTTPRequestHandler):
    received = 0

    def do_POST(self) -> None:
        _Collector.received += len(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def main(records: str = "200000") -> None:
    collector = ThreadingHTTPServer(("127.0.0.1", 0), _Collector)
    Thread(target=collector.serve_forever, daemon=True).start()
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}",
        "OTEL_TRACES_SAMPLER": "parentbased_traceidratio",
        "OTEL_TRACES_SAMPLER_ARG": "0.01",
        "OTEL_BSP_SCHEDULE_DELAY": "500",
    }
    with (
        rig() as setup,
        System(
            migrated_database(setup.postgres), setup.system.folder, nodes=len(setup.system.nodes), env=env
        ) as traced,
    ):
        # A sampled caller, or only one execution in a hundred would have any span.
        traced.api.headers["traceparent"] = f"00-{secrets.token_hex(16)}-{secrets.token_hex(8)}-01"
        runs = [
            [
                contenders.centercut(system, f"{setup.stub}/0", int(records), threads=THREADS)
                for system in (setup.system, traced)
            ]
            for _ in range(REPEATS)
        ]
    if not _Collector.received:
        raise SystemExit("No span reached the collector.")
    ratio = median(on / off for off, on in runs)
    rates = ", ".join(f"{on:,.0f}/s against {off:,.0f}" for off, on in runs)
    print(f"  at 1%  {ratio:.2f} x ({rates})", verdict(ratio >= LEAST_RATIO, f"{LEAST_RATIO}"))
