"""One population's bootstrap, from its sources to its figures."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nbboot.engine.runner import Engine
from nbboot.engine.workers import Arrays
from nbboot.populations.base import Unsuited
from nbboot.populations.sources import RowSource
from nbboot.statistic.draws import Resampling, random_draws
from nbboot.statistic.exact import Enumeration, enumerate_samples, exact_draws
from nbboot.statistic.function import Statistic
from nbboot.statistic.shape import find_shape, linear_influence
from nbboot.stats.bootstrap.intervals import Distribution, norm, pivots
from nbboot.stats.bootstrap.shares import effective_trials

MAX_FAILED_SHARE = 0.1
# The rows of the one large draw; fewer for a function, whose cost may grow faster than its rows.
NAMED_ROWS, FUNCTION_ROWS = 2**16, 2**14
# That draw holds at least this many copies of the sample, if it fits in this many numbers.
COPIES, MAX_NUMBERS = 100, 4_000_000
# Up to this M every sample gets a replicate of its own, so plain sums over draws are exact.
MAX_UNWEIGHTED = 100_000
PREFERRED = {"smooth": "bca", "rough": "percentile", "extreme": "basic"}


@dataclass(frozen=True, eq=False)
class Bootstrapped:
    """`variables` are laid out as for a statistic with several values; `parts` has one for each."""

    variables: dict[str, np.ndarray]
    parts: list[Distribution]
    facts: dict[str, Any]


def resample(
    engine: Engine, resampling: Resampling, replicates: int | None, confidence: float, name: str
) -> Bootstrapped:
    """`replicates` of None enumerates every sample. `name` is unique within the run."""
    statistic, source = resampling.statistic, resampling.sources[0]
    listing = None if replicates else enumerate_samples(resampling)
    count = replicates or len(listing.ways if listing else ())
    engine.progress.expect(count)
    resampling = _with_standard_error(resampling)
    if listing is None:
        draws = random_draws(engine, resampling, count, name)
    else:
        draws = exact_draws(engine, resampling, listing)
    facts = _failures(statistic, draws, listing)
    parameter, facts["parameter_from"] = _parameter(engine, resampling, draws["values"], listing)
    arrays, weight = _deviations(resampling, draws, parameter), None
    arrays["acceleration"], shapes = _shapes(engine, resampling, arrays["deviation"], name)
    arrays["extreme"] = shapes == "extreme"
    if listing is not None:
        facts["samples"] = listing.total
        arrays, weight = _weighted(arrays, listing)

    def distribution(component: int) -> Distribution:
        own = {name: values[component] for name, values in arrays.items()}
        return Distribution(own, weight, statistic.scale, statistic.limits)

    parts = list(map(distribution, range(len(shapes))))
    facts["wild_spread"] = _wild_misses_spread(resampling, np.array([part.se for part in parts]))
    preferred = ["studentized" if resampling.studentized else PREFERRED[own] for own in shapes]
    if statistic.shares() and not source.is_known:
        arrays |= _shares(resampling, parts[0].se)
        parts, preferred = [distribution(0)], ["score"]
    figures = [part.figures(kind, confidence) for part, kind in zip(parts, preferred, strict=True)]
    variables = {name: values.T for name, values in arrays.items()}
    variables |= {name: np.array([own[name] for own in figures]) for name in figures[0]}
    return Bootstrapped(variables | ({} if weight is None else {"weight": weight}), parts, facts)


def _with_standard_error(resampling: Resampling) -> Resampling:
    """The resampling, studentized if each resample has a standard error in closed form."""
    if not resampling.sources[0].studentizes:
        return resampling
    if resampling.statistic.shape is not None:
        return replace(resampling, studentized=resampling.statistic.shape == "smooth")
    linear = linear_influence(resampling)
    return replace(resampling, studentized=linear is not None, linear=linear)


def _failures(statistic: Statistic, draws: Arrays, listing: Enumeration | None) -> dict[str, Any]:
    """Blank the replicates on which the statistic failed, and count them; refuse if many did."""
    failed = ~np.isfinite(draws["values"]).all(axis=0)
    draws["values"][:, failed] = np.nan
    error = draws["error"].item()
    facts = {"fits": failed.size, "failed_fits": int(failed.sum()), "first_error": error}
    if np.average(failed, weights=listing.ways if listing else None) > MAX_FAILED_SHARE:
        raise Unsuited(
            f"{describe_failures(statistic, facts)} Make it work when rows repeat or are absent, "
            "or use strata to keep every category in each resample.",
            "statistic_fails",
        )
    return facts


def describe_failures(statistic: Statistic, facts: dict[str, Any]) -> str:
    return (
        f"statistic={statistic.name!r} fails on {facts['failed_fits']:,} of {facts['fits']:,} "
        f"resamples ({facts['first_error'] or 'it has no finite value there'})."
    )


def _parameter(
    engine: Engine, resampling: Resampling, values: np.ndarray, listing: Enumeration | None
) -> tuple[np.ndarray, str]:
    """A (component, 1) or (component, replicate) array, and where it came from."""
    parameter, origin = _population_value(engine, resampling, values.shape[1], listing)
    if origin != "sample" or resampling.sources[0].is_known:
        lacking = _lacks_parameter(resampling, values, parameter)
        if lacking.any():
            ways = np.isfinite(values[0]) * (1.0 if listing is None else listing.ways)
            centre = np.average(np.nan_to_num(values), axis=1, weights=ways, keepdims=True)
            return np.where(lacking[:, None], centre, parameter), "draws"
    return parameter, origin


def _population_value(
    engine: Engine, resampling: Resampling, replicates: int, listing: Enumeration | None
) -> tuple[np.ndarray, str]:
    statistic, first = resampling.statistic, resampling.sources[0]
    if isinstance(first, RowSource) and first.sampled:
        if listing is None:
            populations, epochs = first.finite_populations(replicates)
        else:
            populations, epochs = listing.populations, listing.epochs
        values = np.hstack([statistic([population]).values for population in populations])
        return values[:, epochs], "finite_population"
    if statistic.function is None and len(resampling.sources) == 1:
        known = first.closed_form(statistic.name)
        if known is not None:
            return np.array([[known]]), "closed_form"
    least = NAMED_ROWS if statistic.function is None else FUNCTION_ROWS
    wanted = max(COPIES, least // sum(len(source.observed) for source in resampling.sources))
    room = MAX_NUMBERS // sum(source.observed.frame.size for source in resampling.sources)
    copies = 2 * max(1, min(wanted, room) // 2)
    # Every sample starts the same generator, so their order does not matter.
    stream = engine.stream("parameter")
    large = [source.stand_in(stream.generator(), copies) for source in resampling.sources]
    drawn = [own for own in large if own is not None]
    if not drawn:
        return statistic.estimate[:, None], "sample"
    return statistic(drawn).values, "large_draw"


def _lacks_parameter(
    resampling: Resampling, draws: np.ndarray, parameter: np.ndarray
) -> np.ndarray:
    """The components that have no value in a larger population.

    A sum or a standard error never settles as rows are added, and a function that holds arrays
    of the sample's length fails.
    """
    lacking: np.ndarray = ~np.isfinite(parameter).all(axis=1)
    if resampling.statistic.function is None or lacking.all():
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


def _deviations(resampling: Resampling, draws: Arrays, parameter: np.ndarray) -> Arrays:
    """Each draw's distance from its population's parameter, and its pivot if it has one."""
    values, statistic = draws["values"], resampling.statistic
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
        arrays["pivot"] = pivots(values, parameter, draws["se"], own, statistic.scale)
        arrays["pivot_se"] = own[:, 0]
    return arrays


def _shapes(
    engine: Engine, resampling: Resampling, deviation: np.ndarray, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """What `find_shape` gives, mended by what the draws show."""
    if resampling.sources[0].is_known:
        return np.full(len(deviation), np.nan), np.full(len(deviation), "rough")
    acceleration, shapes = find_shape(engine, resampling, name)
    if resampling.statistic.shape is None and isinstance(resampling.sources[0], RowSource):
        # A tied extreme hides from the jackknife, but no resample ever passes it.
        one_sided = (deviation > 0).any(axis=1) != (deviation < 0).any(axis=1)
        shapes[one_sided & ((deviation == 0).mean(axis=1) > 0.5)] = "extreme"
    shapes[~(np.abs(deviation) > 0).any(axis=1)] = "smooth"  # the jackknife saw only rounding
    return acceleration, shapes


def _weighted(arrays: Arrays, listing: Enumeration) -> tuple[Arrays, np.ndarray]:
    if listing.total > MAX_UNWEIGHTED:
        return arrays, listing.ways / listing.ways.sum()
    copies = np.rint(listing.ways).astype(int)
    spread = {name: np.repeat(own, copies, axis=1) for name, own in arrays.items() if own.ndim == 2}
    return arrays | spread, np.full(listing.total, 1 / listing.total)


def _wild_misses_spread(resampling: Resampling, se: np.ndarray) -> bool:
    """Whether the statistic depends on the size of the errors, which wild signs never vary."""
    resized = resampling.sources[0].resized_errors()
    if resized is None:
        return False
    values = resampling.statistic([resized]).values
    with np.errstate(invalid="ignore"):
        missed = np.abs(values @ np.array([0.5, 0.5, -0.5, -0.5]))
        return bool((missed > 0.5 * se + 1e-9 * np.abs(values[:, 0])).any())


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
