"""One population's bootstrap, from its sources to a Dataset."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from nbboot.engine.runner import Engine
from nbboot.engine.stage import Arrays
from nbboot.populations.enumeration import Enumeration, enumerate_samples
from nbboot.populations.model_source import RegressionSource
from nbboot.populations.row_source import KnownSource, RowSource
from nbboot.results.schema import BOUNDS
from nbboot.statistic.draws import Plan, count_failures, exact_draws, random_draws
from nbboot.statistic.parameter import (
    lacks_parameter,
    population_parameter,
    wild_misses_spread,
)
from nbboot.statistic.shape import Shape, find_shape, linear_influence
from nbboot.stats.bootstrap.intervals import INTERVAL_TYPES, Distribution, pivots

MAX_EXACT, MAX_EXACT_CALLS = 2_000_000, 200_000
# Up to this M every sample gets a replicate of its own, so plain sums over draws are exact.
MAX_UNWEIGHTED = 100_000
PREFERRED = {"smooth": "bca", "rough": "percentile", "extreme": "basic"}


@dataclass(frozen=True, eq=False)
class Outcome:
    """`arrays` are (component, ...) variables by name; `parts` summarise each component."""

    arrays: dict[str, np.ndarray]
    weight: np.ndarray | None
    parts: list[Distribution]
    preferred: list[str]
    facts: dict[str, Any]


def resample(engine: Engine, plan: Plan, replicates: int | None, name: str) -> Outcome:
    """`replicates` of None enumerates every sample. `name` is unique within the run."""
    statistic = plan.statistic
    listing = None
    if replicates is None:
        most = MAX_EXACT if statistic.vectorised else MAX_EXACT_CALLS
        listing = enumerate_samples(plan.sources, most)
    count = replicates or len(listing.ways if listing else ())
    engine.progress.expect(count)
    plan = _with_standard_error(plan)
    if listing is None:
        draws = random_draws(engine, plan, count, name)
    else:
        draws = exact_draws(engine, plan, listing)
    failed = count_failures(statistic, draws, None if listing is None else listing.ways)
    facts = {"fits": count, "failed_fits": failed, "first_error": draws["error"].item()}
    arrays = _measure(engine, plan, draws, listing, facts)
    shape = _shape(engine, plan, arrays["deviation"], name)
    arrays |= {"acceleration": shape.acceleration, "extreme": shape.kinds == "extreme"}
    weight = None
    if listing is not None:
        facts["samples"] = listing.total
        arrays, weight = _weighted(arrays, listing)
    parts = [_distribution(plan, arrays, weight, c) for c in range(len(statistic.estimate))]
    facts["wild_spread"] = wild_misses_spread(plan, np.array([part.se for part in parts]))
    preferred = ["studentized" if plan.studentized else PREFERRED[kind] for kind in shape.kinds]
    return Outcome(arrays, weight, parts, preferred, facts)


def _with_standard_error(plan: Plan) -> Plan:
    """The plan, studentized if each resample has a standard error in closed form."""
    if isinstance(plan.sources[0], KnownSource | RegressionSource):
        return plan
    if plan.statistic.formula is not None:
        return replace(plan, studentized=plan.statistic.formula.shape == "smooth")
    linear = linear_influence(plan)
    return replace(plan, studentized=linear is not None, linear=linear)


def _measure(
    engine: Engine, plan: Plan, draws: Arrays, listing: Enumeration | None, facts: dict[str, Any]
) -> dict[str, np.ndarray]:
    """Each draw's distance from its population's parameter. Adds the parameter's origin."""
    values, statistic = draws["values"], plan.statistic
    parameter, origin = population_parameter(
        plan, engine.stream("parameter"), values.shape[1], listing
    )
    ways = np.isfinite(values[0]) * (1.0 if listing is None else listing.ways)
    if origin != "sample" or isinstance(plan.sources[0], KnownSource):
        lacking = lacks_parameter(plan, values, parameter)
        if lacking.any():
            centre = np.average(np.nan_to_num(values), axis=1, weights=ways, keepdims=True)
            parameter, origin = np.where(lacking[:, None], centre, parameter), "draws"
    facts["parameter_from"] = origin
    deviation = values - parameter
    # Sums of equal values, taken in another order, differ by rounding alone.
    rounding = 8 * np.spacing(np.abs(parameter).max(axis=1))
    deviation[np.nanmax(np.abs(deviation), axis=1) <= rounding] *= 0
    arrays = {
        "draws": values,
        "deviation": deviation,
        "estimate": statistic.estimate,
        "parameter": parameter[:, 0] + (parameter - parameter[:, :1]).mean(axis=1),
    }
    if plan.studentized:
        own = plan.measure([source.sample() for source in plan.sources])["se"]
        scale = "identity" if statistic.formula is None else statistic.formula.scale
        arrays |= {"pivot": pivots(values, parameter, draws["se"], own, scale)}
        arrays |= {"pivot_se": own[:, 0]}
    return arrays


def _shape(engine: Engine, plan: Plan, deviation: np.ndarray, name: str) -> Shape:
    width = len(deviation)
    if isinstance(plan.sources[0], KnownSource):
        return Shape(np.full(width, np.nan), np.full(width, "rough"))
    shape = find_shape(engine, plan, name)
    if plan.statistic.formula is None and isinstance(plan.sources[0], RowSource):
        # A tied extreme hides from the jackknife, but no resample ever passes it.
        one_sided = (deviation > 0).any(axis=1) != (deviation < 0).any(axis=1)
        shape.kinds[one_sided & ((deviation == 0).mean(axis=1) > 0.5)] = "extreme"
    shape.kinds[~(np.abs(deviation) > 0).any(axis=1)] = "smooth"  # the jackknife saw only rounding
    return shape


def _weighted(
    arrays: dict[str, np.ndarray], listing: Enumeration
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    if listing.total > MAX_UNWEIGHTED:
        return arrays, listing.ways / listing.ways.sum()
    copies = np.rint(listing.ways).astype(int)
    spread = {name: np.repeat(own, copies, axis=1) for name, own in arrays.items() if own.ndim == 2}
    return arrays | spread, np.full(listing.total, 1 / listing.total)


def _distribution(
    plan: Plan, arrays: dict[str, np.ndarray], weight: np.ndarray | None, component: int
) -> Distribution:
    own = {name: values[component] for name, values in arrays.items()}
    formula = plan.statistic.formula
    if formula is None:
        return Distribution.from_draws(own, weight)
    return Distribution.from_draws(own, weight, formula.scale, formula.limits)


def interval_kinds(plan: Plan, outcome: Outcome, confidence: float) -> dict[str, str]:
    """For each kind of interval, why it is left out; an empty reason if it is given."""
    if isinstance(plan.sources[0], KnownSource):
        reason = "The population is known, so there is no parameter to locate."
        return {kind: "" if kind == "percentile" else reason for kind in INTERVAL_TYPES}
    reasons = {
        "bca": "It is undefined: the jackknife fails or shows no change, or all draws fall on "
        "one side.",
        "studentized": "Too many resamples have a standard error of 0.",
    }
    if "pivot" not in outcome.arrays:
        reasons["studentized"] = "Here the statistic has no standard error in closed form."
    return {
        kind: reasons[kind]
        if all(np.isnan(part.interval(kind, confidence)[0]) for part in outcome.parts)
        else ""
        for kind in INTERVAL_TYPES
    }


def summaries(outcome: Outcome, confidence: float) -> dict[str, np.ndarray]:
    """The (component, ...) figures that sum up each distribution."""
    parts = outcome.parts
    kinds = [p.recommend(k, confidence) for p, k in zip(parts, outcome.preferred, strict=True)]
    chosen = list(zip(parts, kinds, strict=True))
    se_mc, bias_mc, rms_mc = zip(*(part.monte_carlo_errors() for part in parts), strict=True)
    figures = {
        "se": [part.se for part in parts],
        "bias": [part.bias for part in parts],
        "rms": [part.rms for part in parts],
        "bias_negligible": [abs(part.bias) <= part.se / 4 for part in parts],
        "se_mc": se_mc,
        "bias_mc": bias_mc,
        "rms_mc": rms_mc,
        "recommended": kinds,
        "interval": [part.interval(kind, confidence) for part, kind in chosen],
        "interval_mc": [part.interval_error(kind, confidence) for part, kind in chosen],
    }
    return {name: np.array(values) for name, values in figures.items()}


def to_dataset(
    outcome: Outcome,
    kinds: list[str],
    confidence: float,
    labels: list[Any] | None,
    extra: dict[str, Any],
) -> xr.Dataset:
    """A scalar statistic has no `statistic` dimension; a vector's comes before `bound`."""
    every = [[part.interval(kind, confidence) for part in outcome.parts] for kind in kinds]
    variables: dict[str, Any] = {"intervals": (("interval_type", "statistic", "bound"), every)}
    for name, values in outcome.arrays.items():
        variables[name] = (("replicate", "statistic")[-values.ndim :], values.T)
    for name, values in summaries(outcome, confidence).items():
        variables[name] = (("statistic", "bound")[: values.ndim], values)
    if outcome.weight is not None:
        variables["weight"] = ("replicate", outcome.weight)
    coordinates = {"bound": BOUNDS, "interval_type": kinds}
    whole = {name: xr.Variable(*pair) for name, pair in (variables | extra).items()}
    if labels is not None:
        return xr.Dataset(whole, coordinates | {"statistic": labels})
    scalar = {name: own.isel(statistic=0, missing_dims="ignore") for name, own in whole.items()}
    return xr.Dataset(scalar, coordinates)
