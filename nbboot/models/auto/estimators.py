"""One kind of `Auto` as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
)

from nbboot.checks.arguments import one_of
from nbboot.checks.columns import check_finite
from nbboot.data.layout import Layout, as_frame
from nbboot.errors import InputError
from nbboot.models.auto.model import Models
from nbboot.models.auto.rows import Rows
from nbboot.models.auto.training import KINDS


class _AutoEstimator(BaseEstimator):  # type: ignore[misc]
    def __init__(self, kind: str = "blend") -> None:
        self.kind = kind

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _learn(self, X: Any, y: np.ndarray, classes: int) -> Self:
        kind, frame = one_of("kind", self.kind, KINDS), _table(X)
        self.n_features_in_ = frame.shape[1]
        check_consistent_length(frame, y)
        self.layout_ = Layout.learn(frame, isinstance(X, pd.DataFrame))
        x = self.layout_.encode(frame)
        for name, values in zip(self.layout_.names, x.T, strict=True):
            known = np.flatnonzero(~np.isnan(values))
            check_finite(f"Input {name!r}", values[known], known)
        rows = Rows.of(x, y, np.ones(len(y)), None)
        self.model_, _ = Models.fit([kind], rows, self.layout_.numeric, classes)
        return self

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        if not isinstance(X, pd.DataFrame):
            X = _table(X).to_numpy()
            if X.shape[1] != self.n_features_in_:
                raise InputError(
                    f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input. Give one column for each."
                )
        return np.asarray(self.model_.predict(self.layout_.encode(X))[0])


def _table(X: Any) -> pd.DataFrame:
    """A DataFrame keeps its dtypes; anything else must pass as an array does in scikit-learn."""
    if isinstance(X, pd.DataFrame | pd.Series | list):
        return as_frame(X)
    return as_frame(check_array(X, dtype=None, ensure_all_finite=False))


class AutoRegressor(RegressorMixin, _AutoEstimator):  # type: ignore[misc]
    """One kind of model for a numeric target. It takes text, dates and empty cells."""

    def fit(self, X: Any, y: Any) -> Self:
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=float, input_name="y")
        return self._learn(X, y, 0)

    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(X)[:, 0]


class AutoClassifier(ClassifierMixin, _AutoEstimator):  # type: ignore[misc]
    """One kind of model for classes. It takes text, dates and empty cells."""

    def fit(self, X: Any, y: Any) -> Self:
        y = column_or_1d(y, warn=True)
        if pd.isna(y).any():
            raise InputError("y has empty cells (NaN). Leave out the rows that have no target.")
        self.classes_, codes = np.unique(y, return_inverse=True)
        if y.dtype.kind == "f" and (len(self.classes_) > 2 or np.isinf(y).any()):
            check_classification_targets(y)
        return self._learn(X, codes.astype(float), len(self.classes_))

    def predict_proba(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X)
        return np.hstack([1 - outputs, outputs]) if len(self.classes_) == 2 else outputs

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])
