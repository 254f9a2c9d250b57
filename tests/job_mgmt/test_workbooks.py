"""xlsx files."""

import re
from datetime import date

import pytest

from centercut_job_mgmt.parsing.messages import Rules
from tests.job_mgmt.files import (
    KEYED,
    TYPED,
    bodies,
    old_workbook,
    places,
    records,
    refusal,
    summary,
    with_sheet_xml,
    workbook,
)

HEADER = ["account", "amount", "due", "active"]
ROWS = [HEADER, ["007", 1.234, date(2026, 3, 4), True], [12, 0.1 + 0.2, date(2026, 1, 2), False]]
AS_CSV = "account,amount,due,active\n007,1.234,2026-03-04,true\n12,0.3,2026-01-02,false\n"
BELOW_A_TITLE = [[], [None, "Debits"], [], *([None, *row] for row in ROWS)]


@pytest.mark.parametrize("rules", [None, TYPED], ids=["bare", "typed"])
@pytest.mark.parametrize("rows", [ROWS, BELOW_A_TITLE], ids=["clean", "title"])
def test_a_sheet_gives_the_records_of_its_csv(rows, rules):
    assert bodies(workbook(rows, empty=[]), rules, format="xlsx") == bodies(AS_CSV, rules)


def test_a_decimal_comma_applies_to_text_cells_only():
    content, rules = workbook([["v"], [1.234], ["1.234"], [99999999999999.9]]), Rules(amount_field="v")
    found = records(content, rules, format="xlsx", decimal_separator=",")
    assert [record["v"] for record in found] == ["1.234", "1234", "99999999999999.9"]


def test_a_sheet_that_claims_to_be_one_cell_is_read_whole():
    def understate(xml):
        changed, count = re.subn(rb'<dimension ref="A1:B1001"', b'<dimension ref="A1"', xml)
        assert count == 1
        return changed

    content = with_sheet_xml(workbook([["id", "v"], *([n, "x"] for n in range(1000))]), understate)
    assert summary(content, format="xlsx").records == 1000


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ([899999999999999990, 1], "cell B7 is a number of more than 15 digits"),
        (["1", "#DIV/0!"], "cell C7 holds the error #DIV/0!"),
        (["1", 1, 46085], "not a date"),
    ],
)
def test_a_cell_that_cannot_be_trusted_is_named(row, cause):
    report = refusal(workbook([*BELOW_A_TITLE, [None, *row]]), TYPED, format="xlsx")
    assert places(report)[0][0] == 7
    assert cause in report.detail


def test_zeros_that_only_a_format_shows_are_not_dropped_silently():
    def pad(sheet):
        sheet["A3"].number_format = "000"

    assert "leading zeros" in refusal(workbook(ROWS, pad), format="xlsx").detail


def test_a_sheet_of_notes_is_passed_over_but_a_second_table_is_not():
    expected = bodies(AS_CSV, TYPED)
    assert bodies(workbook([["Read me first"]], March=ROWS), TYPED, format="xlsx") == expected
    two_tables = workbook(ROWS[:2], April=ROWS)
    assert "with sheet" in refusal(two_tables, TYPED, format="xlsx").detail
    assert bodies(two_tables, TYPED, format="xlsx", sheet="April") == expected
    assert places(refusal(two_tables, format="xlsx", sheet="May")) == [(None, "sheet")]


def test_a_file_of_another_type_is_named():
    assert "not an xlsx" in refusal(AS_CSV, format="xlsx").detail
    assert "not an xlsx" in refusal(workbook(ROWS)[:-100], format="xlsx").detail
    assert "Content-Type" in refusal(workbook(ROWS)).detail
    assert "web page" in refusal("<html><table>", format="xls").detail


def shown_as(code, *values):
    def style(sheet):
        for (cell,) in sheet["C2:C3"]:
            cell.number_format = code

    rows = [["account", "name", "amount"], *([f"100{n}", "Ann", value] for n, value in enumerate(values))]
    return workbook(rows, style)


@pytest.mark.parametrize(
    ("code", "amount"),
    [
        ("0.00", 100 / 3),
        ("0.00", 1000.1 - 1000),
        ("General", 100 / 3),
        ('#,##0.00 "€"', 10.555),
        ("#,##0", 10.5),
    ],
)
def test_an_amount_that_is_not_what_the_sheet_shows_is_named(code, amount):
    report = refusal(shown_as(code, 5, amount), KEYED, format="xlsx")
    assert places(report) == [(3, "amount")]
    assert "cell C3 holds" in report.detail


def test_another_column_is_refused_only_where_a_computed_number_is_shown_rounded():
    assert "cell C2 holds 33.3333333333333" in refusal(shown_as("0.00", 100 / 3), format="xlsx").detail
    assert records(shown_as("0.00", 1.125), format="xlsx")[0]["amount"] == "1.125"
    assert records(shown_as("0%", 1 / 3), format="xlsx")[0]["amount"] == "0.333333333333333"
    assert summary(shown_as("0.00", 0.1 + 0.2, 7), KEYED, format="xlsx").amount == "7.3"


@pytest.mark.parametrize("row", [["1002", '=UPPER("bob")', 2], ["=A2+1", "=B2", "=C2"]])
def test_a_formula_with_no_saved_result_is_named(row):
    report = refusal(workbook([["account", "name", "amount"], ["1001", "Ann", 1], row]), format="xlsx")
    assert "cell B3 holds a formula with no saved result" in report.detail


def test_a_zero_that_only_stands_in_for_a_formulas_result_is_named():
    content = with_sheet_xml(
        workbook([["v"], ["=1+1"]]), lambda xml: re.sub(b"<v ?/>|<v></v>", b"<v>0</v>", xml)
    )
    assert "cell A2 holds a formula with no saved result" in refusal(content, format="xlsx").detail


def test_a_formula_whose_result_is_empty_text_is_an_empty_cell():
    content = workbook([["account", "name"], ["1001", '=""']])
    saved = with_sheet_xml(content, lambda xml: xml.replace(b'<c r="B2">', b'<c r="B2" t="str">'))
    assert records(saved, format="xlsx") == [{"account": "1001", "name": ""}]


def test_merged_cells_are_refused_in_a_record_but_not_in_a_title():
    rows = [["Debits"], [], ["account", "name", "amount"], ["1001", "Ann", 1], ["1002", None, 2]]
    assert (
        summary(workbook(rows, lambda sheet: sheet.merge_cells("A1:C1")), KEYED, format="xlsx").records == 2
    )
    report = refusal(workbook(rows, lambda sheet: sheet.merge_cells("B4:B5")), KEYED, format="xlsx")
    assert places(report) == [(5, "name")]
    assert "cell B5 is merged with cell B4" in report.detail


def test_an_xls_sheet_is_read_and_checked_like_an_xlsx_one():
    assert bodies(old_workbook(ROWS), TYPED, format="xls") == bodies(AS_CSV, TYPED)
    assert (
        "cell A3 has the number format" in refusal(old_workbook(ROWS, {(2, 0): "00000"}), format="xls").detail
    )
    rounded = old_workbook(ROWS, {(1, 1): "0.00"})
    assert "cell B2 holds 1.234, but shows 2 decimals" in refusal(rounded, TYPED, format="xls").detail


def test_the_media_type_of_xls_also_takes_what_windows_sends_under_it():
    assert bodies(AS_CSV, format="xls") == bodies(workbook(ROWS), format="xls") == bodies(AS_CSV)


@pytest.mark.parametrize("format", ["xlsx", "xls"])
def test_hidden_rows_are_refused_until_the_sender_says_what_they_are(format):
    rows = [["account", "amount"], ["A1", 10], ["A2", 20], ["A3", 35], ["A4", 41]]
    content = {
        "xlsx": workbook(rows, lambda sheet: sheet.row_dimensions.group(3, 4, hidden=True)),
        "xls": old_workbook(rows, hidden=(2, 3)),
    }[format]
    report = refusal(content, format=format)
    assert (places(report), "hidden_rows=leave_out" in report.detail) == ([(3, None)], True)
    assert len(records(content, format=format, hidden_rows="send")) == 4
    shown = records(content, format=format, hidden_rows="leave_out")
    assert [each["account"] for each in shown] == ["A1", "A4"]
