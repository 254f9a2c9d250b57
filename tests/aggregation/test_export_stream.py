"""The export as a stream: its selection, its cost, and what happens when it breaks."""

import csv
import io
import json
import signal

import asyncpg
import httpx
import pytest

from centercut_aggregation import record_reader
from tests.aggregation.seeding import seed_run
from tests.harness.waiting import until

MIXED = """(ARRAY['succeeded', 'failed', 'in_doubt', 'held', 'waiting', NULL])[n % 6 + 1]"""
STATE_BY_REMAINDER = ["succeeded", "failed", "in_doubt", "held", "pending", "pending"]
# 60 MB in all: far more than the sockets between the service and its client can buffer.
LARGE_BODY = """format('{"n":%s,"name":"%s"}', n, repeat('x', 200000))"""
PURGE = """
UPDATE acceptances SET purged_at = now() WHERE id = (SELECT acceptance_id FROM executions WHERE id = $1)
"""
BUSY_CONNECTIONS = """
SELECT pid FROM pg_stat_activity
WHERE datname = current_database() AND application_name = 'centercut' AND state <> 'idle'
"""


@pytest.fixture(scope="module")
def mixed(archive):
    return seed_run(archive, 13_000, state=MIXED, status="stopped")


@pytest.mark.parametrize(
    "states",
    [[], ["pending"], ["succeeded"], ["failed"], ["held", "in_doubt", "held"], ["failed", "pending"]],
    ids=str,
)
def test_states_select_records_in_seq_order_across_batches(archive, mixed, states):
    everything = [(n, STATE_BY_REMAINDER[n % 6]) for n in range(1, 13_001)]
    lines = archive.export(mixed, state=states)
    assert [(line["seq"], line["state"]) for line in lines] == [
        (n, state) for n, state in everything if state in states or not states
    ]
    assert all(line["record"]["n"] == line["seq"] for line in lines)


@pytest.mark.parametrize(
    ("query", "seqs"),
    [
        ({"limit": 3}, [1, 2, 3]),
        ({"state": "", "limit": 2}, [1, 2]),
        ({"after": 12_998}, [12_999, 13_000]),
        ({"after": 13_000}, []),
        ({"state": "succeeded", "after": 6, "limit": 2}, [12, 18]),
        ({"state": ["failed", "held"], "after": 7, "limit": 3}, [9, 13, 15]),
    ],
    ids=str,
)
def test_after_and_limit_give_a_page(archive, mixed, query, seqs):
    assert [line["seq"] for line in archive.export(mixed, **query)] == seqs


@pytest.mark.parametrize("query", [{"state": "done"}, {"status": "failed"}, {"format": "xml"}, {"limit": 0}])
def test_a_bad_selection_is_refused_by_name(archive, mixed, query):
    problem = archive.call("GET", f"/results/{mixed}/records", params=query, expect=422)
    assert problem["errors"][0]["field"].startswith(*query)


@pytest.mark.parametrize(
    "path", ["999999", "999999/records", "999999/throughput", "jobs/X/acceptances/1/records"]
)
def test_what_does_not_exist_is_404(archive, path):
    archive.call("GET", f"/results/{path}", expect=404)


def test_a_line_holds_one_record_whatever_line_ends_it_has(archive):
    execution_id = seed_run(archive, 1, body=r"""E'{\r\n "name": "a\u2028b\u0085c"\n}'""")
    [line] = archive.api.get(f"/results/{execution_id}/records").text.splitlines()
    assert json.loads(line)["record"] == {"name": "a\u2028b\x85c"}


def test_large_records_come_whole(archive):
    body = """format('{"n":%s,"name":"%s"}', n, repeat('x', CASE WHEN n % 3 = 0 THEN 1100000 ELSE 9 END))"""
    lines = archive.export(seed_run(archive, 10, body=body))
    assert [len(line["record"]["name"]) for line in lines] == [9, 9, 1_100_000] * 3 + [9]


async def explain_batch(database_url, query, execution_id, states, after):
    """The plan of one batch of 100, as it was carried out."""
    connection = await asyncpg.connect(database_url)
    try:
        async with connection.transaction():
            await connection.execute(f"SET LOCAL jit = off; {record_reader.WALK_INDEXES}")
            arguments = ([execution_id], states, after, 100, record_reader.BATCH_BYTES, 0, states, True)
            text = await connection.fetchval(
                f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {record_reader.walk(query)}", *arguments
            )
    finally:
        await connection.close()
    return json.loads(text)[0]["Plan"]


def most_rows_in_one_step(plan):
    rows = (plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)) * plan["Actual Loops"]
    return max([rows, *map(most_rows_in_one_step, plan.get("Plans", []))])


@pytest.fixture(scope="module", params=["no statistics", "fresh statistics", "stale statistics"])
def long_runs(request, archive):
    """A run with a few failures at its very end, and one with nothing else."""
    few = seed_run(archive, 40_000, state="CASE WHEN n > 39997 THEN 'failed' ELSE 'succeeded' END")
    many = seed_run(archive, 40_000, state="'failed'")
    if request.param == "fresh statistics":
        archive.sql("ANALYZE")
    return few, many


async def test_a_batch_reads_no_more_of_a_long_run_than_of_a_short_one(archive, long_runs):
    few, many = long_runs
    for query, execution_id, after, expected_rows in [
        (record_reader.EVERY, many, 30_000, 100),
        (record_reader.UNSUCCESSFUL, many, 30_000, 100),
        (record_reader.UNSUCCESSFUL, few, 0, 3),
    ]:
        plan = await explain_batch(archive.database_url, query, execution_id, ["failed"], after)
        assert plan["Actual Rows"] == most_rows_in_one_step(plan) == expected_rows
        # A record takes up to four index look-ups of up to four pages each.
        assert plan["Shared Hit Blocks"] + plan["Shared Read Blocks"] <= 16 * expected_rows + 20


@pytest.fixture
def large(archive):
    return seed_run(archive, 300, body=LARGE_BODY)


async def test_a_batch_of_large_records_ends_at_its_budget_of_bytes(archive, large):
    plan = await explain_batch(archive.database_url, record_reader.EVERY, large, ["succeeded"], 0)
    assert plan["Actual Rows"] == record_reader.BATCH_BYTES // 200_000 + 1


def test_slow_clients_hold_no_connection(archive, large):
    """There are more of them than the service has connections."""
    request = archive.api.build_request("GET", f"/results/{large}/records")
    stalled = [archive.api.send(request, stream=True) for _ in range(6)]
    until(lambda: not archive.sql(BUSY_CONNECTIONS))
    assert archive.get(f"/results/{large}")["counts"]["succeeded"] == 300
    assert stalled[0].read().count(b"\n") == 300
    for response in stalled:
        response.close()
    assert len(archive.export(large, limit=1)) == 1


def read_until_cut(api, url, interrupt):
    received = bytearray()
    with api.stream("GET", url) as response:
        interrupt()
        with pytest.raises(httpx.RemoteProtocolError):
            any(received.extend(chunk) for chunk in response.iter_bytes())
    return received.decode()


def test_a_purge_during_an_export_leaves_a_file_that_cannot_pass_for_whole(archive, large):
    def purge():
        archive.sql(PURGE, large)
        archive.sql("DELETE FROM records WHERE execution_id = $1", large)

    text = read_until_cut(archive.api, f"/results/{large}/records", purge)
    assert text.splitlines()[-1].startswith("EXPORT INCOMPLETE. Acceptance 1 of job")
    assert "purged" in archive.call("GET", f"/results/{large}/records", expect=409)["detail"]


def test_sigterm_cuts_an_export_short_and_the_csv_shows_it(archive):
    execution_id = seed_run(archive, 1000, body=LARGE_BODY.replace("200000", "60000"))
    replica = archive.spawn("replica", "aggregation").wait_ready()
    url = f"{replica.url}/results/{execution_id}/records?format=csv"
    text = read_until_cut(archive.api, url, lambda: replica.signal(signal.SIGTERM))
    replica.popen.wait(60)
    with pytest.raises(csv.Error, match="unexpected end of data"):
        list(csv.reader(io.StringIO(text), strict=True))
