"""The rows of an xlsx or xls sheet, as the text that a CSV of it would hold."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import IO

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.faults import Fault, Faults, PastLimit, quoted
from centercut_job_mgmt.parsing.header import HEAD_ROWS, Row
from centercut_job_mgmt.parsing.messages import Reading
from centercut_job_mgmt.parsing.names import Names
from centercut_job_mgmt.parsing.numbers import StoredNumber
from centercut_job_mgmt.parsing.sheet_cells import Doubtful, as_shown, cell_name, text_of
from centercut_job_mgmt.parsing.sheet_formats import xls_formats, xlsx_formats
from centercut_job_mgmt.parsing.unpacking import Content, open_archive

_NO_RESULT = "holds a formula with no saved result; open the workbook in a spreadsheet, and save it"


class Sheet:
    def __init__(self, content: Content, reading: Reading, names: Names) -> None:
        self._lines = range(reading.header_line or 1, (reading.last_line or limits.LINES) + 1)
        self._formats = defaultdict[int, dict[int, str]](dict)
        self._without_result: list[tuple[int, int]] = []
        try:
            self._load(content, reading, names)
        except (Fault, MemoryError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A damaged file makes the readers fail in any way, a Rust panic too.
            if "Cell limit exceeded" in str(error):
                raise PastLimit(
                    "a sheet spans too many cells; is there a stray one far from the table?"
                ) from None
            raise Fault(
                f"is not an {content.format} workbook, or is damaged or encrypted: {quoted(error)}"
            ) from None

    def _load(self, content: Content, reading: Reading, names: Names) -> None:
        # An archive that lies about its sizes meets the worker's memory limit instead.
        limit = min(content.limit, limits.WORKBOOK_BYTES)
        archive = open_archive(content.file, limit) if content.format == "xlsx" else None
        self._sheet = sheet = _choose_sheet(content.file, reading.sheet, names)
        self._merged = _covered_cells(sheet)
        for row, column, code in (
            xlsx_formats(archive, sheet.name) if archive else xls_formats(content.file, sheet.name)
        ):
            if code is not None:
                self._formats[row][column] = code
            elif row + 1 in self._lines:
                self._without_result.append((row, column))

    def rows(self, faults: Faults) -> Iterator[Row]:
        for row, column in self._without_result:
            faults.add(f"{cell_name(row, column)} {_NO_RESULT}", row + 1)
        broken, left = {row for row, _ in self._without_result}, (self._sheet.start or (0, 0))[1]
        rows: Iterator[Sequence[object]] = (
            self._sheet.iter_rows(preserve_errors=True) if self._sheet.start else iter(())
        )
        anchors = dict.fromkeys(self._merged.values(), "")
        for row, cells in enumerate(rows):
            if row + 1 not in self._lines or row in broken:
                continue
            texts: list[str] = []
            try:
                texts.extend(map(text_of, cells))
            except ValueError as error:
                faults.add(f"{cell_name(row, left + len(texts))} {error}", row + 1)
                continue
            self._mark_doubts(texts, row, left, anchors)
            yield row + 1, texts

    def _mark_doubts(
        self, texts: list[str], row: int, left: int, anchors: dict[tuple[int, int], str]
    ) -> None:
        formats = self._formats.get(row, {})
        for column, text in enumerate(texts, left):
            if type(text) is StoredNumber:
                texts[column - left] = as_shown(text, formats.get(column, ""), row, column)
            if not anchors:
                continue
            if (row, column) in anchors:
                anchors[row, column] = text
            elif (anchor := self._merged.get((row, column))) and anchors[anchor]:
                reason = f"{cell_name(row, column)} is merged with {cell_name(*anchor)}"
                texts[column - left] = Doubtful("", f"{reason}; unmerge it, and fill it in")


def _covered_cells(sheet: CalamineSheet) -> dict[tuple[int, int], tuple[int, int]]:
    """Each merged cell, and the one whose value it shows."""
    covered: dict[tuple[int, int], tuple[int, int]] = {}
    last_row, last_column = sheet.end or (0, 0)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        for cell in product(range(top, min(bottom, last_row) + 1), range(left, min(right, last_column) + 1)):
            if cell in covered:
                raise ValueError("merged cells overlap")
            covered[cell] = (top, left)
    return covered


def _choose_sheet(file: IO[bytes], name: str | None, names: Names) -> CalamineSheet:
    file.seek(0)
    workbook = CalamineWorkbook.from_filelike(file)
    load = partial(workbook.get_sheet_by_name, load_merged_cells=True)
    if name is not None:
        if name not in workbook.sheet_names:
            raise Fault(f"there is no sheet {name!r}, only {workbook.sheet_names}", field="sheet")
        return load(name)
    visible = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    with_cells = [sheet for sheet in map(load, visible) if sheet.start is not None]
    # A sheet of notes, which has none of the job's fields, is passed over.
    fitting = [sheet for sheet in with_cells if _has_any(sheet, names)] or with_cells
    if not fitting:
        raise Fault("has no records")
    if len(fitting) > 1:
        raise Fault(f"has the sheets {[sheet.name for sheet in fitting]}; say which to read with sheet")
    return fitting[0]


def _has_any(sheet: CalamineSheet, names: Names) -> bool:
    return any(names.count_in([*map(str, cells)]) for cells in sheet.to_python(nrows=HEAD_ROWS))
