"""Batch jobs, chains and runs on a test system. The scripts keep a log of their own, which is the judge."""

import itertools
from pathlib import Path

from tests.harness.waiting import until

# Waits while NAME.hold exists, and fails while NAME.fail does. The parameter `tag` replaces its name.
_STEP = """#!/bin/sh
name={name}
for pair in "$@"; do case "$pair" in tag=*) name="${{pair#tag=}}";; esac; done
echo "begin $name" >> "{folder}/log"
while [ -e "{folder}/$name.hold" ]; do sleep 0.05; done
echo "end $name" >> "{folder}/log"
echo "output of $name"
[ ! -e "{folder}/$name.fail" ]
"""
_numbers = itertools.count(1)


def scripts_env(folder, **env):
    (folder / "scripts").mkdir(exist_ok=True)
    return {"CENTERCUT_SCRIPTS_DIR": str(folder / "scripts"), **env}


def statuses(run):
    return {step["path"]: step["status"] for step in run["steps"]}


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Flows:
    """Its names are its own, so that tests can share a system."""

    def __init__(self, system):
        self.system = system
        self.prefix = f"t{next(_numbers)}"
        self.folder = Path(system.env["CENTERCUT_SCRIPTS_DIR"], self.prefix)
        self.folder.mkdir()
        (self.folder / "log").touch()

    def batch(self, name, **spec):
        self.system.put(f"/batch-jobs/{self.prefix}-{name}", spec)
        return f"batch:{self.prefix}-{name}"

    def script(self, name, text, **spec):
        file = self.folder / name
        file.write_text(text if text.startswith("#!") else f"#!/bin/sh\n{text}\n")
        file.chmod(0o755)
        return self.batch(name, kind="command", program=f"{self.prefix}/{name}", **spec)

    def step(self, name, **spec):
        return self.script(name, _STEP.format(name=name, folder=self.folder), **spec)

    def steps(self, names):
        return [self.step(name) for name in names.split()]

    def chain(self, name, *steps, **spec):
        self.system.put(f"/chains/{self.prefix}-{name}", {"steps": steps, **spec})
        return f"chain:{self.prefix}-{name}"

    def trigger(self, target, *after, **options):
        return self.system.put(f"/triggers/{target}", {"after": after}, **options)

    def hold(self, *names):
        for name in names:
            (self.folder / f"{name}.hold").touch()

    def release(self, *names):
        for name in names:
            (self.folder / f"{name}.hold").unlink()

    def spoil(self, name):
        (self.folder / f"{name}.fail").touch()

    def mend(self, name):
        (self.folder / f"{name}.fail").unlink()

    def log(self):
        return (self.folder / "log").read_text().splitlines()

    def begun(self):
        return [line.split()[1] for line in self.log() if line.startswith("begin")]

    def wait_begun(self, *names):
        until(lambda: set(names) <= set(self.begun()))

    def start(self, target, **fields):
        return self.system.post("/runs", {"target": target, **fields}, expect=202)["id"]

    def get(self, run_id):
        return self.system.get(f"/runs/{run_id}")

    def wait(self, run_id):
        path = f"/runs/{run_id}"
        return until(lambda: (run := self.system.get(path, wait=15))["status"] != "running" and run, 60)

    def wait_step(self, run_id, path, status):
        return until(lambda: statuses(run := self.get(run_id)).get(path) == status and run)

    def wait_reason(self, run_id, words):
        return until(lambda: words in ((run := self.get(run_id))["reason"] or "") and run)

    def run(self, target, **fields):
        return self.wait(self.start(target, **fields))

    def resume(self, run_id, **fields):
        self.system.post(f"/runs/{run_id}/resume", fields or None)
        return self.wait(run_id)

    def cancel(self, run_id):
        self.system.post(f"/runs/{run_id}/cancel")
        return self.wait(run_id)

    def runs(self, target):
        return self.system.get("/runs", target=target, limit=1000)["items"]
