"""The population as a fitted distribution."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from nbboot.checks.arguments import number
from nbboot.data.resamples import Resamples, fit_seeds
from nbboot.data.sample import Sample
from nbboot.errors import InputError, suggest
from nbboot.populations.base import Population, Truth, World
from nbboot.populations.errors import Chance
from nbboot.populations.input_laws import fitted_inputs, pool_copies, truth_at

ALIASES = {
    "normal": "norm",
    "gaussian": "norm",
    "multivariate_normal": "norm",
    "exponential": "expon",
    "lognormal": "lognorm",
}


@dataclass(frozen=True, init=False, repr=False)
class Parametric(Population):
    """A `scipy.stats` distribution fitted by maximum likelihood; normal for several columns.

    `family` is a name, a distribution, or a frozen distribution, which is used as it is.
    Keywords hold parameters fixed, as in scipy's `fit`: `Parametric("expon", floc=0)`.
    """

    name: ClassVar[str] = "parametric"

    family: Any
    fixed: dict[str, float] = field(hash=False)

    def __init__(self, family: Any = "norm", **fixed: float) -> None:
        object.__setattr__(self, "family", ALIASES.get(str(family), family))
        object.__setattr__(self, "fixed", {key: number(key, fixed[key]) for key in fixed})
        if not self.is_frozen:
            self.held()
        elif fixed:
            raise InputError(
                f"{next(iter(fixed))} does not apply to a frozen distribution, whose parameters "
                "are all set. Leave it out, or give the family's name."
            )

    def __repr__(self) -> str:
        fixed = "".join(f", {key}={value:g}" for key, value in self.fixed.items())
        return f"Parametric({self.family_name!r}{fixed})"

    @property
    def is_frozen(self) -> bool:
        return hasattr(self.family, "rvs") and not callable(self.family)

    @property
    def family_name(self) -> str:
        if isinstance(self.family, str):
            return self.family
        distribution = getattr(self.family, "dist", self.family)
        kind = type(distribution).__name__.removesuffix("_frozen")
        return str(getattr(distribution, "name", kind))

    def distribution(self) -> Any:
        """The unfrozen scipy distribution."""
        from scipy import stats

        kinds = (stats.rv_continuous, stats.rv_discrete)
        found = getattr(stats, self.family, None) if isinstance(self.family, str) else self.family
        if not isinstance(found, kinds):
            names = [name for name in dir(stats) if isinstance(getattr(stats, name), kinds)]
            raise InputError(
                f"family={self.family!r} is not a scipy.stats distribution. "
                + suggest(self.family, ["norm", "expon", "gamma", "lognorm", "poisson", *names])
            )
        return found

    def parameter_names(self) -> list[str]:
        if self.family == "norm":  # the default never pays for importing scipy.stats
            return ["loc", "scale"]
        distribution = self.distribution()
        shapes = (distribution.shapes or "").replace(",", " ").split()
        return [*shapes, "loc"] if hasattr(distribution, "pmf") else [*shapes, "loc", "scale"]

    def held(self) -> dict[str, float]:
        """The fixed values by parameter name, however each was spelt."""
        names = self.parameter_names()
        spellings = {
            spelling: name
            for place, name in enumerate(names)
            for spelling in (f"f{name}", name, f"fix_{name}", f"f{place}")
        }
        for key in self.fixed:
            if key not in spellings:
                raise InputError(
                    f"{key}={self.fixed[key]:g} is not a parameter of {self.family_name!r}. "
                    + suggest(key, [f"f{name}" for name in names])
                )
        held = {spellings[key]: value for key, value in self.fixed.items()}
        if held.get("scale", 1) <= 0:
            raise InputError(f"fscale={held['scale']:g} is not valid. Give a positive number.")
        return held

    def check(self, sample: Sample) -> None:
        if self != Parametric():
            raise self._does_not_apply(
                "the cube fits its own distribution to the inputs and draws normal errors"
            )

    def world(self, sample: Sample, truth: Truth, rng: np.random.Generator) -> World:
        chance = Chance.of(sample, truth.residuals)
        pool = fitted_inputs(sample, chance.units, pool_copies(sample), rng)
        values = truth_at(truth, pool)
        noise = truth.noise(np.concatenate(pool), np.concatenate(values))
        return ParametricWorld(pool, values, np.sqrt(noise).reshape(pool.shape[:2]), chance)


@dataclass(frozen=True, eq=False)
class ParametricWorld:
    pool: np.ndarray
    truth: np.ndarray
    spread: np.ndarray
    chance: Chance

    @property
    def size(self) -> int:
        return int(self.pool[0].size)

    def draw(self, rng: np.random.Generator, replicates: range) -> Resamples:
        count, chance, units = len(replicates), self.chance, self.chance.units
        copy = rng.integers(len(self.pool), size=(count, units.count))[:, units.codes]
        cases = copy, np.arange(len(units.codes))
        y = chance.targets(
            self.truth[cases], lambda: self.spread[cases] * chance.normal(rng, count), rng, count
        )
        return Resamples(fit_seeds(rng, count), y=y, x=self.pool[cases])
