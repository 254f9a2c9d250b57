"""The chart, installed in a namespace of its own on the current kube context."""

import itertools
import json
import os
import secrets
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.deploy.chart import TRIAL, program
from tests.harness.system import System
from tests.harness.waiting import free_port, until

NAME = "centercut"
IMAGE = os.environ.get("CENTERCUT_TEST_IMAGE")
PATIENCE_S = 600
_NO_KEEP_ALIVE = httpx.Limits(max_keepalive_connections=0)


def run(*command, stdin=None):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=PATIENCE_S + 60)
    assert done.returncode == 0, f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}"
    return done.stdout


class Release(System):
    """Has the API shortcuts of `System`, through the gateway."""

    def __init__(self, folder, image, chart):
        self.namespace = f"centercut-test-{secrets.token_hex(3)}"
        self.image, self.chart = image, chart
        self.token = secrets.token_hex(16)
        self._folder = folder
        self._job_numbers = itertools.count(1)

    def request(self, method, path, **options):
        return self.api.request(method, path, **options)

    def kubectl(self, *arguments, stdin=None):
        return run("kubectl", "--namespace", self.namespace, *arguments, stdin=stdin)

    def helm(self, *arguments):
        return run(program("helm"), "--namespace", self.namespace, *arguments)

    def objects(self, kind, selector=""):
        return json.loads(self.kubectl("get", kind, "--selector", selector, "--output", "json"))["items"]

    def pods(self, component=None):
        selector = f"app.kubernetes.io/component={component}" if component else "app.kubernetes.io/instance"
        return {pod["metadata"]["name"]: pod for pod in self.objects("pods", selector)}

    def replaceable_pods(self):
        """The ids of those that an upgrade restarts."""
        selector = "app.kubernetes.io/instance,app.kubernetes.io/component notin (postgresql,batch-job,test)"
        return {pod["metadata"]["uid"] for pod in self.objects("pods", selector)}

    def restarted_pods(self):
        pods = self.pods().items()
        return [name for name, pod in pods if pod["status"]["containerStatuses"][0]["restartCount"]]

    def query(self, sql):
        psql = ("psql", "-h", "/tmp", "-U", "centercut", "-Atc", sql)
        return self.kubectl("exec", f"{NAME}-postgresql-0", "--", *psql).strip()

    def run_script(self):
        """The one that values.yaml mounts."""
        self.put("/batch-jobs/nodes", {"kind": "command", "program": "nodes.sh"})
        return self.get(f"/runs/{self.post('/runs', {'target': 'batch:nodes'})['id']}", wait=120)

    def credentials(self):
        [secret] = self.objects("secrets", f"app.kubernetes.io/instance={NAME}")
        return secret["data"]

    def create(self, resource):
        self.kubectl("create", "--filename", "-", stdin=json.dumps(resource))

    def install(self):
        credentials = {"auth": {"token": self.token}, "postgresql": {"password": f"p@ss/{self.token} $(x)#"}}
        self.helm("install", *self._chart_with(credentials))

    def upgrade(self, **values):
        """Names no credentials, so the release must keep its own."""
        no_credentials = {"auth": {"token": ""}, "postgresql": {"password": ""}}
        self.helm("upgrade", *self._chart_with(no_credentials | values))

    def _chart_with(self, values):
        repository, _, tag = self.image.rpartition(":")
        file = self._folder / "values.json"
        file.write_text(json.dumps({"image": {"repository": repository, "tag": tag}, **values}))
        files = [
            TRIAL,
            Path(__file__).with_name("values.yaml"),
            os.environ.get("CENTERCUT_TEST_VALUES"),
            file,
        ]
        return NAME, self.chart, *(f"--values={f}" for f in files if f), "--wait", f"--timeout={PATIENCE_S}s"

    def scale(self, replicas):
        self.kubectl("scale", f"statefulset/{NAME}-node-default", f"--replicas={replicas}")

    def wait_for_pod(self, name):
        self.kubectl("wait", f"pod/{name}", "--for=condition=Ready", f"--timeout={PATIENCE_S}s")

    def start_bank(self):
        """Its pod is modelled on a service's, so that it runs wherever those do."""
        spec = next(iter(self.pods("aggregation").values()))["spec"]
        container = {
            "name": "bank",
            "image": IMAGE,  # Also beside the last release, whose sample bank has other names.
            "securityContext": spec["containers"][0]["securityContext"],
            "command": ["python", "-c", Path(__file__).with_name("bank_pod.py").read_text(), NAME],
            "readinessProbe": {"tcpSocket": {"port": 9000}, "periodSeconds": 1},
        }
        own = {field: spec.get(field) for field in ("securityContext", "imagePullSecrets", "tolerations")}
        own |= {"containers": [container], "enableServiceLinks": False, "terminationGracePeriodSeconds": 1}
        metadata = {"name": "bank", "labels": {"app": "bank"}}
        self.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": own})
        self.kubectl("expose", "pod/bank", "--port=9000")
        self.wait_for_pod("bank")

    @contextmanager
    def connected(self):
        bank_port, api_port = free_port(), free_port()
        command = ["kubectl", "-n", self.namespace, "port-forward", "pod/bank"]
        log = self._folder / "port-forward.log"
        with log.open("w") as output:
            forward = subprocess.Popen([*command, f"{bank_port}:9000", f"{api_port}:9001"], stdout=output)
        options = {"timeout": PATIENCE_S, "trust_env": False, "limits": _NO_KEEP_ALIVE}
        headers = {"Authorization": f"Bearer {self.token}", "Connection": "close"}
        self.api = httpx.Client(base_url=f"http://127.0.0.1:{api_port}", headers=headers, **options)
        self.bank = httpx.Client(base_url=f"http://127.0.0.1:{bank_port}", **options)
        try:
            until(lambda: "-> 9001" in log.read_text())
            yield
        finally:
            forward.terminate()
            forward.wait()
