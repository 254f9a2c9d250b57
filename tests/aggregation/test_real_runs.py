"""Totals and exports of runs that went through the nodes, judged by the receiver's ledger."""

import codecs
import csv
import hashlib
import io
import json
import secrets
from collections import Counter
from decimal import Decimal

import pytest

from centercut_aggregation.formats import Csv
from tests.harness.receiver import APPLY_AND_CUT, numbered, reply
from tests.harness.waiting import until

CSV = {"Content-Type": "text/csv"}
JSON_LINES = {"Content-Type": "application/x-ndjson"}


def run_file(system, job_id, content, headers, query=""):
    system.post(f"/jobs/{job_id}/acceptances{query}", content=content, headers=headers, expect=201)
    return system.wait(system.start(job_id))["id"]


def csv_export(system, execution_id, **params):
    response = system.api.get(f"/results/{execution_id}/records", params={"format": "csv", **params})
    return response.raise_for_status().content


def csv_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""), strict=True))


def test_a_result_has_counts_amounts_codes_nodes_and_latency(system, receiver):
    answers = {3: reply(422, "NO_FUNDS"), 4: reply(422, "NO_FUNDS"), 5: reply(404), 6: reply(500)}
    receiver.behave, receiver.delay = lambda call: answers.get(call.n), 0.02
    job_id = system.define(receiver.url, amount_field="amount", threads=4)
    execution = system.run(job_id, [{"n": n, "amount": f"{n}.10"} for n in range(1, 41)])

    result = system.get(f"/results/{execution['id']}")
    assert result["counts"] == execution["counts"]
    assert result["amounts"] == {
        "accepted": "0.00",
        "returned": "0.00",
        "total": "824.00",
        "pending": "0.00",
        "succeeded": str(sum(Decimal(call.record["amount"]) for call in receiver.applied)),
        "failed": "12.30",
        "in_doubt": "6.10",
        "held": "0.00",
    }
    assert result["errors"] == {"NO_FUNDS": 2, "HTTP_404": 1}
    assert result["in_doubt_errors"] == {"HTTP_500": 1}
    by_node = Counter(line["node"] for line in system.export(execution["id"], state="succeeded"))
    assert +Counter({name: node["succeeded"] for name, node in result["nodes"].items()}) == by_node
    assert 19 <= result["latency_ms"]["mean"] <= result["latency_ms"]["max"]
    assert result["per_second"] > 0
    assert system.get(f"/results/{execution['id']}/throughput")["points"][-1]["done"] == 40


def test_a_running_execution_has_threads_a_rate_and_an_eta(system, receiver):
    job_id = system.define(receiver.url, threads=4, max_rate=50)
    system.register(job_id, numbered(5000))
    execution_id = system.start(job_id)

    def live_result():
        result = system.get(f"/results/{execution_id}")
        return result["per_second"] and result

    try:
        result = until(live_result)
        assert 'centercut_threads_wanted{processing_service="default"} 4.0' in system.api.get("/metrics").text
    finally:
        system.post(f"/executions/{execution_id}/cancel")
        system.wait(execution_id)
    assert sum(node["threads"] for node in result["nodes"].values()) == 4
    assert result["eta_s"] == pytest.approx(result["counts"]["pending"] / result["per_second"], rel=0.01)


def test_every_digit_reaches_the_export_and_the_sums(system, receiver):
    amounts = ["899999999999999990", "12345678901234567.89", "1.10", "-0.000000000001"]
    lines = "".join(f'{{"code":"007","amount":{amount}}}\n' for amount in amounts)
    execution_id = run_file(system, system.define(receiver.url, amount_field="amount"), lines, JSON_LINES)

    exported = system.api.get(f"/results/{execution_id}/records").text.splitlines()
    expected = [{"code": "007", "amount": amount} for amount in amounts]
    assert [json.loads(line, parse_float=str, parse_int=str)["record"] for line in exported] == expected
    rows = csv_rows(csv_export(system, execution_id))
    assert [{"code": row["code"], "amount": row["amount"]} for row in rows] == expected
    assert system.get(f"/results/{execution_id}")["amounts"]["succeeded"] == "912345678901234558.989999999999"


def test_an_acceptance_counts_each_record_once_in_its_latest_round(system, receiver):
    """Key a is 1, 3, 5 and key b is 2, 4, 6. Record 3 fails once; 4 fails in both rounds."""

    def behave(call):
        is_first = sum(earlier.n == call.n for earlier in receiver.calls) == 1
        return reply(422, f"E{call.n}") if call.n == 4 or (call.n == 3 and is_first) else None

    receiver.behave = behave
    ordered = {"division": "sequential", "sequence_key": "key"}
    job_id = system.define(receiver.url, amount_field="n", total_rounds=3, **ordered)
    first = system.run(job_id, [{"n": n, "key": "ba"[n % 2]} for n in range(1, 7)])["id"]
    second = system.post(f"/executions/{first}/reregister", {})["id"]
    path = f"/results/jobs/{job_id}/acceptances/1/records"

    def final(**params):
        lines = map(json.loads, system.api.get(path, params=params).raise_for_status().text.splitlines())
        return [(line["seq"], line["round_no"], line["state"]) for line in lines]

    assert final(state=["failed", "held"]) == []
    assert system.get("/results", job_id=job_id)["items"][0]["amounts"]["pending"] == "18"

    system.wait(system.start(job_id))
    done = [(1, 1, "succeeded"), (2, 1, "succeeded"), (3, 2, "succeeded"), (5, 2, "succeeded")]
    assert final(state="succeeded") == done
    assert final(state=["failed", "held"]) == [(4, 2, "failed"), (6, 2, "held")]
    assert final() == sorted([*done, (4, 2, "failed"), (6, 2, "held")])
    [totals] = system.get("/results", job_id=job_id, acceptance_no=1)["items"]
    assert (totals["rounds"], totals["execution_id"], totals["errors"]) == (2, second, {"E4": 1})
    assert totals["counts"] == {
        "total": 6,
        "pending": 0,
        "succeeded": 4,
        "failed": 1,
        "in_doubt": 0,
        "held": 1,
        "accepted": 0,
        "returned": 0,
        "skipped": 0,
        "cancelled": 0,
    }
    assert totals["amounts"]["succeeded"] == str(sum(receiver.numbers()))
    assert system.get(f"/results/{first}")["errors"] == {"E3": 1, "E4": 1}
    assert [(line["seq"], line["moved"]) for line in system.export(first, state="failed")] == [
        (3, True),
        (4, True),
    ]


def test_the_totals_of_a_date_cover_acceptances_on_other_pages(system, receiver):
    job_id = system.define(receiver.url, amount_field="n")
    for count, day in [(1, "2001-02-03"), (2, "2001-02-04"), (3, "2001-02-03")]:
        system.register(job_id, numbered(count), processing_date=day, allow_duplicate=True)
    system.wait(system.start(job_id, acceptance_no=3))

    page = system.get("/results", job_id=job_id, limit=1)
    [day] = page["dates"]
    assert (day["processing_date"], day["acceptances"]) == ("2001-02-03", 2)
    assert [day["amounts"][state] for state in ("total", "pending", "succeeded")] == ["7", "1", "6"]
    rest = system.get("/results", job_id=job_id, cursor=page["next"])
    assert [item["acceptance_no"] for item in page["items"] + rest["items"]] == [1, 2, 3]
    assert [
        item["acceptance_no"] for item in system.get("/results", processing_date="2001-02-04")["items"]
    ] == [2]


def test_the_export_says_who_resolved_a_doubt_and_why(system, receiver):
    receiver.behave = lambda call: APPLY_AND_CUT if call.n == 2 else None
    execution_id = system.run(system.define(receiver.url), numbered(3))["id"]
    system.post(f"/executions/{execution_id}/resolve", {"state": "succeeded", "records": [2], "note": "seen"})

    lines = system.export(execution_id)
    assert [len(line["notes"]) for line in lines] == [0, 1, 0]
    decision = {"source": "operator", "actor": "root", "state": "succeeded", "note": "seen"}
    assert decision.items() <= lines[1]["notes"][0].items()
    assert json.loads(csv_rows(csv_export(system, execution_id))[1]["centercut_notes"]) == lines[1]["notes"]
    assert system.get(f"/results/{execution_id}")["in_doubt_errors"] == {}


AWKWARD_CSV = (
    '이름,=header,amount\r\n김민수,=1+1,-1200.50\r\n"a,""b""\nc",@x;=2,007\r\n\'=kept,+82 10,\r\n'
).encode()
AWKWARD_LINES = b'{"id":1,"a":1.10,"b":null,"c":{"d":[true,"=1"]}}\n{"id":2,"a":"1.10","b":"","e":false}\n'


def test_a_csv_export_is_safe_to_open(system, receiver):
    receiver.behave = lambda call: reply(422, "=CODE")
    content = csv_export(system, run_file(system, system.define(receiver.url), AWKWARD_CSV, CSV))
    assert content.startswith(
        codecs.BOM_UTF8 + "이름,'=header,amount,centercut_seq,centercut_state,".encode()
    )
    assert [list(row.values())[:6] for row in csv_rows(content)] == [
        ["김민수", "'=1+1", "-1200.50", "1", "failed", "'=CODE"],
        ['a,"b"\nc', "'@x;'=2", "007", "2", "failed", "'=CODE"],
        ["''=kept", "'+82 10", "", "3", "failed", "'=CODE"],
    ]


@pytest.mark.parametrize(
    ("content", "headers"), [(AWKWARD_CSV, CSV), (AWKWARD_LINES, JSON_LINES)], ids=["csv", "jsonl"]
)
def test_failed_rows_are_registered_again_as_the_original_records(system, receiver, content, headers):
    receiver.behave = lambda call: reply(422)
    job_id = system.define(receiver.url, threads=1)
    failed = csv_export(system, run_file(system, job_id, content, headers), state="failed")
    originals = [call.body for call in receiver.calls]

    receiver.behave = lambda call: None
    # All failed, so the export is a whole copy of the file.
    run_file(system, job_id, failed, CSV, "?skip_sent=true")
    assert sorted(call.body for call in receiver.applied) == sorted(originals)


def test_a_corrected_row_is_sent_with_its_correction(system, receiver):
    receiver.behave = lambda call: reply(422) if call.record["amount"] < 0 else None
    job_id = system.define(receiver.url, amount_field="amount")
    first = system.run(job_id, [{"n": 1, "amount": 5}, {"n": 2, "amount": -70}])["id"]
    run_file(system, job_id, csv_export(system, first, state="failed").replace(b"2,-70,", b"2,70,"), CSV)
    assert [call.record for call in receiver.applied] == [{"n": 1, "amount": 5}, {"n": 2, "amount": 70}]


def test_rows_typed_by_a_dto_come_back_the_same(system, receiver):
    types = {"name": "string", "amount": "number", "count": "integer", "urgent": "boolean"}
    system.put(
        "/dtos/results.In", {"type": "object", "properties": {k: {"type": t} for k, t in types.items()}}
    )
    job_id = system.define(receiver.url, input_dto="results.In", threads=1)
    receiver.behave = lambda call: reply(422) if call.record["name"] != "good" else None
    content = "name,amount,count,urgent\ngood,1,1,true\n=x,-1.10,,false\n007,12345678901234567.89,3,\n"
    failed = csv_export(system, run_file(system, job_id, content, CSV), state="failed")
    run_file(system, job_id, failed, CSV)
    bodies = [call.body for call in receiver.calls]
    assert bodies[3:] == bodies[1:3]


def test_an_export_that_broke_cannot_be_registered(system, receiver):
    job_id = system.define(receiver.url)
    content = csv_export(system, system.register(job_id, numbered(3)))
    broken = content + Csv({}, []).broken_end("EXPORT INCOMPLETE.")
    problem = system.post(f"/jobs/{job_id}/acceptances", content=broken, headers=CSV, expect=422)
    assert problem["errors"][0]["line"] == 5


def test_a_purged_acceptance_keeps_its_totals_and_refuses_an_export(system, receiver):
    job_id = system.define(receiver.url, amount_field="n")
    execution_id = system.run(job_id, numbered(4))["id"]
    [before] = system.get("/results", job_id=job_id)["items"]
    system.call("DELETE", f"/jobs/{job_id}/acceptances/1/records")

    assert system.get("/results", job_id=job_id)["items"] == [before | {"purged": True}]
    assert system.get(f"/results/{execution_id}")["amounts"]["succeeded"] == "10"
    for path in (execution_id, f"jobs/{job_id}/acceptances/1"):
        assert "purged" in system.call("GET", f"/results/{path}/records", expect=409)["detail"]


def test_a_viewer_sees_totals_but_no_records(system, receiver):
    job_id = system.define(receiver.url)
    execution_id = system.register(job_id, numbered(1))
    token = secrets.token_hex(32)
    system.sql(
        "INSERT INTO tokens (name, role, digest, created_by) VALUES ($1, 'viewer', $2, 'root')",
        *(job_id, hashlib.sha256(token.encode()).digest()),
    )
    for path, status in {
        "": 200,
        f"/{execution_id}": 200,
        f"/{execution_id}/throughput": 200,
        f"/{execution_id}/records": 403,
        f"/jobs/{job_id}/acceptances/1/records": 403,
    }.items():
        system.call("GET", f"/results{path}", headers={"Authorization": f"Bearer {token}"}, expect=status)
