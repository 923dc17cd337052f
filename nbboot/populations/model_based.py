"""The population as a fitted model plus drawn errors."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nbboot.checks.arguments import find_column, one_of
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples, Sample, fit_seeds
from nbboot.errors import InputError
from nbboot.models.constant import Constant
from nbboot.models.family import Family
from nbboot.models.linear.polynomial import Linear
from nbboot.models.user.adapter import as_family
from nbboot.populations.base import (
    Design,
    FindPilot,
    Population,
    Source,
    Truth,
    Unsuited,
    World,
    check_flag,
)
from nbboot.populations.kernels import (
    ERROR_KINDS,
    Chance,
    covariance_root,
    draw_errors,
    random_signs,
)
from nbboot.populations.laws import NormalSource
from nbboot.populations.observed import Drawn, Observed
from nbboot.populations.parametric import Parametric
from nbboot.populations.rows import with_replacement
from nbboot.populations.smoothed import Smoothed, SmoothedSource
from nbboot.stats.bootstrap.intervals import norm


@dataclass(frozen=True)
class ModelBased(Population):
    """The population as a fitted model plus drawn errors. The inputs stay as observed.

    Parameters
    ----------
    model : family or estimator, optional
        The model that stands for the truth. Of several levels, the one with the least held-out
        error is used. By default `bootstrap` uses ``Linear()``, and an analysis of a model finds
        its own pilot.
    target : column name or position, optional
        For `bootstrap`, the column that `model` predicts from the others. Without it, each column
        is its mean plus errors.
    errors : {"wild", "nonparametric", "parametric", "smoothed"}, default "wild"
        "wild" gives each row its own residual with a random sign, so the spread may differ from
        row to row. The others draw from all the residuals, from a normal distribution, or from
        the smoothed residuals.
    leverage : bool, default True
        Enlarge the residuals to the size of the true errors, which a fit understates.

    Examples
    --------
    >>> import nbboot
    >>> import numpy as np
    >>> x = np.arange(12.0)
    >>> table = np.column_stack([x, 2 * x + np.cos(3 * x)])
    >>> def slope(rows):
    ...     return np.polyfit(rows[:, 0], rows[:, 1], 1)[0]
    >>> line = nbboot.ModelBased(nbboot.Linear(), target=1)
    >>> ds = nbboot.bootstrap(table, slope, population=line, replicates=200, rng=0)
    >>> round(float(ds.estimate), 1)
    2.0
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

    def source(
        self, observed: Observed, design: Design, seed: int, find_pilot: FindPilot
    ) -> Source:
        place = self.target_place(observed)
        shares_signs = place is not None and self.errors == "wild"
        self._require_independent_numbers(observed, design, ("groups",) if shares_signs else ())
        if place is None:
            return LocationSource(observed, self)
        if design.groups is not None:
            design.require_choice(int(design.groups.max()) + 1)
        return RegressionSource(observed, self, place, design, find_pilot)

    @property
    def table_option(self) -> str | None:
        return None if self.target is None else f"target={self.target!r}"

    def objection_to(self, other: Population) -> str | None:
        if self.target is not None and other.name == Parametric.name:
            return "A multivariate normal would ignore the model."
        return None

    def target_place(self, observed: Observed) -> int | None:
        columns = observed.frame.columns
        if self.target is None:
            return None
        known = list(columns if observed.is_frame or observed.is_series else range(len(columns)))
        name = self.target
        if (
            isinstance(name, int | np.integer)
            and name not in known
            and abs(name + 0.5) < len(known)
        ):
            name = known[name]
        place = known.index(find_column("target", name, known))
        if place not in observed.numeric or not observed.measured[observed.numeric.index(place)]:
            raise InputError(
                f"target={self.target!r} holds classes, which have no errors to draw. "
                "Use the nonparametric population, with strata to keep the classes' sizes."
            )
        return place if len(columns) > 1 else None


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


class RegressionSource(Source):
    """The inputs stay as observed, and the column at `place` is the model's fit plus errors."""

    studentizes = False

    def __init__(
        self,
        observed: Observed,
        population: ModelBased,
        place: int,
        design: Design,
        find_pilot: FindPilot,
    ) -> None:
        super().__init__(observed)
        family = as_family(Linear() if population.model is None else population.model)
        if family.is_classifier:
            raise InputError(
                f"model={family!r} predicts classes, which have no errors to draw. "
                "Give a regression model, or use the nonparametric population."
            )
        self.column = observed.numeric.index(place)
        frame = observed.frame
        inputs = frame.drop(columns=frame.columns[[place, *design.columns]]).infer_objects()
        target = frame.iloc[:, place].astype(float)
        plain = not observed.is_frame and observed.all_numeric
        table = inputs.to_numpy() if plain else inputs
        sample = prepare(table, target, groups=design.groups, task="regression")
        fit = find_pilot(family, sample)
        self.fitted = fit.fitted
        self.residuals = fit.residuals if population.leverage else sample.y - fit.fitted
        self.kind, self.clusters = population.errors, design.groups
        self.facts = {
            "model": repr(family),
            "target": sample.target,
            "level": fit.level,
            "level_name": family.level_name,
            "errors": self.kind,
            "leverage": population.leverage,
        }

    def _with_errors(self, errors: np.ndarray) -> Drawn:
        """One resample for each row of the (replicate, row) errors."""
        values = np.repeat(self.observed.numbers[:, None], len(errors), axis=1)
        values[self.column] = self.fitted + errors
        return Drawn(np.broadcast_to(np.arange(len(self.observed)), errors.shape), values)

    def draw(self, rng: np.random.Generator, replicates: range) -> list[Drawn]:
        count = len(replicates)
        errors = draw_errors(self.kind, self.residuals, rng, count, clusters=self.clusters)
        return [self._with_errors(errors)]

    def stand_in(self, rng: np.random.Generator, copies: int) -> Drawn:
        # Each row's errors cancel, so least squares gives back the fitted model exactly.
        if self.kind == "wild":
            errors = np.outer((-1.0) ** np.arange(copies), self.residuals)
        else:
            errors = draw_errors(self.kind, self.residuals, rng, copies)
            errors -= errors.mean(axis=0)
            errors *= self.residuals.std() / (errors.std() or 1)
        return self._with_errors(errors).joined()

    def jackknife_rows(self, rng: np.random.Generator) -> Drawn:
        return self.sample()

    def acceleration(self, jackknifed: np.ndarray) -> np.ndarray:
        return np.zeros_like(jackknifed)  # the jackknife measures the inputs, which stay fixed

    def resized_errors(self) -> Drawn | None:
        if self.kind != "wild" or not self.residuals.any():
            return None
        squares = (self.residuals / norm(self.residuals)) ** 2
        wobble = norm(squares - squares.mean()) / 2  # the relative standard error of their size
        return self._with_errors(np.outer([1 + wobble, -1 - wobble, 1, -1], self.residuals))


class LocationSource(Source):
    """With no inputs, each column is a constant plus errors.

    No row's error is then tied to its place, so wild errors are drawn as well as flipped.
    Flipping alone would leave the spread of every resample the same.
    """

    def __init__(self, observed: Observed, population: ModelBased) -> None:
        super().__init__(observed)
        model = Constant() if population.model is None else population.model
        if not isinstance(model, Constant):
            raise InputError(
                f"model={as_family(model)!r} needs inputs and a target. Give a table, and name "
                "the column to predict with ModelBased(model, target=...)."
            )
        if not (observed.all_numeric and observed.measured.all()):
            raise Unsuited(
                "population='model' needs a target when the data hold categories.",
                "Name the column to predict with ModelBased(model, target=...).",
            )
        n, numbers = len(observed), observed.numbers
        mean = numbers.mean(axis=1, keepdims=True)
        self.centre = mean if model.value is None else np.full_like(mean, model.value)
        self.kind = population.errors
        self.residuals = numbers - (self.centre if self.kind == "wild" else mean)
        if population.leverage and model.value is None:
            self.residuals *= math.sqrt(n / (n - 1))
        self.inner: Source | None = None
        if self.kind == "parametric":
            root = covariance_root(self.residuals)
            self.inner = NormalSource(observed, self.centre[:, 0], root, fitted=2)
        elif self.kind == "smoothed":
            self.inner = SmoothedSource(observed, Smoothed(), self.centre + self.residuals)
        self.facts = {"model": repr(model), "errors": self.kind, "leverage": population.leverage}

    def _located(self, rows: np.ndarray, signs: np.ndarray | float) -> Drawn:
        return Drawn(rows, self.centre[..., None] + signs * self.residuals.take(rows, axis=1))

    def draw(self, rng: np.random.Generator, replicates: range) -> list[Drawn]:
        if self.inner is not None:
            return self.inner.draw(rng, replicates)
        shape = (len(replicates), len(self.observed))
        rows = with_replacement(rng, shape[1], shape)
        return [self._located(rows, random_signs(rng, shape) if self.kind == "wild" else 1.0)]

    def stand_in(self, rng: np.random.Generator, copies: int) -> Drawn | None:
        if self.inner is not None:
            return self.inner.stand_in(rng, copies)
        signs = np.repeat((-1.0) ** np.arange(copies), len(self.observed))
        return self._located(self.observed.whole(copies).rows, signs if self.kind == "wild" else 1)
