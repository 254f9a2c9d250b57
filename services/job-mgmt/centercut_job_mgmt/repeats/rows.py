"""Reads a file of COPY rows by its descriptor, so that a COPY of it can go on meanwhile."""

import os
from collections.abc import Container, Iterator
from decimal import MAX_PREC, Decimal, localcontext
from typing import IO

import msgspec
from msgspec.structs import replace

from centercut_job_mgmt.parsing.messages import Summary

COLUMNS, SEQ_AT, AMOUNT_AT, BODY_AT = 6, 1, 4, 5
BLOCK_BYTES = 128 * 1024


def blocks(rows: int, size: int = BLOCK_BYTES) -> Iterator[bytes]:
    """Whole lines, with no line end after the last."""
    position, rest = 0, b""
    while chunk := os.pread(rows, size + len(rest), position):
        position += len(chunk)
        block, _, rest = (rest + chunk).rpartition(b"\n")
        if block:
            yield block


def unescaped(body: bytes) -> bytes:
    return body.replace(b"\\\\", b"\\")


def values_of(rows: IO[bytes], field: str, seqs: Container[int]) -> dict[int, str]:
    found = {}
    for seq, _, cells in _lines(rows):
        if seq in seqs:
            found[seq] = bytes(_fields(cells)[field]).decode().strip('"')
    return found


def copy_without(rows: IO[bytes], kinds: bytearray, kind: int, output: IO[bytes], whole: Summary) -> Summary:
    """`kinds` is by seq. A record keeps its seq, so that it can still be found in the file."""
    count, amount, first_records = 0, Decimal(0), list[str]()
    with localcontext(prec=MAX_PREC):
        for seq, line, cells in _lines(rows):
            if kinds[seq] != kind:
                output.write(line + b"\n")
                count += 1
                if whole.amount is not None:
                    amount += Decimal(cells[AMOUNT_AT].decode())
                if count <= len(whole.first_records):
                    first_records.append(unescaped(cells[BODY_AT]).decode())
    output.seek(0)
    return replace(whole, records=count, amount=whole.amount and f"{amount:f}", first_records=first_records)


def _fields(cells: list[bytes]) -> dict[str, msgspec.Raw]:
    return msgspec.json.decode(unescaped(cells[BODY_AT]), type=dict[str, msgspec.Raw])


def _lines(rows: IO[bytes]) -> Iterator[tuple[int, bytes, list[bytes]]]:
    for block in blocks(rows.fileno()):
        for line in block.split(b"\n"):
            cells = line.split(b"\t")
            yield int(cells[SEQ_AT]), line, cells
