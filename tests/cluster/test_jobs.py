"""Batch jobs of the kind kubernetes."""

import yaml

from tests.cluster.debits import Debits, eventually
from tests.cluster.release import PATIENCE_S
from tests.deploy.chart import CRONJOB

# Ends once the online service `go` exists, which only a live token can see.
WAITS = """
echo "began $1"
until python -c "
import os, urllib.request as http
headers = {'Authorization': 'Bearer ' + os.environ['CENTERCUT_TOKEN']}
http.urlopen(http.Request(os.environ['CENTERCUT_URL'] + '/online-services/go', headers=headers))
" 2>/dev/null; do sleep 2; done
echo ended
"""


def define(release, name, script, **spec):
    command = ["sh", "-c", script, name]
    release.put(
        f"/batch-jobs/{name}", {"kind": "kubernetes", "image": release.image, "command": command, **spec}
    )
    return f"batch:{name}"


def start(release, target, **fields):
    return release.post("/runs", {"target": target, **fields})["id"]


def ended(release, run_id):
    return eventually(lambda: (run := release.get(f"/runs/{run_id}", wait=30))["status"] != "running" and run)


def wait_for_output(release, run_id, words):
    eventually(lambda: words in (release.get(f"/runs/{run_id}")["steps"][0]["output_tail"] or ""))


def test_a_chain_with_a_job_step_that_outlives_every_main_service_pod(release):
    debits = Debits(release, 500)
    debits.hurry()
    release.put("/chains/nightly", {"steps": [define(release, "prepare", WAITS), f"job:{debits.job}"]})
    run_id = start(release, "chain:nightly", params={"note": "$(CENTERCUT_TOKEN) $$"})
    wait_for_output(release, run_id, "began")

    old = set(release.pods("main-service"))
    release.kubectl("rollout", "restart", "deployment/centercut-main-service")
    eventually(lambda: not old & set(release.pods("main-service")))
    release.put("/online-services/go", {"url": "http://bank:9000/"})

    run = ended(release, run_id)
    assert run["status"] == "succeeded", run
    step = run["steps"][0]
    assert (step["exit_code"], step["output_tail"]) == (0, "began note=$(CENTERCUT_TOKEN) $$\nended\n")
    [pod] = release.pods("batch-job").values()
    assert "ccrun_" not in str(pod)
    debits.finish()


def test_a_failed_job_has_its_exit_code_and_log_and_is_not_repeated(release):
    run = ended(release, start(release, define(release, "fails", "echo no such file >&2; exit 7")))
    [step] = run["steps"]
    assert (run["status"], step["exit_code"], step["output_tail"]) == ("failed", 7, "no such file\n")
    [job] = release.objects("jobs", f"centercut/run={run['id']}")
    assert len(release.objects("pods", f"job-name={job['metadata']['name']}")) == job["status"]["failed"] == 1


def test_cancel_removes_the_job_its_pod_and_its_secret(release):
    run_id = start(release, define(release, "long", "trap 'exit 1' TERM; echo began; sleep 3600 & wait"))
    wait_for_output(release, run_id, "began")
    release.post(f"/runs/{run_id}/cancel")
    assert ended(release, run_id)["status"] == "cancelled"
    assert f"centercut-run-{run_id}-" not in release.kubectl("get", "jobs,pods")
    eventually(lambda: f"centercut-run-{run_id}-" not in release.kubectl("get", "secrets"))


def test_a_job_whose_pod_is_deleted_has_an_unknown_outcome(release):
    run_id = start(release, define(release, "evicted", "trap 'exit 1' TERM; echo began; sleep 3600 & wait"))
    wait_for_output(release, run_id, "began")
    [job] = release.objects("jobs", f"centercut/run={run_id}")
    release.kubectl("delete", "pods", "--selector", f"job-name={job['metadata']['name']}")
    assert ended(release, run_id)["reason"].startswith("outcome unknown")


def test_the_example_cronjob_starts_an_execution(release):
    debits = Debits(release, 200)
    text = CRONJOB.read_text()
    text = text.replace("registry.example.com/centercut:0.3.0", release.image).replace("DEBIT", debits.job)
    cronjob = yaml.safe_load(text)
    cronjob["spec"]["suspend"] = True
    token = release.post("/tokens", {"name": "scheduler", "role": "operator"})["token"]
    release.kubectl("create", "secret", "generic", "centercut-scheduler", f"--from-literal=token={token}")
    release.create(cronjob)
    release.kubectl("create", "job", "tonight", f"--from=cronjob/{cronjob['metadata']['name']}")
    release.kubectl("wait", "job/tonight", "--for=condition=Complete", f"--timeout={PATIENCE_S}s")
    debits.finish()
