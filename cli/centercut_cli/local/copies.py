"""Notices that a database's folder is a copy. To PostgreSQL, one that was copied at rest is the same.

No program can copy the time at which a file was made, or at which its inode was changed. So a memo has
that of a file, the birthmark. Both are written anew at each start and stop, so that a restore which
passes over unchanged files replaces them too.
"""

import json
import secrets
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from centercut_cli.local.folder import write_durably

_BIRTHMARK, _MEMO = "birthmark", "birthmark.json"


def label_of_last_copy(folder: Path) -> str | None:
    """Before the server starts. A value for CENTERCUT_RESTORED, which is new once after each copy."""
    label = _label(folder)
    _renew(folder, label, lambda: {"changed_ns": _changed_ns(folder)})
    return label


def note_stop(folder: Path) -> None:
    """After it has stopped. No commit can now be lost in place, so a chmod or chown need not count."""

    def facts() -> dict[str, object]:
        return {"births": births} if (births := _births(folder)) else {"changed_ns": _changed_ns(folder)}

    _renew(folder, _memo(folder).get("label"), facts)


def _memo(folder: Path) -> dict[str, Any]:
    return json.loads((folder / _MEMO).read_text()) if (folder / _MEMO).exists() else {}


def _label(folder: Path) -> str | None:
    memo = _memo(folder)
    is_copy = ("changed_ns" in memo and memo["changed_ns"] != _changed_ns(folder)) or (
        "births" in memo and memo["births"] != _births(folder)
    )
    return f"folder-copy-{secrets.token_hex(4)}" if is_copy else memo.get("label")


def _renew(folder: Path, label: str | None, facts: Callable[[], dict[str, object]]) -> None:
    """In three steps, so that a crash between any two is not taken for a copy."""
    write_durably(folder / _MEMO, json.dumps({"label": label}))
    write_durably(folder / _BIRTHMARK, secrets.token_hex(8))
    write_durably(folder / _MEMO, json.dumps({"label": label, **facts()}))


def _changed_ns(folder: Path) -> int | None:
    return (folder / _BIRTHMARK).stat().st_ctime_ns if (folder / _BIRTHMARK).exists() else None


def _births(folder: Path) -> str | None:
    """None where the file system or `stat` does not tell. On Linux, Python itself cannot ask."""
    command = ["stat", "--format=%.9W %i", _BIRTHMARK, "data"]
    answer = subprocess.run(command, cwd=folder, env={"LC_ALL": "C"}, capture_output=True, text=True)
    return answer.stdout if answer.returncode == 0 and answer.stdout[0] in "123456789" else None
