"""The algorithm, in order: fit, cross-validate, nest, find a pilot, refit the cube, and ask.

Each analysis announces its fits before it makes any, so that the time left is known early.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from nbboot.data.prepare import Subgroups
from nbboot.data.sample import Sample
from nbboot.engine.refits import Refits
from nbboot.engine.runner import Engine
from nbboot.models.family import Family
from nbboot.populations.base import Population
from nbboot.populations.choose import NAMES
from nbboot.populations.known import KnownWorld
from nbboot.populations.model_based import ModelBased
from nbboot.present.comparison import standing
from nbboot.present.result import Result
from nbboot.questions import (
    calibration,
    coefficients,
    comparison,
    complexity,
    decisions,
    error,
    importance,
    learning,
    local_error,
    run,
    split,
    subgroups,
)
from nbboot.questions.complexity import Preferences, Prior
from nbboot.results.contents import declarations
from nbboot.stats.metrics import Metric
from nbboot.study.answer import Answer
from nbboot.study.cross_validation import cross_validate, inner_fits
from nbboot.study.cube import Cube, cube_fits, error_shares, parts_by_population
from nbboot.study.headline import Headline, check_threshold, unavailable, usable_metrics
from nbboot.study.pilot import Rivals, challenge, find_pilot, hidden_share, pilot_study
from nbboot.study.points import Points, Surface
from nbboot.study.study import Holdout, Plan, Study


@dataclass(frozen=True, eq=False)
class Options:
    """What the user asked for, checked and coded. Each analysis reads those that apply to it."""

    population: Population = field(default_factory=ModelBased)
    at: np.ndarray | None = None
    replicates: int | None = None
    folds: int | None = None
    repeats: int | None = None
    holdout: float | None = None
    penalty: float | None = None
    prior: Prior = None
    metrics: list[Metric] = field(default_factory=list)
    threshold: float = 0.5
    confidence: float = 0.95
    by: Subgroups | None = None

    @property
    def identity(self) -> tuple[Any, ...]:
        """The options that decide which fits are made."""
        return self.population, self.at, self.replicates, self.folds, self.repeats, self.holdout


def begin(
    family: Family, sample: Sample, options: Options, engine: Engine
) -> tuple[Study, Holdout]:
    """Keep any test rows back, bind the family to the others, and plan how many fits to make."""
    holdout = Holdout.draw(sample, options.holdout, engine.stream("holdout"))
    options.population.check(holdout.training)
    fitter = family.bind(holdout.training)
    plan = Plan.choose([fitter], options.folds, options.repeats, options.replicates)
    return Study(family, fitter, Refits(engine), plan), holdout


def validation(family: Family, sample: Sample, options: Options, engine: Engine) -> Answer:
    study, holdout = begin(family, sample, options, engine)
    population, threshold, confidence = options.population, options.threshold, options.confidence
    check_threshold(threshold, family, study.fitter.output)
    preferences = Preferences.check(options.penalty, options.prior, study.levels)
    source = pilot_study(study, population)
    points = _points(study, source, options.at)
    others = [] if family.foreign else [name for name in NAMES if name != population.name]
    study.expect(1 + len(study.folds.splits) + inner_fits(study) + cube_fits(study, points, others))
    study.expect(0, sum(own.fits(study) for own in (run, error, complexity, learning, importance)))

    # Fit every level to all rows and to each fold, and repeat the choice inside each fold.
    fitted = points.fitted_by(study)
    folds = cross_validate(study, study.folds, fitted.rows)
    headline = Headline.measure(folds)
    chosen, held_out = folds.chosen, headline.held_out
    metrics, absent = usable_metrics(options.metrics, study.fitter.output, held_out)
    performance = headline.performances(metrics, confidence)
    found = run.model(study, sample) | run.rows(study, sample) | run.kept(study, sample, chosen)
    found |= Answer(settings={"threshold": threshold, "confidence": confidence}, absent=absent)
    found |= error.answer(folds, headline, fitted.rows[chosen], metrics, performance, confidence)
    margin = decisions.refit_margin(headline)
    found |= decisions.answer(sample, held_out, study.fitter.output, threshold, confidence, margin)
    found |= complexity.answer(folds, fitted.rows, preferences, holdout)

    # The pilot stands for the truth, and refits to samples drawn around it split the error.
    rivals = Rivals(study)
    pilot = find_pilot(source, rivals, fitted.rows, points.rows, folds, headline)
    truth = points.surface_of(pilot.fitted, pilot.predict)
    # First, so that their pools of new inputs are gone before the cube takes its memory.
    parts = parts_by_population(study, pilot, points, truth, others)
    cube, drawn = Cube.around_pilot(study, population, pilot, points, fitted, truth)
    hidden = hidden_share(study, pilot)
    shares = error_shares(study, pilot, cube.parts[chosen], hidden, confidence)
    found |= split.of_cube(study, cube, threshold, held_out)
    found |= split.of_pilot(study, pilot, hidden, population, drawn)
    found |= split.by_population(parts | {drawn.name: cube.parts})
    found |= split.of_chosen(sample, shares, challenge(rivals, folds, headline), threshold)

    # What to do next, what drives the model, and where it fails.
    found |= learning.answer(
        folds,
        headline,
        fitted.rows[chosen],
        cube.parts,
        pilot,
        hidden,
        shares,
        performance,
        confidence,
    )
    terms = coefficients.answer(study, chosen, confidence)
    found |= terms | importance.answer(study, chosen, headline, bool(terms.variables), confidence)
    found |= local_error.answer(study, headline, confidence)
    if options.by is not None:
        scored = study.sample.take(headline.nested.rows)
        rng = study.rng("subgroups")
        found |= subgroups.answer(
            options.by, scored, held_out, metrics, confidence, rng, sample.rows
        )
    found |= calibration.answer(study, chosen, held_out, cube, threshold, confidence)
    return found | run.tally(study)


def selection(family: Family, sample: Sample, options: Options, engine: Engine) -> Answer:
    study, holdout = begin(family, sample, options, engine)
    preferences = Preferences.check(options.penalty, options.prior, study.levels)
    study.expect(1 + len(study.folds.splits), run.fits(study) + complexity.fits(study))

    [fitted] = study.full_fit(study.sample.x)
    folds = cross_validate(study, study.folds, fitted)
    found = (
        run.model(study, sample) | run.rows(study, sample) | run.kept(study, sample, folds.chosen)
    )
    return found | complexity.answer(folds, fitted, preferences, holdout) | run.tally(study)


def decomposition(family: Family, sample: Sample, options: Options, engine: Engine) -> Answer:
    study, _ = begin(family, sample, options, engine)
    source = pilot_study(study, options.population)
    points = _points(study, source, options.at)
    study.expect(1 + cube_fits(study, points))

    fitted = points.fitted_by(study)
    pilot = find_pilot(source, Rivals(study), fitted.rows, points.rows)
    truth = points.surface_of(pilot.fitted, pilot.predict)
    cube, drawn = Cube.around_pilot(study, options.population, pilot, points, fitted, truth)
    found = run.model(study, sample) | run.rows(study, sample) | run.people(sample)
    found |= split.of_cube(study, cube, options.threshold)
    found |= split.of_pilot(study, pilot, hidden_share(study, pilot), options.population, drawn)
    return found | run.tally(study)


def simulation(study: Study, world: KnownWorld, points: Points, check: bool) -> Answer:
    """The cube from a known truth. To `check` is to set each population's estimate beside it."""
    estimated = list(NAMES) if check else []
    study.expect(1 + cube_fits(study, points, estimated))

    fitted = points.fitted_by(study)
    truth = Surface(*(world.truth(x)[:, None] for x in (world.x, points.x, points.grid)))
    draws, noise = study.draws("known", world, points.x), world.spread(points.x) ** 2
    cube = Cube.refit(study, draws, points, fitted, truth, noise)
    found = run.model(study, study.sample) | run.rows(study, study.sample, screened=False)
    found |= split.of_cube(study, cube, threshold=0.5)
    if check:
        pilot = find_pilot(study, Rivals(study), fitted.rows, points.rows)
        estimate = points.surface_of(pilot.fitted, pilot.predict)
        parts = parts_by_population(study, pilot, points, estimate, estimated)
        found |= split.by_population(parts | {"known": cube.parts})
    found.settings["population"] = "known"
    found.facts.update(fixed_inputs=world.box is None, separable=True)
    return found | run.tally(study)


def compared(studies: dict[str, Study], options: Options) -> Answer:
    """Each model's whole procedure on the same folds, and their paired differences."""
    absent: dict[str, str] = {}
    for study in studies.values():
        study.expect(1 + len(study.folds.splits) + inner_fits(study))
        absent |= unavailable(study.fitter.output, options.metrics)
    first, *_ = studies.values()

    row = first.sample.x[:1]
    folds = {name: cross_validate(s, s.folds, s.full_fit(row)[0]) for name, s in studies.items()}
    metrics = [metric for metric in options.metrics if metric.name not in absent]
    found = comparison.answer(folds, metrics, options.confidence)
    found |= run.models(studies) | run.rows(first, first.sample) | run.tally(first)
    settings = {"threshold": options.threshold, "confidence": options.confidence}
    return found | Answer(settings=settings, absent=absent)


def as_result(kind: str, sample: Sample, found: Answer) -> xr.Dataset:
    ds = found.as_result(declarations(kind), sample)
    if kind != "comparison":
        return ds
    # Who won is read from the rest of the result, just as the verdict reads it.
    ranked = standing(Result(ds))
    tied = [model not in ranked.beaten for model in found.coords["model"]]
    return (found | Answer({"best": ranked.best, "tied": tied})).as_result(
        declarations(kind), sample
    )


def _points(study: Study, source: Study, at: np.ndarray | None) -> Points:
    codes = study.family.foreign or source.family.foreign
    return Points.choose(study.sample, at, study.rng("points"), codes)
