"""Predictions and a page's tables, as CSV that is safe to open in a spreadsheet."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
from babel.numbers import get_decimal_symbol, get_group_symbol

from nbboot.errors import InputError
from nbboot.report.destination import output_path, row_readers, spare
from nbboot.results.files import check_destination, replacing
from nbboot.words.language import current
from nbboot.words.notes import note

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?%?", re.ASCII)
_FORMULA_STARTS = ("=", "+", "-", "@")
# Excel takes a file that starts with a bare ID for another format, SYLK.
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]|^ID')
_AFTER_BREAK = {",": re.compile(r"(?<=[;\t\r\n])"), ";": re.compile(r"(?<=[,\t\r\n])")}


def beside_table(cells: pd.DataFrame, predictions: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Every cell and then the predictions, as text; and a note on each column that had to yield."""
    names = list(map(str, cells.columns))
    notes: list[str] = []
    for place, name in enumerate(names):
        if name.casefold() in map(str.casefold, predictions.columns):
            while names[place] == name or names.count(names[place]) > 1:
                names[place] += "_table"
            notes.append(note("renamed", column=name, name=names[place]))
    added = predictions.astype(str).reindex(cells.index, fill_value="")
    return pd.concat([cells.set_axis(names, axis=1), added], axis=1), notes


def table_as_csv(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> bytes:
    """A table of the page. Where the comma is the decimal mark, spreadsheets expect semicolons."""
    cells = [[name, *map(_figures, figures)] for name, *figures in rows]
    separator = ";" if get_decimal_symbol(current().locale) == "," else ","
    return as_csv(pd.DataFrame(cells, columns=list(columns)).fillna(""), separator)


def _figures(text: str) -> str:
    """A lone number loses its grouping. Others get true minus signs, which start no formula."""
    group, decimal = get_group_symbol(current().locale), get_decimal_symbol(current().locale)
    grouped = rf"-?[1-9]\d{{0,2}}({re.escape(group)}\d{{3}})+({re.escape(decimal)}\d+)?"
    if re.fullmatch(grouped, text):
        return text.replace(group, "")
    if _NUMBER.fullmatch(text):
        return text
    return re.sub(r"(?<![^\s(])-(?=\d)", "\N{MINUS SIGN}", text)


def as_csv(table: pd.DataFrame, separator: str = ",") -> bytes:
    rows: list[Iterable[str]] = [table.columns, *table.itertuples(index=False, name=None)]
    text = "".join(separator.join(_cell(text, separator) for text in row) + "\n" for row in rows)
    # Without the mark, Excel would take other letters for those of its own code page.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace")


def _cell(text: str, separator: str) -> str:
    """An apostrophe keeps a spreadsheet from running what follows it as a formula.

    One that expects another separator does not see our quotes, and so starts a new cell after each
    of those, and after a line break.
    """
    first, *later = _AFTER_BREAK[separator].split(text)
    is_number = _NUMBER.fullmatch(text.strip(" "))
    if text.startswith(("\t", "\r", "\n")) or (_acts(first) and not is_number):
        first = f"'{first}"
    text = "".join([first, *(f"'{piece}" if _acts(piece) else piece for piece in later)])
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text


def _acts(text: str) -> bool:
    start = re.sub(r'^[\s"]+', "", text)[:1]
    return unicodedata.normalize("NFKC", start).startswith(_FORMULA_STARTS)


def sheet_path(output: str | None, table: str, result: str) -> Path:
    """Where the predictions go, once it is clear that they replace nothing but earlier ones."""
    path = output_path(output, table, "predictions.csv")
    spare([path], [table, result], "output")
    if path.suffix.lower() != ".csv":
        raise InputError(f"output={output!r} is not a name for a CSV. Give one that ends in .csv.")
    _check_unedited(path)
    return path


def _check_unedited(path: Path) -> None:
    check_destination(path, "output")
    if not path.exists() or not (content := path.read_bytes()):
        return
    record = _record_of(path)
    if not record.is_file() or record.read_bytes() != _digest(content):
        raise InputError(
            f"output={str(path)!r} already exists, and nbboot did not write it, or it was edited "
            "since. Give another name, or move that file."
        )


def _record_of(path: Path) -> Path:
    """A CSV has no place for the digest of what was written, so a hidden file keeps it."""
    real = path.resolve()
    return real.with_name(f".{real.name}.nbboot")


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def write_sheet(sheet: pd.DataFrame, path: Path, table: str | None) -> None:
    content, readers = as_csv(sheet), row_readers(table, path)
    _check_unedited(path)  # again, since it may have been open in a spreadsheet meanwhile
    with replacing(_record_of(path), readers) as record, replacing(path, readers) as draft:
        draft.write_bytes(content)
        record.write_bytes(_digest(content))
