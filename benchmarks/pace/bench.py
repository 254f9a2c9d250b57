"""Runs contenders against services for a set time, side by side as far as two cores allow."""

import itertools
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field

from benchmarks import contenders
from benchmarks.pace.nginx import Nginx
from benchmarks.pace.stub import Stub
from benchmarks.rig import Rig, rig
from tests.pace.services import slowdown

# Calls a second that run at once. More would make the machine, and not the service, set the pace:
# calls that are spread out each need a commit of their own, and cost several times what a full run's do.
_MOST_LOAD = 1500


@dataclass
class Run:
    # adaptive, fixed or botocore
    contender: str
    traits: dict
    threads: int
    # The calls a second that it can reach.
    load: float
    nginx_rate: int | None = None
    log: dict = field(default_factory=dict)
    seconds: float = 0

    def rate(self, start: float, end: float) -> float:
        return sum(start <= at < end and status == 200 for at, status, _ in self.log["calls"]) / (end - start)

    def refused(self, start: float, end: float) -> float:
        statuses = [status for at, status, _ in self.log["calls"] if start <= at < end]
        return 1 - statuses.count(200) / len(statuses)

    def slowdown(self, start: float, end: float) -> float:
        """The customers' p99, over that of the same customers with the service to themselves."""
        return slowdown(self.log["customers"], start, end)


class Bench:
    def __init__(self, setup: Rig, stub: Stub, *, has_baselines: bool) -> None:
        self.has_baselines = has_baselines
        self.rig, self.system, self.stub = setup, setup.system, stub
        self._names = (f"s{number}" for number in itertools.count())

    def serve(self, **traits: object) -> tuple[str, str]:
        """A new service's name and URL."""
        name = next(self._names)
        return name, self.stub.define(name, traits)

    def measure(self, runs: list[Run], seconds: float) -> None:
        waves: list[list[Run]] = []
        for run in sorted(runs, key=lambda run: -run.load):
            fitting = (wave for wave in waves if sum(other.load for other in wave) + run.load <= _MOST_LOAD)
            if (wave := next(fitting, None)) is None:
                waves.append(wave := [])
            wave.append(run)
        for wave in waves:
            self._side_by_side(wave, seconds)

    def baselines(self, runs: list[Run], seconds: float) -> list[Run]:
        """Apart from the runs that are judged, which their refusals and restarts would disturb."""
        if not self.has_baselines:
            return []
        self.measure(runs, seconds)
        return runs

    def _side_by_side(self, runs: list[Run], seconds: float) -> None:
        for run in runs:
            run.seconds = seconds
        with ExitStack() as services:
            urls = [services.enter_context(self._service_of(run)) for run in runs]
            senders = [self._sender(run, url, seconds) for run, url in zip(runs, urls, strict=True)]
            with ExitStack() as sending:
                for sender in senders:
                    sending.enter_context(sender)
                time.sleep(seconds + 0.8)
            time.sleep(0.3)

    @contextmanager
    def _service_of(self, run: Run) -> Iterator[str]:
        name, url = self.serve(**run.traits)
        if run.nginx_rate:
            with Nginx(self.stub.port, run.nginx_rate) as nginx:
                yield f"{nginx.url}/{name}"
                run.log = {"calls": nginx.calls()}
        else:
            yield url
            run.log = self.stub.log(name)

    def _sender(self, run: Run, url: str, seconds: float) -> AbstractContextManager:
        if run.contender == "botocore":
            return _botocore(url, run.threads)
        # limit_req refuses with a bare 503.
        service = {"busy_statuses": [503] if run.nginx_rate else []}
        count = int(run.load * (seconds + 4) * 1.1) + 1000
        job = {"threads": run.threads, "pace": run.contender, "service": service}
        return self.running(contenders.register(self.system, url, count, **job))

    @contextmanager
    def running(self, job_id: str) -> Iterator[int]:
        """At the end it must still be running, with no record failed or in doubt."""
        execution_id = self.system.start(job_id)
        yield execution_id
        counts = self.system.post(f"/executions/{execution_id}/stop")["counts"]
        assert counts["pending"], counts
        assert counts["failed"] == counts["in_doubt"] == 0, counts


@contextmanager
def _botocore(url: str, threads: int) -> Iterator[None]:
    with subprocess.Popen(
        [sys.executable, "-m", "benchmarks.pace.botocore_client", url, str(threads)]
    ) as process:
        try:
            yield
        finally:
            process.kill()


@contextmanager
def bench(*, has_baselines: bool) -> Iterator[Bench]:
    with rig() as setup, Stub() as stub:
        yield Bench(setup, stub, has_baselines=has_baselines)
