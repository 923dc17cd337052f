"""The scikit-learn estimator that a family hands over, and what nbboot's estimators share."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils import (
    check_array,
    check_consistent_length,
    check_random_state,
    column_or_1d,
    get_tags,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from nbboot.checks.columns import check_finite, check_one_target, holds_numbers
from nbboot.data.layout import Layout, as_frame, as_pandas, has_names
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.models.fitter import all_rows
from nbboot.models.user.isolation import ANALYSED
from nbboot.outcomes.base import Outcome
from nbboot.outcomes.classes import Classes
from nbboot.outcomes.counts import Counts
from nbboot.outcomes.numbers import Numbers
from nbboot.outcomes.ordered import Ordered
from nbboot.outcomes.survival import Survival
from nbboot.stats.censoring import EVENT
from nbboot.stats.decomposition import all_classes

UNSTRATIFIED = (
    "These rows are sorted by class, but scikit-learn takes this estimator for a regressor, so it "
    "stratifies no folds unless you chose them, and plain folds score such rows wrongly. Make the "
    'estimator with estimator(level, task="classification").'
)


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
        layout, outer = Layout.learn(frame, named), ANALYSED.get()
        if outer is None:
            return layout
        known = {item.name: item for item in outer.inputs if item.is_date}
        inputs = (
            replace(
                item,
                least_gaps=int(outer.least_gaps.min()),
                cycles=known.get(item.name, item).cycles if item.is_date else (),
            )
            for item in layout.inputs
        )
        return replace(layout, inputs=tuple(inputs))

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


def _target_column(y: Any) -> pd.Series:
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None. Give the targets.")
    frame = as_frame(y, "y")
    check_one_target(frame.shape[1])
    return frame.iloc[:, 0]


def _as_vector(X: Any, y: Any) -> np.ndarray:
    column = _target_column(y)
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


class _FamilyEstimator(TakesTables):
    """One level of a family, fitted by the family's own fitter. `kept_` is what that keeps."""

    def __init__(self, family: Any, level: Any, random_state: Any = 0) -> None:
        self.family = family
        self.level = level
        self.random_state = random_state

    def _fit(self, X: Any, y: np.ndarray, outcome: Outcome) -> Self:
        layout, seed = self._learn_layout(X), self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        sample = Sample(self._encode(layout, X), y, layout, np.arange(len(y)), outcome=outcome)
        self.kept_ = self.family.bind(sample, (self.level,)).keep(all_rows(int(seed)))
        self.layout_ = layout
        return self

    def _outputs(self, X: Any) -> np.ndarray:
        """(row, output)."""
        check_is_fitted(self, "kept_")
        return np.asarray(self.kept_(self._encode(self.layout_, X))[0])

    @property
    def module_(self) -> Any:
        """For `Torch` alone: the trained network, on the processor and in evaluation mode."""
        filled = self.kept_.inner if self.layout_.cyclic.any() else self.kept_
        return filled.inner.fits[0].module


class FamilyRegressor(RegressorMixin, _FamilyEstimator):  # type: ignore[misc]
    """One level of a family, for a quantity."""

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(X, numbers_of(X, y), Numbers())

    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(X)[:, 0]


class FamilyClassifier(ClassifierMixin, _FamilyEstimator):  # type: ignore[misc]
    """One level of a family, for classes."""

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, codes = np.unique(labels_of(X, y), return_inverse=True)
        return self._fit(X, codes.astype(float), Classes(tuple(self.classes_)))

    def predict_proba(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X)
        return all_classes(outputs) if len(self.classes_) > 1 else np.ones_like(outputs)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


class FamilyCounts(RegressorMixin, _FamilyEstimator):  # type: ignore[misc]
    """One level of a family, for counts. Without an `exposure`, it predicts for one unit of it."""

    def fit(self, X: Any, y: Any, exposure: Any = None) -> Self:
        counts = pd.Series(numbers_of(X, y), name="y")
        check_consistent_length(counts, exposure)
        given = None if exposure is None else pd.Series(column_or_1d(exposure), name="exposure")
        return self._fit(X, *Counts.code(counts, None, np.arange(len(counts)), exposure=given))

    def predict(self, X: Any, exposure: Any = None) -> np.ndarray:
        rate = self._outputs(X)[:, 0]
        return rate if exposure is None else np.asarray(rate * column_or_1d(exposure))


class FamilyOrdinal(FamilyClassifier):
    """One level of a family, for numbers, an ordered categorical, or words that `order` lists.

    `order_` has the labels in that order. `classes_`, which `predict_proba` follows, is sorted,
    as scikit-learn's metrics expect.
    """

    def __init__(self, family: Any, level: Any, random_state: Any = 0, order: Any = None) -> None:
        super().__init__(family, level, random_state)
        self.order = order

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_ = np.unique(labels_of(X, y))
        column = pd.Series(y if isinstance(y, pd.Categorical) else _target_column(y), name="y")
        codes, outcome = Ordered.code(column, None, np.arange(len(column)), order=self.order)
        self.order_ = outcome.labels
        return self._fit(X, codes, outcome)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._outputs(X)[:, pd.Index(self.order_).get_indexer(self.classes_)]


class FamilySurvival(_FamilyEstimator):
    """One level of a family, for follow-ups. It predicts the risk of the event by `horizon_`.

    `y` has two columns, the time and then the event, or is scikit-survival's structured array.
    `horizon` and `positive` are as in `validate`.
    """

    def __init__(
        self,
        family: Any,
        level: Any,
        random_state: Any = 0,
        horizon: float | None = None,
        positive: Any = None,
    ) -> None:
        super().__init__(family, level, random_state)
        self.horizon = horizon
        self.positive = positive

    def fit(self, X: Any, y: Any) -> Self:
        time, event = _follow_up(X, y)
        coded, self.outcome_ = Survival.code(
            time, self.positive, np.arange(len(time)), event=event, horizon=self.horizon
        )
        self.horizon_ = self.outcome_.horizon
        return self._fit(X, coded, self.outcome_)

    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(X)[:, 0]

    def score(self, X: Any, y: Any) -> float:
        """Harrell's concordance, in which a competing event counts as censored."""
        risk, (time, event) = self.predict(X), _follow_up(X, y)
        times, status = self.outcome_.recode(time, np.arange(len(time)), event=event).T
        is_event = status == EVENT
        signs = [
            np.sign(risk[row] - risk[(times > times[row]) | (times == times[row]) & ~is_event])
            for row in np.flatnonzero(is_event)
        ]
        return float(np.concatenate([[], *signs]).mean() / 2 + 0.5)


def _follow_up(X: Any, y: Any) -> tuple[pd.Series, pd.Series]:
    """The time and the event."""
    frame = pd.DataFrame(y)
    if frame.shape[1] != 2 or frame.isna().any(axis=None):
        raise InputError(
            "y must have two columns with no empty cell: the time, and then the event. Or pass "
            "event= to validate, and its result to final_model."
        )
    check_consistent_length(X, frame)
    first, second = frame.iloc[:, 0], frame.iloc[:, 1]
    return (second, first) if pd.api.types.is_bool_dtype(first) else (first, second)


BY_TASK = {
    "regression": FamilyRegressor,
    "classification": FamilyClassifier,
    "survival": FamilySurvival,
    "counts": FamilyCounts,
    "ordinal": FamilyOrdinal,
}


class ByTarget(BaseEstimator):  # type: ignore[misc]
    """The classifier if the target is text, boolean, categorical or two-valued; else the other.

    scikit-learn asks an estimator for its kind before it shows the target, and takes one answer.
    Until it is fitted, this one is a regressor, since stratified folds raise on whole numbers.
    """

    follows_target = True
    # Cross-validation and searches fit only clones.
    _is_clone = False

    def __init__(self, regressor: Any, classifier: Any) -> None:
        self.regressor = regressor
        self.classifier = classifier

    def __sklearn_clone__(self) -> Any:
        copy = super().__sklearn_clone__()
        copy._is_clone = True
        return copy

    def fit(self, X: Any, y: Any) -> Self:
        target = _target_column(y)
        if not holds_numbers(target) or target.nunique() == 2:
            labels = labels_of(X, y)
            if self._is_clone and _comes_in_runs(labels):
                warnings.warn(UNSTRATIFIED, UserWarning, stacklevel=2)
            self.estimator_ = clone(self.classifier).fit(X, labels)
        else:
            self.estimator_ = clone(self.regressor).fit(X, numbers_of(X, y))
        return self

    def __getitem__(self, step: int) -> Any:
        return self._fitted()[step]

    def _fitted(self) -> Any:
        check_is_fitted(self)
        return self.estimator_

    @property
    def classes_(self) -> np.ndarray:
        return np.asarray(self.estimator_.classes_)

    @property
    def n_features_in_(self) -> int:
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.asarray(self.estimator_.feature_names_in_)

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self._fitted().predict(X))

    def _may_classify(self) -> bool:
        return hasattr(getattr(self, "estimator_", self.classifier), "predict_proba")

    @available_if(_may_classify)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> np.ndarray:
        return np.asarray(self._fitted().predict_proba(X))

    def score(self, X: Any, y: Any) -> float:
        return float(self._fitted().score(X, y))

    def __sklearn_tags__(self) -> Any:
        tags = get_tags(getattr(self, "estimator_", self.regressor))
        return replace(tags, target_tags=replace(tags.target_tags, multi_output=False))


def _comes_in_runs(labels: np.ndarray) -> bool:
    """Whether the class changes from row to row far less often than in shuffled rows."""
    codes = pd.factorize(labels)[0]
    shuffled = len(codes) - (np.bincount(codes) ** 2).sum() / len(codes)
    return bool(np.count_nonzero(np.diff(codes)) <= shuffled / 4)
