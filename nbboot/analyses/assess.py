"""The bootstrap distribution of a trained model's error."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import xarray as xr

from nbboot.analyses.options import OF_A_STATISTIC, described
from nbboot.checks.arguments import one_of
from nbboot.data.prepare import is_name
from nbboot.engine.progress import ProgressOption
from nbboot.engine.runner import Engine
from nbboot.errors import InputError
from nbboot.populations.base import Design, Population
from nbboot.populations.choose import as_population
from nbboot.populations.observed import Drawn, Observed
from nbboot.results.call import recorded
from nbboot.results.contents import declarations
from nbboot.statistic.bind import Question
from nbboot.statistic.design import read_design
from nbboot.statistic.function import CallableStatistic, NamedStatistic, Statistic
from nbboot.statistic.probabilities import PROBABILITY_METRICS, probability_metric
from nbboot.statistic.run import Request, run
from nbboot.stats.bootstrap.statistics import ERROR_METRICS


@recorded
@described(
    OF_A_STATISTIC,
    y=("array-like", "The true values or labels, one for each row."),
    predicted=(
        "array-like or DataFrame",
        'The predicted values or labels. For "auc", "brier" and "log_loss", the probability of the '
        "positive label, or the output of `predict_proba`: one column for each class, in sorted "
        'order or named by the labels. "auc" takes any score.',
    ),
    metric=(
        "str or callable",
        '"mse", "rmse", "mae", "mean_error" or "r2" for numbers; "error_rate" for labels; "auc", '
        '"brier" or "log_loss" for probabilities; or a function of `(y, predicted)`. The "mse" of '
        "probabilities is their Brier score.",
    ),
    positive=(
        "label",
        "Of two labels, the one whose probability is `predicted`. By default it is the last in "
        "sorted order, as in scikit-learn.",
    ),
    # There is no table whose columns could be named.
    **{name: ("array-like", OF_A_STATISTIC[name][1]) for name in ("strata", "groups")},
)
def assess(
    y: Any,
    predicted: Any,
    *,
    metric: str | Callable[..., Any] = "mse",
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
    """Estimate how sure a trained model's test error is, from its held-out predictions.

    Predictions for rows that the model was trained on flatter it.

    Returns
    -------
    xarray.Dataset
        A result of kind "bootstrap", with `estimate`, its standard error `se`, its `bias`, the
        recommended `interval` and the `draws`. ``ds.nbboot.verdict()`` puts them in words.

    Examples
    --------
    >>> import nbboot
    >>> y = ["ill", "well", "ill", "well", "well", "ill", "well", "well"]
    >>> risk = [0.9, 0.2, 0.6, 0.7, 0.1, 0.8, 0.3, 0.4]
    >>> ds = nbboot.assess(y, risk, metric="auc", positive="ill", rng=0)
    >>> round(float(ds.estimate), 3)
    0.933
    """
    chosen, targets = as_population(population), _one_column("y", Observed(y, "y"))
    outputs = Observed(predicted, "predicted")
    if len(targets) != len(outputs):
        raise InputError(
            f"y has {len(targets)} values and predicted has {len(outputs)}. Give one a row."
        )
    for name, value in {"strata": strata, "groups": groups}.items():
        if is_name(value):
            raise InputError(f"{name}={value!r} names a column of no table. Give the labels.")
    design = read_design([targets], n, strata, groups, block)
    question = _question(metric, targets, outputs, positive, design, chosen)
    request = Request("assess", question, chosen, replicates, confidence, side_by_side)
    identity = None if checkpoint is None else request.identity()
    with Engine(rng, n_jobs, progress, checkpoint, identity) as engine:
        return run(request, engine, declarations("bootstrap"))


def _question(
    metric: Any,
    targets: Observed,
    outputs: Observed,
    positive: Any,
    design: Design,
    population: Population,
) -> Question:
    if not callable(metric):
        one_of("metric", metric, [*ERROR_METRICS, *_FUNCTIONS, *PROBABILITY_METRICS])
    speaks_of_classes = positive is not None or not targets.numeric or _are_per_class(outputs)
    if metric == "mse" and speaks_of_classes and outputs.all_numeric:
        metric = "brier"
    if metric not in PROBABILITY_METRICS:
        if positive is not None:
            raise InputError(
                f"positive={positive!r} only applies to the metrics 'auc', 'brier' and "
                "'log_loss'. Leave it out."
            )
        return Question(_metric(metric, targets, _one_column("predicted", outputs)), design)
    statistic, classes, label = probability_metric(metric, targets, outputs, positive)
    if metric == "auc" and not (design.given or population.table_option):
        design = replace(design, strata=classes)  # a resample that lacks a class has no AUC
    subject = None if label is None else f'the predictions for "{label}"'
    return Question(statistic, design, subject, label)


def _are_per_class(outputs: Observed) -> bool:
    return len(outputs.numbers) > 1 and bool((np.abs(outputs.numbers - 0.5) <= 0.5).all())


def _one_column(argument: str, observed: Observed) -> Observed:
    if observed.frame.shape[1] != 1:
        raise InputError(f"{argument} has {observed.frame.shape[1]} columns. Give one value a row.")
    return observed


def _metric(metric: Any, targets: Observed, outputs: Observed) -> Statistic:
    numeric = bool(targets.numeric and outputs.numeric)
    if not callable(metric):
        if not numeric and metric != "error_rate":
            raise InputError(
                f"metric={metric!r} needs numbers in y and predicted. For labels, give "
                "metric='error_rate' or a function; for probabilities, 'auc' or 'brier'."
            )
        if metric in ERROR_METRICS:
            errors = Observed(targets.numbers[0] - outputs.numbers[0], "y - predicted")
            return NamedStatistic([errors], metric, ERROR_METRICS[metric], [[0]])
    pairs = _Pairs(targets, outputs, labels=not numeric or metric == "error_rate")
    if metric == "error_rate" and pairs.are_scores():
        raise InputError(
            "metric='error_rate' needs labels, and predicted holds scores. Apply a threshold, "
            "or use metric='auc' or 'brier'."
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
