"""What the steps of one analysis share: the model, the rows, the engine and a plan of fits."""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from nbboot.checks.arguments import fraction, whole
from nbboot.data.sample import Sample
from nbboot.engine.refits import Draws, Refits
from nbboot.engine.runner import Engine, Stream
from nbboot.errors import FitError, InputError
from nbboot.models.family import Family, Fitter, Smoother
from nbboot.outcomes.base import Outcome
from nbboot.populations.base import World
from nbboot.populations.splits import Folds, hold_out, make_folds, units_of
from nbboot.stats.error_interval import critical_value
from nbboot.stats.units import Units

# Past this many rows, one pass of five folds is as steady as many passes of ten are below it.
MANY_ROWS = 5_000
# Up to this many rows the luck of the folds counts for most, so they get the most repeats.
FEW_ROWS = 500
# Refits in the cube: this many leave a variance 6% of Monte Carlo error, and a slow model's 14%.
REPLICATES, SLOW_REPLICATES = 500, 100
# The populations that were not asked for only show a mean over the points, which needs fewer.
SIDE_REPLICATES, SLOW_SIDE_REPLICATES, LARGE_SIDE_REPLICATES = 100, 50, 20
# The nested loop costs the most fits, and gains little from further repeats than these.
SLOW_INNER_REPEATS = 4
# Leaving out one row at a time is worth its fits up to this many rows.
MOST_LEFT_OUT, SLOW_MOST_LEFT_OUT = 1_000, 200
# Dear fits repeat their folds until about this many rows were held out, which steadies the figures.
LEAN_HELD_OUT = 600


@dataclass(frozen=True)
class Plan:
    """How many fits a level each step gets."""

    folds: int
    repeats: int
    inner_repeats: int
    replicates: int
    side_replicates: int
    bootstraps: int
    most_left_out: int

    @classmethod
    def choose(
        cls,
        fitters: list[Fitter],
        folds: int | None = None,
        repeats: int | None = None,
        replicates: int | None = None,
    ) -> "Plan":
        """One plan for fitters that share a sample; the slowest sets it."""
        rows, slow = len(fitters[0].sample.dealt()[0]), any(fitter.slow for fitter in fitters)
        lean, large = any(fitter.lean for fitter in fitters), rows > MANY_ROWS
        if lean:  # the fewest fits that keep the figures steady; the inner loop fits every pair
            usual_folds = 10 if rows <= FEW_ROWS else 8 if rows <= 2_000 else 5
            usual_repeats = min(max(round(LEAN_HELD_OUT / rows), 1), 4)
            usual_replicates = 40 if rows <= FEW_ROWS else 30
        else:
            usual_folds = 5 if large else 10
            usual_repeats = 1 if large else 10 if rows <= FEW_ROWS else 3
            usual_replicates = SLOW_REPLICATES if slow else REPLICATES
        folds = usual_folds if folds is None else whole("folds", folds, least=3)
        repeats = usual_repeats if repeats is None else whole("repeats", repeats)
        drawn = usual_replicates if replicates is None else whole("replicates", replicates, least=2)
        if lean:
            inner, left_out = 2 if rows < 200 else 1, 0
            side, bootstraps = max(8, drawn // 4), max(20, drawn // 2)
        else:
            inner = SLOW_INNER_REPEATS if slow else repeats
            left_out = SLOW_MOST_LEFT_OUT if slow else MOST_LEFT_OUT
            side = SLOW_SIDE_REPLICATES if slow else SIDE_REPLICATES
            side, bootstraps = (LARGE_SIDE_REPLICATES, SLOW_REPLICATES) if large else (side, drawn)
        side, bootstraps = min(drawn, side), min(drawn, bootstraps)
        return cls(folds, repeats, min(repeats, inner), drawn, side, bootstraps, left_out)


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
    def outcome(self) -> Outcome:
        return self.sample.outcome

    @property
    def engine(self) -> Engine:
        return self.refits.engine

    @property
    def levels(self) -> tuple[Any, ...]:
        return self.fitter.levels

    @property
    def presumed(self) -> int | None:
        """The place of the family's presumed level, if it is among those tried."""
        level = self.family.presumed
        return self.levels.index(level) if level is not None and level in self.levels else None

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
    def no_model_loss(self) -> float:
        """The mean loss of the outcome's guess; for a quantity, its variance."""
        guess = self.outcome.guess(self.sample.targets(), self.units.counts)
        return float(self.units.mean(self.loss(guess)))

    @cached_property
    def rounding(self) -> float:
        """Losses closer than this differ by rounding alone."""
        return float(1e-22 * self.no_model_loss + (1e-15 * np.abs(self.sample.y).max()) ** 2)

    def loss(self, prediction: np.ndarray) -> np.ndarray:
        """(..., row) from (..., row, output) predictions of the sample's own rows."""
        return self.outcome.loss(self.sample.targets(), prediction)

    def critical_value(self, confidence: float) -> float:
        """The standard errors that an interval spans on each side."""
        return critical_value(confidence, self.units.effective_count)

    def at_level(self, place: int) -> Fitter:
        if len(self.levels) == 1:
            return self.fitter
        return self.family.bind(self.sample, (self.levels[place],))

    def in_terms(self) -> "Study":
        """The study that has the coefficients. With a formula, its inputs are the terms."""
        family, sample = self.family.in_terms(self.sample)
        if family is self.family:
            return self
        return replace(self, family=family, fitter=family.bind(sample, self.levels))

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


@dataclass(frozen=True, eq=False)
class Holdout:
    """The rows that the analysis may use, and those kept back to test its choice."""

    training: Sample
    test: Sample | None = None
    is_test: np.ndarray | None = None
    share: float | None = None

    def __post_init__(self) -> None:
        if self.test is not None and not (self.test.is_followed and self.training.is_followed):
            raise InputError(
                f"holdout={self.share} leaves one side with no row that is followed up to the "
                "horizon. Give an earlier horizon, or leave holdout out."
            )

    @classmethod
    def draw(cls, sample: Sample, share: float | None, stream: Stream) -> "Holdout":
        if share is None:
            return cls(sample)
        training, test = hold_out(sample, fraction("holdout", share, 0.3), stream.generator())
        return cls(training, sample.take(test), test, share)
