"""scikit-learn estimators that do, one fit at a time, what the built-in families do in batches."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nbboot.data.layout import Layout, as_frame
from nbboot.models.least_squares import DEPENDENT
from nbboot.models.terms import Terms


class Encoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Numbers as they are, dates as days, and a 0/1 column for each level of a category."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self.layout_ = Layout.learn(as_frame(X), isinstance(X, pd.DataFrame))
        return self

    def transform(self, X: Any) -> np.ndarray:
        return self.layout_.one_hot(self.layout_.encode(X))


class PolynomialRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Least squares on all terms up to a total degree, less those the rows cannot determine."""

    def __init__(self, degree: int = 1) -> None:
        self.degree = degree

    def fit(self, X: Any, y: Any) -> Self:
        self.encoder_ = Encoder().fit(X)
        self.terms_ = Terms(self.encoder_.layout_, self.degree)
        wide = self.encoder_.transform(X)
        self.low_, self.high_ = wide.min(axis=0), wide.max(axis=0)
        design = self._design(X)
        self.kept_ = _independent_columns(design)
        target = np.asarray(y, dtype=float).ravel()
        self.intercept_ = target.mean()
        q, r = np.linalg.qr(design[:, self.kept_])
        self.coef_ = np.linalg.solve(r, q.T @ (target - self.intercept_))
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self._design(X)[:, self.kept_] @ self.coef_ + self.intercept_)

    def _design(self, X: Any) -> np.ndarray:
        return self.terms_.evaluate(self.encoder_.transform(X), self.low_, self.high_).T


def _independent_columns(design: np.ndarray) -> list[int]:
    kept, span = [], np.empty((len(design), 0))
    for place, column in enumerate(design.T):
        rest = column - span @ (span.T @ column)
        rest -= span @ (span.T @ rest)
        length = max(np.linalg.norm(column), 1e-3 * np.sqrt(len(design)))
        if np.linalg.norm(rest) > DEPENDENT * length:
            kept.append(place)
            span = np.column_stack([span, rest / np.linalg.norm(rest)])
    return kept


def polynomial_twin(degree: int) -> Any:
    return PolynomialRegressor(degree)


def ridge_twin(alpha: float) -> Any:
    final = linear_model.Ridge(alpha, solver="svd") if alpha else linear_model.LinearRegression()
    return make_pipeline(Encoder(), StandardScaler(), final)
