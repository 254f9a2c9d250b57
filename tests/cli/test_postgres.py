"""The private PostgreSQL. As root, pytest's folder is one that the server's account cannot enter."""

import os
import signal
import socket
import stat

import asyncpg
import pytest

from centercut_cli.local.postgres import PrivatePostgres, find_programs
from centercut_cli.terminal.output import Failure
from tests.harness.postgres import sql
from tests.harness.waiting import free_port


@pytest.fixture
def server(tmp_path):
    (tmp_path / "closed").mkdir(mode=0o700)
    postgres = PrivatePostgres(tmp_path / "closed" / "a folder", free_port())
    yield postgres
    postgres.stop(signal.SIGQUIT)
    postgres.stop_orphan()


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_it_is_durable_and_closed_to_others(server):
    server.start()
    for setting in ("fsync", "synchronous_commit", "full_page_writes"):
        assert sql(server.url, f"SHOW {setting}")[0][0] == "on"
    assert [mode_of(server.folder.parent), mode_of(server.folder / "password")] == [0o700, 0o600]
    with pytest.raises(asyncpg.InvalidPasswordError):
        sql(f"postgresql://centercut:guess@127.0.0.1:{server.port}/postgres", "SELECT 1")


def test_an_interrupted_initdb_is_redone(server):
    (server.folder / "data.new" / "base").mkdir(parents=True)
    (server.folder / "data.new" / "PG_VERSION").write_text("15\n")
    server.start()
    assert sql(server.url, "SELECT 1")[0][0] == 1


def test_data_outlives_an_orphan_a_kill_and_a_stale_process_id(server):
    orphan = PrivatePostgres(server.folder, free_port())
    orphan.start()
    sql(orphan.url, "CREATE TABLE kept AS SELECT 7")
    server.start()
    assert orphan.process.wait(30) == 0

    server.stop(signal.SIGKILL)
    server.start()
    pid_file = server.folder / "data" / "postmaster.pid"
    _, rest = pid_file.read_text().split("\n", 1)
    server.stop()

    # After a reboot the id may be that of another server, which must be left alone.
    bystander = PrivatePostgres(server.folder.parent / "other", free_port())
    bystander.start()
    try:
        pid_file.write_text(f"{bystander.process.pid}\n{rest}")
        server.start()
        assert sql(bystander.url, "SELECT 1")
    finally:
        bystander.stop()
    assert sql(server.url, "TABLE kept")[0][0] == 7


def test_a_taken_port_is_an_error(server):
    with socket.create_server(("127.0.0.1", server.port)), pytest.raises(Failure, match="already in use"):
        server.start()


def test_a_missing_server_comes_with_advice(tmp_path, monkeypatch):
    with pytest.raises(Failure, match=r"PostgreSQL 9, which made this database.*version \d+"):
        find_programs(9)
    monkeypatch.setenv("CENTERCUT_POSTGRES_BIN", os.fspath(tmp_path))
    with pytest.raises(Failure, match=r"15 or later was not found.*apt-get install"):
        find_programs()
