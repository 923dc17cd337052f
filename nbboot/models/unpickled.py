"""The estimators that released pickles name and that are no more. Only unpickling uses this.

Most turn into a family's own estimator as they are loaded, with the fit that they held.
"""

from functools import partial
from typing import Any

import numpy as np
from sklearn import neighbors

from nbboot.models import estimator
from nbboot.models.auto.family import Auto, _predict_only_kind
from nbboot.models.estimator import ByTarget as ByTarget
from nbboot.models.filling import _Filled
from nbboot.models.fitter import EachKept, all_rows
from nbboot.models.neighbors import tie_order
from nbboot.models.pipelines import Encoder as Encoder
from nbboot.models.pipelines import LogisticClassifier as LogisticClassifier
from nbboot.models.pipelines import PolynomialRegressor as PolynomialRegressor
from nbboot.models.pipelines import SplineRegressor as SplineRegressor
from nbboot.models.pipelines import Standardised as Standardised
from nbboot.models.pipelines import Standardiser as Standardiser
from nbboot.models.torch.family import Torch
from nbboot.models.torch.recipe import Recipe

_UNCHANGED = ("classes_", "n_features_in_", "feature_names_in_", "random_state")


class _Converted:
    """`convert` gives the attributes that are new, from the pickled ones."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        unchanged = {name: state[name] for name in _UNCHANGED if name in state}
        vars(self).update({"random_state": 0} | unchanged | self.convert(state))
        classifies = type(self).__name__.endswith("Classifier")
        self.__class__ = estimator.FamilyClassifier if classifies else estimator.FamilyRegressor

    def convert(self, old: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError


class FamilyRegressor(_Converted):
    def convert(self, old: dict[str, Any]) -> dict[str, Any]:
        new = {"family": old["family"], "level": old["level"]}
        if "sample_" in old:
            fitter = old["family"].bind(old["sample_"], (old["level"],))
            new |= {"layout_": old["sample_"].layout, "kept_": fitter.keep(all_rows(old["seed_"]))}
        return new


class AutoRegressor(_Converted):
    def convert(self, old: dict[str, Any]) -> dict[str, Any]:
        new = {"family": Auto(), "level": old["kind"]}
        if "model_" in old:
            kept = EachKept([partial(_predict_only_kind, old["model_"])])
            new |= {"layout_": old["layout_"], "kept_": kept}
        return new


class TorchRegressor(_Converted):
    def convert(self, old: dict[str, Any]) -> dict[str, Any]:
        from nbboot.models.torch.fitter import _KeptModule

        family = Torch(old["build"], list(old["arguments"]) or None)
        # Not checked, since a network that was trained on a GPU predicts without one.
        family.recipe = Recipe(**{name: old[name] for name in vars(family.recipe)})
        new = {"family": family, "level": next(iter(family.arguments))}
        if "module_" in old:
            module = EachKept([_KeptModule(old["module_"], old["coding_"], old["loss_"])])
            kept = _Filled(module, old["filling_"], old["values_"][None])
            new |= {"layout_": old["filling_"].source, "kept_": kept}
        return new


class FamilyClassifier(FamilyRegressor):
    pass


class AutoClassifier(AutoRegressor):
    pass


class TorchClassifier(TorchRegressor):
    pass


class _AnyNeighbors:
    """Shuffles the rows, so that their order breaks no tie, and takes all if k is more."""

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
