"""Damages good files at random: the intake must read each, or refuse it in words.

python -m tests.job_mgmt.fuzz SEED SECONDS
"""

import gzip
import io
import itertools
import random
import resource
import sys
import time
import zipfile
from collections import Counter
from datetime import date
from decimal import Decimal

import msgspec

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.messages import Refusal, Rules
from tests.job_mgmt import bank_files
from tests.job_mgmt.files import KEYED, TYPED, converted, example_layout, parquet, workbook, zipped

TABLE = 'account,name,amount,due\n1001,"Lee,\nAnn",10.50,2026-03-14\n'
TABLE += '1002,김,"1,020.00",14/03/2026\nSum,,1030.5,\n'
EXPORT = 'centercut_seq,account,amount,centercut_types\n1,\'=7,5,"{""amount"":""json""}"\n'
LINES = '{"account": 7, "amount": 1.5e2, "to": [{"a": null}]}\n{"account": "\\u00e9", "amount": "1,5"}\n'
ROWS = [["account", "name", "amount"], [1001, "=A2", 1 / 3], ["1002", date(2026, 3, 4), 2.5], [3, None, 1]]
PIECES = [*(bytes([byte]) for byte in b'",;\t|\n\r\0 -+.09Ee\\{}[]<>\xff\x1a'), "김²٣".encode(), b"9" * 50]
PIECES += [b"\xef\xbb\xbf", b"\xff\xfe", b"1E+999999999", b"NaN", b"Total", b"centercut_origin", b"\n" * 70]
RULES = [Rules(), KEYED, TYPED, Rules(amount_field="amount", id_fields=["account"], currency_decimals=2)]
OPTIONS = {
    "charset": ["cp949", "utf-16", "cp500", "utf-7", "idna", "hex"],
    "delimiter": ";\t",
    "header_line": [1, 2, 99],
    "last_line": [1, 2, 3],
    "columns": [["account", "name", "amount"], ["amount"], ["", " "]],
    "totals_row": ["last", "none"],
    "decimal_separator": ".,",
    "piped": [True],
}


def samples():
    def decorate(sheet):
        sheet.merge_cells("B3:B4")
        sheet["C2"].number_format = "0.00"

    columns = {"account": ["1", "x"], "amount": [Decimal("1.5"), None], "due": [date(2026, 3, 4)] * 2}
    long_table = "account,amount\n" + "1001,2\n" * 70
    nacha = "".join(bank_files.nacha().splitlines(True)[:8])
    return [
        *((text.encode(), {"format": "csv"}) for text in (TABLE, EXPORT, long_table)),
        (gzip.compress(TABLE.encode(), mtime=0), {"format": "csv"}),
        (LINES.encode(), {"format": "jsonl"}),
        (f"[{','.join(LINES.splitlines())}]".encode(), {"format": "json"}),
        (nacha.encode(), {"layout": example_layout("nacha")}),
        *((bank_files.korean(line_end=end), {"layout": example_layout("korean")}) for end in (b"\n", b"")),
        (zipped({"a.csv": TABLE}), {"format": "zip"}),
        (workbook(ROWS, decorate), {"format": "xlsx"}),
        (parquet(columns, compression="none"), {"format": "parquet"}),
    ]


def damaged(content, chance):
    for _ in range(chance.choice([1, 1, 2, 5])):
        start = chance.randrange(len(content) + 1)
        end = start + chance.choice([0, 1, 1, 4, 30, len(content)])
        piece = chance.choice([b"", chance.choice(PIECES), chance.randbytes(1), content[start:end] * 2])
        content = content[:start] + piece + content[end:]
    return content


def damaged_inside(content, chance):
    """Past the checksums, to the code that reads a workbook's parts."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    name = chance.choice(["xl/worksheets/sheet1.xml"] * 3 + ["xl/styles.xml", "xl/workbook.xml"])
    return zipped(parts | {name: damaged(parts[name], chance)}, zipfile.ZIP_STORED)


def outcomes(seed):
    chance, files = random.Random(seed), samples()
    for trial in itertools.count():
        content, options = chance.choice(files)
        content = (damaged_inside if options.get("format") == "xlsx" else damaged)(content, chance)
        options = options | {
            name: chance.choice(all_) for name, all_ in OPTIONS.items() if chance.random() < 0.1
        }
        try:
            yield _outcome(*converted(content, chance.choice(RULES), options))
        except MemoryError:
            yield "past the memory limit"  # The service answers that with 413.
        except Exception as error:
            error.add_note(f"Seed {seed}, trial {trial}: {content[:600]!r} with {options | {'layout': ...}}")
            raise


def _outcome(report, rows):
    msgspec.json.encode(report)  # As the worker must.
    if isinstance(report, Refusal):
        assert report.errors
        assert all(error["message"] for error in report.errors)
        return "refused"
    assert rows.count(b"\n") == report.records > 0
    return "read"


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (2 * limits.WORKER_MEMORY_BYTES,) * 2)
    end = time.monotonic() + float(sys.argv[2])
    print(Counter(itertools.takewhile(lambda _: time.monotonic() < end, outcomes(int(sys.argv[1])))))
