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
    )


def _read_dtype(written: Any, categories: tuple[Any, ...] | None) -> Any:
    if isinstance(written, dict):
        return pd.CategoricalDtype(read_values(written["categories"]), bool(written["ordered"]))
    name = str(written)
    if name.startswith("dictionary<"):
        return pd.CategoricalDtype(categories)
    try:
        # pandas reads its own name for Arrow's text as another type.
        return pd.api.types.pandas_dtype("utf8[pyarrow]" if name == "string[pyarrow]" else name)
    except (TypeError, NotImplementedError, ImportError):  # it cannot be made from its name here
        kinds = {"date": "datetime64[ms]", "timestamp": "datetime64[ms]", "dur": "timedelta64[ms]"}
        return np.dtype(next((kinds[start] for start in kinds if name.startswith(start)), "object"))
