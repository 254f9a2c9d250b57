"""A service's export is read as it comes: only the columns in use count."""

import io
import json

import pytest

from centercut_job_mgmt.parsing.conversion import convert
from centercut_job_mgmt.parsing.messages import (
    ParseRequest,
    Reading,
    Refusal,
    Rules,
    StatementColumns,
    StatementKey,
)
from tests.job_mgmt.files import parquet, workbook

POSTINGS = [("R1", "10.5"), ("R2", "20.5")]
OBJECTS = [{"Reference": "R1", "amount": 10.5}, "a note", {"reference": "R2", "amount": "20.5", "x": [1]}]


def read(content, format="csv", key=("reference", "text"), **wanted):
    """The match and the amount of each line, or the refusal."""
    columns = StatementColumns(keys=[StatementKey(*key)], needed={key[0]: "why"}, amount="amount", **wanted)
    content, rows = content.encode() if isinstance(content, str) else content, io.BytesIO()
    order = ParseRequest(Reading(format=format), Rules(), 0, 2**32, columns)
    if isinstance(report := convert(order, io.BytesIO(content), rows), Refusal):
        return report.detail
    return [
        (cells[2], cells[5]) for cells in (line.split("\t") for line in rows.getvalue().decode().splitlines())
    ]


@pytest.mark.parametrize(
    ("content", "format"),
    [
        ("day,reference,amount\n1,R1,10.5\n1,R2,20.5\n\nClosing balance,829.00\nTotal,,31\n", "csv"),
        ("Summary,,Sum\nReference,77\n\nday,reference,amount\n1,Opening,n/a\n1,R1,10.5\n1,R2,20.5\n", "csv"),
        ("reference,amount,note\nR1,10.5\nR2,20.5,a,b\nreference,amount,note\n", "csv"),
        ('reference,amount,note\nR1,"10.5"\t,"Big" Ltd\nR2,"20.5"\t,"two\nlines"\t\n', "csv"),
        ("reference,amount,currency,currency,\nR1,10.5,EUR,EUR,x\nR2,20.5,EUR,EUR,y\n", "csv"),
        ('reference;amount;status\n="R1";10,5;Paid\n\'R2;20,5;Paid\n', "csv"),
        (json.dumps({"data": OBJECTS, "has_more": False}), "json"),
        (workbook([["reference", "amount", "iban"], ["R1", 10.5, 1e17], ["R2", 20.5, "=1/0"]]), "xlsx"),
        (parquet({"reference": ["R1", "R2"], "amount": [10.5, 20.5], "raw": [b"\xff"] * 2}), "parquet"),
    ],
    ids=range(9),
)
def test_other_rows_and_columns_change_nothing(content, format):
    assert [row for row in read(content, format) if row[0].startswith("R")] == POSTINGS


def test_the_list_of_a_json_statement_may_lie_anywhere():
    content = json.dumps({"errors": [], "page": [{"a/b": OBJECTS}]}, indent=1)
    assert "records_at=/data" in read(content, "json")
    assert read(content, "jsonl", records_at="/page/0/a~1b") == POSTINGS
    assert "no list at /page/1" in read(content, "json", records_at="/page/1")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('reference,amount,note\nR1,1,"open\nR2,2,x\n', "quote is not closed"),
        ("reference,amount,amount\nR1,1,2\n", "2 columns have this name"),
        ("ref,amount\nR1,1\n", "no such column"),
        ("reference,amount,Payment Status\nR1,1,Paid\nX,1,DECLINED\n", "Payment Status says 'DECLINED'"),
    ],
)
def test_what_could_hide_or_invent_a_posting_is_refused(content, cause):
    assert cause in read(content)


def test_a_matched_date_that_has_two_readings_is_refused_and_a_label_is_not():
    assert "date_order" in read("day,amount\n03/04/2026,1\n", key=("day", "date"))
    assert read("day,amount\n24.03.2026,1\nBalance,2\n", key=("day", "date"))[0] == ("2026-03-24", "1")
