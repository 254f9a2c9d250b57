"""The command as a user's shell runs it: real processes, in a home folder of their own."""

import os
import subprocess
import sys
from contextlib import chdir, suppress

import psutil
from typer.testing import CliRunner

from centercut_cli.main import app
from tests.harness.forking import Forked
from tests.harness.roots import few_roots
from tests.harness.system import clean_environment
from tests.harness.waiting import until

TIMEOUT_S = 150


def invoke(*arguments, env, expect=0, input=None):
    """Runs a client command in this process, which spares a start of Python, and checks its exit code."""
    result = CliRunner().invoke(app, list(map(str, arguments)), input, env, False)
    assert result.exit_code == expect, result.output
    return result


class Shell:
    def __init__(self, folder):
        self.folder = folder
        self.env = clean_environment() | few_roots() | {"HOME": str(folder)}
        # The commands that are forked. `run` forks its supervisor and its services too.
        self.forked = {"run"}
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for command in self._started:
            for process in command.family():
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    def start(self, *arguments, env=None, cwd=None, **streams):
        log = self.folder / f"command-{len(self._started)}.out"
        forks = arguments[0] in self.forked and not streams
        place = log, self.env | (env or {}), cwd or self.folder
        self._started.append(Command(arguments, *place, streams, forks))
        return self._started[-1]

    def run(self, *arguments, expect=0, **options):
        return self.start(*arguments, **options).finish(expect)

    def call(self, *arguments, expect=0, env=None):
        """Like `run`, but in this process: for commands that start no process and get no signal."""
        unset = dict.fromkeys(name for name in os.environ if name.startswith("CENTERCUT_"))
        with chdir(self.folder):
            return invoke(*arguments, env=unset | self.env | (env or {}), expect=expect).output


class Command:
    def __init__(self, arguments, log, env, cwd, streams, forks=False):
        self._log = log
        if forks:
            self.process = Forked("centercut_cli", list(map(str, arguments)), env, log, cwd)
            self._family = set()
            with suppress(psutil.NoSuchProcess):  # The fork server reaps one that ends at once.
                self._family.add(psutil.Process(self.process.pid))
            return
        with log.open("wb") as out:
            streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": out} | streams
            command = [sys.executable, "-m", "centercut_cli", *map(str, arguments)]
            self.process = psutil.Popen(command, env=env, cwd=cwd, start_new_session=True, **streams)
        self._family = {self.process}

    @property
    def output(self):
        return self._log.read_text()

    def wait_for(self, condition):
        """Fails at once if the command ends first."""

        def holds():
            has_ended = self.process.poll() is not None
            result = condition()
            assert result or not has_ended, self.output
            return result

        return until(holds, timeout=TIMEOUT_S)

    def wait_for_text(self, text):
        self.wait_for(lambda: text in self.output)
        return self

    def family(self):
        """The living among all its descendants that were ever seen, also once they are orphans."""
        # Each search reads the machine's whole list of processes, so none begins at one that is found.
        found = set()
        for process in sorted(filter(_is_alive, self._family), key=lambda process: process.create_time()):
            with suppress(psutil.NoSuchProcess):
                found |= set() if process in found else {process, *process.children(recursive=True)}
        self._family |= found
        return [process for process in self._family if _is_alive(process)]

    def member(self, word):
        (found,) = [process for process in self.family() if word in _arguments(process)]
        return found

    def signal(self, number):
        """To the whole process group, as a terminal does."""
        self.family()
        os.killpg(self.process.pid, number)

    def finish(self, expect=0):
        until(lambda: self.process.poll() is not None, timeout=TIMEOUT_S)
        assert self.process.returncode == expect, self.output
        return self.output


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _arguments(process):
    with suppress(psutil.NoSuchProcess):
        return " ".join(process.cmdline()).split()
    return []
