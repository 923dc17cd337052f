"""Read a table as people really save them."""

import os
from collections.abc import Collection, Iterable
from itertools import zip_longest
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from nbboot.checks import limits
from nbboot.checks.arguments import find_column, one_of, whole
from nbboot.checks.columns import likely_codes
from nbboot.errors import InputError
from nbboot.tables.column import Column
from nbboot.tables.convert import Choices, Converter
from nbboot.tables.dates import ORDERS
from nbboot.tables.grid import Grid, as_text
from nbboot.tables.header import Body, find_body
from nbboot.tables.numbers import MARKS
from nbboot.tables.text import read_text, unpack
from nbboot.tables.totals import find_totals
from nbboot.tables.workbook import SIGNATURES, read_workbook
from nbboot.words.notes import note


def blank_codes(frame: pd.DataFrame, used: Collection[str], notes: list[str]) -> None:
    """Empty the codes in `frame`. One that is repeated in any column counts in every column."""
    numbers = {
        str(name): column.to_numpy(dtype=float, na_value=np.nan)
        for name, column in frame.select_dtypes("number", exclude="timedelta").items()
    }
    likely = {name: likely_codes(values) for name, values in numbers.items()}
    repeated = {
        code
        for name, codes in likely.items()
        for code in codes
        if np.count_nonzero(numbers[name] == code) > 1
    }
    for name, own in likely.items():
        codes = sorted({*own, *(code for code in repeated if _lies_below(code, numbers[name]))})
        if not repeated.isdisjoint(codes):
            coded = np.isin(numbers[name], codes)
            frame[name] = frame[name].mask(coded)
            if name in used:
                notes.append(code_note(name, codes, coded))
        elif codes and name in used:
            notes.append(note("lone_code", column=name))


def code_note(column: str, codes: list[float], coded: np.ndarray) -> str:
    written, count = [f"{code:.10g}" for code in codes], int(coded.sum())
    return note("missing_code", column=column, codes=written, count=count, rows=len(coded))


def _lies_below(code: float, values: np.ndarray) -> bool:
    """Whether a negative code, known from another column, stands well below this one's values."""
    rest = values[values != code]
    return bool(code < 0 and len(rest) < len(values) and not (rest < code / 2).any())


Source = str | os.PathLike[str] | IO[bytes]


def read_table(
    path: Source,
    *,
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    columns: Iterable[str] | None = None,
    time: str | None = None,
    text: Iterable[str] = (),
    keep_codes: bool = False,
) -> pd.DataFrame:
    """Read a CSV, TSV or Excel file as people save it, and say what was assumed.

    The separator, the header, the decimal mark and the order of dates are found from the content.
    Where the file leaves one in doubt, the error names the argument that settles it.

    Parameters
    ----------
    path : str, path or file
        A path, or a file opened in binary mode.
    decimal : {".", ","}, optional
        The decimal mark, for a file that does not show which it uses.
    date_order : {"dmy", "mdy"}, optional
        Whether the day or the month comes first, for a file that does not show it.
    sheet : str or int, optional
        A workbook's sheet, by name or counted from 1. By default, the first that holds a table.
    header_row : int, optional
        The line that holds the column names, counted from 1.
    columns : list of str, optional
        The columns in use; by default all. Any other is left as text where it cannot be read.
    time : str, optional
        A column that must hold dates or numbers.
    text : list of str, optional
        Columns to read as labels, such as groups, so that `1.1` and `1.10` stay apart.
    keep_codes : bool, default False
        Keep a repeated code far outside the rest of its column, such as -999, as a number.
        By default it is read as missing.

    Returns
    -------
    pandas.DataFrame
        The rows of data, with NaN for what is missing. `attrs["notes"]` lists, in sentences,
        what was assumed or left out.

    Raises
    ------
    InputError
        If the file cannot be read, or could be read in two ways.

    Examples
    --------
    >>> import io
    >>> import nbboot
    >>> file = io.BytesIO(b"plot;mass\\n1.1;2,5\\n1.10;-999\\n1.2;3,5\\n1.2;-999\\n")
    >>> table = nbboot.read_table(file, text=["plot"])
    >>> table["plot"].tolist()
    ['1.1', '1.10', '1.2', '1.2']
    >>> table["mass"].tolist()
    [2.5, nan, 3.5, nan]
    >>> table.attrs["notes"][0]
    'Numbers were read with a decimal comma, and any point as thousands.'
    """
    if decimal is not None:
        one_of("decimal", decimal, MARKS)
    if date_order is not None:
        one_of("date_order", date_order, ORDERS)
    if header_row is not None:
        whole("header_row", header_row)
    grid = _read_grid(path, sheet)
    body = find_body(grid, header_row)
    found, empty = _columns(grid, body)
    names = [column.name for column in found]

    def listed(argument: str, wanted: Iterable[str]) -> set[str]:
        wanted = [wanted] if isinstance(wanted, str) else wanted
        return {_find(argument, name, names, empty) for name in wanted}

    used = listed("columns", names if columns is None else columns)
    time = None if time is None else _find("time", time, names, empty)
    timed, labels = {time} if time else set(), listed("text", text)
    choices = Choices(decimal, date_order, used | timed | labels, labels - timed, time)
    frame = Converter(grid, found, choices).frame()
    if totals := find_totals(frame):
        places = grid.places([body.rows[row] for row in totals])
        grid.notes.append(note("totals", places=places))
        frame = frame.drop(index=totals).reset_index(drop=True)
    if not keep_codes:
        blank_codes(frame, choices.used, grid.notes)
    frame.attrs["notes"] = grid.notes
    if totals:
        frame.attrs["totals"] = totals
    return frame


def read_cells(path: Source, sheet: str | int | None, header_row: int | None) -> pd.DataFrame:
    """The table's cells as they are written, with every column.

    Its rows are those of `read_table`, and the sums at that one's `attrs["totals"]`.
    """
    grid = _read_grid(path, sheet)
    body = find_body(grid, header_row)
    names, *rows = zip(
        *zip_longest(body.names, *(grid.rows[row] for row in body.rows), fillvalue=""), strict=True
    )
    cells = [[cell if isinstance(cell, str) else as_text(cell) for cell in row] for row in rows]
    header = [name or f"column {number}" for number, name in enumerate(names, 1)]
    frame = pd.DataFrame(cells, columns=header, dtype=object)
    # Spare separators at the ends of lines make no column.
    return frame.loc[:, [bool(name) or any(frame.iloc[:, i]) for i, name in enumerate(names)]]


def read_with_points(
    path: Source, sheet: str | int | None, header_row: int | None, choices: Choices
) -> tuple[dict[str, pd.Series], list[str]]:
    """Columns to put in the place of `read_cells`' own, in a file that has decimal points."""
    grid = _read_grid(path, sheet)
    return Converter(grid, _columns(grid, find_body(grid, header_row))[0], choices).with_points()


def _read_grid(path: Source, sheet: str | int | None) -> Grid:
    raw, name = _read_bytes(path)
    if raw.startswith(SIGNATURES):
        grid = read_workbook(raw, name, sheet)
    elif sheet is not None:
        raise InputError(f"sheet={sheet!r} only applies to a workbook. Leave it out for {name}.")
    else:
        grid = read_text(raw or b"\n", name)  # the decoder logs a complaint about no bytes at all
    grid = unpack(grid)
    if not grid.rows:
        raise InputError(f"{name} is empty. Export the table again.")
    return grid


def _read_bytes(path: Source) -> tuple[bytes, str]:
    """The content, and what to call the file in a message."""
    if isinstance(path, str | os.PathLike):
        file, name = Path(path).expanduser(), repr(os.fspath(path))
        try:
            _check_bytes(file.stat().st_size, name)
            with file.open("rb") as opened:
                return _read_bytes(opened)[0], name
        except OSError as error:
            raise InputError(
                f"{name} cannot be read ({error.strerror}). Check the path."
            ) from error
    raw = path.read(limits.MAX_FILE_BYTES + 1) if hasattr(path, "read") else None
    if not isinstance(raw, bytes):
        raise InputError(
            f"path is a {type(path).__name__}. Give a file's path, or a file opened with mode 'rb'."
        )
    name = repr(path.name) if isinstance(getattr(path, "name", None), str) else "The file"
    _check_bytes(len(raw), name)
    return raw, name


def _check_bytes(size: int, name: str) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise InputError(
            f"{name} is over {limits.MAX_FILE_BYTES / 1e6:,.0f} MB, which is the limit. "
            "Give fewer rows or columns."
        )


def _columns(grid: Grid, body: Body) -> tuple[list[Column], list[str]]:
    """The columns that hold data, and the names of those that hold none."""
    lines = np.array(grid.lines)[body.rows]
    cells = zip_longest(body.names, *(grid.rows[row] for row in body.rows), fillvalue="")
    found, empty = [], []
    for number, (name, *rest) in enumerate(cells, 1):
        column = Column.of(str(name) or f"column {number}", rest, lines, grid.unit)
        if column.missing.all():
            empty += [column.name] if name else []
        elif name:
            found.append(column)
        elif reason := _why_not_data(column, first=not found):
            grid.notes.append(note(reason, number=number))
        else:
            while column.name in body.names:
                column.name += "_"
            grid.notes.append(note("unnamed", number=number, column=column.name))
            found.append(column)
    if not found:
        raise InputError("The table has column names but no values. Export it again.")
    if empty:
        grid.notes.append(note("empty_columns", columns=empty))
    return found, empty


def _why_not_data(column: Column, first: bool) -> str | None:
    if column.missing[column.codes].mean() > 0.5:
        return "unnamed_remarks"
    if first and len(column.values) == len(column.codes):  # the index that pandas and R write
        texts = [as_text(value) for value in column.values]
        if all(text.isdecimal() for text in texts) or all(text[:1].isalpha() for text in texts):
            return "unnamed_row_labels"
    return None


def _find(argument: str, name: str, names: list[str], empty: list[str]) -> str:
    found = str(find_column(argument, name, [*names, *empty]))
    if found in empty:
        raise InputError(f"Column {found!r} has no values. Fill it in, or choose another.")
    return found
