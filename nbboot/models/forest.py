"""A random forest of scikit-learn's trees, for any table as it comes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import sklearn
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from nbboot.checks.arguments import whole
from nbboot.data.gaps import Filling, has_too_few_gaps
from nbboot.models.estimator import TakesTables, labels_of, numbers_of

# Inputs are scaled to run from 0 to 1, so one split sets the empty cells apart.
GAP = -1.0


@dataclass(frozen=True, eq=False)
class _Trees:
    """Trees grown on bootstrap resamples. On small tables `RandomForestRegressor` spends most of
    its time copying and checking each tree, which this leaves out."""

    trees: list[Any]
    classes_: np.ndarray | None

    def predict(self, x: np.ndarray) -> np.ndarray:
        means = self.predict_proba(x)
        return np.asarray(means[:, 0] if self.classes_ is None else self.classes_[means.argmax(1)])

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        total = sum(tree.predict(x).reshape(len(x), -1) for tree in self.trees)
        return np.asarray(total / len(self.trees))


class _Forest(TakesTables):
    # Also the value for one that was pickled by version 0.1.0.
    n_estimators = 100
    # What fills the gaps of each input that has too few to set apart. Older pickles fill none.
    stand_ins_: Any = np.nan

    def __init__(
        self, max_depth: int | None = None, random_state: Any = None, n_estimators: int = 100
    ) -> None:
        self.max_depth = max_depth
        self.random_state = random_state
        self.n_estimators = n_estimators

    def _grow(
        self, tree: Any, X: Any, y: np.ndarray, classes: np.ndarray | None, sample_weight: Any
    ) -> Self:
        self.layout_ = self._learn_layout(X)
        x = self._encode(self.layout_, X)
        layout, dated = self.layout_.with_calendar(), self.layout_.add_calendar(x)
        layout = layout.for_quantity(x) if classes is None else layout
        fills = has_too_few_gaps(layout, dated)
        values = Filling.learn(layout, dated, marks=False).values(dated, needed=fills)[0]
        self.stand_ins_ = np.where(fills, values, np.nan)
        wide = self._wide(x)
        self.low_ = np.fmin.reduce(wide)
        self.span_ = np.fmax.reduce(wide) - self.low_
        x, random = self._scaled(wide), check_random_state(self.random_state)
        depth = None if self.max_depth is None else whole("max_depth", self.max_depth)
        tree.set_params(max_depth=depth, random_state=random)
        weights = 1.0 if sample_weight is None else np.asarray(sample_weight, dtype=float)
        trees = []
        with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
            for _ in range(whole("n_estimators", self.n_estimators)):
                counts = np.bincount(random.randint(len(x), size=len(x)), minlength=len(x))
                trees.append(tree.fit(x, y, counts * weights, check_input=False).tree_)
        self.forest_ = _Trees(trees, classes)
        return self

    def _wide(self, x: np.ndarray) -> np.ndarray:
        x = self.layout_.add_calendar(x)
        return self.layout_.with_calendar().one_hot(np.where(np.isnan(x), self.stand_ins_, x))

    def _scaled(self, wide: np.ndarray) -> np.ndarray:
        # Trees split in single precision, where inputs such as 1e9 + x would all look alike.
        scaled = ((wide - self.low_) / np.where(self.span_ > 0, self.span_, 1)).clip(0, 1)
        return np.ascontiguousarray(np.where(np.isnan(scaled), GAP, scaled), dtype=np.float32)

    def _inputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._scaled(self._wide(self._encode(self.layout_, X)))

    def predict(self, X: Any) -> np.ndarray:
        x = self._inputs(X)
        return self.forest_.predict(x)


class ForestRegressor(RegressorMixin, _Forest):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._grow(DecisionTreeRegressor(), X, numbers_of(X, y), None, sample_weight)


class ForestClassifier(ClassifierMixin, _Forest):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        classes, codes = np.unique(labels_of(X, y), return_inverse=True)
        tree = DecisionTreeClassifier(max_features="sqrt")
        return self._grow(tree, X, codes, classes, sample_weight)

    @property
    def classes_(self) -> Any:
        return self.forest_.classes_

    def predict_proba(self, X: Any) -> np.ndarray:
        x = self._inputs(X)
        return self.forest_.predict_proba(x)
