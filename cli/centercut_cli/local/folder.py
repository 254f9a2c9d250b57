"""The folder in which a system on this machine keeps its database, token and logs."""

import fcntl
import os
import secrets
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def token_file(self) -> Path:
        return self.path / "token"

    @property
    def url_file(self) -> Path:
        """Has the system's URL, and exists only while it runs."""
        return self.path / "url"

    @property
    def postgres(self) -> Path:
        return self.path / "postgres"

    @property
    def logs(self) -> Path:
        return self.path / "logs"


def owner_only(path: str | Path, flags: int) -> int:
    """An `opener` for files that nobody else may read."""
    return os.open(path, flags, 0o600)


def lasting_secret(file: Path) -> str:
    """The secret in a file, made on first use. A crash leaves the whole of it, or none."""
    if not file.exists():
        write_durably(file, secrets.token_hex(24))
    return file.read_text().strip()


def write_durably(file: Path, text: str) -> None:
    """Replaces a file, for its owner's eyes only. A crash leaves the old text or the new."""
    draft = file.with_suffix(".new")
    with open(draft, "w", opener=owner_only) as out:
        out.write(text)
        out.flush()
        os.fsync(out.fileno())
    rename_durably(draft, file)


def rename_durably(source: Path, target: Path) -> None:
    source.rename(target)
    parent = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(parent)
    finally:
        os.close(parent)


def try_lock(descriptor: int) -> bool:
    """Takes a lock if it is free. It lasts until the last holder of the descriptor ends, however it ends."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def log_tail(file: Path, start: int = 0) -> list[str]:
    """The last lines that were written after the offset `start`."""
    with file.open("rb") as log:
        log.seek(max(start, file.stat().st_size - 4000))
        return log.read().decode(errors="replace").splitlines()[-12:]
