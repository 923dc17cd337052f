"""From what the user passed to a checked `Sample`."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from nbboot.data import limits
from nbboot.data.arguments import find_column, one_of
from nbboot.data.layout import Layout, as_frame, holds_numbers, sorted_values
from nbboot.data.sample import Sample
from nbboot.errors import InputError, suggest

TASKS = ("auto", "regression", "classification")
LARGEST = 1e140  # squares and their sums stay finite


def prepare(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    time: Any = None,
    task: str = "auto",
    positive: Any = None,
    classifier: bool = False,
) -> Sample:
    """Check and code the data, dropping rows with a missing cell."""
    one_of("task", task, TASKS)
    frame = as_frame(X)
    if y is None:
        raise InputError("y=None is not valid. Give the targets, or the name of their column.")
    given = {"y": y, "groups": groups, "time": time}
    side = {name: _column(name, value, frame) for name, value in given.items() if value is not None}
    frame = frame.drop(columns=[side[name].name for name in side if is_name(given[name])])
    _check_shape(frame)

    complete = ~np.any([column.isna().to_numpy() for column in side.values()], axis=0)
    complete &= frame.notna().all(axis=1).to_numpy()
    rows = np.flatnonzero(complete)
    _check_enough(frame, side, len(rows))
    if len(rows) < len(frame):
        frame = frame.iloc[rows]
        side = {name: column.iloc[rows] for name, column in side.items()}

    layout = Layout.learn(frame, isinstance(X, pd.DataFrame | pd.Series))
    x = layout.encode(frame)
    for name, values in zip(layout.names, x.T, strict=True):
        check_finite(f"Input {name!r}", values, rows)
    target, labels = _target(side["y"], task, positive, classifier, rows)
    return Sample(
        x=x,
        y=target,
        layout=layout,
        rows=rows,
        target=str(side["y"].name),
        labels=labels,
        groups=_group_codes(side["groups"]) if "groups" in side else None,
        time=_time_ranks(side["time"]) if "time" in side else None,
        rows_dropped=len(complete) - len(rows),
    )


def is_name(value: Any) -> bool:
    return isinstance(value, str | int | np.integer)


def check_finite(what: str, values: np.ndarray, rows: np.ndarray) -> None:
    bad = np.flatnonzero(~(np.abs(values) <= LARGEST))
    if not len(bad):
        return
    value, row = values[bad[0]], rows[bad[0]] + 1
    if np.isfinite(value):
        raise InputError(f"{what} is {value:g} in row {row}; the limit is {LARGEST:g}. Rescale it.")
    kind = "missing" if np.isnan(value) else f"infinite ({value})"
    raise InputError(f"{what} is {kind} in row {row}. Correct that value or remove the row.")


def _column(argument: str, value: Any, frame: pd.DataFrame) -> pd.Series:
    if is_name(value):
        return frame[find_column(argument, value, frame.columns)]
    table = as_frame(value, argument)
    if table.shape[1] != 1:
        raise InputError(f"{argument} has {table.shape[1]} columns. Give one value a row.")
    if len(table) != len(frame):
        raise InputError(
            f"{argument} has {len(table)} values and X has {len(frame)} rows. Give one value a row."
        )
    named = isinstance(value, pd.DataFrame) or getattr(value, "name", None) is not None
    return table.iloc[:, 0].rename(table.columns[0] if named else argument)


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


def _target(
    column: pd.Series, task: str, positive: Any, classifier: bool, rows: np.ndarray
) -> tuple[np.ndarray, tuple[Any, ...] | None]:
    what = f"The target {column.name!r}"
    if column.dtype.kind in "mM" and task != "classification":
        raise InputError(
            f"{what} holds dates or durations, whose errors would have no unit. "
            "Give numbers, such as days."
        )
    numeric = holds_numbers(column)
    if numeric:
        check_finite(what, column.to_numpy(dtype=float), rows)
    distinct = column.nunique()
    if distinct == 1:
        raise InputError(
            f"{what} is constant (always {column.iloc[0]}), so there is nothing to predict. "
            "Choose another target."
        )
    if task == "classification" or (
        task == "auto" and (classifier or not numeric or distinct == 2)
    ):
        labels = _labels(column, positive)
        codes = pd.Index(labels, dtype=object).get_indexer(column.astype(object))
        return codes.astype(float), labels
    if positive is not None:
        raise InputError(f"positive={positive!r} only applies to classes. Leave it out.")
    try:
        values = np.asarray(column.to_numpy(dtype=float))
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold numbers for regression ({error}).") from error
    check_finite(what, values, rows)
    if np.ptp(values) < 1 / LARGEST:
        raise InputError(f"{what} varies by less than {1 / LARGEST:g}. Rescale it.")
    return values, None


def _labels(column: pd.Series, positive: Any) -> tuple[Any, ...]:
    labels = sorted_values(column)
    if len(labels) > min(limits.MAX_CLASSES, len(column) // 2):
        raise InputError(
            f"The target {column.name!r} has {len(labels):,} classes in {len(column):,} rows; the "
            f"limit is {limits.MAX_CLASSES}, or half the rows. If it is a quantity, give numbers "
            "and a regression model; otherwise merge classes."
        )
    if positive is None:
        return labels
    if len(labels) > 2:
        raise InputError(
            f"positive={positive!r} only applies to two classes, and {column.name!r} has "
            f"{len(labels)}. Leave it out."
        )
    for place, label in enumerate(labels):
        if label == positive or str(label) == str(positive):
            return labels[1 - place], label
    raise InputError(f"positive={positive!r} is not a label. {suggest(positive, labels)}")


def _group_codes(column: pd.Series) -> np.ndarray:
    codes, names = pd.factorize(column)
    if len(names) < 2:
        raise InputError(
            f"groups={column.name!r} holds one group, so none can be held out. "
            "Give at least two, or leave groups out."
        )
    return np.asarray(codes)


def _time_ranks(column: pd.Series) -> np.ndarray:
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
    if len(moments) < 4:
        raise InputError(
            f"time={name!r} holds only {len(moments)} distinct times, and at least 4 are needed. "
            "Give finer times, or use groups."
        )
    return np.asarray(ranks)
