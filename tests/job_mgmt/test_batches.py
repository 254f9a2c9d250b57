"""Records are written in batches, which nobody can tell from the rows or the faults."""

import gzip
import io
import json
import tracemalloc
from tempfile import TemporaryFile

import pytest

from centercut_job_mgmt.parsing import conversion
from centercut_job_mgmt.parsing.conversion import convert
from centercut_job_mgmt.parsing.messages import ParseRequest, Reading, Rules
from tests.job_mgmt.files import KEYED, TYPED, converted, places, refusal


def test_rows_and_totals_are_those_of_one_record_at_a_time(monkeypatch):
    keys, amounts = ["7", ' a\\b\t"', "김", 12], ["1.10", "0.0000001", 5, "(2.50)", 1e22]
    records = [{"account": keys[n % 4], "amount": amounts[n % 5], "n": n} for n in range(400)]
    content = "".join(json.dumps(record) + "\n" * (1 + (record["n"] % 150 == 0)) for record in records)
    in_batches = converted(content, KEYED, {"format": "jsonl"})
    assert in_batches[0].records == 400
    monkeypatch.setattr(conversion, "_MOST_RECORDS", 1)
    assert converted(content, KEYED, {"format": "jsonl"}) == in_batches


def test_the_first_faults_are_listed_whichever_check_finds_them():
    faulty = [f"{'k' * 501},1", "1,2,3", "1,ten"] * 15
    content = "\n".join(["account,amount", *(f"{n},1.10" for n in range(300)), *faulty])
    expected = zip(range(302, 322), ["account", None, "amount"] * 7, strict=False)
    assert places(refusal(content, TYPED)) == list(expected)


def test_a_fault_in_an_array_names_its_own_record():
    records = [{"account": None if n in (150, 299) else n, "amount": 1} for n in range(1, 301)]
    report = refusal(json.dumps(records), KEYED, format="json", totals_row="none")
    assert [error["record"] for error in report.errors] == [150, 299]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_large_records_after_small_ones_are_not_all_held_at_once(pack):
    large = b"".join(b"%d,%b\n" % (n, b"x" * 200_000) for n in range(128))
    upload = io.BytesIO(pack(b"n,document\n" + b"1,none\n" * 255 + large))
    with TemporaryFile() as rows:
        tracemalloc.start()
        try:
            report = convert(ParseRequest(Reading(format="csv"), Rules(), 1, 2**32), upload, rows)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert report.records == 383
    assert peak < len(large)


def test_the_rest_of_a_faulty_file_is_checked_but_not_written():
    good = [f"{n},1.10" for n in range(1000)]
    report, rows = converted(
        "\n".join(["account,amount", "1,ten", *good, f"{'k' * 501},1", *good]), TYPED, {}
    )
    assert places(report) == [(2, "amount"), (1003, "account")]
    assert rows.count(b"\n") <= conversion._MOST_RECORDS
