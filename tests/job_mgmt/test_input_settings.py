"""Layouts, a job's `input` and `currency`, and the newer media types, through the API."""

import pytest

from centercut import Client
from centercut_shared.formats.input_files import MEDIA_TYPES
from tests.job_mgmt.bank_files import korean, nacha
from tests.job_mgmt.files import UNUSED_URL, example_layout, old_workbook, parquet, stored, upload, zipped

ROWS = [["account", "amount"], ["1001", 10.5], ["1002", 20]]


def test_a_layout_is_a_definition_that_cannot_be_deleted_while_a_job_reads_by_it(system):
    path, layout = "/layouts/input.korean", example_layout("korean")
    system.put(path, layout, expect=201)
    assert system.get(path) == layout | {"name": "input.korean"}
    assert system.put(path, layout | {"length": 10}, expect=422)["errors"][0]["field"] == "fields"
    job = system.define(UNUSED_URL, amount_field="amount", input={"layout": "input.korean"})
    assert upload(system, job, korean(), "application/octet-stream")["amount"] == "2501239"
    assert upload(system, job, "amount\n6\n", layout="")["amount"] == "6"
    assert job in system.call("DELETE", path, expect=409)["detail"]
    system.redefine(f"/jobs/{job}", input=None)
    system.call("DELETE", path, expect=204)
    entries = system.get("/audit", target=path[1:])["items"]
    assert sorted(entry["action"] for entry in entries) == ["create", "delete"]
    assert upload(system, job, korean(), layout="input.korean", expect=422)["errors"][0]["field"] == "layout"


def test_a_nacha_file_is_registered_whole_or_not_at_all(system):
    system.put("/layouts/input.nacha", example_layout("nacha"))
    job, lines = system.define(UNUSED_URL, amount_field="amount"), nacha().splitlines(keepends=True)
    refusal = upload(
        system, job, "".join(lines[:9] + lines[10:]), "text/plain", layout="input.nacha", expect=422
    )
    assert "is 124, but the lines above give 123" in refusal["detail"]
    new = upload(system, job, nacha(), "text/plain", layout="input.nacha")
    assert (new["acceptance_no"], new["records"], new["amount"]) == (1, 123, "1393.06")


@pytest.mark.parametrize(
    ("settings", "field"),
    [
        ({"input": {"last_line": 5}}, "input.last_line"),
        ({"input": {"allow_duplicate": True}}, "input.allow_duplicate"),
        ({"input": {"layout": "unheard-of"}}, "input.layout"),
        ({"input": {"charset": "klingon"}}, "input.charset"),
        ({"currency": "EUX"}, "currency"),
    ],
)
def test_a_setting_that_cannot_hold_for_every_file_is_refused(system, settings, field):
    path = f"/jobs/{system.define(UNUSED_URL)}"
    assert system.put(path, system.get(path) | settings, expect=422)["errors"][0]["field"] == field


def test_a_jobs_input_reads_each_nights_file(system):
    usual = {
        "charset": "cp1252",
        "columns": ["name", "amount"],
        "decimal_separator": ",",
        "totals_row": "last",
    }
    job = system.define(UNUSED_URL, amount_field="amount", input=usual)
    new = upload(system, job, "Zoë;1.200\nBo;0,50\nSumme;1.200,50\n".encode("cp1252"))
    assert [row["body"] for row in stored(system, new)] == [
        '{"name":"Zoë","amount":"1200"}',
        '{"name":"Bo","amount":"0.50"}',
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("zip", lambda: zipped({"debits.csv": "account,amount\n1001,10.5\n1002,20\n"})),
        ("xls", lambda: old_workbook(ROWS)),
        ("parquet", lambda: parquet({"account": ["1001", "1002"], "amount": [10.5, 20]})),
    ],
)
def test_a_binary_format_is_read_by_its_media_type_or_by_its_first_bytes(system, tmp_path, name, content):
    job = system.define(UNUSED_URL, amount_field="amount")
    assert upload(system, job, content(), MEDIA_TYPES[name])["amount"] == "30.5"
    (tmp_path / "debits").write_bytes(content())
    assert Client(system.url, system.token).dry_run(job, tmp_path / "debits").duplicate_of == 1


def test_a_field_of_the_urls_query_keeps_its_digits(system):
    job = system.define(UNUSED_URL + "?to={account}")
    assert "lost its digits" in upload(system, job, "account\n1.23457E+11\n", expect=422)["detail"]


def test_sums_are_never_added_over_currencies(system):
    day = {"processing_date": "2031-05-06"}
    euros, won = (system.define(UNUSED_URL, amount_field="v", currency=code) for code in ("eur", "KRW"))
    assert "more decimals than KRW" in upload(system, won, "v\n10.50\n", expect=422)["detail"]
    assert upload(system, euros, "v\n10.50\n", **day)["currency"] == "EUR"
    assert system.get("/results", **day)["dates"][0]["amounts"]["total"] == "10.50"
    upload(system, won, "v\n5000\n", **day)
    system.redefine(f"/jobs/{euros}", currency="KRW")
    upload(system, euros, "v\n7\n", **day)
    totals = system.get("/results", **day)
    assert [item["currency"] for item in totals["items"]] == ["EUR", "KRW", "KRW"]
    (date,) = totals["dates"]
    assert (date["counts"]["total"], date["acceptances"], date["amounts"]) == (3, 3, None)
    sums = {part["currency"]: part["amounts"]["pending"] for part in date["by_currency"]}
    assert sums == {"EUR": "10.50", "KRW": "5007"}
