"""The points that the user asks for with `at`, as coded inputs."""

from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks import limits
from nbboot.checks.columns import check_finite
from nbboot.data.layout import Layout
from nbboot.data.sample import Sample
from nbboot.errors import InputError


def encode_points(sample: Sample, at: Any) -> np.ndarray:
    x = sample.layout.encode(_as_rows(at, sample.layout), "at")
    if not len(x):
        raise InputError("at holds no point. Give at least one row of inputs, or leave it out.")
    for name, values in zip(sample.layout.names, x.T, strict=True):
        known = np.flatnonzero(~np.isnan(values))
        check_finite(f"at: input {name!r}", values[known], known)
    return x


def is_one_row(cells: pd.Series, layout: Layout) -> bool:
    """Whether a Series is a row of a table, and not the values of the only input."""
    if len(layout.inputs) > 1:
        return True
    name, *labels = (
        str(one).strip().casefold() for one in (cells.name, *cells.index[: limits.MAX_COLUMNS])
    )
    wanted = layout.names[0].strip().casefold()
    if cells.index.inferred_type != "string" or name == wanted:
        return False
    return wanted in labels or not isinstance(cells.name, str | None)


def _as_rows(at: Any, layout: Layout) -> Any:
    """With several inputs, a vector can only be one point."""
    inputs = len(layout.inputs)
    if np.isscalar(at):
        return [at]
    if isinstance(at, pd.Series) and is_one_row(at, layout):
        return at.to_frame().T if at.index.dtype.kind not in "iu" else [at.tolist()]
    is_vector = isinstance(at, list | tuple | np.ndarray) and np.asarray(at, object).ndim == 1
    return [at] if inputs > 1 and is_vector and len(at) == inputs else at
