"""Call a user's function or scorer on predictions that were made earlier."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from nbboot.data.layout import Layout
from nbboot.data.screening import equal_rows
from nbboot.stats.calibration import log_odds
from nbboot.stats.decomposition import all_classes, decide

Recall = Callable[[Any], np.ndarray]


@dataclass(frozen=True, eq=False)
class Caller:
    """Classes are spelt as `labels`. A `soft` function gets probabilities in place of labels."""

    function: Callable[..., Any]
    layout: Layout
    labels: np.ndarray | None
    threshold: float
    soft: bool
    is_scorer: bool

    def __call__(self, targets: np.ndarray, prediction: np.ndarray, x: np.ndarray) -> Any:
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

        estimator: Any
        if self.labels is None:
            estimator, y = _Regressor(recall), targets[:, 0].copy()
        else:
            estimator = _Classifier(recall, self.labels, self.threshold)
            y = self.labels[decide(targets, 0.5)]
        if self.is_scorer:
            return self.function(estimator, rows, y)
        if self.soft and self.labels is not None:
            return self.function(
                y, recall(rows).squeeze(1) if len(self.labels) == 2 else recall(rows)
            )
        return self.function(y, estimator.predict(rows))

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


class _Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, recall: Recall) -> None:
        self.recall = recall

    def predict(self, X: Any) -> np.ndarray:
        return self.recall(X)[:, 0]


class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, recall: Recall, labels: np.ndarray, threshold: float) -> None:
        self.recall, self.labels, self.threshold = recall, labels, threshold
        self.classes_ = np.sort(labels)

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.labels[decide(self.recall(X), self.threshold)])

    def predict_proba(self, X: Any) -> np.ndarray:
        return all_classes(self.recall(X))[:, np.argsort(self.labels)]

    def decision_function(self, X: Any) -> np.ndarray:
        scores = log_odds(self.predict_proba(X))
        return scores[:, 1] if len(self.labels) == 2 else scores
