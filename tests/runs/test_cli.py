"""The commands for runs and chains."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

from tests.cli.shell import invoke

COMMAND = [sys.executable, "-m", "centercut_cli"]


def centercut(system, *arguments, expect=0):
    return invoke(*arguments, env=system.env, expect=expect)


def test_a_failed_run_is_shown_as_a_tree_and_can_be_resumed(system, flows):
    a, last = flows.steps("a last")
    bad = flows.script("bad", r"""printf '\033[2Jgot %s\n' "$1"; exit 9""")
    chain = flows.chain("c", {"split": [[a], [bad]], "name": "both"}, last)
    shown = centercut(system, "runs", "start", chain, "-p", "x=1;y=2", expect=3).stdout.splitlines()
    assert [line.partition(" after ")[0] for line in shown[1:7]] == [
        "├─ 1 split both: failed",
        "│  ├─ 1.1 branch: succeeded",
        f"│  │  └─ 1.1.1 {a}: succeeded",
        "│  └─ 1.2 branch: failed",
        f"│     └─ 1.2.1 {bad}: failed",
        f"└─ 2 {last}: pending",
    ]
    assert shown[-1] == r"  \x1b[2Jgot x=1;y=2"
    (listed,) = json.loads(centercut(system, "runs", "list", chain, "--json").stdout)
    resumed = centercut(system, "runs", "resume", listed["id"], "--skip", "1.2.1", "--json")
    assert json.loads(resumed.stdout)["status"] == "succeeded"
    assert flows.begun() == ["a", "last"]


def test_a_terminal_shows_the_tree_while_it_runs(system, flows):
    flows.hold("a")
    chain = flows.chain("c", {"split": [[step] for step in flows.steps("a b")], "name": "[bold]both"})
    screen, terminal = pty.openpty()
    env = system.env | {"TERM": "xterm"}
    with subprocess.Popen(
        [*COMMAND, "runs", "start", chain], env=env, stdout=terminal, stderr=terminal
    ) as command:
        os.close(terminal)
        drawn = b""
        while "└─ 1 split [bold]both: waiting at the join".encode() not in drawn:
            drawn += os.read(screen, 4096)
        centercut(system, "runs", "cancel", flows.runs(chain)[0]["id"])
        with suppress(OSError):  # How a terminal reports its end.
            while os.read(screen, 4096):
                pass
    os.close(screen)
    assert command.returncode == 6


def test_a_trigger_says_what_it_waits_for(system, flows):
    a, b, c = flows.steps("a b c")
    flows.trigger(c, a, b)
    run = flows.run(a)
    rows = centercut(system, "runs", "trigger", c).stdout.splitlines()[1:]
    assert [row.split() for row in rows] == [[a, "ready", str(run["id"])], [b, "never_ran", "-"]]


def test_mermaid_draws_splits_and_joins_and_keeps_names_as_text(system, flows):
    a, b = flows.steps("a b")
    chain = flows.chain("c", {"split": [[a], [b]], "name": 'x"]<b>'}, on_failure=b)
    assert [line.strip() for line in centercut(system, "mermaid", chain).stdout.splitlines()] == [
        "flowchart TD",
        f'begin(["{chain}"])',
        *('n1{"x#34;#93;#60;b#62;"}', "begin --> n1"),
        *(f'n2["{a}"]', "n1 --> n2"),
        *(f'n3["{b}"]', "n1 --> n3"),
        *('n4(("join"))', "n2 --> n4", "n3 --> n4"),
        *(f'n5["{b}"]', "begin -. on failure .-> n5"),
    ]
