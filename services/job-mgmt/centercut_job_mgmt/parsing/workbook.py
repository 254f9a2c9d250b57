"""Reads an xlsx or xls sheet as the text that a CSV of it would hold.

The reader of values leaves out number formats, hidden rows, and formulas that have no result. Those are
read here too, to refuse a sheet that holds something other than what it shows.
"""

import io
import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, time
from decimal import Decimal
from functools import lru_cache, partial
from itertools import product
from typing import IO, TypeAlias
from xml.etree import ElementTree

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from centercut_job_mgmt.parsing import limits
from centercut_job_mgmt.parsing.faults import Fault, Faults, PastLimit, quoted
from centercut_job_mgmt.parsing.header import HEAD_ROWS, Row
from centercut_job_mgmt.parsing.messages import Reading
from centercut_job_mgmt.parsing.names import Names
from centercut_job_mgmt.parsing.numbers import Doubtful, StoredNumber, looks_computed
from centercut_job_mgmt.parsing.source import Unpacked, open_archive

# A spreadsheet keeps 15 digits of a number. Below the second bound, those include four decimals.
_ROUNDED_FROM = 1e15
_NOISY_BELOW = 1e11
_pads_with_zeros = re.compile(r"00[0\\ -]*").fullmatch
_LITERALS = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')
_DIGIT_PLACES = re.compile(r"[0#?][0#?,]*(?:\.([0#?]*))?|\.([0#?]+)")


class Unreadable(Doubtful):
    """A cell that has no value to give, such as an error."""


def cell_name(row: int, column: int) -> str:
    return f"cell {_column_letters(column)}{row + 1}"


def _column_letters(index: int) -> str:
    rest, last = divmod(index, 26)
    return (_column_letters(rest - 1) if rest else "") + chr(ord("A") + last)


def text_of(cell: object) -> str:
    match cell:
        case str():
            return cell
        case bool():
            return "true" if cell else "false"
        case int() | float():
            return _number(cell)
        case date() | time():
            return cell.isoformat()
        case CellError():
            raise ValueError(f"holds the error {cell.value}")
    return str(cell)


def _number(number: float) -> StoredNumber:
    if not abs(number) < _ROUNDED_FROM:
        raise ValueError("is a number of more than 15 digits, which a spreadsheet rounds; enter it as text")
    # To 15 digits, as the spreadsheet shows it: a formula's 0.30000000000000004 is 0.3.
    digits = f"{number:.15g}" if abs(number) < _NOISY_BELOW else repr(number).removesuffix(".0")
    return StoredNumber(f"{Decimal(digits):f}")


def as_shown(digits: StoredNumber, code: str, row: int, column: int) -> str:
    """The number, which is doubtful if its format `code` shows another."""
    if _pads_with_zeros(code):
        reason = (
            f"has the number format {quoted(code)}, which shows leading zeros that the cell does not hold"
        )
        return Doubtful(digits, f"{cell_name(row, column)} {reason}. Save the sheet as CSV, which keeps them")
    shown, is_computed = _decimals_shown(code), looks_computed(digits)
    is_rounded = shown is not None and len(digits.partition(".")[2]) > shown
    if not (is_rounded or is_computed):
        return digits
    hint = f"but shows {shown} decimals" if is_rounded else "which looks computed"
    reason = f"{cell_name(row, column)} holds {digits}, {hint}; round it in the sheet, with ROUND"
    return Doubtful(digits, reason, only_as_amount=not (is_rounded and is_computed))


@lru_cache(256)
def _decimals_shown(code: str) -> int | None:
    """How many decimals a format shows; None for General, a percentage, a fraction or scientific."""
    plain = _LITERALS.sub("", code).partition(";")[0]
    places = _DIGIT_PLACES.search(plain)
    return None if not places or re.search("[%/Ee]", plain) else len(places[1] or places[2] or "")


_NO_RESULT = "holds a formula with no saved result; open the workbook in a spreadsheet, and save it"


class Sheet:
    def __init__(self, content: Unpacked, reading: Reading, names: Names) -> None:
        self._lines = range(reading.header_line or 1, (reading.last_line or limits.LINES) + 1)
        self._formats = defaultdict[int, dict[int, str]](dict)
        self._without_result: list[tuple[int, int]] = []
        self.hidden_lines: set[int] = set()
        self._leaves_out_hidden = reading.hidden_rows == "leave_out"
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

    def _load(self, content: Unpacked, reading: Reading, names: Names) -> None:
        # An archive that lies about its sizes meets the worker's memory limit instead.
        limit = min(content.limit, limits.WORKBOOK_BYTES)
        archive = open_archive(content.file, limit) if content.format == "xlsx" else None
        self._sheet = sheet = _choose_sheet(content.file, reading.sheet, names)
        self._merged = _covered_cells(sheet)
        for row, column, code in (
            xlsx_formats(archive, sheet.name, self.hidden_lines)
            if archive
            else xls_formats(content.file, sheet.name, self.hidden_lines)
        ):
            if code is not None:
                self._formats[row][column] = code
            elif self._is_read(row + 1):
                self._without_result.append((row, column))

    def _is_read(self, line: int) -> bool:
        return line in self._lines and not (self._leaves_out_hidden and line in self.hidden_lines)

    def rows(self, faults: Faults) -> Iterator[Row]:
        for row, column in self._without_result:
            faults.add(f"{cell_name(row, column)} {_NO_RESULT}", row + 1)
        broken = {row + 1 for row, _ in self._without_result}
        for line, texts in self.lenient_rows():
            if line in broken:
                continue
            if unreadable := [text for text in texts if type(text) is Unreadable]:
                faults.add(unreadable[0].reason, line)
            else:
                yield line, texts

    def lenient_rows(self) -> Iterator[Row]:
        """Every row. A cell with a fault is `Doubtful`, for a reader that may not need it."""
        left = (self._sheet.start or (0, 0))[1]
        rows: Iterator[Sequence[object]] = (
            self._sheet.iter_rows(preserve_errors=True) if self._sheet.start else iter(())
        )
        anchors = dict.fromkeys(self._merged.values(), "")
        for row, cells in enumerate(rows):
            if not self._is_read(row + 1):
                continue
            texts: list[str] = []
            while len(texts) < len(cells):
                try:
                    texts.extend(map(text_of, cells[len(texts) :]))
                except ValueError as error:
                    texts.append(Unreadable("?", f"{cell_name(row, left + len(texts))} {error}"))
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
            raise Fault(
                f"there is no sheet {name!r}, only {workbook.sheet_names}", field="sheet", option="sheet"
            )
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
        raise Fault(
            f"has the sheets {[sheet.name for sheet in fitting]}; say which to read with sheet",
            option="sheet",
        )
    return fitting[0]


def _has_any(sheet: CalamineSheet, names: Names) -> bool:
    return any(names.count_in([*map(str, cells)]) for cells in sheet.to_python(nrows=HEAD_ROWS))


# Row and column from 0, and the cell's number format; None for a formula that has no saved result.
Formatted: TypeAlias = tuple[int, int, str | None]

# The formats that a file need not spell out: those for plain numbers, currencies and percentages.
_BUILT_IN = dict.fromkeys((1, 3, 5, 6, 37, 38, 41, 42), "0") | {9: "0%", 10: "0.00%"}
_BUILT_IN |= dict.fromkeys((2, 4, 7, 8, 39, 40, 43, 44), "0.00")
_leading_letters = re.compile("[A-Za-z]{1,3}").match


def xlsx_formats(archive: zipfile.ZipFile, sheet: str, hidden_lines: set[int]) -> Iterator[Formatted]:
    book = _parse(archive, "xl/workbook.xml")
    parts = {each.get("Id"): each for each in _parse(archive, "xl/_rels/workbook.xml.rels")}
    (entry,) = (each for each in book.iterfind("*/{*}sheet") if each.get("name") == sheet)
    (part,) = (parts[value] for name, value in entry.items() if name.endswith("}id"))
    # A program that cannot calculate saves nothing or 0, and asks the spreadsheet to do it.
    no_results = ("", "0") if book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None else ("",)
    formats, row = _cell_formats(archive), -1
    with archive.open(posixpath.join("/xl", part.attrib["Target"]).lstrip("/")) as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag[-4:] in ("}row", "row"):
                row = int(element.get("r", row + 2)) - 1
                if element.get("hidden") in ("1", "true") or float(element.get("ht", 1)) == 0:
                    hidden_lines.add(row + 1)
                yield from _formatted_cells(element, row, formats, no_results)
                element.clear()


def _formatted_cells(
    cells: ElementTree.Element, row: int, formats: dict[str, str], no_results: tuple[str, ...]
) -> Iterator[Formatted]:
    space = cells.tag.removesuffix("row")
    formula, result = f"{space}f", f"{space}v"
    for at, cell in enumerate(cells):
        if cell.find(formula) is not None and cell.findtext(result, "") in no_results:
            # Empty text is a result too.
            if cell.get("t") not in ("str", "inlineStr") or len(cell) == 1:
                yield row, _column(cell, at), None
        elif code := formats.get(cell.get("s", "0")):
            yield row, _column(cell, at), code


def _column(cell: ElementTree.Element, position: int) -> int:
    if not (letters := _leading_letters(cell.get("r", ""))):
        return position
    return sum(26**power * (int(each, 36) - 9) for power, each in enumerate(reversed(letters[0]))) - 1


def _cell_formats(archive: zipfile.ZipFile) -> dict[str, str]:
    """The workbook's number formats, by the number of a style."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = _parse(archive, "xl/styles.xml")
    own = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = _BUILT_IN | {int(each.attrib["numFmtId"]): each.attrib["formatCode"] for each in own}
    used = (int(each.get("numFmtId", 0)) for each in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(at): codes[number] for at, number in enumerate(used) if number in codes}


def _parse(archive: zipfile.ZipFile, name: str) -> ElementTree.Element:
    with archive.open(name) as file:
        return ElementTree.parse(file).getroot()


def xls_formats(content: IO[bytes], sheet: str, hidden_lines: set[int]) -> Iterator[Formatted]:
    import xlrd

    content.seek(0)
    options = {"formatting_info": True, "on_demand": True, "ragged_rows": True, "logfile": io.StringIO()}
    book = xlrd.open_workbook(file_contents=content.read(), **options)
    table = book.sheet_by_name(sheet)
    hidden_lines.update(row + 1 for row, about in table.rowinfo_map.items() if about.hidden)
    for row, cells in enumerate(table.get_rows()):
        for column, cell in enumerate(cells):
            if cell.ctype == xlrd.XL_CELL_NUMBER:
                yield row, column, book.format_map[book.xf_list[cell.xf_index].format_key].format_str or ""
