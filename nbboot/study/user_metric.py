"""A user's own function or scikit-learn scorer, as a metric on stored predictions."""

import inspect
import warnings
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer, get_scorer_names

from nbboot.data.layout import Layout
from nbboot.data.sample import Sample
from nbboot.data.screening import equal_rows
from nbboot.errors import InputError, suggest
from nbboot.models.user.weighting import takes_weights
from nbboot.outcomes.counts import Counts
from nbboot.outcomes.replays import MakeReplay
from nbboot.stats.error_interval import Estimate
from nbboot.stats.metrics import HeldOut, Metric
from nbboot.stats.units import mean_of_known

# Each draw is a call to the user's code, and this many give a standard error to about 5%.
DRAWS = 200
# The draws take their predictions from this many repeats of the folds, in turn.
MOST_REPEATS = 4
# A metric that grows this many times when the smallest targets become zero divides by them.
BLOWN_UP = 1e4
Score = Callable[[np.ndarray, np.ndarray], Any]


@dataclass(frozen=True, eq=False)
class Caller:
    """A `soft` function gets probabilities in place of labels. One that is `weighted` gets a
    `sample_weight`. Where a prediction `is_rate`, it gets the expected counts."""

    function: Callable[..., Any]
    layout: Layout
    replay: MakeReplay
    soft: bool
    is_scorer: bool
    weighted: bool = False
    is_rate: bool = False

    def __call__(
        self,
        targets: np.ndarray,
        prediction: np.ndarray,
        x: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> Any:
        function = self.function
        if self.weighted:
            function = partial(
                function, sample_weight=np.ones(len(x)) if weights is None else weights
            )
        if self.is_rate:
            prediction = prediction * targets[:, 1:]
        # scikit-learn's own scorers never look at the rows, which are dear to decode.
        rows = (
            x
            if hasattr(self.function, "_score_func") or not self.is_scorer
            else self.layout.decode(x)
        )

        def recall(asked: Any) -> np.ndarray:
            return np.asarray(
                prediction.copy() if asked is rows else prediction[self._find(asked, x)]
            )

        estimator = self.replay(recall)
        y = estimator.observed(targets)
        if self.is_scorer:
            return function(estimator, rows, y)
        return function(y, estimator.undecided(rows) if self.soft else estimator.predict(rows))

    def _find(self, asked: Any, x: np.ndarray) -> np.ndarray:
        """The places in `x` of some of its rows: by their index if they kept it, else by value."""
        coded = self.layout.encode(asked)
        if isinstance(asked, pd.DataFrame) and asked.index.isin(range(len(x))).all():
            places = asked.index.to_numpy(dtype=int)
            if np.array_equal(coded, x[places], equal_nan=True):
                return np.asarray(places)
        if np.array_equal(coded, x, equal_nan=True):
            return np.arange(len(x))
        codes = equal_rows(np.concatenate([x, coded]))
        place_of = np.full(codes.max() + 1, -1)
        place_of[codes[: len(x)]] = np.arange(len(x))
        if (place_of[codes[len(x) :]] < 0).any():
            raise LookupError("it asked for a prediction at a row that is not in X")
        return np.asarray(place_of[codes[len(x) :]])


def user_metrics(given: Any, sample: Sample, threshold: float, taken: list[str]) -> list[Metric]:
    """From one function, scorer or scorer's name, a list of them, or a dict that names them."""
    if isinstance(given, Mapping):
        named = [(str(name), item) for name, item in given.items()]
    else:
        items = given if isinstance(given, list | tuple) else [given]
        named = [(_name(item), item) for item in items if item not in taken]
    metrics: list[Metric] = []
    for name, item in named:
        if name in taken or name in (metric.name for metric in metrics):
            raise InputError(
                f"metric has the name {name!r}, which is in use. Name it: metric={{'mine': ...}}."
            )
        metrics.append(_first_that_works(name, item, sample, threshold))
    return metrics


def _name(item: Any) -> str:
    function = getattr(item, "_score_func", getattr(item, "func", item))
    name = item if isinstance(item, str) else getattr(function, "__name__", "<lambda>")
    negated = "neg_" if getattr(item, "_sign", 1) < 0 else ""
    return negated + ("custom" if name == "<lambda>" else name)


def _first_that_works(name: str, item: Any, sample: Sample, threshold: float) -> Metric:
    """Classes go to it as the user's labels, or as 0, 1, ... if it cannot take those."""
    if isinstance(item, str) and item not in get_scorer_names():
        raise InputError(f"metric={item!r} is not a scorer. {suggest(item, get_scorer_names())}")
    if not (isinstance(item, str) or callable(item)):
        raise InputError(f"metric={item!r} is not valid. Give a function of (y_true, y_pred).")
    function = get_scorer(item)
    weighted = sample.score_weights is not None and bool(np.ptp(sample.score_weights))
    if weighted and not takes_weights(getattr(function, "_score_func", function)):
        why = "by their weights" if sample.weights is not None else "to make up for censoring"
        raise InputError(
            f"metric={name!r} takes no sample_weight, and these rows must count unequally, {why}. "
            "Give a function of (y_true, y_pred, sample_weight)."
        )

    def evenly(y: np.ndarray, prediction: np.ndarray) -> Any:
        return function(y, prediction, **{"sample_weight": np.ones(len(y))} if weighted else {})

    parameters = dict(inspect.signature(function).parameters)
    parameters.pop("sample_weight", None)
    names = list(parameters)
    needed = [p for p in parameters.values() if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
    scorer = hasattr(function, "_score_func") or names[1:2] == ["X"] or len(needed) == 3
    named = any(word in "".join(names[1:2]) for word in ("prob", "score"))
    ranks = sample.outcome.has_threshold and not scorer and _reads_ranks(evenly)
    labels = np.array(sample.labels or ())
    spellings = (np.arange(len(labels)), np.sort(labels)) if len(labels) else ()
    soft = not scorer and (named or ranks or any(_is_proper(evenly, way) for way in spellings))
    is_risk = sample.outcome.has_threshold and not sample.outcome.judges_labels
    soft = soft or (is_risk and not scorer and _takes_fractions(evenly))
    coded = soft or is_risk or isinstance(item, str)
    coded = coded or (sample.outcome.has_threshold and _takes_one_as_positive(function))
    replays = sample.outcome.replays(threshold, coded)
    if soft and (labels == np.sort(labels)).all():  # it may have been told the labels
        replays += sample.outcome.replays(threshold, False)
    is_rate, working = isinstance(sample.outcome, Counts), []
    for replay in replays:
        caller = Caller(function, sample.layout, replay, soft, scorer, weighted, is_rate)
        try:
            working.append(UserMetric(name, caller, sample))
        except Exception as error:  # the user's code may raise anything
            problem = error
        else:
            if working[-1].discerns:  # one that looks for a label that it is not given does not
                break
    if working:
        metric = max(working, key=lambda one: one.discerns)
        _check_zeros(metric, sample)
        return metric
    raise InputError(
        f"metric={name!r} fails on these targets ({type(problem).__name__}: {problem}). "
        "Give a function of (y_true, y_pred) that returns one number, or a scorer for this task. "
        "A scorer's estimator can only predict the rows that it is given."
    ) from problem


def _takes_fractions(function: Score) -> bool:
    try:
        function(np.array([0, 1, 0, 1]), np.arange(1, 5) / 5)
    except Exception:  # the user's code may raise anything, and most label metrics do
        return False
    return True


def _reads_ranks(function: Score) -> bool:
    """Whether it cares for the order of its second argument alone, as an AUC does."""
    y, scores = np.array([0, 1, 0, 0, 1, 1]), np.arange(1, 7) / 7
    try:
        with warnings.catch_warnings(action="ignore"):
            usual, shrunk, reverse = (function(y, s) for s in (scores, scores**2 / 9, 1 - scores))
        return bool(usual == shrunk != reverse)
    except Exception:  # the user's code may raise anything, and most label metrics do
        return False


def _is_proper(function: Score, labels: np.ndarray) -> bool:
    """Whether true probabilities score better than both bolder and meeker ones, as in a log loss.

    A metric of labels either refuses them, or goes on gaining as they get bolder.
    """
    classes = len(labels)
    # In each group, half of the rows have its own class, and the others have each class once.
    group, place = np.divmod(np.arange(2 * classes**2), 2 * classes)
    y = labels[np.where(place < classes, place, group)]
    chances = [share * np.eye(classes)[group] + (1 - share) / classes for share in (0.4, 0.5, 0.6)]
    try:
        with warnings.catch_warnings(action="ignore"):
            meek, true, bold = (float(function(y, p[:, 1] if classes == 2 else p)) for p in chances)
    except Exception:  # the user's code may raise anything
        return False
    return (meek - true) * (bold - true) > (1e-9 * true) ** 2


def _takes_one_as_positive(function: Any) -> bool:
    """As `f1_score` does, unless the user has told it otherwise."""
    told = getattr(function, "_kwargs", None) or getattr(function, "keywords", {})
    option = inspect.signature(getattr(function, "_score_func", function)).parameters.get(
        "pos_label"
    )
    by_default = option is not None and option.default in (1, None)
    return by_default and not {"pos_label", "labels"} & set(told)


def _check_zeros(metric: "UserMetric", sample: Sample) -> None:
    """Refuse a metric that divides by a target of zero, as a percentage error does."""
    targets = sample.targets()
    if targets.all() or not sample.outcome.is_quantity:
        return
    y = targets[:, 0]
    nudged = np.where(targets == 0, np.abs(y[y != 0]).min(), targets)
    guess = np.full((len(y), 1), 2 * np.abs(sample.outcome.observed(targets)).max())
    usual, actual = (abs(float(metric.value(values, guess))) for values in (nudged, targets))
    if usual > 0 and not actual < BLOWN_UP * usual:
        raise InputError(
            f"metric={metric.name!r} blows up where the target {sample.target!r} is zero, as in "
            f"row {sample.rows[np.abs(y).argmin()] + 1}. Use one that does not divide by "
            "the target, such as 'mae'."
        )


class UserMetric(Metric):
    def __init__(self, name: str, caller: Caller, sample: Sample) -> None:
        targets, x = sample.targets(), sample.x
        self.name, self.caller, self.x = name, caller, x
        # Which way is better shows in how perfect predictions score against shuffled ones.
        exact = sample.outcome.observed(targets)
        if np.isnan(self._one(targets, exact, x)):  # a deviance refuses a prediction of zero
            exact = exact + 1e-12 * (exact.mean() - exact)
        shuffled = exact[np.random.default_rng(0).permutation(len(targets))]
        with warnings.catch_warnings(action="ignore"):
            perfect = float(caller(targets, exact, x))
            blind = float(caller(targets, shuffled, x))
        self.higher_is_better, self.discerns = perfect > blind, perfect != blind
        self.limits = (-np.inf, perfect) if self.higher_is_better else (perfect, np.inf)

    def at(self, x: np.ndarray) -> "UserMetric":
        moved = copy(self)
        moved.x = x
        return moved

    def _one(self, *arguments: np.ndarray) -> float:
        try:
            with warnings.catch_warnings(action="ignore"):
                value = float(self.caller(*arguments))
        except (ValueError, ZeroDivisionError):  # as for a resample that lacks a class
            return np.nan
        return value if np.isfinite(value) else np.nan

    def value(
        self, targets: np.ndarray, prediction: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        values, rows = np.empty(prediction.shape[:-2]), np.arange(len(targets))
        weights = np.broadcast_to(1.0 if weights is None else weights, prediction.shape[:-1])
        for fit in np.ndindex(values.shape):
            own = weights[fit]
            kept = rows[own > 0] if self.caller.weighted else rows.repeat(own.round().astype(int))
            values[fit] = self._one(targets[kept], prediction[fit][kept], self.x[kept], own[kept])
        return values

    def value_on(
        self, held: HeldOut, prediction: np.ndarray, counts: np.ndarray | None = None
    ) -> np.ndarray:
        return Metric.value_on(self.at(held.x), held, prediction, counts)

    def no_information(self, held: HeldOut) -> float:
        rng = np.random.default_rng(0)
        shuffled = np.stack([rng.permutation(held.prediction[0]) for _ in range(20)])
        return float(mean_of_known(self.value_on(held, shuffled), axis=0))

    def estimate(self, held: HeldOut) -> Estimate:
        """Its error comes from resampling the units, alike for every model, so that it pairs."""
        rng, metric = np.random.default_rng(0), self.at(held.x)
        units = held.units.batched(rng)
        draws, weights = np.empty(DRAWS), 1 if units.weights is None else units.weights
        for draw, counts in enumerate(units.resample(rng, DRAWS)):
            prediction = held.prediction[draw % min(len(held.prediction), MOST_REPEATS)]
            draws[draw] = metric.value(held.targets, prediction, counts[units.codes] * weights)
        known = max(int((~np.isnan(draws)).sum()), 2)
        deviations = np.nan_to_num(draws - mean_of_known(draws, axis=0)) / np.sqrt(known - 1)
        return Estimate(self.held_out_value(held), deviations, units.effective_rows)

    def own_estimate(self, held: HeldOut) -> Estimate:
        """With no error of its own, which would double the calls to the user's code."""
        return Estimate(self.held_out_value(held), np.zeros(1), len(held.targets))

    def held_out_value(self, held: HeldOut) -> float:
        return float(mean_of_known(self.value_on(held, held.prediction), axis=0))
