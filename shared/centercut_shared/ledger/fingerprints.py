"""The stored form of fingerprints. A change to it orphans all that are stored.

A fingerprint is a hash of 64 bits and an unrelated check value of 32. Were two records ever to have the
same, the later one would be held back, and not sent twice.
"""

import re
import struct
import unicodedata
import zlib
from collections.abc import Iterable, Iterator

import xxhash

BUCKETS = 4096
HASH = struct.Struct("<Q")
# The check value, and the seq.
DETAIL = struct.Struct("<II")
# Where an id is cut, for the stems and endings in `fingerprint_sets`.
ENDING_BYTES = 5

hash_of = xxhash.xxh3_64_intdigest
check_of = zlib.crc32
_whole_number = re.compile(r"(?:(?P<minus>-)|\+)?(?P<digits>\d++|\d{1,3}(?:,\d{3})++)(?:\.0*+)?").fullmatch


def basis_of_ids(job_id: str, *fields: str) -> int:
    return _basis(job_id, "id", *fields)


def basis_of_match(job_id: str, *fields: str) -> int:
    return _basis(job_id, "match", *fields)


def basis_of_content(job_id: str, columns: Iterable[str]) -> int:
    return _basis(job_id, "content", *sorted(columns))


def basis_of_columns(job_id: str, columns: Iterable[str]) -> int:
    """Of content as 0.2.0 hashed it, which is all that there is of the files that it purged."""
    return _basis(job_id, "columns", *sorted(columns))


def usual_id(text: str) -> str:
    """01234, +1234, 1,234 and 1234.0 are one id, since a spreadsheet makes one of the other."""
    text = text.strip()
    if text.isdecimal():
        return text.lstrip("0") or "0"
    if number := _whole_number(text):
        return (number["minus"] or "") + (number["digits"].replace(",", "").lstrip("0") or "0")
    return unicodedata.normalize("NFC", text)


def entries(hashes: bytes, details: bytes) -> Iterator[tuple[int, int, int]]:
    """The hash, check value and seq of each record in a stored row."""
    for (hashed,), (check, seq) in zip(HASH.iter_unpack(hashes), DETAIL.iter_unpack(details), strict=True):
        yield hashed, check, seq


def _basis(*words: str) -> int:
    return hash_of("\0".join(words).encode()) >> 1
