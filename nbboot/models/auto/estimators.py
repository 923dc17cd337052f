"""One kind of `Auto` as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from nbboot.checks.arguments import one_of
from nbboot.models.auto.columns import FitRows, most_rows
from nbboot.models.auto.learner import KINDS, Models
from nbboot.models.estimators import TakesTables, labels_of, numbers_of


class _AutoEstimator(TakesTables):
    max_rows: int | None = None

    def __init__(self, kind: str = "blend", max_rows: int | None = None) -> None:
        self.kind, self.max_rows = kind, max_rows

    def _learn(self, X: Any, y: np.ndarray, classes: int) -> Self:
        kind, layout = one_of("kind", self.kind, KINDS), self._learn_layout(X)
        rows = FitRows.of(
            self._encode(layout, X), y, np.ones(len(y)), None, most_rows(kind, self.max_rows)
        )
        self.layout_, (self.model_, _) = layout, Models.fit([kind], rows, layout.numeric, classes)
        return self

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return np.asarray(self.model_.predict(self._encode(self.layout_, X))[0])


class AutoRegressor(RegressorMixin, _AutoEstimator):  # type: ignore[misc]
    """One kind of model for a numeric target. It takes text, dates and empty cells."""

    def fit(self, X: Any, y: Any) -> Self:
        return self._learn(X, numbers_of(X, y), 0)

    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(X)[:, 0]


class AutoClassifier(ClassifierMixin, _AutoEstimator):  # type: ignore[misc]
    """One kind of model for classes. It takes text, dates and empty cells."""

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, codes = np.unique(labels_of(X, y), return_inverse=True)
        return self._learn(X, codes.astype(float), len(self.classes_))

    def predict_proba(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X)
        return np.hstack([1 - outputs, outputs]) if len(self.classes_) == 2 else outputs

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])
