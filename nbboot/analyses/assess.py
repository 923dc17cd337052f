"""The bootstrap distribution of a trained model's error."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import xarray as xr

from nbboot.checks.arguments import one_of
from nbboot.data.prepare import is_name
from nbboot.engine.progress import ProgressOption
from nbboot.engine.runner import Engine
from nbboot.errors import InputError
from nbboot.populations.base import Population
from nbboot.populations.choose import as_population
from nbboot.populations.observed import Drawn, Observed
from nbboot.results.call import recorded
from nbboot.statistic.design import read_design
from nbboot.statistic.function import CallableStatistic, NamedStatistic, Statistic
from nbboot.statistic.run import Request, run
from nbboot.stats.bootstrap.statistics import ERROR_METRICS
from nbboot.topics import declarations


@recorded
def assess(
    y: Any,
    predicted: Any,
    *,
    metric: str | Callable[..., Any] = "mse",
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
    """The sampling distribution of a model's error, from its predictions on held-out rows.

    The population is that of the errors `y - predicted`. `metric` is "mse", "rmse", "mae",
    "mean_error", "r2", "error_rate", or a function of `(y, predicted)`. The other arguments are
    those of `bootstrap`. Predictions for rows that the model was trained on flatter it.
    """
    chosen, targets, outputs = as_population(population), _one("y", y), _one("predicted", predicted)
    if len(targets) != len(outputs):
        raise InputError(
            f"y has {len(targets)} values and predicted has {len(outputs)}. Give one a row."
        )
    for name, value in {"strata": strata, "groups": groups}.items():
        if is_name(value):
            raise InputError(f"{name}={value!r} names a column of no table. Give the labels.")
    statistic = _metric(metric, targets, outputs)
    design = read_design(statistic.samples, n, strata, groups, block)
    request = Request("assess", statistic, chosen, design, replicates, confidence, side_by_side)
    identity = None if checkpoint is None else request.identity()
    with Engine(rng, n_jobs, progress, checkpoint, identity) as engine:
        return run(request, engine, declarations("bootstrap"))


def _one(argument: str, values: Any) -> Observed:
    observed = Observed(values, argument)
    if observed.frame.shape[1] != 1:
        raise InputError(f"{argument} has {observed.frame.shape[1]} columns. Give one value a row.")
    return observed


def _metric(metric: Any, targets: Observed, outputs: Observed) -> Statistic:
    numeric = bool(targets.numeric and outputs.numeric)
    if not callable(metric):
        one_of("metric", metric, [*ERROR_METRICS, *_FUNCTIONS])
        if not numeric and metric != "error_rate":
            raise InputError(
                f"metric={metric!r} needs numbers in y and predicted. For labels, give "
                "metric='error_rate' or a function."
            )
        if metric in ERROR_METRICS:
            errors = Observed(targets.numbers[0] - outputs.numbers[0], "y - predicted")
            return NamedStatistic([errors], metric, ERROR_METRICS[metric], [[0]])
    pairs = _Pairs(targets, outputs, labels=not numeric or metric == "error_rate")
    if metric == "error_rate" and pairs.are_scores():
        raise InputError(
            "metric='error_rate' needs labels, and predicted holds scores. Apply a threshold, "
            "or use metric='mse', which is the Brier score."
        )
    function, title = (metric, None) if callable(metric) else _FUNCTIONS[metric]
    statistic = CallableStatistic([pairs], _Unpacked(function), "metric")
    statistic.title = title or statistic.title
    return statistic


def r2(y: np.ndarray, predicted: np.ndarray) -> Any:
    return 1 - np.mean((y - predicted) ** 2) / np.var(y)


def error_rate(y: np.ndarray, predicted: np.ndarray) -> Any:
    return np.mean(y != predicted)


_FUNCTIONS = {"r2": (r2, "R²"), "error_rate": (error_rate, "error rate")}


@dataclass(frozen=True)
class _Unpacked:
    """A function of `(y, predicted)` as a function of the pair."""

    function: Callable[..., Any]

    @property
    def __name__(self) -> str:
        return str(getattr(self.function, "__name__", type(self.function).__name__))

    def __call__(self, pair: tuple[np.ndarray, np.ndarray]) -> Any:
        return self.function(*pair)


class _Pairs(Observed):
    """The errors as a sample whose resamples are `(y, predicted)` pairs.

    A drawn error is added to the prediction of the row behind it. Labels have no errors to
    draw, so only their rows can be resampled.
    """

    def __init__(self, targets: Observed, outputs: Observed, labels: bool) -> None:
        self.y, self.predicted = (own.frame.iloc[:, 0].to_numpy() for own in (targets, outputs))
        self.digests = targets.fingerprint() + outputs.fingerprint()
        if labels or len(np.unique(self.y)) <= 2:
            super().__init__(self.y.astype(str))
        else:
            super().__init__(targets.numbers[0] - outputs.numbers[0], "y - predicted")

    def fingerprint(self) -> str:
        return self.digests

    def are_scores(self) -> bool:
        strays = self.predicted[~np.isin(self.predicted, self.y)]
        return strays.dtype.kind == "f" and bool((strays % 1).any())

    def each(self, drawn: Drawn) -> Any:
        predicted = self.predicted[drawn.rows]
        y = self.y[drawn.rows] if drawn.values is None else predicted + drawn.values[0]
        return zip(y, predicted, strict=True)
