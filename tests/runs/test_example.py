"""examples/nightly, by its documented command."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

from tests.harness.roots import few_roots
from tests.harness.system import clean_environment
from tests.harness.waiting import free_port

RUN = Path(__file__).parents[2] / "examples/nightly/run.sh"


def test_branches_overlap_and_no_step_begins_before_its_join():
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    ports = {"PORT": str(free_port()), "BANK_PORT": str(free_port())}
    env = clean_environment() | few_roots() | ports | {"PATH": path}
    done = subprocess.run([RUN], env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr

    log = re.findall(r"^\d\d:\d\d:\d\d (.*)$", done.stdout, re.MULTILINE)
    side_by_side = ["archive", "statements-north", "statements-south"]
    assert log[:2] == ["begin extract", "end extract"]
    assert sorted(log[2:5]) == [f"begin {name}" for name in side_by_side]
    assert max(map(log.index, ["end statements-north", "end statements-south"])) < log.index(
        "begin statements-merge"
    )
    assert log[-2:] == ["begin report", "end report"]
    assert len(log) == len(set(log)) == 12

    # The report was written after the join, so it shows that the center-cuts had ended by then.
    report = done.stdout.partition("The report:")[2]
    assert sorted(re.findall(r"(SALARY|INTEREST|DEBITS) .* (processing_\w+|registered)", report)) == [
        ("DEBITS", "registered"),
        *[("INTEREST", "processing_completed")] * 3,
        ("SALARY", "processing_completed"),
    ]
    assert re.search(r"Round 2 is due at \S+T0[89]:00:00", done.stdout)
