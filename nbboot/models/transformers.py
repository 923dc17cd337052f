"""The steps that the scikit-learn twins share."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.metaestimators import available_if

from nbboot.checks.arguments import one_of
from nbboot.checks.columns import holds_numbers
from nbboot.data.gaps import Filling
from nbboot.data.layout import Layout, as_frame
from nbboot.outcomes.choose import TASKS


class Encoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Numbers as they are, dates as days, and a 0/1 column for each level of a category.

    Gaps are filled from the training rows, and marked, as in a family's own fits.
    """

    # One that was pickled by version 0.1.0 has learnt no filling.
    filling_: Filling | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        self.layout_ = Layout.learn(as_frame(X), isinstance(X, pd.DataFrame))
        x = self.layout_.encode(X)
        self.filling_ = Filling.learn(self.layout_, x)
        self.values_ = self.filling_.values(x)[0]
        return self

    def transform(self, X: Any) -> np.ndarray:
        x = self.layout_.encode(X)
        if self.filling_ is None:
            return self.layout_.one_hot(x)
        return self.filling_.layout.one_hot(self.filling_.apply(x, self.values_))


class Standardiser(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """`StandardScaler`, except that a constant column is always zero, whatever its units."""

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        self.origin_, self.varies_ = X[0].copy(), np.ptp(X, axis=0) > 0
        self.scaler_ = StandardScaler().fit(X - self.origin_)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.scaler_.transform(X - self.origin_) * self.varies_)


class ByTarget(BaseEstimator):  # type: ignore[misc]
    """The classifier if the target is text, boolean, categorical or two-valued; else the other."""

    def __init__(self, regressor: Any, classifier: Any) -> None:
        self.regressor = regressor
        self.classifier = classifier

    def fit(self, X: Any, y: Any) -> Self:
        target = as_frame(y, "y").iloc[:, 0]
        classes = not holds_numbers(target) or target.nunique() == 2
        self.estimator_ = clone(self.classifier if classes else self.regressor).fit(X, np.ravel(y))
        return self

    @property
    def classes_(self) -> np.ndarray:
        return np.asarray(self.estimator_.classes_)

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.estimator_.predict(X))

    def _may_classify(self) -> bool:
        return hasattr(getattr(self, "estimator_", self.classifier), "predict_proba")

    @available_if(_may_classify)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> np.ndarray:
        return np.asarray(self.estimator_.predict_proba(X))

    def score(self, X: Any, y: Any) -> float:
        return float(self.estimator_.score(X, y))

    def __sklearn_tags__(self) -> Any:
        if hasattr(self, "estimator_"):
            return self.estimator_.__sklearn_tags__()
        return replace(super().__sklearn_tags__(), estimator_type="regressor or classifier")


def for_task(task: str, regressor: Any, classifier: Any) -> Any:
    if one_of("task", task, TASKS) == "auto":
        return ByTarget(regressor, classifier)
    return regressor if task == "regression" else classifier


def on_standardised(final: Any) -> Pipeline:
    return make_pipeline(Encoder(), Standardiser(), final)
