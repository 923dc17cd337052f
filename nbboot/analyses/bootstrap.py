"""The bootstrap distribution of any statistic."""

from collections.abc import Callable
from os import PathLike
from typing import Any

import xarray as xr

from nbboot.engine.progress import ProgressOption
from nbboot.engine.runner import Engine
from nbboot.populations.base import Population
from nbboot.populations.choose import as_population
from nbboot.results.call import recorded
from nbboot.statistic.bind import ask, read_samples
from nbboot.statistic.design import read_design
from nbboot.statistic.run import Request, run
from nbboot.topics import declarations


@recorded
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
    rng: Any = None,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    checkpoint: str | PathLike[str] | None = None,
) -> xr.Dataset:
    """Estimate a statistic's standard error, bias and confidence interval by resampling.

    Parameters
    ----------
    data : array-like, Series, DataFrame or tuple of these
        The sample, with one row for each case and no missing values. A tuple holds independent
        samples.
    statistic : str or callable
        "mean", "share", "median", "std", "var", "rms", "min", "max", "corr", "ratio" or
        "difference". The "mean" of a yes/no column is its "share". A function takes one argument
        for each sample, and returns a number or a vector; one that also takes `axis` is given
        many resamples at once.
    by : column name or array-like, optional
        Two groups to compare. The result is the statistic in the group whose label sorts last,
        minus the statistic in the other.
    positive : label, optional
        The label that "share" counts. By default it is "yes", True or 1, or else the last of two
        labels in sorted order.
    population : str or population, default "nonparametric"
        What to resample from: "nonparametric", "parametric", "smoothed" or "model", or an
        instance of `Nonparametric`, `Parametric`, `Smoothed` or `ModelBased`.
    replicates : int or "exact", default 2000
        The number of resamples. "exact" lists every possible sample, which suits very few rows.
    n : int, optional
        Treat the data as a whole known population, and draw samples of this size from it.
    strata : column name or array-like, optional
        Resample within each stratum, so that each keeps its size.
    groups : column name or array-like, optional
        Draw whole groups, such as all the rows of one patient.
    block : float, optional
        Treat the rows as one series, and draw blocks of this mean length.
    confidence : float, default 0.95
        The confidence of the intervals.
    side_by_side : bool, default False
        Add a summary under each of the other populations that applies.
    rng : int or numpy.random.Generator, optional
        The seed. Without one, a seed is drawn and recorded in the result.
    n_jobs : int, optional
        The number of worker processes; -1 is one for each core. It changes no figure.
    progress : bool or callable, optional
        Whether to show a progress bar, or a function to call with the work done and the total.
    checkpoint : str or path, optional
        A folder that keeps finished work, so that an interrupted run can resume.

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
    identity = None if checkpoint is None else request.identity()
    with Engine(rng, n_jobs, progress, checkpoint, identity) as engine:
        return run(request, engine, declarations("bootstrap"))
