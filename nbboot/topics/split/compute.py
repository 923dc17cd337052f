"""Fill the cube (replicate, complexity, point) and split its error into three parts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nbboot.checks import limits
from nbboot.data.screening import equal_rows
from nbboot.engine.refits import Draws, Given, Refits
from nbboot.models.user.adapter import Single, as_family
from nbboot.populations.base import Population, World
from nbboot.populations.choose import NAMES, as_population
from nbboot.populations.nonparametric import Nonparametric
from nbboot.results.schema import PARTS
from nbboot.stats.decomposition import Moments, squared_loss, zero_one_terms
from nbboot.stats.noise import repeat_noise
from nbboot.stats.units import mean_of_known
from nbboot.study.cross_validation import CrossValidation, cross_validate
from nbboot.study.draft import Draft
from nbboot.study.pilot import Pilot, fit_pilot, needs_folds
from nbboot.study.points import Points
from nbboot.study.study import Study

CURVES = 30
TRIAL_DRAWS = 20
# The pilot's error may be this many times the noise before the two cannot be told apart.
SEPARABLE = 1.6


@dataclass(frozen=True, eq=False)
class Surface:
    """Values at the sample's rows, at the cube's points and on the curves' grid."""

    rows: np.ndarray
    points: np.ndarray
    grid: np.ndarray


@dataclass(frozen=True, eq=False)
class Cube:
    """`prediction` is (replicate, level, point, output) and `parts` (level, part)."""

    prediction: np.ndarray
    parts: np.ndarray


def choose_points(study: Study, population: Population, at: np.ndarray | None) -> Points:
    pilot = population.pilot_model
    families = [study.family] if pilot is None else [study.family, as_family(pilot)]
    codes = any(isinstance(family, Single) for family in families)
    return Points.choose(study.sample, at, study.rng("points"), codes)


def plan_cube(study: Study, points: Points) -> None:
    """Refuse a cube that would not fit in memory, and announce its fits."""
    replicates, levels = study.plan.replicates, len(study.levels)
    limits.require_memory(
        8.0 * replicates * levels * len(points.x) * study.sample.outputs,
        f"A cube of {replicates:,} replicates, {levels} levels and {len(points.x):,} points",
        "Lower replicates, or give fewer levels or points.",
    )
    study.expect(1 + replicates + _restarts(study))


def fit_everywhere(study: Study, points: Points) -> Surface:
    if points.rows is None:
        return Surface(*study.full_fit(study.sample.x, points.x, points.grid))
    at_rows, on_grid = study.full_fit(study.sample.x, points.grid)
    return Surface(at_rows, at_rows[:, points.rows], on_grid)


def pilot_everywhere(pilot: Pilot, points: Points) -> Surface:
    if points.rows is not None:
        return Surface(pilot.fitted, pilot.fitted[points.rows], pilot.predict(points.grid))
    values = pilot.predict(np.concatenate([points.x, points.grid]))
    return Surface(pilot.fitted, values[: len(points.x)], values[len(points.x) :])


def pilot_study(study: Study, population: Population) -> Study:
    """The study whose levels compete for the pilot: the user's own model, if they named one."""
    if population.pilot_model is None:
        return study
    family = as_family(population.pilot_model)
    return replace(study, family=family, fitter=family.bind(study.sample), name="pilot's ")


def find_pilot(
    study: Study, source: Study, fitted: np.ndarray, folds: CrossValidation | None = None
) -> Pilot:
    """`source` is from `pilot_study`; `folds` spares refits that were already made."""
    if source is not study:
        [fitted], folds = source.full_fit(study.sample.x), None
    if folds is None and needs_folds(source):
        source.expect(len(source.folds.first(1).splits))
        folds = cross_validate(source, source.folds.first(1), fitted)
    return fit_pilot(source, fitted, folds, alone=source is not study)


def workable_draws(
    draft: Draft, study: Study, population: Population, pilot: Pilot, fitted: Surface
) -> tuple[Population, Draws]:
    """The population asked for, or the sample's own rows if the model refuses drawn targets."""
    draws = draws_from(study, population, pilot, study.sample.x[:1])
    if not _refuses(study, draws, fitted):
        return population, draws
    draft.facts["refused_population"] = population.name
    return Nonparametric(), draws_from(study, Nonparametric(), pilot, draws.at)


def _refuses(study: Study, draws: Draws, fitted: Surface) -> bool:
    """A drawn error can take a count or a share past its bound, which a Poisson or a log model
    will not fit. One trial on such a resample tells."""
    sample = study.sample
    if not isinstance(study.family, Single) or sample.has_classes or sample.y.min() < 0:
        return False
    drawn, at = draws.request(range(min(study.plan.replicates, TRIAL_DRAWS)))
    if drawn.y is None:
        return False
    ceiling = 1 if sample.y.max() <= 1 else np.inf
    strays = ((drawn.y <= 0) | (drawn.y >= ceiling)).sum(axis=1)
    if not strays.any():
        return False
    study.expect(1)
    # Its own tally: a refusal here leaves no fit out of the result.
    worst, uncounted = Given(drawn[strays.argmax(keepdims=True)], at), Refits(study.engine)
    [(_, trial)] = uncounted.run("trial", study.fitter, worst, range(1))
    return bool((np.isnan(trial[0, :, 0, 0]) & ~np.isnan(fitted.rows[:, 0, 0])).any())


def draws_from(study: Study, population: Population, pilot: Pilot, at: np.ndarray) -> Draws:
    world = population.world(study.sample, pilot, study.rng(f"{population.name} inputs"))
    return draws_of(study, population.name, world, at)


def draws_of(study: Study, name: str, world: World, at: np.ndarray) -> Draws:
    return Draws(world, study.engine.stream(name), at)


def describe_pilot(draft: Draft, study: Study, pilot: Pilot, population: Population) -> None:
    sample, noise = study.sample, float(pilot.noise(pilot.x, pilot.fitted).mean())
    repeats = None if sample.has_classes else repeat_noise(equal_rows(sample.x), sample.y)
    draft.settings.update(population=population.name, population_repr=repr(population))
    draft.facts.update(
        pilot={"name": pilot.name, "error": pilot.error, "repeat_noise": repeats},
        fixed_inputs=population.keeps_inputs,
        # A pilot that is all but exact leaves nothing to confuse, whatever the ratio.
        separable=pilot.error <= SEPARABLE * noise + 1e-4 * sample.y.var(),
    )


def fill_cube(
    draft: Draft,
    study: Study,
    draws: Draws,
    points: Points,
    fits: tuple[Surface, Surface],
    noise: np.ndarray,
) -> Cube:
    """`fits` are the family's fit to all rows and the truth; `noise` is at the points."""
    fitted, truth = fits
    replicates, size = study.plan.replicates, len(points.x)
    shown = min(replicates, CURVES)
    prediction = np.empty((replicates, *fitted.points.shape))
    curves, moments = np.empty((shown, *fitted.grid.shape)), Moments()
    draws = replace(draws, at=points.x)
    with_grid = replace(draws, at=np.concatenate([points.x, points.grid]))
    stages = ("curves", with_grid, range(shown)), ("cube", draws, range(shown, replicates))
    for name, requests, numbers in stages:
        for chunk, values in study.refits.run(name, study.fitter, requests, numbers):
            prediction[chunk.start : chunk.stop] = values[:, :, :size]
            moments.add(values[:, :, :size])
            if name == "curves":
                curves[chunk.start : chunk.stop] = values[:, :, size:]
    bias2, variance = moments.split(truth.points)
    study.require(not np.isnan(variance).all(), "to any resample")

    draft.settings["replicates"] = replicates
    draft.coords.update(replicate=np.arange(replicates), point=np.arange(size))
    draft.put_outputs("prediction", "replicate complexity point", prediction)
    draft.put_outputs("fitted", "complexity point", fitted.points)
    draft.put_outputs("truth", "point", truth.points)
    draft.put("noise", "point", noise)
    draft.put("bias2", "complexity point", bias2)
    draft.put("variance", "complexity point", variance)
    draft.put("expected_loss", "complexity point", bias2 + variance + noise)
    draft.put_outputs("curves", "curve complexity input step", points.on_steps(curves))
    draft.put_outputs("curve_fitted", "complexity input step", points.on_steps(fitted.grid))
    draft.put_outputs("curve_truth", "input step", points.on_steps(truth.grid))
    _put_points(draft, study, points)
    if _restarts(study):
        start = np.minimum(_variance_of_start(study, draws, prediction), variance)
        draft.put("variance_start", "complexity point", start)
        draft.put("variance_data", "complexity point", variance - start)
    if study.sample.has_classes:
        threshold = draft.settings.setdefault("threshold", 0.5)
        terms = [zero_one_terms(one, truth.points, threshold) for one in prediction.swapaxes(0, 1)]
        draft.coords["term"] = ["bias", "variance", "noise", "loss"]
        draft.put("zero_one", "complexity term", np.array(terms))
    return Cube(prediction, _parts(bias2, variance, noise))


def _put_points(draft: Draft, study: Study, points: Points) -> None:
    draft.coords["input"] = study.sample.layout.names
    draft.put("x", "point input", points.x)
    draft.put("extrapolated", "point", points.extrapolated)
    draft.put("curve_x", "input step", points.steps)
    if points.rows is not None:
        draft.put("point_row", "point", study.sample.rows[points.rows])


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


def _parts(bias2: np.ndarray, variance: np.ndarray, noise: np.ndarray) -> np.ndarray:
    return np.column_stack([bias2.mean(axis=1), variance.mean(axis=1), [noise.mean()] * len(bias2)])


def split_by_population(
    study: Study, pilot: Pilot, at: np.ndarray, truth: np.ndarray, names: list[str]
) -> dict[str, np.ndarray]:
    """(level, part) at the inputs `at` under each population, keeping no cube."""
    noise, replicates = pilot.noise(at, truth), range(study.plan.side_replicates)

    def split(name: str) -> np.ndarray:
        draws, moments = draws_from(study, as_population(name), pilot, at), Moments()
        for _, values in study.refits.run(f"{name} split", study.fitter, draws, replicates):
            moments.add(values)
        return _parts(*moments.split(truth), noise)

    return {name: split(name) for name in names}


def put_split(draft: Draft, splits: dict[str, Any]) -> None:
    names = [name for name in ("known", *NAMES) if name in splits]
    draft.coords.update(population=names, part=PARTS)
    draft.put("split", "population complexity part", np.array([splits[name] for name in names]))
