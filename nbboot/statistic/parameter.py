"""The estimated population's own value of the statistic, from which bias is measured."""

import numpy as np

from nbboot.engine.seeds import Stream
from nbboot.statistic.draws import Resampling
from nbboot.statistic.enumeration import Enumeration
from nbboot.stats.bootstrap.influence import norm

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
