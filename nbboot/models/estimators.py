"""What nbboot's scikit-learn estimators share, and the one that any family can hand over."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from nbboot.checks.columns import check_finite, check_one_target
from nbboot.data.layout import Layout, as_frame, as_pandas, has_names
from nbboot.data.sample import Sample
from nbboot.errors import FitError, InputError
from nbboot.models.fitter import all_rows
from nbboot.outcomes.classes import Classes


class TakesTables(BaseEstimator):  # type: ignore[misc]
    """An estimator of raw inputs: text, dates and gaps, with columns matched by name."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _learn_layout(self, X: Any) -> Layout:
        """Also sets scikit-learn's `n_features_in_` and `feature_names_in_`."""
        frame, named = as_frame(X), has_names(X)
        check_array(np.zeros(frame.shape, dtype=bool), estimator=self)  # refuses an empty table
        self.n_features_in_ = frame.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if named and all(isinstance(name, str) for name in frame.columns):
            self.feature_names_in_ = np.asarray(frame.columns, dtype=object)
        return Layout.learn(frame, named)

    def _encode(self, layout: Layout, X: Any) -> np.ndarray:
        X = as_pandas(X)
        frame, wanted = as_frame(X), len(layout.inputs)
        if frame.shape[1] != wanted and not (layout.from_frame and has_names(X)):
            raise InputError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{wanted} features as input. Reshape your data to one row a case and one column "
                "an input."
            )
        x = layout.encode(X)
        for name, values in zip(layout.names, x.T, strict=True):
            known = np.flatnonzero(~np.isnan(values))
            check_finite(f"Input {name!r}", values[known], known)
        return x


def target_column(y: Any) -> pd.Series:
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None. Give the targets.")
    frame = as_frame(y, "y")
    check_one_target(frame.shape[1])
    return frame.iloc[:, 0]


def _as_vector(X: Any, y: Any) -> np.ndarray:
    column = target_column(y)
    if column.isna().any():
        raise InputError("y has empty cells (NaN). Leave out the rows that have no target.")
    check_consistent_length(X, column)
    is_table = np.asarray(y).ndim == 2
    return np.asarray(column_or_1d(column.to_frame() if is_table else column, warn=True))


def numbers_of(X: Any, y: Any) -> np.ndarray:
    """A regressor's checked targets."""
    return np.asarray(check_array(_as_vector(X, y), ensure_2d=False, dtype=float, input_name="y"))


def labels_of(X: Any, y: Any) -> np.ndarray:
    """A classifier's checked targets."""
    labels = pd.Series(_as_vector(X, y)).infer_objects().to_numpy()
    if len(pd.unique(labels)) != 2:  # any two values will do for two classes
        check_classification_targets(labels)
    return np.asarray(labels)


class _Refitted(TakesTables):
    """One level of a family. It keeps the rows, and runs the family's own fit to predict."""

    def __init__(self, family: Any, level: Any, random_state: Any = 0) -> None:
        self.family = family
        self.level = level
        self.random_state = random_state

    def _keep(self, X: Any, y: np.ndarray, labels: tuple[Any, ...] | None) -> Self:
        layout = self._learn_layout(X)
        rows = (self._encode(layout, X), y.astype(float), layout, np.arange(len(y)))
        self.sample_ = Sample(*rows) if labels is None else Sample(*rows, outcome=Classes(labels))
        self.seed_ = int(check_random_state(self.random_state).randint(2**31))
        self.family.check(self.sample_)
        return self

    def _predict(self, X: Any) -> np.ndarray:
        """(row, output)."""
        check_is_fitted(self)
        at = self._encode(self.sample_.layout, X)
        fits = self.family.bind(self.sample_, (self.level,)).refit(all_rows(self.seed_), at)
        if np.isnan(fits.prediction).any():
            raise FitError(f"{self.family!r} could not be fitted. {fits.error}")
        return np.asarray(fits.prediction[0, 0])


class FamilyRegressor(RegressorMixin, _Refitted):  # type: ignore[misc]
    """One level of a family, for a quantity. It holds the training rows."""

    def fit(self, X: Any, y: Any) -> Self:
        return self._keep(X, numbers_of(X, y), None)

    def predict(self, X: Any) -> np.ndarray:
        return self._predict(X)[:, 0]


class FamilyClassifier(ClassifierMixin, _Refitted):  # type: ignore[misc]
    """One level of a family, for classes. It holds the training rows."""

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, codes = np.unique(labels_of(X, y), return_inverse=True)
        return self._keep(X, codes, tuple(self.classes_))

    def predict_proba(self, X: Any) -> np.ndarray:
        found = self._predict(X)
        if len(self.classes_) > 2:
            return found
        return np.hstack([1 - found, found])[:, : len(self.classes_)]

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])
