"""Input past a limit, sent to a service whose memory is capped."""

import gzip
import itertools
import resource

import pyarrow
import pytest

from centercut_job_mgmt.intake.upload import parse, spool_files
from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.messages import ParseRequest, Reading, Rules
from centercut_shared.contracts.problems import TooLarge
from centercut_shared.formats.input_files import MEDIA_TYPES
from tests.harness.postgres import migrated_database
from tests.harness.system import CommandLineSystem
from tests.job_mgmt.files import (
    JSONL,
    UNUSED_URL,
    XLSX,
    assert_nothing_stored,
    parquet,
    upload,
    with_sheet_xml,
    workbook,
    zipped,
)

MIB = 2**20
SHEET = workbook([["a"], ["x"]])
FAR_CELL = b'<row r="1048576"><c r="%b1048576"><v>1</v></c></row></sheetData>'


@pytest.fixture(scope="module")
def capped(postgres, tmp_path_factory):
    options = {"nodes": 0, "control": ["job-mgmt"], "env": {"CENTERCUT_MAX_UPLOAD_BYTES": str(200 * MIB)}}
    folder = tmp_path_factory.mktemp("capped")
    with CommandLineSystem(migrated_database(postgres), folder, **options) as system:
        resource.prlimit(system.control.popen.pid, resource.RLIMIT_DATA, (300 * MIB, 300 * MIB))
        yield system


def padded_sheet():
    return with_sheet_xml(SHEET, lambda xml: xml + b" " * (130 * MIB))


def sparse_sheet(column):
    return with_sheet_xml(SHEET, lambda xml: xml.replace(b"</sheetData>", FAR_CELL % column))


def understated_zip():
    """Its directory says that the file has 9 bytes."""
    return zipped({"a.csv": b"a\n" * 70 * MIB}).replace((140 * MIB).to_bytes(4, "little"), b"\x09\0\0\0")


def repeated_text(size, rows):
    """The text is stored once, in the column's dictionary."""
    column = pyarrow.DictionaryArray.from_arrays(pyarrow.repeat(0, rows), ["x" * size])
    return parquet({"a": column}, dictionary_pagesize_limit=2 * size, store_schema=False, compression="zstd")


ZIP, PARQUET = MEDIA_TYPES["zip"], MEDIA_TYPES["parquet"]
CASES = {
    "endless body": (lambda: itertools.repeat(b"x" * MIB, 201), "text/csv", 413, "MAX_UPLOAD_BYTES"),
    "gzip bomb": (lambda: gzip.compress(b"x" * MIB) * 10_000, "text/csv", 413, "when decompressed"),
    "empty lines": (lambda: gzip.compress(b"\n" * MIB) * 100, "text/csv", 413, "lines"),
    "one long line": (lambda: gzip.compress(b"x" * MIB) * 100, JSONL, 413, "record is longer"),
    "one long row": (lambda: b"a\n" + b'"\n",' * MIB, "text/csv", 413, "record is longer"),
    "one long element": (lambda: b'[{"a":[' + b"1," * 8 * MIB, "application/json", 413, "record is longer"),
    "many columns": (lambda: ",".join(f"c{n}" for n in range(5000)), "text/csv", 413, "4096 fields"),
    "many fields": (lambda: "".join(f'{{"c{n}":1}}\n' for n in range(5000)), JSONL, 413, "4096 different"),
    "deep nesting": (lambda: b"[" * 4 * MIB, "application/json", 422, "nested"),
    "zip bomb": (lambda: zipped({"a.csv": b"a\n" * 70 * MIB}), ZIP, 413, "when unpacked"),
    "zip that lies": (understated_zip, ZIP, 422, "damaged"),
    "Parquet of empty rows": (
        lambda: parquet({"a": pyarrow.nulls(9_000_000)}),
        PARQUET,
        413,
        "when unpacked",
    ),
    "Parquet of one text": (lambda: repeated_text(10_000, 1_000_000), PARQUET, 413, "when unpacked"),
    "Parquet past the memory": (lambda: repeated_text(MIB, 2000), PARQUET, 413, "memory"),
    "xlsx bomb": (padded_sheet, XLSX, 413, "when unpacked"),
    "sparse xlsx": (lambda: sparse_sheet(b"XFD"), XLSX, 413, "too many cells"),
    "xlsx past the memory": (lambda: sparse_sheet(b"BZ"), XLSX, 413, "memory"),
}


@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused_and_the_service_goes_on(capped, case):
    content, content_type, status, cause = CASES[case]
    job_id = capped.define(UNUSED_URL)
    assert cause in upload(capped, job_id, content(), content_type, expect=status)["detail"]
    assert_nothing_stored(capped, job_id)
    assert upload(capped, job_id, "a\nx\n")["acceptance_no"] == 1


def test_an_upload_may_be_larger_than_a_document(capped):
    assert upload(capped, capped.define(UNUSED_URL), "a\n" + ("x" * 999 + "\n") * 3000)["records"] == 3000


async def test_a_small_file_that_takes_long_to_read_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "worker_seconds", lambda _: 1)
    async with spool_files() as (file, rows):
        file.write(zipped({"a.csv": b"a\n" + b"x\n" * 10 * MIB}))
        file.seek(0)
        with pytest.raises(TooLarge, match="more than the 1 s"):
            await parse(ParseRequest(Reading(format="zip"), Rules(), 1, 2**32), file, rows)
