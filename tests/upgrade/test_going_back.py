"""The last release starts on the checkout's schema, and goes on with what the checkout stored."""

from centercut_shared.platform.migrate import HEAD
from tests.approval.desk import Desk, debits
from tests.harness.postgres import migrated_database
from tests.harness.receiver import Receiver
from tests.runs.flows import Flows, scripts_env
from tests.upgrade.everything import do_some_of_everything
from tests.upgrade.installation import Installation
from tests.upgrade.released import LAST


def test_the_last_release_runs_on_this_schema(postgres, tmp_path, receiver):
    options = {"release": None, "nodes": 1, "env": scripts_env(tmp_path)}
    with Installation(migrated_database(postgres), tmp_path, **options) as system, Receiver() as bank:
        desk = Desk(system, bank, {"headers": {"X-Debit": "debit {n}"}})
        desk.register(debits(1, 2, 3))
        desk.approve()
        begun = system.wait(system.start(desk.job, stop_after=1))

        system.change_to(LAST)

        assert system.schema() == HEAD
        assert system.resume(begun["id"])["status"] == "processing_completed"
        assert sorted(call.headers["X-Debit"] for call in bank.calls) == ["debit 1", "debit 2", "debit 3"]
        do_some_of_everything(system, receiver, Flows(system))
        assert '"ERROR"' not in system.logs()
