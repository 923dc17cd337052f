"""`--model forest`: scikit-learn's random forest, for any mix of numbers, dates and text."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from nbboot.data.layout import Layout, as_frame


class _Forest(BaseEstimator):  # type: ignore[misc]
    _trees: Any

    def __init__(self, max_depth: int | None = None, random_state: int | None = None) -> None:
        self.max_depth = max_depth
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "_Forest":
        self.layout_ = Layout.learn(as_frame(X), isinstance(X, pd.DataFrame))
        wide = self.layout_.one_hot(self.layout_.encode(X))
        self.low_, self.span_ = wide.min(axis=0), np.ptp(wide, axis=0)
        self.forest_ = self._trees(**self.get_params()).fit(self._encode(X), y)
        return self

    def predict(self, X: Any) -> Any:
        return self.forest_.predict(self._encode(X))

    def _encode(self, X: Any) -> np.ndarray:
        # Trees split in single precision, where inputs such as 1e9 + x would all look alike.
        wide = self.layout_.one_hot(self.layout_.encode(X))
        return np.asarray((wide - self.low_) / np.where(self.span_ > 0, self.span_, 1))


class ForestRegressor(RegressorMixin, _Forest):  # type: ignore[misc]
    _trees = RandomForestRegressor


class ForestClassifier(ClassifierMixin, _Forest):  # type: ignore[misc]
    _trees = RandomForestClassifier

    @property
    def classes_(self) -> Any:
        return self.forest_.classes_

    def predict_proba(self, X: Any) -> Any:
        return self.forest_.predict_proba(self._encode(X))
