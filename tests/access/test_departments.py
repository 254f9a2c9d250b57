"""For a limited token, another department does not exist."""

import re

import pytest

from centercut_shared.platform.departments import has_rule
from tests.access.departments import NO_ROW, WHOLE_INSTALLATION, Department
from tests.access.people import bearer
from tests.access.roles import API_SERVICES, LEAST_ROLE, routes_by_name
from tests.harness.waiting import until
from tests.runs.flows import Flows

ROUTES = {name: route for name, route in routes_by_name(API_SERVICES).items() if LEAST_ROLE[name] != "anyone"}
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")


def walk(system, token, aim, routes):
    """The answer of each route, without what must differ from one walk to the next."""
    answers = {}
    for route in routes:
        method, path = route.split()
        url = (system.nodes[0].url if path.startswith("/chunks") else "") + path.format(
            **aim.path_parameters()
        )
        answer = system.api.request(method, url, headers=bearer(token), **aim.asks().get(route, {}))
        text = _MOMENT.sub("", answer.text)
        for parameter in re.findall(r"{((?:execution|run|item)_id)}", path):
            text = re.sub(rf"\b{getattr(aim, parameter)}\b", str(NO_ROW), text)
        answers[route] = answer.status_code, text
    return answers


def test_every_route_has_a_rule_or_is_closed_on_purpose():
    assert {name for name, route in ROUTES.items() if not has_rule(route)} == WHOLE_INSTALLATION


def test_no_route_shows_or_changes_anything_of_another_department(system, receiver):
    own, other = Department().define(system, receiver), Department()
    token = own.token(system)
    reading = [route for route in ROUTES if route.startswith("GET ")]

    without_the_other = walk(system, token, other, ROUTES)
    other.lay_out(system, receiver)
    owner = other.token(system)
    its_own_view = walk(system, owner, other, reading)
    with_the_other = walk(system, token, other, ROUTES)

    # Names are shared by all, so a trigger's place can be taken. That tells no more than that.
    assert with_the_other.pop("PUT /triggers/{target}")[0] == 409
    assert with_the_other == {route: without_the_other[route] for route in with_the_other}
    assert {with_the_other[route][0] for route in WHOLE_INSTALLATION} == {403}
    assert system.sql("SELECT * FROM audit_log WHERE actor = $1", whoami(system, token)) == []
    # The walk aims at what is really there: the other's own token finds each thing.
    assert {route for route in reading if its_own_view[route][0] != 200} <= NOT_LAID_OUT
    assert {route for route in reading if its_own_view[route] == with_the_other[route]} == THE_SAME_FOR_ALL


NOT_LAID_OUT = {
    "GET /calendars/{name}",
    "GET /nodes/{name}",
    "GET /jobs/{job_id}/acceptances/{acceptance_no}/approval",
    "GET /jobs/{job_id}/acceptances/{acceptance_no}/review",
}
THE_SAME_FOR_ALL = {"GET /nodes", "GET /nodes/{name}", "GET /executions/hold"}


def whoami(system, token):
    return system.call("GET", "/whoami", headers=bearer(token))["name"]


@pytest.mark.parametrize("spelling", ["+{}", "{}.0", "0{}", " {}"])
def test_no_other_spelling_of_a_number_passes(system, receiver, spelling):
    other = Department().define(system, receiver)
    path = "/executions/" + spelling.format(system.register(other.name, [{"n": 1}]))
    system.call("GET", path, headers=bearer(Department().token(system)), expect=404)


def test_a_limited_admin_makes_nothing_that_reaches_further_than_itself(system, receiver):
    own, other = Department().define(system, receiver), Department().lay_out(system, receiver)
    mine, theirs, admin = own.name, other.name, {"headers": bearer(own.token(system))}
    job = {"name": "new", "online_service": mine, "lv2": mine}
    for path, document, status in (
        ("/jobs/" + mine, job | {"lv2": theirs}, 403),
        ("/jobs/" + mine, job | {"lv2": None}, 403),
        ("/jobs/" + mine, job | {"online_service": theirs}, 422),
        ("/jobs/" + mine, job | {"input_dto": theirs}, 422),
        ("/jobs/" + mine, job | {"subsequent": {"when": "always", "batch_job": theirs}}, 422),
        ("/jobs/" + theirs, job, 409),
        ("/chains/" + mine, {"steps": [f"job:{theirs}"], "lv2": mine}, 422),
        ("/chains/" + mine, {"steps": [f"job:{mine}"], "on_failure": f"batch:{theirs}", "lv2": mine}, 422),
        ("/chains/" + mine, {"steps": [f"job:{mine}"]}, 403),
        (f"/triggers/job:{mine}", {"after": [f"job:{theirs}"]}, 422),
        (f"/triggers/batch:{theirs}", {"after": [f"job:{mine}"]}, 422),
        ("/schedules/" + mine, {"target": f"job:{theirs}", "cron": "0 0 29 2 *", "lv2": mine}, 422),
        ("/schedules/" + mine, {"target": f"job:{mine}", "cron": "0 0 29 2 *"}, 403),
        ("/online-services/" + mine, {"url": receiver.url, "lv2": mine}, 403),
        ("/batch-jobs/" + mine, {"kind": "command", "program": theirs, "lv2": mine}, 403),
        ("/jobs/" + mine, job, 200),
        ("/chains/" + mine, {"steps": [f"job:{mine}"], "lv2": mine}, 201),
    ):
        system.put(path, document, **admin, expect=status)

    system.post("/tokens", {"name": mine, "role": "viewer", "lv2": [mine, theirs]}, **admin, expect=403)
    made = system.post("/tokens", {"name": mine, "role": "admin"}, **admin)
    assert made["lv2"] == [mine]
    system.call("GET", f"/jobs/{theirs}", headers=bearer(made["token"]), expect=404)

    # The runs of a deleted chain go by its name, so that name cannot be taken over.
    for path in (f"/triggers/job:{theirs}", f"/schedules/{theirs}", f"/chains/{theirs}"):
        system.call("DELETE", path)
    system.put(f"/chains/{theirs}", {"steps": [f"job:{mine}"], "lv2": mine}, **admin, expect=409)


def test_a_batch_jobs_token_and_a_resumed_chain_stay_in_their_department(system, receiver):
    own, other, flows = (
        Department().define(system, receiver),
        Department().define(system, receiver),
        Flows(system),
    )
    kept = flows.folder / "token"
    batch = flows.script(
        "load", f'printf %s "$CENTERCUT_TOKEN" > {kept}\nwhile [ -e {kept} ]; do sleep 0.05; done'
    )
    system.redefine(f"/batch-jobs/{batch.partition(':')[2]}", lv2=own.name)
    chain, operator = f"/chains/{own.name}", {"headers": bearer(own.token(system, "operator"))}
    system.put(chain, {"steps": [batch, f"job:{other.name}"], "lv2": own.name}, expect=422)
    system.put(chain, {"steps": [batch, f"job:{own.name}"], "lv2": own.name})
    run = system.post("/runs", {"target": f"chain:{own.name}"}, **operator)["id"]
    token = until(lambda: kept.exists() and kept.read_text())
    assert [job["id"] for job in system.call("GET", "/jobs", headers=bearer(token))["items"]] == [own.name]
    kept.unlink()
    assert flows.wait(run)["status"] == "failed"

    moved = system.get(f"/jobs/{own.name}") | {"lv2": other.name}
    system.put(f"/jobs/{own.name}", moved, expect=422)
    system.redefine(chain, steps=[batch])
    system.put(f"/jobs/{own.name}", moved)
    system.register(own.name, [{"n": 1}])
    system.post(f"/runs/{run}/resume", **operator)
    assert f"in {own.name} any more" in flows.wait(run)["reason"]
    assert receiver.numbers() == []
