"""The pause between the steps of a chain, and a wide split, beside a shell that runs the same scripts."""

import statistics
import subprocess
import tempfile
import time
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from tests.harness.postgres import new_database, temporary_postgres
from tests.harness.receiver import Receiver, numbered
from tests.harness.system import System
from tests.runs.flows import Flows, scripts_env

STEPS = 100
JOB_STEPS = 10
BRANCHES = 100
BRANCH_S = 1
MAX_PAUSE_S = 0.5


def succeed(flows: Flows, chain: str) -> dict:
    run = flows.run(chain)
    if run["status"] != "succeeded":
        raise SystemExit(f"{chain} {run['status']}: {run['reason']}")
    return run


def shell_seconds(flows: Flows, commands: str) -> float:
    began = time.perf_counter()
    subprocess.run(["/bin/sh", "-c", commands], cwd=flows.folder, check=True)
    return time.perf_counter() - began


def stamping_script(flows: Flows) -> str:
    return flows.script("stamp", f"#!/bin/bash\necho $EPOCHREALTIME >> {flows.folder}/log\n")


def stamps(flows: Flows) -> list[float]:
    return [float(line.replace(",", ".")) for line in flows.log()]


def describe(pauses: list[float]) -> str:
    return f"median {statistics.median(pauses) * 1000:.0f} ms, longest {max(pauses) * 1000:.0f} ms"


def script_pauses(flows: Flows) -> list[float]:
    """By the scripts' own clock."""
    succeed(flows, flows.chain("sequence", *[stamping_script(flows)] * STEPS))
    pauses = [later - earlier for earlier, later in pairwise(stamps(flows))]
    bare = shell_seconds(flows, "./stamp;" * STEPS) / STEPS
    ratio = statistics.median(pauses) / bare
    print(f"script to script, {STEPS} steps: {describe(pauses)}; {ratio:.0f} times a shell's")
    return pauses


def job_pauses(flows: Flows, receiver: Receiver) -> list[float]:
    system, stamp = flows.system, stamping_script(flows)
    jobs = [system.define(receiver.url) for _ in range(JOB_STEPS)]
    ids = [system.register(job, numbered(10)) for job in jobs]
    succeed(flows, flows.chain("mixed", stamp, *(step for job in jobs for step in (f"job:{job}", stamp))))
    before, after = [], []
    for execution, (earlier, later) in zip(map(system.execution, ids), pairwise(stamps(flows)), strict=True):
        before.append(datetime.fromisoformat(execution["started_at"]).timestamp() - earlier)
        after.append(later - datetime.fromisoformat(execution["ended_at"]).timestamp())
    print(f"script to center-cut, {JOB_STEPS} times: {describe(before)}")
    print(f"center-cut to script, {JOB_STEPS} times: {describe(after)}")
    return before + after


def wide_split(flows: Flows) -> None:
    chain = flows.chain("wide", {"split": [[flows.script("nap", f"sleep {BRANCH_S}")]] * BRANCHES})
    began = time.perf_counter()
    succeed(flows, chain)
    seconds = time.perf_counter() - began
    bare = shell_seconds(flows, "./nap & " * BRANCHES + "wait")
    print(f"{BRANCHES} branches of {BRANCH_S} s: {seconds:.1f} s; {seconds / bare:.1f} times a shell's")


def main() -> None:
    with (
        temporary_postgres() as postgres,
        tempfile.TemporaryDirectory() as name,
        Receiver() as receiver,
        System(new_database(postgres), Path(name), nodes=1, env=scripts_env(Path(name))) as system,
    ):
        pauses = script_pauses(Flows(system)) + job_pauses(Flows(system), receiver)
        wide_split(Flows(system))
    if max(pauses) > MAX_PAUSE_S:
        raise SystemExit(f"A step began more than {MAX_PAUSE_S} s after the one before it ended.")


if __name__ == "__main__":
    main()
