"""The formats of an input file, and control totals as people type them."""

import codecs
import re
import zlib
from contextlib import suppress
from pathlib import PurePath
from typing import Literal

Format = Literal["csv", "tsv", "jsonl", "json", "xlsx", "xls", "parquet", "zip"]

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "jsonl": "application/x-ndjson",
    "json": "application/json",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "xls": "application/vnd.ms-excel",
    "parquet": "application/vnd.apache.parquet",
    "zip": "application/zip",
}
TEXT_FORMATS: tuple[Format, ...] = ("csv", "tsv", "jsonl", "json")
GZIP_START = b"\x1f\x8b"

# An xlsx workbook is a zip archive too. Parquet's mark is followed by the header of its first page or footer.
_SIGNATURES: dict[bytes, Format] = {b"PK\x03\x04": "zip", b"\xd0\xcf\x11\xe0": "xls", b"PAR1\x15": "parquet"}
_SUFFIXES: dict[str, Format] = {f".{name}": name for name in MEDIA_TYPES} | {".ndjson": "jsonl"}
_OPENINGS: dict[bytes, Format] = {b"{": "jsonl", b"[": "json"}


def binary_format(start: bytes) -> Format | None:
    return next((known for mark, known in _SIGNATURES.items() if start.startswith(mark)), None)


def format_of(name: str, start: bytes) -> Format:
    if known := _SUFFIXES.get(PurePath(name.lower().removesuffix(".gz")).suffix):
        return known
    with suppress(zlib.error):  # It is not gzip.
        start = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(start, 4096)
    opening = start.removeprefix(codecs.BOM_UTF8).lstrip()[:1]
    return binary_format(start) or _OPENINGS.get(opening, "csv")


def typed_count(text: str) -> str:
    return re.sub(r"[\s',.](?=\d{3})", "", text)


def typed_amount(text: str, decimal_separator: str | None = None) -> str:
    text = re.sub(r"[\s']", "", text)
    marks = re.findall(r"[.,]", text)
    is_like_ours = decimal_separator != "comma" and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text)
    if not marks or marks.count(marks[-1]) > 1 or is_like_ours:
        return re.sub(r"[.,]", "", text)
    whole, _, fraction = text.rpartition(marks[-1])
    return f"{re.sub(r'[.,]', '', whole)}.{fraction}"
