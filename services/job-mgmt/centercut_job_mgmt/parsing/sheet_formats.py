"""What the reader of values leaves out: a sheet's number formats, and formulas that have no result."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import IO, TypeAlias
from xml.etree import ElementTree

# Row and column from 0, and the cell's number format; None for a formula that has no saved result.
Formatted: TypeAlias = tuple[int, int, str | None]

# The formats that a file need not spell out: those for plain numbers, currencies and percentages.
_BUILT_IN = dict.fromkeys((1, 3, 5, 6, 37, 38, 41, 42), "0") | {9: "0%", 10: "0.00%"}
_BUILT_IN |= dict.fromkeys((2, 4, 7, 8, 39, 40, 43, 44), "0.00")
_column_letters = re.compile("[A-Za-z]{1,3}").match


def xlsx_formats(archive: zipfile.ZipFile, sheet: str) -> Iterator[Formatted]:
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
    if not (letters := _column_letters(cell.get("r", ""))):
        return position
    return sum(26**power * (int(each, 36) - 9) for power, each in enumerate(reversed(letters[0]))) - 1


def _cell_formats(archive: zipfile.ZipFile) -> dict[str, str]:
    """By the number of a style."""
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


def xls_formats(content: IO[bytes], sheet: str) -> Iterator[Formatted]:
    import xlrd

    content.seek(0)
    options = {"formatting_info": True, "on_demand": True, "ragged_rows": True, "logfile": io.StringIO()}
    book = xlrd.open_workbook(file_contents=content.read(), **options)
    for row, cells in enumerate(book.sheet_by_name(sheet).get_rows()):
        for column, cell in enumerate(cells):
            if cell.ctype == xlrd.XL_CELL_NUMBER:
                yield row, column, book.format_map[book.xf_list[cell.xf_index].format_key].format_str or ""
