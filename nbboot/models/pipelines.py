"""The estimators that show their fitted numbers, as `coef_` or `mlp_`, and hold no training row.

Each codes a raw table, fills its gaps, and ends in a step that a user can look into.
"""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline
from scipy.linalg import helmert
from scipy.special import softmax
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    RegressorMixin,
    TransformerMixin,
    clone,
    is_classifier,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from nbboot.data.gaps import Filling
from nbboot.data.layout import Layout, as_pandas
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.models import logits
from nbboot.models.estimator import TakesTables, labels_of, numbers_of
from nbboot.models.fitter import all_rows
from nbboot.models.linear.least_squares import orthonormalise
from nbboot.models.linear.newton import Problem, penalty_path
from nbboot.models.network.fitter import TrainingSets, shape_for
from nbboot.models.terms import Terms, is_exact
from nbboot.outcomes.classes import Classes
from nbboot.outcomes.numbers import Numbers


class Encoder(TransformerMixin, TakesTables):  # type: ignore[misc]
    """Numbers as they are, dates as days and cycles, and a 0/1 column for each level of a category.

    Gaps are filled from the training rows, and marked, as in a family's own fits.
    """

    # One that was pickled by version 0.1.0 has learnt no filling.
    filling_: Filling | None = None

    def fit(self, X: Any, y: Any = None, is_quantity: bool = False) -> Self:
        self.layout_ = self._learn_layout(X)
        x = self._encode(self.layout_, X)
        self.layout_ = self.layout_.for_quantity(x) if is_quantity else self.layout_
        x = self.layout_.add_calendar(x)
        self.filling_ = Filling.learn(self.layout_.with_calendar(), x)
        self.values_ = self.filling_.values(x)[0]
        return self

    @property
    def filled_layout(self) -> Layout:
        """The inputs whose columns `transform` returns, the derived ones included."""
        return self.layout_ if self.filling_ is None else self.filling_.layout

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        x = self.layout_.add_calendar(self._encode(self.layout_, X))
        if self.filling_ is not None:
            x = self.filling_.apply(x, self.values_)
        return self.filled_layout.one_hot(x)


class Standardiser(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """`StandardScaler`, except that a constant column is always zero, whatever its units."""

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        self.origin_, self.varies_ = X[0].copy(), np.ptp(X, axis=0) > 0
        self.scaler_ = StandardScaler().fit(X - self.origin_)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.scaler_.transform(X - self.origin_) * self.varies_)


class Encodes(TakesTables):
    """An estimator that passes raw inputs through its own `encoder_`."""

    @property
    def n_features_in_(self) -> int:
        return len(self.encoder_.layout_.inputs)

    @property
    def feature_names_in_(self) -> np.ndarray:  # type: ignore[override]
        return np.asarray(self.encoder_.feature_names_in_)

    def _wide(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return np.asarray(self.encoder_.transform(X))


class Standardised(Encodes):
    """`final` on encoded and standardised inputs. `model[-1]` is its fitted copy, `final_`.

    Unlike a `Pipeline`, it leaves its parameter unfitted, and can say that it takes gaps.
    """

    def __init__(self, final: Any) -> None:
        self.final = final

    def __getitem__(self, step: int) -> Any:
        check_is_fitted(self)
        return (self.encoder_, self.standardiser_, self.final_)[step]

    def fit(self, X: Any, y: Any) -> Self:
        self.encoder_ = Encoder().fit(X, is_quantity=not is_classifier(self))
        target = labels_of(X, y) if is_classifier(self) else numbers_of(X, y)
        wide = self.encoder_.transform(X)
        self.standardiser_ = Standardiser().fit(wide)
        self.final_ = clone(self.final).fit(self.standardiser_.transform(wide), target)
        return self

    @property
    def classes_(self) -> np.ndarray:
        return np.asarray(self.final_.classes_)

    def _scaled(self, X: Any) -> np.ndarray:
        wide = self._wide(X)
        return self.standardiser_.transform(wide)

    def predict(self, X: Any) -> np.ndarray:
        scaled = self._scaled(X)
        return np.asarray(self.final_.predict(scaled))

    @available_if(lambda self: hasattr(self.final, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> np.ndarray:
        scaled = self._scaled(X)
        return np.asarray(self.final_.predict_proba(scaled))

    @available_if(lambda self: hasattr(self.final, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> np.ndarray:
        scaled = self._scaled(X)
        return np.asarray(self.final_.decision_function(scaled))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        scaled = self._scaled(X)
        return float(self.final_.score(scaled, as_pandas(y), sample_weight))

    def __sklearn_tags__(self) -> Any:
        own, final = super().__sklearn_tags__(), get_tags(self.final)
        own.target_tags.required = True
        return replace(final, input_tags=own.input_tags, target_tags=own.target_tags)


class _LeastSquares(RegressorMixin, Encodes):  # type: ignore[misc]
    """Least squares on a design's columns, less those that earlier ones explain."""

    def fit(self, X: Any, y: Any) -> Self:
        self.encoder_ = Encoder().fit(X, is_quantity=True)
        wide = self.encoder_.transform(X)
        self._learn(wide)
        target = numbers_of(X, y)
        self.intercept_ = target.mean()
        self.kept_, self.coef_ = self._solve(self._design(wide), target - self.intercept_)
        return self

    def _solve(self, design: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places of the independent columns, and their coefficients."""
        basis = orthonormalise(np.ascontiguousarray(design.T)[None])
        kept = np.flatnonzero(basis.q[0].any(axis=1))
        return kept, (basis.q[0] @ target @ basis.transform[0])[kept]

    def predict(self, X: Any) -> np.ndarray:
        design = self._design(self._wide(X))
        return np.asarray(design[:, self.kept_] @ self.coef_ + self.intercept_)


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
        self.knots_, layout = [], self.encoder_.filled_layout
        for column, df in zip(
            wide.T, np.where(layout.derived, 1, self.df)[layout.sources], strict=True
        ):
            distinct = np.unique(column - column.min())
            self.knots_.append(np.quantile(distinct, np.linspace(0, 1, min(df + 1, len(distinct)))))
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


class _Perceptron(BaseEstimator):  # type: ignore[misc]
    """Takes standardised inputs. nbboot finds the decay and the start; scikit-learn's L-BFGS goes
    on from there to its own optimum, which is kept in `mlp_`."""

    def __init__(self, hidden: int = 4, decay: float | None = None, random_state: Any = 0) -> None:
        self.hidden = hidden
        self.decay = decay
        self.random_state = random_state

    def _train(self, kind: Any, x: np.ndarray, y: np.ndarray, labels: Any = None) -> None:
        layout = Layout.learn(pd.DataFrame(x), from_frame=False)
        outcome = Numbers() if labels is None else Classes(labels)
        sample = Sample(x, y.astype(float), layout, np.arange(len(y)), outcome=outcome)
        shape = shape_for(sample, self.hidden)
        seed = check_random_state(self.random_state).randint(2**31)
        sets = TrainingSets(sample, all_rows(seed), shape, len(y))
        trained = sets.train(shape, slice(None), self.decay)
        inner, outer, bias = (part[0] for part in shape.split(trained.weights.astype(float)))
        if shape.depth > 1:  # scikit-learn keeps a score for each class
            outer, bias = (helmert(shape.depth + 1).T @ part for part in (outer, bias))
        mlp = kind(hidden_layer_sizes=(self.hidden,), activation="tanh", solver="lbfgs")
        mlp.set_params(alpha=float(trained.decay[0]), max_iter=1, warm_start=True, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mlp.fit(x, y)  # one step, which lays out the weights
        mlp.coefs_, mlp.intercepts_ = [inner[:, 1:].T, outer.T], [inner[:, 0], bias[:, 0]]
        self.mlp_ = mlp.set_params(max_iter=5_000).fit(x, y)


class NetworkRegressor(RegressorMixin, _Perceptron):  # type: ignore[misc]
    def fit(self, X: np.ndarray, y: Any) -> Self:
        target = np.asarray(y, dtype=float).ravel()
        self.centre_, self.spread_ = target.mean(), target.std()
        self._train(MLPRegressor, X, (target - self.centre_) / (self.spread_ or 1))
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.centre_ + self.spread_ * self.mlp_.predict(X))


class NetworkClassifier(ClassifierMixin, _Perceptron):  # type: ignore[misc]
    def fit(self, X: np.ndarray, y: Any) -> Self:
        self.classes_, codes = np.unique(np.ravel(y), return_inverse=True)
        if len(self.classes_) == 1:
            raise ValueError(f"y holds only one class, {self.classes_[0]}. Give at least two.")
        self._train(MLPClassifier, X, codes, tuple(self.classes_))
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.mlp_.predict_proba(X))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.classes_[self.mlp_.predict(X)])
