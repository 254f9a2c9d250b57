"""Lays out runs by SQL, where real ones would take too long. `n` in an expression is the record's seq."""

import json
import secrets

BODY = """format('{"n":%s,"account":"110-%s","name":"김민수","amount":%s.10}', n, n % 9973, n)"""
COLUMNS = ("n", "account", "name", "amount")


def seed_job(system, **spec):
    job_id = secrets.token_hex(4)
    system.sql("INSERT INTO online_services (code, spec) VALUES ($1, '{}')", job_id)
    system.sql("INSERT INTO jobs (id, online_service, spec) VALUES ($1, $1, $2)", job_id, json.dumps(spec))
    return job_id


def seed_run(system, count, *, body=BODY, state="'succeeded'", status="processing_completed", job_id=None):
    """Returns the execution's id. Where `state` is NULL, the record has no outcome."""
    [(execution_id,)] = system.sql(
        """
        WITH acceptance AS (
            INSERT INTO acceptances (job_id, acceptance_no, processing_date, columns)
            SELECT $1, count(*) + 1, '2026-01-02', $2 FROM acceptances WHERE job_id = $1
            RETURNING id
        )
        INSERT INTO executions (acceptance_id, job_id, total, status, cause)
        SELECT id, $1, $3, $4, CASE $4 WHEN 'stopped' THEN 'requested' END FROM acceptance RETURNING id
        """,
        *(job_id or seed_job(system), json.dumps(COLUMNS), count, status),
    )
    numbers = f"generate_series(1, {count}) n"
    system.sql(
        f"INSERT INTO records (execution_id, seq, body) SELECT {execution_id}, n, {body} FROM {numbers}"
    )
    system.sql(
        f"""
        INSERT INTO outcomes (execution_id, seq, state, http_status, node, response)
        SELECT {execution_id}, n, ({state})::outcome_state, 200, 'node-0', '{{"code":"OK"}}'
        FROM {numbers} WHERE ({state}) IS NOT NULL
        """
    )
    return execution_id
