"""The four ways to estimate a population: their settings, and the data that each can serve.

What they draw is in `worlds` for a model, and in `sources` and `laws` for a statistic.
"""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from nbboot.checks.arguments import find_column, number, one_of, whole
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.models.constant import Constant
from nbboot.models.family import Family
from nbboot.models.linear.polynomial import Linear
from nbboot.models.user.adapter import as_family
from nbboot.populations import laws
from nbboot.populations.base import Design, FindPilot, Population, Source, Truth, Unsuited, World
from nbboot.populations.noise import ERROR_KINDS, KERNELS, Smoothing
from nbboot.populations.observed import Observed
from nbboot.populations.rows import RowSampler
from nbboot.populations.sources import (
    KnownSource,
    RegressionSource,
    RowSource,
    SmoothedSource,
    location_source,
)
from nbboot.populations.splits import units_of
from nbboot.populations.worlds import ModelWorld, ParametricWorld, RowWorld, SmoothedWorld

# Below this many rows of a class, a plain resample too often holds next to none of it.
RARE_CLASS_ROWS = 20
ALIASES = {
    "normal": "norm",
    "gaussian": "norm",
    "multivariate_normal": "norm",
    "exponential": "expon",
    "lognormal": "lognorm",
}


@dataclass(frozen=True)
class Nonparametric(Population):
    """The population as copies of the sample, so that resamples are made of its own rows.

    Parameters
    ----------
    size : int, optional
        The number of rows N in a finite population. If it is under 20 times the sample's,
        resamples are drawn without replacement from that many copied rows.
    refresh : int, default 100
        Where `size` is no multiple of the sample's rows, random rows complete the population.
        They are drawn afresh after this many resamples.

    Examples
    --------
    >>> import nbboot
    >>> half_seen = nbboot.Nonparametric(size=8)
    >>> ds = nbboot.bootstrap([1, 2, 3, 4], "mean", population=half_seen, replicates="exact")
    >>> round(float(ds.se), 3)
    0.423
    """

    name: ClassVar[str] = "nonparametric"
    copies_rows: ClassVar[bool] = True

    size: int | None = None
    refresh: int = 100

    def __post_init__(self) -> None:
        if self.size is not None:
            object.__setattr__(self, "size", whole("size", self.size))
        object.__setattr__(self, "refresh", whole("refresh", self.refresh))

    def check(self, sample: Sample) -> None:
        self.plain_world(sample)

    def world(self, sample: Sample, truth: Truth, rng: np.random.Generator) -> World:
        return self.plain_world(sample, int(rng.integers(2**32)))

    def plain_world(self, sample: Sample, seed: int = 0) -> RowWorld:
        """Resamples of the sample's own rows, which need no truth."""
        strata = sample.outcome.strata(sample.y)
        rare = strata is not None and np.unique_counts(strata).counts.min() < RARE_CLASS_ROWS
        rows = RowSampler(
            len(sample),
            size=self.size,
            refresh=self.refresh,
            strata=strata if rare and sample.independent and self.size is None else None,
            groups=None if sample.independent else units_of(sample).codes,
            seed=seed,
        )
        return RowWorld(rows, len(sample))

    def source(
        self, observed: Observed, design: Design, seed: int, find_pilot: FindPilot
    ) -> Source:
        if self.size is None and self.refresh != Nonparametric.refresh:
            raise InputError(
                f"refresh={self.refresh} only applies to a finite population. "
                "Give its size as well, or leave refresh out."
            )
        if self.size is not None and (other := {"n", "block"} & set(design.given)):
            raise InputError(
                f"size={self.size} does not apply with {other.pop()}. Leave one of them out."
            )
        if design.n is not None:
            return KnownSource(observed, design.n)
        sampler = RowSampler(
            len(observed),
            size=self.size,
            refresh=self.refresh,
            strata=design.strata,
            groups=design.groups,
            block=design.block,
            seed=seed,
        )
        design.require_choice(max(len(units) for units in sampler.strata))
        return RowSource(observed, sampler)

    @property
    def table_option(self) -> str | None:
        return None if self.size is None else f"size={self.size}"

    def settings(self) -> dict[str, Any]:
        return {"size": self.size, "refresh": self.refresh}

    def objection_to(self, other: Population) -> str | None:
        return None if self.size is None else "finite_population"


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
        if self.is_frozen and fixed:
            raise InputError(
                f"{next(iter(fixed))} does not apply to a frozen distribution, whose parameters "
                "are all set. Leave it out, or give the family's name."
            )
        if not self.is_frozen and (fixed or self.family != "norm"):
            laws.held_parameters(self.family, self.fixed)  # refuses an unknown family or parameter

    def __repr__(self) -> str:
        fixed = "".join(f", {k}={str(value).removesuffix('.0')}" for k, value in self.fixed.items())
        return f"Parametric({self._family_source()}{fixed})"

    def _family_source(self) -> str:
        """The Python for `family`, or that word itself for a distribution of the user's own."""
        family, name = self.family, laws.name_of(self.family)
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

    def check(self, sample: Sample) -> None:
        if self != Parametric():
            raise _does_not_apply(
                self, "the cube fits its own distribution to the inputs and draws normal errors"
            )

    def world(self, sample: Sample, truth: Truth, rng: np.random.Generator) -> World:
        return ParametricWorld(sample, truth, rng)

    def source(
        self, observed: Observed, design: Design, seed: int, find_pilot: FindPilot
    ) -> Source:
        _require_independent_numbers(self.name, observed, design)
        if not (observed.all_numeric and observed.measured.all()):
            kept = np.array(observed.numeric)[observed.measured]
            other = observed.frame.columns.delete(kept)[0]
            raise Unsuited(
                f"population='parametric' cannot draw the categories in column {other!r}. "
                "Leave it out, give each category as a sample in a tuple, or use ModelBased.",
                "needs_numbers",
            )
        if self.is_frozen and laws.name_of(self.family) == "multivariate_normal":
            return laws.given_normal(observed, self.family)
        if len(observed.numbers) > 1 and (self.family != "norm" or self.fixed):
            raise InputError(
                f"{self!r} describes one column, and the data have {len(observed.numbers)}. "
                "Use Parametric() for a multivariate normal."
            )
        if self.is_frozen:
            return laws.LawSource(repr(self), observed, self.family, {}, {})
        held = laws.held_parameters(self.family, self.fixed)
        if self.family == "norm":
            return laws.fitted_normal(observed, held)
        law, parameters = laws.fit(repr(self), self.family, held, observed.numbers[0])
        return laws.LawSource(repr(self), observed, law, parameters, held)


@dataclass(frozen=True)
class Smoothed(Population):
    """The population as the sample's rows plus noise that is correlated like the data.

    Categories, columns with only two values, and empty cells stay as they are.

    Parameters
    ----------
    bandwidth : float, optional
        The noise's standard deviation, as a multiple of the sample's (with divisor n). By default
        it follows Silverman's rule.
    kernel : {"gaussian", "epanechnikov", "triangular", "uniform"}, default "gaussian"
        The shape of the noise.
    shrink : bool, default True
        Pull the values toward their mean, so that their variance stays the sample's.
    bounds : tuple or dict, optional
        ``(lower, upper)`` with None for an open end, or such a pair for each of some columns.
        Values that cross a bound are reflected back. Only `bootstrap` and `assess` take it.

    Examples
    --------
    >>> import nbboot
    >>> positive = nbboot.Smoothed(bounds=(0, None))
    >>> ds = nbboot.bootstrap([1, 2, 4, 9, 14], "median", population=positive, rng=0)
    >>> bool(ds.draws.min() > 0)
    True
    """

    name: ClassVar[str] = "smoothed"

    bandwidth: float | None = None
    kernel: str = "gaussian"
    shrink: bool = True
    bounds: Any = None

    def __post_init__(self) -> None:
        if self.bandwidth is not None:
            object.__setattr__(self, "bandwidth", number("bandwidth", self.bandwidth, 0))
        one_of("kernel", self.kernel, KERNELS)
        check_flag("shrink", self.shrink)
        for pair in self.bounds.values() if isinstance(self.bounds, Mapping) else [self.bounds]:
            _limits_of(pair)

    def check(self, sample: Sample) -> None:
        if self.bounds is not None:
            raise _does_not_apply(
                self, "the cube keeps inputs inside their observed range, so it takes no bounds"
            )

    def world(self, sample: Sample, truth: Truth, rng: np.random.Generator) -> World:
        rows = Nonparametric().plain_world(sample).rows
        return SmoothedWorld(sample, truth, rng, rows, self._smoothing)

    def source(
        self, observed: Observed, design: Design, seed: int, find_pilot: FindPilot
    ) -> Source:
        _require_independent_numbers(self.name, observed, design)
        return SmoothedSource(
            observed, observed.numbers, self._smoothing, _limits(observed, self.bounds)
        )

    def _smoothing(self, columns: np.ndarray) -> Smoothing:
        return Smoothing(columns, self.bandwidth, self.kernel, self.shrink)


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
            raise _does_not_apply(self, f"the target is {sample.target!r}")

    def world(self, sample: Sample, truth: Truth, rng: np.random.Generator) -> World:
        return ModelWorld(sample, truth, rng, self.errors, self.leverage)

    def source(
        self, observed: Observed, design: Design, seed: int, find_pilot: FindPilot
    ) -> Source:
        place = self.target_place(observed)
        shares_signs = place is not None and self.errors == "wild"
        _require_independent_numbers(self.name, observed, design, "groups" if shares_signs else "")
        if place is None:
            source = self._without_inputs(observed)
        else:
            if design.groups is not None:
                design.require_choice(int(design.groups.max()) + 1)
            family = as_family(Linear() if self.model is None else self.model)
            source = RegressionSource(
                observed, family, place, self.errors, self.leverage, design, find_pilot
            )
        source.facts |= {"errors": self.errors, "leverage": self.leverage}
        return source

    def _without_inputs(self, observed: Observed) -> Source:
        model = Constant() if self.model is None else self.model
        if not isinstance(model, Constant):
            raise InputError(
                f"model={as_family(model)!r} needs inputs and a target. Give a table, and name "
                "the column to predict with ModelBased(model, target=...)."
            )
        if not (observed.all_numeric and observed.measured.all()):
            raise Unsuited(
                "population='model' needs a target when the data hold categories. "
                "Name the column to predict with ModelBased(model, target=...).",
                "needs_numbers",
            )
        source = location_source(observed, model, self.errors, self.leverage)
        source.facts = {"model": repr(model)}
        return source

    @property
    def table_option(self) -> str | None:
        return None if self.target is None else f"target={self.target!r}"

    def objection_to(self, other: Population) -> str | None:
        if self.target is not None and other.name == Parametric.name:
            return "ignores_model"
        return None

    def target_place(self, observed: Observed) -> int | None:
        columns = observed.frame.columns
        if self.target is None:
            return None
        known = list(columns if observed.is_pandas else range(len(columns)))
        name: Any = self.target
        is_position = isinstance(name, int | np.integer) and abs(name + 0.5) < len(known)
        if is_position and name not in known:
            name = known[name]
        place = known.index(find_column("target", name, known))
        if place not in observed.numeric or not observed.measured[observed.numeric.index(place)]:
            raise InputError(
                f"target={self.target!r} holds classes, which have no errors to draw. "
                "Use the nonparametric population, with strata to keep the classes' sizes."
            )
        return place if len(columns) > 1 else None


KINDS: dict[str, type[Population]] = {
    kind.name: kind for kind in (Nonparametric, Parametric, Smoothed, ModelBased)
}
NAMES = tuple(KINDS)


def as_population(value: object) -> Population:
    """A population object as it is, or the default one for a name."""
    if isinstance(value, Population):
        return value
    if hasattr(value, "rvs"):  # a scipy.stats distribution
        return Parametric(value)
    return KINDS[one_of("population", value, NAMES)]()


def check_flag(name: str, value: object) -> None:
    if value not in (True, False):
        raise InputError(f"{name}={value!r} is not valid. Give True or False.")


def _does_not_apply(population: Population, problem: str) -> InputError:
    return InputError(
        f"population={population!r} does not apply here: {problem}. "
        f"Give population={population.name!r}."
    )


def _require_independent_numbers(
    name: str, observed: Observed, design: Design, allowed: str = ""
) -> None:
    if option := next((option for option in design.given if option != allowed), None):
        raise Unsuited(
            f"{option} does not apply to population={name!r}, which draws independent values. "
            "Leave it out, or use the nonparametric population.",
            "independent_values",
        )
    if not observed.numeric:
        raise Unsuited(
            f"population={name!r} needs numbers, and the data have none. "
            "Use the nonparametric population.",
            "needs_numbers",
        )


def _limits_of(pair: Any) -> tuple[float, float]:
    """One pair of bounds as floats, infinite where open."""
    problem = InputError(
        f"bounds={pair!r} is not valid. Give (lower, upper) with lower below upper, "
        "such as (0, None) for positive data."
    )
    try:
        lower, upper = (None, None) if pair is None else pair
        lower = -math.inf if lower is None else float(lower)
        upper = math.inf if upper is None else float(upper)
    except (TypeError, ValueError) as error:
        raise problem from error
    if not lower < upper:
        raise problem
    return lower, upper


def _limits(observed: Observed, bounds: Any) -> dict[int, tuple[float, float]]:
    """By numeric column."""
    names = observed.names()
    if bounds is None:
        return {}
    if isinstance(bounds, Mapping):
        pairs = {names.index(find_column("bounds", name, names)): bounds[name] for name in bounds}
    else:
        pairs = dict.fromkeys(np.flatnonzero(observed.measured).tolist(), bounds)
    for column, pair in pairs.items():
        lower, upper = _limits_of(pair)
        values = observed.numbers[column]
        outside = values[(values < lower) | (values > upper)]
        if len(outside):
            raise InputError(
                f"bounds={pair!r} leaves out the observed value {outside[0]:g}. Widen the bounds."
            )
    return {column: _limits_of(pair) for column, pair in pairs.items()}
