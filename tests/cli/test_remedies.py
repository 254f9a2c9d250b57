"""The next steps that are printed are run as they stand, and judged by the receiving service's ledger."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from centercut_cli.terminal.remedies import as_command
from centercut_shared.contracts.remedies import Action, Remedy
from tests.harness.receiver import APPLY_AND_CUT, numbered, reply


def printed(output):
    """The commands in the output, by their first word."""
    lines = (line.strip() for line in output.splitlines() if line.strip().startswith("centercut "))
    return {line.split()[1]: line for line in lines}


def words_in_bash(command):
    script = f"centercut() {{ printf '%s\\0' \"$@\"; }}; {command}"
    output = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout
    return [os.fsdecode(word) for word in output.split(b"\0")[:-1]]


def rows(count, separator=","):
    return f"n{separator}name\n" + "".join(f"{n:03}{separator}Zoë {n}\n" for n in range(count))


@pytest.mark.parametrize("name", ["it's $(touch x) *.dat", "-pay.dat", "two\nlines\x1b's é.dat"])
def test_a_refused_file_is_registered_by_the_printed_command(cli, system, receiver, name):
    job = system.define(receiver.url)
    cli("register", job, "-", input=rows(10))
    Path(name).write_bytes(rows(11, "|").encode("cp1252"))
    command = ("register", "--delimiter", "|", "--charset", "cp1252", "--format", "csv")
    refused = cli(*command, "--", job, name, expect=1).stderr
    assert printed(cli(*command, "--dry-run", "--", job, name, expect=1).stdout) == printed(refused)
    assert "1 record." in cli(*words_in_bash(printed(refused)["register"])).stdout
    for number in (1, 2):
        cli("start", job, "--acceptance", number, "--wait")
    receiver.assert_each_once(f"{n:03}" for n in range(11))


def test_the_printed_command_runs_the_same_shell_command_again(cli, system, receiver):
    job = system.define(receiver.url)
    cli("register", job, "-", input=rows(10))
    Path("more.csv").write_text(rows(12))
    refused = cli("register", job, "--from-command", "true\ncat 'more.csv' | cat", expect=1).stderr
    assert "2 records." in cli(*words_in_bash(printed(refused)["register"])).stdout


def test_a_failure_is_json_too(cli, system, receiver):
    job = system.define(receiver.url)
    cli("register", job, "-", input=rows(10))
    problem = json.loads(cli("register", job, "-", "--json", input=rows(11), expect=1).stdout)
    assert (problem["code"], [each["action"] for each in problem["remedies"]]) == (
        "repeated_file",
        ["register"],
    )
    assert json.loads(cli("resume", 999_999, "--json", expect=1).stdout)["code"] == "not_found"
    assert json.loads(cli("tune", 1, "--json", expect=1).stdout)["code"] == "command_failed"
    assert cli("resume", 999_999, expect=1).stdout == ""


@pytest.mark.parametrize("action", Action)
def test_each_action_has_a_command_that_exists(cli, action):
    subject = {"job_id": "PAY", "acceptance_no": 1, "execution_id": 2, "run_id": 3}
    body = {"job_id": "PAY", "acceptance_no": 1, "round_no": 1} if action == Action.START else None
    remedy = Remedy(action=action, text="", method="POST", path="/", body=body, **subject)
    assert "Usage" in cli(*shlex.split(as_command(remedy))[1:], "--help").stdout


def test_printed_commands_take_a_file_through_a_trial_a_doubt_and_a_failure(cli, system, receiver):
    def follow(output, name, *more, expect=0):
        command = printed(output)[name].replace("STATEMENT", "statement.csv").replace("FIELD", "n")
        return cli(*words_in_bash(command), *more, expect=expect).stdout

    answers = {5: APPLY_AND_CUT, 6: reply(422, "NO_FUNDS")}
    receiver.behave = lambda call: answers.pop(call.n, None)
    job = system.define(receiver.url, total_rounds=2, threads=1)
    number = system.register(job, numbered(8))
    output = follow(cli("status", number).stdout, "start", "--stop-after", 2, "--wait", expect=4)
    assert printed(output).keys() == {"resume", "cancel"}
    assert printed(cli("attention", "--job", job).stdout) == printed(output)
    shown = json.loads(cli("status", number, "--json").stdout)
    assert (shown["reason_code"], shown["remedies"][0]["action"]) == ("trial", "resume")

    output = follow(output, "resume", "--wait", expect=4)
    assert printed(output).keys() == {"reconcile"}
    Path("statement.csv").write_text("n\n" + "".join(f"{n}\n" for n in receiver.numbers()))
    follow(output, "reconcile")
    output = follow(cli("status", number).stdout, "resume", "--wait", expect=3)
    output = follow(output, "reregister")
    assert printed(follow(output, "start", "--wait")) == {}
    receiver.assert_each_once(range(1, 9))


def test_run_names_the_flags_to_add(shell, receiver):
    (shell.folder / "pay.csv").write_text(rows(4))
    answers = {"001": APPLY_AND_CUT, "002": reply(422, "NO_FUNDS")}
    receiver.behave = lambda call: answers.pop(call.n, None)
    command = ("run", "pay.csv", "--url", receiver.url)
    output = shell.run(*command, expect=4)
    assert ("--resolve succeeded=SEQS" in output, "pending=" in output, printed(output)) == (True, False, {})
    output = shell.run(*command, "--resolve", "succeeded=2", expect=3)
    (flag,) = (line.split()[1] for line in output.splitlines() if line.startswith("  Add "))
    assert "  Add " not in shell.run(*command, flag)
    receiver.assert_each_once(f"{n:03}" for n in range(4))
