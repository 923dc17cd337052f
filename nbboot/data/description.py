"""A layout and its labels as plain JSON, with their types, and the way back. Nothing is run."""

import datetime
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from nbboot.data.layout import Input, Layout

_READERS: dict[str, Callable[[Any], Any]] = {
    "tuple": lambda parts: tuple(map(read_value, parts)),
    "interval": lambda parts: pd.Interval(*map(read_value, parts)),
    "timestamp": pd.Timestamp,
    "timedelta": pd.Timedelta,
    "date": datetime.date.fromisoformat,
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
    }


def _read_input(written: dict[str, Any]) -> Input:
    blurred = written["blurred"] and (float(written["blurred"][0]), float(written["blurred"][1]))
    return Input(
        read_value(written["name"]),
        _read_dtype(written["dtype"]),
        read_values(written["categories"]),
        is_blank=bool(written["is_blank"]),
        blurred=blurred,
    )


def _read_dtype(written: Any) -> Any:
    if isinstance(written, dict):
        categories = list(map(read_value, written["categories"]))
        return pd.CategoricalDtype(categories, bool(written["ordered"]))
    try:
        return pd.api.types.pandas_dtype(str(written))
    except (TypeError, ImportError):  # a type of a library that is not installed here
        return np.dtype("datetime64[ms]" if str(written).startswith(("date", "time")) else object)
