"""The record of how a file spelt its columns, which a result stores for every later table."""

from typing import Any, Self, TypedDict

import pandas as pd

SAME_CELLS = 100


class Spelling(TypedDict, total=False):
    """One column's part of the record. What does not apply is left out."""

    kind: str  # "number", "date", "duration" or "label"
    unit: str
    fractions: bool  # a workbook held 0.3 for what was read as 30%
    changed: bool  # the numbers were rescaled or replaced after they were read in that unit
    decimal: str
    date_order: str
    date_form: str  # the mark between a date's parts and the digits of its year, as in "/4"
    shown: bool  # its own cells prove the mark or the order
    assumed: bool  # some cell needs one, and it came from elsewhere in the file
    codes: list[float]  # taken for missing, by their look or by their label
    missing: list[list[Any]]  # the ranges that the file declares missing
    labels: list[list[Any]]  # each code with its value label


class Reading(dict[str, Any]):
    """JSON: the file's `decimal`, `date_order` and `keep_codes`, and a `Spelling` for `columns`.

    Its attributes are never stored. `written` leads from the values of each column whose spelling
    was assumed back to the cells, so that a model can read those in its own way. `table` is what
    was read.
    """

    written: dict[str, pd.Series]
    table: pd.DataFrame

    def of(self, derived: pd.DataFrame | pd.Series) -> "Reading":
        """The record of a table that pandas made from the one read, and gave the same `attrs`."""
        frame = pd.DataFrame(derived)
        frame = frame.loc[:, ~frame.columns.duplicated(keep=False)]
        names = {name: name for name in self.table} | self._renamed(frame)
        now = Reading(self, columns={})
        now.written = {new: self.written[old] for old, new in names.items() if old in self.written}
        for old, new in names.items():
            spelling = now["columns"][new] = dict(self["columns"][old])
            if "unit" in spelling and new in frame and _is_changed(self.table[old], frame[new]):
                spelling["changed"] = True
        return now

    def _renamed(self, frame: pd.DataFrame) -> dict[str, str]:
        """A new column that starts with the cells of one that is gone has only a new name."""
        gone = [name for name in self.table if name not in frame]
        new = [name for name in frame if isinstance(name, str) and name not in self.table]
        is_aligned = frame.index.dtype.kind == "i" and frame.index.isin(self.table.index).all()
        if not (gone and new and is_aligned):
            return {}
        head = frame[new].head(SAME_CELLS)
        before = self.table.loc[head.index.tolist(), gone]
        starts = {repr(cells.tolist()): str(name) for name, cells in before.items()}
        found = {str(name): repr(cells.tolist()) for name, cells in head.items()}
        return {starts[start]: name for name, start in found.items() if start in starts}

    def __deepcopy__(self, memo: Any) -> Self:
        """pandas copies a table's `attrs` for every column that is taken from it."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """As a plain dict, so that a pickled table opens where nbboot is not installed."""
        return dict, (dict(self),)


def _is_changed(read: pd.Series, now: pd.Series) -> bool:
    """Choosing rows, adding some or filling gaps changes nothing. Zero is zero on any scale."""
    read, now = (cells.dropna()[lambda one: one.astype(object) != 0] for cells in (read, now))
    return bool(now.isin(read).mean() <= 0.5 and not read.isin(now).all())
