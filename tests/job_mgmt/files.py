"""Sample files, and two ways to read them: through the intake alone, and through the API."""

import io
import json
import zipfile
from datetime import date
from decimal import Decimal
from pathlib import Path

import openpyxl
import xlwt
import yaml

from centercut_job_mgmt.parsing.conversion import convert
from centercut_job_mgmt.parsing.messages import ParseRequest, Reading, Refusal, Rules
from centercut_shared.contracts.layout import Layout

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
JSONL = "application/x-ndjson"
UNUSED_URL = "http://localhost/never-called"

DEBIT = {
    "type": "object",
    "required": ["account", "amount"],
    "properties": {
        "account": {"type": "string"},
        "name": {"type": "string"},
        "amount": {"type": "number"},
        "due": {"type": "string", "format": "date"},
        "active": {"type": "boolean"},
    },
}
TYPED = Rules(sequence_key="account", amount_field="amount", schema=DEBIT)
KEYED = Rules(sequence_key="account", amount_field="amount")
EXAMPLES = Path(__file__).parents[2] / "examples" / "layouts"


def converted(content, rules, options):
    order = ParseRequest(Reading(**{"format": "csv", **options}), rules or Rules(), 1, 2**32)
    content, rows = content.encode() if isinstance(content, str) else content, io.BytesIO()
    return convert(order, io.BytesIO(content), rows), rows.getvalue()


def summary(content, rules=None, **options):
    report, _ = converted(content, rules, options)
    assert not isinstance(report, Refusal), report.detail
    return report


def bodies(content, rules=None, **options):
    report, rows = converted(content, rules, options)
    assert not isinstance(report, Refusal), report.detail
    return [row.split(b"\t")[-1].replace(b"\\\\", b"\\").decode() for row in rows.splitlines()]


def records(content, rules=None, **options):
    return [json.loads(body, parse_float=Decimal) for body in bodies(content, rules, **options)]


def refusal(content, rules=None, **options):
    report, _ = converted(content, rules, options)
    assert isinstance(report, Refusal), report
    return report


def places(report):
    return [(error.get("line"), error.get("field")) for error in report.errors]


def workbook(rows=(), change=None, **more_sheets):
    book = openpyxl.Workbook()
    for sheet, sheet_rows in [
        (book.active, rows),
        *((book.create_sheet(n), r) for n, r in more_sheets.items()),
    ]:
        for row in sheet_rows:
            sheet.append(row)
    if change:
        change(book.active)
    book.save(file := io.BytesIO())
    return file.getvalue()


def old_workbook(rows, formats=None, hidden=()):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Debits")
    for row, cells in enumerate(rows):
        sheet.row(row).hidden = row in hidden
        for column, cell in enumerate(cells):
            code = (formats or {}).get((row, column), "yyyy-mm-dd" if isinstance(cell, date) else "General")
            sheet.write(row, column, cell, xlwt.easyxf(num_format_str=code))
    book.save(file := io.BytesIO())
    return file.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def parquet(columns, **options):
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


def layout(**fields):
    return Layout.model_validate(fields).model_dump(mode="json")


def example_layout(name):
    return layout(**yaml.safe_load((EXAMPLES / f"{name}.yaml").read_text())["layouts"][name])


def with_sheet_xml(content, change):
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            part = change(old.read(name)) if name.endswith("sheet1.xml") else old.read(name)
            new.writestr(name, part, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def upload(system, job_id, content, content_type="text/csv", *, expect=201, headers=None, **params):
    headers = {"Content-Type": content_type, **(headers or {})}
    path = f"/jobs/{job_id}/acceptances"
    return system.post(path, content=content, headers=headers, params=params, expect=expect)


def stored(system, acceptance):
    return system.sql(
        "SELECT * FROM records WHERE execution_id = $1 ORDER BY seq", acceptance["execution_id"]
    )


def assert_nothing_stored(system, job_id):
    assert system.get(f"/jobs/{job_id}/acceptances")["items"] == []
    assert system.sql("SELECT FROM records WHERE execution_id NOT IN (SELECT id FROM executions)") == []
