"""centercut as real processes, with shortcuts for the calls that most tests make."""

import itertools
import json
import os
import secrets
import signal
import subprocess
import sys

import httpx

from tests.harness.forking import Forked
from tests.harness.postgres import sql
from tests.harness.roots import few_roots
from tests.harness.waiting import free_port, until

CONTROL = ("job-mgmt", "server-mgmt", "main-service", "aggregation")


def clean_environment():
    left_out = ("CENTERCUT_", "PYTHONDONTWRITE")
    return {name: value for name, value in os.environ.items() if not name.startswith(left_out)}


class Process:
    def __init__(self, system, name, services, port, env):
        self.system, self.name, self.services, self.port, self.env = system, name, services, port, env
        self.url = f"http://127.0.0.1:{port}"
        self.log = system.folder / f"{name}-{port}.log"
        self.start()

    def start(self):
        arguments = ["serve", *self.services, "--port", str(self.port), "--name", self.name]
        env = self.system.env | self.env
        if self.system.forks:
            self.popen = Forked(self.system.module, arguments, env, self.log)
            return self
        with self.log.open("ab") as log:
            command = [sys.executable, "-m", self.system.module, *arguments]
            self.popen = subprocess.Popen(command, env=env, stdout=log, stderr=log)
        return self

    def is_ready(self):
        assert self.popen.poll() is None, self.log.read_text()
        try:
            return self.system.api.get(f"{self.url}/readyz").status_code == 200
        except httpx.TransportError:
            return False

    def wait_ready(self):
        try:
            until(self.is_ready, timeout=90, every=0.03)
        except AssertionError as error:
            error.add_note(f"{self.name} is not ready. The logs:\n{self.system.logs()[-3000:]}")
            raise
        return self

    def signal(self, number):
        self.popen.send_signal(number)

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def terminate(self):
        self.signal(signal.SIGTERM)
        until(lambda: self.popen.poll() is not None, timeout=60, every=0.02)
        return self.popen.returncode


class System:
    """`control` services on one port, and `nodes` processes named node-0, node-1, ..."""

    module = "centercut_cli"
    # The tests turn this on. Whatever measures time or memory needs it off.
    forks = False

    def __init__(self, database_url, folder, *, nodes=2, control=CONTROL, env=None):
        self.database_url, self.folder = database_url, folder
        self.token = secrets.token_hex(16)
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.env = {
            **clean_environment(),
            **(few_roots() if self.forks else {}),
            "CENTERCUT_DATABASE_URL": database_url,
            "CENTERCUT_TOKEN": self.token,
            "CENTERCUT_URL": self.url,
            **(env or {}),
        }
        headers = {"Authorization": f"Bearer {self.token}"}
        self.api = httpx.Client(base_url=self.url, headers=headers, timeout=90, trust_env=False)
        self.main_url, self.processes = self.url, []
        self._job_numbers = itertools.count(1)
        self.control = self.spawn("control", *control, port=port)
        self.nodes = [self.spawn(f"node-{index}", "processing-service") for index in range(nodes)]

    def __enter__(self):
        try:
            for process in self.processes:
                process.wait_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.signal(signal.SIGKILL)
        for process in self.processes:
            process.popen.wait()
        self.api.close()

    def spawn(self, name, *services, port=None, env=None):
        self.processes.append(Process(self, name, services, port or free_port(), env or {}))
        return self.processes[-1]

    def add_node(self, name, **env):
        return self.spawn(name, "processing-service", env=env).wait_ready()

    def logs(self):
        return "".join(process.log.read_text() for process in self.processes)

    def sql(self, query, *args):
        return sql(self.database_url, query, *args)

    def request(self, method, path, **options):
        """Set `main_url` where main-service runs as a process of its own."""
        if path.startswith(("/executions", "/runs")):
            path = self.main_url + path
        return self.api.request(method, path, **options)

    def call(self, method, path, body=None, *, expect=None, **options):
        """The answer's JSON. The status must be `expect`, or else any success."""
        response = self.request(method, path, json=body, **options)
        assert response.status_code == expect if expect else response.is_success, response.text
        return response.json() if response.content else None

    def get(self, path, **params):
        return self.call("GET", path, params=params)

    def post(self, path, body=None, **options):
        return self.call("POST", path, body, **options)

    def put(self, path, body, **options):
        return self.call("PUT", path, body, **options)

    def define(self, url, service=None, **job):
        """A new job on a new online service; both have the code that is returned."""
        job_id = f"J{next(self._job_numbers)}"
        self.put(f"/online-services/{job_id}", {"url": url, **(service or {})})
        self.put(f"/jobs/{job_id}", {"name": job_id, "online_service": job_id, **job})
        return job_id

    def redefine(self, path, **changes):
        return self.put(path, self.get(path) | changes)

    def register(self, job_id, records, **params):
        """Returns the id of round 1."""
        lines = "".join(json.dumps(record) + "\n" for record in records)
        headers = {"Content-Type": "application/x-ndjson"}
        path = f"/jobs/{job_id}/acceptances"
        return self.post(path, content=lines, headers=headers, params=params, expect=201)["execution_id"]

    def start(self, job_id, **fields):
        return self.post("/executions", {"job_id": job_id, **fields}, expect=202)["id"]

    def execution(self, execution_id):
        return self.get(f"/executions/{execution_id}")

    def wait(self, execution_id, timeout=60):
        """The execution once it has ended. It fails if its counts stand still for `timeout` seconds."""
        execution = {}

        def has_ended():
            execution.update(self.get(f"/executions/{execution_id}", wait=min(timeout, 15)))
            return execution["status"] not in ("running", "stopping", "awaiting_results")

        try:
            until(has_ended, timeout, progress=lambda: execution.get("counts"))
        except AssertionError as error:
            error.add_note(f"The execution: {execution}")
            raise
        return execution

    def run(self, job_id, records, **fields):
        self.register(job_id, records)
        return self.wait(self.start(job_id, **fields))

    def resume(self, execution_id):
        self.post(f"/executions/{execution_id}/resume")
        return self.wait(execution_id)

    def export(self, execution_id, **params):
        response = self.api.get(f"/results/{execution_id}/records", params=params)
        assert response.is_success, response.text
        return [json.loads(line) for line in response.content.splitlines()]


class CommandLineSystem(System):
    """Each process is a new Python, as in production."""

    forks = False
