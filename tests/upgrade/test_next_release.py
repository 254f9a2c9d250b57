"""This version beside the next release, whose schema and definitions have more than it knows."""

import json
import os

import pytest

from centercut_shared.platform.migrate import HEAD
from tests.harness.postgres import migrated_database, sql
from tests.harness.receiver import numbered
from tests.harness.system import System
from tests.harness.waiting import until
from tests.runs.flows import Flows, scripts_env
from tests.upgrade.everything import do_some_of_everything

UNKNOWN = """'{"hold_above": 1000}'::jsonb"""


def set_schema(url, steps_newer):
    sql(url, "UPDATE alembic_version SET version_num = $1", f"{int(HEAD) + steps_newer:04}")


def migrate_to_next_release(url):
    for (table,) in sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
        sql(url, f"ALTER TABLE {table} ADD COLUMN added_later integer DEFAULT 7")
    set_schema(url, 1)


def add_unknown_field(system, table, key, name):
    system.sql(f"UPDATE {table} SET spec = (spec::jsonb || {UNKNOWN})::json WHERE {key} = $1", name)


@pytest.fixture(scope="module")
def ahead(postgres, tmp_path_factory):
    """A system that was started on the next release's schema."""
    folder = tmp_path_factory.mktemp("ahead")
    url = migrated_database(postgres)
    migrate_to_next_release(url)
    with System(url, folder, nodes=1, env=scripts_env(folder)) as system:
        yield system


def test_it_starts_and_works_on_a_schema_one_step_newer(ahead, receiver):
    do_some_of_everything(ahead, receiver, Flows(ahead))
    assert '"ERROR"' not in ahead.logs()


def test_a_call_that_meets_the_next_migration_is_told_to_try_again(new_system, receiver):
    system = new_system(nodes=0, control=["job-mgmt"])
    job_id = system.define(receiver.url)

    def register(n):
        return system.api.post(f"/jobs/{job_id}/acceptances", json=[{"n": n}]).status_code

    assert register(1) == 201
    migrate_to_next_release(system.database_url)
    statuses = []
    until(lambda: statuses.append(register(2)) or statuses[-1] != 503)
    assert statuses[-1] == 201
    assert len(system.get(f"/jobs/{job_id}/acceptances")["items"]) == 2


@pytest.mark.parametrize(("table", "key"), [("jobs", "id"), ("online_services", "code")])
def test_a_definition_with_an_unknown_field_is_shown_but_never_sent_under(ahead, receiver, table, key):
    job_id = ahead.define(receiver.url)
    path = f"/{table.replace('_', '-')}/{job_id}"
    ahead.register(job_id, numbered(5))
    known = ahead.get(path)
    add_unknown_field(ahead, table, key, job_id)
    assert ahead.get(path) == known
    assert "hold_above" in ahead.post("/executions", {"job_id": job_id}, expect=409)["detail"]
    assert receiver.calls == []

    ahead.put(path, known)
    assert ahead.wait(ahead.start(job_id))["status"] == "processing_completed"


def test_a_plan_with_an_unknown_field_waits_and_can_be_stopped(ahead, receiver):
    job_id = ahead.define(receiver.url)
    ahead.register(job_id, numbered(5))
    execution_id = ahead.wait(ahead.start(job_id, stop_after=2))["id"]
    resume_as_the_next_release = f"""
        UPDATE executions SET status = 'running', cause = NULL, ended_at = NULL, stop_after = NULL,
            starts = starts + 1, prepared = false,
            plan = jsonb_set(plan::jsonb, '{{job}}', (plan -> 'job')::jsonb || {UNKNOWN})::json
        WHERE id = $1"""
    ahead.sql(resume_as_the_next_release, execution_id)
    until(lambda: "newer release" in (ahead.execution(execution_id)["reason"] or ""))
    assert ahead.get(f"/results/{execution_id}")["counts"]["pending"] == 3
    # As the next release's driver would ask it of this release's node.
    order = {"execution_id": execution_id, "starts": 2, "revision": 9, "lane": 1, "turn": 9}
    ahead.post(f"{ahead.nodes[0].url}/chunks", order | {"cursor": 0, "remaining": 3, "limit": 3}, expect=409)
    ahead.post(f"/executions/{execution_id}/stop")
    assert (ahead.wait(execution_id)["status"], len(receiver.calls)) == ("stopped", 2)

    assert ahead.resume(execution_id)["status"] == "processing_completed"
    receiver.assert_each_once(range(1, 6))


@pytest.mark.parametrize("table", ["batch_jobs", "chains"])
def test_a_batch_job_or_chain_with_an_unknown_field_is_shown_but_not_launched(ahead, table):
    flows = Flows(ahead)
    step = flows.step("step")
    target = step if table == "batch_jobs" else flows.chain("night", step)
    name = target.partition(":")[2]
    known = ahead.get(path := f"/{table.replace('_', '-')}/{name}")
    add_unknown_field(ahead, table, "id", name)
    assert ahead.get(path) == known
    run = flows.run(target)
    assert (run["status"], flows.begun()) == ("failed", [])
    assert "hold_above" in run["reason"]


def test_a_schema_two_steps_newer_is_refused_in_one_line(postgres, tmp_path):
    url = migrated_database(postgres)
    set_schema(url, 2)
    process = System(url, tmp_path, nodes=0).control
    try:
        assert process.popen.wait(60) == os.EX_CONFIG
    finally:
        process.kill()
    assert "A newer centercut" in json.loads(process.log.read_text().splitlines()[-1])["message"]
    assert "Traceback" not in process.log.read_text()
