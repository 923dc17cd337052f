"""Polars and Arrow tables and columns as pandas ones."""

from typing import Any

import pandas as pd

from nbboot.errors import InputError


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
