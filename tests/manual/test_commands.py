"""Runs each page's `console` blocks as its reader would, and compares what they print.

A page begins with a new system, the sample bank, and a folder that has `examples/`. A block with a `title`
is saved under that name. In a `console` block, a `$ command` must print each line after it, in that order,
and `...` stands for any text. A command must exit with 0, unless it ends in `# exits N`. One that ends in
`&` stays running.
"""

import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.cli.shell import TIMEOUT_S, Shell
from tests.harness.waiting import free_port, until
from tests.manual.pages import PAGES, ROOT, blocks_of, name_of

_SYSTEM_PORT, _BANK_PORT = "8080", "9000"
# The ports that pages may use: those two, and one for a server of the reader's own.
_PORTS = re.compile(r"(?:(?<=127\.0\.0\.1:)|(?<=localhost:)|(?<=--port ))(?:8080|9000|9100)\b")
_NEEDS_A_SHELL = re.compile(r"[|<>$;*`]|&&")


def is_listening(port):
    """Asks by connecting. To try the port by binding it could take it from a server that is just starting."""
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Reader:
    def __init__(self, system, folder, stack):
        self.folder, self.stack = folder, stack
        self.ports = {
            _SYSTEM_PORT: system.url.rpartition(":")[2],
            _BANK_PORT: free_port(),
            "9100": free_port(),
        }
        self.shell = stack.enter_context(Shell(folder))
        self.shell.forked.add("bank")
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.shell.env |= {"CENTERCUT_URL": system.url, "CENTERCUT_TOKEN": system.token, "PATH": path}
        self.bank = None
        shutil.copytree(ROOT / "examples", folder / "examples")
        for example in (folder / "examples").rglob("*"):
            if example.suffix in (".yaml", ".sh", ".py"):
                example.write_text(self.with_own_ports(example.read_text()))

    def with_own_ports(self, text):
        return _PORTS.sub(lambda port: str(self.ports[port[0]]), text)

    def type(self, command):
        """Returns what the command printed."""
        command, _, exit_code = command.partition("# exits ")
        command, expected = command.strip(), int(exit_code or 0)
        if command.endswith("&"):
            self._start(command.removesuffix("&"))
            return ""
        self.bank = self.bank or self._start_bank()
        if not command.startswith("centercut ") or _NEEDS_A_SHELL.search(command):
            return self._run_in_bash(command, expected)
        arguments = shlex.split(command, comments=True)[1:]
        run = self.shell.run if arguments[0] == "run" else self.shell.call
        return run(*arguments, expect=expected)

    def _start(self, command):
        match shlex.split(command):
            case ["centercut", "up", *_]:
                pass  # The page's system stands for it.
            case ["centercut", "bank", *options]:
                self.bank = self._start_bank(*options)
            case _:
                options = {"cwd": self.folder, "env": self.shell.env, "start_new_session": True}
                server = self.stack.enter_context(subprocess.Popen(["bash", "-c", command], **options))
                self.stack.callback(os.killpg, server.pid, signal.SIGKILL)
                until(lambda: is_listening(self.ports["9100"]))

    def _start_bank(self, *options):
        bank = self.shell.start("bank", *options, "--port", self.ports[_BANK_PORT])
        until(lambda: is_listening(self.ports[_BANK_PORT]))
        return bank

    def _run_in_bash(self, command, expected):
        place = {"cwd": self.folder, "env": self.shell.env, "timeout": TIMEOUT_S}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        ended = subprocess.run(["bash", "-c", command], **place, **streams)
        assert ended.returncode == expected, ended.stdout
        return ended.stdout


def missing_line(expected, printed):
    """The first expected line that was not printed after the one before it. Runs of spaces count as one."""
    lines = (" ".join(line.split()) for line in printed.splitlines())
    for line in filter(None, (" ".join(line.split()) for line in expected.splitlines())):
        pattern = re.compile(".*".join(map(re.escape, line.split("..."))))
        if line != "..." and not any(map(pattern.fullmatch, lines)):
            return line
    return None


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(block[0] == "console" for block in blocks_of(page))], ids=name_of
)
def test_the_commands_print_what_the_page_shows(page, new_system, tmp_path):
    folder = tmp_path / "reader"
    system = new_system(env={"CENTERCUT_SCRIPTS_DIR": str(folder), "CENTERCUT_SECRET_KEY": "s3cr3t"})
    with ExitStack() as stack:
        reader = Reader(system, folder, stack)
        for language, title, text in blocks_of(page):
            text = reader.with_own_ports(text)
            if title:
                (folder / title).write_text(text)
            elif language == "console":
                for step in re.split(r"^\$ ", text.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
                    command, _, expected = step.partition("\n")
                    print(f"$ {command}", printed := reader.type(command), sep="\n")
                    assert missing_line(expected, printed) is None


def test_a_line_must_be_printed_whole_and_in_its_order():
    printed = "Registered  12 records\nStarted\n"
    assert missing_line("Registered ... records\n...\nStarted", printed) is None
    assert missing_line("Started\nRegistered 12 records", printed) == "Registered 12 records"
    assert missing_line("Registered 12", printed) == "Registered 12"
