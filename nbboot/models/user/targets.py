"""The forms in which an estimator can be given its targets, and the reading of its answers."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import softmax

from nbboot.models.fitter import check_probabilities
from nbboot.stats.calibration import score_slope


@dataclass(frozen=True)
class TargetForm:
    """How targets are written for `fit`.

    numbered: classes are 0, 1, ... and not the user's labels
    dense:    those numbers skip no class that the rows lack
    dtype:    None keeps the targets' own
    column:   the shape is (row, 1)
    """

    numbered: bool = False
    dense: bool = False
    dtype: Any = None
    column: bool = False

    def spelling(self, labels: tuple[Any, ...] | None, y: np.ndarray) -> np.ndarray | None:
        """What the estimator calls each label, when it learns from the coded `y`."""
        if labels is None:
            return None
        whole = all(isinstance(label, Real) and float(label).is_integer() for label in labels)
        if not self.numbered and (whole or all(isinstance(label, str) for label in labels)):
            return np.array(labels)  # which `class_weight` may name
        numbers = np.arange(len(labels))
        if whole and sorted(labels) == numbers.tolist():
            numbers = np.array(labels, dtype=np.int64)
        if self.dense:
            absent = np.bincount(y.astype(int), minlength=len(labels)) == 0
            numbers = np.argsort(np.lexsort((numbers, absent)))
        return numbers

    def write(self, y: np.ndarray, spelling: np.ndarray | None) -> np.ndarray:
        target = y if spelling is None else spelling[y.astype(int)]
        target = np.array(target, dtype=self.dtype)
        return target[:, None] if self.column else target


@dataclass(frozen=True, eq=False)
class Reader:
    """Turns what a fitted estimator answers into (point, output).

    spelling: what the estimator calls each label; None for numbers
    seen:     the label, so spelt, of each column of its probabilities or scores
    slope:    what its scores are multiplied by before they are squashed
    """

    spelling: np.ndarray | None = None
    output: str = "label"
    seen: np.ndarray | None = None
    slope: float = 1.0

    @classmethod
    def of(
        cls, estimator: Any, target: np.ndarray, spelling: np.ndarray | None, output: str
    ) -> "Reader":
        if spelling is None or output == "label":
            return cls(spelling)
        seen = getattr(estimator, "classes_", None)
        # skorch's classes are names for the outputs of the network, whatever it was fitted to.
        if seen is None or not set(np.asarray(seen).tolist()) <= set(spelling.tolist()):
            seen = np.unique(target)
        return cls(spelling, output, np.asarray(seen))

    def scaled(self, estimator: Any, table: Any, target: np.ndarray) -> "Reader":
        """With the slope that suits the scores of the rows that were learnt."""
        assert self.seen is not None
        slope = score_slope(_scores(estimator, table), np.equal.outer(target, self.seen))
        return Reader(self.spelling, self.output, self.seen, slope)

    def read(self, estimator: Any, table: Any) -> np.ndarray:
        if self.spelling is None:
            values = np.asarray(estimator.predict(table), dtype=float).reshape(len(table), 1)
        else:
            # Two classes have one output, the probability of the second.
            values = self._probabilities(estimator, table)[:, int(len(self.spelling) == 2) :]
        if not np.isfinite(values).all():
            raise ValueError("the model predicted NaN or infinity")
        return values

    def _probabilities(self, estimator: Any, table: Any) -> np.ndarray:
        """(point, label); labels that the estimator has not met get 0."""
        assert self.spelling is not None
        count = len(self.spelling)
        if self.seen is None:
            return np.asarray(np.eye(count)[self._positions(np.ravel(estimator.predict(table)))])
        if self.output == "probability":
            values = np.asarray(estimator.predict_proba(table), dtype=float)
            check_probabilities(values.reshape(len(table), -1))
            values = values.clip(0, 1)
        else:
            values = softmax(self.slope * _scores(estimator, table), axis=1)
        # A network has an output for every class, also for one that its rows lacked.
        fixed = values.ndim == 2 and values.shape[1] == count > len(self.seen)
        columns = np.sort(self.spelling) if fixed else self.seen
        probabilities = np.zeros((len(values), count))
        probabilities[:, self._positions(columns)] = values
        return probabilities

    def _positions(self, labels: np.ndarray) -> list[int]:
        assert self.spelling is not None
        places = {label: place for place, label in enumerate(self.spelling.tolist())}
        try:
            return [places[label] for label in labels.tolist()]
        except KeyError as error:
            raise ValueError(
                f"the model predicted {error.args[0]}, which is not a label; pass "
                "task='regression' if the target is a quantity"
            ) from None


def _scores(estimator: Any, table: Any) -> np.ndarray:
    """(row, label), also where two labels share one score."""
    scores = np.asarray(estimator.decision_function(table), dtype=float)
    return scores if scores.ndim > 1 else np.outer(scores, [0, 1])
