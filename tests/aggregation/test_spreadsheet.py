import json
import re

import msgspec
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from centercut_shared.formats.spreadsheet import (
    TYPES_COLUMN,
    cells_to_record,
    guard_cell,
    record_to_cells,
    unguard_cell,
)

tricky_text = st.text("'=+-@;\t\r\n 1.e가\uff1d", max_size=8)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | tricky_text,
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)


@pytest.mark.parametrize(
    "text", ["=1+1", "+82 10", "-1+1", "@SUM(A1)", "\tx", "\rx", " =1", "\uff1d1", "'=1"]
)
def test_what_a_spreadsheet_would_run_gets_an_apostrophe(text):
    assert guard_cell(text) == f"'{text}"


@pytest.mark.parametrize(
    "text", ["", "-5", "-1,200.50", "-1e-7", "007", "a=b", "110-22", "'tis", "'-5", "김"]
)
def test_other_cells_stay_as_they_are(text):
    assert guard_cell(text) == text


@given(tricky_text)
@hypothesis_settings(max_examples=1500)
def test_a_guarded_cell_is_harmless_under_any_separator_and_can_be_restored(text):
    guarded = guard_cell(text)
    assert unguard_cell(guarded) == text
    for cell in re.split(r"[;\t\r\n]", guarded):
        assert not cell.strip().startswith(tuple("=+-@")) or re.fullmatch(r" *-[\d.]+(e[+-]?\d+)?", cell)


def restore(cells):
    return msgspec.json.encode(cells_to_record(cells)).decode()


@given(st.dictionaries(st.sampled_from("abc"), json_values))
def test_a_record_comes_back_from_its_cells(record):
    cells, types = record_to_cells(json.dumps(record), "abc")
    restored = json.loads(restore(dict(zip("abc", cells, strict=True)) | {TYPES_COLUMN: types}))
    assert json.dumps(restored, sort_keys=True) == json.dumps(record, sort_keys=True)


def test_corrections_keep_the_types_of_their_cells():
    _, types = record_to_cells('{"amount":1.10,"ok":true,"memo":null}', ["amount", "ok", "memo", "fax"])
    row = {"amount": "2.50", "ok": "FALSE", "memo": "late", "fax": "02", TYPES_COLUMN: types}
    assert restore(row) == '{"amount":2.50,"ok":false,"memo":"late","fax":"02"}'
    with pytest.raises(ValueError, match=r"amount .* '2,500'"):
        restore(row | {"amount": "2,500"})
