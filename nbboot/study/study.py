"""What the steps of one analysis share: the model, the sample, the engine and the plan."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from nbboot.data.sample import Sample
from nbboot.engine.refits import Draws, Refits
from nbboot.engine.runner import Engine
from nbboot.errors import FitError
from nbboot.models.family import Family, Fitter, Smoother
from nbboot.populations.base import World
from nbboot.populations.splits import Folds, make_folds, units_of
from nbboot.stats.error_interval import critical_value
from nbboot.stats.units import Units
from nbboot.study.plan import Plan

CheckpointFolder = str | PathLike[str] | None


@dataclass(frozen=True, eq=False)
class Study:
    """`name` keeps the stages of several models in one run apart; their draws are the same."""

    family: Family
    fitter: Fitter
    refits: Refits
    plan: Plan
    name: str = ""

    @property
    def sample(self) -> Sample:
        return self.fitter.sample

    @property
    def engine(self) -> Engine:
        return self.refits.engine

    @property
    def levels(self) -> tuple[Any, ...]:
        return self.fitter.levels

    def rng(self, purpose: str) -> np.random.Generator:
        return self.engine.stream(purpose).generator()

    @cached_property
    def units(self) -> Units:
        return units_of(self.sample)

    @cached_property
    def folds(self) -> Folds:
        return make_folds(self.sample, self.plan.folds, self.plan.repeats, self.rng("folds"))

    @cached_property
    def smoother(self) -> Smoother | None:
        return self.fitter.smoother()

    @cached_property
    def rounding(self) -> float:
        """Squared errors closer than this differ by rounding alone."""
        y = self.sample.y
        return float(1e-22 * y.var() + (1e-15 * np.abs(y).max()) ** 2)

    def loss(self, prediction: np.ndarray) -> np.ndarray:
        """(..., row) from (..., row, output) predictions of the sample's own rows."""
        return self.sample.outcome.loss(self.sample.targets(), prediction)

    def critical_value(self, confidence: float) -> float:
        """The standard errors that an interval spans on each side."""
        return critical_value(confidence, self.units.effective_count)

    def at_level(self, place: int) -> Fitter:
        if len(self.levels) == 1:
            return self.fitter
        return self.family.bind(self.sample, (self.levels[place],))

    def draws(self, name: str, world: World, at: np.ndarray) -> Draws:
        return Draws(world, self.engine.stream(name), at)

    def expect(self, fits_a_level: int, single_fits: int = 0) -> None:
        self.engine.progress.expect(fits_a_level * len(self.levels) + single_fits)

    def full_fit(self, *tables: np.ndarray) -> list[np.ndarray]:
        """(level, point, output) at each table of coded inputs, from one fit to all rows."""
        prediction = self.refits.once(f"{self.name}full fit", self.fitter, np.concatenate(tables))
        self.require(not np.isnan(prediction[:, 0, 0]).all(), "to all the rows")
        return np.split(prediction, np.cumsum([len(table) for table in tables])[:-1], axis=1)

    def require(self, worked: bool, where: str) -> None:
        if not worked:
            raise FitError(
                f"{self.family.name} could not be fitted {where}. "
                f"The first failure was: {self.refits.first_error}"
            )
