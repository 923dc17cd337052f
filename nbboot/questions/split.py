"""Is the error bias, variance or noise, and would another model have less?

It is read from a cube of predictions (replicate, level, point), by refits to samples that are
drawn around the pilot.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nbboot.checks import limits
from nbboot.data.layout import Input
from nbboot.data.sample import Sample
from nbboot.engine.refits import Draws, Given, Refits
from nbboot.outcomes.base import Outcome
from nbboot.populations.base import Population
from nbboot.populations.kinds import NAMES, Nonparametric, as_population
from nbboot.stats.decomposition import (
    Moments,
    monte_carlo_errors,
    share_ranges,
    squared_loss,
    zero_one_terms,
)
from nbboot.stats.metrics import HeldOut, by_name
from nbboot.stats.units import Units, mean_of_known
from nbboot.study.answer import Answer
from nbboot.study.extrapolation import Extrapolation
from nbboot.study.pilot import BetterModel, Pilot
from nbboot.study.study import Study

# The pilot's error may be this many times the noise before the two cannot be told apart.
SEPARABLE = 1.6
# A pilot whose error is this share of the target's variance leaves nothing to confuse.
ALL_BUT_EXACT = 1e-4
# The data show a floor if no more than this share of the noise may be pattern that is yet unfound.
FLOOR_SHOWN = 0.25
# The refits that are also drawn as curves, and the most inputs along which they are.
CURVES, CURVE_INPUTS = 30, 20
# The trial fit gets the worst of this many resamples, which are cheap to draw.
TRIAL_DRAWS = 20
# More inputs average out the chance in a mean over the points, and more rows make it a smaller
# share of the error. So a further population is drawn for about this many cells, or this often.
SIDE_CELLS, LEAST_SIDE_REPLICATES = 100_000, 10


@dataclass(frozen=True, eq=False)
class Surface:
    """Values at the sample's rows, at the cube's points and on the curves' grid."""

    rows: np.ndarray
    points: np.ndarray
    grid: np.ndarray


@dataclass(frozen=True, eq=False)
class Points:
    """`x` is (point, input); `rows` are their places in the sample, unless the user gave them.

    `steps` (input, step) is the grid along each input, and `grid` its known steps as full rows.
    Rows bring their `exposure` and the user's `weights`. Given points have the mean exposure.
    """

    x: np.ndarray
    rows: np.ndarray | None
    extrapolated: np.ndarray
    steps: np.ndarray
    grid: np.ndarray
    exposure: np.ndarray
    weights: np.ndarray | None = None

    @classmethod
    def choose(
        cls, sample: Sample, at: np.ndarray | None, rng: np.random.Generator, codes: bool = False
    ) -> "Points":
        """With `codes`, the model may read repeated numbers as categories, and refuse others."""
        rows = np.sort(rng.permutation(len(sample))[: limits.CUBE_POINTS])
        x = sample.x[rows] if at is None else at
        steps, typical = _steps(sample, codes)
        along, _ = np.nonzero(~np.isnan(steps))
        grid = np.repeat(typical[None], len(along), axis=0)
        grid[np.arange(len(along)), along] = steps[~np.isnan(steps)]
        exposure, weights = sample.outcome.exposure(sample.y), sample.weights
        if at is None:
            own = None if weights is None else weights[rows]
            return cls(x, rows, np.zeros(len(x), dtype=bool), steps, grid, exposure[rows], own)
        usual = np.full(len(x), np.average(exposure, weights=weights))
        return cls(x, None, Extrapolation(sample)(x), steps, grid, usual)

    @property
    def sizes(self) -> np.ndarray:
        """What a loss at an exposure of 1 counts for, in the mean over the points."""
        weights = 1 if self.weights is None else self.weights / self.weights.mean()
        return np.asarray(self.exposure * weights)

    def split(
        self, outcome: Outcome, moments: Moments, truth: Surface
    ) -> tuple[np.ndarray, np.ndarray]:
        """Squared bias and variance, each (level, point)."""
        bias2, variance = moments.split(outcome.coordinates(truth.points), self.sizes)
        return bias2 * self.exposure, variance * self.exposure

    def means(self, *parts: np.ndarray) -> np.ndarray:
        """(level, part) from parts that are each ([level,] point)."""
        means = (np.average(part, axis=-1, weights=self.weights) for part in parts)
        return np.column_stack(np.broadcast_arrays(*means))

    def fitted_by(self, study: Study) -> Surface:
        """(level, place, output) from one fit to all rows."""
        if self.rows is None:
            return Surface(*study.full_fit(study.sample.x, self.x, self.grid))
        at_rows, on_grid = study.full_fit(study.sample.x, self.grid)
        return Surface(at_rows, at_rows[:, self.rows], on_grid)

    def surface_of(
        self, at_rows: np.ndarray, predict: Callable[[np.ndarray], np.ndarray]
    ) -> Surface:
        """(place, output) of a function whose values at the sample's rows are known."""
        if self.rows is not None:
            return Surface(at_rows, at_rows[self.rows], predict(self.grid))
        values = predict(np.concatenate([self.x, self.grid]))
        return Surface(at_rows, values[: len(self.x)], values[len(self.x) :])

    def on_steps(self, values: np.ndarray) -> np.ndarray:
        """(..., input, step, output) from (..., grid row, output)."""
        spread = np.full((*values.shape[:-2], *self.steps.shape, values.shape[-1]), np.nan)
        spread[..., ~np.isnan(self.steps), :] = values
        return spread


def _steps(sample: Sample, codes: bool) -> tuple[np.ndarray, np.ndarray]:
    width = sample.x.shape[1]
    count = 100 if width == 1 else 30
    steps, typical = np.full((width, count), np.nan), np.full(width, np.nan)
    for place, (column, numeric) in enumerate(zip(sample.x.T, sample.layout.numeric, strict=True)):
        column = column[~np.isnan(column)]
        if not len(column):
            continue
        values, ties = np.unique(column, return_counts=True)
        typical[place] = np.median(column)
        if numeric and codes and 2 < len(values) <= len(column) / 2:
            seen = values[ties > 1]
            typical[place] = seen[np.abs(seen - typical[place]).argmin()]
            along = seen[np.unique(np.linspace(0, len(seen) - 1, count).round().astype(int))]
        elif numeric and len(values) > 2:
            # Midpoints, so that no curve gives away the smallest or the largest row.
            along = values[0] + np.ptp(values) * (np.arange(count) + 0.5) / count
        else:
            typical[place] = values[ties.argmax()]
            along = np.sort(values[np.argsort(-ties, kind="stable")[:count]])
        if (item := sample.layout.inputs[place]).cycles:
            typical[place], along = _in_step(item, values, typical[place], along)
        if place < CURVE_INPUTS:
            steps[place, : len(along)] = along
    return steps, typical


def _in_step(
    item: Input, dates: np.ndarray, typical: float, along: np.ndarray
) -> tuple[float, np.ndarray]:
    """Moved on to `dates` of one weekday and hour, since steps that fell on any would zigzag."""
    middle, alike = np.abs(dates - typical).argmin(), np.ones(len(dates), dtype=bool)
    for cycle in {"weekday", "time_of_day"} & set(item.cycle_names):
        parts = item.along(cycle, dates)
        alike &= parts == parts[middle]
    alike[[0, -1]] = False
    places = np.searchsorted(dates[alike], along)
    steps = dates[alike][np.unique(places[places < alike.sum()])]
    return dates[middle], steps if len(steps) > 2 else along


def fits(study: Study, points: Points, populations: Sequence[str] = ()) -> int:
    """A level's fits, with those for further `populations`. A cube too large is refused."""
    replicates, levels, size = study.plan.replicates, len(study.levels), len(points.x)
    limits.require_memory(
        8.0 * replicates * levels * size * study.sample.outputs,
        f"A cube of {replicates:,} replicates, {levels} levels and {size:,} points",
        "Lower --replicates, or give fewer levels or points.",
    )
    return replicates + _restarts(study) + len(populations) * _side_replicates(study)


def _side_replicates(study: Study) -> int:
    enough = SIDE_CELLS // (study.units.count * study.sample.x.shape[1])
    return min(study.plan.side_replicates, max(enough, LEAST_SIDE_REPLICATES))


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
        bias2, variance = points.split(study.outcome, moments, truth)
        study.require(not np.isnan(variance).all(), "to any resample")
        start = None
        if _restarts(study):
            start = np.minimum(
                _variance_of_start(study, draws, prediction) * points.exposure, variance
            )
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
        noise = pilot.noise(points.x, truth.points, points.exposure)
        return cls.refit(study, draws, points, fitted, truth, noise), population

    @property
    def parts(self) -> np.ndarray:
        """(level, part): the means over the points."""
        return self.points.means(self.bias2, self.variance, self.noise)


def parts_by_population(
    study: Study, pilot: Pilot, points: Points, truth: Surface, names: Sequence[str]
) -> dict[str, np.ndarray]:
    """(level, part) under each population, keeping no cube."""
    noise = pilot.noise(points.x, truth.points, points.exposure)
    outcome, replicates = study.outcome, range(_side_replicates(study))

    def parts(name: str) -> np.ndarray:
        draws, moments = _draws(study, as_population(name), pilot, points), outcome.moments()
        for _, values in study.refits.run(f"{name} split", study.fitter, draws, replicates):
            moments.add(outcome.coordinates(values))
        return points.means(*points.split(outcome, moments, truth), noise)

    return {name: parts(name) for name in names}


def error_shares(study: Study, pilot: Pilot, parts: np.ndarray, confidence: float) -> np.ndarray:
    """(part, 3): one level's parts as shares, with bounds."""
    units, parts, misses = study.units, np.nan_to_num(parts), study.loss(pilot.fitted)
    rows = Units(np.arange(len(misses)), units.weights).effective_count
    # Misses that are all alike, as for two even classes, still leave the noise unsure.
    se = max(units.standard_error(misses) / (units.mean(misses) or 1), rows**-0.5)
    shares = parts / parts.sum() if parts.any() else np.array([0.0, 0.0, 1.0])
    doubt = max(pilot.error - pilot.mean_noise(study.sample), 0)
    low, high = share_ranges(parts, study.critical_value(confidence) * se, doubt, pilot.hidden).T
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
    strays = study.outcome.strays(study.sample.y, drawn.y).sum(axis=1)
    if not strays.any():
        return False
    study.expect(1)
    # Its own tally: a refusal here leaves no fit out of the result.
    worst, uncounted = Given(drawn[strays.argmax(keepdims=True)], at), Refits(study.engine)
    [(_, trial)] = uncounted.run("trial", study.fitter, worst, range(1))
    return bool((np.isnan(trial[0, :, 0, 0]) & ~np.isnan(fitted.rows[:, 0, 0])).any())


def _refit(
    study: Study, draws: Draws, points: Points, fitted: Surface
) -> tuple[np.ndarray, np.ndarray, Moments]:
    """Every refit at the points, the first few on the grid too, and the moments of the former."""
    replicates, size = study.plan.replicates, len(points.x)
    shown = min(replicates, CURVES)
    prediction = np.empty((replicates, *fitted.points.shape))
    curves, moments = np.empty((shown, *fitted.grid.shape)), study.outcome.moments()
    with_grid = replace(draws, at=np.concatenate([points.x, points.grid]))
    stages = ("curves", with_grid, range(shown)), ("cube", draws, range(shown, replicates))
    for name, requests, numbers in stages:
        for chunk, values in study.refits.run(name, study.fitter, requests, numbers):
            prediction[chunk.start : chunk.stop] = values[:, :, :size]
            moments.add(study.outcome.coordinates(values[:, :, :size]))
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
    pairs = ((prediction[chunk.start : chunk.stop], values) for chunk, values in again)
    gaps = [squared_loss(*map(study.outcome.coordinates, pair)) for pair in pairs]
    return mean_of_known(np.concatenate(gaps) / 2, axis=0)


def of_cube(study: Study, cube: Cube, threshold: float, held: HeldOut | None = None) -> Answer:
    points, prediction, truth = cube.points, cube.prediction, cube.truth.points
    coords = {
        "replicate": np.arange(len(prediction)),
        "point": np.arange(len(points.x)),
        "input": study.sample.layout.names,
    }
    found = Answer(coords=coords, settings={"replicates": len(prediction)})
    found.put(prediction=prediction, fitted=cube.fitted.points, truth=truth)
    found.put(noise=cube.noise, bias2=cube.bias2, variance=cube.variance)
    found.put(expected_loss=cube.bias2 + cube.variance + cube.noise)
    levels, scaled = prediction.swapaxes(0, 1), study.outcome.coordinates
    root = np.sqrt(points.sizes)[:, None]
    errors = np.array([monte_carlo_errors(root * scaled(p), root * scaled(truth)) for p in levels])
    found.put(bias2_se=errors[:, 0], variance_se=errors[:, 1])
    found.put(x=points.x, extrapolated=points.extrapolated, curve_x=points.steps)
    found.put(
        curves=points.on_steps(cube.curves),
        curve_fitted=points.on_steps(cube.fitted.grid),
        curve_truth=points.on_steps(cube.truth.grid),
    )
    if points.rows is not None:
        found.put(point_row=study.sample.rows[points.rows])
    if points.weights is not None:
        found.put(point_weight=points.weights)
    if (points.exposure != 1).any():
        found.put(point_exposure=points.exposure)
    if (start := cube.variance_start) is not None:
        found.put(variance_start=start, variance_data=cube.variance - start)
    if study.outcome.judges_labels:
        terms = np.array([zero_one_terms(one, truth, threshold, points.weights) for one in levels])
        if held is not None and points.rows is not None:
            # At the rows, the noise is no more than the error rate that was reached.
            wrong = study.outcome.decision_loss(held.targets, held.prediction, threshold)
            reached = held.units.mean(wrong).mean()
            terms[:, 2:] -= np.maximum(terms[:, 2:3] - reached, 0)
        found.put(zero_one=terms)
    return found


def of_pilot(study: Study, pilot: Pilot, asked: Population, drawn: Population) -> Answer:
    noise = pilot.mean_noise(study.sample)
    separable = bool(pilot.error <= SEPARABLE * noise + ALL_BUT_EXACT * study.no_model_loss)
    facts = {
        "pilot": {
            **pilot.name._asdict(),
            "error": pilot.error,
            "repeat_noise": pilot.repeats and pilot.repeats[0],
            "hidden": pilot.hidden,
        },
        "fixed_inputs": drawn.keeps_inputs,
        "separable": separable,
        "noise_floor": separable and pilot.hidden <= FLOOR_SHOWN,
    }
    found = Answer(settings={"population": drawn.name, "population_repr": repr(drawn)}, facts=facts)
    if drawn is not asked:
        found.facts["refused_population"] = asked.name
    return found


def by_population(parts: dict[str, np.ndarray]) -> Answer:
    names = [name for name in ("known", *NAMES) if name in parts]
    return Answer({"split": np.array([parts[name] for name in names])}, {"population": names})


def of_chosen(
    sample: Sample, shares: np.ndarray, better: BetterModel | None, threshold: float
) -> Answer:
    found = Answer()
    found.put_estimate("share", shares)
    if better is None:
        return found
    metrics = [m for m in sample.outcome.metrics(threshold) if not m.why_absent(better.held_out)]
    figures = by_name(metrics, lambda metric: metric.held_out_value(better.held_out))
    found.put_estimate("shortfall", better.gain)
    found.facts["beaten_by"] = {
        "kind": better.kind,
        "performance": {name: float(v) for name, v in figures.items() if np.isfinite(v)},
    }
    return found
