"""A private PostgreSQL server in a folder."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from centercut_cli.local.folder import lasting_secret, log_tail, owner_only, rename_durably, try_lock
from centercut_cli.local.ports import LOOPBACK, is_free
from centercut_cli.local.postgres_programs import find_programs, process_options, server_account
from centercut_cli.terminal.output import Failure

# Durability stays at PostgreSQL's defaults: "never twice" rests on it.
_SETTINGS = {
    "listen_addresses": LOOPBACK,
    "unix_socket_directories": "",
    "max_connections": "300",
    "shared_buffers": "256MB",
    "wal_buffers": "16MB",
    "max_wal_size": "4GB",
}
_ORPHAN_PATIENCE_S = 120
# Lines of postmaster.pid.
_PID, _PORT, _STATUS = 0, 3, 7


class PrivatePostgres:
    """The caller must be the folder's only user: a server that is found running there is stopped."""

    def __init__(self, folder: Path, port: int) -> None:
        self.folder = folder.absolute()
        self.port = port
        self.process: subprocess.Popen[bytes] | None = None
        self._data = self.folder / "data"

    @property
    def url(self) -> str:
        """Known before the start, so that its clients can start meanwhile."""
        return f"postgresql://centercut:{self._password()}@{LOOPBACK}:{self.port}/postgres"

    def start(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Create the cluster if it is new, start it, and wait until it accepts connections.

        `meanwhile` starts the clients, which take longer than a server to load, but not than a new cluster.
        """
        if self._data.exists():
            meanwhile()
            programs = find_programs(int((self._data / "PG_VERSION").read_text()))
        else:
            self._create_cluster(programs := find_programs(), meanwhile)
        settings = [f"--{name}={value}" for name, value in {**_SETTINGS, "port": self.port}.items()]
        with _take_over(self._data) as data, open(self.folder / "log", "ab", opener=owner_only) as log:
            log_start = log.tell()
            self.process = subprocess.Popen(
                [programs / "postgres", "-D", _path_for_server(self._data, data), *settings],
                stdout=log,
                stderr=log,
                pass_fds=[data],
                start_new_session=True,
                **process_options(),
            )
        while not self._is_ready(self.process.pid):
            if self.process.poll() is not None:
                raise Failure("PostgreSQL did not start.", *log_tail(self.folder / "log", log_start))
            time.sleep(0.01)

    def stop(self, how: signal.Signals = signal.SIGINT) -> None:
        """SIGINT is a clean shutdown; SIGQUIT is a crash, which the next start recovers from."""
        if self.process:
            self.process.send_signal(how)
            self.process.wait()
            self.process = None

    def stop_orphan(self) -> None:
        """Shut down a server whose parent was killed."""
        if self._data.exists():
            with _take_over(self._data):
                pass

    def _password(self) -> str:
        file = self.folder / "password"
        if self._data.exists():
            return file.read_text().strip()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return lasting_secret(file)

    def _is_ready(self, pid: int) -> bool:
        lines = _pid_file(self._data)
        return len(lines) > _STATUS and (lines[_PID], lines[_STATUS]) == (str(pid), "ready")

    def _create_cluster(self, programs: Path, meanwhile: Callable[[], None]) -> None:
        """Under another name until it is complete, so that an interrupted attempt is simply redone."""
        initdb, secret = programs / "initdb", self._password()
        draft = self.folder / "data.new"
        if draft.exists():
            with _take_over(draft):
                shutil.rmtree(draft)
        draft.mkdir(mode=0o700)
        with _take_over(draft) as data, _readable_copy(secret) as password:
            options = ["--username=centercut", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
            with subprocess.Popen(
                [initdb, *options, f"--pwfile=/dev/fd/{password}", _path_for_server(draft, data)],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                pass_fds=[data, password],
                **process_options(),
            ) as setting_up:
                meanwhile()
                _, complaint = setting_up.communicate()
        if setting_up.returncode:
            raise Failure(f"PostgreSQL could not be set up in {self.folder}.", *complaint.splitlines())
        rename_durably(draft, self._data)


@contextmanager
def _take_over(data: Path) -> Iterator[int]:
    """A locked descriptor of a data folder that no process uses.

    Every process of a server inherits it. So the lock says whether one still lives, which a process id
    cannot after a reboot.
    """
    descriptor = os.open(data, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if not try_lock(descriptor):
            _end_orphan(data, descriptor)
        lines = _pid_file(data)
        # A server that someone started by hand holds no lock, but it holds its port.
        if len(lines) <= _PORT or is_free(int(lines[_PORT])):
            (data / "postmaster.pid").unlink(missing_ok=True)
        _give_to_server_account(data)
        yield descriptor
    finally:
        os.close(descriptor)


def _end_orphan(data: Path, descriptor: int) -> None:
    lines = _pid_file(data)
    # The id is negative while initdb is at work, which ends by itself.
    if lines and lines[_PID].isdigit():
        with suppress(ProcessLookupError):
            os.kill(int(lines[_PID]), signal.SIGINT)
    deadline = time.monotonic() + _ORPHAN_PATIENCE_S
    while not try_lock(descriptor):
        if time.monotonic() > deadline:
            raise Failure(f"An earlier PostgreSQL still uses {data}, and does not stop.")
        time.sleep(0.05)


def _pid_file(data: Path) -> list[str]:
    try:
        return [line.strip() for line in (data / "postmaster.pid").read_text().splitlines()]
    except FileNotFoundError:
        return []


def _give_to_server_account(data: Path) -> None:
    account = server_account()
    if account and data.stat().st_uid != account.pw_uid:
        for path in [*data.rglob("*"), data]:
            os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)


def _path_for_server(data: Path, descriptor: int) -> str:
    """Root's server gets in through the descriptor: the folders above may be closed to its account."""
    return f"/proc/self/fd/{descriptor}" if server_account() else str(data)


@contextmanager
def _readable_copy(secret: str) -> Iterator[int]:
    """A descriptor of a nameless file that the server's account may open."""
    with tempfile.TemporaryFile("w+") as file:
        file.write(secret)
        file.seek(0)
        if account := server_account():
            os.fchown(file.fileno(), account.pw_uid, account.pw_gid)
        yield file.fileno()
