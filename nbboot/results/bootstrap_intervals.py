"""Recompute a bootstrap's intervals from the result alone."""

import math
from numbers import Integral

import numpy as np
import xarray as xr

from nbboot.checks.arguments import fraction
from nbboot.errors import InputError
from nbboot.results.schema import facts_of
from nbboot.stats.bootstrap.intervals import Distribution

_VARIABLES = ("estimate", "deviation", "acceleration", "pivot", "pivot_se", "shares", "trials")


def components(ds: xr.Dataset) -> list[xr.Dataset]:
    """The result as scalar results, one for each component of the statistic."""
    if "statistic" not in ds.dims:
        return [ds]
    return [ds.isel(statistic=place) for place in range(ds.sizes["statistic"])]


def distribution_of(part: xr.Dataset, replicates: int | None = None) -> Distribution:
    """One component's distribution, from its first `replicates` draws or from all."""
    total = part.sizes["replicate"]
    if replicates is not None and replicates != total:
        if "weight" in part:
            raise InputError(
                f"replicates={replicates!r} does not apply to an exact result, whose samples are "
                "not in random order. Leave it out."
            )
        if not isinstance(replicates, Integral) or not 2 <= replicates <= total:
            raise InputError(f"replicates={replicates!r} is not valid. Give 2 to {total:,}.")
        part = part.isel(replicate=slice(replicates))
    facts = facts_of(part)
    lower, upper = facts["limits"]
    return Distribution(
        {name: part[name].to_numpy() for name in _VARIABLES if name in part},
        part["weight"].to_numpy() if "weight" in part else None,
        facts["scale"],
        (-math.inf if lower is None else lower, math.inf if upper is None else upper),
    )


def intervals_at(ds: xr.Dataset, confidence: float, replicates: int | None = None) -> xr.DataArray:
    """Recompute every type of interval at another confidence, without resampling again.

    Parameters
    ----------
    ds : xarray.Dataset
        A result of `bootstrap` or `assess`.
    confidence : float
        The confidence, between 0 and 1.
    replicates : int, optional
        Use only this many of the draws, from the first on. An exact result does not take it.

    Returns
    -------
    xarray.DataArray
        The bounds, laid out as ``ds.intervals`` is, and NaN where a type is undefined.

    Examples
    --------
    >>> import nbboot
    >>> from nbboot.results.bootstrap_intervals import intervals_at
    >>> ds = nbboot.bootstrap([1, 2, 3, 4], "mean", replicates="exact")
    >>> intervals_at(ds, 0.8).sel(interval_type="percentile").values.tolist()
    [1.75, 3.25]
    """
    fraction("confidence", confidence, 0.95)
    parts = [distribution_of(part, replicates) for part in components(ds)]
    stored = ds["intervals"].transpose("interval_type", ..., "bound")
    kinds = stored["interval_type"].values
    bounds = [[part.interval(kind, confidence) for part in parts] for kind in kinds]
    return stored.copy(data=np.reshape(bounds, stored.shape))
