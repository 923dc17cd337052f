"""The population as a fitted model plus drawn errors."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nbboot.checks.arguments import one_of
from nbboot.data.resamples import Resamples, fit_seeds
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.models.family import Family
from nbboot.populations.base import Population, Truth, World
from nbboot.populations.errors import ERROR_KINDS, Chance, draw_errors
from nbboot.populations.smoothed import check_flag


@dataclass(frozen=True)
class ModelBased(Population):
    """A fitted model plus drawn errors; the inputs stay as observed.

    `model` is a family or any estimator, and predicts the column `target` from the others.
    `errors` is "wild", "nonparametric", "parametric" or "smoothed". `leverage` divides each
    residual by sqrt(1 - leverage), since a fit's residuals are smaller than its errors.
    """

    name: ClassVar[str] = "model"
    keeps_inputs: ClassVar[bool] = True

    model: Any = None
    target: Hashable | None = None
    errors: str = "wild"
    leverage: bool = True

    def __post_init__(self) -> None:
        one_of("errors", self.errors, ERROR_KINDS)
        check_flag("leverage", self.leverage)
        fits = hasattr(self.model, "fit") and hasattr(self.model, "predict")
        if not (self.model is None or fits or isinstance(self.model, Family)):
            raise InputError(
                f"model={self.model!r} is not a model. Give a family such as nbboot.Linear(), "
                "or an object with fit and predict."
            )
        if not isinstance(self.target, Hashable):
            raise InputError(
                f"target is a {type(self.target).__name__}, not a column's name. "
                "Put the target in the table and give its name or position."
            )

    @property
    def pilot_model(self) -> Any:
        return self.model

    def check(self, sample: Sample) -> None:
        if self.target not in (None, sample.target):
            raise self._does_not_apply(f"the target is {sample.target!r}")

    def world(self, sample: Sample, truth: Truth, rng: np.random.Generator) -> World:
        residuals = truth.residuals if self.leverage else sample.y - truth.fitted[:, 0]
        return ModelWorld(truth.fitted, residuals, self.errors, Chance.of(sample, truth.residuals))


@dataclass(frozen=True, eq=False)
class ModelWorld:
    truth: np.ndarray
    residuals: np.ndarray
    kind: str
    chance: Chance

    @property
    def size(self) -> int:
        return len(self.truth)

    def draw(self, rng: np.random.Generator, replicates: range) -> Resamples:
        count, chance = len(replicates), self.chance

        def errors() -> np.ndarray:
            return draw_errors(self.kind, self.residuals, rng, count, clusters=chance.clusters)

        y = chance.targets(self.truth, errors, rng, count)
        return Resamples(fit_seeds(rng, count), y=y)
