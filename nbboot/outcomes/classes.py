"""A target that is one of several labels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from nbboot.checks import limits
from nbboot.checks.columns import sorted_values
from nbboot.errors import InputError, suggest
from nbboot.outcomes.base import Draw, Outcome
from nbboot.outcomes.words import CLASS_WORDS
from nbboot.stats.decomposition import zero_one_terms
from nbboot.words.language import N_

if TYPE_CHECKING:  # the formulas load scipy, for which `nbboot --help` should not wait
    from nbboot.outcomes.replays import MakeReplay
    from nbboot.stats.metrics import Metric
    from nbboot.stats.units import Units


@dataclass(frozen=True)
class Classes(Outcome):
    """Coded by position in `labels`. Of two the positive one is last, and a prediction is its
    probability; with more, a prediction is one probability a label."""

    labels: tuple[Any, ...] = ()

    task, has_classes = "classification", True
    loss_metric, error_metric, headline_metric = "brier", "brier", "error_rate"
    loss_name = loss_title = N_("Brier score")
    no_model = N_("ignoring the inputs")
    words = CLASS_WORDS
    prediction_limits = (0.0, 1.0)
    nuisance_parameters = 0

    @classmethod
    def code(cls, column: pd.Series, positive: Any, rows: np.ndarray) -> tuple[np.ndarray, Self]:
        labels = _labels(column, positive)
        codes = pd.Index(labels, dtype=object).get_indexer(column.astype(object))
        return codes.astype(float), cls(labels)

    @classmethod
    def restore(cls, labels: list[str] | None) -> Self:
        return cls(tuple(labels or ()))

    @property
    def outputs(self) -> int:
        return len(self.labels) if len(self.labels) > 2 else 1

    @property
    def largest_loss(self) -> float:
        return min(self.outputs, 2)

    @property
    def has_threshold(self) -> bool:
        return self.outputs == 1

    def targets(self, y: np.ndarray) -> np.ndarray:
        if self.outputs == 1:
            return y[..., None]
        return np.asarray(np.equal(y[..., None], np.arange(self.outputs)) * 1.0)

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y.astype(int)

    def calibration(self, targets: np.ndarray, prediction: np.ndarray, units: Units) -> np.ndarray:
        from nbboot.stats.calibration import calibration_curve

        curves = [calibration_curve(y, prediction[..., k], units) for k, y in enumerate(targets.T)]
        return np.stack(curves, axis=-1)

    def zero_one(self, prediction: np.ndarray, truth: np.ndarray, threshold: float) -> np.ndarray:
        levels = prediction.swapaxes(0, 1)
        return np.array([zero_one_terms(level, truth, threshold) for level in levels])

    def replays(self, threshold: float, coded: bool) -> list[MakeReplay]:
        from nbboot.outcomes.replays import ClassifierReplay

        own = [] if coded else [np.array(self.labels)]
        spellings = [*own, np.arange(len(self.labels))]
        return [partial(ClassifierReplay, labels=way, threshold=threshold) for way in spellings]

    def metrics(self, threshold: float) -> list[Metric]:
        from nbboot.stats.class_metrics import class_metrics

        return class_metrics(self.outputs, threshold)

    def deviance(self, targets: np.ndarray, fitted: np.ndarray, rounding: float) -> np.ndarray:
        from nbboot.stats.class_metrics import log_loss

        return np.asarray(2 * log_loss(targets, fitted).sum(axis=-1))

    def draw(self, truth: np.ndarray, errors: Draw, chance: Draw) -> np.ndarray:
        from scipy.special import ndtr

        below = 1 - truth if self.outputs == 1 else truth.cumsum(axis=-1)[..., :-1]
        return np.asarray((ndtr(chance())[..., None] > below).sum(axis=-1), dtype=float)

    def as_error(self, loss: Any) -> Any:
        return loss

    def as_loss(self, error: Any) -> Any:
        return error

    def prediction_title(self, target: str, output: int = -1) -> str:
        return f"Probability of {self.labels[output]}"


def _labels(column: pd.Series, positive: Any) -> tuple[Any, ...]:
    labels = sorted_values(column)
    if len(labels) > min(limits.MAX_CLASSES, len(column) // 2):
        raise InputError(
            f"The target {column.name!r} has {len(labels):,} classes in {len(column):,} rows; the "
            f"limit is {limits.MAX_CLASSES}, or half the rows. If it is a quantity, give numbers "
            "and a regression model; otherwise merge classes."
        )
    if positive is None:
        return labels
    if len(labels) > 2:
        raise InputError(
            f"positive={positive!r} only applies to two classes, and {column.name!r} has "
            f"{len(labels)}. Leave it out."
        )
    for place, label in enumerate(labels):
        if label == positive or str(label) == str(positive):
            return labels[1 - place], label
    raise InputError(f"positive={positive!r} is not a label. {suggest(positive, labels)}")
