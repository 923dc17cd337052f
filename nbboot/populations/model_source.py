"""Draws from a fitted model plus errors."""

import math

import numpy as np

from nbboot.checks.arguments import find_column
from nbboot.data.prepare import prepare
from nbboot.errors import InputError
from nbboot.models.constant import Constant
from nbboot.models.linear.polynomial import Linear
from nbboot.models.user.adapter import as_family
from nbboot.populations.errors import draw_errors, random_signs
from nbboot.populations.model_based import ModelBased
from nbboot.populations.model_fit import fit_model
from nbboot.populations.observed import Drawn, Observed, Source
from nbboot.populations.parametric_source import NormalSource
from nbboot.populations.rows import with_replacement
from nbboot.populations.smoothed import Smoothed
from nbboot.populations.smoothed_source import SmoothedSource, covariance_root, require_numbers


def target_place(observed: Observed, population: ModelBased) -> int | None:
    """The target's position among all columns; None when there are no inputs to predict it."""
    columns = observed.frame.columns
    if population.target is None:
        return None
    known = list(columns if observed.is_frame or observed.is_series else range(len(columns)))
    name = population.target
    if isinstance(name, int | np.integer) and name not in known and abs(name + 0.5) < len(known):
        name = known[name]
    place = known.index(find_column("target", name, known))
    if place not in observed.numeric or not observed.measured[observed.numeric.index(place)]:
        raise InputError(
            f"target={population.target!r} holds classes, which have no errors to draw. "
            "Use the nonparametric population, with strata if the classes should keep their sizes."
        )
    return place if len(columns) > 1 else None


class RegressionSource(Source):
    """The inputs stay as observed, and the target is the model's fit plus drawn errors.

    `ignored` columns are no inputs. Rows of one of `clusters` share their wild sign.
    """

    def __init__(
        self,
        observed: Observed,
        population: ModelBased,
        rng: np.random.Generator,
        clusters: np.ndarray | None = None,
        ignored: tuple[int, ...] = (),
    ) -> None:
        super().__init__(observed)
        place = target_place(observed, population)
        assert place is not None
        family = as_family(Linear() if population.model is None else population.model)
        if family.is_classifier:
            raise InputError(
                f"model={family!r} predicts classes, which have no errors to draw. "
                "Give a regression model, or use the nonparametric population."
            )
        self.column = observed.numeric.index(place)
        frame = observed.frame
        inputs = frame.drop(columns=frame.columns[[place, *ignored]]).infer_objects()
        target = frame.iloc[:, place].astype(float)
        plain = not observed.is_frame and observed.all_numeric
        sample = prepare(inputs.to_numpy() if plain else inputs, target, task="regression")
        fit = fit_model(family, sample, population.leverage, rng)
        self.fitted, self.residuals = fit.fitted, fit.residuals
        self.kind, self.clusters = population.errors, clusters
        self.facts = {
            "model": repr(family),
            "target": sample.target,
            "level": fit.level,
            "level_name": family.level_name,
            "errors": self.kind,
            "leverage": population.leverage,
        }

    def with_errors(self, errors: np.ndarray) -> Drawn:
        """One resample for each row of the (replicate, row) errors."""
        values = np.repeat(self.observed.numbers[:, None], len(errors), axis=1)
        values[self.column] = self.fitted + errors
        return Drawn(np.broadcast_to(np.arange(len(self.observed)), errors.shape), values)

    def draw(self, rng: np.random.Generator, replicates: range) -> list[Drawn]:
        count = len(replicates)
        errors = draw_errors(self.kind, self.residuals, rng, count, clusters=self.clusters)
        return [self.with_errors(errors)]

    def stand_in(self, rng: np.random.Generator, copies: int) -> Drawn:
        # Each row's errors cancel, so least squares gives back the fitted model exactly.
        if self.kind == "wild":
            errors = np.outer((-1.0) ** np.arange(copies), self.residuals)
        else:
            errors = draw_errors(self.kind, self.residuals, rng, copies)
            errors -= errors.mean(axis=0)
            errors *= self.residuals.std() / (errors.std() or 1)
        drawn = self.with_errors(errors)
        assert drawn.values is not None
        return Drawn(drawn.rows.reshape(1, -1), drawn.values.reshape(len(drawn.values), 1, -1))


class LocationSource(Source):
    """With no inputs, each column is a constant plus errors.

    No row's error is then tied to its place, so wild errors are drawn as well as flipped.
    Flipping alone would leave the spread of every resample the same.
    """

    def __init__(self, observed: Observed, population: ModelBased) -> None:
        super().__init__(observed)
        require_numbers(observed, "model")
        model = Constant() if population.model is None else population.model
        if not isinstance(model, Constant):
            raise InputError(
                f"model={as_family(model)!r} needs inputs and a target. Give a table, and name "
                "the column to predict with ModelBased(model, target=...)."
            )
        if not (observed.all_numeric and observed.measured.all()):
            raise InputError(
                "population='model' needs a target when the data hold categories. "
                "Name the column to predict with ModelBased(model, target=...)."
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
