"""Cells from an Excel or OpenDocument workbook."""

import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any
from xml.etree import ElementTree

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from nbboot.checks import limits
from nbboot.errors import InputError, suggest
from nbboot.tables.grid import Cell, Grid, Percent, as_cell, check_size, trim
from nbboot.tables.numbers import shifted
from nbboot.tables.spellings import is_number
from nbboot.words.notes import note

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
CELL_BYTES = 80
SMALL_AREA = 10_000_000
FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</c>)')
PERCENT_STYLE = re.compile(rb'numFmtId="(?:9|10)"|formatCode="[^"]*%')
LITERAL = re.compile(r'"[^"]*"|[\\_*].')
TABLE, OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{n}:1.0}}" for n in ("table", "office"))


def read_workbook(raw: bytes, name: str, sheet: str | int | None) -> Grid:
    try:
        if raw.startswith(SIGNATURES[0]):
            _check_unpacked(raw, name)
        with CalamineWorkbook.from_filelike(io.BytesIO(raw)) as book:
            if sheet is None:
                return _first_table(book, raw)
            return _cells(book, raw, _find_sheet(sheet, book.sheet_names))
    except PasswordError as error:
        raise InputError(f"{name} is locked by a password. Save a copy without one.") from error
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{name} is damaged, or is not a workbook. Save the table again, as .xlsx or .csv."
        ) from error


def _check_unpacked(raw: bytes, name: str) -> None:
    """calamine lays out every cell up to the farthest, and ends the process if it cannot."""
    remedy = "Delete the cells that lie outside the table, or give fewer rows."
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        parts = archive.infolist()
        limits.require_memory(3 * sum(part.file_size for part in parts), f"Reading {name}", remedy)
        for part in parts:
            if part.filename.startswith("xl/worksheets/sheet"):
                area = _area(archive.read(part))
                limits.require_memory(area * CELL_BYTES, f"Reading {name}", remedy)


def _area(xml: bytes) -> int:
    def span(corners: list[tuple[bytes, bytes]]) -> int:
        letters = {column for column, _ in corners}
        width = max(sum((c - 64) * 26**i for i, c in enumerate(word[::-1])) for word in letters)
        return int(width * int(corners[-1][1]))

    declared = re.findall(rb'<dimension ref="[^:"]*:([A-Z]+)(\d+)"', xml[:4096])
    if declared and span(declared) <= SMALL_AREA:
        return span(declared)
    return span(FILLED_CELL.findall(xml) or [(b"A", b"1")])  # formatting inflates what is declared


def _find_sheet(sheet: str | int, names: list[str]) -> str:
    wanted = str(sheet).strip().casefold()
    for name in names:
        if isinstance(sheet, str) and name.strip().casefold() == wanted:
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(
        f"sheet={sheet!r} is not in the workbook. {suggest(sheet, names)} "
        f"A number from 1 to {len(names)} also serves."
    )


def _first_table(book: CalamineWorkbook, raw: bytes) -> Grid:
    """The first visible sheet with enough rows of numbers; failing that, the longest."""
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    grids = {}
    for name in names:
        grids[name] = _cells(book, raw, name)
        if sum(map(_has_number, grids[name].rows[:200])) >= limits.MIN_ROWS:
            break
    else:
        name = max(grids, key=lambda name: len(grids[name].rows), default="")
    grid = grids.get(name, Grid([], [], None))
    if len(names) > 1:
        grid.notes.append(note("sheet", sheets=len(names), sheet=name))
    return grid


def _has_number(row: list[Cell]) -> bool:
    return any(isinstance(cell, float) or is_number(cell.strip()) for cell in row)


def _cells(book: CalamineWorkbook, raw: bytes, name: str) -> Grid:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # OpenDocument
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    check_size(0, sheet.width)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    _mark_percents(rows, Counter(_percent_cells(raw, name)))
    # A cell merged down several rows belongs to each of them.
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    grid = Grid([], [], None)
    for line, row in enumerate(rows, 1):
        if any(trim(cell) != "" for cell in row):
            grid.rows.append([c if type(c) in (str, float) else as_cell(c) for c in row])
            grid.lines.append(line)
    return grid


def _mark_percents(rows: list[list[Any]], counts: Counter[int]) -> None:
    """A column whose numbers mostly show as percentages is read as it is shown."""
    for place, count in counts.items():
        own = [row for row in rows if place < len(row) and type(row[place]) in (int, float)]
        for row in own if 2 * count > len(own) else ():
            row[place] = Percent(shifted(row[place], 2))


def _percent_cells(raw: bytes, sheet: str) -> Iterator[int]:
    """The column of each number that shows as a percentage, which calamine does not tell."""
    if not raw.startswith(SIGNATURES[0]):
        return
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        parts = archive.namelist()
        if "xl/styles.xml" in parts and PERCENT_STYLE.search(archive.read("xl/styles.xml")):
            # openpyxl refuses some styles that Excel takes. The cells then stay fractions.
            with suppress(LookupError, TypeError, ValueError, OSError):
                yield from _in_excel(raw, sheet)
        elif "content.xml" in parts and b'"percentage"' in (xml := archive.read("content.xml")):
            yield from _in_open_document(xml, sheet)


def _in_excel(raw: bytes, sheet: str) -> Iterator[int]:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # of features that it would not save again
        cells = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)[sheet]
        cells.reset_dimensions()
        for cell in chain.from_iterable(cells.rows):
            # A sign in quotes or after a backslash is only text, beside a number that is as it is.
            if type(cell.value) in (int, float) and "%" in LITERAL.sub("", cell.number_format):
                yield cell.column - 1


def _in_open_document(xml: bytes, sheet: str) -> Iterator[int]:
    tables = ElementTree.fromstring(xml).iter(f"{TABLE}table")
    for row in next(t for t in tables if t.get(f"{TABLE}name") == sheet).iter(f"{TABLE}table-row"):
        start, times = 0, int(row.get(f"{TABLE}number-rows-repeated", 1))
        for cell in row:
            end = start + int(cell.get(f"{TABLE}number-columns-repeated", 1))
            if cell.get(f"{OFFICE}value-type") == "percentage":
                yield from [*range(start, end)] * times
            start = end
