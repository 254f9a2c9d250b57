"""Imports that centercut's own processes can do without."""

import sys


def skip_needless_imports() -> None:
    """httpx loads its own command, and FastAPI the whole of Pydantic 1. Each goes on if that fails."""
    for module in ("httpx._main", "pydantic.v1"):
        sys.modules.setdefault(module, None)  # type: ignore[arg-type]
