"""The bootstrap distribution of any statistic."""

from collections.abc import Callable
from os import PathLike
from typing import Any

import numpy as np
import xarray as xr

from nbboot.engine.progress import ProgressOption
from nbboot.engine.runner import Engine
from nbboot.populations.base import Design, Population
from nbboot.populations.choose import as_population
from nbboot.populations.observed import Observed
from nbboot.results.call import recorded
from nbboot.statistic.design import read_design
from nbboot.statistic.function import NamedStatistic, Statistic, as_statistic
from nbboot.statistic.run import Request, run
from nbboot.stats.bootstrap.statistics import STATISTICS
from nbboot.topics import declarations


@recorded
def bootstrap(
    data: Any,
    statistic: str | Callable[..., Any],
    *,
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
    """The sampling distribution of `statistic`, with its standard error, bias and intervals.

    `data` is a vector, a matrix, a Series, a DataFrame, or a tuple of independent samples.
    `statistic` is a name such as "mean", "median" or "corr", or a function that takes one
    argument for each sample and returns a number or a vector; one that takes `axis` is given
    many resamples at once.

    `population` is "nonparametric", "parametric", "smoothed", "model" or a population object.
    `replicates="exact"` enumerates every sample. With `n`, the data are a whole known population
    from which samples of n are drawn. `strata` and `groups` (labels or a column's name) keep
    each stratum's size and draw whole groups; `block` is the mean length of a series' blocks.
    `side_by_side` adds a summary under each of the four populations.

    >>> ds = bootstrap([1, 2, 3, 4], "mean", replicates="exact")
    >>> round(float(ds.se) ** 2, 4)
    0.3125
    """
    chosen, samples = as_population(population), _samples(data)
    design = read_design(samples, n, strata, groups, block)
    bound = as_statistic(statistic, samples, _unused(statistic, samples[0], chosen, design))
    request = Request(
        "bootstrap", bound, chosen, design, replicates, confidence, side_by_side, _subject(bound)
    )
    identity = None if checkpoint is None else request.identity()
    with Engine(rng, n_jobs, progress, checkpoint, identity) as engine:
        return run(request, engine, declarations("bootstrap"))


def _samples(data: Any) -> list[Observed]:
    if isinstance(data, tuple) and not all(np.isscalar(item) for item in data):
        return [Observed(item, f"data[{place}]") for place, item in enumerate(data)]
    return [Observed(data)]


def _unused(statistic: Any, observed: Observed, population: Population, design: Design) -> set[int]:
    """The columns that a named statistic skips: labels, and a model's inputs unless it pairs."""
    target = population.target_place(observed)
    formula = STATISTICS.get(statistic) if isinstance(statistic, str) else None
    if target is None or formula is None or formula.paired:
        return set(design.columns)
    return set(range(observed.frame.shape[1])) - {target}


def _subject(statistic: Statistic) -> str | None:
    """The names of the columns behind a scalar statistic, where they have names."""
    samples = statistic.samples
    if statistic.labels is not None:
        return None
    if isinstance(statistic, NamedStatistic) and all(sample.is_frame for sample in samples):
        pairs = zip(samples, statistic.columns, strict=True)
        names = [sample.names()[column] for sample, columns in pairs for column in columns]
    else:
        names = [sample.label for sample in samples]
    return None if None in names else " and ".join(dict.fromkeys(map(str, names)))
