"""What a command costs before it does anything, beside the release before."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.rig import verdict
from benchmarks.stub import posts_received, running_stub
from tests.harness.system import clean_environment
from tests.upgrade.released import released_python

RECORDS = 10
MAX_RUN_RATIO = 1.6
MAX_HELP_RATIO = 1.2
CASES = ("--help, CPU", "run, a new folder", "run, the next file")


def timed(python: str | Path, folder: str, *arguments: str) -> tuple[float, float]:
    """Seconds by the clock, and of CPU."""
    env = clean_environment() | {"CENTERCUT_DIR": os.fspath(Path(folder, "home"))}
    began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [python, "-P", "-m", "centercut_cli", *arguments]
    subprocess.run(command, env=env, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic() - began, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def one_turn(python: str | Path, stub: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        seconds = [min(timed(python, folder, "--help")[1] for _ in range(3))]
        for first in (0, RECORDS):
            Path(folder, "pay.csv").write_text("n\n" + "".join(f"{first + n}\n" for n in range(RECORDS)))
            before = posts_received(stub)
            seconds.append(timed(python, folder, "run", "pay.csv", "--url", f"{stub}/0")[0])
            assert posts_received(stub) - before == RECORDS
    return seconds


def main(turns: str = "3") -> None:
    pythons = released_python(), sys.executable
    with running_stub() as stub:
        figures = [[one_turn(python, stub) for python in pythons] for _ in range(int(turns))]
    for index, case in enumerate(CASES):
        before, now = (median(turn[side][index] for turn in figures) for side in (0, 1))
        target = MAX_RUN_RATIO if index else MAX_HELP_RATIO
        told = f"{now:.2f} s, the release before {before:.2f} s; ratio {now / before:.2f}"
        print(f"  {case}: {told} {verdict(now / before <= target, str(target))}")


if __name__ == "__main__":
    main()
