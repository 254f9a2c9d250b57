"""centercut as its users install it, and a program of theirs that runs far from the checkout."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
PROGRAM = Path(__file__).with_name("payroll.py")
ORIGINS = ("wheel", "git")


def install(origin, folder, *, with_dependencies, beside=()):
    """The new environment's Python. A git URL gives the last commit, and either wheel the working tree."""
    venv, wanted = folder / "venv", f"centercut @ git+{CHECKOUT.as_uri()}"
    if origin != "git":
        _uv("build", "--wheel", "--out-dir", folder, CHECKOUT / "client" if origin == "client" else CHECKOUT)
        (wanted,) = folder.glob("*.whl")
    _uv("venv", "--python", sys.executable, venv)
    # Compiling at the first import would raise that run's peak memory, and hide what records add to it.
    _uv(
        "pip",
        "install",
        "--compile-bytecode",
        "--python",
        venv,
        wanted,
        *beside,
        *([] if with_dependencies else ["--no-deps"]),
    )
    if not with_dependencies:
        # Python reads no .pth files in a folder that it finds this way, so the checkout's code stays out.
        (packages,) = venv.glob("lib/*/site-packages")
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return venv / "bin/python"


def run_payroll(python, system, job, records, note_bytes=0):
    """What payroll.py reports."""
    command = [python, "-I", "-", job, str(records), str(note_bytes)]
    env = {"CENTERCUT_URL": system.url, "CENTERCUT_TOKEN": system.token}
    output = subprocess.check_output(command, input=PROGRAM.read_bytes(), env=env, cwd=python.parents[2])
    report = json.loads(output)
    assert Path(report["package"]).is_relative_to(python.parents[1])
    return report


def _uv(*arguments):
    subprocess.run([Path(sys.prefix, "bin/uv"), "--quiet", *arguments], check=True)
