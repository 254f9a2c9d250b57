import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.upgrade.released import unpack

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy/helm/centercut"
TRIAL = CHART / "ci/trial-values.yaml"
EVERYTHING = CHART / "ci/everything-values.yaml"
PRODUCTION = ROOT / "examples/kubernetes/production-values.yaml"
CRONJOB = ROOT / "examples/kubernetes/cronjob.yaml"


def program(name):
    found = shutil.which(name, path=os.pathsep.join([str(ROOT / ".tools/bin"), *os.get_exec_path()]))
    return found or pytest.skip(f"{name} is not installed; see scripts/install-kubernetes-tools.sh")


def released_chart(folder):
    unpack(folder, CHART.relative_to(ROOT))
    return folder / CHART.relative_to(ROOT)


def template(file=TRIAL, *, name="centercut", chart=CHART, **values):
    files = ["--values", file] if file else []
    command = [program("helm"), "template", name, chart, "--namespace", "bank", *files, "--values", "-"]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


def render(file=TRIAL, **values):
    """The objects by kind and name."""
    done = template(file, **values)
    assert done.returncode == 0, done.stderr
    objects = list(filter(None, yaml.load_all(done.stdout, yaml.CSafeLoader)))
    by_name = {(item["kind"], item["metadata"]["name"]): item for item in objects}
    assert len(by_name) == len(objects), "two objects share a name"
    return by_name
