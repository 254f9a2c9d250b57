"""A whole file, from its bytes to rows for COPY."""

import csv
import hashlib
import io
import json
import zlib
from decimal import Decimal
from typing import IO

from centercut_job_mgmt.intake.order import Order, Refusal, Summary


def convert(order: Order, upload: IO[bytes], rows: IO[bytes]) -> Summary | Refusal:
    text, rules = io.StringIO(upload.read().decode("utf-8-sig"), newline=""), order.rules
    if order.reading.format == "csv":
        bodies = [json.dumps(row, ensure_ascii=False) for row in csv.DictReader(text, strict=True)]
    else:
        bodies = [line.strip() for line in text if line.strip()]
    if not bodies:
        return Refusal(False, "The file has no records.", [])
    lanes: dict[str, int] = {}
    columns: dict[str, object] = {}
    total = Decimal(0)
    for seq, body in enumerate(bodies, 1):
        record = json.loads(body, parse_float=str, parse_int=str)
        columns |= record
        key = lane = amount = None
        if rules.sequence_key:
            key = record[rules.sequence_key]
            if len(lanes) < rules.lanes:
                lanes.setdefault(key, len(lanes))
            lane = lanes.get(key, zlib.crc32(key.encode()) % rules.lanes)
        if rules.amount_field:
            total += (amount := Decimal(record[rules.amount_field]))
        cells = (order.execution_id, seq, lane, key, amount, body)
        line = "\t".join("\\N" if cell is None else str(cell).replace("\\", "\\\\") for cell in cells)
        rows.write(line.encode() + b"\n")
    digest = hashlib.sha256("\n".join(bodies).encode()).digest()
    return Summary(len(bodies), f"{total:f}" if rules.amount_field else None, [*columns], digest, bodies[:10])
