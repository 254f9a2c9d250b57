"""A job's and an execution's trail in the audit log."""

from tests.access.people import bearer, new_token
from tests.approval.desk import Desk, debits
from tests.harness.receiver import APPLY_AND_CUT


def test_it_has_the_jobs_executions_exports_and_searches_but_no_value(system, receiver):
    job, other = system.define(receiver.url), system.define(receiver.url)
    number = system.run(job, [{"n": 1, "name": "Secret Person"}])["id"]
    system.register(other, [{"n": 2}])
    kim = new_token(system, "operator")
    for path in (
        *[f"/results/{number}/records?limit=5"] * 2,
        *[f"/results/jobs/{job}/acceptances/1/records?format=csv"] * 2,
        f"/results/records?job_id={job}&field=name&value=Secret+Person",
    ):
        assert "Secret Person" in system.api.get(path, headers=bearer(kim["token"])).text
    trail = system.get("/audit", job_id=job)["items"]
    actions = ["create", "create", "register", "start", "read", "export", "export", "search"]
    assert [entry["action"] for entry in trail] == actions
    assert "Secret" not in str(trail)
    assert system.get("/audit", actor=kim["name"].swapcase(), action="Export")["items"] == trail[5:7]


def test_an_executions_trail_has_its_file_its_service_and_the_records_that_were_resolved(system, receiver):
    receiver.behave = lambda call: APPLY_AND_CUT if call.n > 1 else None
    desk = Desk(system, receiver)
    desk.change_service(timeout_s=8)
    execution = desk.register(debits(1, 2, 3))
    desk.change_service(timeout_s=9)
    desk.approve()
    system.wait(system.start(desk.job))
    system.post(
        f"/executions/{execution}/resolve", {"state": "succeeded", "all": True, "note": "Kim is dead"}
    )

    trail = system.get("/audit", execution_id=execution)["items"]
    assert [entry["action"] for entry in trail] == ["register", "replace", "approve", "start", "resolve"]
    assert (trail[1]["after"]["timeout_s"], trail[-1]["after"]["records"]) == (9, [2, 3])
    assert "Kim" not in str(trail)


def test_a_name_finds_everyone_who_signs_in_under_it(system):
    names = ["maria", "Maria (sso:00000001)", "maria (sso:00000002)", "mariam (sso:00000003)"]
    system.sql("INSERT INTO audit_log (actor, action, target) SELECT unnest($1::text[]), 'x', 'y'", names)
    for wanted, found in (("maria", names[:3]), (names[2], [names[2]])):
        assert [entry["actor"] for entry in system.get("/audit", actor=wanted)["items"]] == found
