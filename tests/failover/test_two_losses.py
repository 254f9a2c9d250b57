"""The database goes back a second time."""

from tests.cli.shell import invoke
from tests.failover.test_lost_commits import stale_standby
from tests.harness.receiver import numbered
from tests.harness.replication import dump, restore
from tests.harness.waiting import until


def held(site):
    execution = until(lambda: (found := site.ended())["needs_reconciling"] and found, every=0.1)
    site.system.post(f"/executions/{site.execution_id}/resume", expect=409)
    site.receiver.assert_none_twice()
    return execution


def go_on_slowly(site):
    site.reconcile()
    if site.ended()["counts"]["in_doubt"]:
        site.system.post(f"/executions/{site.execution_id}/resolve", {"state": "pending", "all": True})
    site.system.post(f"/executions/{site.execution_id}/resume", {"reconciled": True})


def losses(site):
    return site.system.sql("SELECT count(*) FROM losses")[0][0]


def test_the_word_that_one_loss_is_reconciled_does_not_cover_the_next(new_site):
    """The second time to after the first loss, and the third to before both."""
    site = new_site()
    system = site.start(nodes=1)
    site.begin_run()
    oldest = site.cluster.add_standby(synchronous=False)
    site.cluster.cut_off(oldest)
    for count in (1, 2):
        with stale_standby(site):
            site.let_apply(40)
        until(lambda count=count: losses(site) == count)
        held(site)
        go_on_slowly(site)
    site.let_apply(40)
    site.cluster.fail_over(oldest)

    assert len(site.receiver.applied) > held(site)["counts"]["succeeded"] + 100
    assert (losses(site), system.get("/executions/hold")["loss"]["released_at"]) == (1, None)
    site.recover()
    site.assert_posted_exactly_once()


def test_a_file_that_was_cancelled_unreconciled_stays_unverified_over_a_later_loss(new_site):
    site = new_site()
    system = site.start(site.direct_url, nodes=1)
    job_id = system.define(site.receiver.url)
    forgotten = system.register(job_id, [record | {"text": "rent"} for record in numbered(4)])
    backup = dump(site.direct_url, site.folder / "dump")
    system.wait(system.start(job_id))
    site.kill_all()
    restore(backup, site.direct_url)
    site.start_all()
    site.loss()
    system.post(f"/executions/{forgotten}/cancel")

    system.sql("INSERT INTO witnesses (id, name) VALUES (1, 'silent')")
    system.sql("SELECT question_database('failed over', NULL)")
    shown = invoke("hold", env={"CENTERCUT_URL": system.url, "CENTERCUT_TOKEN": system.token}).output
    assert "The database failed over.\nAll work waits" in shown
    system.sql("UPDATE lineage SET loss = 'the test does not wait for the silent one'")
    until(lambda: losses(site) == 2)
    system.post("/executions/hold/release", {"reconciled": True})

    # So much is changed that it is not taken for a correction, which would be held anyway.
    again = system.register(job_id, [record | {"text": "January's rent"} for record in numbered(4)])
    assert system.execution(again)["needs_reconciling"]
    assert site.reconcile(job_id, 2)["settled"] == 4
    system.wait(system.start(job_id, reconciled=True))
    site.receiver.assert_each_once(range(1, 5))
    assert not system.execution(system.register(job_id, [{"n": 5}]))["needs_reconciling"]
