"""What is particular to 0.1.0: its templates, its files that were never compared, and its processes."""

import pytest

from centercut import Client
from centercut_cli.run.repeats import refuse_old_repeats
from centercut_cli.terminal.output import Failure
from tests.approval.desk import Desk
from tests.harness.receiver import numbered
from tests.harness.waiting import until
from tests.repeats.office import Office, counts, debits
from tests.upgrade.released import FIRST, RELEASES

RECORD = {"n": 1, "who": 'a/b "김"', "idempotency_key": "own", " odd ": 1.5, "a/b": 2, "record:x": [1]}
HEADERS = {
    "X-Request-Id": "{who}",
    "X-Json": '{"a":{{"b":"${CENTERCUT_SECRET_KEY}"}}}',
    "Authorization": "Basic bGl0ZXJhbA==",
}
BODY = {
    "whole": ["{who}", "{idempotency_key}", "{ odd }", "{record:x}"],
    "text": ["INT-{who}", "{{who}}", "{", "}}", "{}", "${CENTERCUT_SECRET_KEY}", "query { a { b } }"],
    "{who}": [1.10, 1e22, 10**25, None, True],
}
SERVICES = [
    ("", {}),
    ("/{who}/{{n}}/{a/b}/{?q={idempotency_key}&r={{who}}&s=}{&t={ odd }", {}),
    ("", {"headers": HEADERS, "body": BODY}),
    ("/{n}", {"body": "{record:x}", "method": "PUT", "headers": {"Content-Type": "application/x-{n}"}}),
]
VARYING = {"idempotency-key", "x-centercut-execution"}


def test_its_templates_send_the_same_bytes_also_after_a_get_and_a_put(released, receiver):
    system = released(release=FIRST, env={"CENTERCUT_SECRET_KEY": "s3cr3t"})
    jobs = [
        system.define(receiver.url + path, service, exec_param=param)
        for path, service in SERVICES
        for param in (None, {"p": "{who}"})
    ]

    def requests(day):
        receiver.calls.clear()
        for job in jobs:
            system.register(job, [RECORD], processing_date=day, allow_duplicate=True)
        for execution_id in [system.start(job) for job in jobs]:
            assert system.wait(execution_id)["status"] == "processing_completed"
        return {
            call.headers["X-Centercut-Job"]: (
                *(call.method, call.path, call.body),
                {name.lower(): value for name, value in call.headers.items() if name.lower() not in VARYING},
            )
            for call in receiver.calls
        }

    before = requests("2026-01-01")
    system.upgrade()

    assert len(before) == len(jobs)
    assert requests("2026-01-02") == before
    for job in jobs * 2:
        system.redefine(f"/online-services/{job}")
    assert requests("2026-01-03") == before


def test_a_file_that_the_next_release_approved_under_such_templates_stays_approved(released, receiver):
    system = released(release=FIRST, nodes=0, control=["job-mgmt"])
    desk = Desk(system, receiver, {"body": {"n": "{n}", "text": "{n} {"}}, approval=False)
    desk.register(debits([1]))
    system.change_to(RELEASES[1])
    desk.change_job(approval=True)
    desk.approve()
    system.upgrade()
    assert desk.state() == "approved"


def test_its_exports_and_files_are_compared_with_what_it_sent(released, receiver):
    system, rows = released(release=FIRST), debits(range(1, 11))
    office, repeated = Office(system, receiver), Office(system, receiver)
    first = office.run(rows, failing={2, 3, 4})
    old_export = office.export(first, "failed")
    office.reregister(first)
    office.send(failing={3, 4})
    failed_there = repeated.run(rows, failing={5})
    repeated.run(debits([5]))

    system.upgrade()

    assert counts(office.upload(old_export, 409))["shared"] == 1
    assert office.upload(old_export[1:])["corrects"] == 2
    office.send()
    client = Client(system.url, system.token)
    with pytest.raises(Failure, match="1 of these records are also in another file"):  # As `run` asks.
        refuse_old_repeats(client, client.execution(failed_there), "failed", "held")
    office.assert_posted([*range(1, 11)] * 2)  # Once for each job.


def test_the_migration_waits_until_its_processes_are_gone_and_a_crashed_run_goes_on(released, receiver):
    system = released(release=FIRST, env={"CENTERCUT_LEASE_S": "3"})
    job_id = system.define(receiver.url, {"body": {"n": "{n}", "text": "{n} {"}}, threads=2)
    system.register(job_id, numbered(20))
    receiver.hold()
    execution_id = system.start(job_id)
    until(lambda: receiver.held == 2)

    new_node = system.spawn_new("new-node", "processing-service")
    until(lambda: "more than one release old" in new_node.log.read_text())
    assert system.schema() == FIRST.schema
    system.nodes[0].kill()
    system.control.kill()
    receiver.release()
    system.upgrade(system.control)

    counted = system.wait(execution_id)["counts"]
    assert (counted["succeeded"], counted["in_doubt"]) == (18, 2)
    receiver.assert_each_once(range(1, 21))
    # The run went on by the plan that 0.1.0 made: with its body, and its form of key.
    assert {call.record["text"] for call in receiver.calls} == {"{n} {"}
    assert len({call.headers["Idempotency-Key"].rpartition("-")[0] for call in receiver.calls}) == 1
