"""docs/reference/cli.md keeps up with the commands."""

import re
from pathlib import Path

from typer.main import get_command

from centercut_cli.main import app


def test_the_manual_names_every_command():
    manual = (Path(__file__).parents[2] / "docs" / "reference" / "cli.md").read_text()
    assert set(get_command(app).commands) - set(re.findall(r"`([a-z-]+)", manual)) == set()
