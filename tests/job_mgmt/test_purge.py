"""Purging and retention: the records go, the totals stay."""

import asyncio

from centercut_job_mgmt.intake.purge import forget_old_idempotency_keys, purge_expired
from centercut_shared.platform.database import Database
from centercut_shared.platform.settings import Settings
from tests.harness.receiver import reply
from tests.harness.waiting import until
from tests.job_mgmt.files import UNUSED_URL, stored, upload
from tests.runs.flows import Flows

CSV = "n,amount\n1,1.10\n2,2.25\n3,4\n"


def rows_left(system, job_id):
    query = "SELECT count(*) FROM {} WHERE execution_id IN (SELECT id FROM executions WHERE job_id = $1)"
    tables = (
        "records",
        "outcomes",
        "lanes",
        "progress_samples",
        "(SELECT * FROM outcome_notes WHERE note <> '') n",
    )
    return sum(system.sql(query.format(table), job_id)[0][0] for table in tables)


def test_a_purge_removes_every_round_and_keeps_the_totals(system, receiver):
    receiver.behave = lambda call: reply(500) if call.n == "2" else None
    job_id = system.define(receiver.url, amount_field="amount", total_rounds=2)
    first, path = upload(system, job_id, CSV)["execution_id"], f"/jobs/{job_id}/acceptances/1"
    system.wait(system.start(job_id))
    system.call("DELETE", f"{path}/records", expect=409)
    system.post(
        f"/executions/{first}/resolve", {"state": "failed", "all": True, "note": "Account 2 is closed"}
    )
    if system.execution(first)["status"] == "stopped":
        system.resume(first)
    receiver.behave = lambda call: None
    system.post(f"/executions/{first}/reregister", {})
    system.call("DELETE", f"{path}/records", expect=409)
    system.wait(system.start(job_id))
    (before,), counts = system.get("/results", job_id=job_id)["items"], system.execution(first)["counts"]
    assert rows_left(system, job_id)

    for _ in range(2):
        system.call("DELETE", f"{path}/records", expect=204)

    assert rows_left(system, job_id) == 0
    assert system.get(path)["purged_at"]
    assert system.get("/results", job_id=job_id)["items"] == [before | {"purged": True}]
    assert before["amounts"]["succeeded"] == "7.35"
    assert system.execution(first)["counts"] == counts
    assert len(system.sql("SELECT FROM audit_log WHERE action = 'purge' AND target = $1", path[1:])) == 1
    upload(system, job_id, CSV, expect=409)
    system.call("DELETE", f"/jobs/{job_id}/acceptances/2/records", expect=404)


def test_doubts_outlast_a_cancel_a_purge_and_retention(system, receiver):
    async def expire():
        async with Database(Settings(database_url=system.database_url, token="unused"), size=1) as db:
            await purge_expired(db, retention_days=20 * 365)

    receiver.behave = lambda call: reply(500) if call.n == "2" else None
    job_id = system.define(receiver.url)
    execution_id, path = upload(system, job_id, CSV)["execution_id"], f"/jobs/{job_id}/acceptances/1"
    system.wait(system.start(job_id))
    system.post(f"/executions/{execution_id}/cancel")
    long_ago = "'2000-01-01' WHERE job_id = $1"
    system.sql(f"UPDATE acceptances SET registered_at = '2000-01-01', cancelled_at = {long_ago}", job_id)
    system.sql(f"UPDATE executions SET ended_at = {long_ago}", job_id)

    assert "in doubt (1)" in system.call("DELETE", f"{path}/records", expect=409)["detail"]
    asyncio.run(expire())
    assert [line["seq"] for line in system.export(execution_id, state="in_doubt")] == [2]

    system.post(f"/executions/{execution_id}/resolve", {"state": "succeeded", "all": True})
    asyncio.run(expire())
    assert system.get(path)["purged_at"]


def test_retention_purges_only_what_has_been_finished_for_that_long(system, new_system):
    job_id = system.define(UNUSED_URL)
    unfinished, recent, old = (upload(system, job_id, CSV, allow_duplicate=True) for _ in range(3))
    for acceptance in (recent, old):
        system.post(f"/executions/{acceptance['execution_id']}/cancel")
    system.sql("UPDATE acceptances SET registered_at = '2020-01-01' WHERE job_id = $1", job_id)
    system.sql(
        "UPDATE acceptances SET cancelled_at = '2020-01-02' WHERE job_id = $1 AND acceptance_no = 3", job_id
    )
    system.sql("UPDATE executions SET ended_at = '2020-01-02' WHERE id = $1", old["execution_id"])
    flows = Flows(system)
    script = flows.script("report", "echo account 007")
    recent_run, old_run = (flows.run(script)["id"] for _ in range(2))
    system.sql("UPDATE launches SET ended_at = '2020-01-02' WHERE run_id = $1", old_run)

    new_system(system.database_url, nodes=0, control=["job-mgmt"], env={"CENTERCUT_RETENTION_DAYS": "30"})

    until(lambda: system.get(f"/jobs/{job_id}/acceptances/3")["purged_at"])
    assert [len(stored(system, acceptance)) for acceptance in (unfinished, recent, old)] == [3, 3, 0]
    until(lambda: not flows.get(old_run)["steps"][0]["output_tail"])
    assert flows.get(old_run)["steps"][0]["exit_code"] == 0
    assert flows.get(recent_run)["steps"][0]["output_tail"] == "account 007\n"


def test_idempotency_keys_are_forgotten_after_a_week(system):
    async def clean_up():
        async with Database(Settings(database_url=system.database_url, token="unused"), size=1) as db:
            await forget_old_idempotency_keys(db)

    job_id = system.define(UNUSED_URL)
    age = "UPDATE idempotency_keys SET created_at = now() - $2::int * interval '1 day' WHERE path LIKE $1"
    options = {"headers": {"Idempotency-Key": "weekly"}, "allow_duplicate": True}
    upload(system, job_id, CSV, **options)
    for days, number in ((6, 1), (8, 2)):
        system.sql(age, f"/jobs/{job_id}/%", days)
        asyncio.run(clean_up())
        assert upload(system, job_id, CSV, **options)["acceptance_no"] == number
