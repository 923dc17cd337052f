"""The population as a fitted distribution."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from nbboot.checks.arguments import number
from nbboot.data.sample import Resamples, Sample, fit_seeds
from nbboot.errors import InputError, suggest
from nbboot.populations.base import Design, FindPilot, Population, Source, Truth, Unsuited, World
from nbboot.populations.kernels import Chance, covariance_root, fitted_inputs, pool_copies, truth_at
from nbboot.populations.laws import LawSource, NormalSource, check_support, fit_law
from nbboot.populations.observed import Observed

ALIASES = {
    "normal": "norm",
    "gaussian": "norm",
    "multivariate_normal": "norm",
    "exponential": "expon",
    "lognormal": "lognorm",
}


@dataclass(frozen=True, init=False, repr=False)
class Parametric(Population):
    """The population as a distribution that is fitted by maximum likelihood.

    Several columns get a multivariate normal. An analysis of a model takes only the default,
    which fits distributions to the inputs and adds normal errors to the pilot's predictions.

    Parameters
    ----------
    family : str or scipy.stats distribution, default "norm"
        The family to fit. A frozen distribution is used as it is.
    **fixed : float
        Parameters to hold fixed, spelt as in scipy's ``fit``, such as ``floc=0``.

    Examples
    --------
    >>> import nbboot
    >>> waits = nbboot.Parametric("expon", floc=0)
    >>> ds = nbboot.bootstrap([1, 2, 4, 9, 14], "median", population=waits, rng=0)
    >>> round(float(ds.parameter), 2)  # the fitted mean of 6, times log(2)
    4.16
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
        fixed = "".join(f", {k}={str(value).removesuffix('.0')}" for k, value in self.fixed.items())
        return f"Parametric({self._family_source()}{fixed})"

    def _family_source(self) -> str:
        """The Python for `family`, or that word itself for a distribution of the user's own."""
        family, name = self.family, self.family_name
        if isinstance(family, str):
            return repr(family)
        from scipy import stats

        if self.is_frozen and name == "multivariate_normal":
            return f"scipy.stats.{name}({family.mean.tolist()}, {family.cov.tolist()})"
        if type(getattr(family, "dist", family)) is not type(getattr(stats, name, None)):
            return "family"
        if not self.is_frozen:
            return repr(name)
        values = [str(np.asarray(value).tolist()) for value in family.args]
        values += [f"{key}={np.asarray(value).tolist()}" for key, value in family.kwds.items()]
        return f"scipy.stats.{name}({', '.join(values)})"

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

    def source(
        self, observed: Observed, design: Design, seed: int, find_pilot: FindPilot
    ) -> Source:
        self._require_independent_numbers(observed, design)
        if not (observed.all_numeric and observed.measured.all()):
            kept = np.array(observed.numeric)[observed.measured]
            other = observed.frame.columns.delete(kept)[0]
            raise Unsuited(
                f"population='parametric' cannot draw the categories in column {other!r}.",
                "Leave it out, give each category as a sample in a tuple, or use ModelBased.",
            )
        if self.is_frozen and self.family_name == "multivariate_normal":
            return _given_normal(observed, self.family)
        if len(observed.numbers) > 1 and (self.family != "norm" or self.fixed):
            raise InputError(
                f"{self!r} describes one column, and the data have {len(observed.numbers)}. "
                "Use Parametric() for a multivariate normal."
            )
        return self._normal(observed) if self.family == "norm" else self._other_law(observed)

    def _normal(self, observed: Observed) -> Source:
        numbers, held = observed.numbers, self.held()
        mean, root = numbers.mean(axis=1), covariance_root(numbers)
        if held:
            mean = np.array([held.get("loc", mean[0])])
            root = np.array([[held.get("scale", np.sqrt(np.mean((numbers - mean) ** 2)))]])
        return NormalSource(observed, mean, root, fitted=2 - len(held))

    def _other_law(self, observed: Observed) -> Source:
        values, label = observed.numbers[0], repr(self)
        if not self.is_frozen:
            held, names = self.held(), self.parameter_names()
            law, parameters = fit_law(label, self.distribution(), names, held, values)
        elif hasattr(self.family, "ppf"):
            law, parameters, held = self.family, {}, {}
        else:
            raise InputError(
                f"family={self.family_name!r} has no ppf method. Give a one-dimensional "
                "scipy.stats distribution, or a multivariate normal."
            )
        check_support(label, law, values)
        return LawSource(observed, self.family_name, law, parameters, held)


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


def _given_normal(observed: Observed, family: Any) -> Source:
    if len(family.mean) != len(observed.numbers):
        raise InputError(
            f"family has {len(family.mean)} dimensions and the data have "
            f"{len(observed.numbers)} columns. Give a distribution with one for each column."
        )
    variances, axes = np.linalg.eigh(family.cov)
    return NormalSource(observed, family.mean, axes * np.sqrt(np.maximum(variances, 0)), fitted=0)
