"""Registration through the API: what is stored, all or nothing, and only once."""

import gzip
import json
import socket
import zlib
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from tests.job_mgmt.files import (
    DEBIT,
    JSONL,
    UNUSED_URL,
    XLSX,
    assert_nothing_stored,
    stored,
    upload,
    workbook,
)

CSV = "account,amount\n007,1.10\n012,2.25\n"
LARGE = "account,amount\n" + "".join(f"{n},1.10\n" for n in range(20_000))


@pytest.fixture
def job_id(system):
    return system.define(UNUSED_URL, amount_field="amount")


def begin_upload(system, job_id, content):
    """Sends half of a file, and returns the connection."""
    connection = socket.create_connection(("127.0.0.1", system.control.port), timeout=60)
    head = (
        f"POST /jobs/{job_id}/acceptances HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {system.token}\r\n"
        f"Content-Type: text/csv\r\nContent-Length: {len(content)}\r\nExpect: 100-continue\r\n\r\n"
    )
    connection.sendall(head.encode())
    assert b"100 Continue" in connection.recv(1000)
    connection.sendall(content[: len(content) // 2].encode())
    return connection


@pytest.mark.parametrize(
    ("content", "content_type", "headers"),
    [
        (CSV, "text/csv", {}),
        (CSV.replace(",", "\t"), "text/tab-separated-values", {}),
        (CSV.encode("utf-16"), 'Text/CSV; Charset="UTF-16"', {}),
        (gzip.compress(CSV.encode()), "text/csv", {"Content-Encoding": "gzip"}),
        ('{"account":"007","amount":"1.10"}\n{"account":"012","amount":"2.25"}', JSONL, {}),
        ('[{"account":"007","amount":"1.10"},{"account":"012","amount":"2.25"}]', "application/json", {}),
        (workbook([line.split(",") for line in CSV.split()]), XLSX, {}),
    ],
    ids=["csv", "tsv", "charset", "gzip", "jsonl", "json", "xlsx"],
)
def test_each_format_is_stored_as_round_one(system, job_id, content, content_type, headers):
    acceptance = upload(system, job_id, content, content_type, headers=headers, processing_date="2026-03-04")
    expected = {"acceptance_no": 1, "processing_date": "2026-03-04", "records": 2, "amount": "3.35"}
    assert acceptance.items() >= expected.items()
    assert system.get(f"/jobs/{job_id}/acceptances")["items"] == [acceptance]
    assert system.get(f"/jobs/{job_id}/acceptances/1") == acceptance
    assert system.execution(acceptance["execution_id"])["status"] == "registered"
    assert [tuple(row)[1:] for row in stored(system, acceptance)] == [
        (1, None, None, Decimal("1.10"), '{"account":"007","amount":"1.10"}'),
        (2, None, None, Decimal("2.25"), '{"account":"012","amount":"2.25"}'),
    ]


def test_the_service_and_the_export_see_the_digits_of_the_input(system, receiver):
    job_id = system.define(receiver.url)
    for content, content_type, sent in [
        ('{"a":899999999999999990,"b":12345678901234567.89,"c":1.10}', JSONL, None),
        ("a\n007\n", "text/csv", '{"a":"007"}'),
    ]:
        upload(system, job_id, content, content_type)
        execution = system.wait(system.start(job_id))
        assert receiver.applied[-1].body.decode() == (sent or content)
        assert (sent or content) in system.api.get(f"/results/{execution['id']}/records").text


def test_an_exported_csv_registers_again_as_the_original_records(system, job_id):
    lines = ['{"memo":"=1+1","amount":-1.10,"tags":["a"],"n":null}', '{"memo":"\'@x","amount":2,"ok":true}']
    first = upload(system, job_id, "\n".join(lines), JSONL)
    export = system.api.get(f"/results/{first['execution_id']}/records", params={"format": "csv"}).content
    assert b"'=1+1" in export
    upload(system, job_id, export, expect=409)
    corrected = upload(system, job_id, export.replace(b"-1.10", b"-1.20"), allow_duplicate=True)
    assert [row["body"] for row in stored(system, corrected)] == [lines[0].replace("1.10", "1.20"), lines[1]]


def test_first_keys_get_a_lane_each_and_later_ones_are_hashed(system):
    job_id = system.define(UNUSED_URL, division="sequential", sequence_key="k")
    keys = ["a\t\\N\n", *range(1, 1500), "7", "1400"]
    rows = stored(system, upload(system, job_id, "\n".join(json.dumps({"k": key}) for key in keys), JSONL))
    hashed = [zlib.crc32(str(key).encode()) % 1024 for key in range(1024, 1500)]
    assert [row["lane"] for row in rows] == [*range(1024), *hashed, 7, hashed[1400 - 1024]]
    assert [row["key"] for row in rows] == [str(key).strip() for key in keys]


def test_a_bad_last_row_leaves_nothing(system, job_id):
    problem = upload(system, job_id, LARGE + "x,ten\n", expect=422)
    assert [(error["line"], error["field"]) for error in problem["errors"]] == [(20_002, "amount")]
    assert "line 20002, field amount" in problem["detail"]
    assert_nothing_stored(system, job_id)


def test_a_record_must_have_the_fields_of_the_url_and_the_body(system):
    job_id = system.define(UNUSED_URL + "/{a}?b={b}", {"body": {"to": ["{c}"]}})
    problem = upload(system, job_id, '{"a":1,"b":"","c":null}\n{"d":1}', JSONL, expect=422)
    assert [(error["line"], error["field"]) for error in problem["errors"]] == [(2, name) for name in "abc"]


def test_stalled_uploads_hold_up_nobody_and_leave_nothing_when_cut_off(system, job_id):
    connections = [begin_upload(system, job_id, LARGE) for _ in range(20)]
    system.redefine(f"/jobs/{job_id}", threads=2)
    assert upload(system, job_id, LARGE)["acceptance_no"] == 1
    for connection in connections:
        connection.close()
    upload(system, job_id, CSV)
    assert [item["records"] for item in system.get(f"/jobs/{job_id}/acceptances")["items"]] == [20_000, 2]


def test_a_change_of_order_during_an_upload_refuses_the_upload(system, job_id):
    with begin_upload(system, job_id, CSV) as connection:
        system.redefine(f"/jobs/{job_id}", division="sequential", sequence_key="account")
        connection.sendall(CSV[len(CSV) // 2 :].encode())
        assert b" 409 " in connection.recv(1000)
    assert_nothing_stored(system, job_id)


def test_a_shutdown_does_not_wait_for_a_stalled_upload(system, job_id, new_system):
    own = new_system(system.database_url, nodes=0, control=["job-mgmt"])
    with begin_upload(own, job_id, LARGE) as connection:
        own.control.terminate()
        assert b" 503 " in connection.recv(1000)
    assert_nothing_stored(system, job_id)


def test_concurrent_uploads_are_numbered_without_gaps_and_each_content_once(system, job_id):
    def send(n):
        content = f"amount\n{n % 12}\n" + "x\n" * (n % 12 >= 10)
        return system.api.post(
            f"/jobs/{job_id}/acceptances", content=content, headers={"Content-Type": "text/csv"}
        )

    with ThreadPoolExecutor(24) as pool:
        answers = list(pool.map(send, sorted(range(24), key=lambda n: n % 12)))
    assert sorted(answer.status_code for answer in answers) == [201] * 10 + [409] * 10 + [422] * 4
    assert sorted(a.json()["acceptance_no"] for a in answers if a.is_success) == list(range(1, 11))


def test_the_same_records_are_refused_unless_the_call_says_why(system, job_id):
    first = upload(system, job_id, CSV, processing_date="2020-01-01")
    for params in ({}, {"processing_date": "2020-01-01"}, {"processing_date": "20200102"}):
        named = upload(system, job_id, CSV.replace(",", ";"), expect=409, **params)["errors"][0]
        assert (named["acceptance_no"], named["execution_id"]) == (1, first["execution_id"])
    assert upload(system, job_id, CSV, allow_duplicate=True)["acceptance_no"] == 2
    assert upload(system, system.define(UNUSED_URL), CSV)["acceptance_no"] == 1


def test_a_retry_with_the_same_key_gets_the_first_answer(system, job_id):
    options = {"headers": {"Idempotency-Key": "nightly"}, "allow_duplicate": True}
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: upload(system, job_id, CSV, **options), range(4)))
    assert answers == system.get(f"/jobs/{job_id}/acceptances")["items"] * 4
    assert (
        upload(system, job_id, CSV + "1,1\n", expect=422, **options)["errors"][0]["field"]
        == "Idempotency-Key"
    )


def test_control_totals_must_match(system, job_id):
    for name, wrong, found in (("expect_records", 3, "2"), ("expect_amount", "3.351", "3.35")):
        error = upload(system, job_id, CSV, expect=422, **{name: wrong})["errors"][0]
        assert error["field"] == name
        assert error["message"].endswith(found)
    upload(system, system.define(UNUSED_URL), CSV, expect_amount="3.35", expect=422)
    assert_nothing_stored(system, job_id)
    upload(system, job_id, CSV, expect_records=2, expect_amount="3.350")


def test_a_dry_run_shows_the_first_records_exactly_and_stores_nothing(system):
    system.put("/dtos/dry.Run", DEBIT)
    job_id = system.define(UNUSED_URL, amount_field="amount", input_dto="dry.Run")
    options = {"params": {"dry_run": True}, "headers": {"Content-Type": "text/csv"}}
    response = system.api.post(f"/jobs/{job_id}/acceptances", content=LARGE, **options)
    assert response.status_code == 200
    assert '"first_records":[{"account":"0","amount":1.10},' in response.text
    assert response.json().items() >= {"records": 20_000, "amount": "22000.00", "duplicate_of": None}.items()
    assert_nothing_stored(system, job_id)
    upload(system, job_id, CSV)
    assert upload(system, job_id, CSV, dry_run=True, expect=200)["duplicate_of"] == 1


def test_reading_options_reach_the_reader(system, job_id):
    options = {"delimiter": "tab", "header_line": 2, "last_line": 3, "decimal_separator": "comma"}
    assert upload(system, job_id, "amount\namount\tb\n1,234\tx\nend\n", **options)["amount"] == "1.234"


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"content_type": "multipart/form-data"}, "Content-Type"),
        ({"content_type": "text/csv; charset=zip"}, "charset"),
        ({"headers": {"Content-Encoding": "br"}}, "Content-Encoding"),
        ({"dryrun": True}, "dryrun"),
        ({"processing_date": "03/04/2026"}, "processing_date"),
        ({"expect_amount": "NaN"}, "expect_amount"),
    ],
)
def test_a_bad_option_is_named(system, job_id, options, named):
    assert upload(system, job_id, CSV, expect=422, **options)["errors"][0]["field"] == named


def test_a_missing_job_or_acceptance_is_404(system, job_id):
    upload(system, "NOSUCH", CSV, expect=404)
    system.call("GET", "/jobs/NOSUCH/acceptances", expect=404)
    upload(system, job_id, CSV)
    for number in (0, 2):
        system.call("GET", f"/jobs/{job_id}/acceptances/{number}", expect=404)
