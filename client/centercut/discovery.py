"""Finds the URL and the token: in the environment, or else where `centercut login` or `up` left them."""

import os
from pathlib import Path
from urllib.parse import quote

from centercut.errors import CentercutError

DEFAULT_URL = "http://127.0.0.1:8080"


def default_folder() -> Path:
    """The local system's folder. It is one for each user, so that what was sent is known in any directory."""
    return Path(os.environ.get("CENTERCUT_DIR") or Path.home() / ".centercut")


def find_url() -> str:
    return os.environ.get("CENTERCUT_URL") or _from_folder("url") or DEFAULT_URL


def session_file(url: str) -> Path:
    """Where a sign-in is kept: one file for each URL, so that it goes only to the system that began it."""
    return default_folder() / "sessions" / quote(url, safe="", errors="replace")[:200]


def find_token(url: str) -> str:
    if token := os.environ.get("CENTERCUT_TOKEN", "").strip():
        return token
    if (session := session_file(url)).is_file():
        return session.read_text()
    # The folder's token goes to the folder's system, and to no other.
    is_local = url.replace("//localhost:", "//127.0.0.1:") == _from_folder("url")
    if is_local and (token := _from_folder("token")):
        return token
    raise CentercutError(
        f"There is no token for {url}.\n"
        "Start `centercut up`, set CENTERCUT_DIR to its --dir, or set CENTERCUT_URL and CENTERCUT_TOKEN.\n"
        "Where people sign in with the company's identity, run `centercut login`."
    )


def _from_folder(name: str) -> str:
    try:
        return (default_folder() / name).read_text().strip()
    except FileNotFoundError:
        return ""
