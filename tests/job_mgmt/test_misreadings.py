"""Files that could be read as other records than were meant."""

import gzip
import zipfile

import pytest

from centercut_job_mgmt.parsing.messages import Reading, Rules
from tests.job_mgmt.files import KEYED, bodies, places, records, refusal, summary, workbook, zipped

HEADER, ROWS = "account,name,amount\n", "1001,Ann,10.50\n1002,Bob,20.00\n"
TABLE, COLUMNS = HEADER + ROWS, ["account", "name", "amount"]


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (TABLE + '1003,",7\n1004,",5\n', "lines 4 to 5"),
        (TABLE + '1003,",7\n1004,Cy,1\n1005,",5\n', "lines 4 to 6"),
        (TABLE + '1003,"Cy,7\n1004,Di",5\n', "lines 4 to 5"),
        ((TABLE + '1003,",7\n1004,",5\n').replace(",", ", "), "lines 4 to 5"),
        ('name;city\r\nAnn;Bonn\r\nBo;"\r\nCy;"\r\n', "lines 3 to 4"),
    ],
)
def test_ditto_marks_and_stray_quotes_do_not_join_rows(content, lines):
    assert f"quotes join {lines}" in refusal(content).detail


@pytest.mark.parametrize("cell", ["Main St, 5\nTown, X", "Lee,Ann\nc/o,Kim", "a\nb", "Flat, 2\n12, Main St"])
def test_a_real_line_break_in_a_cell_is_kept(cell):
    assert records(f'{TABLE}1003,"{cell}",5\n')[-1]["name"] == cell


@pytest.mark.parametrize(
    "content",
    [
        "cus_A1b2,Ann\ncus_C3d4,Bob\ncus_E5f6,Cem\n",
        "DE89370400440532013000,Ann\nFR1420041010050500013M02606,Bob\n",
        "Ann,EUR\nBob,EUR\n",
        ROWS,
    ],
)
def test_a_first_record_does_not_become_the_header(content):
    assert "give them with columns" in refusal(content, delimiter=",").detail


@pytest.mark.parametrize(
    "content", ["field1,field2\nvalue1,value2\n", "user_id,name\nuser_01,Ann\n", "n,memo\n1,memo\n"]
)
def test_a_header_that_resembles_its_cells_is_still_one(content):
    assert summary(content).records == 1


@pytest.mark.parametrize("content", [ROWS, ROWS.replace(",", ";"), HEADER.upper() + ROWS])
def test_columns_name_the_fields(content):
    assert bodies(content, KEYED, columns=COLUMNS) == bodies(TABLE, KEYED)


def test_columns_do_not_turn_another_header_into_a_record():
    content = "Konto,Kunde,Betrag\n" + ROWS
    assert "header_line=1" in refusal(content, columns=COLUMNS).detail
    assert bodies(content, columns=COLUMNS, header_line=1) == bodies(TABLE)
    assert "may be a record" in refusal(ROWS, columns=COLUMNS, header_line=1).detail
    assert summary(ROWS, columns=COLUMNS, usual=Reading(format="csv", header_line=2)).records == 2
    assert "has 3 cells" in refusal(ROWS, columns=COLUMNS[:2]).detail


@pytest.mark.parametrize("role", ["sequence_key", "id_fields", "path_fields", "query_fields"])
def test_an_identifier_in_exponent_form_is_refused(role):
    rules = Rules(**{role: ["account"] if role.endswith("s") else "account"})
    for cell in ("1.23457E+11", '"1,23457E+11"', "1e+05"):
        assert places(refusal(f"{TABLE}{cell},Cem,5\n", rules)) == [(4, "account")]
    assert "lost its digits" in refusal('{"account": 1.23457e+11}', rules, format="jsonl").detail
    assert summary(TABLE + "12E45,1.5E+3,5\n+4930,Di,1\n", rules).records == 4


@pytest.mark.parametrize("file_format", ["csv", "jsonl"])
@pytest.mark.parametrize(("decimals", "fits", "too_fine"), [(2, "10.500", "10.505"), (0, "1000", "0.5")])
def test_an_amount_has_no_more_decimals_than_its_currency(file_format, decimals, fits, too_fine):
    rules = Rules(amount_field="v", currency="XTS", currency_decimals=decimals)
    form = "v\n%s\n" if file_format == "csv" else '\n{"v": %s}\n'
    assert summary(form % fits, rules, format=file_format).amount == fits
    assert places(refusal(form % too_fine, rules, format=file_format)) == [(2, "v")]


def test_piped_text_must_end_its_last_line():
    assert places(refusal(TABLE[:-4], piped=True)) == [(3, None)]
    for whole in (TABLE, TABLE.encode("utf-16"), gzip.compress(TABLE.encode())):
        assert summary(whole, piped=True).records == 2
    assert summary('[{"a": 1}]', format="json", piped=True).records == 1


@pytest.mark.parametrize(
    "members",
    [
        {"debits.csv": TABLE},
        {"out/": "", "out/DEBITS": TABLE, "__MACOSX/out/._DEBITS": "x"},
        {"debits.xlsx": workbook([line.split(",") for line in TABLE.splitlines()])},
    ],
    ids=["csv", "from a Mac", "xlsx"],
)
def test_a_zip_of_one_file_is_that_file(members):
    assert bodies(zipped(members), format="zip") == bodies(TABLE)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"a.csv": TABLE, "b.csv": TABLE}), "holds 2: 'a.csv, b.csv'"),
        (zipped({"a.zip": zipped({"a.csv": TABLE})}), "another archive"),
        (zipped({"a.csv": TABLE}, zipfile.ZIP_STORED).replace(b"10.50", b"90.50"), "damaged"),
        (zipped({"a.csv": TABLE}, zipfile.ZIP_BZIP2), "deflate"),
        (zipped({"a.csv": TABLE})[:-10], "damaged"),
    ],
    ids=["two", "nested", "changed", "bzip2", "cut"],
)
def test_another_zip_is_refused_with_the_cause(content, cause):
    assert cause in refusal(content, format="zip").detail


def test_a_jobs_usual_options_yield_to_the_upload_and_spare_what_they_do_not_fit():
    usual = Reading(format="csv", charset="cp1252", columns=["name", "amount"], decimal_separator=",")
    rules, content = Rules(amount_field="amount"), "Zoë;1.234\n".encode("cp1252")
    assert records(content, rules, usual=usual) == [{"name": "Zoë", "amount": "1234"}]
    assert records(content, rules, usual=usual, decimal_separator=".")[0]["amount"] == "1.234"
    export = "centercut_seq,name,amount\n1,Zoë,1.234\n"
    assert records(export, rules, usual=usual) == [{"name": "Zoë", "amount": "1.234"}]
    assert records('{"name": "Zoë", "amount": 1}', rules, format="jsonl", usual=usual)[0]["name"] == "Zoë"


@pytest.mark.parametrize("mark", ['""""', "\u3003"])
def test_a_ditto_mark_is_no_key(mark):
    assert places(refusal(f"{TABLE}{mark},Cy,4\n", KEYED)) == [(4, "account")]


def test_a_cell_that_is_nearly_an_address_does_not_stall_the_reading():
    assert summary(f"{TABLE}1003,{'@.' * 50_000} x,4\n", KEYED).records == 3


def test_a_record_in_another_currency_than_the_jobs_is_refused():
    rules = Rules(amount_field="amount", currency="EUR", currency_decimals=2)
    content = "account,amount,Currency\nA1,100.00,eur\nA2,5000,JPY\nA3,80.00,USD\nA4,1,\n"
    assert places(refusal(content, rules)) == [(3, "Currency"), (4, "Currency")]
    assert summary(content, Rules(amount_field="amount")).records == 4
