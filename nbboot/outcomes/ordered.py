"""A target that is one of several labels in a known order."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from nbboot.checks import limits
from nbboot.checks.arguments import as_number
from nbboot.checks.columns import holds_numbers, sorted_values
from nbboot.checks.labels import find_label, usual_order
from nbboot.errors import InputError
from nbboot.outcomes.base import Adjustment, refuse_positive
from nbboot.outcomes.classes import Classes
from nbboot.outcomes.words import ORDERED_WORDS
from nbboot.words.language import N_

if TYPE_CHECKING:  # the formulas load scipy, for which `nbboot --help` should not wait
    from nbboot.outcomes.replays import MakeReplay
    from nbboot.stats.metrics import Metric


@dataclass(frozen=True)
class Ordered(Classes):
    """Three or more classes, with the `labels` in their order."""

    task, options, judges_labels = "ordinal", ("order",), False
    has_order = True
    holds, families = "ordered classes", "Ordinal, Network or Auto"
    loss_metric, error_metric, headline_metric = "rps", "rps", "mae"
    loss_name, loss_title = N_("ranked probability score"), N_("Ranked probability score")
    words = ORDERED_WORDS

    @classmethod
    def suits(cls, column: pd.Series) -> bool:
        return False

    @classmethod
    def code(
        cls, column: pd.Series, positive: Any, rows: np.ndarray, **parts: Any
    ) -> tuple[np.ndarray, Self]:
        refuse_positive(positive)
        labels = _in_order(column, parts.get("order"))
        if not 3 <= len(labels) <= limits.MAX_CLASSES:
            remedy = "Two need no order" if len(labels) < 3 else "Take it as a quantity"
            raise InputError(
                f"The target {column.name!r} has {len(labels):,} classes, and an order needs 3 to "
                f"{limits.MAX_CLASSES}. {remedy}: leave order and task out."
            )
        codes = pd.Index(labels, dtype=object).get_indexer(column.astype(object))
        return codes.astype(float), cls(labels)

    @property
    def largest_loss(self) -> float:
        return 1.0

    @property
    def link(self) -> str:
        return "cumulative"

    def on_scale(self, targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        return np.asarray(prediction @ np.arange(1, len(self.labels) + 1))

    def loss(self, targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        from nbboot.stats.ordinal_metrics import ranked_probability_score

        return ranked_probability_score(targets, prediction)

    def fair_metrics(self, output: str) -> tuple[str, ...]:
        return ("rps",) if output == "probability" else ("mae",)

    def replays(self, threshold: float, coded: bool) -> list[MakeReplay]:
        """A metric that heeds the order takes it from how the labels sort."""
        is_sorted = holds_numbers(steps := pd.Series(self.labels)) and steps.is_monotonic_increasing
        return super().replays(threshold, coded)[:: 1 if is_sorted else -1]

    def metrics(self, threshold: float) -> list[Metric]:
        from nbboot.stats.ordinal_metrics import ordinal_metrics

        return ordinal_metrics(self.decision_loss, len(self.labels))

    def coordinates(self, prediction: np.ndarray) -> np.ndarray:
        return np.asarray(_below(prediction) / np.sqrt(self.outputs - 1))

    def misses(self, y: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        """In steps."""
        return np.asarray(_below(prediction - self.targets(y)).sum(axis=-1, keepdims=True))

    def own_loss(self, probability: np.ndarray) -> np.ndarray:
        return np.asarray(super().own_loss(_below(probability).clip(0, 1)) / (self.outputs - 1))

    def recalibration(
        self, targets: np.ndarray, held_out: np.ndarray, weights: np.ndarray | None
    ) -> Adjustment:
        """As for two classes at each cut, with one slope so that the cuts keep their order."""
        from scipy.special import expit

        from nbboot.stats.calibration import log_odds, parallel_lines

        shares, known = np.average(targets, axis=0, weights=weights), ~np.isnan(held_out[:, 0])
        softened = (_below(targets[known]) * known.sum() + 0.5) / (known.sum() + 1)
        counts = 1.0 if weights is None else weights[known]
        intercepts, slope = parallel_lines(log_odds(_below(held_out[known])).T, softened.T, counts)

        def adjust(prediction: np.ndarray) -> np.ndarray:
            below = np.sort(expit(intercepts + slope * log_odds(_below(prediction))))
            return np.diff(below, prepend=0, append=1) if slope > 0 else shares + 0 * prediction

        return adjust


def _below(probability: np.ndarray) -> np.ndarray:
    from nbboot.stats.ordinal_metrics import below_cuts

    return below_cuts(probability)


def _in_order(column: pd.Series, order: Any) -> tuple[Any, ...]:
    """The labels that occur. An order may name more, as a scale with an unused step does."""
    labels = sorted_values(column)
    if order is None:
        if places := usual_order(column, labels):
            return tuple(labels[place] for place in places)
        if len(labels) < 3:
            return labels
        if not any(isinstance(as_number(label), str) for label in labels):
            return tuple(sorted(labels, key=as_number))
        raise InputError(
            f"The target {column.name!r} holds words, whose order is not known. List them from "
            "the lowest to the highest in order (--order)."
        )
    if not pd.api.types.is_list_like(order, allow_sets=False):
        raise InputError(f"order={order!r} is not valid. Give a list of labels, the lowest first.")
    found = [label for one in order if (label := find_label(one, labels)) is not None]
    for label in labels:
        if (times := found.count(label)) != 1:
            raise InputError(
                f"order {'repeats' if times else 'lacks'} {label!r}, which the target "
                f"{column.name!r} holds. List each label once, the lowest first."
            )
    return tuple(found)
