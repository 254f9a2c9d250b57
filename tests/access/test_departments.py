"""For a limited token, another department does not exist."""

import re

import pytest

from centercut_shared.platform.departments import has_rule
from tests.access.departments import NO_ROW, WHOLE_INSTALLATION, Department
from tests.access.people import bearer
from tests.access.roles import API_SERVICES, LEAST_ROLE, routes_by_name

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
