"""Many threads under a low limit of open files."""

import resource
import subprocess

import pytest

from tests.harness.postgres import migrated_database
from tests.harness.receiver import numbered
from tests.harness.system import CONTROL, System
from tests.harness.waiting import until


@pytest.mark.parametrize(("ceiling", "in_flight"), [(2000, 200), (400, 50)])
def test_the_limit_is_raised_or_else_named(postgres, tmp_path, receiver, monkeypatch, ceiling, in_flight):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, ceiling))

    popen = subprocess.Popen
    url = migrated_database(postgres)
    monkeypatch.setattr(System, "forks", False)
    monkeypatch.setattr(subprocess, "Popen", lambda *args, **named: popen(*args, **named, preexec_fn=limit))
    with System(url, tmp_path, nodes=0, control=(*CONTROL, "processing-service")) as system:
        job = system.define(receiver.url, threads=200, pace="fixed")
        system.register(job, numbered(400))
        receiver.hold()
        execution_id = system.start(job)
        until(lambda: len(receiver.calls) == in_flight)
        if in_flight < 200:  # The driver stores its reason one step after it has sent the chunks.
            until(lambda: system.execution(execution_id)["reason"])
        reason = system.execution(execution_id)["reason"]
        receiver.release()

        assert system.wait(execution_id)["status"] == "processing_completed"
    assert reason == (None if in_flight == 200 else "held to 50 threads by a limit of 400 open files")
    receiver.assert_each_once(range(1, 401))
