"""`centercut up`, with real signals."""

import json
import signal
import socket
import stat
import tomllib
from pathlib import Path

import httpx

from tests.harness.postgres import new_database, sql
from tests.harness.waiting import free_port, until

EXAMPLE = Path(__file__).parents[2] / "examples" / "direct-debits"
SUPERVISOR = "centercut_cli.local.supervisor"


def is_ready(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/readyz", trust_env=False).status_code == 200
    except httpx.TransportError:
        return False


def start_job(shell, receiver, count):
    """Leaves four calls in flight."""
    job = {"name": "pay", "online_service": "pay", "threads": 4}
    definitions = {"online_services": {"pay": {"url": receiver.url, "timeout_s": 600}}, "jobs": {"PAY": job}}
    (shell.folder / "jobs.yaml").write_text(json.dumps(definitions))
    (shell.folder / "pay.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(count)))
    shell.call("apply", "-f", "jobs.yaml")
    shell.call("register", "PAY", "pay.csv")
    receiver.hold()
    shell.call("start", "PAY")
    until(lambda: receiver.in_flight == 4)


def test_the_example_runs_with_no_exports_and_dead_processes_come_back(shell):
    port, bank_port = free_port(), free_port()
    shell.start("bank", "--port", bank_port)
    up = shell.start("up", "--port", port)
    up.wait_for(lambda: is_ready(port))
    token = shell.folder / ".centercut" / "token"
    headers = {"Authorization": f"Bearer {token.read_text()}"}
    nodes = httpx.get(f"http://127.0.0.1:{port}/nodes", headers=headers, trust_env=False).json()["items"]
    assert {node["name"]: node["available"] for node in nodes} == {"node-0": True, "node-1": True}
    assert stat.S_IMODE(token.stat().st_mode) == 0o600
    assert "is in use by another centercut" in shell.run("up", "--port", free_port(), expect=1)
    assert "no token for" in shell.call(
        "nodes", env={"CENTERCUT_URL": f"http://127.0.0.1:{bank_port}"}, expect=1
    )

    for word in ("-D", "node-1", "control"):
        up.member(word).kill()
    up.wait_for_text("node-1 ended").wait_for_text("control ended").wait_for(lambda: is_ready(port))

    (shell.folder / "jobs.yaml").write_text(
        (EXAMPLE / "jobs.yaml").read_text().replace("9000", str(bank_port))
    )
    shell.call("apply", "-f", "jobs.yaml")
    shell.call("register", "DEBIT", EXAMPLE / "debits.csv")
    assert "INSUFFICIENT_FUNDS" in shell.call("start", "DEBIT", "--wait", expect=3)
    assert httpx.get(f"http://127.0.0.1:{bank_port}/totals", trust_env=False).json()["applied"] == 11

    up.signal(signal.SIGTERM)
    assert token.read_text() not in up.finish()
    assert up.family() == []


def test_ctrl_c_and_kill_9_leave_no_process_and_no_doubt(shell, receiver):
    port = free_port()
    up = shell.start("up", "--port", port, "--nodes", 1).wait_for_text("is ready")
    start_job(shell, receiver, 40)
    up.signal(signal.SIGINT)
    up.wait_for_text("Waiting for calls in flight")
    receiver.release()
    up.finish()
    assert up.family() == []

    receiver.hold()
    killed = shell.start("up", "--port", port, "--nodes", 1)
    killed.wait_for(lambda: receiver.in_flight == 4)
    killed.signal(signal.SIGKILL)
    last = shell.start("up", "--port", port, "--nodes", 1).wait_for_text("processes of the last start")
    receiver.release()
    last.wait_for_text("is ready")
    assert killed.family() == []
    shell.call("wait", 1)
    receiver.assert_each_once(map(str, range(40)))

    last.member(SUPERVISOR).kill()
    assert "supervising process ended" in last.finish(1)
    until(lambda: last.family() == [])


def test_a_second_ctrl_c_cuts_calls_off(shell, postgres, receiver):
    shell.forked, url = {"up"}, new_database(postgres)
    up = shell.start("up", "--port", free_port(), "--nodes", 1, "--database-url", url)
    up.wait_for_text("is ready")
    start_job(shell, receiver, 8)
    assert sql(url, "SELECT count(*) FROM records")[0][0] == 8
    assert not (shell.folder / ".centercut" / "postgres").exists()
    up.signal(signal.SIGINT)
    up.wait_for_text("Another Ctrl-C")
    up.signal(signal.SIGINT)
    up.finish()
    assert up.family() == []


def test_a_peer_that_hangs_up_ends_no_node(shell, postgres, receiver):
    """A write to a closed socket raises SIGPIPE, which every process must ignore."""
    shell.forked, url = {"up"}, new_database(postgres)
    up = shell.start("up", "--port", free_port(), "--nodes", 1, "--database-url", url)
    up.wait_for_text("is ready")
    start_job(shell, receiver, 4)
    for process in up.family():
        process.send_signal(signal.SIGPIPE)
    up.signal(signal.SIGINT)
    receiver.release()
    up.finish()
    assert [row["state"] for row in sql(url, "SELECT state FROM outcomes")] == ["succeeded"] * 4


def test_the_version_is_the_projects(shell):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert shell.call("--version") == f"centercut {project['version']}\n"


def test_a_start_that_fails_says_why(shell, postgres):
    shell.forked = {"up"}
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in shell.run("up", "--port", taken.getsockname()[1], expect=1)
    refused = shell.run(
        "up", "--database-url", f"postgresql://x:hunter2@127.0.0.1:{postgres.port}/x", expect=1
    )
    assert "Cannot connect" in refused
    assert "hunter2" not in refused
    options = ("--port", free_port(), "--nodes", 0, "--database-url", postgres.url)
    assert "CENTERCUT_LEASE_S" in shell.run("up", *options, env={"CENTERCUT_LEASE_S": "soon"}, expect=1)
