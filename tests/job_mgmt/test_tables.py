"""CSV and TSV as people save them: the clean file's records, or a message that names the cause."""

import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from centercut_job_mgmt.parsing.messages import Rules
from tests.job_mgmt.files import TYPED, bodies, places, records, refusal, summary

HEADER = "account,name,amount,due,active\n"
ROWS = "007,김민수,1234.50,2026-03-14,true\n012,Ann Lee,-20.05,2026-11-25,false\n120,Bo,3,2026-01-30,true\n"
CLEAN = HEADER + ROWS

SAME_LAYOUT = {
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last newline": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces in the header": HEADER.replace(",", " , ") + ROWS,
    "empty rows": f"\n{HEADER}\n{ROWS},,,,\n   \n\n",
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter on rows only": HEADER + ROWS.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}" for line in CLEAN.splitlines(True)),
    "title": "Direct debits\n" + CLEAN,
    "padded title": "Direct debits,,,,\n,,,,\n" + CLEAN,
    "title with a comma": "Debits, March\n\n" + CLEAN.replace(",", ";"),
    "details above": "Exported,2026-03-01\nAccount,4711\n\n" + CLEAN,
    "Excel's Unicode Text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
}
SAME_WHEN_TYPED = {
    "capitals": HEADER.upper() + ROWS,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace("1234.50", '"1,234.50"'),
    "brackets": CLEAN.replace("-20.05", "(20.05)"),
    "dates": CLEAN.replace("2026-03-14", "14/03/2026").replace("2026-11-25", "25 Nov 2026"),
    "booleans": CLEAN.replace("true", "YES").replace("false", "0"),
    "group names above": "Who,,What,,\n" + CLEAN,
}


@pytest.mark.parametrize("rules", [None, TYPED], ids=["bare", "typed"])
@pytest.mark.parametrize("variant", SAME_LAYOUT)
def test_another_layout_gives_the_same_records(variant, rules):
    assert bodies(SAME_LAYOUT[variant], rules) == bodies(CLEAN, rules)


@pytest.mark.parametrize("variant", SAME_WHEN_TYPED)
def test_another_spelling_gives_the_same_typed_records(variant):
    assert bodies(SAME_WHEN_TYPED[variant], TYPED) == bodies(CLEAN, TYPED)


def test_cells_are_text_without_a_dto_and_typed_with_one():
    typed = '{"account":"007","name":"김민수","amount":1234.50,"due":"2026-03-14","active":true}'
    assert bodies(CLEAN, TYPED)[0] == typed
    assert bodies(CLEAN)[0] == typed.replace("1234.50", '"1234.50"').replace("true", '"true"')


@pytest.mark.parametrize("charset", ["cp949", "utf-16", "utf-16-le", "UTF8"])
def test_a_named_charset_is_honoured(charset):
    assert bodies(CLEAN.encode(charset), charset=charset) == bodies(CLEAN)


def test_bytes_outside_the_charset_are_refused_with_their_line_and_advice():
    report = refusal(("id,name\n" + "1,Ann\n" * 9000 + "2,김민수\n").encode("cp949"))
    assert places(report) == [(9002, None)]
    assert "charset=cp949" in report.detail


def test_quoted_line_breaks_are_counted_as_lines_but_not_as_records():
    content = 'id,memo\n1,"two\nlines"\n2,"a ""b""\r\nc"'
    assert [record["memo"] for record in records(content)] == ["two\nlines", 'a "b"\r\nc']
    assert places(refusal(content + "\n3")) == [(6, None)]


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ('id,memo\n1,a\n2,"open\n3,c\n4,d\n', 3, "quote is not closed"),
        ('id,memo\n1,"open\n2,"b"\n', 2, "quote is not closed"),
        (CLEAN + "121,Cy,5", 5, "has 3 cells"),
        (CLEAN + "121,Cy,1,234,2026-01-30,true\n", 5, "has 6 cells"),
        ("id,amount,memo\n1,5,\n2,1,234,\n3,7,\n", 3, "has 4 cells"),
        (CLEAN + "Total,,1217.45,,\n", 5, "last_line=4"),
        (CLEAN + ",,1217.45,,\n", 5, "last_line=4"),
        (CLEAN + "Total,,1217.45,,\n" + ROWS, 5, "row of totals; delete it"),
        (CLEAN + ",Total,1217.45,,\nPrinted by Ann,,,,\n", 5, "last_line=4"),
        ("payee,amount\nAnn,1\nBo,2\nSubtotal,3\nCy,4\n", 4, "row of totals"),
        (CLEAN + CLEAN, 5, "repeats the header"),
        (ROWS, 1, "header_line"),
        ("tags\na;b\nc;d\n", 1, "header_line"),
        ("Addresses\n\nemail\nann@example.com\n", 1, "header_line"),
        ("name\nLee, Ann\nKim, Min\n", 1, "header_line"),
        ("id,id\n1,2\n", 1, "2 columns have this name"),
        (",id,name\n0,7,Ann\n", 2, "column 1 holds '0', but has no name"),
        ("a;b,c\nx;y,z\n", None, "delimiter"),
        ("id,name\n1,Ann\n".encode("utf-16-le"), 1, "UTF-16"),
        (HEADER, None, "no records"),
        ("", None, "no records"),
        (gzip.compress(CLEAN.encode())[:-9], None, "cut off"),
    ],
)
def test_a_refusal_names_the_line_and_the_cause(content, line, cause):
    first = refusal(content).errors[0]
    assert first.get("line") == line
    assert cause in first["message"]


def test_options_settle_what_is_unclear():
    assert records("tags\na;b\n", header_line=1) == [{"tags": "a;b"}]
    assert records("a;b,c\nx;y,z\n", delimiter=";") == [{"a": "x", "b,c": "y,z"}]
    assert records("Addresses\n\nemail\nann\n", header_line=3) == [{"email": "ann"}]
    assert records("id,2026\n1,5\n", header_line=1) == [{"id": "1", "2026": "5"}]
    assert bodies(CLEAN + "Total,,1217.45,,\n", last_line=4) == bodies(CLEAN)
    assert len(bodies(CLEAN + "Total,,1217.45,,\n", last_line=5)) == 4


def test_a_payee_called_total_is_a_record():
    assert len(records("payee,amount,memo\nAnn,1,\nTotal,2,\nBo,3,rent\n")) == 3
    assert len(records("payee,amount\nAnn,1\nTotal,2\nBo,3\n")) == 3


def test_a_row_above_the_header_that_may_be_a_record_is_not_dropped():
    for gap in ("", "\n"):
        assert places(refusal(ROWS + gap + CLEAN, TYPED)) == [(1, None)]


def test_a_lone_named_column_is_not_split_at_a_delimiter_in_its_cells():
    assert records("tags\na;b\nc;d\n", Rules(sequence_key="tags")) == [{"tags": "a;b"}, {"tags": "c;d"}]


def test_a_needed_column_that_is_missing_is_one_fault():
    report = refusal(CLEAN, Rules(service_fields=["iban"]))
    assert places(report) == [(1, "iban")]
    assert "online service needs it" in report.detail


def test_names_match_across_case_and_spacing_unless_two_columns_compete():
    rules = Rules(sequence_key="account_no")
    assert records("Account No,Memo\n1,x\n", rules) == [{"account_no": "1", "Memo": "x"}]
    assert records("Account No,account_no\n1,2\n", rules) == [{"Account No": "1", "account_no": "2"}]
    assert places(refusal("Account No,accountNo\n1,2\n", rules)) == [(1, "account_no")]


def test_the_digest_is_of_the_records_and_not_of_their_order_or_bytes():
    digest = summary("a,b\nx,y\nz,w\n").digest
    assert summary("b;a\r\nw;z\r\ny;x").digest == digest
    assert summary('{"b": "y", "a": "\\u0078"}\n{"a":"z","b":"w"}', format="jsonl").digest == digest
    assert summary("a,b\nx,w\nz,y\n").digest != digest
    assert summary("a,b\nx,y\nz,w\nx,y\nx,y\n").digest != digest


@given(
    st.lists(st.tuples(st.text(st.characters(codec="utf-8")), st.sampled_from('x,;"\n\t|')), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_a_csv_writer(memos, delimiter):
    rows = [{"id": str(n), "memo": memo + end, "last": "x"} for n, (memo, end) in enumerate(memos)]
    writer = csv.DictWriter(file := io.StringIO(), rows[0], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    assert records(file.getvalue()) == rows


@given(st.text('ab1,;"\n\t .\\\0{}[]:'), st.sampled_from(["csv", "jsonl", "json"]))
def test_no_input_crashes_a_reader(content, file_format):
    assert refusal(content, TYPED, format=file_format).errors
