"""The AUC, the Brier score and the log loss of predicted probabilities, as statistics."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nbboot.errors import InputError
from nbboot.outcomes.classes import Classes
from nbboot.populations.observed import Observed
from nbboot.statistic.function import NamedStatistic, Statistic
from nbboot.stats.bootstrap.statistics import AUC, STATISTICS
from nbboot.stats.class_metrics import log_loss
from nbboot.stats.decomposition import squared_loss

PROBABILITY_METRICS = ("auc", "brier", "log_loss")
# Probabilities that were rounded to two places add up to 1 within this.
SUM_TOLERANCE = 0.02


def probability_metric(
    metric: str, labels: Observed, predicted: Observed, positive: Any
) -> tuple[Statistic, np.ndarray, str | None]:
    """The statistic, each row's class as a code, and of two classes the positive label."""
    column = labels.frame.iloc[:, 0].rename("y")
    if column.nunique() < 2:
        raise InputError(f"metric={metric!r} needs two classes, and y holds one. Give more rows.")
    codes, classes = Classes.code(column, positive, np.arange(len(column)))
    targets, scores = classes.targets(codes), _scores(metric, predicted, column, classes)
    if metric == "auc":
        # Ranks are all that matters, and as whole numbers they can be counted and not sorted.
        ranks = [np.unique(own, return_inverse=True)[1] for own in scores.T]
        sample, formula = Observed(np.column_stack([codes, *ranks])), AUC
    elif metric == "brier":
        sample, limits = Observed(squared_loss(targets, scores)), (0.0, classes.largest_loss)
        formula = replace(STATISTICS["mean"], title="Brier score", limits=limits)
    else:
        sample = Observed(log_loss(targets, scores))
        formula = replace(STATISTICS["mean"], title="log loss", limits=(0.0, np.inf))
    statistic = NamedStatistic([sample], metric, formula, [sample.numeric])
    statistic.needs_rows = True
    return statistic, codes.astype(int), str(classes.labels[-1]) if classes.has_threshold else None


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
