"""Input that comes from another program is registered only if it is whole."""

import json
import os
from pathlib import Path

import pytest

from tests.job_mgmt.bank_files import korean
from tests.job_mgmt.files import EXAMPLES, UNUSED_URL, assert_nothing_stored

ROWS = "{ echo n; seq 50000; }"


@pytest.mark.parametrize("command", [f"{ROWS}; exit 3", f"{ROWS}; kill -9 $$", f"( {ROWS}; false ) | cat"])
def test_a_command_that_fails_after_half_its_output_registers_nothing(cli, system, command):
    job = system.define(UNUSED_URL)
    assert "nothing was registered" in cli("register", job, "--from-command", command, expect=1).output
    assert_nothing_stored(system, job)


def test_a_commands_output_stands_in_for_the_file(cli, system):
    job, options = system.define(UNUSED_URL), ["--columns", "n,name", "--from-command", "printf '1,a\\n2,b'"]
    assert json.loads(cli("register", job, "--json", *options).stdout)["records"] == 2
    assert "either FILE, " in cli("register", job, expect=2).output
    assert "either FILE, " in cli("register", job, "-", *options, expect=2).output


def test_a_pipe_that_breaks_in_mid_line_is_refused_unless_a_control_total_vouches(cli, system):
    def register(*options, expect):
        outlet, inlet = os.pipe()
        os.write(inlet, b"account,amount\n1001,10.50\n1002,2")
        os.close(inlet)
        with os.fdopen(outlet):
            return cli("register", job, f"/dev/fd/{outlet}", *options, expect=expect).output

    job = system.define(UNUSED_URL, amount_field="amount")
    assert "line 3: the piped text ends in mid-line" in register(expect=1)
    assert "2 records" in register("--expect-amount", "12.50", expect=0)


def test_an_applied_layout_reads_a_file(cli, system):
    cli("apply", "-f", EXAMPLES / "korean.yaml")
    Path("wages.txt").write_bytes(korean())
    job = system.define(UNUSED_URL, amount_field="amount")
    assert "3 records, amount 2501239" in cli("register", job, "wages.txt", "--layout", "korean").output


def test_run_reads_a_commands_output_by_a_layout_file(shell, receiver):
    (shell.folder / "wages.txt").write_bytes(korean())
    options = ["--url", receiver.url, "--layout", EXAMPLES / "korean.yaml", "--amount-field", "amount"]
    shell.run("run", "--from-command", "head -n 3 wages.txt; false", *options, expect=1)
    shell.run("run", "--from-command", "cat wages.txt", "--currency", "KRW", *options)
    assert sorted(call.record["name"] for call in receiver.applied) == ["Ann Lee", "김민수", "남궁똠방각하"]
