"""From what the user passed to a checked `Sample`."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from nbboot.checks import limits
from nbboot.checks.arguments import find_column, one_of
from nbboot.checks.columns import check_finite, check_one_target, holds_numbers, sorted_values
from nbboot.data.gaps import EMPTY
from nbboot.data.layout import Layout, as_frame, as_pandas
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.outcomes.base import Outcome
from nbboot.outcomes.choose import OUTCOMES, TASKS

MISSING = ("keep", "drop")
LEAST_TIMES = 4


def prepare(
    X: Any,
    y: Any,
    *,
    inputs: Any = None,
    missing: str = "drop",
    groups: Any = None,
    time: Any = None,
    task: str = "auto",
    positive: Any = None,
) -> Sample:
    """Check and code the data. An empty input is NaN, or with `missing="drop"` drops its row."""
    one_of("missing", missing, MISSING)
    one_of("task", task, TASKS)
    X = as_pandas(X)
    frame = as_frame(X)
    if y is None:
        raise InputError("y=None is not valid. Give the targets, or the name of their column.")
    if _names_columns(y, frame):
        check_one_target(len(y))
        (y,) = y
    given = {"y": y, "groups": groups, "time": time}
    side = {
        name: side_column(name, value, frame) for name, value in given.items() if value is not None
    }
    frame = _inputs(frame, inputs, {side[n].name: n for n in side if is_name(given[n])})
    _check_shape(frame)

    complete = ~np.any([column.isna().to_numpy() for column in side.values()], axis=0)
    if missing == "drop":
        complete &= frame.notna().all(axis=1).to_numpy()
    rows = np.flatnonzero(complete)
    _check_enough(frame if missing == "drop" else frame[[]], side, len(rows))
    if len(rows) < len(frame):
        frame = frame.iloc[rows]
        side = {name: column.iloc[rows] for name, column in side.items()}

    layout = Layout.learn(frame, isinstance(X, pd.DataFrame | pd.Series))
    x = layout.encode(frame)
    if np.isnan(x).all():
        raise InputError("Every input is empty in the rows that have a target. Give other inputs.")
    for name, values in zip(layout.names, x.T, strict=True):
        known = ~np.isnan(values)
        check_finite(f"Input {name!r}", values[known], rows[known])
    target, outcome = _code_target(side["y"], task, positive, rows)
    return Sample(
        x=x,
        y=target,
        layout=layout,
        rows=rows,
        target=str(side["y"].name),
        outcome=outcome,
        groups=_group_codes(side["groups"]) if "groups" in side else None,
        time=time_ranks(side["time"]) if "time" in side else None,
        rows_dropped=len(complete) - len(rows),
        reading=getattr(X, "attrs", {}).get("reading"),
    )


def _code_target(
    column: pd.Series, task: str, positive: Any, rows: np.ndarray
) -> tuple[np.ndarray, Outcome]:
    what = f"The target {column.name!r}"
    if holds_numbers(column):
        check_finite(what, column.to_numpy(dtype=float), rows)
    if column.nunique() == 1:
        raise InputError(
            f"{what} is constant (always {column.iloc[0]}), so there is nothing to predict. "
            "Choose another target."
        )
    if task == "auto":
        task = next(name for name, kind in OUTCOMES.items() if kind.suits(column))
    return OUTCOMES[task].code(column, positive, rows)


def is_name(value: Any) -> bool:
    return isinstance(value, str | int | np.integer)


def _names_columns(value: Any, frame: pd.DataFrame) -> bool:
    """Whether it is a list of column names, and so cannot be one value a row."""
    if not isinstance(value, list | tuple | set | pd.Index | np.ndarray):
        return False
    is_short = getattr(value, "ndim", 1) == 1 and 0 < len(value) < len(frame)
    if not is_short or not all(map(is_name, value)) or len(set(value)) < len(value):
        return False
    return any(name in frame.columns for name in value)


def side_column(argument: str, value: Any, frame: pd.DataFrame) -> pd.Series:
    if is_name(value):
        return frame[find_column(argument, value, frame.columns)]
    value = as_pandas(value, argument)
    table = as_frame(value, argument)
    if argument == "y":
        check_one_target(table.shape[1])
    if table.shape[1] != 1:
        raise InputError(f"{argument} has {table.shape[1]} columns. Give one value a row.")
    if len(table) != len(frame):
        raise InputError(
            f"{argument} has {len(table)} values and X has {len(frame)} rows. Give one value a row."
        )
    named = isinstance(value, pd.DataFrame) or getattr(value, "name", None) is not None
    return table.iloc[:, 0].rename(table.columns[0] if named else argument)


def _inputs(frame: pd.DataFrame, inputs: Any, taken: dict[Hashable, str]) -> pd.DataFrame:
    """The columns named by `inputs`, or all that no other argument has `taken`."""
    if inputs is None:
        return frame.drop(columns=list(taken))
    inputs = as_pandas(inputs, "inputs")
    if isinstance(inputs, set | frozenset):
        inputs = sorted(inputs, key=str)
    wanted = list(inputs) if pd.api.types.is_list_like(inputs) else [inputs]
    if getattr(inputs, "ndim", 1) > 1 or not all(map(_could_name_a_column, wanted)):
        raise InputError(
            f"inputs is a {type(inputs).__name__} that does not hold column names. "
            "Give the table as X, and as inputs a list of its columns."
        )
    if not wanted:
        raise InputError("inputs is empty. Name at least one column, or leave it out to use all.")
    names = list(dict.fromkeys(find_column("inputs", name, frame.columns) for name in wanted))
    for name in names:
        if name in taken:
            raise InputError(f"inputs holds {name!r}, which is also {taken[name]}. Leave it out.")
    return frame[names]


def _could_name_a_column(value: Any) -> bool:
    return isinstance(value, Hashable) and not isinstance(value, bool | np.bool_)


def _check_shape(frame: pd.DataFrame) -> None:
    rows, columns = frame.shape
    if not columns:
        raise InputError("The table has no input column. Give at least one beside the target.")
    if rows > limits.MAX_ROWS:
        raise InputError(f"X has {rows:,} rows; the limit is {limits.MAX_ROWS:,}. Give a sample.")
    if columns > limits.MAX_COLUMNS:
        raise InputError(
            f"X has {columns:,} columns; the limit is {limits.MAX_COLUMNS:,}. Give fewer inputs."
        )


def _check_enough(frame: pd.DataFrame, side: dict[str, pd.Series], complete: int) -> None:
    if complete >= limits.MIN_ROWS:
        return
    problem = f"Too few rows: {complete}, and at least {limits.MIN_ROWS} are needed."
    if complete == len(frame):
        raise InputError(f"{problem} Collect more rows.")
    columns = [*(column for _, column in frame.items()), *side.values()]
    gaps: dict[Hashable, int] = {column.name: int(column.isna().sum()) for column in columns}
    worst = max(gaps, key=lambda name: gaps[name])
    raise InputError(
        f"{problem} The other {len(frame) - complete} have missing cells, most often in "
        f"{worst!r} ({gaps[worst]}). Fill them in or leave that column out."
    )


def _group_codes(column: pd.Series) -> np.ndarray:
    codes, names = pd.factorize(column)
    if len(names) < 2:
        raise InputError(
            f"groups={column.name!r} holds one group, so none can be held out. "
            "Give at least two, or leave groups out."
        )
    return np.asarray(codes)


def time_ranks(column: pd.Series) -> np.ndarray:
    name = column.name
    if isinstance(column.dtype, pd.PeriodDtype) or getattr(column.dtype, "ordered", False):
        column = pd.Series(pd.factorize(column, sort=True)[0])
    elif column.dtype.kind not in "mM" and not holds_numbers(column):
        moments = pd.to_datetime(column.astype(str), format="ISO8601", errors="coerce", utc=True)
        if moments.isna().any():
            raise InputError(
                f"time={name!r} holds {column[moments.isna()].iloc[0]!r}, which has no sure place "
                "in time. Give numbers, datetimes, or dates such as 2024-03-31."
            )
        column = moments
    ranks, moments = pd.factorize(column, sort=True)
    if len(moments) < LEAST_TIMES:
        raise InputError(
            f"time={name!r} holds only {len(moments)} distinct times, and at least {LEAST_TIMES} "
            "are needed. Give finer times, or use groups."
        )
    return np.asarray(ranks)


@dataclass(frozen=True, eq=False)
class Subgroups:
    """`codes` holds a place among `names` for each row of the user's table."""

    column: str
    names: list[str]
    codes: np.ndarray

    @classmethod
    def read(cls, X: Any, by: Any) -> Self | None:
        if by is None:
            return None
        cells = side_column("by", by, as_frame(X))
        try:
            values = sorted_values(cells)
        except TypeError as error:
            raise InputError(f"by must hold one label a row ({error}).") from error
        places = pd.Index(values, dtype=object).get_indexer(cells.astype(object))
        # Two values that read alike, as 1 and "1" do, are one group to a reader.
        merged, names = pd.factorize(np.array([*map(_written, values), EMPTY], dtype=object))
        column = "group" if cells.name == "by" and not isinstance(by, str) else str(cells.name)
        return cls(column, names.tolist(), merged[places])


def _written(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return str(value).strip() or EMPTY
