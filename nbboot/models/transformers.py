"""The steps and wrappers that the scikit-learn twins share."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone, is_classifier
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from nbboot.checks.arguments import one_of
from nbboot.checks.columns import holds_numbers
from nbboot.data.gaps import Filling
from nbboot.data.layout import Layout, as_pandas
from nbboot.models.estimators import TakesTables, labels_of, numbers_of, target_column
from nbboot.outcomes.choose import TASKS

UNSTRATIFIED = (
    "These rows are sorted by class, but scikit-learn takes this estimator for a regressor, so it "
    "stratifies no folds unless you chose them, and plain folds score such rows wrongly. Make the "
    'estimator with estimator(level, task="classification").'
)


class Encoder(TransformerMixin, TakesTables):  # type: ignore[misc]
    """Numbers as they are, dates as days, and a 0/1 column for each level of a category.

    Gaps are filled from the training rows, and marked, as in a family's own fits.
    """

    # One that was pickled by version 0.1.0 has learnt no filling.
    filling_: Filling | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        self.layout_ = self._learn_layout(X)
        x = self._encode(self.layout_, X)
        self.filling_ = Filling.learn(self.layout_, x)
        self.values_ = self.filling_.values(x)[0]
        return self

    @property
    def filled_layout(self) -> Layout:
        """The inputs whose columns `transform` returns, markers of gaps included."""
        return self.layout_ if self.filling_ is None else self.filling_.layout

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        x = self._encode(self.layout_, X)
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


class Encodes(BaseEstimator):  # type: ignore[misc]
    """An estimator that passes raw inputs through its own `encoder_`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def n_features_in_(self) -> int:
        return len(self.encoder_.layout_.inputs)

    @property
    def feature_names_in_(self) -> np.ndarray:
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
        self.encoder_ = Encoder().fit(X)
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
        if _holds_classes(target_column(y)):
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


def _holds_classes(target: pd.Series) -> bool:
    return not holds_numbers(target) or target.nunique() == 2


def _comes_in_runs(labels: np.ndarray) -> bool:
    """Whether the class changes from row to row far less often than in shuffled rows."""
    codes = pd.factorize(labels)[0]
    shuffled = len(codes) - (np.bincount(codes) ** 2).sum() / len(codes)
    return bool(np.count_nonzero(np.diff(codes)) <= shuffled / 4)


def for_task(task: str, regressor: Any, classifier: Any) -> Any:
    if one_of("task", task, TASKS) == "auto":
        return ByTarget(regressor, classifier)
    return regressor if task == "regression" else classifier


def on_standardised(final: Any) -> Any:
    """`final` behind the coding and scaling of raw inputs."""
    if isinstance(final, ByTarget):
        return ByTarget(Standardised(final.regressor), Standardised(final.classifier))
    return Standardised(final)
