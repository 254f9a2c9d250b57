"""The parent of a local system's processes.

It reads a layout from standard input, prints the system's URL once it is ready, restarts what dies,
and stops everything in order when standard input closes. SIGUSR1 cuts the wait for calls in flight short.
"""

import fcntl
import json
import os
import select
import signal
import sys
import time
from contextlib import suppress
from functools import partial
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path

from centercut_cli.local.child import Child
from centercut_cli.local.copies import label_of_last_copy, note_stop
from centercut_cli.local.folder import Folder, owner_only, try_lock
from centercut_cli.local.layout import Layout
from centercut_cli.local.ports import LOOPBACK, free_ports, is_free
from centercut_cli.local.postgres import PrivatePostgres
from centercut_cli.local.serve import ServiceName
from centercut_cli.local.spawning import share_imports
from centercut_cli.terminal.output import Failure, note

START_PATIENCE_S = 300


class Supervisor:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._folder = Folder(Path(layout.folder))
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
        layout = self._layout
        ports = (port for port in free_ports() if port != layout.port)
        port = layout.port or next(ports)
        if not is_free(port):
            raise Failure(f"Port {port} is in use. Choose another with --port.")
        env = {**os.environ, **layout.env, "CENTERCUT_URL": f"http://{LOOPBACK}:{port}"}
        if layout.database_url:
            env["CENTERCUT_DATABASE_URL"] = layout.database_url
        else:
            self._postgres = PrivatePostgres(self._folder.postgres, next(ports))
            env["CENTERCUT_DATABASE_URL"] = self._postgres.url
            if label := label_of_last_copy(self._folder.postgres):
                env["CENTERCUT_RESTORED"] = f"{label} {env.get('CENTERCUT_RESTORED', '')}".strip()
        # Before any client can find the system ready.
        self._folder.url_file.write_text(env["CENTERCUT_URL"])
        start_services = partial(self._start_services, port, list(islice(ports, layout.nodes)), env)
        if self._postgres:
            self._postgres.start(meanwhile=start_services)
        else:
            start_services()
        return port

    def _start_services(self, port: int, node_ports: list[int], env: dict[str, str]) -> None:
        share_imports(
            "centercut_shared.platform.app", "centercut_shared.platform.server", "httpx", "httpcore"
        )
        nodes = {node_port: f"http://{LOOPBACK}:{node_port}" for node_port in node_ports}
        logs = self._folder.logs
        logs.mkdir(mode=0o700, exist_ok=True)
        control = [name for name in ServiceName if name != ServiceName.PROCESSING_SERVICE]
        if not self._layout.has_web_admin:
            control.remove(ServiceName.WEB_ADMIN)
        expected = {"CENTERCUT_EXPECTED_NODES": json.dumps(list(nodes.values()))}
        self._children.append(Child("control", control, port, env | expected, logs))
        for index, (node_port, url) in enumerate(nodes.items()):
            node_env = env | {"CENTERCUT_NODE_URL": url}
            self._children.append(
                Child(f"node-{index}", [ServiceName.PROCESSING_SERVICE], node_port, node_env, logs)
            )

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
        """The database last: the nodes need it to write down the outcomes of their last calls."""
        self._drain()
        self._folder.url_file.unlink(missing_ok=True)
        if self._postgres and self._postgres.process:
            self._postgres.stop()
            with suppress(OSError):  # The next start then goes by the stricter test.
                note_stop(self._folder.postgres)

    def _drain(self) -> None:
        for child in self._children:
            child.process.terminate()
        deadline = time.monotonic() + self._layout.drain_s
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
            Supervisor(Layout(**json.loads(order))).run()
    except Failure as failure:
        _tell(f"Error: {failure.args[0]}", *failure.args[1:])
        raise SystemExit(1) from None
