"""Cells from delimited text."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from typing import Any

from bs4 import UnicodeDammit

from nbboot.checks import limits
from nbboot.errors import InputError
from nbboot.tables.grid import PADDING, Cell, Grid, check_size, trim
from nbboot.tables.spellings import is_missing, is_number
from nbboot.words.notes import note

SEPARATORS = "\t;|,"
SAMPLE_LINES = 200
CELL_BYTES = 100  # a short Python string and the pointers to it

NOT_A_TABLE = re.compile(r'\A\s*(?:<[?!]|<(?i:html|table|meta)\b|[\[\s]*\{\s*"|\{\\rtf|%PDF)')
CONTROLS = re.compile("[\x01-\x08\x0e-\x19]")
DECORATION = re.compile(r"\s*(?:```\w*|[-=+|:\s]*(?:---|===)[-=+|:\s]*)\s*")


def read_text(raw: bytes, name: str) -> Grid:
    decoded = UnicodeDammit(raw, user_encodings=["utf-8", "cp1252"])
    text = decoded.unicode_markup or ""
    start = text[:4096]
    if NOT_A_TABLE.match(start) or len(CONTROLS.findall(start)) + start.count("\0\0") > 3:
        raise InputError(
            f"{name} is not a CSV, TSV or Excel file, nor one of SPSS, Stata, SAS or Parquet. "
            "Save the table as one of those."
        )
    check_size(max(text.count("\n"), text.count("\r")) // 4, 0)
    lines = io.StringIO(text, newline=None).readlines()
    for index in (*range(min(len(lines), SAMPLE_LINES)), -1):
        if lines and DECORATION.fullmatch(lines[index]):
            lines[index] = "\n"
    if declared := re.match(r'"?sep=(.)"?\s*$', lines[0] if lines else "", re.IGNORECASE):
        separator, lines[0] = declared[1], "\n"
    else:
        separator = _find_separator([line for line in lines[:SAMPLE_LINES] if line.strip()])
    if not separator:  # how pandas writes a missing value in a lone column
        lines = ["NA\n" if line.strip() == '""' else line for line in lines]
    cells = len(lines) + (text.count(separator) if separator.strip(" ") else len(text) // 8)
    limits.require_memory(cells * CELL_BYTES, f"Reading {name}", "Give fewer rows or columns.")
    grid = _split(lines, separator)
    _strip_padding(grid)
    if separator == "\t":
        _split_at_spaces(grid)
    if not (decoded.original_encoding or "utf").startswith("utf"):
        grid.notes.append(note("encoding", encoding=decoded.original_encoding))
    return grid


def unpack(grid: Grid) -> Grid:
    """A CSV that a spreadsheet did not recognise ends up with each whole line in one cell."""
    if not grid.rows or any(len(row) > 1 for row in grid.rows):
        return grid
    texts = [str(row[0]) for row in grid.rows]
    for separator in SEPARATORS:
        # "mass, kg" above decimal commas is one column after all.
        if re.search(rf"[{separator}]\S", texts[0]) and all(separator in text for text in texts):
            lines = [""] * grid.lines[-1]
            for line, text in zip(grid.lines, texts, strict=True):
                lines[line - 1] = text
            return replace(_split(lines, separator), notes=grid.notes)
    return grid


def _strip_padding(grid: Grid) -> None:
    """A spreadsheet that expected another separator pads lines with its own: `a;b;c,,,`."""
    ends = [str(row[-1]).rstrip() for row in grid.rows[:SAMPLE_LINES] if len(row) > 1]
    for other in set(";,") - {grid.separator}:
        if ends and (
            ends[0].endswith(other) or 2 * sum(e.endswith(other) for e in ends) > len(ends)
        ):
            for row in grid.rows:
                row[-1] = str(row[-1]).rstrip(other + PADDING)
            kept = [i for i, row in enumerate(grid.rows) if any(trim(cell) for cell in row)]
            grid.rows, grid.lines = [grid.rows[i] for i in kept], [grid.lines[i] for i in kept]


def _split_at_spaces(grid: Grid) -> None:
    """Some files align their numbers with spaces, and use a tab only to set off a name."""
    sample = grid.rows[:SAMPLE_LINES]
    for place in reversed(range(min(map(len, sample), default=0))):
        cells = [str(row[place]).strip() for row in sample]
        width, names = len(cells[-1].split()), len(cells[0].split())
        named = names == width or (len(sample[0]) == 1 and names > width)
        if width < 2 or not named or not any("  " in cell for cell in cells):
            continue
        pieces = [cell.split() for cell in cells[1:]]
        if all(len(p) == width and all(is_number(c) or is_missing(c) for c in p) for p in pieces):
            for row in grid.rows:
                row[place : place + 1] = " ".join(map(str, row[place : place + 1])).split()


def _reader(lines: list[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = [line.strip().replace("\t", " ") for line in lines]
    # The unit separator stands for "none": it does not occur in text.
    return csv.reader(lines, delimiter=separator or "\x1f", skipinitialspace=True, strict=strict)


def _find_separator(lines: list[str]) -> str:
    cells = [line.strip(PADDING) for line in lines]
    if all(is_number(c) or is_missing(c) for c in cells[1:]) and "," not in "".join(cells[:1]):
        return ""  # one column, whose commas are decimal marks
    for candidates in (SEPARATORS, " "):
        even = {separator: _even_rows(lines, separator) for separator in candidates}
        most = max(len(rows) for rows in even.values())
        records = min(len(_rows(lines, separator)) or len(lines) for separator in candidates)
        if most > records / 2 or (most and len(lines) < SAMPLE_LINES and most > _bare(lines)):
            close = [separator for separator, rows in even.items() if len(rows) >= 0.6 * most]
            return max(close, key=lambda separator: _merit(even[separator]))
    return next((s for s in SEPARATORS if sum(s in line for line in lines) > len(lines) / 2), "")


def _bare(lines: list[str]) -> int:
    """Lines that hold one number alone."""
    return max(1, sum(is_number(line.strip(PADDING)) for line in lines))


def _rows(lines: list[str], separator: str) -> list[list[str]]:
    try:
        return list(_reader(lines, separator))
    except csv.Error:
        return []


def _even_rows(lines: list[str], separator: str) -> list[list[str]]:
    """The rows that `separator` cuts into the commonest number of cells above one."""
    rows = [row for row in _rows(lines, separator) if len(row) > 1]
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda count: (widths[count], count), default=0)
    # The header may have more or fewer empty cells at its end than the data.
    filled = max((_filled_width(row) for row in rows if len(row) == width), default=0)
    return [row for row in rows if len(row) == width or _filled_width(row) == filled > 1]


def _filled_width(row: list[str]) -> int:
    return next((place for place in range(len(row), 0, -1) if row[place - 1].strip(PADDING)), 0)


def _merit(rows: list[list[str]]) -> tuple[bool, int, int]:
    """The right separator leaves a row of names, and cuts no number in two."""
    numbers = [[len(cell) for cell in row[:50] if is_number(cell.strip(PADDING))] for row in rows]
    return not numbers[0], sum(map(sum, numbers)), len(rows)


def _split(lines: list[str], separator: str) -> Grid:
    rows: list[list[Cell]] = []
    starts: list[int] = []
    reader, done = _reader(lines, separator), 0
    try:
        for row in reader:
            if reader.line_num > done + 1:
                _check_quotes(lines[done : reader.line_num], row, separator)
            if row and (row[0].strip(PADDING) or "".join(row).strip(PADDING)):
                rows.append(row)
                starts.append(done + 1)
            done = reader.line_num
    except csv.Error as error:
        raise InputError(
            f'A quotation mark (") on line {done + 1} is not closed, so the lines after it would '
            "be read as one cell. Close it or remove it."
        ) from error
    check_size(len(rows), max(map(len, rows), default=0))
    return Grid(rows, starts, separator)


def _check_quotes(lines: list[str], row: list[str], separator: str) -> None:
    """A row may span lines, but not because a stray quote or a ditto mark swallowed them."""
    list(_reader(lines, separator, strict=True))
    edges = (separator or "\n", "\n")
    ditto = any("\n" in cell and cell.startswith(edges) and cell.endswith(edges) for cell in row)
    # Swallowed lines are rows, each with its own separators; the lines of a remark are not.
    if ditto and all(line.count(separator) >= len(row) - 1 for line in lines if line.strip()):
        raise csv.Error
