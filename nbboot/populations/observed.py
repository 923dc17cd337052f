"""The data given to `bootstrap`, and the way from a resample back to the user's own type."""

import hashlib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks import limits
from nbboot.checks.columns import check_finite, holds_numbers
from nbboot.checks.limits import LARGEST
from nbboot.data.layout import as_frame, as_pandas
from nbboot.errors import InputError


@dataclass(frozen=True, eq=False)
class Drawn:
    """Resamples of equal length.

    rows:   (replicate, row) the observed row behind each drawn one
    values: (numeric column, replicate, row) new numbers; None keeps those of `rows`
    starts: where each group or block begins; None when rows are independent
    """

    rows: np.ndarray
    values: np.ndarray | None = None
    starts: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: slice) -> "Drawn":
        values = None if self.values is None else self.values[:, which]
        return Drawn(self.rows[which], values, self.starts)

    def select(self, places: np.ndarray) -> "Drawn":
        """Resamples made of the first one's rows at the (replicate, row) `places`."""
        values = None if self.values is None else self.values[:, 0, places]
        return Drawn(self.rows[0, places], values)

    def joined(self) -> "Drawn":
        """All the resamples as one long one."""
        values = None if self.values is None else self.values.reshape(len(self.values), 1, -1)
        return Drawn(self.rows.reshape(1, -1), values)


class Observed:
    """One checked sample. `numbers` is (numeric column, row), and `numeric` their positions."""

    def __init__(self, data: Any, argument: str = "data") -> None:
        data = pd.DataFrame(data) if isinstance(data, Mapping) else as_pandas(data, argument)
        self.frame = as_frame(data, argument)
        _check(self.frame, argument)
        self.is_frame = isinstance(data, pd.DataFrame)
        self.is_series = isinstance(data, pd.Series)
        self.is_pandas = self.is_frame or self.is_series
        self.is_vector = np.ndim(data) == 1
        self.label = getattr(data, "name", None) if self.is_series else None
        kinds = [_kind(column) for _, column in self.frame.items()]
        self.numeric = [place for place, kind in enumerate(kinds) if kind != "other"]
        # True and false have a mean, but beside measurements they are categories.
        self.measured = np.array(
            [kinds[place] == "number" or "number" not in kinds for place in self.numeric], bool
        )
        self.numbers = np.empty((len(self.numeric), len(self)))
        for values, place in zip(self.numbers, self.numeric, strict=True):
            values[:] = self.frame.iloc[:, place].to_numpy(dtype=float)
            _check_size(_describe(self.frame, place, argument), values)
        self.array = np.empty(0) if self.is_pandas else self.frame.to_numpy()
        if self.array.dtype == object and len(self.numeric) == len(kinds):
            self.array = self.numbers.T

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def all_numeric(self) -> bool:
        return len(self.numeric) == len(self.frame.columns)

    def names(self) -> list[Hashable]:
        """The numeric columns' names; positions for a plain matrix."""
        return [self.frame.columns[place] if self.is_pandas else place for place in self.numeric]

    def like(self, frame: pd.DataFrame, as_vector: bool) -> "Observed":
        """`frame` as a sample of the type that the user passed: pandas, or a plain array."""
        if not self.is_pandas:
            return Observed(frame.to_numpy()[:, 0] if as_vector else frame.to_numpy())
        name = self.label if self.is_series else frame.columns[0]
        return Observed(frame.iloc[:, 0].rename(name) if as_vector else frame)

    def whole(self, copies: int = 1) -> Drawn:
        return Drawn(np.tile(np.arange(len(self)), (1, copies)))

    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr(list(self.frame.columns)).encode() + self.numbers.tobytes())
        if not self.all_numeric:
            others = self.frame.drop(columns=self.frame.columns[self.numeric])
            digest.update(repr(others.astype(str).to_numpy().tolist()).encode())
        return digest.hexdigest()

    def columns(self, drawn: Drawn, which: list[int]) -> np.ndarray:
        """A fresh (column, replicate, row) array of some numeric columns."""
        if drawn.values is not None:
            return drawn.values[which]
        numbers = self.numbers if len(which) == len(self.numbers) else self.numbers[which]
        return numbers.take(drawn.rows, axis=1)

    def stacked(self, drawn: Drawn) -> np.ndarray:
        """(replicate, row) for a vector and (replicate, row, column) for a table; fresh."""
        if drawn.values is not None and self.all_numeric:
            batch = np.moveaxis(drawn.values, 0, -1).copy()
        else:
            table = self.numbers.T if self.is_pandas else self.array
            batch = table.take(drawn.rows, axis=0)
            if drawn.values is not None:
                batch[..., self.numeric] = np.moveaxis(drawn.values, 0, -1)
        return batch[..., 0] if self.is_vector else batch

    def each(self, drawn: Drawn) -> Any:
        """Each resample in the type that the user passed, indexed from 0."""
        if not self.is_pandas:
            return self.stacked(drawn)
        return (self._pandas(drawn, replicate) for replicate in range(len(drawn)))

    def _pandas(self, drawn: Drawn, replicate: int) -> Any:
        rows = drawn.rows[replicate]
        new = None if drawn.values is None else drawn.values[:, replicate]
        if self.is_series:
            values = self.frame.iloc[:, 0].array.take(rows) if new is None else new[0].copy()
            return pd.Series(values, name=self.label, copy=False)
        frame = self.frame.take(rows)
        frame.index = pd.RangeIndex(len(rows))
        if new is not None:
            for column in np.flatnonzero((new != self.numbers[:, rows]).any(axis=1)):
                frame.isetitem(self.numeric[column], new[column].copy())
        return frame


def _kind(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "other"
    if holds_numbers(column):
        return "number"
    return "flag" if pd.api.types.infer_dtype(column) == "boolean" else "other"


def _describe(frame: pd.DataFrame, place: int, argument: str) -> str:
    return argument if frame.shape[1] == 1 else f"Column {frame.columns[place]!r} of {argument}"


def _check(frame: pd.DataFrame, argument: str) -> None:
    rows, columns = frame.shape
    if rows < 2 or not columns:
        raise InputError(
            f"{argument} has too few values ({rows} by {columns}). Give at least 2 rows."
        )
    if rows > limits.MAX_ROWS or columns > limits.MAX_COLUMNS:
        raise InputError(
            f"{argument} is {rows:,} by {columns:,}; the limit is {limits.MAX_ROWS:,} rows and "
            f"{limits.MAX_COLUMNS:,} columns. Give a part of it."
        )
    gaps = np.argwhere(pd.isna(frame.to_numpy()))
    if len(gaps):
        row, place = gaps[0]
        raise InputError(
            f"{_describe(frame, place, argument)} is missing (NaN) in row {row + 1}. Fill in or "
            "drop the missing values first, for instance with dropna()."
        )


def _check_size(what: str, values: np.ndarray) -> None:
    check_finite(what, values, np.arange(len(values)))
    if 0 < np.ptp(values) < 1 / LARGEST:
        raise InputError(f"{what} varies by less than {1 / LARGEST:g}. Rescale it.")
