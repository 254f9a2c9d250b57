import pytest

from tests.cli.shell import Shell, invoke


@pytest.fixture
def shell(tmp_path):
    with Shell(tmp_path) as running:
        yield running


@pytest.fixture
def cli(system, tmp_path, monkeypatch):
    """Runs a client command against the shared system, in this process, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, env=None, **options):
        own = {"CENTERCUT_URL": system.url, "CENTERCUT_TOKEN": system.token, "CENTERCUT_DIR": str(tmp_path)}
        return invoke(*arguments, env=own | (env or {}), **options)

    return call
