"""`submit`, repeated as a scheduler repeats it."""

import subprocess
import tomllib

import pytest

from tests.cli.conftest import cli  # noqa: F401
from tests.client.installing import CHECKOUT, install
from tests.harness.receiver import APPLY_AND_CUT, reply
from tests.harness.waiting import until


@pytest.fixture
def submit(cli, tmp_path):  # noqa: F811
    (tmp_path / "debits.jsonl").write_text("".join(f'{{"n": {n}}}\n' for n in range(1, 21)))
    return lambda job, *more, **options: cli(
        "submit", job, "debits.jsonl", "--key", "night", *more, **options
    )


def test_a_repeat_goes_on_once_the_service_is_back(system, receiver, submit):
    job = system.define(receiver.url, {"patience_s": 0.5})
    receiver.refuse_connections()
    submit(job, "--wait", expect=4)

    receiver.listen()
    submit(job, "--wait")
    submit(job)
    receiver.assert_each_once(range(1, 21))


def test_a_repeat_leaves_what_a_person_stopped(system, receiver, submit):
    job = system.define(receiver.url, threads=1)
    receiver.hold()
    submit(job)
    until(lambda: receiver.calls)
    (execution,) = system.get("/executions", job_id=job)["items"]
    system.post(f"/executions/{execution['id']}/stop")
    receiver.delay = 0.3
    receiver.release()

    submit(job, "--wait", expect=4)
    submit(job, expect=4)
    assert system.execution(execution["id"])["cause"] == "requested"


def test_a_repeat_decides_no_doubt_and_goes_on_once_a_person_has(system, receiver, submit):
    job = system.define(receiver.url)
    receiver.behave = lambda call: {3: APPLY_AND_CUT, 4: reply(422)}.get(call.n)
    submit(job, "--wait", expect=4)
    submit(job, "--wait", expect=4)

    (execution,) = system.get("/executions", job_id=job)["items"]
    system.post(f"/executions/{execution['id']}/resolve", {"state": "succeeded", "all": True})
    submit(job, "--wait", expect=3)
    assert sorted(call.n for call in receiver.calls) == list(range(1, 21))


def test_a_repeat_does_not_get_round_the_limit_on_errors(system, receiver, submit):
    job = system.define(receiver.url, threads=1, on_error="stop")
    receiver.behave = lambda _: reply(422)
    submit(job, "--wait", expect=4)
    submit(job, "--wait", expect=4)

    assert len(receiver.calls) == 1


def test_the_small_wheel_submits_with_its_own_dependencies_alone(system, receiver, tmp_path):
    python, job = install("client", tmp_path, with_dependencies=True), system.define(receiver.url)
    call = f"submit('{job}', [{{'n': 1}}], key='k', wait=True)"
    program = f"import centercut; print(centercut.Client().{call}.status)"
    env = {"CENTERCUT_URL": system.url, "CENTERCUT_TOKEN": system.token}

    assert subprocess.check_output([python, "-I", "-c", program], env=env) == b"processing_completed\n"
    assert not list(python.parents[1].glob("lib/*/site-packages/fastapi"))
    whole, small = (
        tomllib.loads((CHECKOUT / at / "pyproject.toml").read_text())["project"] for at in ("", "client")
    )
    assert small["version"] == whole["version"]
    assert set(small["dependencies"]) <= set(whole["dependencies"])


def test_the_manual_shows_the_job_that_dagster_is_tested_with():
    assert (CHECKOUT / "examples/dagster/debits.py").read_text() in (
        CHECKOUT / "docs/how-to/scheduler.md"
    ).read_text()
