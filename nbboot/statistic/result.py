"""One population's bootstrap, from its sources to its figures."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nbboot.engine.runner import Engine, Stream
from nbboot.engine.workers import Arrays
from nbboot.statistic.draws import (
    Enumeration,
    Resampling,
    count_failures,
    enumerate_samples,
    exact_draws,
    random_draws,
)
from nbboot.statistic.shape import RowResponse, find_shape, linear_influence
from nbboot.stats.bootstrap.intervals import INTERVAL_TYPES, Distribution, norm, pivots
from nbboot.stats.bootstrap.shares import effective_trials

# The rows of the one large draw; fewer for a function, whose cost may grow faster than its rows.
NAMED_ROWS, FUNCTION_ROWS = 2**16, 2**14
# That draw holds at least this many copies of the sample, if it fits in this many numbers.
COPIES, MAX_NUMBERS = 100, 4_000_000


def population_parameter(
    resampling: Resampling, stream: Stream, replicates: int, listing: Enumeration | None
) -> tuple[np.ndarray, str]:
    """A (component, 1) or (component, replicate) array, and where it came from."""
    statistic, first = resampling.statistic, resampling.sources[0]
    if first.is_finite:
        if listing is None:
            populations, epochs = first.finite_populations(replicates)
        else:
            populations, epochs = listing.populations, listing.epochs
        values = np.hstack([statistic([population]).values for population in populations])
        return values[:, epochs], "finite_population"
    if statistic.formula is not None and len(resampling.sources) == 1:
        known = first.closed_form(statistic.name)
        if known is not None:
            return np.array([[known]]), "closed_form"
    least = FUNCTION_ROWS if statistic.formula is None else NAMED_ROWS
    wanted = max(COPIES, least // sum(len(source.observed) for source in resampling.sources))
    room = MAX_NUMBERS // sum(source.observed.frame.size for source in resampling.sources)
    copies = 2 * max(1, min(wanted, room) // 2)
    # Every sample starts the same generator, so their order does not matter.
    large = [source.stand_in(stream.generator(), copies) for source in resampling.sources]
    drawn = [own for own in large if own is not None]
    if not drawn:
        return statistic.estimate[:, None], "sample"
    return statistic(drawn).values, "large_draw"


def lacks_parameter(resampling: Resampling, draws: np.ndarray, parameter: np.ndarray) -> np.ndarray:
    """The components that have no value in a larger population.

    A sum or a standard error never settles as rows are added, and a function that holds arrays
    of the sample's length fails.
    """
    lacking: np.ndarray = ~np.isfinite(parameter).all(axis=1)
    if resampling.statistic.formula is not None or lacking.all():
        return lacking
    deviation = (draws - parameter)[:, np.isfinite(draws[0])]
    bias = deviation.mean(axis=1)
    se = norm(deviation - bias[:, None]) / np.sqrt(deviation.shape[1])
    suspect = np.abs(bias) > se
    if suspect.any():
        smaller, larger = (
            resampling.statistic(resampling.statistic.whole(k)).values[:, 0] for k in (8, 16)
        )
        lacking |= suspect & ~(np.abs(larger - smaller) <= 0.15 * se)
    return lacking


def wild_misses_spread(resampling: Resampling, se: np.ndarray) -> bool:
    """Whether the statistic depends on the size of the errors, which wild signs never vary."""
    resized = resampling.sources[0].resized_errors()
    if resized is None:
        return False
    values = resampling.statistic([resized]).values
    with np.errstate(invalid="ignore"):
        missed = np.abs(values @ np.array([0.5, 0.5, -0.5, -0.5]))
        return bool((missed > 0.5 * se + 1e-9 * np.abs(values[:, 0])).any())


MAX_EXACT, MAX_EXACT_CALLS = 2_000_000, 200_000
# Up to this M every sample gets a replicate of its own, so plain sums over draws are exact.
MAX_UNWEIGHTED = 100_000
PREFERRED = {"smooth": "bca", "rough": "percentile", "extreme": "basic"}


@dataclass(frozen=True, eq=False)
class Bootstrapped:
    """`arrays` are (component, ...) variables by name; `parts` summarise each component."""

    arrays: dict[str, np.ndarray]
    weight: np.ndarray | None
    parts: list[Distribution]
    preferred: list[str]
    facts: dict[str, Any]


def resample(
    engine: Engine, resampling: Resampling, replicates: int | None, name: str
) -> Bootstrapped:
    """`replicates` of None enumerates every sample. `name` is unique within the run."""
    statistic = resampling.statistic
    listing = None
    if replicates is None:
        most = MAX_EXACT if statistic.vectorised else MAX_EXACT_CALLS
        listing = enumerate_samples(resampling.sources, most)
    count = replicates or len(listing.ways if listing else ())
    engine.progress.expect(count)
    resampling = _with_standard_error(resampling)
    if listing is None:
        draws = random_draws(engine, resampling, count, name)
    else:
        draws = exact_draws(engine, resampling, listing)
    failed = count_failures(statistic, draws, None if listing is None else listing.ways)
    facts = {"fits": count, "failed_fits": failed, "first_error": draws["error"].item()}
    arrays = _measure(engine, resampling, draws, listing, facts)
    shape = _shape(engine, resampling, arrays["deviation"], name)
    arrays |= {"acceleration": shape.acceleration, "extreme": shape.kinds == "extreme"}
    weight = None
    if listing is not None:
        facts["samples"] = listing.total
        arrays, weight = _weighted(arrays, listing)
    parts = [_distribution(resampling, arrays, weight, c) for c in range(len(statistic.estimate))]
    facts["wild_spread"] = wild_misses_spread(resampling, np.array([part.se for part in parts]))
    preferred = [
        "studentized" if resampling.studentized else PREFERRED[kind] for kind in shape.kinds
    ]
    if statistic.shares() and not resampling.sources[0].is_known:
        arrays |= _shares(resampling, parts[0].se)
        parts, preferred = [_distribution(resampling, arrays, weight, 0)], ["score"]
    return Bootstrapped(arrays, weight, parts, preferred, facts)


def _shares(resampling: Resampling, se: float) -> dict[str, np.ndarray]:
    """(component, sample) each share, and as many independent rows as would tell it as well."""
    shares, rows = np.array(resampling.statistic.shares()).T
    source, trials = resampling.sources[0], rows
    if source.sampled == 1:
        trials = np.full_like(rows, np.inf)
    elif not source.is_plain:
        starts = source.sample().starts
        units = len(source.observed) if starts is None else len(starts)
        trials = effective_trials(shares, rows, se, units)
    return {"shares": shares[None], "trials": trials[None]}


def _with_standard_error(resampling: Resampling) -> Resampling:
    """The resampling, studentized if each resample has a standard error in closed form."""
    if not resampling.sources[0].studentizes:
        return resampling
    if resampling.statistic.formula is not None:
        return replace(resampling, studentized=resampling.statistic.formula.shape == "smooth")
    linear = linear_influence(resampling)
    return replace(resampling, studentized=linear is not None, linear=linear)


def _measure(
    engine: Engine,
    resampling: Resampling,
    draws: Arrays,
    listing: Enumeration | None,
    facts: dict[str, Any],
) -> dict[str, np.ndarray]:
    """Each draw's distance from its population's parameter. Adds the parameter's origin."""
    values, statistic = draws["values"], resampling.statistic
    parameter, origin = population_parameter(
        resampling, engine.stream("parameter"), values.shape[1], listing
    )
    ways = np.isfinite(values[0]) * (1.0 if listing is None else listing.ways)
    if origin != "sample" or resampling.sources[0].is_known:
        lacking = lacks_parameter(resampling, values, parameter)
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
    if resampling.studentized:
        own = resampling.measure([source.sample() for source in resampling.sources])["se"]
        scale = "identity" if statistic.formula is None else statistic.formula.scale
        arrays |= {"pivot": pivots(values, parameter, draws["se"], own, scale)}
        arrays |= {"pivot_se": own[:, 0]}
    return arrays


def _shape(engine: Engine, resampling: Resampling, deviation: np.ndarray, name: str) -> RowResponse:
    width = len(deviation)
    if resampling.sources[0].is_known:
        return RowResponse(np.full(width, np.nan), np.full(width, "rough"))
    shape = find_shape(engine, resampling, name)
    if resampling.statistic.formula is None and resampling.sources[0].copies_rows:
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
    resampling: Resampling, arrays: dict[str, np.ndarray], weight: np.ndarray | None, component: int
) -> Distribution:
    own = {name: values[component] for name, values in arrays.items()}
    formula = resampling.statistic.formula
    if formula is None:
        return Distribution.from_draws(own, weight)
    return Distribution.from_draws(own, weight, formula.scale, formula.limits)


def interval_kinds(
    resampling: Resampling, found: Bootstrapped, confidence: float
) -> dict[str, str]:
    """For each kind of interval, why it is left out; an empty reason if it is given."""
    if resampling.sources[0].is_known:
        reason = "The population is known, so there is no parameter to locate."
        return {kind: "" if kind == "percentile" else reason for kind in INTERVAL_TYPES}
    reasons = {
        "bca": "It is undefined: the jackknife fails or shows no change, or all draws fall on "
        "one side.",
        "studentized": "Too many resamples have a standard error of 0.",
    }
    if "pivot" not in found.arrays:
        reasons["studentized"] = "Here the statistic has no standard error in closed form."
    absent = {
        kind: reasons[kind]
        if all(np.isnan(part.interval(kind, confidence)[0]) for part in found.parts)
        else ""
        for kind in INTERVAL_TYPES
    }
    return absent | {"score": ""} if "trials" in found.arrays else absent


def summaries(found: Bootstrapped, confidence: float) -> dict[str, np.ndarray]:
    """The (component, ...) figures that sum up each distribution."""
    parts = found.parts
    kinds = [p.recommend(k, confidence) for p, k in zip(parts, found.preferred, strict=True)]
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


def variables_of(found: Bootstrapped, kinds: list[str], confidence: float) -> dict[str, Any]:
    """The result's variables, laid out as for a statistic with several values."""
    every = [[part.interval(kind, confidence) for part in found.parts] for kind in kinds]
    variables = {"intervals": np.array(every)}
    variables |= {name: values.T for name, values in found.arrays.items()}
    variables |= summaries(found, confidence)
    return variables if found.weight is None else variables | {"weight": found.weight}
