"""The released versions, installed from this repository's own history."""

import fcntl
import io
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).parents[2]


class Release(NamedTuple):
    version: str
    commit: str
    schema: str

    def __str__(self):
        return self.version


# Oldest first. What any of them stored must open in the checkout, but only the last one runs beside it.
RELEASES = [Release("0.1.0", "1c16212", "0001"), Release("0.2.0", "6e663fc", "0002")]
FIRST, LAST = RELEASES[0], RELEASES[-1]


def unpack(target, *paths, release=LAST):
    archive = subprocess.run(["git", "archive", release.commit, *paths], cwd=CHECKOUT, capture_output=True)
    assert archive.returncode == 0, f"These tests need the whole history: {archive.stderr.decode()}"
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(target, filter="data")


@cache
def released_python(release=LAST):
    """The interpreter of an environment in .tools that has the release and its locked dependencies."""
    home = CHECKOUT / ".tools" / f"released-{release.commit}"
    home.mkdir(parents=True, exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        unpack(home, "requirements.lock", release=release)
        own_pins = sorted(_pins(home) - _pins(CHECKOUT))
        stamp, wanted = home / "installed", repr((sys.prefix, sys.version, own_pins))
        if not stamp.exists() or stamp.read_text() != wanted:
            stamp.unlink(missing_ok=True)
            _install(release, home, own_pins)
            stamp.write_text(wanted)
    return home / "venv/bin/python"


def _pins(folder):
    return set((folder / "requirements.lock").read_text().splitlines())


def _install(release, home, own_pins):
    """The dependencies that both versions lock alike are borrowed from the checkout's environment."""
    uv, venv = Path(sys.prefix, "bin/uv"), home / "venv"
    shutil.rmtree(venv, ignore_errors=True)
    unpack(home / "source", release=release)
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, venv], check=True)
    options = ["--quiet", "--no-deps", "--compile-bytecode", "--python", venv]
    subprocess.run([uv, "pip", "install", *options, home / "source", *own_pins], check=True)
    # Python reads no .pth files in a folder that it finds this way, so the checkout's code stays out.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
