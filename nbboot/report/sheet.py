"""Predictions beside their table, in a CSV that replaces only an earlier one."""

import hashlib
from pathlib import Path

import pandas as pd

from nbboot.errors import InputError
from nbboot.report.destination import output_path, row_readers, spare
from nbboot.report.spreadsheet import as_csv
from nbboot.results.files import check_destination, replacing
from nbboot.words.notes import note


def beside_table(cells: pd.DataFrame, predictions: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Every cell and then the predictions, as text; and a note on each column that had to yield."""
    names = list(map(str, cells.columns))
    notes: list[str] = []
    for place, name in enumerate(names):
        if name.casefold() in map(str.casefold, predictions.columns):
            while names[place] == name or names.count(names[place]) > 1:
                names[place] += "_table"
            notes.append(note("renamed", column=name, name=names[place]))
    texts = {name: _as_text(column) for name, column in predictions.items()}
    added = pd.DataFrame(texts, predictions.index, dtype=object).reindex(cells.index, fill_value="")
    return pd.concat([cells.set_axis(names, axis=1), added], axis=1), notes


def _as_text(column: pd.Series) -> list[str]:
    """Python spells a float as pandas does, in half the time."""
    is_plain = column.dtype in (float, bool)
    return list(map(str, (column if is_plain else column.astype(str)).tolist()))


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
