"""JSON Lines and JSON arrays."""

import json

import pytest

from centercut_job_mgmt.parsing.messages import Rules
from tests.job_mgmt.files import TYPED, bodies, places, records, refusal, summary

EXACT = (
    '{"id":899999999999999990,"a":12345678901234567.89,"b":[1.10,{"c":1E+2}],"z":-0,"t":"a\\\\b\\n\\u0000"}'
)
SPREAD_OUT = EXACT.replace(",", " ,\n\t")


@pytest.mark.parametrize(
    ("content", "file_format"),
    [
        (f"{EXACT}\n{EXACT}", "jsonl"),
        (f"\ufeff\r\n {EXACT.replace(',', ', ')} \r\n\r\n{EXACT}\r\n", "jsonl"),
        (f"[{EXACT},{EXACT}]", "json"),
        (f"\ufeff\n[\n{SPREAD_OUT} ,\n{SPREAD_OUT}\n]\n", "json"),
    ],
)
def test_numbers_keep_their_digits_on_one_line(content, file_format):
    assert bodies(content, format=file_format) == [EXACT, EXACT]


def test_an_array_longer_than_the_readers_window_is_read_whole_with_its_line_numbers():
    rows = [{"n": n, "text": "é" * (n % 1999)} for n in range(6000)]
    content = json.dumps(rows, indent=1, ensure_ascii=False)
    assert records(content, format="json") == rows
    fault = refusal(content.replace('"n": 5999', '"m": 0'), Rules(sequence_key="n"), format="json").errors[0]
    assert (fault["line"], fault["record"]) == (2 + 4 * 5999, 6000)


def test_columns_are_the_fields_of_all_records():
    assert summary('{"b": 1}\n{"a": 1, "b": 2}\n{"c": 3}', format="jsonl").columns == ["b", "a", "c"]


def test_a_dto_types_strings_and_respells_names_but_leaves_numbers_alone():
    content = '{"Account": "007", "AMOUNT": 1.50e1, "due": "2026/3/4", "active": "yes"}'
    expected = '{"account":"007","amount":1.50e1,"due":"2026-03-04","active":true}'
    assert bodies(content, TYPED, format="jsonl") == [expected]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"a": 1', "not valid JSON"),
        ('{"a": 1} {"a": 2}', "not valid JSON"),
        ('{"a": NaN}', "NaN"),
        ('{"a": 1, "a": 2}', "twice"),
        ('{"a": "\\ud800"}', "surrogate"),
        ('{"\\ud800": 1}', "surrogate"),
        ('{"a": 1e99999999999999999999}', "exponent"),
        ("7", "not a JSON object"),
        ('[{"a": 1}]', "application/json"),
        ('{"a":' * 65 + "1" + "}" * 65, "nested more than 64"),
        ("[" * 100_000, "nested more than 64"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_named(line, cause):
    report = refusal(f'{{"a": 0}}\n\n{line}\n{{"a": 0}}\n', format="jsonl")
    assert places(report) == [(3, None)]
    assert cause in report.detail


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"a": 1},\n{"a": 2}', "cut off"),
        ('[{"a": 1},\n]', "not valid JSON"),
        ('[{"a": 1}]\n[{"a": 2}]', "after the end"),
        ('\n{"a": 1}\n{"a": 2}', "application/x-ndjson"),
        ('[{"a": 1},\n 5]', "not a JSON object"),
    ],
)
def test_a_bad_array_is_named(content, cause):
    report = refusal(content, format="json")
    assert places(report) == [(2, None)]
    assert cause in report.detail


@pytest.mark.parametrize("size", [2**20, 5 * 2**20])
@pytest.mark.parametrize(
    ("template", "file_format"), [('{"a":"%s"}', "jsonl"), ('[{"a":"%s"}]', "json"), ("a\n%s\n", "csv")]
)
def test_a_record_past_the_limit_is_too_large(template, file_format, size):
    assert refusal(template % ("x" * size), format=file_format).too_large
    assert summary(template % ("x" * (2**20 - 20)), format=file_format).records == 1
