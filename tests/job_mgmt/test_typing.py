"""Numbers, dates, DTOs, keys and amounts: exact, and never guessed."""

import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from centercut_job_mgmt.parsing.messages import Rules
from tests.job_mgmt.files import TYPED, bodies, places, records, refusal, summary


def dto(required=(), **properties):
    return Rules(schema={"type": "object", "properties": properties, "required": list(required)})


def column(*cells, delimiter=";"):
    return f"id{delimiter}v\n" + "".join(f'{n}{delimiter}"{cell}"\n' for n, cell in enumerate(cells))


NUMBER, INTEGER = dto(v={"type": "number"}), dto(v={"type": "integer"})
DATE = dto(v={"type": "string", "format": "date"})


@pytest.mark.parametrize(
    ("rules", "cell", "sent"),
    [
        (NUMBER, "12345678901234567.89", "12345678901234567.89"),
        (NUMBER, "1.10", "1.10"),
        (NUMBER, "0.00000010", "0.00000010"),
        (NUMBER, "0,125", "0.125"),
        (NUMBER, "1.234,50", "1234.50"),
        (NUMBER, "1,234,567", "1234567"),
        (NUMBER, "12,34,567.5", "1234567.5"),
        (NUMBER, "1\u00a0234,5", "1234.5"),
        (NUMBER, "1'234.5", "1234.5"),
        (NUMBER, " +.5 ", "0.5"),
        (NUMBER, "\u22125", "-5"),
        (NUMBER, "5.00-", "-5.00"),
        (NUMBER, "-$5.25", "-5.25"),
        (NUMBER, "1.25E+01", "12.5"),
        (INTEGER, "899999999999999990", "899999999999999990"),
        (INTEGER, "-12.0", "-12"),
        (INTEGER, "007", "7"),
        (DATE, "2026/3/4", '"2026-03-04"'),
        (DATE, "20260304", '"2026-03-04"'),
        (DATE, "2026. 3. 4.", '"2026-03-04"'),
        (DATE, "3/14/2026", '"2026-03-14"'),
        (DATE, "March 4, 2026", '"2026-03-04"'),
        (DATE, "2026-03-04 00:00:00", '"2026-03-04"'),
        (dto(v={"format": "date-time"}), "2026-03-04 09:30+09:00", '"2026-03-04T09:30:00+09:00"'),
        (dto(v={"type": "string", "format": "decimal"}), "1.234,50", '"1234.50"'),
        (dto(v={"type": "array"}), "[1.10, 2]", "[1.10,2]"),
        (dto(v={"enum": [1, 2]}), "2", "2"),
        (dto(v={"anyOf": [{"type": "integer"}, {"type": "null"}]}), "", "null"),
        (dto(v={"type": "number", "multipleOf": 0.01}), "19.99", "19.99"),
    ],
)
def test_a_cell_is_sent_exactly(rules, cell, sent):
    assert bodies(column(cell), rules) == [f'{{"id":"0","v":{sent}}}']


@pytest.mark.parametrize(
    ("rules", "cell", "cause"),
    [
        (NUMBER, "1,234", "decimal_separator"),
        (NUMBER, "-1.234", "decimal_separator"),
        (NUMBER, "1,23,4", "not a number"),
        (NUMBER, "NaN", "not a number"),
        (NUMBER, "1_000", "not a number"),
        (NUMBER, "10²", "not a number"),
        (NUMBER, "(-5)", "not a number"),
        (NUMBER, "8.99999E+17", "lost digits"),
        (NUMBER, "9" * 41, "more than 40 digits"),
        (INTEGER, "1.5", "not a whole number"),
        (INTEGER, "1.000", "decimal_separator"),
        (DATE, "03/04/2026", "date_order"),
        (DATE, "03.04.26", "four-digit year"),
        (DATE, "2026-02-30", "no day of the calendar"),
        (DATE, "2026-03-04 09:30", "not a date"),
        (dto(v={"format": "date-time"}), "2026-03-04 09:30", "offset"),
        (dto(v={"type": "boolean"}), "maybe", "true or false"),
        (dto(v={"type": "number", "multipleOf": 0.01}), "19.9999", "multiple"),
        (dto(["v"], v={"type": "string"}), " ", "is empty"),
    ],
)
def test_a_bad_or_ambiguous_cell_is_named(rules, cell, cause):
    report = refusal(column(cell), rules)
    assert places(report) == [(2, "v")]
    assert cause in report.detail


def test_options_settle_ambiguous_cells():
    def values(rules, *cells, **options):
        return [str(record["v"]) for record in records(column(*cells), rules, **options)]

    assert values(NUMBER, "1,234", "1.234", decimal_separator=".") == ["1234", "1.234"]
    assert values(NUMBER, "1,234", "1.234", decimal_separator=",") == ["1.234", "1234"]
    assert values(DATE, "03/04/2026", date_order="dmy") == ["2026-04-03"]
    assert values(DATE, "03/04/2026", date_order="mdy") == ["2026-03-04"]
    assert places(refusal(column("1.5"), NUMBER, decimal_separator=",")) == [(2, "v")]
    assert places(refusal(column("3/14/2026"), DATE, date_order="dmy")) == [(2, "v")]


def test_between_commas_a_point_is_decimal_unless_the_column_says_otherwise():
    assert records(column("1.234", delimiter=","), NUMBER)[0]["v"] == Decimal("1.234")
    for cells in (("1.234", "12,50"), ("12,50", "1.234")):
        assert places(refusal(column(*cells, delimiter=","), NUMBER)) == [(3, "v")]


@pytest.mark.parametrize(("rules", "cells"), [(NUMBER, ["$5", "€5"]), (DATE, ["14/03/2026", "03/14/2026"])])
def test_a_column_keeps_to_one_convention(rules, cells):
    assert places(refusal(column(*cells), rules)) == [(3, "v")]


def test_an_empty_cell_is_left_out_unless_it_is_free_text():
    rules = dto(n={"type": "integer"}, code={"pattern": "^A"}, memo={"type": "string"})
    assert records("id,n,code,memo\n1,,,\n", rules) == [{"id": "1", "memo": ""}]


def test_types_are_found_through_references():
    schema = {
        "allOf": [{"$ref": "#/$defs/record"}],
        "$defs": {"record": {"properties": {"v": {"$ref": "#/$defs/n"}}}, "n": {"type": "integer"}},
    }
    assert records("v\n5\n", Rules(schema=schema)) == [{"v": 5}]


def test_the_first_twenty_faults_are_listed_by_line_and_field():
    report = refusal("account,amount,due\n1,5,2026-01-01\n" + "2,x,y\n" * 50, TYPED)
    assert places(report) == [(line, field) for line in range(3, 13) for field in ("amount", "due")]


def test_a_dto_names_nested_and_unknown_fields():
    inner = {"properties": {"zip": {"type": "integer"}}, "required": ["city"], "additionalProperties": False}
    report = refusal('{"to": {"zip": true, "x": 1}}', dto(to=inner), format="jsonl")
    assert sorted(places(report)) == [(1, "to.city"), (1, "to.x"), (1, "to.zip")]


def test_an_amount_without_a_dto_stays_text_but_is_sent_as_it_was_summed():
    content, rules = column("1.234,50", "007"), Rules(amount_field="v")
    assert [record["v"] for record in records(content, rules)] == ["1234.50", "007"]
    assert summary(content, rules).amount == "1241.50"


@given(st.lists(st.integers(-(10**35), 10**35), min_size=1))
def test_amounts_sum_exactly(cents):
    def text(amount):
        return f"{'-' * (amount < 0)}{abs(amount) // 100}.{abs(amount) % 100:02}"

    lines = "".join(f'{{"v": {text(amount)}}}\n' for amount in cents)
    assert summary(lines, Rules(amount_field="v"), format="jsonl").amount == text(sum(cents))


@pytest.mark.parametrize("value", ["null", "true", "[1]", '""', '"x"', "1e999999", "1e-999999", "9" * 41])
def test_an_amount_must_be_a_number_of_sane_size(value):
    assert places(refusal(f'{{"v": {value}}}', Rules(amount_field="v"), format="jsonl")) == [(1, "v")]


@pytest.mark.parametrize("record", [{}, *({"v": v} for v in (None, "", " ", [1], {}, "a\0", "k" * 501))])
def test_a_key_must_be_a_short_scalar(record):
    assert places(refusal(json.dumps(record), Rules(sequence_key="v"), format="jsonl")) == [(1, "v")]


@pytest.mark.parametrize("value", [None, "", "..", [1]])
def test_a_value_that_would_change_the_path_of_the_url_is_refused(value):
    rules = Rules(service_fields=["v"], path_fields=["v"])
    assert places(refusal(json.dumps({"v": value}), rules, format="jsonl")) == [(1, "v")]
