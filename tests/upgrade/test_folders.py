"""`centercut up` and `run` upgrade the folders that each release left."""

import json
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest

from centercut_cli.local.postgres import PrivatePostgres
from tests.cli.shell import TIMEOUT_S, Shell
from tests.harness.postgres import sql
from tests.harness.receiver import APPLY_AND_CUT
from tests.harness.waiting import free_port, until
from tests.upgrade.released import RELEASES, released_python

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=str)


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "pay.csv").write_text("n,key\n" + "".join(f"{n},k{n % 5}\n" for n in range(60)))
    with Shell(tmp_path) as running:
        yield running


@contextmanager
def released_command(release, shell, *arguments):
    command = [released_python(release), "-P", "-m", "centercut_cli", *map(str, arguments)]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=shell.env, cwd=shell.folder, text=True, **streams) as process:
        try:
            yield process
        finally:
            process.terminate()


def run_released(release, shell, *arguments, expect=0):
    with released_command(release, shell, *arguments) as process:
        output, _ = process.communicate(timeout=TIMEOUT_S)
    assert process.returncode == expect, output
    return output


def assert_all_sent_once_in_order(receiver):
    sent = [int(n) for n in receiver.numbers()]
    assert sorted(sent, key=lambda n: n % 5) == sorted(range(60), key=lambda n: n % 5)


def test_run_goes_on_in_a_released_folder_and_refuses_one_that_is_too_new(shell, receiver, release):
    command = ("run", "pay.csv", "--url", receiver.url, "--key", "key", "--header", "X-Api-Key: abc")
    receiver.behave = lambda call: APPLY_AND_CUT if int(call.n) == 7 else None
    run_released(release, shell, *command, expect=4)
    assert 7 < len(receiver.calls) < 60

    shell.run(*command, "--resolve", "succeeded=all")
    assert_all_sent_once_in_order(receiver)

    (folder,) = shell.folder.glob(".centercut/runs/*/postgres")
    postgres = PrivatePostgres(folder, free_port())
    try:
        postgres.start()
        sql(postgres.url, "UPDATE alembic_version SET version_num = '0099'")
    finally:
        postgres.stop()
    (line,) = shell.run(*command, expect=1).splitlines()
    assert line.startswith("Error: A newer centercut has upgraded this database")
    assert len(receiver.calls) == 60


def test_up_goes_on_with_what_the_release_was_running(shell, receiver, release):
    job = {"name": "pay", "online_service": "pay", "division": "sequential", "sequence_key": "key"}
    definitions = {"online_services": {"pay": {"url": receiver.url}}, "jobs": {"PAY": job | {"max_rate": 1}}}
    (shell.folder / "jobs.yaml").write_text(json.dumps(definitions))
    command = ("up", "--port", free_port(), "--nodes", 1)
    with released_command(release, shell, *command) as up:
        assert "is ready" in up.stdout.readline()
        token = (shell.folder / ".centercut" / "token").read_text()
        for step in (("apply", "-f", "jobs.yaml"), ("register", "PAY", "pay.csv"), ("start", "PAY")):
            run_released(release, shell, *step)
        until(lambda: receiver.applied)
        up.send_signal(signal.SIGINT)
        assert up.wait(TIMEOUT_S) == 0
    before = len(receiver.applied)
    assert before < 60

    shell.start(*command).wait_for_text("is ready")
    until(lambda: len(receiver.applied) > before)
    shell.call("tune", 1, "--rate", 1000, env={"CENTERCUT_TOKEN": token})
    shell.call("wait", 1)
    assert_all_sent_once_in_order(receiver)


def test_run_holds_a_backup_of_a_released_folder(shell, receiver, release):
    command = ("run", "pay.csv", "--url", receiver.url, "--key", "key", "--dir", "ledger")
    run_released(release, shell, *command, "--limit", 10, expect=4)
    subprocess.run(["cp", "-a", "ledger", "backup"], cwd=shell.folder, check=True)
    shell.run(*command)

    # Over the files that are there, and then in their place, which leaves no trace of the first.
    for restore in ("cp -a backup/. ledger", "rm -r ledger && mv backup ledger"):
        subprocess.run(restore, shell=True, cwd=shell.folder, check=True)
        assert "--reconciled" in shell.run(*command, expect=1)
    assert_all_sent_once_in_order(receiver)


def test_up_holds_a_backup_of_a_released_folder(shell, receiver, release):
    job = {"name": "pay", "online_service": "pay", "division": "sequential", "sequence_key": "key"}
    definitions = {"online_services": {"pay": {"url": receiver.url}}, "jobs": {"PAY": job}}
    (shell.folder / "jobs.yaml").write_text(json.dumps(definitions))
    command = ("up", "--port", free_port(), "--nodes", 1)
    with released_command(release, shell, *command) as up:
        assert "is ready" in up.stdout.readline()
        for step in (("apply", "-f", "jobs.yaml"), ("register", "PAY", "pay.csv")):
            run_released(release, shell, *step)
    shutil.copytree(shell.folder / ".centercut", shell.folder / "backup", copy_function=shutil.copy)

    up = shell.start(*command).wait_for_text("is ready")
    shell.call("start", "PAY", "--wait")
    up.signal(signal.SIGINT)
    up.finish()

    shell.start(*command, "--dir", "backup").wait_for_text("is ready")
    assert "--reconciled" in shell.call("start", "PAY", env={"CENTERCUT_DIR": "backup"}, expect=1)
    assert_all_sent_once_in_order(receiver)
