"""A private PostgreSQL server in a folder, and the search for its programs on this machine."""

import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from centercut_cli.local.folder import lasting_secret, log_tail, owner_only, rename_durably, try_lock
from centercut_cli.local.ports import LOOPBACK, is_free
from centercut_cli.terminal.output import Failure, note, say

OLDEST_VERSION = 15
SETTING = "CENTERCUT_POSTGRES_BIN"

# Debian and RHEL keep the server's programs off the PATH, and so do Homebrew and Postgres.app.
_PLACES = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "usr/libexec/postgresql*",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
    "usr/local/pgsql/bin",
    "opt/centercut/postgresql/bin",
)
_IN_HOME = ".local/share/centercut/postgresql"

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
    """A server on loopback that keeps its data, password and log in `folder`.

    The caller must be the folder's only user: a server that is found running there is stopped.
    """

    def __init__(self, folder: Path, port: int) -> None:
        self.folder = folder.absolute()
        self.port = port
        self.process: subprocess.Popen[bytes] | None = None
        self._data = self.folder / "data"

    @property
    def url(self) -> str:
        """Where clients connect. It is known before the start, so that they can start at the same time."""
        return f"postgresql://centercut:{self._password()}@{LOOPBACK}:{self.port}/postgres"

    def start(self) -> None:
        """Create the cluster if it is new, start it, and wait until it accepts connections."""
        if self._data.exists():
            programs = find_programs(int((self._data / "PG_VERSION").read_text()))
        else:
            programs = find_programs()
            self._create_cluster(programs)
        settings = [f"--{name}={value}" for name, value in {**_SETTINGS, "port": self.port}.items()]
        with _take_over(self._data) as data, open(self.folder / "log", "ab", opener=owner_only) as log:
            log_start = log.tell()
            self.process = subprocess.Popen(
                [programs / "postgres", "-D", _path_for_server(self._data, data), *settings],
                stdout=log,
                stderr=log,
                pass_fds=[data],
                start_new_session=True,
                **_process_options(),
            )
        while not self._is_ready(self.process.pid):
            if self.process.poll() is not None:
                raise Failure("PostgreSQL did not start.", *log_tail(self.folder / "log", log_start))
            time.sleep(0.01)

    def stop(self, how: signal.Signals = signal.SIGINT) -> None:
        """Stops the server and waits for it. SIGINT is a clean shutdown, and SIGQUIT a crash."""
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

    def _create_cluster(self, programs: Path) -> None:
        """Runs initdb. The folder gets its name last, so that an interrupted attempt is simply redone."""
        initdb, secret = programs / "initdb", self._password()
        draft = self.folder / "data.new"
        if draft.exists():
            with _take_over(draft):
                shutil.rmtree(draft)
        draft.mkdir(mode=0o700)
        with _take_over(draft) as data, _readable_copy(secret) as password:
            options = ["--username=centercut", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
            done = subprocess.run(
                [initdb, *options, f"--pwfile=/dev/fd/{password}", _path_for_server(draft, data)],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                pass_fds=[data, password],
                **_process_options(),
            )
        if done.returncode:
            raise Failure(f"PostgreSQL could not be set up in {self.folder}.", *done.stderr.splitlines())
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
    """The data folder as the server is told it. Root's may be unable to pass through the folders above."""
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


def find_programs(version: int | None = None) -> Path:
    """The folder of a usable server. An existing cluster needs the major `version` that made it."""
    passed_over = []
    for folder in dict.fromkeys(_candidates()):
        found = _version_in(folder)
        if found and (found == version if version else found >= OLDEST_VERSION):
            return folder
        passed_over.append(f"  {folder}: {f'version {found}' if found else _cannot_run()}")
    wanted = f"{version}, which made this database," if version else f"{OLDEST_VERSION} or later"
    prefix = "/opt/centercut/postgresql" if os.geteuid() == 0 else f"~/{_IN_HOME}"
    raise Failure(
        f"PostgreSQL {wanted} was not found.",
        *passed_over,
        f"Set {SETTING} to the folder that holds initdb and postgres, or install it with one of:",
        "  apt-get install postgresql",
        "  dnf install postgresql-server",
        f"  brew install postgresql@{version or 17}",
        f"  micromamba create -p {prefix} -c conda-forge postgresql{f'={version}' if version else ''}",
    )


def server_account() -> pwd.struct_passwd | None:
    """The account to run the server as, if not the user's own: PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return None
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")


def _process_options() -> dict[str, Any]:
    """Options of `subprocess` that keep the user's secrets and PG* variables from the server."""
    kept = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH", "TZ") if name in os.environ}
    options: dict[str, Any] = {"cwd": "/", "env": kept | {"LC_ALL": "C"}, "stdin": subprocess.DEVNULL}
    if account := server_account():
        options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    return options


def _candidates() -> Iterator[Path]:
    if setting := os.environ.get(SETTING):
        yield Path(setting).absolute()
        return
    folders = [Path(entry) for entry in os.get_exec_path()]
    for place in _PLACES:
        folders += sorted(Path("/").glob(place), reverse=True)
    for folder in [*folders, Path.home() / _IN_HOME / "bin"]:
        if os.access(folder / "initdb", os.X_OK):
            yield (folder / "initdb").resolve().parent


def _version_in(folder: Path) -> int | None:
    try:
        banner = subprocess.run([folder / "postgres", "--version"], capture_output=True, **_process_options())
    except OSError:
        return None
    match = re.search(rb"\) (\d+)", banner.stdout)
    return int(match[1]) if match else None


def _cannot_run() -> str:
    account = server_account()
    return f"holds no server that {f'the account {account.pw_name}' if account else 'you'} can run"


if __name__ == "__main__":  # For scripts/install-postgres.sh.
    try:
        say(find_programs())
    except Failure as failure:
        note(*failure.args)
        raise SystemExit(1) from None
