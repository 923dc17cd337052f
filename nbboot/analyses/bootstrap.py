"""The bootstrap distribution of any statistic."""

from collections.abc import Callable
from os import PathLike
from typing import Any

import xarray as xr

from nbboot.analyses.options import OF_A_STATISTIC, described
from nbboot.engine.progress import ProgressOption
from nbboot.populations.base import Population
from nbboot.populations.kinds import as_population
from nbboot.results.call import recorded
from nbboot.statistic.question import ask, read_design, read_samples
from nbboot.statistic.run import Request, run
from nbboot.stats.bootstrap.statistics import STATISTICS


@recorded
@described(
    OF_A_STATISTIC,
    data=(
        "array-like, Series, DataFrame or tuple of these",
        "The sample, with one row for each case and no missing values. A tuple holds independent "
        "samples.",
    ),
    statistic=(
        "str or callable",
        f'One of {", ".join(STATISTICS)}. The "mean" of a yes/no column is its "share". A function '
        "takes one argument for each sample, and returns a number or a vector; one that also takes "
        "`axis` is given many resamples at once.",
    ),
)
def bootstrap(
    data: Any,
    statistic: str | Callable[..., Any],
    *,
    by: Any = None,
    positive: Any = None,
    population: str | Population = "nonparametric",
    replicates: int | str = 2000,
    n: int | None = None,
    strata: Any = None,
    groups: Any = None,
    block: float | None = None,
    confidence: float = 0.95,
    side_by_side: bool = False,
    language: str | None = None,
    rng: Any = None,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    checkpoint: str | PathLike[str] | None = None,
) -> xr.Dataset:
    """Estimate a statistic's standard error, bias and confidence interval by resampling.

    Returns
    -------
    xarray.Dataset
        A result of kind "bootstrap", with `estimate`, its standard error `se`, its `bias`, the
        recommended `interval` and the `draws`. ``ds.nbboot.verdict()`` puts them in words.

    Examples
    --------
    >>> import nbboot
    >>> ds = nbboot.bootstrap([1, 2, 3, 4], "mean", replicates="exact")
    >>> round(float(ds.se) ** 2, 4)
    0.3125
    >>> ds = nbboot.bootstrap(["no"] * 19 + ["yes"], "share", rng=0)
    >>> float(ds.estimate), ds.interval.values.round(3).tolist()
    (0.05, [0.009, 0.236])
    """
    chosen, samples = as_population(population), read_samples(data)
    design = read_design(samples, n, strata, groups, block)
    question = ask(samples, statistic, chosen, design, by, positive)
    request = Request("bootstrap", question, chosen, replicates, confidence, side_by_side)
    return run(request, rng, n_jobs, progress, checkpoint)
