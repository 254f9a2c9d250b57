"""The database fails over, crashes or waits, and keeps every commit."""

import signal
import time

from tests.harness.postgres import sql
from tests.harness.replication import configure, on_server
from tests.harness.waiting import until

AUDITED = "SELECT action FROM audit_log WHERE target = 'executions/hold'"


def assert_goes_on_with_no_doubt(site):
    site.assert_posted_exactly_once()
    assert site.get("/executions/hold") == {"checking": None, "loss": None, "executions": []}
    assert site.system.sql("SELECT * FROM outcome_notes") == []


def test_a_synchronous_failover_goes_on_by_itself(new_site):
    """With two hosts in the URL, the standby first, and a commit level that would not wait for it."""
    site = new_site(lease_s=4, synchronous_commit="local")
    standby = site.cluster.add_standby(synchronous=True)
    system = site.start(site.direct_url.replace("@", f"@127.0.0.1:{standby.port},"))
    system.database_url = on_server(standby, site.direct_url)
    site.begin_run()
    site.let_apply(50)
    site.receiver.delay = 0.01
    site.cluster.cut_off(standby)
    time.sleep(0.5)
    site.cluster.fail_over(standby)

    assert_goes_on_with_no_doubt(site)
    assert [action for (action,) in system.sql(AUDITED)] == ["verify"]


def test_a_crash_a_restart_and_a_full_vacuum_hold_nothing_back(new_site):
    site = new_site(lease_s=4)
    system = site.start(nodes=1)
    site.begin_run()
    site.let_apply(50)
    site.postgres.stop(signal.SIGQUIT)
    site.postgres.start()
    site.let_apply(50)
    for process in reversed(system.processes):
        process.terminate()
    assert system.sql("SELECT * FROM witnesses") == []
    system.sql("VACUUM (FULL, FREEZE) birthmark, lineage")
    site.postgres.stop(signal.SIGQUIT)
    site.postgres.start()
    site.start_all()

    assert_goes_on_with_no_doubt(site)
    assert system.sql(AUDITED) == []


def test_a_run_says_that_it_waits_for_the_standby_and_connections_do_not_pile_up(new_site):
    site = new_site(lease_s=3)
    standby = site.cluster.add_standby(synchronous=True)
    system = site.start(nodes=1)
    site.begin_run()
    standby.stop()

    path = f"/executions/{site.execution_id}"
    until(lambda: "synchronous standby" in (site.get(path)["reason"] or ""), every=0.3)
    time.sleep(11)  # Past the longest time-out.
    abandoned = "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND now() - query_start > '12s'"
    assert sql(site.postgres.url, f"{abandoned} AND application_name = 'centercut'")[0][0] == 0
    connections = sql(site.postgres.url, "SELECT FROM pg_stat_activity WHERE application_name = 'centercut'")
    assert len(connections) <= 5 + 3 * 4 + 6  # As docs/reference/performance.md has it for these services.
    until(lambda: "synchronous standby" in (site.get(path)["reason"] or ""), every=0.3)
    configure(site.postgres, synchronous_standby_names="")

    assert_goes_on_with_no_doubt(site)
    assert system.sql(AUDITED) == []
