"""Which records count as the same."""

import json
import random
from tempfile import TemporaryFile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from centercut_job_mgmt.repeats import bases, hashing
from centercut_job_mgmt.repeats.hashing import write_prints
from centercut_job_mgmt.repeats.spelling import usual, usual_column
from centercut_shared.ledger.fingerprints import entries


def prints(records, columns, id_field=None, minds_types=False):
    """The hash and the check value of each."""
    basis = bases.of_ids("J", [id_field], columns) if id_field else bases.of_content("J", columns)
    with TemporaryFile() as rows, TemporaryFile() as output:
        for seq, record in enumerate(records, 1):
            body = json.dumps(record, ensure_ascii=False).replace("\\", "\\\\")
            rows.write(f"0\t{seq}\t0\t0\t0\t{body}\n".encode())
        rows.flush()
        report = write_prints(replace(basis.theirs, minds_types=minds_types), rows.fileno(), output)
        made = hashing.Prints(output, report)
        found = [entry for bucket in made.buckets for entry in entries(*made.read(bucket))]
    return [entry[:2] for entry in sorted(found, key=lambda entry: entry[2])]


def are_alike(one, other, id_field=None):
    (first,), (second,) = (
        prints([one], [*one], id_field),
        prints([other], [*other], id_field),
    )
    return first[0] == second[0] and (first[1] == second[1] or hashing.ANY_CHECK in (first[1], second[1]))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *(("1,234.50", "1234.50"), ("1.234,5", 1234.5), ("($5.00)", "-5.00"), ("₩1,234", "1234")),
        *(("1,234", "1.234"), ("1.10", "1.1"), ("007", "7"), (" a ", "a"), ("TRUE", True), ("", None)),
        *(("2026-03-04", day) for day in ("3/4/2026", "04/03/2026", "04.03.2026", "03/04/26", "04.03.26")),
        *(("2026-03-04", day) for day in ("4-Mar-26", "Mar 4, 2026", "2026. 3. 4.", "2026-03-04 00:00:00")),
        *(("2026-01-31", day) for day in ("1/31/2026", "31/01/26", "2026/1/31", "2026년 1월 31일")),
        *(("2026-03-04T14:05:00", time) for time in ("3/4/2026 14:05", "3/4/26 2:05 PM")),
        *(
            ("yes", True),
            ("N", False),
            ("1", True),
            ("20260304", "2026-03-04"),
            ('{"a": [1, 2]}', {"a": [1, 2]}),
        ),
        ("31.01.2026 09:30z", "2026-01-31T09:30:00Z"),
    ],
)
def test_a_respelled_value_is_the_same(one, other):
    assert are_alike({"Account No": "A", "amount": one}, {"amount": other, "account_no": "A"})


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *(("10", "100"), ("1.5", "15"), ("5", "-5"), (-1, -2), ("0", ""), ("a", "A"), (10**30, 10**30 + 1)),
        *(("2026-01-31", "2026-02-28"), ("2026-03-04", "2026-04-03"), ("04.03.2026", "2026-04-03")),
        *(("3/4/2026", "3/4/2027"), ("2026-03-04 09:30:01", "2026-03-04 09:30:02")),
    ],
)
def test_another_value_makes_another_record(one, other):
    assert not are_alike({"account": "A", "amount": one}, {"account": "A", "amount": other})


def test_an_id_is_the_same_as_a_number_and_without_its_zeros_but_not_in_another_case():
    assert all(are_alike({"id": "007"}, {"ID": other}, "id") for other in (7, "7.0", " 7", "+7"))
    for one, other in ("-007", -7.0), ("1,234,567", 1234567), ("\u00e9", "e\u0301"):
        assert are_alike({"id": one}, {"id": other}, "id")
    for one, other in ("-7", "7"), ("1,23", "123"), ("1.234", "1234"):
        assert not are_alike({"id": one}, {"id": other}, "id")
    assert not any(are_alike({"id": a}, {"id": b}, "id") for a, b in (("a1", "A1"), ("1.10", "1.1")))


def test_a_long_value_that_begins_like_a_number_stays_as_it_is():
    assert usual(text := "1," * 500_000 + "x") == text


PIECES = st.sampled_from([*"0019.,-/ aT\u00a0한", "Mar", "true", "null", "2026", "00"])


@given(st.lists(st.lists(PIECES, max_size=6).map("".join), min_size=1, max_size=4))
def test_the_short_cuts_for_a_column_spell_each_value_as_it_is_spelled_alone(values):
    assert usual_column([f'"{value}"'.encode() for value in values]) == [usual(v).encode() for v in values]


def test_a_fingerprint_does_not_depend_on_the_records_around_it(monkeypatch):
    monkeypatch.setattr(hashing, "_RUN_ENTRIES", 1)
    odd = [
        {"a": "01", "b": "x\ty\\"},
        {"a": "", "b": "z"},
        {"b": {"c": [1]}},
        {"a": "q", "b": "w" * 300_000},
        {},
    ]
    assert prints(odd * 2, ["a", "b"]) == [prints([record], ["a", "b"])[0] for record in odd] * 2


def test_fingerprints_stay_as_they_are_stored():
    record = {"Id": "007", "amount": "1.234,50", "due": "04.03.2026", "paid": True, "name": " 김 "}
    made = prints([record], [*record]) + prints([record], [*record], id_field="id")
    assert made == [(17068748476052524552, 1594309675), (499566431179015674, 1790921346)]
    assert prints([record], [*record], minds_types=True) == [(5332521640974456137, 3001126981)]


@pytest.mark.parametrize("most_fields", [3, 300])
def test_a_record_among_wide_or_unlike_ones_is_the_same_as_alone(most_fields):
    chance, columns = random.Random(most_fields), [f"c{number}" for number in range(300)]
    records = [
        {
            name: chance.choice(["007", "", "3/4/2027", "abc", 12.5])
            for name in chance.sample(columns, chance.randint(0, most_fields))
        }
        for _ in range(60)
    ]
    assert prints(records, columns) == [prints([record], [*record])[0] for record in records]
