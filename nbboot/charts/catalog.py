"""Which charts a result has, by name."""

from collections.abc import Callable
from typing import Any

import xarray as xr

from nbboot.charts import classes, fits, learning, local, parts, performance, selection
from nbboot.charts.figure import Figure
from nbboot.charts.marks import LEAST_ROWS
from nbboot.errors import InputError, suggest
from nbboot.results import regions, schema
from nbboot.topics.reading import Result

# For each chart, the variable that it needs and the function that draws it.
_SINGLE: dict[str, tuple[str, Callable[[Result], Figure]]] = {
    "comparison": ("difference", performance.comparison),
    "difference": ("difference", performance.difference),
    "complexity": ("score", selection.complexity),
    "criteria": ("choice", selection.criteria),
    "penalty": ("penalty_choice", selection.penalty),
    "estimates": ("estimates", performance.estimates),
    "split": ("expected_loss", parts.split),
    "populations": ("split", parts.populations),
    "error_distribution": ("error_draws", performance.error_distribution),
    "learning": ("learning_curve", learning.learning),
    "calibration": ("calibration", classes.calibration),
    "instability": ("flip", classes.instability),
}


def kinds(result: Result) -> list[str]:
    """The charts that `result` has, the main one first."""
    found = [kind for kind, (variable, _) in _SINGLE.items() if variable in result]
    found += ["fits"] * bool(fits.drawable_inputs(result))
    found += ["local_error"] * bool(regions.ranked_inputs(result))
    if "instability" in found and result.ds.sizes["point"] < LEAST_ROWS:
        found.remove("instability")
    if result.kind != "comparison" and not result.has_choice:
        found.sort(key=lambda kind: kind in ("complexity", "criteria", "penalty"))
    return found


def figures(result: Result, kind: str, show_rows: bool = False) -> list[Figure]:
    if kind == "fits":
        return [fits.fits(result, show_rows)]
    if kind == "local_error":
        return local.local_errors(result)
    return [_SINGLE[kind][1](result)]


def plot(ds: xr.Dataset, kind: str | None = None, *, show_rows: bool = False) -> Any:
    """An altair chart that also draws offline in JupyterLab."""
    from nbboot.charts.offline import as_altair

    if schema.kind_of(ds) == "bootstrap":
        from nbboot.charts import bootstrap_figures

        return as_altair(bootstrap_figures.figures(ds, _checked(kind, bootstrap_figures.kinds(ds))))
    result = Result(ds)
    return as_altair(figures(result, _checked(kind, kinds(result)), show_rows))


def _checked(kind: str | None, available: list[str]) -> str:
    if kind is None:
        return available[0]
    if kind not in available:
        raise InputError(f"kind={kind!r} is not a chart of this result. {suggest(kind, available)}")
    return kind
