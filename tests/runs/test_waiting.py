"""`?wait=`: what waiting callers cost the database, and that each gets its answer."""

import json

from tests.harness.callers import COUNTING, queries_a_second, waiting_callers
from tests.harness.postgres import migrated_database, temporary_postgres
from tests.harness.receiver import numbered
from tests.harness.waiting import until

# The look for all callers, and the reads for one.
FOR_CALLERS = "UNION ALL\\s+SELECT \\S+ id FROM runs|FROM execution_views WHERE id = \\$1$|RECURSIVE tree AS"


def test_300_callers_share_one_query_and_those_who_hang_up_cost_none(new_system, receiver):
    with temporary_postgres(fsync="off", **COUNTING) as postgres:
        system = new_system(migrated_database(postgres), nodes=1)
        receiver.hold()
        job = system.define(receiver.url)
        execution_id = system.register(job, numbered(3))
        run_id = system.post("/runs", {"target": f"job:{job}"})["id"]
        until(lambda: receiver.held)
        # It drives nothing, and so learns of the end only from the database.
        other = system.spawn("other", "main-service").wait_ready()
        paths = [f"/executions/{execution_id}", f"/runs/{run_id}"] * 150

        def rate():
            return queries_a_second(system.database_url, 0.7, FOR_CALLERS)

        with waiting_callers(other.url, system.token, paths):
            until(lambda: all(0 < rate() < 20 for _ in range(2)))
        until(lambda: rate() == 0)

        with waiting_callers(other.url, system.token, paths[:20]) as callers:
            until(rate)
            receiver.release()
            statuses = {json.loads(caller.getresponse().read())["status"] for caller in callers}
        assert statuses == {"processing_completed", "succeeded"}
