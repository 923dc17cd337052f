"""Any estimator behind the batched interface, by materialising each resample's rows."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from nbboot.data.resamples import Resamples
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.models.family import Family, Fits, Fitter
from nbboot.stats.calibration import score_slope


def as_family(model: Any) -> Family:
    return model if isinstance(model, Family) else Single(model)


def fresh(estimator: Any) -> Any:
    from sklearn.base import clone

    return clone(estimator, safe=False)


def _kind(estimator: Any) -> str | None:
    """scikit-learn's "classifier" or "regressor", where the estimator says or shows which."""
    if hasattr(estimator, "__sklearn_tags__"):
        try:
            if declared := estimator.__sklearn_tags__().estimator_type:
                return str(declared)
        except AttributeError:  # a mixin without BaseEstimator, or a pipeline that ends in one
            pass
    if (declared := getattr(estimator, "_estimator_type", None)) in ("classifier", "regressor"):
        return str(declared)
    return "classifier" if hasattr(estimator, "predict_proba") else None


def _last_step(estimator: Any) -> Any:
    while isinstance(getattr(estimator, "steps", None), list) and estimator.steps:
        estimator = estimator.steps[-1][-1] if isinstance(estimator.steps[-1], tuple) else None
    return estimator


def _is_frozen(estimator: Any) -> bool:
    """Whether its last step is its own clone, and so is never fitted afresh."""
    last = _last_step(estimator)
    return hasattr(last, "__sklearn_clone__") and fresh(last) is last


def _sets_own_threshold(estimator: Any) -> bool:
    """Its probabilities are those of the model inside, and do not tell what it decides."""
    return any(
        "ThresholdClassifier" in kind.__name__ for kind in type(_last_step(estimator)).__mro__
    )


class Single(Family):
    """One estimator, as a family with a single level."""

    foreign = takes_gaps = True

    def __init__(self, estimator: Any) -> None:
        if isinstance(estimator, type):
            raise InputError(
                f"model={estimator.__name__} is a class. Give an instance: {estimator.__name__}()."
            )
        if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
            raise InputError(
                f"model={estimator!r} has no fit and predict methods. "
                "Give a family such as nbboot.Polynomial(), or a scikit-learn estimator."
            )
        if _is_frozen(estimator):
            raise InputError(
                f"model={type(estimator).__name__} is frozen, so it would be scored on rows that "
                "it may have learnt. Give the estimator inside it, or use nbboot.assess on "
                "its predictions for new rows."
            )
        self.base = estimator

    def __repr__(self) -> str:
        plain = " object at 0x" in repr(self.base)
        return f"{self.name}()" if plain else " ".join(repr(self.base).split())

    @property
    def name(self) -> str:
        return type(self.base).__name__

    @property
    def is_classifier(self) -> bool:
        return _kind(self.base) == "classifier"

    def check(self, sample: Sample) -> None:
        if sample.has_classes and _kind(self.base) == "regressor":
            raise InputError(
                f"{self.name} predicts numbers, but the target {sample.target!r} holds classes. "
                "Use a classifier, or pass task='regression' if it is a quantity."
            )
        if self.is_classifier and not sample.has_classes:
            raise InputError(
                f"{self.name} predicts classes, but task='regression'. Leave task out."
            )

    def grid(self, sample: Sample) -> tuple[Any, ...]:
        return (0,)

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        return EstimatorFitter(sample, levels, [self.estimator(level) for level in levels])

    def estimator(self, level: Any = 0) -> Any:
        return fresh(self.base)


class EstimatorFitter(Fitter):
    slow = True
    max_chunk = 4

    def __init__(self, sample: Sample, levels: tuple[Any, ...], estimators: list[Any]) -> None:
        super().__init__(sample, levels)
        self.estimators = [_with_a_score_a_label(estimator) for estimator in estimators]
        self.unseeded = [_unseeded(estimator) for estimator in estimators]
        if any(map(_sets_own_threshold, estimators)):
            self.output = "label"
        elif not all(hasattr(estimator, "predict_proba") for estimator in estimators):
            scores = all(hasattr(estimator, "decision_function") for estimator in estimators)
            self.output = "score" if scores else "label"
        self.labels = _fit_labels(sample.labels or ())
        self.splits_inside = any(map(_splits_inside, estimators))

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        from sklearn.exceptions import ConvergenceWarning

        shape = (len(resamples), len(self.levels), at.shape[-2], self.sample.outputs)
        prediction, unconverged, errors = np.full(shape, np.nan), 0, []
        for replicate, level in np.ndindex(shape[:2]):
            rows = resamples.materialise(self.sample, replicate)
            points = at if at.ndim == 2 else at[replicate]
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                try:
                    seed = int(resamples.seeds[replicate])
                    prediction[replicate, level] = self._fit_one(level, seed, *rows, points)
                except Exception as error:  # the user's code may raise anything
                    errors.append(f"{type(error).__name__}: {error}")
            unconverged += any(issubclass(w.category, ConvergenceWarning) for w in caught)
        return Fits(prediction, unconverged, errors[0] if errors else "")

    def _fit_one(
        self, level: int, seed: int, x: np.ndarray, y: np.ndarray, at: np.ndarray
    ) -> np.ndarray:
        sample = self.sample
        if sample.has_classes and np.ptp(y) == 0:
            return sample.targets(y[:1])  # most classifiers refuse a single class
        estimator = fresh(self.estimators[level])
        if self.unseeded[level]:
            estimator.set_params(**dict.fromkeys(self.unseeded[level], seed))
        # Decoding copies, so an estimator that works in place cannot alter the sample.
        target = self.labels[y.astype(int)] if sample.has_classes else y.copy()
        estimator.fit(sample.layout.decode(x), target)
        points = sample.layout.decode(at)
        if sample.has_classes:
            values = self._probabilities(estimator, points, x, target)[:, -sample.outputs :]
        else:
            values = np.asarray(estimator.predict(points), dtype=float).reshape(len(at), 1)
        if not np.isfinite(values).all():
            raise ValueError("the model predicted NaN or infinity")
        return values

    def _probabilities(
        self, estimator: Any, points: Any, x: np.ndarray, target: np.ndarray
    ) -> np.ndarray:
        """(point, label), having learnt `target` from `x`; labels that it lacks get 0."""
        if self.output == "label":
            predicted = np.ravel(estimator.predict(points))
            return np.asarray(np.eye(len(self.labels))[self._positions(predicted)])
        seen = estimator.classes_ if hasattr(estimator, "classes_") else np.unique(target)
        if self.output == "probability":
            values = np.asarray(estimator.predict_proba(points), dtype=float)
        else:
            own = _scores(estimator, self.sample.layout.decode(x))
            slope = score_slope(own, np.equal.outer(target, seen))
            values = softmax(slope * _scores(estimator, points), axis=1)
        probabilities = np.zeros((len(values), len(self.labels)))
        probabilities[:, self._positions(seen)] = values
        return probabilities

    def _positions(self, labels: Any) -> np.ndarray:
        positions = pd.Index(self.labels, dtype=object).get_indexer(np.asarray(labels, object))
        if (positions < 0).any():
            raise ValueError(
                f"the model predicted {np.asarray(labels)[positions < 0][0]}, which is not a "
                "label; pass task='regression' if the target is a quantity"
            )
        return np.asarray(positions)


def _scores(estimator: Any, rows: Any) -> np.ndarray:
    """(row, label), also where two labels share one score."""
    scores = np.asarray(estimator.decision_function(rows), dtype=float)
    return scores if scores.ndim > 1 else np.outer(scores, [0, 1])


def _called(estimator: Any, name: str) -> dict[str, Any]:
    """The parameters of this name, at any depth."""
    params = estimator.get_params() if hasattr(estimator, "set_params") else {}
    return {key: value for key, value in params.items() if key.split("__")[-1] == name}


def _unseeded(estimator: Any) -> list[str]:
    """The `random_state` parameters left at None, which each fit sets so that a run repeats."""
    return [key for key, value in _called(estimator, "random_state").items() if value is None]


def _splits_inside(estimator: Any) -> bool:
    stops = _called(estimator, "early_stopping").values()
    return bool(_called(estimator, "cv")) or any(value is True for value in stops)


def _with_a_score_a_label(estimator: Any) -> Any:
    """A support vector machine can give a score for each pair of labels instead."""
    if shapes := _called(estimator, "decision_function_shape"):
        estimator.set_params(**dict.fromkeys(shapes, "ovr"))
    return estimator


def _fit_labels(labels: tuple[Any, ...]) -> np.ndarray:
    """The user's labels, which `class_weight` may name; positions if scikit-learn would refuse."""
    usable = all(isinstance(label, str) for label in labels) or all(
        isinstance(label, Real) and float(label).is_integer() for label in labels
    )
    return np.array(labels) if usable else np.arange(len(labels))
