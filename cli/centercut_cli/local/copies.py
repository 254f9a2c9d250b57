"""Notices that a database's folder is a copy. To PostgreSQL, one that was copied at rest is the same.

No program can copy the time at which a file was made, or at which its inode was changed. So a memo has
that of a file, the birthmark. Both are written anew at each start and stop, so that a restore which
passes over unchanged files replaces them too.

A folder that 0.1.0 left has no memo, and a restore of one leaves a newer memo in place. PostgreSQL's file
PG_VERSION, which is written only once, gives both away.
"""

import json
import os
import secrets
import subprocess
import sys
from pathlib import Path
from typing import Any

from centercut_cli.local.folder import write_durably

_BIRTHMARK, _MEMO, _VERSION = "birthmark", "birthmark.json", "data/PG_VERSION"


def label_of_last_copy(folder: Path) -> str | None:
    """A value for CENTERCUT_RESTORED, which is new once after each copy. Ask before the server starts."""
    label = f"folder-copy-{secrets.token_hex(4)}" if _is_copy(folder) else _memo(folder).get("label")
    _renew(folder, label, is_stopped=False)
    return label


def note_stop(folder: Path) -> None:
    """Notes a clean stop. No commit can now be lost in place, so a chmod or chown need not count."""
    _renew(folder, _memo(folder).get("label"), is_stopped=True)


def _is_copy(folder: Path) -> bool:
    if not (memo := _memo(folder)):
        return (folder / _VERSION).exists() and (folder / _VERSION).stat().st_ctime > _made_at(folder)
    facts = {"changed_ns": _changed_ns, "births": _births, "touched_ns": _touched_ns}
    return any(memo[name] != read(folder) for name, read in facts.items() if name in memo)


def _renew(folder: Path, label: str | None, *, is_stopped: bool) -> None:
    """Writes a new birthmark and memo. The facts go first and return last, so a crash is not a copy."""
    memo: dict[str, object] = {"label": label}
    write_durably(folder / _MEMO, json.dumps(memo))
    write_durably(folder / _BIRTHMARK, secrets.token_hex(8))
    if is_stopped and (births := _births(folder)):
        memo["births"] = births
    else:
        memo["changed_ns"] = _changed_ns(folder)
    if (folder / _VERSION).exists():
        with (folder / _VERSION).open() as version:
            os.utime(version.fileno())
            os.fsync(version.fileno())
        memo["touched_ns"] = _touched_ns(folder)
    write_durably(folder / _MEMO, json.dumps(memo))


def _memo(folder: Path) -> dict[str, Any]:
    return json.loads((folder / _MEMO).read_text()) if (folder / _MEMO).exists() else {}


def _changed_ns(folder: Path) -> int | None:
    return (folder / _BIRTHMARK).stat().st_ctime_ns if (folder / _BIRTHMARK).exists() else None


def _touched_ns(folder: Path) -> int | None:
    return (folder / _VERSION).stat().st_mtime_ns if (folder / _VERSION).exists() else None


def _births(folder: Path) -> str | None:
    """When the birthmark and the data folder were made, if `stat` tells. On Linux, Python cannot ask."""
    command = ["stat", "--format=%.9W %i", _BIRTHMARK, "data"]
    answer = subprocess.run(command, cwd=folder, env={"LC_ALL": "C"}, capture_output=True, text=True)
    return answer.stdout if answer.returncode == 0 and answer.stdout[0] in "123456789" else None


def _made_at(folder: Path) -> float:
    """When initdb made the cluster, just after it wrote PG_VERSION.

    pg_control begins with the system identifier: 32 bits of seconds, 20 of microseconds, and 12 of a pid.
    """
    identifier = int.from_bytes((folder / "data/global/pg_control").read_bytes()[:8], sys.byteorder)
    return (identifier >> 32) + (identifier >> 12 & 0xFFFFF) / 1e6
