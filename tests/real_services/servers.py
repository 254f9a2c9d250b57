"""The bank under gunicorn, and the gateways that stand before it. Each gives its URL."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.harness.waiting import free_port, until

CHECKOUT = Path(__file__).parents[2]

_NGINX = """
daemon off; master_process off; pid {folder}/nginx.pid; error_log stderr; events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    limit_req_zone $server_port zone=bank:1m rate=8r/s;
    server {{
        listen 127.0.0.1:{port};
        location / {{ proxy_pass {bank}; proxy_next_upstream off; }}
        limit_req zone=bank burst=1 nodelay;
    }}
}}
"""

_KINTO = """
[server:main]
use = egg:waitress#main
host = 127.0.0.1
port = {port}

[app:main]
use = egg:kinto
kinto.storage_backend = kinto.core.storage.postgresql
kinto.storage_url = {database_url}
kinto.permission_backend = kinto.core.permission.postgresql
kinto.permission_url = {database_url}
kinto.userid_hmac_secret = for a test
kinto.bucket_create_principals = system.Everyone
kinto.experimental_collection_schema_validation = true
"""


def _program(name):
    if path := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin"):
        return path
    return pytest.skip(f"{name} is not installed; see scripts/install-gateways.sh")


@contextmanager
def _serving(command, port, log, **options):
    def is_listening():
        assert process.poll() is None, log.read_text()
        with socket.socket() as attempt:
            return attempt.connect_ex(("127.0.0.1", port)) == 0

    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)
    try:
        until(is_listening, timeout=90)
        yield f"http://127.0.0.1:{port}"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def gunicorn(database, secret):
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "gunicorn",
        "--preload",
        "--no-control-socket",
        "-b",
        f"127.0.0.1:{port}",
    ]
    env = os.environ | {"BANK_DATABASE": str(database), "BANK_SECRET": secret}
    command.append("tests.real_services.bank.wsgi")
    return _serving(command, port, database.with_suffix(".log"), env=env, cwd=CHECKOUT)


def kinto(folder, database_url, port):
    """It keeps its records in PostgreSQL, so it can be killed and started again. Anyone may write."""
    settings = folder / "kinto.ini"
    command = [Path(sys.executable).with_name("kinto")]
    if not settings.exists():
        settings.write_text(_KINTO.format(database_url=database_url.replace("%", "%%"), port=port))
        subprocess.run([*command, "migrate", "--ini", settings], check=True, capture_output=True)
    return _serving([*command, "start", "--ini", settings], port, folder / "kinto.log")


def moto(folder, unchecked_calls):
    """After so many calls, with which to make a user, it checks each signature."""
    port, env = free_port(), os.environ | {"INITIAL_NO_AUTH_ACTION_COUNT": str(unchecked_calls)}
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
    return _serving(command, port, folder / "moto.log", env=env)


def nginx(folder, bank):
    port, settings = free_port(), folder / "nginx.conf"
    settings.write_text(_NGINX.format(folder=folder, port=port, bank=bank))
    return _serving([_program("nginx"), "-e", "stderr", "-c", settings], port, folder / "nginx.log")


def varnish(folder, bank):
    port = free_port()
    command = [
        _program("varnishd"),
        "-j",
        "none",
        "-F",
        "-n",
        folder / "varnish",
        "-s",
        "malloc,16m",
        "-T",
        "none",
    ]
    command += ["-a", f"127.0.0.1:{port}", "-b", bank.removeprefix("http://"), "-p", "thread_pool_min=10"]
    return _serving(command, port, folder / "varnish.log")


def tinyproxy(folder, password):
    port, settings = free_port(), folder / "tinyproxy.conf"
    settings.write_text(f"Port {port}\nListen 127.0.0.1\nLogLevel Connect\nBasicAuth batch {password}\n")
    return _serving([_program("tinyproxy"), "-d", "-c", settings], port, folder / "tinyproxy.log")


# Its own command listens on every interface, and keeps its state in one file for the whole machine.
_LOCALSTRIPE = """
import sys
from aiohttp import web
from localstripe import resources, server
resources.Store.dump_to_disk = lambda store: None
web.run_app(server.app, host="127.0.0.1", port=int(sys.argv[1]))
"""


def localstripe(folder):
    port = free_port()
    return _serving([sys.executable, "-c", _LOCALSTRIPE, str(port)], port, folder / "localstripe.log")
