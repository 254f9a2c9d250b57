import pytest
from typer.testing import CliRunner

from centercut_cli.main import app
from tests.cli.shell import Shell


@pytest.fixture
def shell(tmp_path):
    with Shell(tmp_path) as running:
        yield running


@pytest.fixture
def cli(system, tmp_path, monkeypatch):
    """Runs a client command against the shared system, in this process, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, expect=0, input=None, env=None):
        own = {"CENTERCUT_URL": system.url, "CENTERCUT_TOKEN": system.token, "CENTERCUT_DIR": str(tmp_path)}
        result = CliRunner().invoke(app, list(map(str, arguments)), input, own | (env or {}), False)
        assert result.exit_code == expect, result.output
        return result

    return invoke
