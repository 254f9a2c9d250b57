"""The last release starts on the checkout's schema, and goes on with what the checkout stored."""

from aiohttp import web

from centercut_shared.platform.migrate import HEAD
from tests.approval.desk import Desk, debits
from tests.harness.postgres import migrated_database
from tests.harness.receiver import Receiver
from tests.repeats.office import Office
from tests.repeats.office import debits as rows
from tests.runs.flows import Flows, scripts_env
from tests.upgrade.everything import do_some_of_everything
from tests.upgrade.installation import Installation
from tests.upgrade.released import LAST


def accept_two_and_return_one(system, provider):
    office = Office(system, provider, id_field="n", threads=1)
    office.upload(rows([1, 2, 3]))
    provider.behave = lambda call: web.Response(status=202)
    execution_id = system.wait(system.start(office.job, stop_after=2))["id"]
    system.post(f"/executions/{execution_id}/resolve", {"state": "returned", "records": [1]})
    return office, execution_id


def assert_sends_neither_again(office, execution_id):
    """The last release knows neither state, so no route of its own may take them for unsent."""
    office.system.post(
        f"/executions/{execution_id}/resolve", {"state": "pending", "records": [2]}, expect=409
    )
    office.system.resume(execution_id)
    office.reregister(execution_id, expect=409)
    office.reregister(execution_id, expect=422, records=[1])
    office.run(rows([1, 2, 3, 4]), skip_sent=True)
    office.assert_posted([1, 2, 3, 4])


def test_the_last_release_runs_on_this_schema(postgres, tmp_path, receiver):
    options = {"release": None, "nodes": 1, "env": scripts_env(tmp_path)}
    with (
        Installation(migrated_database(postgres), tmp_path, **options) as system,
        Receiver() as bank,
        Receiver() as provider,
    ):
        desk = Desk(system, bank, {"headers": {"X-Debit": "debit {n}"}})
        desk.register(debits(1, 2, 3))
        desk.approve()
        begun = system.wait(system.start(desk.job, stop_after=1))
        system.put("/calendars/always", {"weekend": []})
        timed = [
            system.define(bank.url, **job) for job in ({"calendar": "always"}, {"cutoff": {"at": "23:59:59"}})
        ]
        for job in timed:
            system.register(job, [{"n": 9}])
        office, later = accept_two_and_return_one(system, provider)

        system.change_to(LAST)

        assert system.schema() == HEAD
        for job in timed:
            assert "newer release" in system.post("/executions", {"job_id": job}, expect=409)["detail"]
        assert system.resume(begun["id"])["status"] == "processing_completed"
        assert sorted(call.headers["X-Debit"] for call in bank.calls) == ["debit 1", "debit 2", "debit 3"]
        assert_sends_neither_again(office, later)
        do_some_of_everything(system, receiver, Flows(system))
        assert '"ERROR"' not in system.logs()
