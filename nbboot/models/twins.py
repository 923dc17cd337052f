"""scikit-learn estimators that do, one fit at a time, what the built-in families do in batches."""

from typing import Any, Self

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import helmert
from scipy.special import softmax
from sklearn import dummy, linear_model, neighbors
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from nbboot.errors import InputError
from nbboot.models import logits
from nbboot.models.estimators import numbers_of
from nbboot.models.linear.least_squares import DEPENDENT
from nbboot.models.linear.newton import Problem, penalty_path
from nbboot.models.neighbors import tie_order
from nbboot.models.terms import Terms, is_exact
from nbboot.models.transformers import Encoder, Encodes, for_task, on_standardised


class _LeastSquares(RegressorMixin, Encodes):  # type: ignore[misc]
    """Least squares on a design's columns, less those that earlier ones explain."""

    def fit(self, X: Any, y: Any) -> Self:
        self.encoder_ = Encoder().fit(X)
        wide = self.encoder_.transform(X)
        self._learn(wide)
        design = self._design(wide)
        self.kept_ = _independent_columns(design)
        target = numbers_of(X, y)
        self.intercept_ = target.mean()
        q, r = np.linalg.qr(design[:, self.kept_])
        self.coef_ = np.linalg.solve(r, q.T @ (target - self.intercept_))
        return self

    def predict(self, X: Any) -> np.ndarray:
        design = self._design(self._wide(X))
        return np.asarray(design[:, self.kept_] @ self.coef_ + self.intercept_)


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


class PolynomialRegressor(_LeastSquares):
    """All terms up to a total degree, less those the rows cannot determine.

    If `tame`, it goes on straight beyond the training rows' range, unless they lie exactly on it.
    """

    # One that was pickled by version 0.1.0 has neither attribute, and is not tame.
    tame = straightens_ = False

    def __init__(self, degree: int = 1, tame: bool = True) -> None:
        self.degree = degree
        self.tame = tame

    def fit(self, X: Any, y: Any) -> Self:
        self.straightens_ = False
        super().fit(X, y)
        target = np.asarray(y, dtype=float).ravel()
        squares, total = np.square(target - self.predict(X)).sum(), target.var() * len(target)
        exact = is_exact(self._wide(X), len(self.kept_), squares, total)
        self.straightens_ = self.tame and not exact
        return self

    def _learn(self, wide: np.ndarray) -> None:
        self.terms_ = Terms(self.encoder_.filled_layout, self.degree)
        self.low_, self.high_ = wide.min(axis=0), wide.max(axis=0)

    def _design(self, wide: np.ndarray) -> np.ndarray:
        within = (self.low_[None], self.high_[None]) if self.straightens_ else None
        return self.terms_.evaluate(wide, self.low_, self.high_, within).T


class SplineRegressor(_LeastSquares):
    """A natural cubic spline an input, with knots at quantiles of its distinct values."""

    def __init__(self, df: int = 1) -> None:
        self.df = df

    def _learn(self, wide: np.ndarray) -> None:
        self.knots_ = []
        for column in wide.T:
            distinct = np.unique(column - column.min())
            self.knots_.append(
                np.quantile(distinct, np.linspace(0, 1, min(self.df + 1, len(distinct))))
            )
        self.low_ = wide.min(axis=0)

    def _design(self, wide: np.ndarray) -> np.ndarray:
        parts = [np.ones((len(wide), 1))]
        for knots, column in zip(self.knots_, (wide - self.low_).T, strict=True):
            if len(knots) > 1:
                steps = np.tri(len(knots), len(knots) - 1, -1)
                spline = CubicSpline(knots / knots[-1], steps, bc_type="natural")
                x = column / knots[-1]
                inside = x.clip(0, 1)
                parts.append(spline(inside) + (x - inside)[:, None] * spline(inside, 1))
        return np.hstack(parts)


class LogisticClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Minimises the summed log loss plus `alpha / 2` times the squared slopes.

    `coef_` and `intercept_` are as in scikit-learn's `LogisticRegression`, whose own penalty
    changes its name between versions.
    """

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        classes, (rows, width) = len(self.classes_), X.shape
        if classes == 1:
            raise InputError(f"y holds only one class, {self.classes_[0]}. Give at least two.")
        # The penalty keeps the slopes in the span of the rows, which may be the smaller space.
        span = np.linalg.qr(X.T)[0] if width > rows else np.eye(width)
        columns = np.vstack([np.ones(rows), (X @ span).T])[None]
        problem = Problem(columns, logits.indicators(codes[None], classes), np.ones((1, rows)))
        found = next(penalty_path(problem, np.array([self.alpha])))[0][0]
        found = found if classes == 2 else helmert(classes).T @ found
        self.intercept_, self.coef_ = found[:, 0], found[:, 1:] @ span.T
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        scores = X @ self.coef_.T + self.intercept_
        return np.asarray(scores[:, 0] if len(self.classes_) == 2 else scores)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        scores = self.decision_function(X)
        return np.asarray(softmax(scores if scores.ndim > 1 else np.outer(scores, [0, 1]), axis=1))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])


class _AnyNeighbors:
    """Shuffles the rows, so that their order breaks no tie, and takes all if k is more.

    Estimators that were pickled by version 0.1.0 name its two subclasses.
    """

    n_neighbors: int
    n_samples_fit_: int

    def fit(self, X: Any, y: Any) -> Any:
        order = tie_order(len(X))
        return super().fit(X[order], np.ravel(y)[order])  # type: ignore[misc]

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        k = min(n_neighbors or self.n_neighbors, self.n_samples_fit_)
        return super().kneighbors(X, k, return_distance)  # type: ignore[misc]


class NeighborsRegressor(_AnyNeighbors, neighbors.KNeighborsRegressor):  # type: ignore[misc]
    pass


class NeighborsClassifier(_AnyNeighbors, neighbors.KNeighborsClassifier):  # type: ignore[misc]
    pass


def constant_twin(value: float | None, task: str) -> Any:
    if value is not None:
        return dummy.DummyRegressor(strategy="constant", constant=value)
    return for_task(task, dummy.DummyRegressor(), dummy.DummyClassifier())


def ridge_twin(alpha: float) -> Any:
    final = linear_model.Ridge(alpha, solver="svd") if alpha else linear_model.LinearRegression()
    return on_standardised(final)


def logistic_twin(alpha: float) -> Any:
    return on_standardised(LogisticClassifier(alpha))
