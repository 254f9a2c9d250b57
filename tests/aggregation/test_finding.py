"""Finding records by a field, and the result file."""

import asyncio
import csv
import io
import json
from itertools import chain, product

import pytest
from aiohttp import web

from centercut_aggregation.search import find_records
from centercut_shared.contracts.results import Search
from centercut_shared.ledger import finder, lookup
from centercut_shared.platform.access import ROOT
from centercut_shared.platform.database import Database
from centercut_shared.platform.departments import Reach
from centercut_shared.platform.settings import Settings
from tests.harness.postgres import migrated_database
from tests.harness.receiver import numbered, reply

BY_KEY = {"division": "sequential", "sequence_key": "key"}
UNUSED_URL = "http://127.0.0.1:9/unused"


def find(system, job_id, field, value, expect=200, **options):
    params = {"job_id": job_id, "field": field, "value": value, **options}
    return system.call("GET", "/results/records", params=params, expect=expect)


def places(page):
    return [(line["acceptance_no"], line["seq"]) for line in page["items"]]


@pytest.fixture
async def db(system):
    async with Database(Settings(database_url=system.database_url, token="unused"), size=1) as opened:
        yield opened


@pytest.fixture
def find_here(db, monkeypatch):
    """In this process, where a call may scan 1,000 records."""
    monkeypatch.setattr(finder, "SCAN_RECORDS", 1000)

    async def find(job_id, field, value, **options):
        wanted = Search(job_id=job_id, field=field, value=value, **options)
        return json.loads((await find_records(ROOT, Reach(), db, wanted)).body)

    return find


def test_a_record_is_found_in_every_round_and_file(system, receiver):
    receiver.behave = lambda call: reply(422, "NO_FUNDS") if call.n == 2 else None
    job = system.define(receiver.url, total_rounds=2, amount_field="amount", **BY_KEY)
    records = [{"n": n, "key": f"k'{n}\\", "amount": f"{n}.50", "name": f"김\0{n}"} for n in (1, 2, 3)]
    first = system.run(job, records)["id"]
    receiver.behave = lambda call: None
    system.post(f"/executions/{first}/reregister")
    second = system.wait(system.start(job))["id"]
    system.register(job, [records[1] | {"n": 9}], processing_date="2030-01-02")

    page = find(system, job, "key", "k'2\\")

    story = [
        (line["acceptance_no"], line["round_no"], line["state"], line["moved"]) for line in page["items"]
    ]
    assert story == [(1, 1, "failed", True), (1, 2, "succeeded", False), (2, 1, "pending", False)]
    assert system.export(second)[0].items() < page["items"][1].items()
    assert find(system, job, "Amount", "2.5") == page
    assert places(find(system, job, "key", "k'2\\", processing_date="2030-01-02")) == [(2, 1)]
    assert places(find(system, job, "n", "3", acceptance_no=1)) == [(1, 3)]
    assert find(system, job, "key", "k'")["items"] == []
    assert "they have n, key" in find(system, job, "acount", "1", 422)["detail"]
    find(system, "nobody", "n", "1", 404)

    system.call("DELETE", f"/jobs/{job}/acceptances/1/records")
    page = find(system, job, "key", "k'2\\")
    assert (places(page), page["purged_acceptances"]) == ([(2, 1)], 1)
    assert not system.sql("SELECT FROM key_index WHERE execution_id = $1", first)


@pytest.mark.parametrize("field", ["key", "copy"])
@pytest.mark.parametrize(("order", "numbers"), [("oldest", (1, 2)), ("newest", (2, 1))])
async def test_pages_give_each_match_once(system, find_here, field, order, numbers):
    job = system.define(UNUSED_URL, **BY_KEY)
    records = [record | {"copy": record["key"]} for record in numbered(1500, keys=300)]
    for _ in numbers:
        system.register(job, records, allow_duplicate=True)

    pages = [await find_here(job, field, "k0", order=order, limit=4)]
    while pages[-1]["next"]:
        pages.append(await find_here(job, field, "k0", order=order, limit=4, cursor=pages[-1]["next"]))

    expected = [(number, seq) for number in numbers for seq in range(300, 1501, 300)]
    assert [place for page in pages for place in places(page)] == expected
    assert any(page["cut_short"] for page in pages) == (field == "copy")
    assert not pages[-1]["cut_short"]


async def test_keys_that_have_no_index_are_found_by_a_scan(system, db, find_here):
    job = system.define(UNUSED_URL, **BY_KEY)
    execution_id = system.register(job, [{"key": n} for n in range(1, 1201)])
    await db.execute("DELETE FROM key_index WHERE execution_id = $1", execution_id)

    page = await find_here(job, "key", "1200")
    assert (page["items"], page["cut_short"]) == ([], True)
    assert places(await find_here(job, "key", "1200", cursor=page["next"])) == [(1, 1200)]


async def test_a_key_is_found_in_each_part_of_a_large_file(postgres):
    enter = "INSERT INTO records SELECT 1, n, 0, n % 7, NULL, '{}' FROM unnest($1::integer[]) n"
    edge = 2**20
    pieces = [range(first, first + 300) for first in (1, edge - 300, edge, 3 * edge)]
    settings = Settings(database_url=await asyncio.to_thread(migrated_database, postgres), token="unused")
    async with Database(settings, size=1) as db, db.transaction() as transaction:
        for piece in pieces:
            await transaction.execute(enter, piece)
        await lookup.index(transaction, 1)

        for key, after in product(range(7), (0, edge - 1, edge + 100)):
            found = [row["seq"] for row in await lookup.find(transaction, str(key), [(1, after)], 1000)]
            assert found == [seq for seq in chain(*pieces) if seq % 7 == key and seq > after]


def test_two_keys_with_one_hash_are_told_apart(system):
    twins = "SELECT array_agg(n::text) FROM generate_series(1, 150000) n GROUP BY hashtext(n::text)"
    [(keys,)] = system.sql(f"{twins} HAVING count(*) = 2 LIMIT 1")
    job = system.define(UNUSED_URL, **BY_KEY)
    system.register(job, [{"key": key} for key in keys])

    assert [places(find(system, job, "key", key)) for key in keys] == [[(1, 1)], [(1, 2)]]


def test_a_page_of_large_records_is_short(system):
    job = system.define(UNUSED_URL)
    system.register(job, [{"n": n, "bank": "A", "memo": "x" * 600_000} for n in range(3)])

    page = find(system, job, "bank", "A")

    assert (places(page), page["cut_short"]) == ([(1, 1), (1, 2)], False)
    assert places(find(system, job, "bank", "A", cursor=page["next"])) == [(1, 3)]


def test_the_result_file_has_each_record_once_with_what_was_captured(system, receiver):
    def booked(call):
        return web.json_response({"id": f"=T{call.n}"})

    receiver.behave = lambda call: reply(422, "NO_FUNDS") if call.n > 2 else booked(call)
    job = system.define(receiver.url, {"capture": {"old": "/id"}}, total_rounds=2, threads=1)
    first = system.run(job, numbered(4), stop_after=1)["id"]
    system.redefine(f"/online-services/{job}", capture={"txn": "/id"})
    system.resume(first)
    receiver.behave = booked
    system.post(f"/executions/{first}/reregister", {"records": [3]})
    system.wait(system.start(job))

    answer = system.api.get(f"/results/jobs/{job}/acceptances/1/records", params={"format": "results"})

    rows = list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))
    shown = ("n", *(f"centercut_{name}" for name in ("state", "captured_old", "captured_txn")))
    assert [tuple(row[name] for name in shown) for row in rows] == [
        ("1", "succeeded", "'=T1", ""),
        ("2", "succeeded", "", "'=T2"),
        ("3", "succeeded", "", "'=T3"),
        ("4", "failed", "", ""),
    ]
    assert rows[3]["centercut_error_code"] == "NO_FUNDS"
    assert not {"centercut_response", "centercut_node", "centercut_notes"} & set(rows[0])


def test_a_number_is_found_however_it_is_written_unless_a_record_has_the_very_text(system):
    job = system.define(UNUSED_URL, amount_field="amount", **BY_KEY)
    rows = [("00112345", "1500.00"), ("7", "15.00"), ("007", "1500")]
    system.register(job, [{"key": key, "amount": amount} for key, amount in rows])

    page = find(system, job, "key", "112345")
    assert (places(page), page["as_number"]) == ([(1, 1)], True)
    page = find(system, job, "key", "7")
    assert (places(page), page["as_number"]) == ([(1, 2)], False)
    page = find(system, job, "amount", "1,500.00", limit=1)
    assert places(page) + places(find(system, job, "amount", "1,500.00", cursor=page["next"])) == [
        (1, 1),
        (1, 3),
    ]
    assert find(system, job, "amount", "15,00")["items"] == []


def test_a_record_is_found_by_a_captured_value(system, receiver):
    receiver.behave = lambda call: web.json_response({"id": f"po_{call.n}"})
    job = system.define(receiver.url, {"capture": {"id": "/id"}})
    for records in (numbered(6)[:3], numbered(6)[3:]):
        system.run(job, records)

    assert places(find(system, job, "captured:id", "po_5")) == [(2, 2)]
    assert places(find(system, job, "captured:id", "po_7")) == []
