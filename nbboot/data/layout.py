"""Inputs as one float matrix, the way back to the user's table, and that layout as JSON."""

import datetime
import re
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import astuple, dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.arguments import find_column
from nbboot.checks.columns import blurred_value, holds_numbers, sorted_values
from nbboot.data.cycles import Cycle, parts_of, supported_cycles
from nbboot.errors import InputError

UNSEEN = -1.0
DAY = pd.Timedelta(days=1)
# A fit of classes marks an input's gaps only if it has this many. Fewer are often all of one class.
LEAST_GAPS, NEVER_MARKED = 8, sys.maxsize


def as_pandas(table: Any, argument: str = "X") -> Any:
    """A polars or Arrow table or column as its pandas equal; anything else as it is."""
    library = type(table).__module__.partition(".")[0]
    if library == "pyarrow" and hasattr(table, "to_pandas"):
        return table.to_pandas()
    if library != "polars":
        return table
    if hasattr(table, "collect"):
        raise InputError(f"{argument} is a lazy table. Give {argument}.collect().")
    if hasattr(table, "get_columns"):
        return pd.DataFrame({column.name: _from_polars(column) for column in table.get_columns()})
    return _from_polars(table) if hasattr(table, "to_numpy") else table


def has_names(table: Any) -> bool:
    """Whether its columns go by name, not by position."""
    return isinstance(as_pandas(table), pd.DataFrame)


def as_categorical(column: pd.Series) -> pd.Series:
    """An Arrow dictionary as the categorical that it stands for; any other column as it is."""
    if not str(column.dtype).startswith("dictionary<"):
        return column
    return pd.Series(column.array.__arrow_array__().to_pandas(), name=column.name)


def _from_polars(column: Any) -> pd.Series:
    """By way of numpy, since polars' own `to_pandas` needs pyarrow."""
    kind, values = type(column.dtype).__name__, column.to_numpy()
    if values.ndim > 1:
        values = column.to_list()
    elif kind == "Enum":
        values = pd.Categorical(values, column.dtype.categories.to_list(), ordered=True)
    elif kind == "Categorical":
        values = pd.Categorical(values)
    elif zone := getattr(column.dtype, "time_zone", None):
        values = pd.DatetimeIndex(values, tz="UTC").tz_convert(zone)
    return pd.Series(values, name=column.name or None)


class CellError(InputError, TypeError):
    """A cell holds a list or the like, for which scikit-learn expects a TypeError."""


def as_frame(table: Any, argument: str = "X") -> pd.DataFrame:
    """`table` as a DataFrame indexed by position; a vector is one column."""
    table = as_pandas(table, argument)
    if isinstance(table, pd.Series):
        table = table.to_frame("x" if table.name is None else table.name)
    if isinstance(table, pd.DataFrame):
        repeated = [name for name, count in Counter(table.columns).items() if count > 1]
        if repeated:
            raise InputError(f"{argument} has two columns named {repeated[0]!r}. Rename one.")
        return table.reset_index(drop=True)
    if hasattr(table, "toarray"):
        raise InputError(f"{argument} is a sparse matrix. Give {argument}.toarray().")
    if isinstance(table, Mapping) or (isinstance(table, np.ndarray) and table.dtype.names):
        raise InputError(
            f"{argument} is a {type(table).__name__} of named columns. "
            f"Give pandas.DataFrame({argument})."
        )
    if isinstance(table, np.ma.MaskedArray):
        table = np.ma.filled(table.astype(float), np.nan)
    try:
        values = np.asarray(table)
    except ValueError as error:
        raise InputError(f"{argument} has rows of unequal length. Give a full table.") from error
    if values.dtype.kind == "U" and not isinstance(table, np.ndarray):
        values = np.asarray(table, dtype=object)  # numpy would turn a list's numbers into text
    if values.ndim not in (1, 2):
        raise InputError(
            f"{argument} is a {type(table).__name__} with {values.ndim} dimensions. "
            "Give a DataFrame, or an array with one row a case."
        )
    values = values[:, None] if values.ndim == 1 else values
    width = values.shape[1]
    return pd.DataFrame(values, columns=["x"] if width == 1 else [f"x{i}" for i in range(width)])


@dataclass(frozen=True)
class Input:
    """One input column. Categories are coded by position, dates as days since 1970, gaps as NaN."""

    name: Hashable
    dtype: Any
    categories: tuple[Any, ...] | None = None
    # It held no value at all, so nothing can be learnt from whatever it holds later.
    is_blank: bool = False
    # It is 1 where another input was empty, and 0 elsewhere.
    marks_gaps: bool = False
    # A value that it holds up to rounding error, and that error's size. It is coded exactly.
    blurred: tuple[float, float] | None = None
    # A fit marks its gaps from this many on. What was stored without the number marked any.
    least_gaps: int = 1
    # What a date gives beside its trend. The date that orders the rows gives these alone.
    cycles: tuple[Cycle, ...] = ()
    has_trend: bool = True
    # For a column that a cycle made, the place of its date.
    date_place: int | None = None
    # Labels of digits reach no model as numbers. What was stored without this let them.
    guards_digits: bool = False
    # The code of the category that the user set the others against, in the coefficients.
    reference: int | None = None

    @classmethod
    def learn(cls, column: pd.Series) -> "Input":
        item = cls._of_its_kind(as_categorical(column))
        item = replace(item, least_gaps=LEAST_GAPS, guards_digits=True)
        if not item.is_date:
            return item
        days = item.encode(column, by_the_clock=True)
        return replace(item, cycles=supported_cycles(item.local_days(days[~np.isnan(days)])))

    @classmethod
    def _of_its_kind(cls, column: pd.Series) -> "Input":
        if column.dtype.kind == "c":
            raise InputError(
                f"Complex data not supported: input {column.name!r} holds complex numbers. "
                "Give real ones."
            )
        if column.isna().all():
            return cls(column.name, np.dtype(float), is_blank=True)
        if column.dtype.kind in "mMiu":
            return cls(column.name, column.dtype)
        if holds_numbers(column):
            plain = cls(column.name, column.dtype)
            single = column.dtype.kind == "f" and column.dtype.itemsize == 4
            precision = np.float32 if single else np.float64
            return replace(plain, blurred=blurred_value(plain.encode(column), precision))
        if pd.api.types.infer_dtype(column, skipna=True) in ("date", "datetime", "period"):
            return cls(column.name, np.dtype("datetime64[ms]"))
        try:
            return cls(column.name, column.dtype, sorted_values(column))
        except TypeError as error:
            odd = next((cell for cell in column if not isinstance(cell, Hashable)), column.iloc[0])
            raise CellError(
                f"Input {column.name!r} holds values such as {odd!r}. Give one number or label a "
                "cell: each cell of the argument must be a string, a number or a date."
            ) from error

    @property
    def is_date(self) -> bool:
        return bool(self.dtype.kind == "M")

    @property
    def cycle_names(self) -> tuple[str, ...]:
        """Those of "weekday", "season" and "time_of_day" that it gives."""
        return tuple(cycle.name for cycle in self.cycles)

    def _days(self, column: pd.Series, by_the_clock: bool) -> np.ndarray:
        """`by_the_clock`, a stamp without a zone is in the input's; and if the input has none, a
        stamp with one is read as its own clock shows it. Otherwise no zone means UTC."""
        if pd.api.types.infer_dtype(column, skipna=True) == "period":
            column = pd.Series(pd.PeriodIndex(column).to_timestamp())
        zone = getattr(self.dtype, "tz", None)
        if by_the_clock:
            try:
                column = pd.Series(_in_zone(pd.DatetimeIndex(pd.to_datetime(column)), zone))
            except ValueError:  # pandas holds one offset a column, and these cells have several
                pd.to_datetime(column, utc=True)  # raises if the fault is another
                column = column.map(
                    lambda cell: _in_zone(pd.Timestamp(cell), zone), na_action="ignore"
                )
        since = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
        return np.asarray((since / DAY).to_numpy(dtype=float, na_value=np.nan))

    def local_days(self, days: np.ndarray) -> np.ndarray:
        """Coded dates as the clocks of the input's time zone show them."""
        if getattr(self.dtype, "tz", None) is None:
            return days
        clock = self.decode(days.ravel()).tz_localize(None)
        return np.asarray((clock - pd.Timestamp(0)) / DAY).reshape(days.shape)

    def along(self, cycle: str, days: np.ndarray) -> np.ndarray:
        """The part of this cycle in which each coded date lies."""
        return parts_of(cycle, self.local_days(days))

    def encode(self, column: pd.Series, by_the_clock: bool = False) -> np.ndarray:
        if self.is_blank or column.isna().all():
            return np.full(len(column), np.nan)
        if self.categories is not None:
            codes = pd.Index(self.categories, dtype=object).get_indexer(column.astype(object))
            return np.where(column.isna(), np.nan, codes)
        try:
            if self.is_date:
                return self._days(without_never(column), by_the_clock or bool(self.cycles))
            if column.dtype.kind == "m":
                column = column / DAY
            if column.dtype == object:
                column = column.mask(column.isna(), np.nan)
            values = np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
        except (TypeError, ValueError) as error:
            raise InputError(f"Input {self.name!r} must hold numbers ({error}).") from error
        if self.blurred is None:
            return values
        centre, tolerance = self.blurred
        return np.where(np.abs(values - centre) <= tolerance, centre, values)

    def decode(self, values: np.ndarray) -> Any:
        if self.categories is not None:
            gaps = np.isnan(values)
            codes = np.where(gaps, len(self.categories), values).astype(int)
            labels = np.fromiter([*self.categories, np.nan, "(unseen)"], dtype=object)[codes]
            if (values == UNSEEN).any() or (gaps.any() and self.dtype == np.dtype(bool)):
                return labels
            return pd.Series(labels, dtype=self.dtype)
        if self.dtype.kind in "mM":
            span = pd.to_timedelta(np.rint(values * 86_400_000), unit="ms")
            if not self.is_date:
                return span
            return (pd.Timestamp(0, tz="UTC") + span).tz_convert(getattr(self.dtype, "tz", None))
        if self.dtype.kind in "iu" and (values == np.rint(values)).all():
            return values.astype(np.int64)
        return values


def without_never(dates: pd.Series) -> pd.Series:
    """Databases write 9999-12-31 where there is no date."""
    if dates.dtype.kind == "M":
        return dates.mask(dates.dt.year == datetime.MAXYEAR)
    return dates.mask(dates.astype(str).str.startswith(str(datetime.date.max), na=False))


def _in_zone(stamps: Any, zone: Any) -> Any:
    if zone is None:
        return stamps.tz_localize(None)
    if stamps.tz is not None:
        return stamps
    summer = np.ones(len(stamps), dtype=bool) if isinstance(stamps, pd.Index) else True
    return stamps.tz_localize(zone, ambiguous=summer, nonexistent="shift_forward")


@dataclass(frozen=True)
class Layout:
    """The input columns, and whether they came as a DataFrame."""

    inputs: tuple[Input, ...]
    from_frame: bool

    @classmethod
    def learn(cls, frame: pd.DataFrame, from_frame: bool, time: Hashable = None) -> "Layout":
        """The column named `time` orders the rows, and gives only its cycles."""
        inputs = [Input.learn(column) for _, column in frame.items()]
        own = (replace(i, has_trend=time is None or i.name != time) for i in inputs)
        return cls(tuple(own), from_frame)

    @property
    def names(self) -> list[str]:
        return [str(column.name) for column in self.inputs]

    @property
    def numeric(self) -> np.ndarray:
        return np.array([column.categories is None for column in self.inputs], dtype=bool)

    @property
    def derived(self) -> np.ndarray:
        """Which inputs nbboot made of another: markers of gaps, and what a date's cycles give."""
        return np.array([i.marks_gaps or i.date_place is not None for i in self.inputs], dtype=bool)

    @property
    def least_gaps(self) -> np.ndarray:
        return np.array([item.least_gaps for item in self.inputs], dtype=int)

    def for_quantity(self, x: np.ndarray) -> "Layout":
        """That of a fit of a quantity to the rows `x`, which marks any gap. A marker costs it about
        one row, while a filled cell without one is an outlier that bends the whole fit."""
        least = self.least_gaps
        if np.isin(least, (1, NEVER_MARKED)).all() or not np.isnan(x).any():
            return self
        inputs = (
            i if i.least_gaps == NEVER_MARKED else replace(i, least_gaps=1) for i in self.inputs
        )
        return replace(self, inputs=tuple(inputs))

    @property
    def cyclic(self) -> np.ndarray:
        """Which inputs are dates that `with_calendar` has yet to take apart."""
        found = np.array([bool(item.cycles) for item in self.inputs], dtype=bool)
        return np.asarray(found | self.trendless & ~self.derived)

    @property
    def trendless(self) -> np.ndarray:
        return np.array([not item.has_trend for item in self.inputs], dtype=bool)

    def with_calendar(self) -> "Layout":
        """That of `add_calendar`'s columns. An empty date is marked once, by the date itself."""
        inputs = [
            replace(item, cycles=(), date_place=item.date_place if item.has_trend else place)
            for place, item in enumerate(self.inputs)
        ]
        for place, item in enumerate(self.inputs):
            for name, labels in (c for cycle in item.cycles for c in cycle.columns(str(item.name))):
                dtype = np.dtype(float if labels is None else object)
                while any(name == other.name for other in inputs):
                    name += "'"
                inputs.append(Input(name, dtype, labels, least_gaps=NEVER_MARKED, date_place=place))
        return replace(self, inputs=tuple(inputs))

    def add_calendar(self, x: np.ndarray) -> np.ndarray:
        """(..., input) `x`, and then the columns of its cycles. A date with no trend becomes 0."""
        columns = []
        for place in np.flatnonzero(self.cyclic):
            days = self.inputs[place].local_days(x[..., place])
            columns += [one for cycle in self.inputs[place].cycles for one in cycle.values(days)]
        x = self.trends(x)
        return np.concatenate([x, np.stack(columns, axis=-1)], axis=-1) if columns else x

    def trends(self, x: np.ndarray) -> np.ndarray:
        """(..., input) `x`, with 0 for a date that gives no trend."""
        return np.where(self.trendless, 0, x) if self.trendless.any() else x

    @property
    def sources(self) -> np.ndarray:
        """For each column of `one_hot`, the input that it comes from."""
        widths = [1 if item.categories is None else len(item.categories) for item in self.inputs]
        return np.repeat(np.arange(len(widths)), widths)

    def encode(self, table: Any, argument: str = "X") -> np.ndarray:
        """(rows, inputs) floats. Frames are matched by column name, arrays by position."""
        table = as_pandas(table, argument)
        frame = as_frame(table, argument)
        if self.from_frame and isinstance(table, pd.DataFrame):
            frame = frame[[find_column(argument, item.name, frame.columns) for item in self.inputs]]
        if frame.shape[1] != len(self.inputs):
            raise InputError(
                f"{argument} has {frame.shape[1]} columns and the model has {len(self.inputs)} "
                "inputs. Give one column for each input."
            )
        x = np.empty(frame.shape)
        for place, (_, column) in enumerate(frame.items()):
            x[:, place] = self.inputs[place].encode(column)
        return x

    def decode(self, x: np.ndarray) -> Any:
        """Coded rows in the form the user passed: a DataFrame with its dtypes, or an array."""
        if all(item.dtype.kind == "f" for item in self.inputs):
            names = [item.name for item in self.inputs]
            return pd.DataFrame(x, columns=names, copy=True) if self.from_frame else x.copy()
        if not self.from_frame and all(item.dtype.kind in "iu" for item in self.inputs):
            return self.inputs[0].decode(x.copy())
        frame = pd.DataFrame(
            {item.name: item.decode(x[:, i]) for i, item in enumerate(self.inputs)}
        )
        return frame if self.from_frame else frame.to_numpy()

    def one_hot(self, x: np.ndarray) -> np.ndarray:
        """(..., inputs) with each category widened to a 0/1 column a level.

        An unseen or empty category is 0 in all of them, and an empty number stays NaN.
        """
        if self.numeric.all():
            return x
        parts = [
            x[..., i, None]
            if item.categories is None
            else x[..., i, None] == np.arange(len(item.categories))
            for i, item in enumerate(self.inputs)
        ]
        return np.concatenate(parts, axis=-1, dtype=float)


_READERS: dict[str, Callable[[Any], Any]] = {
    "tuple": lambda parts: tuple(map(read_value, parts)),
    "interval": lambda parts: pd.Interval(*map(read_value, parts)),
    "timestamp": pd.Timestamp,
    "timedelta": pd.Timedelta,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "decimal": Decimal,
    "float": float,
}


def write_value(value: Any) -> Any:
    """A name, category or label. One of a type that is not known here becomes its text."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": str(value)}
    if value is None or type(value) in (str, bool, int, float):
        return value
    if isinstance(value, tuple):
        return {"tuple": list(map(write_value, value))}
    if isinstance(value, pd.Interval):
        return {"interval": list(map(write_value, (value.left, value.right, value.closed)))}
    plain = {
        "timestamp": datetime.datetime,
        "timedelta": datetime.timedelta,
        "date": datetime.date,
        "time": datetime.time,
        "decimal": Decimal,
    }
    return next(({tag: str(value)} for tag in plain if isinstance(value, plain[tag])), str(value))


def read_value(written: Any) -> Any:
    if not isinstance(written, dict):
        return written
    [(tag, parts)] = written.items()
    return _READERS[tag](parts)


def write_values(values: Any) -> list[Any] | None:
    return None if values is None else list(map(write_value, values))


def read_values(written: list[Any] | None) -> tuple[Any, ...] | None:
    return None if written is None else tuple(map(read_value, written))


def write_layout(layout: Layout) -> dict[str, Any]:
    return {"from_frame": layout.from_frame, "inputs": list(map(_write_input, layout.inputs))}


def read_layout(written: dict[str, Any]) -> Layout:
    return Layout(tuple(map(_read_input, written["inputs"])), bool(written["from_frame"]))


def _write_input(item: Input) -> dict[str, Any]:
    dtype: Any = str(item.dtype)
    if isinstance(item.dtype, pd.CategoricalDtype):
        dtype = {"categories": write_values(item.dtype.categories), "ordered": item.dtype.ordered}
    return {
        "name": write_value(item.name),
        "dtype": dtype,
        "categories": write_values(item.categories),
        "is_blank": item.is_blank,
        "blurred": item.blurred,
        "least_gaps": item.least_gaps,
        "cycles": list(map(astuple, item.cycles)),
        "has_trend": item.has_trend,
        "guards_digits": item.guards_digits,
        "reference": item.reference,
    }


def _read_input(written: dict[str, Any]) -> Input:
    blurred = written["blurred"] and (float(written["blurred"][0]), float(written["blurred"][1]))
    categories = read_values(written["categories"])
    return Input(
        read_value(written["name"]),
        _read_dtype(written["dtype"], categories),
        categories,
        is_blank=bool(written["is_blank"]),
        blurred=blurred,
        least_gaps=int(written.get("least_gaps", 1)),
        cycles=tuple(
            Cycle(n, tuple(slots), waves) for n, slots, waves in written.get("cycles", ())
        ),
        has_trend=bool(written.get("has_trend", True)),
        guards_digits=bool(written.get("guards_digits")),
        reference=written.get("reference"),
    )


def _read_dtype(written: Any, categories: tuple[Any, ...] | None) -> Any:
    if isinstance(written, dict):
        return pd.CategoricalDtype(read_values(written["categories"]), bool(written["ordered"]))
    # pandas does not read its own name for a time zone of dateutil's.
    name = re.sub(r"tzfile\('(?:.*zoneinfo/)?(.*)'\)", r"dateutil/\1", str(written))
    if name.startswith("dictionary<"):
        return pd.CategoricalDtype(categories)
    try:
        # pandas reads its own name for Arrow's text as another type.
        return pd.api.types.pandas_dtype("utf8[pyarrow]" if name == "string[pyarrow]" else name)
    except (TypeError, NotImplementedError, ImportError):  # it cannot be made from its name here
        kinds = {"date": "datetime64[ms]", "timestamp": "datetime64[ms]", "dur": "timedelta64[ms]"}
        return np.dtype(next((kinds[start] for start in kinds if name.startswith(start)), "object"))
