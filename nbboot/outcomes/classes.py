"""A target that is one of several labels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from nbboot.checks import limits
from nbboot.checks.columns import sorted_values
from nbboot.errors import InputError, suggest
from nbboot.outcomes.base import Adjustment, Law, Noise, Outcome, PilotRows
from nbboot.outcomes.words import CLASS_WORDS
from nbboot.stats.decomposition import all_classes, decide, squared_loss
from nbboot.words.language import N_
from nbboot.words.messages import say

if TYPE_CHECKING:  # the formulas load scipy, for which `nbboot --help` should not wait
    from nbboot.outcomes.replays import MakeReplay
    from nbboot.stats.metrics import Metric

# Probabilities are sharpened by the least of these powers that is enough.
POWERS = np.geomspace(1.01, 4, 70)


@dataclass(frozen=True)
class Classes(Outcome):
    """Coded by position in `labels`. Of two the positive one is last, and a prediction is its
    probability; with more, a prediction is one probability a label."""

    labels: tuple[Any, ...] = ()

    task, is_quantity = "classification", False
    holds, families = "classes", "Logistic, Neighbors or Network"
    has_classes = judges_labels = True
    questions: ClassVar[tuple[str, ...]] = (
        "split",
        "importance",
        "coefficients",
        "decisions",
        "calibration",
    )
    loss_metric, error_metric, headline_metric = "brier", "brier", "error_rate"
    loss_name = loss_title = N_("Brier score")
    words = CLASS_WORDS
    prediction_limits = (0.0, 1.0)

    @classmethod
    def suits(cls, column: pd.Series) -> bool:
        return True

    @classmethod
    def code(
        cls, column: pd.Series, positive: Any, rows: np.ndarray, **parts: Any
    ) -> tuple[np.ndarray, Self]:
        labels = _labels(column, positive)
        codes = pd.Index(labels, dtype=object).get_indexer(column.astype(object))
        return codes.astype(float), cls(labels)

    @classmethod
    def restore(cls, labels: list[str] | None, state: dict[str, Any] | None = None) -> Self:
        return cls(tuple(labels or ()))

    @property
    def outputs(self) -> int:
        return len(self.labels) if len(self.labels) > 2 else 1

    @property
    def output_names(self) -> list[str]:
        return list(map(str, self.labels)) if self.outputs > 1 else []

    @property
    def largest_loss(self) -> float:
        return min(self.outputs, 2)

    @property
    def has_threshold(self) -> bool:
        return self.outputs == 1

    @property
    def link(self) -> str:
        return "logit" if self.outputs == 1 else "softmax"

    def targets(self, y: np.ndarray) -> np.ndarray:
        if self.outputs == 1:
            return y[..., None]
        return np.asarray(np.equal(y[..., None], np.arange(self.outputs)) * 1.0)

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y.astype(int)

    def loss(self, targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        return squared_loss(targets, prediction)

    def decide(self, prediction: np.ndarray, threshold: float = 0.5) -> np.ndarray:
        return decide(prediction, threshold)

    def decision_loss(
        self, targets: np.ndarray, prediction: np.ndarray, threshold: float = 0.5
    ) -> np.ndarray:
        return np.asarray(decide(prediction, threshold) != decide(targets, 0.5), dtype=float)

    def fair_metrics(self, output: str) -> tuple[str, ...]:
        fair = {"probability": ("brier",), "score": ("auc", "error_rate"), "label": ("error_rate",)}
        return fair[output]

    def replays(self, threshold: float, coded: bool) -> list[MakeReplay]:
        from nbboot.outcomes.replays import ClassifierReplay

        own = [] if coded else [np.array(self.labels)]
        spellings = [*own, np.arange(len(self.labels))]
        return [partial(ClassifierReplay, labels=way, threshold=threshold) for way in spellings]

    def metrics(self, threshold: float) -> list[Metric]:
        from nbboot.stats.class_metrics import class_metrics

        return class_metrics(partial(self.decision_loss, threshold=threshold), self.largest_loss)

    def deviance(self, targets: np.ndarray, fitted: np.ndarray, rounding: float) -> np.ndarray:
        from nbboot.stats.class_metrics import log_loss

        return np.asarray(2 * log_loss(targets, fitted).sum(axis=-1))

    def law(self, pilot: PilotRows, rng: np.random.Generator) -> Law:
        return ClassLaw(self.strata(pilot.y))

    def noise(self, pilot: PilotRows) -> Noise:
        return lambda x, truth, _: self.own_loss(truth)

    def own_loss(self, probability: np.ndarray) -> np.ndarray:
        """The loss that (..., output) true probabilities get on their own labels."""
        return np.asarray((probability * (1 - probability)).sum(axis=-1))

    def recalibration(
        self, targets: np.ndarray, held_out: np.ndarray, weights: np.ndarray | None
    ) -> Adjustment:
        """A logistic line through the held-out log odds (Platt). Noise is p(1 - p), which timid
        probabilities would overstate and bold ones understate."""
        from scipy.special import expit

        from nbboot.stats.calibration import log_odds, logistic_line

        shares, known = np.average(targets, axis=0, weights=weights), ~np.isnan(held_out[:, 0])
        softened = (targets[known] * known.sum() + 0.5) / (known.sum() + 1)
        counts = 1.0 if weights is None else weights[known]
        intercept, slope = logistic_line((log_odds(held_out[known]) - shares).T, softened.T, counts)

        def adjust(prediction: np.ndarray) -> np.ndarray:
            scores = log_odds(prediction) - shares
            # Leaving a row out moves the mean against it; a falling line would feed on that.
            p = np.where(slope > 0, expit(intercept + slope * scores), shares + 0 * scores)
            return np.asarray(p / all_classes(p).sum(axis=-1, keepdims=True))

        return adjust

    def sharpening(
        self, fitted: np.ndarray, weights: np.ndarray | None, ceiling: float
    ) -> Adjustment:
        noises = (np.average(self.own_loss(sharpened(fitted, p)), weights=weights) for p in POWERS)
        enough = (power for power, noise in zip(POWERS, noises, strict=True) if noise <= ceiling)
        return partial(sharpened, power=next(enough, 1))

    def prediction_title(self, target: str, output: int = -1) -> str:
        return say("Probability of {label}", label=str(self.labels[output]))


@dataclass(frozen=True, eq=False)
class ClassLaw:
    strata: np.ndarray

    def cuts(self, truth: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return all_classes(truth).cumsum(axis=-1)[..., :-1]

    def quantile(self, truth: np.ndarray, rows: np.ndarray, share: np.ndarray) -> np.ndarray:
        return np.asarray((share[..., None] > self.cuts(truth, rows)).sum(axis=-1), dtype=float)


def sharpened(probability: np.ndarray, power: float) -> np.ndarray:
    """With the odds between any two classes raised to this power."""
    raised = all_classes(probability) ** power
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True))[..., -probability.shape[-1] :]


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
