"""Refuse a result that was cut or changed so that its parts no longer belong together.

Attributes survive slicing and arithmetic, so they alone cannot vouch for a Dataset.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from nbboot.errors import InputError
from nbboot.results import schema

_CUBE = "prediction fitted truth noise bias2 variance expected_loss x"
_SELECTION = "score choice chosen tied"
_VARIABLES = {
    "bootstrap": "deviation estimate se bias rms interval intervals recommended",
    "cube": _CUBE,
    "selection": _SELECTION,
    "validation": f"{_CUBE} {_SELECTION} performance performance_interval estimates",
    "comparison": "performance performance_interval difference difference_interval baseline",
}
_DIMENSIONS = {
    "bootstrap": "replicate interval_type bound",
    "cube": "replicate complexity point input",
    "selection": "complexity criterion rule",
    "validation": "replicate complexity point input criterion rule metric scheme bound",
    "comparison": "model metric bound",
}
_OPTIONAL_DIMENSIONS = "part population size penalty probability label term row"


def check_whole(ds: xr.Dataset) -> None:
    problem = next(_problems(ds, schema.kind_of(ds)), None)
    if problem:
        raise InputError(
            f"This result was sliced or changed after it was made: {problem}. "
            "Use the whole result, or run the analysis again on the part you want."
        )


def _problems(ds: xr.Dataset, kind: str) -> Iterator[str]:
    # Lazy, so that each check can rely on those before it.
    yield from _missing(ds, kind)
    if kind == "bootstrap":
        yield from _bootstrap_problems(ds)
    if kind in ("cube", "validation"):
        yield from _cube_problems(ds, kind)
    if kind in ("selection", "validation"):
        yield from _selection_problems(ds)
    if kind == "validation" and "share" in ds:
        at_choice = ds[["variance", "expected_loss"]].sel(complexity=ds["chosen"]).mean("point")
        variance = ds["share"].sel(part="variance") * at_choice["expected_loss"]
        if np.isfinite(variance) and _differ(variance, at_choice["variance"]):
            yield "'share' is not that of the chosen level"
    if kind in ("validation", "comparison"):
        yield from _performance_problems(ds, kind)


def _differ(first: Any, second: Any, tolerance: float = 1e-4) -> bool:
    return not np.allclose(first, second, rtol=tolerance, atol=0, equal_nan=True)


def _missing(ds: xr.Dataset, kind: str) -> Iterator[str]:
    yield from (f"{name!r} is gone" for name in _VARIABLES[kind].split() if name not in ds)
    kept = [name for name in _OPTIONAL_DIMENSIONS.split() if name in ds.coords]
    for name in _DIMENSIONS[kind].split() + kept:
        if not ds.sizes.get(name):
            yield f"the dimension {name!r} is gone"
    for name, whole in (("bound", schema.BOUNDS), ("part", schema.PARTS)):
        if name in ds.dims and ds[name].values.tolist() != whole:
            yield f"{name!r} is no longer {whole}"
    for name in ("share", "gain", "improvement"):
        if (name in ds) != (f"{name}_interval" in ds):
            yield f"{name!r} and its interval were parted"


def _cube_problems(ds: xr.Dataset, kind: str) -> Iterator[str]:
    facts = schema.facts_of(ds)
    if _differ(ds["bias2"] + ds["variance"] + ds["noise"], ds["expected_loss"]):
        yield "its parts do not add up to 'expected_loss'"
    asked = schema.settings_of(ds).get("replicates")
    if asked and ds.sizes["replicate"] != asked:
        yield f"it holds {ds.sizes['replicate']} of its {asked} replicates"
    if ds.sizes["input"] != len(facts["inputs"]):
        yield "some of its inputs are gone"
    if _variance_is_foreign(ds.isel(point=slice(3))):
        yield "'variance' is not that of its predictions"
    if kind == "validation" and "split" in ds:
        own = ds["split"].reindex(population=[schema.settings_of(ds)["population"]])
        if _differ(own.sel(part="variance").values[0], ds["variance"].mean("point")):
            yield "'split' is not the average over its points"


def _bootstrap_problems(ds: xr.Dataset) -> Iterator[str]:
    squares = ds["deviation"] ** 2
    weighted = squares.weighted(ds["weight"]) if "weight" in ds else squares
    if _differ(weighted.mean("replicate"), ds["rms"] ** 2):
        yield "'rms' is not that of its draws"


def _variance_is_foreign(ds: xr.Dataset) -> bool:
    refits = ds["prediction"].transpose("replicate", "complexity", "point", ...).values
    refits = np.ma.masked_invalid(refits.reshape(*refits.shape[:3], -1).astype(float))
    stored = ds["variance"].transpose("complexity", "point").values
    rounding = 1e-12 * (refits**2).mean(axis=0).sum(axis=-1)
    gap = abs(refits.var(axis=0).sum(axis=-1) - stored) - 0.01 * abs(stored) - rounding
    return bool(np.ma.filled(gap > 0, False).any())


def _selection_problems(ds: xr.Dataset) -> Iterator[str]:
    levels = ds["complexity"].values.tolist()
    if "cv" not in ds["criterion"].values:
        yield "the criterion 'cv' is gone"
    picks = [ds["chosen"].item(), *ds["choice"].dropna("rule").values.tolist()]
    yield from (f"the level {pick!r} is not in its grid" for pick in picks if pick not in levels)
    if ds["tied"].dtype.kind != "b" or not ds["tied"].any():
        yield "'tied' no longer marks the best levels"
    for name in ("win_share", "prior", "posterior", "share"):
        if name in ds and ds[name].notnull().any() and _differ(ds[name].sum(), 1, 1e-6):
            yield f"{name!r} does not add up to 1"


def _performance_problems(ds: xr.Dataset, kind: str) -> Iterator[str]:
    settings = schema.settings_of(ds)
    classes = settings["task"] == "classification"
    for metric in ("brier", "error_rate") if classes else ("mse", "rmse"):
        if metric not in ds["metric"].values:
            yield f"the metric {metric!r} is gone"
    performance, bounds = ds["performance"], ds["performance_interval"]
    if not classes and _differ(performance.sel(metric="rmse") ** 2, performance.sel(metric="mse")):
        yield "its 'rmse' is not the root of its 'mse'"
    loss = {"metric": "brier" if classes else "mse"}
    lower, upper = (bounds.sel(loss).sel(bound=bound) for bound in schema.BOUNDS)
    if ((performance.sel(loss) < lower * 0.999) | (performance.sel(loss) > upper * 1.001)).any():
        yield "'performance' lies outside its interval"
    if kind == "validation" and "baseline" not in ds["scheme"].values:
        yield "the scheme 'baseline' is gone"
    if kind == "comparison":
        if ds.sizes["model"] < 2 or ds["model"].values[0] != next(iter(settings["models"])):
            yield "it no longer has the first model, followed by another"
        if _differ(ds["difference"].isel(model=0).fillna(0), 0):
            yield "the first model differs from itself"
