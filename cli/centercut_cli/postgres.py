"""A private PostgreSQL server in a folder."""

import os
import pwd
import secrets
import signal
import subprocess
import time
from pathlib import Path
from typing import Any


class PrivatePostgres:
    def __init__(self, folder: Path, port: int) -> None:
        self.folder = folder
        self.port = port
        self.process: subprocess.Popen[bytes] | None = None
        self._bin = max(Path("/usr/lib/postgresql").glob("*/bin"))

    @property
    def url(self) -> str:
        password = (self.folder / "password").read_text()
        return f"postgresql://centercut:{password}@127.0.0.1:{self.port}/postgres"

    def start(self) -> None:
        """Create the cluster if it is new, start it, and wait until it accepts connections."""
        account: dict[str, Any] = {"cwd": "/"}
        self.folder.mkdir(mode=0o700, exist_ok=True)
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            account |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        data = self.folder / "data"
        if not data.exists():
            (self.folder / "password").write_text(secrets.token_hex(24))
            options = ["-U", "centercut", "-A", "scram-sha-256", "-E", "UTF8", "--locale=C"]
            command: list[str | Path] = [
                self._bin / "initdb",
                *options,
                f"--pwfile={self.folder / 'password'}",
                data,
            ]
            subprocess.run(command, check=True, capture_output=True, **account)
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [self._bin / "postgres", "-D", data, "-p", str(self.port), "-k", "", "-h", "127.0.0.1"],
                stderr=log,
                start_new_session=True,
                **account,
            )
        while subprocess.call([self._bin / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port)]):
            if self.process.poll() is not None:
                raise RuntimeError((self.folder / "log").read_text())
            time.sleep(0.05)

    def stop(self, how: signal.Signals = signal.SIGINT) -> None:
        """SIGINT is a clean shutdown; SIGQUIT is a crash, which the next start recovers from."""
        if self.process:
            self.process.send_signal(how)
            self.process.wait()
            self.process = None
