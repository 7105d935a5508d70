"""The sheets of xlsx, xls and ods workbooks, in one form. Rows and columns count from 1."""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from xml.etree import ElementTree

from bayeslin.inputs.tables.decoding import check_size

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


@dataclass(frozen=True)
class Area:
    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class Hidden:
    """Why cells may be read as empty, though they do not look so in a spreadsheet program."""

    merged: list[Area] = field(default_factory=list)
    unsaved: list[Area] = field(default_factory=list)
    """Formulas that were written by a program and never calculated."""


@dataclass(frozen=True)
class Sheet:
    title: str
    visible: bool
    rows: Callable[[], Iterable[Iterable[Any]]]
    """An error is its text, such as #REF!."""
    hidden: Callable[[], Hidden]
    length: int | None = None
    """The rows that the file claims to have, which serves only to show progress."""


def xlsx_sheets(data: bytes, name: str) -> list[Sheet]:
    import openpyxl

    archive = _archive(data, name)
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    sheets = []
    for each in book.worksheets:
        length = each.max_row
        each.reset_dimensions()  # Some programs record them wrongly.
        rows = partial(each.iter_rows, values_only=True)
        hidden = partial(_xlsx_hidden, archive, each._worksheet_path)
        sheets.append(Sheet(each.title, each.sheet_state == "visible", rows, hidden, length))
    return sheets


def _xlsx_hidden(archive: zipfile.ZipFile, path: str) -> Hidden:
    """openpyxl tells neither when it reads a row at a time."""
    from openpyxl.utils import range_boundaries

    hidden, content = Hidden(), archive.read(path)
    if not re.search(rb"[<:](f|mergeCell)[ >]", content):
        return hidden
    for _, element in ElementTree.iterparse(io.BytesIO(content)):
        tag = element.tag.rpartition("}")[2]
        if tag == "mergeCell":
            hidden.merged.append(Area(*range_boundaries(element.attrib["ref"])))
        elif tag == "c" and element.find("{*}f") is not None and "r" in element.attrib:
            value = element.findtext("{*}v")
            if value is None or (not value and element.get("t") != "str"):  # Empty text is a saved value.
                hidden.unsaved.append(Area(*range_boundaries(element.attrib["r"])))
        elif tag == "row":
            element.clear()
    return hidden


def xls_sheets(data: bytes, name: str) -> list[Sheet]:
    import xlrd

    book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())

    def value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    def rows(sheet: Any) -> Iterator[Iterable[Any]]:
        return (map(value, row) for row in sheet.get_rows())

    def hidden(sheet: Any) -> Hidden:
        areas = sheet.merged_cells
        return Hidden([Area(left + 1, top + 1, right, bottom) for top, bottom, left, right in areas])

    return [
        Sheet(each.name, each.visibility == 0, partial(rows, each), partial(hidden, each), each.nrows)
        for each in book.sheets()
    ]


def ods_sheets(data: bytes, name: str) -> list[Sheet]:
    """calamine gives the values. It reads an error as an empty cell, so errors are put back."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    content = ElementTree.fromstring(_archive(data, name).read("content.xml"))
    tables = {table.get(f"{_TABLE}name"): table for table in content.iter(f"{_TABLE}table")}
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))

    def rows(title: str) -> list[list[Any]]:
        values: list[list[Any]] = book.get_sheet_by_name(title).to_python(skip_empty_area=False)
        for cell, area in _ods_cells(tables[title]):
            if cell.get(_CALC_TYPE) == "error":
                for row in values[area.top - 1 : area.bottom]:
                    row[area.left - 1 : area.right] = [cell.findtext("{*}p")] * (area.right - area.left + 1)
        return values

    return [
        Sheet(
            each.name,
            each.visible == SheetVisibleEnum.Visible,
            partial(rows, each.name),
            partial(_ods_hidden, tables[each.name]),
        )
        for each in book.sheets_metadata
    ]


def _ods_hidden(table: ElementTree.Element) -> Hidden:
    hidden = Hidden()
    for cell, area in _ods_cells(table):
        across, down = _count(cell, "columns-spanned"), _count(cell, "rows-spanned")
        if across > 1 or down > 1:
            hidden.merged.append(Area(area.left, area.top, area.left + across - 1, area.top + down - 1))
        if f"{_TABLE}formula" in cell.attrib and _ODS_TYPE not in cell.attrib and not len(cell):
            hidden.unsaved.append(area)
    return hidden


def _ods_cells(table: ElementTree.Element) -> Iterator[tuple[ElementTree.Element, Area]]:
    """Each with the area over which it is repeated."""
    top = 1
    for row in table.iter(f"{_TABLE}table-row"):
        left, height = 1, _count(row, "rows-repeated")
        for cell in row:
            width = _count(cell, "columns-repeated")
            yield cell, Area(left, top, left + width - 1, top + height - 1)
            left += width
        top += height


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))


def _archive(data: bytes, name: str) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_size(sum(member.file_size for member in archive.infolist()), name)
    return archive
