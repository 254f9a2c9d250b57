"""A job with ten earlier files of a million records each, for the figures that must not slow with history.

Registering them takes minutes. With BENCH_HISTORY=FOLDER, the database is kept there for the next run.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.registration import ORDERED, upload_seconds, write_csv
from centercut_cli.local.postgres import PrivatePostgres
from tests.harness.system import System
from tests.harness.waiting import free_port

FILES, RECORDS = 10, 1_000_000
JOB = "HISTORY"
CONTROL = ("job-mgmt", "main-service", "aggregation")

# In place of a run, which is not what is measured. Every $2nd record is in doubt, or none.
AS_IF_SENT = """
WITH sent AS (
    INSERT INTO outcomes (execution_id, seq, state, amount, http_status, node, response)
    SELECT execution_id, seq, CASE WHEN seq % $2 = 0 THEN 'in_doubt' ELSE 'succeeded' END::outcome_state,
           amount, 200, 'node-0', '{"code":"OK"}'
    FROM records WHERE execution_id = $1
)
UPDATE executions e SET started_at = now(), ended_at = CASE WHEN $2 IS NULL THEN now() END,
    status = CASE WHEN $2 IS NULL THEN 'processing_completed' ELSE 'stopped' END,
    cause = CASE WHEN $2 IS NOT NULL THEN 'in_doubt' END,
    plan = json_build_object(
        'job_id', j.id, 'round_no', 1, 'by_key', true, 'job', j.spec, 'service', s.spec, 'uuid_keys', true)
FROM jobs j JOIN online_services s ON s.code = j.online_service
WHERE e.id = $1 AND j.id = e.job_id
"""
UNSENT = """
SELECT e.id FROM executions e JOIN acceptances a ON a.id = e.acceptance_id
WHERE a.job_id = $1 AND a.acceptance_no <= $2 AND e.started_at IS NULL
"""


def define(system: System, job_id: str, **fields: object) -> str:
    system.put("/online-services/unused", {"url": "http://localhost/debits"})
    system.put(f"/jobs/{job_id}", {"name": job_id, "online_service": "unused", **fields})
    return job_id


def records_of(system: System, job_id: str) -> int:
    return int(system.sql("SELECT coalesce(sum(total), 0) FROM executions WHERE job_id = $1", job_id)[0][0])


def next_file(system: System, job_id: str, records: int = RECORDS, step: int = 1) -> Path:
    """Of records that are new to the job, with ids that lie `step` apart."""
    return write_csv(system.folder, records, records_of(system, job_id) + 1, step=step)


def add_file(system: System, job_id: str, path: Path) -> float:
    """Returns the seconds. It is then cancelled, since it would keep the job's key from changing."""
    seconds = upload_seconds(system, job_id, path)
    cancel_unfinished(system, job_id)
    return seconds


def cancel_unfinished(system: System, job_id: str) -> None:
    for status in ("registered", "stopped"):
        for execution in system.get("/executions", job_id=job_id, status=status)["items"]:
            system.post(f"/executions/{execution['id']}/cancel")


def catch_up(system: System, job_id: str) -> float:
    """Has the fingerprints made that the job's files lack after a change of its `id_field`."""
    began, path = time.perf_counter(), write_csv(system.folder, 1, 0)
    options = {"params": {"dry_run": True}, "headers": {"Content-Type": "text/csv"}, "timeout": 1200}
    system.post(f"/jobs/{job_id}/acceptances", content=path.read_bytes(), **options)
    return time.perf_counter() - began


@contextmanager
def history(records: int = RECORDS) -> Iterator[System]:
    """`JOB` has `account` as its key and `id` as its id. Record n is `debits`' row n. All succeeded."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        postgres = PrivatePostgres(Path(os.environ.get("BENCH_HISTORY", scratch), "postgres"), free_port())
        postgres.start()
        try:
            with System(postgres.url, Path(scratch), nodes=0, control=CONTROL) as system:
                for _ in range(FILES - len(system.sql("SELECT FROM acceptances WHERE job_id = $1", JOB))):
                    add_file(system, define(system, JOB, **ORDERED), next_file(system, JOB, records))
                for (execution_id,) in system.sql(UNSENT, JOB, FILES):
                    system.sql(AS_IF_SENT, execution_id, None)
                catch_up(system, define(system, JOB, **ORDERED, id_field="id"))
                system.sql("VACUUM ANALYZE")  # As the nights between the files would have.
                system.sql("CHECKPOINT")
                yield system
        finally:
            postgres.stop()


if __name__ == "__main__":
    with history():
        print(f"{FILES} files are registered.")
