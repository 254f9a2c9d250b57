"""Gives each sequence key its lane. The first keys get a lane each, so that few keys never share one."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any
from zlib import crc32

import msgspec

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.faults import Fault

_encode = msgspec.json.Encoder(decimal_format="number").encode


class KeyLanes:
    def __init__(self, field: str, lanes: int) -> None:
        self._field, self._lanes = field, lanes
        self._first: dict[bytes, int] = {}

    def place(self, records: Sequence[dict[str, Any]]) -> tuple[list[int], list[bytes]]:
        """The lane of each, and its key as COPY reads it."""
        values = map(itemgetter(self._field), records)
        keys = [each.strip().encode() if isinstance(each, str) else self._as_text(each) for each in values]
        if not all(keys):
            raise Fault("is empty, and it is the job's sequence_key", field=self._field)
        column = b"\0".join(keys)
        if max(map(len, keys)) > limits.KEY_BYTES or column.count(0) >= len(keys):
            message = f"the sequence_key must have {limits.KEY_BYTES} bytes at most, and no NUL"
            raise Fault(message, field=self._field)
        first, lanes = self._first, self._lanes
        for key in keys:
            if len(first) == lanes:
                break
            first.setdefault(key, len(first))
        return [first[key] if key in first else crc32(key) % lanes for key in keys], _escape(column).split(
            b"\0"
        )

    def _as_text(self, value: object) -> bytes:
        if value is None or isinstance(value, dict | list):
            raise Fault("the sequence_key must be text or a number", field=self._field)
        return _encode(value)


def _escape(text: bytes) -> bytes:
    return text.replace(b"\\", b"\\\\").replace(b"\t", b"\\t").replace(b"\n", b"\\n").replace(b"\r", b"\\r")
