"""The URLs that hosted databases hand out."""

import asyncio
import shutil
import socket
import ssl
import subprocess

import pytest
from pydantic import ValidationError

from centercut_cli.local.postgres import server_account
from centercut_shared.platform.database import Database
from centercut_shared.platform.settings import Settings
from tests.harness.postgres import migrated_database, sql, temporary_postgres
from tests.harness.replication import Cluster, configure, on_server
from tests.harness.waiting import until


async def ask(url, query):
    async with Database(Settings(database_url=url, token="unused"), size=1) as db:
        return await db.fetchval(query)


@pytest.mark.parametrize(
    "parameters",
    [
        "connect_timeout=10",
        "sslmode=prefer&channel_binding=prefer&gssencmode=disable",
        "keepalives=1&keepalives_idle=30&target_session_attrs=any",
    ],
)
async def test_a_parameter_of_libpq_is_not_sent_as_a_setting(postgres, parameters):
    url = f"{postgres.url}?{parameters}&options=-c%20work_mem%3D5MB"
    assert await ask(url, "SHOW work_mem") == "5MB"


@pytest.mark.parametrize(
    ("rest", "named"),
    [
        ("host/db?sslmode=require&channel_binding=require", "channel_binding=require"),
        ("host/db?connect_timeout=soon", "connect_timeout"),
        ("host/db?sslrootcert=system&sslmode=require", "sslrootcert=system"),
        ("host/db?target_session_attrs=standby", "target_session_attrs"),
        ("host:port/db", "bad host or port"),
    ],
)
def test_what_cannot_be_honoured_is_named_without_the_password(rest, named):
    with pytest.raises(ValidationError, match=named) as refused:
        Settings(database_url=f"postgresql://me:hunter2@{rest}", token="unused")
    assert "hunter2" not in str(refused.value)


async def test_a_first_host_that_is_silent_leaves_time_for_the_second(postgres):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = postgres.url.replace("@", f"@127.0.0.1:{silent.getsockname()[1]},")
        assert await ask(f"{url}?connect_timeout=1", "SELECT 1") == 1


def test_an_old_primary_that_has_come_back_is_passed_over():
    with temporary_postgres(fsync="off") as old, Cluster(old) as cluster:
        url = migrated_database(old)
        cluster.fail_over(new := cluster.add_standby(synchronous=False))
        old.start()
        both = on_server(new, url).replace("@", f"@127.0.0.1:{old.port},")
        assert asyncio.run(ask(both, "SHOW port")) == str(new.port)


def test_the_system_roots_vouch_for_the_server(monkeypatch):
    with temporary_postgres(fsync="off") as postgres:
        data = postgres.folder / "data"
        for name in ("server", "other"):
            key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
            names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
            files = ["-keyout", data / f"{name}.key", "-out", data / f"{name}.crt"]
            subprocess.run(["openssl", "req", "-x509", *key, *names, *files], check=True, capture_output=True)
        if account := server_account():
            shutil.chown(data / "server.key", account.pw_uid)
        configure(postgres, ssl="on")
        until(lambda: sql(postgres.url, "SHOW ssl")[0][0] == "on")
        url, query = (
            f"{postgres.url}?sslrootcert=system",
            "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
        )

        monkeypatch.setenv("SSL_CERT_FILE", str(data / "server.crt"))
        assert asyncio.run(ask(url, query))
        monkeypatch.setenv("SSL_CERT_FILE", str(data / "other.crt"))
        with pytest.raises(ssl.SSLCertVerificationError):
            asyncio.run(ask(url, query))
