import json

import asyncpg
import pytest
from typer.testing import CliRunner

from centercut_cli.main import app
from tests.access.people import bearer, new_token


def whoami(system, token, expect=200):
    return system.call("GET", "/whoami", headers=bearer(token), expect=expect)


def state_of(system, name):
    return {token["name"]: token["state"] for token in system.get("/tokens", limit=1000)["items"]}[name]


def test_a_token_works_until_it_is_revoked_and_is_stored_nowhere(system):
    made = new_token(system, "operator")
    assert whoami(system, made["token"]) == {"name": made["name"], "role": "operator"}
    stored = system.sql("SELECT t::text FROM tokens t UNION ALL SELECT a::text FROM audit_log a")
    assert made["token"][3:] not in f"{stored}{system.get('/tokens', limit=1000)}{system.logs()}"

    for _ in range(2):
        system.call("DELETE", f"/tokens/{made['name']}", expect=204)
    whoami(system, made["token"], expect=401)
    assert state_of(system, made["name"]) == "revoked"
    trail = system.get("/audit", target=f"tokens/{made['name']}")["items"]
    assert [(entry["actor"], entry["action"]) for entry in trail] == [("root", "create"), ("root", "revoke")]
    system.call("DELETE", "/tokens/nobody", expect=404)


def test_a_token_expires(system):
    made = new_token(system, "viewer", expires_in_days=1.5)
    [(hours,)] = system.sql(
        "SELECT extract(epoch FROM expires_at - created_at) / 3600 FROM tokens WHERE name = $1", made["name"]
    )
    assert hours == 36
    whoami(system, made["token"])
    system.sql("UPDATE tokens SET expires_at = now() WHERE name = $1", made["name"])
    whoami(system, made["token"], expect=401)
    assert state_of(system, made["name"]) == "expired"


def test_no_token_can_pass_for_another_actor(system):
    taken = new_token(system, "viewer")["name"]
    system.call("DELETE", f"/tokens/{taken}")
    refusals = {taken: 409, taken.upper(): 409, "Root": 422, "centercut": 422, "run 7": 422, "kim\n": 422}
    for name, status in refusals.items():
        assert (
            system.post("/tokens", {"name": name, "role": "admin"}, expect=status)["errors"][0]["field"]
            == "name"
        )
    system.post("/tokens", {"name": "second-root", "role": "root"}, expect=422)


def test_the_log_has_who_what_when_and_before_and_after(system):
    admin, job = new_token(system, "admin"), system.define("http://localhost/")
    system.put(f"/jobs/{job}", system.get(f"/jobs/{job}") | {"threads": 3}, headers=bearer(admin["token"]))
    system.register(job, [{"n": 1}])
    system.put(f"/jobs/{job}x", {"name": "Its id begins the same", "online_service": job})

    created, replaced, registered = system.get("/audit", target=f"jobs/{job}")["items"]
    assert (created["before"], registered["target"]) == (None, f"jobs/{job}/acceptances/1")
    assert (replaced["before"]["threads"], replaced["after"]["threads"]) == (8, 3)
    assert system.get("/audit", actor=admin["name"], action="replace")["items"] == [replaced]
    assert system.get("/audit", actor=admin["name"], since="2000-01-01", until="9999-01-01")["items"] == [
        replaced
    ]
    assert system.get("/audit", actor=admin["name"], until="2000-01-01")["items"] == []
    assert system.get("/audit", actor=admin["name"], since="9999-01-01")["items"] == []

    first = system.get("/audit", target=f"jobs/{job}", order="newest", limit=2)
    rest = system.get("/audit", target=f"jobs/{job}", order="newest", cursor=first["next"])
    assert first["items"] + rest["items"] == [registered, replaced, created]


@pytest.mark.parametrize(
    "change", ["UPDATE audit_log SET actor = ''", "DELETE FROM audit_log", "TRUNCATE audit_log"]
)
def test_the_log_is_append_only(system, change):
    with pytest.raises(asyncpg.RaiseError, match="append-only"):
        system.sql(change)


def test_the_commands_manage_tokens_and_read_the_log(system):
    def cli(*arguments, token=system.token, expect=0):
        result = CliRunner().invoke(
            app, arguments, env={"CENTERCUT_URL": system.url, "CENTERCUT_TOKEN": token}
        )
        assert result.exit_code == expect, result.output
        return result

    token = cli("tokens", "create", "auditor", "--role", "viewer", "--days", "30").stdout.strip()
    assert ["auditor", "viewer", "active"] in [line.split()[:3] for line in cli("tokens").stdout.splitlines()]
    assert "needs the role admin" in cli("tokens", token=token, expect=1).stderr

    job = system.define("http://localhost/")
    system.redefine(f"/jobs/{job}", threads=3)
    assert cli("audit", f"jobs/{job}", token=token).stdout.splitlines()[-1].endswith("threads: 8 -> 3")
    newest = cli("audit", f"jobs/{job}", "--last", "1", "--json", token=token)
    assert [entry["action"] for entry in json.loads(newest.stdout)["items"]] == ["replace"]
    assert "--last 0 shows all" in newest.stderr

    cli("tokens", "revoke", "auditor")
    assert "revoked" in cli("audit", token=token, expect=1).stderr
