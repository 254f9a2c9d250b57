"""No credential is stored, logged or shown, wherever it travels and however it is echoed."""

import html
import json
import re
from urllib.parse import quote_plus, unquote

import pytest
from aiohttp import web

from centercut_shared.contracts.online_service import OnlineService
from tests.access.people import bearer, new_token
from tests.harness.postgres import dump_of
from tests.harness.receiver import Receiver, numbered, reply

# Each has a core that no encoder changes, by which any spelling of it is found.
SECRETS = {name: f'{name}+/ "<&core{name}7f3a' for name in ("HEADER", "URL", "BODY", "CLIENT", "BATCH")}
BODIES = {
    "json": {"n": "{n}", "password": "${CENTERCUT_SECRET_BODY}"},
    "form": {"n": "{n}", "password": "${CENTERCUT_SECRET_BODY}"},
    "xml": '<r n="{n}">${CENTERCUT_SECRET_BODY}</r>',
    "text": "{n} ${CENTERCUT_SECRET_BODY}",
}


def echo(call):
    seen = f"{call.headers.get('X-Key')} {call.path} {call.body.decode()} {dict(call.request.query)}"
    kind = int(call.headers.get("X-Centercut-Record", 0)) % 5
    if kind < 3:
        return web.json_response({"code": seen, "seen": seen}, status=(200, 400, 500)[kind])
    if kind == 3:
        return web.Response(text=f"<r><seen>{html.escape(seen)}</seen></r>")
    return web.Response(text=quote_plus(seen), status=502)


def everything_in_the_database(system):
    """A dump, followed by what it has in hexadecimal."""
    dump = dump_of(system.database_url)
    binary = re.findall(r"\\\\x((?:[0-9a-f]{2})+)", dump)
    return dump + "".join(bytes.fromhex(value).decode(errors="replace") for value in binary)


def test_secrets_in_a_header_the_url_and_the_body_are_nowhere_afterwards(new_system, receiver):
    system = new_system(nodes=1, env={f"CENTERCUT_SECRET_{name}": value for name, value in SECRETS.items()})
    viewer = bearer(system.post("/tokens", {"name": "v", "role": "viewer"})["token"])
    receiver.behave, query = echo, "?key=${CENTERCUT_SECRET_URL}&site=coreLITERAL"
    headers = {"X-Key": "${CENTERCUT_SECRET_HEADER}"}
    executions = []
    for body_format, body in BODIES.items():
        service = {
            "headers": headers,
            "body_format": body_format,
            "body": body,
            "capture": {"a": "/seen", "b": "/r"},
        }
        executions.append(system.run(system.define(receiver.url + query, service), numbered(5)))
    with Receiver() as issuer:
        issuer.behave = lambda call: web.json_response(
            {"error": "invalid_client", "error_description": f"unknown: {call.body.decode()}"}, status=400
        )
        oauth2 = {"token_url": issuer.url, "client_id": "c", "client_secret": "${CENTERCUT_SECRET_CLIENT}"}
        oauth2 |= {"auth": "body", "params": {"audience": "core"}}
        executions.append(refused := system.run(system.define(receiver.url, {"oauth2": oauth2}), numbered(1)))
    batch = {"kind": "http", "url": receiver.url + query, "headers": {"X-Key": "${CENTERCUT_SECRET_BATCH}"}}
    system.put("/batch-jobs/echo", batch)
    run = system.get(f"/runs/{system.post('/runs', {'target': 'batch:echo'})['id']}", wait=60)

    assert [call.headers["X-Key"] for call in receiver.calls] == [SECRETS["HEADER"]] * 20 + [SECRETS["BATCH"]]
    assert {call.request.query["key"] for call in receiver.calls} == {SECRETS["URL"]}
    assert all(b"coreBODY" in call.body for call in receiver.calls[:20])
    assert (
        "invalid_client: unknown: grant_type=client_credentials&audience=core&client_id=c"
        in refused["reason"]
    )
    assert "[secret]" in json.dumps(run)
    paths = [
        "/online-services",
        "/batch-jobs",
        "/audit?limit=1000",
        "/executions",
        "/runs",
        f"/runs/{run['id']}",
    ]
    paths += [f"/results/{execution['id']}{more}" for execution in executions for more in ("", "/errors")]
    shown = json.dumps([system.call("GET", path, headers=viewer) for path in paths])
    stored = everything_in_the_database(system)
    assert stored.count("[secret]") > 60
    assert re.findall(r"core[A-Z]+7f3a", stored + system.logs() + shown) == []
    assert "coreLITERAL" not in system.logs() + json.dumps(system.get("/audit", limit=1000))
    assert "coreLITERAL" not in json.dumps([system.call("GET", path, headers=viewer) for path in paths[:4]])


@pytest.mark.parametrize(
    "name", ["Authorization", "cookie", "X-API-Key", "X-AuthToken", "Client-Secret", "X-Password"]
)
def test_a_literal_credential_is_refused_and_not_repeated(system, name):
    for path, fields in (("/online-services/LITERAL", {}), ("/batch-jobs/LITERAL", {"kind": "http"})):
        definition = {"url": "http://localhost/", "headers": {name: "abc123"}, **fields}
        problem = system.put(path, definition, expect=422)
        assert name in problem["detail"]
        assert "abc123" not in str(problem)
        system.call("GET", path, expect=404)


def test_the_audit_log_says_only_that_a_literal_value_changed(system):
    headers = {"X-Branch": "one", "X-Same": "two", "Authorization": "Bearer ${CENTERCUT_SECRET_KEY}"}
    path = f"/online-services/{system.define('http://localhost/?k=three&n={n}', {'headers': headers})}"
    system.redefine(path, headers=headers | {"X-Branch": "four"})
    entry = system.get("/audit", target=path)["items"][-1]

    assert entry["before"]["headers"] == headers | {"X-Branch": "•••", "X-Same": "•••"}
    assert entry["after"]["headers"] == headers | {"X-Branch": "•••(changed)", "X-Same": "•••"}
    assert entry["after"]["url"] == "http://localhost/?k=•••&n={n}"


def test_a_rule_can_say_that_the_session_has_expired(system, receiver):
    with Receiver() as issuer:
        issuer.behave = lambda call: web.json_response({"access_token": f"token-{len(issuer.calls)}"})
        is_stale = lambda call: call.headers["Authorization"] == "Bearer token-1"  # noqa: E731
        receiver.behave = lambda call: reply(400, "SESSION_EXPIRED") if is_stale(call) else None
        oauth2 = {"token_url": issuer.url, "client_id": "c", "client_secret": "${CENTERCUT_SECRET_KEY}"}
        rules = [{"field": "/code", "equals": "SESSION_EXPIRED", "is": "unauthorized"}]
        execution = system.run(
            system.define(receiver.url, {"oauth2": oauth2, "replies": rules}, threads=1), numbered(3)
        )

    assert execution["status"] == "processing_completed"
    receiver.assert_each_once([1, 2, 3])


SOAP = '<e xmlns:w="urn:w"><w:UsernameToken> <w:Password Type="text">%s</w:Password></w:UsernameToken>{n}</e>'
LITERAL_BODIES = [
    ("json", {"n": "{n}", "auth": [{"apiKey": "hunter2"}]}),
    ("json", {"fields": [{"name": "Password", "value": "hunter2"}]}),
    ("json", {"query": 'mutation {{ pay(password: "hunter2", n: {n}) }}'}),
    ("form", {"n": "{n}", "login[password]": "hunter2"}),
    ("xml", SOAP % "hunter2"),
    ("xml", SOAP % "<![CDATA[hunter2]]>"),
    ("xml", "<pay client_secret='hunter2' n='{n}'/>"),
    ("xml", '<pay><p name="pwd">hunter2</p>{n}</pay>'),
    ("text", "n={n}&PASSWD=hunter2"),
    ("text", "Number: {n}\nPassword: hunter2\n"),
]


def store_as_an_earlier_release_did(system, table, path, **fields):
    key, name = "code" if table == "online_services" else "id", path.rpartition("/")[2]
    change = f"UPDATE {table} SET spec = (spec::jsonb || $2::jsonb)::json WHERE {key} = $1 RETURNING spec"
    ((spec,),) = system.sql(change, name, json.dumps(fields))
    entry = "INSERT INTO audit_log (actor, action, target, after) VALUES ('kim', 'replace', $1, $2)"
    system.sql(entry, path[1:], spec)


def dry_run(system, job, headers=None):
    path = f"/jobs/{job}/acceptances?dry_run=true"
    headers = {"Content-Type": "text/csv"} | (headers or {})
    return json.dumps(system.post(path, content="n\n1\n", headers=headers), ensure_ascii=False)


@pytest.mark.parametrize(("body_format", "body"), LITERAL_BODIES)
def test_a_credential_in_a_body_is_refused_but_a_stored_one_works_and_is_hidden(
    system, receiver, body_format, body
):
    job, fields = system.define(receiver.url), {"body_format": body_format, "body": body}
    path, operator = f"/online-services/{job}", bearer(new_token(system, "operator")["token"])
    problem = system.put(path, {"url": receiver.url, **fields}, expect=422)
    assert (problem["errors"][0]["field"], "hunter2" in str(problem)) == ("body", False)

    stored = OnlineService(url=receiver.url, **fields).to_stored()
    store_as_an_earlier_release_did(system, "online_services", path, **stored)
    system.redefine(path, timeout_s=20)
    receiver.behave = lambda call: web.json_response({"seen": call.body.decode()})
    for caller in (operator, {}):
        assert "•••" in unquote(sample := dry_run(system, job, headers=caller))
        assert "hunter2" not in sample + str(system.call("GET", f"/audit?target={path}", headers=caller))
    execution = system.run(job, numbered(1))

    assert b"hunter2" in receiver.calls[0].body
    assert "hunter2" not in str(system.call("GET", path, headers=operator))
    assert "[secret]" in system.export(execution["id"])[0]["response"]
    changed = json.loads(json.dumps(system.get(path)).replace("hunter2", "hunter3"))
    system.put(path, changed, expect=422)


@pytest.mark.parametrize(
    ("body_format", "body"),
    [
        (
            "json",
            {"key": "memo", "token_type": "card", "token": "{card}", "ask_password": True, "bypass": "no"},
        ),
        ("json", {"query": "mutation($token: String!) {{ pay(token: $token) }}", "secret": None, "pwd": ""}),
        ("xml", SOAP % "${CENTERCUT_SECRET_KEY}"),
        ("xml", '<token:pay xmlns:token="urn:t"><password/>all<secret></secret></token:pay>'),
        ("text", "password=${CENTERCUT_SECRET_KEY}&token={card}"),
    ],
)
def test_a_body_with_no_literal_credential_is_taken_and_shown(system, body_format, body):
    job = system.define("http://localhost/", {"body_format": body_format, "body": body})
    viewer = bearer(new_token(system, "viewer")["token"])
    assert system.call("GET", f"/online-services/{job}", headers=viewer)["body"] == body


@pytest.mark.parametrize(
    "fields",
    [
        {"exec_param": {"password": 77007700}},
        {"command": ["settle", "--password", "77007700"]},
        {"command": ["sh", "-c", "PGPASSWORD=77007700 psql"]},
    ],
)
def test_a_credential_in_a_job_or_batch_job_is_refused_and_a_stored_one_is_hidden(system, fields):
    job, viewer = system.define("http://localhost/"), bearer(new_token(system, "viewer")["token"])
    system.put(f"/batch-jobs/{job}", {"kind": "kubernetes", "image": "settle"})
    table, path = ("jobs", f"/jobs/{job}") if "exec_param" in fields else ("batch_jobs", f"/batch-jobs/{job}")
    assert system.put(path, system.get(path) | fields, expect=422)["errors"][0]["field"] in fields

    store_as_an_earlier_release_did(system, table, path, **fields)
    assert system.redefine(path, description="edited").items() >= fields.items()
    seen = system.call("GET", path, headers=viewer), system.get("/audit", target=path), dry_run(system, job)
    assert "77007700" not in str(seen)
