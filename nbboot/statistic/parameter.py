"""The estimated population's own value of the statistic, from which bias is measured."""

import numpy as np

from nbboot.engine.seeds import Stream
from nbboot.populations.enumeration import Enumeration
from nbboot.populations.model_source import RegressionSource
from nbboot.populations.row_source import RowSource
from nbboot.statistic.draws import Plan
from nbboot.stats.bootstrap.influence import norm

# The rows of the one large draw; fewer for a function, whose cost may grow faster than its rows.
NAMED_ROWS, FUNCTION_ROWS = 2**16, 2**14
COPIES = 100
MAX_NUMBERS = 4_000_000


def population_parameter(
    plan: Plan, stream: Stream, replicates: int, listing: Enumeration | None
) -> tuple[np.ndarray, str]:
    """A (component, 1) or (component, replicate) array, and where it came from."""
    statistic, first = plan.statistic, plan.sources[0]
    if isinstance(first, RowSource) and first.is_finite:
        epochs = first.sampler.epochs(range(replicates)) if listing is None else listing.epochs
        made = map(first.population, range(epochs[-1] + 1))
        populations = made if listing is None else listing.populations
        values = np.hstack([statistic([population]).values for population in populations])
        return values[:, epochs], "finite_population"
    if statistic.formula is not None and len(plan.sources) == 1:
        known = first.closed_form(statistic.name)
        if known is not None:
            return np.array([[known]]), "closed_form"
    least = FUNCTION_ROWS if statistic.formula is None else NAMED_ROWS
    wanted = max(COPIES, least // sum(len(source.observed) for source in plan.sources))
    room = MAX_NUMBERS // sum(source.observed.frame.size for source in plan.sources)
    copies = 2 * max(1, min(wanted, room) // 2)
    # Every sample starts the same generator, so their order does not matter.
    large = [source.stand_in(stream.generator(), copies) for source in plan.sources]
    drawn = [own for own in large if own is not None]
    if not drawn:
        return statistic.estimate[:, None], "sample"
    return statistic(drawn).values, "large_draw"


def lacks_parameter(plan: Plan, draws: np.ndarray, parameter: np.ndarray) -> np.ndarray:
    """The components that have no value in a larger population.

    A sum or a standard error never settles as rows are added, and a function that holds arrays
    of the sample's length fails.
    """
    lacking: np.ndarray = ~np.isfinite(parameter).all(axis=1)
    if plan.statistic.formula is not None or lacking.all():
        return lacking
    deviation = (draws - parameter)[:, np.isfinite(draws[0])]
    bias = deviation.mean(axis=1)
    se = norm(deviation - bias[:, None]) / np.sqrt(deviation.shape[1])
    suspect = np.abs(bias) > se
    if suspect.any():
        smaller, larger = (plan.statistic(plan.statistic.whole(k)).values[:, 0] for k in (8, 16))
        lacking |= suspect & ~(np.abs(larger - smaller) <= 0.15 * se)
    return lacking


def wild_misses_spread(plan: Plan, se: np.ndarray) -> bool:
    """Whether the statistic depends on the size of the errors, which wild signs never vary."""
    source = plan.sources[0]
    if not isinstance(source, RegressionSource) or source.kind != "wild":
        return False
    residuals = source.residuals
    if not residuals.any():
        return False
    squares = (residuals / norm(residuals)) ** 2
    wobble = norm(squares - squares.mean()) / 2  # the relative standard error of their size
    factors = np.array([1 + wobble, -1 - wobble, 1, -1])
    values = plan.statistic([source.with_errors(np.outer(factors, residuals))]).values
    with np.errstate(invalid="ignore"):
        missed = np.abs(values @ np.array([0.5, 0.5, -0.5, -0.5]))
        return bool((missed > 0.5 * se + 1e-9 * np.abs(values[:, 0])).any())
