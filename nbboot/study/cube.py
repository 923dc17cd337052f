"""The cube (replicate, complexity, point), and its error split into three parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nbboot.checks import limits
from nbboot.engine.refits import Draws, Given, Refits
from nbboot.populations.base import Population
from nbboot.populations.choose import as_population
from nbboot.populations.nonparametric import Nonparametric
from nbboot.stats.decomposition import Moments, share_ranges, squared_loss, without_floor
from nbboot.stats.units import mean_of_known
from nbboot.study.pilot import Pilot
from nbboot.study.points import Points, Surface
from nbboot.study.study import Study

# The refits that are also drawn as curves.
CURVES = 30
# The trial fit gets the worst of this many resamples, which are cheap to draw.
TRIAL_DRAWS = 20


def cube_fits(study: Study, points: Points, populations: Sequence[str] = ()) -> int:
    """A level's fits, with those for further `populations`. A cube too large is refused."""
    replicates, levels, size = study.plan.replicates, len(study.levels), len(points.x)
    limits.require_memory(
        8.0 * replicates * levels * size * study.sample.outputs,
        f"A cube of {replicates:,} replicates, {levels} levels and {size:,} points",
        "Lower replicates, or give fewer levels or points.",
    )
    return replicates + _restarts(study) + len(populations) * study.plan.side_replicates


@dataclass(frozen=True, eq=False)
class Cube:
    """Refits at the `points`, beside the fit to all rows and the truth.

    prediction: (replicate, level, point, output), and `curves` the first few on the grid
    bias2, variance: (level, point), and `noise` (point,)
    variance_start: the part of the variance that is due to a random start, if fits have one
    """

    points: Points
    fitted: Surface
    truth: Surface
    prediction: np.ndarray
    curves: np.ndarray
    bias2: np.ndarray
    variance: np.ndarray
    noise: np.ndarray
    variance_start: np.ndarray | None

    @classmethod
    def refit(
        cls,
        study: Study,
        draws: Draws,
        points: Points,
        fitted: Surface,
        truth: Surface,
        noise: np.ndarray,
    ) -> Self:
        prediction, curves, moments = _refit(study, draws, points, fitted)
        bias2, variance = moments.split(truth.points)
        study.require(not np.isnan(variance).all(), "to any resample")
        start = None
        if _restarts(study):
            start = np.minimum(_variance_of_start(study, draws, prediction), variance)
        return cls(points, fitted, truth, prediction, curves, bias2, variance, noise, start)

    @classmethod
    def around_pilot(
        cls,
        study: Study,
        population: Population,
        pilot: Pilot,
        points: Points,
        fitted: Surface,
        truth: Surface,
    ) -> tuple[Self, Population]:
        """And the population that was drawn from: the rows, if the model refuses drawn targets."""
        draws = _draws(study, population, pilot, points)
        if _refuses(study, draws, fitted):
            population = Nonparametric()
            draws = _draws(study, population, pilot, points)
        noise = pilot.noise(points.x, truth.points)
        return cls.refit(study, draws, points, fitted, truth, noise), population

    @property
    def parts(self) -> np.ndarray:
        """(level, part): the means over the points."""
        return _mean_parts(self.bias2, self.variance, self.noise)


def parts_by_population(
    study: Study, pilot: Pilot, points: Points, truth: Surface, names: Sequence[str]
) -> dict[str, np.ndarray]:
    """(level, part) under each population, keeping no cube."""
    noise, replicates = pilot.noise(points.x, truth.points), range(study.plan.side_replicates)

    def parts(name: str) -> np.ndarray:
        draws, moments = _draws(study, as_population(name), pilot, points), Moments()
        for _, values in study.refits.run(f"{name} split", study.fitter, draws, replicates):
            moments.add(values)
        return _mean_parts(*moments.split(truth.points), noise)

    return {name: parts(name) for name in names}


def error_shares(
    study: Study, pilot: Pilot, parts: np.ndarray, hidden: float, confidence: float
) -> np.ndarray:
    """(part, 3): one level's parts as shares, with bounds. `hidden` of the noise may be pattern."""
    sample, parts = study.sample, np.nan_to_num(parts)
    misses = study.loss(pilot.fitted)
    se = float(study.units.standard_error(misses)) / (misses.mean() or 1)
    doubt = max(pilot.error - pilot.noise(pilot.x, pilot.fitted).mean(), 2 * parts[2] / len(sample))
    shares = parts / parts.sum() if parts.any() else np.array([0.0, 0.0, 1.0])
    ranges = share_ranges(
        parts, doubt, min(max(se, len(sample) ** -0.5), 1), study.critical_value(confidence)
    )
    low, high = without_floor(ranges, hidden).T
    return np.column_stack([shares, np.minimum(low, shares), np.maximum(high, shares)])


def _draws(study: Study, population: Population, pilot: Pilot, points: Points) -> Draws:
    world = population.world(study.sample, pilot, study.rng(f"{population.name} inputs"))
    return study.draws(population.name, world, points.x)


def _refuses(study: Study, draws: Draws, fitted: Surface) -> bool:
    """A drawn error can take a count or a share past its bound, which a Poisson or a log model
    will not fit. One trial on such a resample tells."""
    if not study.family.foreign:
        return False
    trials = range(min(study.plan.replicates, TRIAL_DRAWS))
    drawn, at = replace(draws, at=study.sample.x[:1]).request(trials)
    if drawn.y is None:
        return False
    strays = study.sample.outcome.strays(study.sample.y, drawn.y).sum(axis=1)
    if not strays.any():
        return False
    study.expect(1)
    # Its own tally: a refusal here leaves no fit out of the result.
    worst, uncounted = Given(drawn[strays.argmax(keepdims=True)], at), Refits(study.engine)
    [(_, trial)] = uncounted.run("trial", study.fitter, worst, range(1))
    return bool((np.isnan(trial[0, :, 0, 0]) & ~np.isnan(fitted.rows[:, 0, 0])).any())


def _mean_parts(bias2: np.ndarray, variance: np.ndarray, noise: np.ndarray) -> np.ndarray:
    return np.column_stack([bias2.mean(axis=1), variance.mean(axis=1), [noise.mean()] * len(bias2)])


def _refit(
    study: Study, draws: Draws, points: Points, fitted: Surface
) -> tuple[np.ndarray, np.ndarray, Moments]:
    """Every refit at the points, the first few on the grid too, and the moments of the former."""
    replicates, size = study.plan.replicates, len(points.x)
    shown = min(replicates, CURVES)
    prediction = np.empty((replicates, *fitted.points.shape))
    curves, moments = np.empty((shown, *fitted.grid.shape)), Moments()
    with_grid = replace(draws, at=np.concatenate([points.x, points.grid]))
    stages = ("curves", with_grid, range(shown)), ("cube", draws, range(shown, replicates))
    for name, requests, numbers in stages:
        for chunk, values in study.refits.run(name, study.fitter, requests, numbers):
            prediction[chunk.start : chunk.stop] = values[:, :, :size]
            moments.add(values[:, :, :size])
            if name == "curves":
                curves[chunk.start : chunk.stop] = values[:, :, size:]
    return prediction, curves, moments


def _restarts(study: Study) -> int:
    replicates = study.plan.replicates
    return min(replicates, max(5, replicates // 10)) if study.fitter.random_start else 0


def _variance_of_start(study: Study, draws: Draws, prediction: np.ndarray) -> np.ndarray:
    """Two fits to the same data differ by their starts alone: half their squared gap."""
    again = study.refits.run(
        "restarts", study.fitter, replace(draws, restart=True), range(_restarts(study))
    )
    gaps = [squared_loss(prediction[chunk.start : chunk.stop], values) for chunk, values in again]
    return mean_of_known(np.concatenate(gaps) / 2, axis=0)
