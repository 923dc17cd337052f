"""A trained model's error as a statistic of its held-out predictions."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.arguments import one_of
from nbboot.errors import InputError
from nbboot.outcomes.classes import Classes
from nbboot.populations.base import Design, Population
from nbboot.populations.observed import Drawn, Observed
from nbboot.statistic.function import CallableStatistic, NamedStatistic, Statistic
from nbboot.statistic.question import Question
from nbboot.stats.bootstrap.statistics import AUC, ERROR_METRICS, POSITIVE, STATISTICS
from nbboot.stats.class_metrics import log_loss

PROBABILITY_METRICS = ("auc", "brier", "log_loss")
# Probabilities that were rounded to two places add up to 1 within this.
SUM_TOLERANCE = 0.02


def r2(y: np.ndarray, predicted: np.ndarray) -> Any:
    return 1 - np.mean((y - predicted) ** 2) / np.var(y)


def error_rate(y: np.ndarray, predicted: np.ndarray) -> Any:
    return np.mean(y != predicted)


FUNCTIONS = {"r2": r2, "error_rate": error_rate}


class PairedMetric(CallableStatistic):
    """A function of `(y, predicted)`, whose sample is the errors.

    A drawn error is added to the prediction of the row behind it. Labels have no errors to
    draw, so only their rows can be resampled.
    """

    def __init__(
        self, function: Callable[..., Any], targets: Observed, outputs: Observed, labels: bool
    ) -> None:
        self.y, self.predicted = (own.frame.iloc[:, 0].to_numpy() for own in (targets, outputs))
        self.digest = targets.fingerprint() + outputs.fingerprint()
        labels = labels or len(np.unique(self.y)) <= 2
        sample = Observed(self.y.astype(str)) if labels else _errors(targets, outputs)
        super().__init__([sample], function, "metric")

    def fingerprints(self) -> list[str]:
        return [self.digest]

    def _arguments(self, drawn: list[Drawn]) -> Iterable[tuple[Any, ...]]:
        [batch] = drawn
        predicted = self.predicted[batch.rows]
        y = self.y[batch.rows] if batch.values is None else predicted + batch.values[0]
        return zip(y, predicted, strict=True)


def ask_of_metric(
    metric: Any,
    targets: Observed,
    outputs: Observed,
    positive: Any,
    design: Design,
    population: Population,
) -> Question:
    _require_one_column("y", targets)
    if not callable(metric):
        one_of("metric", metric, [*ERROR_METRICS, *FUNCTIONS, *PROBABILITY_METRICS])
    per_class = len(outputs.numbers) > 1 and (np.abs(outputs.numbers - 0.5) <= 0.5).all()
    speaks_of_classes = positive is not None or not targets.numeric or per_class
    if metric == "mse" and speaks_of_classes and outputs.all_numeric:
        metric = "brier"
    if metric not in PROBABILITY_METRICS:
        if positive is not None:
            raise InputError(
                f"positive={positive!r} only applies to the metrics 'auc', 'brier' and "
                "'log_loss'. Leave it out."
            )
        return Question(_of_predictions(metric, targets, outputs), design)

    column = targets.frame.iloc[:, 0].rename("y")
    if column.nunique() < 2:
        raise InputError(f"metric={metric!r} needs two classes, and y holds one. Give more rows.")
    codes, classes = Classes.code(column, positive, np.arange(len(column)))
    statistic = _of_scores(metric, codes, _scores(metric, outputs, column, classes), classes)
    if metric == "auc" and not (design.given or population.table_option):
        design = replace(design, strata=codes.astype(int))  # without a class there is no AUC
    return Question(statistic, design, str(classes.labels[-1]) if classes.has_threshold else None)


def _require_one_column(argument: str, observed: Observed) -> None:
    if observed.frame.shape[1] != 1:
        raise InputError(f"{argument} has {observed.frame.shape[1]} columns. Give one value a row.")


def _errors(targets: Observed, outputs: Observed) -> Observed:
    return Observed(targets.numbers[0] - outputs.numbers[0], "y - predicted")


def _of_predictions(metric: Any, targets: Observed, outputs: Observed) -> Statistic:
    _require_one_column("predicted", outputs)
    numeric = bool(targets.numeric and outputs.numeric)
    if callable(metric):
        return PairedMetric(metric, targets, outputs, labels=not numeric)
    if metric == "error_rate":
        predicted = outputs.frame.iloc[:, 0].to_numpy()
        strays = predicted[~np.isin(predicted, targets.frame.iloc[:, 0].to_numpy())]
        if strays.dtype.kind == "f" and (strays % 1).any():
            raise InputError(
                "metric='error_rate' needs labels, and predicted holds scores. Apply a threshold, "
                "or use metric='auc' or 'brier'."
            )
    elif not numeric:
        raise InputError(
            f"metric={metric!r} needs numbers in y and predicted. For labels, give "
            "metric='error_rate' or a function; for probabilities, 'auc' or 'brier'."
        )
    if metric in FUNCTIONS:
        return PairedMetric(FUNCTIONS[metric], targets, outputs, labels=metric == "error_rate")
    return NamedStatistic([_errors(targets, outputs)], metric, ERROR_METRICS[metric], [[0]])


def _of_scores(metric: str, codes: np.ndarray, scores: np.ndarray, classes: Classes) -> Statistic:
    if metric == "auc":
        # Ranks are all that matters, and as whole numbers they can be counted and not sorted.
        ranks = [np.unique(own, return_inverse=True)[1] for own in scores.T]
        sample, formula = Observed(np.column_stack([codes, *ranks])), AUC
    elif metric == "brier":
        sample = Observed(classes.loss(classes.targets(codes), scores))
        formula = replace(STATISTICS["mean"], limits=(0.0, classes.largest_loss))
    else:
        sample = Observed(log_loss(classes.targets(codes), scores))
        formula = replace(STATISTICS["mean"], limits=POSITIVE)
    statistic = NamedStatistic([sample], metric, formula, [sample.numeric])
    statistic.needs_rows = True
    return statistic


def _scores(metric: str, predicted: Observed, column: pd.Series, classes: Classes) -> np.ndarray:
    """(row, output), in the order of the classes' codes."""
    if not predicted.all_numeric:
        raise InputError(
            f"metric={metric!r} needs probabilities, and predicted holds labels. Give the output "
            "of predict_proba, or use metric='error_rate'."
        )
    scores, count = predicted.numbers.T, len(classes.labels)
    if scores.shape[1] not in (count, classes.outputs):
        raise InputError(
            f"y holds {count} classes and predicted has {scores.shape[1]} column(s). Give one "
            "column of probabilities for each class in y, as predict_proba does."
        )
    if metric != "auc":  # which any score will do for
        _check_probabilities(metric, scores)
    if scores.shape[1] == 1:
        return scores
    order = list(predicted.frame.columns)
    if not (predicted.is_frame and set(order) == set(classes.labels)):
        order = list(Classes.code(column, None, np.arange(len(column)))[1].labels)
    return scores[:, [order.index(label) for label in classes.labels[-classes.outputs :]]]


def _check_probabilities(metric: str, scores: np.ndarray) -> None:
    outside = np.flatnonzero(((scores < 0) | (scores > 1)).any(axis=1))
    if len(outside):
        raise InputError(
            f"metric={metric!r} needs probabilities, and predicted is outside 0 to 1 in row "
            f"{outside[0] + 1}. Give the output of predict_proba, or use metric='auc'."
        )
    astray = np.flatnonzero(np.abs(scores.sum(axis=1) - 1) > SUM_TOLERANCE)
    if scores.shape[1] > 1 and len(astray):
        raise InputError(
            f"The probabilities in row {astray[0] + 1} of predicted do not add up to 1. "
            "Give one column for each class."
        )
