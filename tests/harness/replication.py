"""Real streaming replication, point-in-time recovery and dumps, with PostgreSQL's own programs.

    with temporary_postgres() as primary, Cluster(primary) as cluster:
        standby = cluster.add_standby(synchronous=False)
        system = System(cluster.url_of(migrated_database(primary)), ...)
        cluster.cut_off(standby)      # From here on it falls behind.
        cluster.fail_over(standby)    # It is now `cluster.primary`, at the same address.

Whichever server is the primary is reached through one port, as behind a Kubernetes Service.
"""

import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from centercut_cli.local.postgres import PrivatePostgres, find_programs
from tests.harness.postgres import sql
from tests.harness.proxy import Proxy
from tests.harness.waiting import free_port, until


def run_program(name, *arguments):
    done = subprocess.run([find_programs() / name, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def on_server(server, database_url):
    """The URL of the same database on another server."""
    return database_url.replace(f":{urlsplit(database_url).port}/", f":{server.port}/")


def configure(server, **settings):
    for name, value in settings.items():
        sql(server.url, f"ALTER SYSTEM SET {name} = '{value}'")
    sql(server.url, "SELECT pg_reload_conf()")


def _ask(server, query, *args):
    rows = sql(server.url, query, *args)
    return rows[0][0] if rows else None


class Server(PrivatePostgres):
    def _is_ready(self, pid):
        lines = [line.strip() for line in self._pid_file()]
        return lines[:1] == [str(pid)] and lines[7:] in (["ready"], ["standby"])

    def _pid_file(self):
        file = self._data / "postmaster.pid"
        return file.read_text().splitlines() if file.exists() else []


class Cluster:
    def __init__(self, primary):
        self.primary = primary
        self._folder = Path(tempfile.mkdtemp(prefix="centercut-", dir=primary.folder.parent))
        self._folder.chmod(0o755)
        self._servers = []
        self.address = Proxy(primary.url)

    def __enter__(self):
        self.address.__enter__()
        return self

    def __exit__(self, *_):
        self.address.__exit__()
        for server in self._servers:
            server.stop(signal.SIGQUIT)
        shutil.rmtree(self._folder, ignore_errors=True)

    def url_of(self, database_url):
        """That database on whichever server is the primary."""
        return on_server(self.address, database_url)

    def base_backup(self, *options):
        """A server that has not been started. It is the primary as of now."""
        server = Server(self._folder / str(len(self._servers)), free_port())
        self._servers.append(server)
        server.folder.mkdir()
        shutil.copy(self.primary.folder / "password", server.folder)
        quick = "--checkpoint=fast", "--no-sync", "--no-manifest"
        run_program("pg_basebackup", "-d", self.primary.url, "-D", server.folder / "data", *quick, *options)
        (server.folder / "data").chmod(0o700)
        return server

    def add_standby(self, *, synchronous):
        standby = self.base_backup("--write-recovery-conf")
        name = f"standby{standby.port}"
        _add_settings(standby, cluster_name=name, synchronous_standby_names="")
        standby.start()
        configure(self.primary, synchronous_standby_names=name if synchronous else "")
        state = "SELECT sync_state FROM pg_stat_replication WHERE application_name = $1 AND state = $2"
        until(lambda: _ask(self.primary, state, name, "streaming") == ("sync" if synchronous else "async"))
        return standby

    def catch_up(self, standby):
        position = _ask(self.primary, "SELECT pg_current_wal_flush_lsn()")
        until(lambda: _ask(standby, "SELECT pg_last_wal_replay_lsn() >= $1", position))

    def cut_off(self, standby):
        """It keeps what the primary has now, and gets nothing more."""
        self.catch_up(standby)
        configure(standby, primary_conninfo="")
        until(lambda: not _ask(standby, "SELECT count(*) FROM pg_stat_wal_receiver"))

    def fail_over(self, standby):
        self.primary.stop(signal.SIGQUIT)
        self.promote(standby)

    def promote(self, standby):
        """Alone, this leaves the old primary writable, and its connections open."""
        assert _ask(standby, "SELECT pg_promote()")
        self.switch_to(standby)

    def switch_to(self, server):
        """New connections go to it."""
        self.primary, self.address.target = server, server.port

    def mark_restore_point(self, name):
        sql(self.primary.url, "SELECT pg_create_restore_point($1)", name)

    def recover_to(self, backup, restore_point):
        """Ends the primary, and replays its WAL, which stands for the archive, onto a base backup."""
        sql(self.primary.url, "SELECT pg_switch_wal()")
        self.primary.stop(signal.SIGQUIT)
        archive = shutil.copytree(self.primary.folder / "data" / "pg_wal", self._folder / restore_point)
        for path in [archive, *archive.iterdir()]:
            path.chmod(0o755)
        target = {"recovery_target_name": restore_point, "recovery_target_action": "promote"}
        _add_settings(backup, restore_command=f"cp {archive}/%f %p", hot_standby="off", **target)
        (backup.folder / "data" / "recovery.signal").touch()
        backup.start()
        until(lambda: not (backup.folder / "data" / "recovery.signal").exists())
        self.switch_to(backup)


def _add_settings(server, **settings):
    with (server.folder / "data" / "postgresql.auto.conf").open("a") as file:
        file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())


def dump(database_url, file):
    run_program("pg_dump", "--format=custom", "--no-sync", "--file", file, database_url)
    return file


def restore(file, database_url):
    """Over whatever the database holds."""
    options = "--clean", "--if-exists", "--single-transaction", "--no-owner"
    run_program("pg_restore", *options, "--dbname", database_url, file)
