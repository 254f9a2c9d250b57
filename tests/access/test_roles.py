import httpx
import pytest

from tests.access import marked
from tests.access.people import bearer, new_token
from tests.access.roles import API_SERVICES, LEAST_ROLE, ROLES, routes_of

# Nothing has these names, and no route takes this body, so a call that is let in changes nothing.
NOBODY = dict.fromkeys(("job_id", "code", "name"), "nothing") | {"target": "job:nothing"}
NOBODY |= dict.fromkeys(("execution_id", "run_id", "acceptance_no", "item_id", "seq"), 2**31 - 1)
UNUSABLE = {"type": 0}


@pytest.fixture(scope="module")
def tokens(system):
    return {role: new_token(system, role)["token"] for role in ROLES[1:-1]} | {"root": system.token}


def test_every_route_is_classified():
    assert routes_of(API_SERVICES) == set(LEAST_ROLE)


@pytest.mark.parametrize("role", ROLES)
def test_each_role_reaches_its_routes_and_no_others(system, tokens, role):
    wrong = {}
    with httpx.Client(headers=bearer(tokens[role]) if role in tokens else {}, timeout=60) as client:
        for route in routes_of(API_SERVICES):
            method, path = route.split()
            url = (system.nodes[0].url if path.startswith("/chunks") else system.url) + path.format(**NOBODY)
            status = client.request(method, url, json=None if method == "GET" else UNUSABLE).status_code
            is_allowed = ROLES.index(role) >= ROLES.index(LEAST_ROLE[route])
            if status not in ((200, 404, 422) if is_allowed else (401,) if role == "anyone" else (403,)):
                wrong[route] = status
    assert wrong == {}


def test_a_viewer_gets_no_record_and_only_an_admin_gets_header_values(system, receiver, tokens):
    names = marked.lay_out(system, receiver) | {"seq": 2}
    stopped_job = marked.stop_for_want_of_a_service(system, receiver)
    paths = [route[4:] for route in LEAST_ROLE if route.startswith("GET ") and route != "GET /tokens"]
    urls = [path.format(**names | {"name": "node-0"} if "nodes" in path else names) for path in paths]
    urls.remove(f"/results/{names['execution_id']}/records/errors")
    urls.remove("/results/records")
    urls += [
        f"/results/records?job_id={names['job_id']}&field=n&value=2",
        "/audit?order=newest",
        "/runs?newest_first=true",
        f"/runs?target=batch:{names['name']}",
        f"/executions?job_id={stopped_job}",
        f"/results/{names['execution_id']}/records/errors?seq=2",
        *(f"{node.url}/metrics" for node in system.nodes),
    ]

    def marks_seen_by(role):
        answers = [system.api.get(url, headers=bearer(tokens[role])) for url in urls]
        assert {answer.status_code for answer in answers} == ({200, 403} if role == "viewer" else {200})
        return marked.marks_in("".join(answer.text for answer in answers))

    assert marks_seen_by("viewer") == set()
    assert marks_seen_by("operator") == marked.FOR_OPERATORS
    assert marks_seen_by("admin") == {*marked.FOR_OPERATORS, marked.HEADER}


def test_a_definition_with_hidden_headers_cannot_be_put_back(system, tokens):
    path = f"/online-services/{system.define('http://localhost/', {'headers': {'X-Branch': 'abc123'}})}"
    system.put(path, system.call("GET", path, headers=bearer(tokens["viewer"])), expect=422)
    assert system.get(path)["headers"] == {"X-Branch": "abc123"}
