"""A level of `Torch` as a scikit-learn estimator. It trains as the family does, by autograd."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from nbboot.data.gaps import Filling
from nbboot.data.layout import as_pandas
from nbboot.data.sample import Sample
from nbboot.errors import FitError, InputError
from nbboot.models.estimators import TakesTables
from nbboot.models.fitter import all_rows
from nbboot.models.torch.fitter import DIVERGED, TorchFitter
from nbboot.models.torch.isolation import isolated
from nbboot.models.torch.recipe import DEFAULT_LR, Recipe
from nbboot.models.torch.rows import tensor
from nbboot.outcomes.base import Outcome
from nbboot.outcomes.classes import Classes
from nbboot.outcomes.numbers import Numbers
from nbboot.stats.decomposition import all_classes


class _TorchEstimator(TakesTables):
    """Takes raw tables. `arguments` is what `build` takes after the inputs and outputs.

    The trained network is `module_`, on the processor and in evaluation mode.
    """

    def __init__(
        self,
        build: Callable[..., Any],
        arguments: tuple[Any, ...] = (),
        *,
        epochs: int | None = None,
        lr: float = DEFAULT_LR,
        weight_decay: float | None = None,
        batch_size: int | None = None,
        device: str = "cpu",
        random_state: Any = 0,
    ) -> None:
        self.build = build
        self.arguments = arguments
        self.epochs = epochs
        self.lr = lr
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.device = device
        self.random_state = random_state

    def _train(self, X: Any, y: np.ndarray, outcome: Outcome) -> None:
        recipe = Recipe.checked(
            self.epochs, self.lr, self.weight_decay, self.batch_size, self.device
        )
        layout = self._learn_layout(X)
        x = layout.encode(X)
        check_consistent_length(x, y)
        self.filling_ = Filling.learn(layout, x)
        self.values_ = self.filling_.values(x)[0]
        x = self.filling_.apply(x, self.values_)
        if not (np.isfinite(x).all() and np.isfinite(y).all()):
            raise InputError("X holds infinity, or y holds NaN or infinity. Remove those rows.")
        sample = Sample(x, y, self.filling_.layout, np.arange(len(y)), outcome=outcome)
        fitter = TorchFitter(sample, (0,), self.build, [self.arguments], recipe)
        [rows] = fitter.training_sets(all_rows(self._seed()))
        with isolated(recipe.device):
            module = fitter.blueprints[0].make(rows.seed)
            stack = fitter.methods[0].by_autograd([module])
            fitter.train(stack, [rows])
            if not stack.weights.isfinite().all():
                raise FitError(f"The fit failed: {DIVERGED}.")
            stack.write(0, module)
        self.module_, self.coding_, self.loss_ = module.cpu().eval(), rows.coding, fitter.loss

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _predictions(self, X: Any) -> np.ndarray:
        """(row, output)"""
        check_is_fitted(self, "module_")
        x = self.filling_.apply(self.filling_.source.encode(X), self.values_)
        with torch.no_grad():
            outputs = self.module_(tensor(self.coding_.columns(x), "cpu")).reshape(len(x), -1)
        return self.coding_.target.undo(self.loss_.prediction(outputs.double()).numpy())


class TorchRegressor(RegressorMixin, _TorchEstimator):  # type: ignore[misc]
    def fit(self, X: Any, y: Any) -> Self:
        self._train(X, column_or_1d(as_pandas(y), dtype=float), Numbers())
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._predictions(X)[:, 0]


class TorchClassifier(ClassifierMixin, _TorchEstimator):  # type: ignore[misc]
    def fit(self, X: Any, y: Any) -> Self:
        if pd.isna(labels := column_or_1d(as_pandas(y))).any():
            raise InputError("y has empty cells. Remove those rows.")
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) == 1:
            raise InputError(f"y holds only the class {self.classes_[0]}. Give at least two.")
        self._train(X, codes.astype(float), Classes(tuple(self.classes_)))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return all_classes(self._predictions(X))

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])
