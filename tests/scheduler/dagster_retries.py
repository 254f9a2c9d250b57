"""The manual's example under a real Dagster with only the small wheel: `make test-scheduler`."""

import json
import subprocess

import httpx
import psutil
import pytest
from aiohttp import web

from tests.client.installing import CHECKOUT, install
from tests.harness.receiver import Receiver
from tests.harness.waiting import until

EXAMPLE, DAY, RECORDS = CHECKOUT / "examples/dagster/debits.py", "2026-03-31", 300


class Gateway(Receiver):
    """Passes the task's calls on to centercut, and kills the task at each of these steps in turn."""

    def __init__(self, system, steps):
        super().__init__()
        self.system, self.steps, self.dagster = system, list(steps), None

    async def _handle(self, request):
        step, body = f"{request.method} {request.path}", await request.read()
        headers = {name: value for name, value in request.headers.items() if name.lower() in PASSED_ON}
        if not self._kills_at(f"before {step}"):
            async with httpx.AsyncClient(base_url=self.system.url, trust_env=False, timeout=60) as client:
                answer = await client.request(request.method, request.path_qs, content=body, headers=headers)
            if not self._kills_at(f"after {step}"):
                kind = {"Content-Type": answer.headers["Content-Type"]}
                return web.Response(status=answer.status_code, body=answer.content, headers=kind)
        return web.Response(status=502)

    def _kills_at(self, step):
        if not (self.steps and step.startswith(self.steps[0])):
            return False
        del self.steps[0]
        port = int(self.url.split(":")[2].partition("/")[0])
        (task,) = (
            child
            for child in psutil.Process(self.dagster.pid).children(recursive=True)
            if child.status() != psutil.STATUS_ZOMBIE
            and any(line.raddr and line.raddr.port == port for line in child.net_connections())
        )
        task.kill()
        return True


PASSED_ON = ("authorization", "content-type", "idempotency-key")


@pytest.fixture(scope="module")
def dagster(tmp_path_factory):
    python = install("client", tmp_path_factory.mktemp("dagster"), with_dependencies=True, beside=["dagster"])
    return python.with_name("dagster")


def test_retries_finish_the_file_through_an_outage_and_a_kill_at_each_step(
    dagster, system, receiver, tmp_path
):
    system.put("/online-services/bank", {"url": receiver.url, "patience_s": 1})
    system.put("/jobs/DEBIT", {"name": "Debits", "online_service": "bank", "threads": 1})
    (tmp_path / f"debits-{DAY}.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(1, RECORDS + 1)))
    (tmp_path / "run.yaml").write_text(json.dumps({"ops": {"send_debits": {"config": {"day": DAY}}}}))
    (tmp_path / "dagster.yaml").write_text("telemetry: {enabled: false}")
    steps = [
        "before POST /jobs/DEBIT/acceptances",
        "after POST /jobs/DEBIT/acceptances",
        "after POST /executions",
        "after POST /executions/1/resume",
        "before GET /executions/1",
    ]
    receiver.refuse_connections()
    receiver.delay = 0.02
    with Gateway(system, steps) as gateway:
        url = httpx.URL(gateway.url).copy_with(path="")
        env = {"CENTERCUT_URL": str(url), "CENTERCUT_TOKEN": system.token, "DAGSTER_HOME": str(tmp_path)}
        command = [dagster, "job", "execute", "-f", EXAMPLE, "-c", "run.yaml"]
        with subprocess.Popen(command, cwd=tmp_path, env=env) as gateway.dagster:
            try:
                causes = "SELECT cause FROM executions WHERE cause = 'service_unavailable'"
                until(lambda: system.sql(causes), timeout=240)
                receiver.listen()
                assert gateway.dagster.wait(timeout=600) == 0
            finally:
                gateway.dagster.terminate()

    assert not gateway.steps
    assert sorted(int(call.n) for call in receiver.calls) == list(range(1, RECORDS + 1))
    assert len(system.get("/jobs/DEBIT/acceptances")["items"]) == 1
