"""Scripts and HTTP calls: what they get, what is kept of them, and how they are ended."""

import json
import re
import secrets
import sys

import httpx
import pytest

from centercut_main_service.runs.launching.launch import TAIL_BYTES, Output, new_token
from centercut_shared.platform.access import token_digest
from tests.harness.receiver import CUT, reply
from tests.harness.waiting import free_port, until
from tests.runs.flows import is_alive


def python(code):
    return f"#!{sys.executable}\nimport json, os, sys\n{code}\n"


def only_step(run):
    (step,) = run["steps"]
    return step


def test_a_script_gives_its_exit_code_and_both_outputs(flows):
    good = flows.run(flows.script("good", "echo one; echo two >&2"))
    bad = flows.run(flows.script("bad", "exit 7"))
    assert (good["status"], only_step(good)["exit_code"]) == ("succeeded", 0)
    assert only_step(good)["output_tail"] == "one\ntwo\n"
    assert (bad["status"], only_step(bad)["exit_code"], bad["reason"]) == ("failed", 7, "Exit code 7.")


def test_shell_characters_in_a_parameter_arrive_as_text(flows):
    mark = flows.folder / "mark"
    params = {"a": f"$(touch {mark}); `touch {mark}` | 'x' \"y\" *\nnext", "b": "", "이름": "값", "n": 7}
    run = flows.run(flows.script("show", python("print(json.dumps(sys.argv[1:]))")), params=params)
    assert json.loads(only_step(run)["output_tail"]) == [f"{name}={value}" for name, value in params.items()]
    assert not mark.exists()


@pytest.mark.parametrize(
    "params", [{"--config": "x"}, {"a=b": "x"}, {"a": "\0"}, {"a": "x" * 9000}, "a", [1]]
)
def test_bad_parameters_are_refused(system, flows, params):
    problem = system.post("/runs", {"target": flows.step("a"), "params": params}, expect=422)
    assert problem["errors"][0]["field"].startswith("params")


def test_a_script_gets_no_secret_of_the_service(system, flows):
    show = flows.script("env", python("print(json.dumps(dict(os.environ)))"))
    run = flows.run(show, processing_date="2026-03-31")
    output = only_step(run)["output_tail"]
    assert {name: value for name, value in json.loads(output).items() if "CENTERCUT" in name} == {
        "CENTERCUT_URL": system.url,
        "CENTERCUT_TOKEN": "*" * 70,
        "CENTERCUT_RUN_ID": str(run["id"]),
        "CENTERCUT_PROCESSING_DATE": "2026-03-31",
    }
    for secret in (system.token, system.database_url, system.env["CENTERCUT_SECRET_KEY"]):
        assert secret not in output


def test_its_token_is_an_operators_and_ends_with_it(system, flows):
    file = flows.folder / "token"
    wait = f'echo "$CENTERCUT_TOKEN" | tee {file}; while [ -e {file} ]; do sleep 0.05; done'
    run_id, other = flows.start(flows.script("wait", wait)), flows.step("other")
    token = until(lambda: file.exists() and file.read_text().strip())
    with httpx.Client(base_url=system.url, headers={"Authorization": f"Bearer {token}"}) as script:
        assert script.post("/runs", json={"target": other}).status_code == 202
        assert script.put("/batch-jobs/x", json={"kind": "command", "program": "x"}).status_code == 403
        assert set(until(lambda: only_step(flows.get(run_id))["output_tail"])) == {"*", "\n"}
        file.unlink()
        flows.wait(run_id)
        assert script.get("/runs").status_code == 401
    assert token not in f"{system.sql('SELECT * FROM launches')}{system.logs()}"


def test_no_part_of_a_token_survives_wherever_the_output_is_cut():
    token = new_token().encode()
    for padding in range(TAIL_BYTES - 80, TAIL_BYTES + 220):
        output = Output()
        for data in (token[:30], token[30:], b"." * padding, token[:40]):
            output.add(data)
        assert set(output.text()) == {".", "*"}


def test_a_viewer_sees_no_output(system, flows):
    token = secrets.token_hex(16)
    insert = "INSERT INTO tokens (name, role, digest, created_by) VALUES ($1, 'viewer', $2, 'test')"
    system.sql(insert, flows.prefix, token_digest(token))
    step = flows.step("a")
    run = flows.run(flows.chain("c", step))
    assert only_step(run)["output_tail"] == "output of a\n"
    with httpx.Client(base_url=system.url, headers={"Authorization": f"Bearer {token}"}) as viewer:
        for path in (f"/runs/{run['id']}", f"/runs/{only_step(run)['run_id']}", f"/runs?target={step}"):
            assert "output of" not in viewer.get(path).raise_for_status().text
        assert viewer.post("/runs", json={"target": step}).status_code == 403


def test_only_a_storable_tail_of_a_flood_is_kept(flows):
    flood = r"head -c 20000000 /dev/zero; printf '\377\376 the end'"
    run = flows.run(flows.script("flood", flood))
    assert run["status"] == "succeeded"
    assert only_step(run)["output_tail"] == "\ufffd" * (TAIL_BYTES - 8) + " the end"


@pytest.mark.parametrize("program", ["../outside.sh", "/opt/outside.sh", "a/../../outside.sh"])
def test_a_path_outside_the_scripts_folder_is_refused(system, program):
    problem = system.put("/batch-jobs/outside", {"kind": "command", "program": program}, expect=422)
    assert problem["errors"][0]["field"] == "program"


def test_a_link_is_followed_only_inside_the_scripts_folder(flows, tmp_path):
    outside = tmp_path / "outside.sh"
    outside.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    outside.chmod(0o755)
    flows.step("inside")
    for name, leads_to in {"file": outside, "folder": tmp_path, "alias": flows.folder / "inside"}.items():
        (flows.folder / name).symlink_to(leads_to)

    def run(program):
        return flows.run(flows.batch("link", kind="command", program=f"{flows.prefix}/{program}"))

    assert run("alias")["status"] == "succeeded"
    assert "outside the scripts folder" in run("file")["reason"]
    assert "outside the scripts folder" in run("folder/outside.sh")["reason"]
    assert not (tmp_path / "ran").exists()


def test_what_cannot_be_launched_says_why(flows):
    plain, broken = flows.step("plain"), flows.script("broken", "#!/no/such/interpreter\n")
    (flows.folder / "plain").chmod(0o644)
    reasons = {
        plain: "is not executable",
        broken: "interpreter",
        flows.batch("gone", kind="command", program="gone.sh"): "there is no file gone.sh",
        flows.batch("nobody", kind="http", url=f"http://127.0.0.1:{free_port()}/"): "Nothing was sent",
        flows.batch("pod", kind="kubernetes", image="report:1", command=["report"]): "kubernetes",
    }
    for target, reason in reasons.items():
        run = flows.run(target)
        assert run["status"] == "failed"
        assert reason in run["reason"]


def test_a_time_out_kills_a_script_that_ignores_sigterm_and_its_children(flows):
    run = flows.run(flows.script("stubborn", "trap '' TERM; sleep 600 & echo $$ $!; wait", timeout_s=1.5))
    assert (run["status"], run["reason"]) == ("failed", "The batch job timed out after 1.5 s.")
    script, child = only_step(run)["output_tail"].split()
    until(lambda: not is_alive(script) and not is_alive(child))


def test_cancel_lets_a_script_clean_up(system, flows):
    run_id = flows.start(
        flows.script("tidy", "trap 'echo tidied; exit 0' TERM; echo ready; sleep 600 & wait")
    )
    until(lambda: only_step(flows.get(run_id))["output_tail"])
    run = flows.cancel(run_id)
    assert (run["status"], only_step(run)["output_tail"]) == ("cancelled", "ready\ntidied\n")
    system.post(f"/runs/{run_id}/resume", expect=409)


def test_a_child_left_behind_does_not_hold_the_run(flows):
    run = flows.run(flows.script("leaves", "sleep 600 & echo $!"))
    assert run["status"] == "succeeded"
    until(lambda: not is_alive(only_step(run)["output_tail"].strip()))


def test_a_failed_script_runs_again_only_on_resume(system, flows):
    flows.spoil("a")
    run = flows.run(flows.step("a"))
    flows.mend("a")
    assert (run["status"], flows.resume(run["id"])["status"]) == ("failed", "succeeded")
    assert flows.begun() == ["a", "a"]
    system.post(f"/runs/{run['id']}/resume", expect=409)
    system.post(f"/runs/{run['id']}/cancel", expect=409)


def test_a_retried_start_launches_once(system, flows):
    asked, key = {"target": flows.step("a")}, {"Idempotency-Key": flows.prefix}
    first, second = (system.post("/runs", asked, headers=key)["id"] for _ in range(2))
    assert flows.wait(first)["id"] == second
    assert len(flows.runs(asked["target"])) == len(flows.begun()) == 1
    system.post("/runs", asked | {"params": "a=1"}, headers=key, expect=422)


def test_an_http_job_posts_its_parameters(flows, receiver):
    run = flows.run(flows.batch("call", kind="http", url=receiver.url), params="a=1;b=x y")
    (call,) = receiver.calls
    assert (call.method, call.record) == ("POST", {"a": "1", "b": "x y"})
    assert "Authorization" not in call.headers
    assert (run["status"], only_step(run)["http_status"]) == ("succeeded", 200)
    assert json.loads(only_step(run)["output_tail"]) == {"code": "OK"}


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda: reply(307, Location="/elsewhere"), "HTTP 307"),
        (lambda: reply(503, Retry_After=0), "HTTP 503"),
        (lambda: CUT, "^outcome unknown"),
    ],
)
def test_an_http_job_is_neither_redirected_nor_repeated(flows, receiver, answer, reason):
    receiver.behave = lambda call: answer()
    run = flows.run(flows.batch("call", kind="http", url=receiver.url))
    assert (run["status"], len(receiver.calls)) == ("failed", 1)
    assert re.search(reason, run["reason"])


def test_an_http_job_times_out(flows, receiver):
    receiver.hold()
    run = flows.run(flows.batch("call", kind="http", url=receiver.url, timeout_s=0.5))
    assert run["reason"] == "The batch job timed out after 0.5 s."


def test_runs_are_listed_in_pages_from_either_end(system, flows):
    target = flows.step("a")
    ids = [flows.run(target)["id"] for _ in range(3)]
    for newest_first in (False, True):
        query = {"target": target, "limit": 2, "newest_first": newest_first}
        first = system.get("/runs", **query)
        second = system.get("/runs", **query, cursor=first["next"])
        assert [run["id"] for run in first["items"] + second["items"]] == sorted(ids, reverse=newest_first)
        assert second["next"] is None
    assert system.get("/runs", target=target, status="failed")["items"] == []
    system.call("GET", "/runs/999999999", expect=404)
