"""Fingerprints of the records in a file of COPY rows, be it an upload or a stored acceptance."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import IO, NamedTuple

import msgspec

from centercut_job_mgmt.parsing.names import fold
from centercut_job_mgmt.repeats import spelling
from centercut_job_mgmt.repeats.outline import Outline
from centercut_job_mgmt.repeats.print_file import ANY_CHECK, PrintWriter
from centercut_job_mgmt.repeats.rows import BLOCK_BYTES, BODY_AT, COLUMNS, SEQ_AT, blocks, unescaped
from centercut_shared.ledger.fingerprints import check_of, usual_id

SHOWN_FAULTS = 20

_FEW_FIELDS = 64
# Work goes column by column, so wide records need larger blocks, and unlike ones smaller groups.
_FIELDS_A_BLOCK, _MOST_BLOCKS = 128, 8
_MOST_CELLS_A_VALUE = 8
_ORDER_SIGNS = (spelling.MONTH_FIRST + spelling.DAY_FIRST + spelling.EITHER_FIRST).encode()
_decode_bodies = msgspec.json.Decoder(list[dict[str, msgspec.Raw]]).decode

Body = dict[str, msgspec.Raw]


class Order(msgspec.Struct):
    fields: list[str]
    of_ids: bool


class Column(NamedTuple):
    position: int
    field: str
    label: bytes


class Report(msgspec.Struct):
    # The first seqs that have no id.
    idless: list[int]
    # Only of ids.
    outline: Outline | None


def write_prints(order: Order, rows: int, output: IO[bytes]) -> Report:
    writer, idless, outline = PrintWriter(output), list[int](), Outline()
    names = sorted((fold(field), field) for field in order.fields)
    columns = {
        field: Column(at, field, b"\x1f%b\x1e" % name.encode()) for at, (name, field) in enumerate(names)
    }
    for block in blocks(rows, BLOCK_BYTES * min(_MOST_BLOCKS, 1 + len(names) // _FIELDS_A_BLOCK)):
        cells = block.replace(b"\n", b"\t").split(b"\t")
        seqs = _seqs(cells[SEQ_AT::COLUMNS])
        bodies = _decode_bodies(b"[%b]" % unescaped(b",".join(cells[BODY_AT::COLUMNS])))
        if order.of_ids:
            ids = dict(zip(seqs, _ids(bodies, order.fields[0]), strict=True))
            if b"" in ids.values():
                idless = (idless + [seq for seq, text in ids.items() if not text])[:SHOWN_FAULTS]
                ids = {seq: text for seq, text in ids.items() if text}
            writer.add(ids.values(), map(check_of, ids.values()), ids)
            outline.add(ids.values())
        else:
            for group, present, its_seqs in _dense_groups(bodies, columns, seqs):
                writer.add(*_contents(group, present), its_seqs)
    writer.flush()
    return Report(idless, outline if order.of_ids else None)


def _seqs(cells: list[bytes]) -> Sequence[int]:
    """They ascend, and mostly with no gap."""
    span = range(int(cells[0]), int(cells[-1]) + 1)
    return span if len(span) == len(cells) else list(map(int, cells))


def _ids(bodies: list[Body], field: str) -> Iterator[bytes]:
    for body in bodies:
        text = bytes(body.get(field, b"null"))
        if text.startswith(b'"'):
            yield usual_id(msgspec.json.decode(text)).encode()
        else:
            yield b"" if text[:1] in b"ntf[{" else usual_id(text.decode()).encode()


def _dense_groups(
    bodies: list[Body], columns: dict[str, Column], seqs: Sequence[int]
) -> Iterator[tuple[list[Body], Iterable[Column], Sequence[int]]]:
    """Each with the columns that it has, in order."""
    if len(columns) <= _FEW_FIELDS:
        yield bodies, columns.values(), seqs
        return
    present = columns.keys() & set().union(*bodies)
    if len(bodies) * len(present) <= _MOST_CELLS_A_VALUE * sum(map(len, bodies)):
        yield bodies, sorted(map(columns.__getitem__, present)), seqs
        return
    half = len(bodies) // 2
    yield from _dense_groups(bodies[:half], columns, seqs[:half])
    yield from _dense_groups(bodies[half:], columns, seqs[half:])


def _contents(bodies: list[Body], columns: Iterable[Column]) -> tuple[list[bytes], list[int]]:
    """Each record's text, and a check value that tells 4 March from 3 April where the record does."""
    count = len(bodies)
    parts = [[b"\n"] * count]
    for _, field, label in columns:
        values = spelling.usual_column(map(dict.get, bodies, repeat(field), repeat(b"")))
        # An empty value is as good as none.
        parts += [[label] * count, values] if all(values) else [[each and label + each for each in values]]
    by_record = [b""] * (count * len(parts))
    for at, part in enumerate(parts):
        by_record[at :: len(parts)] = part
    block = b"".join(by_record)[1:]
    signed, either = block.split(b"\n"), spelling.EITHER_FIRST.encode()
    checks = list(map(check_of, signed))
    if either in block:
        checks = [ANY_CHECK if either in text else check for text, check in zip(signed, checks, strict=True)]
    return block.translate(None, _ORDER_SIGNS).split(b"\n"), checks
