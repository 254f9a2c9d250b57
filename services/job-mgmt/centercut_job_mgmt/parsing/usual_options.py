"""How a file is read: by the upload's own options, and then by those of the job's `input`."""

from msgspec.structs import replace

from centercut_job_mgmt.parsing.faults import Fault
from centercut_job_mgmt.parsing.messages import Reading
from centercut_job_mgmt.parsing.source import first_bytes
from centercut_job_mgmt.parsing.unpacking import Content
from centercut_shared.formats.input_files import Format
from centercut_shared.formats.spreadsheet import LEDGER_PREFIX

_FOR_ALL = ("decimal_separator", "date_order")
_FOR_TABLES = ("header_line", "last_line", "columns", "totals_row")
_FOR_TEXT = ("charset", "delimiter", "layout", *_FOR_TABLES)
_APPLYING: dict[Format, tuple[str, ...]] = {"csv": _FOR_TEXT, "tsv": _FOR_TEXT, "parquet": ("last_line",)}
_APPLYING |= dict.fromkeys(("xlsx", "xls"), ("sheet", *_FOR_TABLES))
_FOR_LAYOUTS = ("charset", "layout", "last_line", "totals_row")


def settled(given: Reading, content: Content) -> Reading:
    reading, usual = replace(given, format=content.format), given.usual
    applying = _APPLYING.get(content.format, ())
    if usual and not _is_export(content):
        if given.layout is None and (given.columns or given.delimiter):
            usual = replace(usual, layout=None)
        if given.columns:  # The job's header line would be a record of this file.
            usual = replace(usual, header_line=None)
        if "layout" in applying and (given.layout or (given.layout is None and usual.layout)):
            applying = _FOR_LAYOUTS
        if given.layout and given.layout["charset"]:
            usual = replace(usual, charset=None)
        # In any format, every row may be a record.
        for_all = (*_FOR_ALL, "totals_row") if usual.totals_row == "none" else _FOR_ALL
        missing = [name for name in (*for_all, *applying) if getattr(given, name) is None]
        reading = replace(reading, **{name: getattr(usual, name) for name in missing})
    if reading.layout and "layout" in applying:
        applying = _FOR_LAYOUTS
    # Passing over one of these would send other records than were meant.
    for name in ("layout", *_FOR_TABLES):
        if (value := getattr(reading, name)) and name not in applying and value != "none":
            what = "a layout's file" if applying is _FOR_LAYOUTS else content.format
            raise Fault(f"applies only to a table with a header, and not to {what}", field=name)
    return reading


def _is_export(content: Content) -> bool:
    """centercut's own export is not written as the job's usual files are."""
    return LEDGER_PREFIX.encode() in first_bytes(content.file, 2**16).partition(b"\n")[0]
