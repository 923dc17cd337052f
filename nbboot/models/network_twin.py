"""A Network level as scikit-learn's multilayer perceptron."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.linalg import helmert
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.utils import check_random_state

from nbboot.data.layout import Layout
from nbboot.data.sample import Sample
from nbboot.models.fitter import all_rows
from nbboot.models.network.fitter import TrainingSets, shape_for
from nbboot.models.transformers import for_task, on_standardised
from nbboot.outcomes.classes import Classes
from nbboot.outcomes.numbers import Numbers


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


def network_twin(hidden: int, decay: float | None, task: str) -> Any:
    both = (kind(hidden, decay) for kind in (NetworkRegressor, NetworkClassifier))
    return on_standardised(for_task(task, *both))
