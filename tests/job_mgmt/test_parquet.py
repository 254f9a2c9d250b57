"""Parquet files, from two writers."""

from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pyarrow
import pytest

from tests.job_mgmt.files import KEYED, TYPED, bodies, parquet, places, refusal, summary, zipped

SENT = [
    '{"account":9223372036854775807,"amount":12345678901234567890.10,"due":"2026-03-04","name":"김민수"}',
    '{"account":1234567890123456789,"amount":-0.05,"due":"1969-12-31","name":null}',
]


def by_pyarrow(_):
    amounts = pyarrow.array([Decimal("12345678901234567890.10"), Decimal("-0.05")], pyarrow.decimal128(38, 2))
    days, names = [date(2026, 3, 4), date(1969, 12, 31)], ["김민수", None]
    return parquet(
        {"account": [2**63 - 1, 1234567890123456789], "amount": amounts, "due": days, "name": names}
    )


def by_duckdb(folder):
    duckdb.sql(
        "SELECT a::BIGINT AS account, b::DECIMAL(38, 2) AS amount, c::DATE AS due, name FROM (VALUES "
        "('9223372036854775807', '12345678901234567890.10', '2026-03-04', '김민수'), "
        "('1234567890123456789', '-0.05', '1969-12-31', NULL)) AS debits (a, b, c, name)"
    ).write_parquet(str(folder / "debits.parquet"))
    return (folder / "debits.parquet").read_bytes()


@pytest.mark.parametrize("write", [by_pyarrow, by_duckdb])
def test_decimals_dates_and_long_integers_are_exact(write, tmp_path):
    content = write(tmp_path)
    assert bodies(content, KEYED, format="parquet") == SENT
    assert summary(content, KEYED, format="parquet").amount == "12345678901234567890.05"
    assert bodies(zipped({"debits.parquet": content}), KEYED, format="zip") == SENT


def test_a_dto_types_columns_as_it_types_cells():
    columns = {"Account": [7], "amount": [Decimal("1.234")], "due": [datetime(2026, 3, 4)], "active": [None]}
    expected = bodies("account,amount,due,active\n7,1.234,2026-03-04,\n", TYPED)
    assert bodies(parquet(columns), TYPED, format="parquet", decimal_separator=",") == expected


@pytest.mark.parametrize(
    ("column", "sent"),
    [
        (pyarrow.array([0.1], pyarrow.float32()), "0.1"),
        ([Decimal("0.00000000")], "0.00000000"),
        ([datetime(2026, 3, 4, 9, 30, 0, 120000, UTC)], '"2026-03-04T09:30:00.12Z"'),
        ([True], "true"),
        (
            pyarrow.array([{"a": [0.1]}], pyarrow.struct({"a": pyarrow.list_(pyarrow.float32())})),
            '{"a":[0.1]}',
        ),
        (pyarrow.array(["a"]).dictionary_encode(), '"a"'),
        ([{"on": date(2026, 3, 4), "fees": [Decimal("1.10")]}], '{"on":"2026-03-04","fees":[1.10]}'),
    ],
)
def test_other_types_are_sent_as_json_has_them(column, sent):
    assert bodies(parquet({"v": column, "__index_level_0__": [5]}), format="parquet") == [f'{{"v":{sent}}}']


@pytest.mark.parametrize(
    ("columns", "place", "cause"),
    [
        ({"account": [1, 2], "amount": [1.5, 0.1 + 0.2]}, (2, "amount"), "not exact"),
        ({"account": [1.0, 1234567890123456789.0], "amount": [1, 2]}, (2, "account"), "not exact"),
        ({"account": [1], "amount": [float("nan")]}, (1, "amount"), "not a number"),
        ({"account": [b"\xff"], "amount": [1]}, (None, "account"), "write it as text"),
        ({"account": [1]}, (None, "amount"), "no such column"),
        ({"account": ["1001", "1002", "Kokku"], "amount": [1, 2, 3]}, (3, None), "last_line=2"),
    ],
)
def test_what_cannot_be_trusted_is_named(columns, place, cause):
    report = refusal(parquet(columns), KEYED, format="parquet")
    assert places(report) == [place]
    assert cause in report.detail


def test_all_batches_are_read_up_to_the_last_line_and_a_cut_file_is_refused():
    content = parquet({"account": range(1001, 4001), "amount": [2] * 3000}, row_group_size=700)
    assert summary(content, KEYED, format="parquet").amount == "6000"
    assert summary(content, KEYED, format="parquet", last_line=2999).records == 2999
    assert "cut off" in refusal(content[:-20], format="parquet").detail


def test_times_as_spark_writes_them_keep_their_year():
    times = [datetime(9999, 12, 31), datetime(1, 1, 1, 0, 0, 0, 5)]
    content = parquet({"v": times}, use_deprecated_int96_timestamps=True, store_schema=False)
    assert bodies(content, format="parquet") == [f'{{"v":"{each.isoformat()}"}}' for each in times]
