"""The parent of a local system's processes.

It reads a `Setup` from standard input, prints the system's URL once it is ready, restarts what dies,
and stops everything in order when standard input closes. SIGUSR1 cuts the wait for calls in flight short.
"""

import ctypes
import fcntl
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path

from centercut_cli.local.copies import label_of_last_copy, note_stop
from centercut_cli.local.folder import Folder, log_tail, owner_only, try_lock
from centercut_cli.local.ports import LOOPBACK, free_ports, is_free
from centercut_cli.local.postgres import PrivatePostgres
from centercut_cli.terminal.output import Failure, note

START_PATIENCE_S = 300
MAX_LOG_BYTES = 64 * 2**20
_CONTROL_SERVICES = ("job-mgmt", "server-mgmt", "main-service", "aggregation")
_LONGEST_PAUSE_S = 30
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Setup:
    """What a command asks the supervisor to start."""

    folder: str
    nodes: int = 2
    # None: any free one.
    port: int | None = None
    # None: a private PostgreSQL in the folder.
    database_url: str | None = None
    has_web_admin: bool = True
    # How long the processes get to finish at a stop. A call may have a time-out of up to 1800 s.
    drain_s: float = 1860
    # Further variables for the services.
    env: dict[str, str] = field(default_factory=dict)


class Supervisor:
    """Starts PostgreSQL, one process of control services and the nodes, and keeps them running."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._folder = Folder(Path(setup.folder))
        self._postgres: PrivatePostgres | None = None
        self._children: list[Child] = []
        self._terminated = self._hurried = False

    def run(self) -> None:
        with open(self._folder.path / "supervisor.lock", "a", opener=owner_only) as lock:
            if not try_lock(lock.fileno()):
                _tell("Waiting for the processes of the last start to finish their calls and end.")
                fcntl.flock(lock, fcntl.LOCK_EX)
            signal.signal(signal.SIGTERM, self._terminate)
            signal.signal(signal.SIGUSR1, self._terminate)
            try:
                self._wait_until_ready(self._start())
                while not self._asked_to_stop(0.2):
                    self._tend()
            finally:
                self._stop()

    def _start(self) -> int:
        """Starts every process, and returns the API's port."""
        setup = self._setup
        ports = (port for port in free_ports() if port != setup.port)
        port = setup.port or next(ports)
        if not is_free(port):
            raise Failure(f"Port {port} is in use. Choose another with --port.")
        env = {**os.environ, **setup.env, "CENTERCUT_URL": f"http://{LOOPBACK}:{port}"}
        if setup.database_url:
            env["CENTERCUT_DATABASE_URL"] = setup.database_url
        else:
            self._postgres = PrivatePostgres(self._folder.postgres, next(ports))
            env["CENTERCUT_DATABASE_URL"] = self._postgres.url
            if label := label_of_last_copy(self._folder.postgres):
                env["CENTERCUT_RESTORED"] = f"{label} {env.get('CENTERCUT_RESTORED', '')}".strip()
        # Before any client can find the system ready.
        self._folder.url_file.write_text(env["CENTERCUT_URL"])
        # The services load while PostgreSQL starts, and then wait for it.
        self._start_services(port, list(islice(ports, setup.nodes)), env)
        if self._postgres:
            self._postgres.start()
        return port

    def _start_services(self, port: int, node_ports: list[int], env: dict[str, str]) -> None:
        nodes = {node_port: f"http://{LOOPBACK}:{node_port}" for node_port in node_ports}
        logs = self._folder.logs
        logs.mkdir(mode=0o700, exist_ok=True)
        control = [*_CONTROL_SERVICES, "web-admin"] if self._setup.has_web_admin else _CONTROL_SERVICES
        expected = {"CENTERCUT_EXPECTED_NODES": json.dumps(list(nodes.values()))}
        self._children.append(Child("control", control, port, env | expected, logs))
        for index, (node_port, url) in enumerate(nodes.items()):
            node_env = env | {"CENTERCUT_NODE_URL": url}
            self._children.append(Child(f"node-{index}", ["processing-service"], node_port, node_env, logs))

    def _wait_until_ready(self, port: int) -> None:
        deadline = time.monotonic() + START_PATIENCE_S
        while not _is_ready(port):
            for child in self._children:
                if child.process.poll() == os.EX_CONFIG:  # It has refused the database, and said why.
                    raise Failure(json.loads(child.last_words()[-1])["message"])
                if child.process.returncode is not None:
                    raise Failure(f"{child.name} did not start. From {child.log}:", *child.last_words())
            if time.monotonic() > deadline:
                raise Failure(f"Not ready after {START_PATIENCE_S} s. The logs are in {self._folder.logs}.")
            if self._asked_to_stop(0.01):
                return
        with suppress(BrokenPipeError):
            os.write(sys.stdout.fileno(), f"http://{LOOPBACK}:{port}\n".encode())

    def _tend(self) -> None:
        self._revive_postgres()
        for child in self._children:
            try:
                if child.revive():
                    _tell(f"{child.name} ended, and was started again. Its log is {child.log}.")
                child.rotate_log()
            except OSError as error:  # A full disk, say: the other processes may hold unwritten outcomes.
                _tell(f"{child.name}: {error}")
                time.sleep(5)

    def _revive_postgres(self) -> None:
        if self._postgres and self._postgres.process and self._postgres.process.poll() is not None:
            _tell("PostgreSQL ended. Starting it again.")
            try:
                self._postgres.start()
            except (Failure, OSError) as error:
                _tell(*error.args)
                time.sleep(5)

    def _stop(self) -> None:
        """Stops the services, and then the database, which the nodes need for their last outcomes."""
        self._drain()
        self._folder.url_file.unlink(missing_ok=True)
        if self._postgres and self._postgres.process:
            self._postgres.stop()
            with suppress(OSError):  # The next start then goes by the stricter test.
                note_stop(self._folder.postgres)

    def _drain(self) -> None:
        for child in self._children:
            child.process.terminate()
        deadline = time.monotonic() + self._setup.drain_s
        while any(child.process.poll() is None for child in self._children):
            if self._hurried or time.monotonic() > deadline:
                break
            self._revive_postgres()
            time.sleep(0.003)
        for child in self._children:
            child.process.kill()
            child.process.wait()

    def _asked_to_stop(self, wait_s: float) -> bool:
        closed, _, _ = select.select([sys.stdin], [], [], wait_s)
        return bool(closed) or self._terminated

    def _terminate(self, number: int, _: object) -> None:
        self._terminated = True
        self._hurried |= number == signal.SIGUSR1


class Child:
    """One `centercut serve` process, with its log."""

    def __init__(
        self, name: str, services: Sequence[str], port: int, env: dict[str, str], logs: Path
    ) -> None:
        self.name = name
        self.log = logs / f"{name}.log"
        self._arguments = ["serve", *services, "--host", LOOPBACK, "--port", str(port), "--name", name]
        self._env = env
        self._pause_s = 0.0
        self._start()

    def last_words(self) -> list[str]:
        return log_tail(self.log, self._log_start)

    def revive(self) -> bool:
        """Start it again if it died, and say so. One that keeps dying waits longer each time."""
        lived_s = time.monotonic() - self._started_at
        if self.process.poll() is None or lived_s < self._pause_s:
            return False
        is_flapping = lived_s < 2 * _LONGEST_PAUSE_S
        self._pause_s = min(max(1, 2 * self._pause_s), _LONGEST_PAUSE_S) if is_flapping else 0
        self._start()
        return True

    def rotate_log(self) -> None:
        """Sets a long log aside. It copies, since the process keeps its file open."""
        with open(self.log, "ab", opener=owner_only) as log:
            if log.tell() > MAX_LOG_BYTES:
                shutil.copy(self.log, self.log.with_suffix(".log.1"))
                log.truncate(0)

    def _start(self) -> None:
        with open(self.log, "ab", opener=owner_only) as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "centercut_cli", *self._arguments],
                env=self._env,
                preexec_fn=_drain_if_orphaned,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._started_at = time.monotonic()


def _drain_if_orphaned() -> None:
    """Has the kernel send this process SIGTERM when its parent dies."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _is_ready(port: int) -> bool:
    connection = HTTPConnection(LOOPBACK, port, timeout=10)
    try:
        connection.request("GET", "/readyz")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


def _tell(*lines: object) -> None:
    with suppress(OSError):  # The terminal may be gone.
        note(*lines)


if __name__ == "__main__":
    try:
        if order := sys.stdin.readline():
            Supervisor(Setup(**json.loads(order))).run()
    except Failure as failure:
        _tell(f"Error: {failure.args[0]}", *failure.args[1:])
        raise SystemExit(1) from None
