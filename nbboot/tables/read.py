"""Read a table as people really save them."""

import os
from collections import Counter
from collections.abc import Iterable
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from nbboot.checks import limits
from nbboot.checks.arguments import find_column, one_of, several, whole
from nbboot.checks.processes import collector_paused
from nbboot.errors import InputError
from nbboot.tables.codes import blank_codes
from nbboot.tables.convert import Converter
from nbboot.tables.dates import ORDERS, looks_like_date
from nbboot.tables.grid import Cell, Column, Grid, as_text, quoted
from nbboot.tables.header import Body, find_body
from nbboot.tables.numbers import MARKS
from nbboot.tables.spellings import is_number, spelling_matters
from nbboot.tables.text import read_text, unpack
from nbboot.tables.totals import find_totals
from nbboot.tables.typed import FORMATS, read_typed
from nbboot.tables.workbook import SIGNATURES, read_workbook
from nbboot.words.notes import note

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
    """Read a CSV, Excel, SPSS, Stata, SAS or Parquet file, and say what was assumed.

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
        what was assumed or left out. `attrs["reading"]` says how each column was spelt, so that
        a model validated on this table reads later ones in the same way.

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
    file = TableFile(path, decimal, date_order, sheet, header_row)
    return file.read(columns, time, text, keep_codes=keep_codes)


class TableFile:
    """A file's table, whose columns are found once and can then be read for several purposes."""

    @collector_paused()
    def __init__(
        self,
        path: Source,
        decimal: str | None = None,
        date_order: str | None = None,
        sheet: str | int | None = None,
        header_row: int | None = None,
    ) -> None:
        self.grid, self.body = _read_grid(path, sheet, header_row)
        self.repeated = [n for n, count in Counter(self.body.names).items() if n and count > 1]
        self._cells = self.grid.columns(self.body.rows, len(self.body.names))
        self.grid.rows.clear()  # the columns hold the same cells in far fewer lists
        columns, empty = _columns(self.grid, self.body, self._cells)
        self.columns = [column for column in columns if column.name not in self.repeated]
        self.empty = [name for name in empty if name not in self.repeated]
        self.names = [*(column.name for column in self.columns), *self.empty, *self.repeated]
        settled = self.grid.separator, decimal, date_order
        self._converter = partial(
            Converter, self.columns, *settled, categories=self.grid.categories
        )

    def read(
        self,
        columns: Iterable[str] | None = None,
        time: str | None = None,
        text: Iterable[str] = (),
        *,
        labels: Iterable[str] = (),
        keep_codes: bool = False,
    ) -> pd.DataFrame:
        """As `read_table`. Rows that were left out as sums are listed in `attrs["totals"]`.

        `labels` are columns such as classes, which keep their text only where it says more than
        numbers or dates would. So classes 2 and 10 stay in that order, and 1.1 and 1.10 apart.
        """
        used = set(self.names) if columns is None else self._find("columns", columns)
        timed = self._find("time", [] if time is None else [time])
        text, labels = self._find("text", text), self._find("text", labels)
        used |= timed | text | labels
        self.refuse_repeated(used, "or name only the other columns with columns (--inputs)")
        converter = self._converter(used, (text | labels) - timed, *timed)
        frame, notes = converter.frame(), [*self.grid.notes, *converter.notes]
        reading = converter.reading(frame)
        if self.repeated:
            notes.append(note("repeated_names", columns=self.repeated))
        if totals := find_totals(frame):
            places = self.grid.places([self.body.rows[row] for row in totals])
            notes.append(note("totals", places=places))
            frame = frame.drop(index=totals).reset_index(drop=True)
            frame.attrs["totals"] = totals
        kept = {name for name in labels if _needs_text(frame[name])}
        if kept != labels:
            return self.read(used - set(self.empty), time, text | kept, keep_codes=keep_codes)
        blanked = {} if keep_codes else blank_codes(frame, used, notes)
        for name, spelling in reading["columns"].items():
            spelling.update(self.grid.declared.get(name, {}) | spelling)
            if name in blanked:
                spelling["codes"] = sorted({*blanked[name], *spelling.get("codes", ())})
        reading["keep_codes"], reading.table = keep_codes, frame.copy()
        frame.attrs.update(notes=notes, reading=reading)
        return frame

    def refuse_repeated(self, used: Iterable[str], otherwise: str) -> None:
        for name in sorted(set(used).intersection(self.repeated)):
            places = [str(place) for place, own in enumerate(self.body.names, 1) if own == name]
            raise InputError(
                f"Two columns are named {quoted(name)}: numbers {' and '.join(places[:2])}. "
                f"Rename one in the file, {otherwise}."
            )

    def cells(self) -> pd.DataFrame:
        """Every column as it is written. The rows are those of `read`, with its totals."""
        names, cells = [], []
        for number, (name, own) in enumerate(zip_longest(self.body.names, self._cells), 1):
            texts: Any = own
            if self.grid.separator is None:  # only such a file has cells that are not text
                texts = [cell if isinstance(cell, str) else as_text(cell) for cell in own]
            if name or any(texts):  # spare separators at the ends of lines make no column
                names.append(name or _free_name(number, self.body.names))
                cells.append(np.array(texts, dtype=object))
        return pd.DataFrame(dict(enumerate(cells)), dtype=object).set_axis(names, axis=1)

    def with_points(
        self, used: set[str], text: set[str], settled: dict[str, str]
    ) -> tuple[pd.DataFrame, list[str]]:
        """The `cells` with decimal points, and a note on each column that is left in doubt."""
        converter, cells = self._converter(used, text), self.cells()
        for name, column in converter.with_points(settled).items():
            cells[name] = column
        return cells, converter.notes

    def _find(self, argument: str, wanted: Iterable[str]) -> set[str]:
        found = {str(find_column(argument, name, self.names)) for name in several(wanted)}
        for name in found.intersection(self.empty):
            raise InputError(f"Column {name!r} has no values. Fill it in, or choose another.")
        return found


def _read_grid(path: Source, sheet: str | int | None, header_row: int | None) -> tuple[Grid, Body]:
    raw, name = _read_bytes(path)
    if raw.startswith(SIGNATURES):
        grid = read_workbook(raw, name, sheet)
    elif sheet is not None:
        raise InputError(f"sheet={sheet!r} only applies to a workbook. Leave it out for {name}.")
    elif typed := FORMATS.match(raw):
        if header_row is not None:
            raise InputError(f"{name} declares its column names. Leave header_row out.")
        grid = read_typed(raw, name, str(typed.lastgroup))
        if len(grid.rows) < 2:
            raise InputError(f"{name} has no rows of data. Export the table again.")
        return grid, Body(list(map(str, grid.rows[0])), list(range(1, len(grid.rows))))
    else:
        grid = read_text(raw or b"\n", name)  # the decoder logs a complaint about no bytes at all
    grid = unpack(grid)
    if not grid.rows:
        raise InputError(f"{name} is empty. Export the table again.")
    return grid, find_body(grid, header_row)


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


def _columns(grid: Grid, body: Body, cells: list[list[Cell]]) -> tuple[list[Column], list[str]]:
    """The columns that hold data, and the names of those that hold none."""
    lines = np.array(grid.lines)[body.rows]
    found, empty = [], []
    for number, (name, own) in enumerate(zip_longest(body.names, cells), 1):
        column = Column.of(name or _free_name(number, body.names), own, lines, grid.unit)
        if column.missing.all():
            empty += [column.name] if name else []
        elif name:
            found.append(column)
        elif reason := _why_not_data(column, first=not found):
            grid.notes.append(note(reason, number=number))
        else:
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


def _free_name(number: int, taken: list[str]) -> str:
    name = f"column {number}"
    while name in taken:
        name += "_"
    return name


def _needs_text(column: pd.Series) -> bool:
    texts = [str(label) for label in column.dropna().unique()]
    if all(map(is_number, texts)):
        return spelling_matters(texts)
    return not all(map(looks_like_date, texts))
