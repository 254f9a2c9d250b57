"""Fixed-width files: cut by their layout, and held against their trailer."""

from decimal import Decimal

import pytest
from pydantic import ValidationError

from tests.job_mgmt.bank_files import korean, nacha
from tests.job_mgmt.files import (
    KEYED,
    TYPED,
    bodies,
    example_layout,
    layout,
    places,
    records,
    refusal,
    summary,
)

NACHA, KOREAN = example_layout("nacha"), example_layout("korean")
FIELDS = [
    {"name": "account", "start": 1, "length": 4},
    {"name": "amount", "start": 5, "length": 6, "decimals": 3},
]
PLAIN = layout(length=10, fields=FIELDS)


def test_a_nacha_file_gives_its_entries_with_their_count_and_sum():
    found = summary(nacha(), KEYED, layout=NACHA)
    assert (found.records, found.amount) == (123, "1393.06")
    first = records(nacha(), TYPED, layout=NACHA)[0]
    assert (first["account"], first["name"], first["amount"]) == ("0011232132", "ANN LEE", Decimal("10.05"))


def test_a_nacha_file_with_any_line_removed_or_cut_is_refused():
    lines = [line for line in nacha().splitlines(keepends=True) if not line.startswith("9" * 94)]
    for at, line in enumerate(lines):
        above, below = "".join(lines[:at]), "".join(lines[at + 1 :])
        assert refusal(above + below, layout=NACHA)
        assert refusal(above, layout=NACHA)
        if line.startswith("6"):
            assert places(refusal(f"{above}{line[:90]}\n{below}", layout=NACHA))[0] == (at + 1, None)


def test_a_nacha_file_may_lack_its_last_spaces_and_its_filling():
    lines = [line.rstrip() for line in nacha().splitlines() if not line.startswith("9" * 94)]
    assert bodies("\n".join(lines), layout=NACHA) == bodies(nacha(), layout=NACHA)


def test_entries_carry_the_fields_of_their_own_batch():
    first, second = nacha().rsplit("260302", 1)
    found = records(f"{first}260309{second}", layout=NACHA)
    assert [(each["entry_class"], each["effective_date"]) for each in found[2:4]] == [
        ("PPD", "260302"),
        ("PPD", "260309"),
    ]


@pytest.mark.parametrize("other", ["IAT", "CTX"])
def test_a_batch_of_a_class_with_other_fields_is_refused(other):
    report = refusal(other.join(nacha().rsplit("PPD", 1)), layout=NACHA)
    assert places(report) == [(8, "entry_class")]
    assert f"is '{other}', but the layout is only for PPD" in report.detail


def test_a_changed_amount_or_direction_is_refused_with_both_sums():
    assert (
        "is 10.05, but the lines above give 10.06"
        in refusal(nacha().replace("0000001005", "0000001006", 1), layout=NACHA).detail
    )
    assert "sum of amount at 32" in refusal(nacha().replace("\n622", "\n627"), layout=NACHA).detail


@pytest.mark.parametrize("line_end", [b"\r\n", b"\n", b""])
def test_widths_in_bytes_hold_for_names_of_any_length(line_end):
    found = records(korean(line_end=line_end) + b"\x1a", KEYED, layout=KOREAN)
    assert [(each["name"], each["amount"], each["memo"]) for each in found] == [
        ("김민수", "2500000", "3월 급여"),
        ("남궁똠방각하", "1234", "3월 급여"),
        ("Ann Lee", "5", "3월 급여"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (korean().decode("cp949").encode(), "has 84 bytes, but the layout's lines have 80"),
        (korean()[:-82], "ends without its trailer"),
        (korean() + korean()[82:164], "ends without its trailer"),
        (korean().replace(b"D0000003", b"X0000003"), "as none of the layout's lines does"),
        (
            korean().replace(b"0000000001234", b"00000000012.4"),
            "field amount: '00000000012.4' is not a number",
        ),
        (
            korean().replace(b" 0000000000005", "김".encode("cp949") + b"000000000005"),
            "field name: is not cp949",
        ),
    ],
)
def test_a_file_that_does_not_fit_its_layout_is_refused_with_the_cause(content, cause):
    assert cause in refusal(content, layout=KOREAN).detail


def test_implied_decimals_keep_their_sign_and_are_never_ambiguous():
    content = "1001001234\n1002-00005\n100301000-\n1004   +70\n"
    found = records(content, TYPED, layout=PLAIN, decimal_separator=",")
    assert [str(each["amount"]) for each in found] == ["1.234", "-0.005", "-1.000", "0.070"]


def test_characters_count_in_any_charset_and_last_spaces_may_be_trimmed():
    fields = [{"name": "name", "start": 1, "length": 4}, {"name": "memo", "start": 5, "length": 4}]
    counted = layout(length=8, fields=fields, unit="characters", charset="cp500", trimmed=True)
    assert bodies("ZoëéAb\nBo\n".encode("cp500"), layout=counted) == bodies("name,memo\nZoëé,Ab\nBo,\n")


def test_a_trailer_that_the_layout_does_not_know_is_not_sent():
    assert "row of totals" in refusal("1001001000\n1002002000\nT   003000\n", KEYED, layout=PLAIN).detail


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"length": 9}, "past length 9"),
        ({"fields": FIELDS * 2}, "one name"),
        ({"records": "1", "skip": ["1"]}, "two kinds of line"),
        ({"charset": "utf-16"}, "must be characters"),
        ({"charset": "hex"}, "no known charset"),
        (
            {"trailer": {"lines": "T", "sums": [{"start": 1, "length": 2, "field": "x"}]}},
            "none of the fields",
        ),
    ],
)
def test_a_layout_that_cannot_work_is_refused(change, cause):
    with pytest.raises(ValidationError, match=cause):
        layout(**{"length": 10, "fields": FIELDS} | change)


def test_a_second_part_that_is_cut_off_after_its_header_is_refused():
    header = korean(line_end=b"\n").splitlines(keepends=True)[0]
    assert "without its trailer" in refusal(korean(line_end=b"\n") + header, layout=KOREAN).detail
