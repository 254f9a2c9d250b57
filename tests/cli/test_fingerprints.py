"""Which records `centercut run` takes for ones that it has sent."""

import json

import pytest

from centercut_cli.run.fingerprints import columns_to_compare, fingerprint


def are_alike(*records):
    columns = columns_to_compare(*records)
    encoded = (
        {name: json.dumps(value, ensure_ascii=False).encode() for name, value in r.items()} for r in records
    )
    return len({fingerprint(record, columns) for record in encoded}) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *(("1,234.50", "1234.50"), ("1.234,5", 1234.5), ("($5.00)", "-5.00"), ("₩1,234", "1234")),
        *(("1,234", "1.234"), ("1.10", "1.1"), ("007", "7"), (" a ", "a"), ("TRUE", True), ("", None)),
    ],
)
def test_a_respelled_value_is_the_same(one, other):
    assert are_alike({"Account No": "A", "amount": one}, {"amount": other, "account_no": "A"})


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("10", "100"),
        ("1.5", "15"),
        ("5", "-5"),
        (-1, -2),
        ("0", ""),
        ("2026-01-31", "2026-02-28"),
        ("a", "A"),
    ],
)
def test_another_value_makes_another_record(one, other):
    assert not are_alike({"account": "A", "amount": one}, {"account": "A", "amount": other})


def test_an_added_column_makes_no_new_record_but_another_layout_does():
    assert are_alike({"account": "A"}, {"account": "A", "checked": "yes"})
    assert not are_alike({"account": "A", "fee": "1"}, {"account": "A", "refund": "1"})
