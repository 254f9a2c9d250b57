import pytest

from tests.deploy.api_server import status
from tests.harness.waiting import until

SETTINGS = {"CENTERCUT_KUBERNETES_JOB_POD": '{"spec": {"serviceAccountName": "reports"}}'}


@pytest.fixture
def system(in_kubernetes):
    for objects in in_kubernetes.kubernetes.objects.values():
        objects.clear()
    return in_kubernetes


def start(system, params=None, **spec):
    system.put("/batch-jobs/report", {"kind": "kubernetes", "image": "report:1", **spec})
    return system.post("/runs", {"target": "batch:report", "params": params or {}})["id"]


def launched(system):
    until(lambda: system.kubernetes.objects["secrets"])
    [job] = system.kubernetes.objects["jobs"].values()
    return job


def show_pod(system, state, **status):
    containers = [{"name": "job", "state": state}]
    pod = {"metadata": {"name": "p"}, "status": {"containerStatuses": containers, **status}}
    system.kubernetes.objects["pods"]["p"] = pod


def finish(system, terminated, **status):
    job = launched(system)
    show_pod(system, {"terminated": terminated}, **status)
    job["status"] = {
        "conditions": [{"type": "Failed" if terminated["exitCode"] else "Complete", "status": "True"}]
    }


def ended(system, run_id):
    run = system.get(f"/runs/{run_id}", wait=60)
    assert run["status"] != "running"
    return run


def test_a_job_gets_its_parameters_as_text_and_its_token_by_a_secret(system):
    run_id = start(system, {"note": "$(CENTERCUT_TOKEN)"}, command=["report"])
    job = launched(system)
    pod = job["spec"]["template"]["spec"]
    [secret] = system.kubernetes.objects["secrets"].values()
    token = secret["stringData"]["CENTERCUT_TOKEN"]
    assert (job["spec"]["backoffLimit"], pod["restartPolicy"], pod["serviceAccountName"]) == (
        0,
        "Never",
        "reports",
    )
    assert pod["containers"][0]["args"] == ["note=$$(CENTERCUT_TOKEN)"]
    assert token not in str(job)

    system.kubernetes.log = f"my token is {token}\n".encode()
    finish(system, {"exitCode": 0})
    [step] = ended(system, run_id)["steps"]
    assert (step["status"], step["exit_code"]) == ("succeeded", 0)
    assert step["output_tail"] == f"my token is {'*' * len(token)}\n"


@pytest.mark.parametrize(
    ("terminated", "pod_status", "reason", "failure"),
    [
        ({"exitCode": 3}, {}, "Exit code 3.", "errors"),
        ({"exitCode": 137, "reason": "OOMKilled"}, {}, "more memory", "other"),
        ({"exitCode": 139}, {}, "signal 11", "other"),
        ({"exitCode": 128, "reason": "StartError", "message": "no such file"}, {}, "Not launched", "other"),
        ({"exitCode": 1}, {"reason": "Evicted"}, "outcome unknown", "other"),
    ],
)
def test_only_the_programs_own_exit_code_is_an_error_that_a_step_may_allow(
    system, terminated, pod_status, reason, failure
):
    run_id = start(system)
    finish(system, terminated, **pod_status)
    assert reason in ended(system, run_id)["reason"]
    assert system.sql("SELECT failure FROM runs WHERE id = $1", run_id)[0][0] == failure


@pytest.mark.parametrize("took_effect", [True, False])
def test_a_creation_with_no_answer_makes_one_job(system, took_effect):
    for collection in ("jobs", "secrets"):
        system.kubernetes.faults["POST", collection] = status(504, "timed out"), took_effect
    run_id = start(system)
    finish(system, {"exitCode": 0})
    assert ended(system, run_id)["status"] == "succeeded"
    assert len(system.kubernetes.objects["jobs"]) == 1


@pytest.mark.parametrize("collection", ["jobs", "secrets"])
def test_a_refusal_is_passed_on_and_leaves_no_job(system, collection):
    system.kubernetes.faults["POST", collection] = status(403, "exceeded quota"), False
    reason = ended(system, start(system))["reason"]
    assert reason.startswith("Not launched")
    assert "exceeded quota" in reason
    assert not system.kubernetes.objects["jobs"]


def test_a_pod_that_does_not_start_shows_why_and_is_removed_at_the_time_out(system):
    show_pod(system, {"waiting": {"reason": "ImagePullBackOff", "message": "no such image"}})
    run = ended(system, start(system, timeout_s=5))
    assert "timed out" in run["reason"]
    assert "ImagePullBackOff: no such image" in run["steps"][0]["output_tail"]
    assert not system.kubernetes.objects["jobs"]


def test_a_job_that_someone_deleted_is_not_made_again(system):
    run_id = start(system)
    launched(system)
    system.kubernetes.objects["jobs"].clear()
    assert ended(system, run_id)["reason"].startswith("outcome unknown")
    assert not system.kubernetes.objects["jobs"]


def test_a_job_that_finished_while_no_replica_ran_has_not_timed_out(system):
    run_id = start(system, timeout_s=600)
    launched(system)
    system.control.terminate()
    finish(system, {"exitCode": 0})
    system.sql("UPDATE launches SET spec = jsonb_set(spec::jsonb, '{timeout_s}', '0.1')::json")
    system.control.start().wait_ready()
    assert ended(system, run_id)["status"] == "succeeded"
    assert len(system.kubernetes.objects["jobs"]) == 1


def test_the_log_outlasts_a_drain_that_takes_both_the_pod_and_the_replica(system):
    run_id = start(system)
    job = launched(system)
    system.kubernetes.log = b"half way\n"
    show_pod(system, {"running": {}})
    until(lambda: system.get(f"/runs/{run_id}")["steps"][0]["output_tail"] == "half way\n")
    system.control.terminate()
    system.kubernetes.objects["pods"].clear()
    job["status"] = {"conditions": [{"type": "Failed", "status": "True"}]}
    system.control.start().wait_ready()
    run = ended(system, run_id)
    assert run["reason"].startswith("outcome unknown")
    assert run["steps"][0]["output_tail"] == "half way\n"
