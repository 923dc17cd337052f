"""Predictions beside their table, as a CSV that is safe to open in a spreadsheet."""

import csv
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from nbboot.errors import InputError
from nbboot.options import demos
from nbboot.report.destination import spare
from nbboot.results.files import ANYONE, Readers, check_destination, replacing

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?%?", re.ASCII)
_FORMULA_STARTS = ("=", "+", "-", "@")
# Some spreadsheets also part cells at a semicolon or a tab, unless it is within quotes.
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')
_OUR_LAST_COLUMNS = ["lower", "upper", "extrapolated"]


def beside_table(cells: pd.DataFrame, predictions: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Every cell and then the predictions, as text; and a note on each column that had to yield."""
    names, notes = list(map(str, cells.columns)), []
    for place, name in enumerate(names):
        if name.casefold() in predictions.columns:
            while names[place] == name or names.count(names[place]) > 1:
                names[place] += "_table"
            notes.append(f"The table's own column {name!r} is written as {names[place]!r}.")
    added = predictions.astype(str).reindex(cells.index, fill_value="")
    return pd.concat([cells.set_axis(names, axis=1), added], axis=1), notes


def as_csv(table: pd.DataFrame) -> bytes:
    rows: list[Iterable[str]] = [table.columns, *table.itertuples(index=False, name=None)]
    text = "".join(",".join(map(_cell, row)) + "\n" for row in rows)
    # Without the mark, Excel would take other letters for those of its own code page.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace")


def _cell(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    start = unicodedata.normalize("NFKC", text.lstrip()[:1])
    acts = text.startswith(("\t", "\r", "\n")) or start.startswith(_FORMULA_STARTS)
    if acts and not _NUMBER.fullmatch(text.strip(" ")):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text


def sheet_path(output: str | None, table: str, result: str) -> Path:
    """Where the predictions go, once it is clear that they replace nothing but earlier ones."""
    usual = f"{Path(table.removeprefix(demos.PREFIX)).stem}-predictions.csv"
    path = Path(output or usual).expanduser()
    if path.is_dir() or str(output).endswith("/"):
        path /= usual
    spare([path], [table, result], "output")
    if path.suffix.lower() != ".csv":
        raise InputError(f"output={output!r} is not a name for a CSV. Give one that ends in .csv.")
    check_destination(path, "output")
    if path.exists() and path.stat().st_size and not _holds_predictions(path):
        raise InputError(
            f"output={str(path)!r} already exists, and does not hold nbboot's predictions. "
            "Give another name, or move that file."
        )
    return path


def _holds_predictions(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            return next(csv.reader(file), [])[-3:] == _OUR_LAST_COLUMNS
        except csv.Error:
            return False


def write_sheet(sheet: pd.DataFrame, path: Path, table: str) -> None:
    """It holds the rows, so it is no more open than the table."""
    readers = ANYONE if table.startswith(demos.PREFIX) else Readers.of(Path(table), path)
    with replacing(path, readers) as draft:
        draft.write_bytes(as_csv(sheet))
