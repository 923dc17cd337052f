"""Stand-ins for a fitted estimator, which hand a user's metric predictions made earlier."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from nbboot.stats.decomposition import all_classes, decide

# From some rows to their (row, output) predictions.
Recall = Callable[[Any], np.ndarray]


class Replay(BaseEstimator):  # type: ignore[misc]
    def __init__(self, recall: Recall) -> None:
        self.recall = recall

    def observed(self, targets: np.ndarray) -> np.ndarray:
        """The (row, output) `targets` as the metric's `y_true`."""
        return targets[:, 0].copy()

    def predict(self, X: Any) -> np.ndarray:
        """The metric's `y_pred`."""
        return self.undecided(X)

    def undecided(self, X: Any) -> np.ndarray:
        """The predictions before any is turned into a label; a single output is a vector."""
        values = self.recall(X)
        return values[:, 0] if values.shape[1] == 1 else values


class RegressorReplay(RegressorMixin, Replay):  # type: ignore[misc]
    """scikit-learn's scorers ask what kind of estimator they are given."""


class ClassifierReplay(ClassifierMixin, Replay):  # type: ignore[misc]
    """Classes go by `labels`."""

    def __init__(self, recall: Recall, labels: np.ndarray, threshold: float) -> None:
        super().__init__(recall)
        self.labels, self.threshold = labels, threshold
        self.classes_ = np.sort(labels)

    def observed(self, targets: np.ndarray) -> np.ndarray:
        return np.asarray(self.labels[decide(targets, 0.5)])

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.labels[decide(self.recall(X), self.threshold)])

    def predict_proba(self, X: Any) -> np.ndarray:
        return all_classes(self.recall(X))[:, np.argsort(self.labels)]

    def decision_function(self, X: Any) -> np.ndarray:
        scores = logit(self.predict_proba(X).clip(np.finfo(float).tiny, 1 - np.finfo(float).epsneg))
        return np.asarray(scores[:, 1] if len(self.labels) == 2 else scores)


MakeReplay = Callable[[Recall], Replay]
