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
from nbboot.populations.kinds import NAMES, ModelBased
from nbboot.populations.worlds import KnownWorld
from nbboot.questions import (
    calibration,
    coefficients,
    comparison,
    complexity,
    decisions,
    equation,
    error,
    formula,
    importance,
    learning,
    run,
    split,
    subgroups,
)
from nbboot.questions.complexity import Preferences, Prior
from nbboot.questions.split import Cube, Points, Surface
from nbboot.questions.stakes import Stakes
from nbboot.results.contents import declarations
from nbboot.results.standing import standing
from nbboot.stats.error_interval import critical_value
from nbboot.stats.metrics import Metric
from nbboot.study.answer import Answer
from nbboot.study.cross_validation import cross_validate, inner_fits
from nbboot.study.headline import Headline, unavailable, usable_metrics
from nbboot.study.pilot import Rivals, challenge, find_pilot, pilot_study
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
    stakes: Stakes = field(default_factory=Stakes)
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
    applies, stakes, confidence = sample.outcome.questions, options.stakes, options.confidence
    stakes.check_output(family.name, study.fitter.output)
    preferences = Preferences.check(options.penalty, options.prior, study.levels)
    source = pilot_study(study, options.population)
    points = _points(study, source, options.at)
    study.expect(1 + len(study.folds.splits) + inner_fits(study))
    study.expect(0, run.fits(study) + error.fits(study) + complexity.fits(study))
    if "split" in applies:
        study.expect(split.fits(study, points, _others(study, options)), learning.fits(study))
    if "importance" in applies:
        study.expect(0, importance.fits(study))

    # Fit every level to all rows and to each fold, and repeat the choice inside each fold.
    fitted = points.fitted_by(study)
    folds = cross_validate(study, study.folds, fitted.rows)
    headline = Headline.measure(folds)
    chosen, held_out, output = folds.chosen, headline.held_out, study.fitter.output
    metrics, absent = usable_metrics(options.metrics, output, held_out)
    found = run.model(study, sample) | run.rows(study, sample) | run.kept(study, sample, chosen)
    found |= Answer(settings={"confidence": confidence}, absent=absent)
    found |= error.answer(headline, metrics, confidence) | error.held_out(headline, sample)
    found |= stakes.answer([(held_out, _critical_value(headline, confidence))])
    found |= complexity.answer(folds, preferences, holdout)

    # The further questions, of which the outcome, the family and the options say which apply.
    if "decisions" in applies:
        margin = decisions.refit_margin(headline)
        found |= decisions.answer(sample, held_out, output, stakes.threshold, confidence, margin)
    if "calibration" in applies:
        found |= calibration.answer(headline, confidence)
    terms, linear = None, study.in_terms()
    if "coefficients" in applies and len(linear.sample.layout.sources) <= coefficients.MOST_TERMS:
        terms = linear.family.coefficients(linear.sample, study.levels[chosen])
        found |= equation.answer(study, chosen, terms, fitted.rows[chosen])
    if terms is not None:
        found |= coefficients.answer(linear, chosen, terms, confidence)
        if family.formula_text:
            formula.mark_terms(study, found)
    if "importance" in applies:
        found |= importance.answer(headline, terms is not None, confidence)
    if options.by is not None:
        scored, rng = study.sample.take(headline.rows), study.rng("subgroups")
        found |= subgroups.answer(
            options.by, scored, held_out, metrics, confidence, rng, sample.rows
        )
    if "split" in applies:  # last, since its cube takes the most memory
        found |= _split_and_gain(headline, source, points, fitted, options)
    return found | run.tally(study)


def _split_and_gain(
    headline: Headline, source: Study, points: Points, fitted: Surface, options: Options
) -> Answer:
    """The pilot stands for the truth, and refits to samples drawn around it split the error."""
    study, chosen, threshold = headline.study, headline.folds.chosen, options.stakes.threshold
    rivals = Rivals(study)
    pilot = find_pilot(source, rivals, fitted.rows, points.rows, headline)
    truth = points.surface_of(pilot.fitted, pilot.predict)
    vars(study).pop("smoother", None)  # it is large, and the pilot was the last to read it
    # First, so that what they work with is gone before the cube takes its memory.
    better, curve = challenge(rivals, headline), learning.learning_curve(headline.folds)
    parts = split.parts_by_population(study, pilot, points, truth, _others(study, options))
    cube, drawn = Cube.around_pilot(study, options.population, pilot, points, fitted, truth)
    shares = split.error_shares(study, pilot, cube.parts[chosen], options.confidence)
    found = split.of_cube(study, cube, threshold, headline.held_out)
    found |= split.of_pilot(study, pilot, options.population, drawn)
    found |= split.by_population(parts | {drawn.name: cube.parts})
    found |= split.of_chosen(study.sample, shares, better, threshold)
    if study.outcome.has_threshold or study.outcome.judges_labels:
        refits, own = cube.prediction[:, chosen], fitted.points[chosen]
        found |= calibration.instability(study.outcome, refits, own, threshold, points.weights)
    return found | learning.answer(headline, curve, pilot, cube.parts, options.confidence)


def selection(family: Family, sample: Sample, options: Options, engine: Engine) -> Answer:
    study, holdout = begin(family, sample, options, engine)
    preferences = Preferences.check(options.penalty, options.prior, study.levels)
    study.expect(1 + len(study.folds.splits), run.fits(study) + complexity.fits(study))

    [fitted] = study.full_fit(study.sample.x)
    folds = cross_validate(study, study.folds, fitted)
    found = (
        run.model(study, sample) | run.rows(study, sample) | run.kept(study, sample, folds.chosen)
    )
    return found | complexity.answer(folds, preferences, holdout) | run.tally(study)


def decomposition(family: Family, sample: Sample, options: Options, engine: Engine) -> Answer:
    study, _ = begin(family, sample, options, engine)
    source = pilot_study(study, options.population)
    points = _points(study, source, options.at)
    study.expect(1 + split.fits(study, points))

    fitted = points.fitted_by(study)
    pilot = find_pilot(source, Rivals(study), fitted.rows, points.rows)
    truth = points.surface_of(pilot.fitted, pilot.predict)
    cube, drawn = Cube.around_pilot(study, options.population, pilot, points, fitted, truth)
    found = run.model(study, sample) | run.rows(study, sample) | run.people(sample)
    found |= split.of_cube(study, cube, options.stakes.threshold)
    found |= split.of_pilot(study, pilot, options.population, drawn)
    return found | run.tally(study)


def simulation(study: Study, world: KnownWorld, points: Points, check: bool) -> Answer:
    """The cube from a known truth. To `check` is to set each population's estimate beside it."""
    estimated = list(NAMES) if check else []
    study.expect(1 + split.fits(study, points, estimated))

    fitted = points.fitted_by(study)
    truth = Surface(*(world.truth(x)[:, None] for x in (world.x, points.x, points.grid)))
    draws, noise = study.draws("known", world, points.x), world.spread(points.x) ** 2
    cube = Cube.refit(study, draws, points, fitted, truth, noise)
    found = run.model(study, study.sample) | run.rows(study, study.sample, screened=False)
    found |= split.of_cube(study, cube, threshold=0.5)
    if check:
        pilot = find_pilot(study, Rivals(study), fitted.rows, points.rows)
        estimate = points.surface_of(pilot.fitted, pilot.predict)
        parts = split.parts_by_population(study, pilot, points, estimate, estimated)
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
    headlines = comparison.on_shared_rows(folds)
    found = comparison.answer(headlines, metrics, options.confidence)
    # The best is picked on these rows, so the savings' intervals hold for all the models at once.
    each = 1 - (1 - options.confidence) / len(headlines)
    found |= options.stakes.answer(
        [(headline.held_out, _critical_value(headline, each)) for headline in headlines.values()]
    )
    found |= run.models(studies) | run.rows(first, first.sample) | run.tally(first)
    return found | Answer(settings={"confidence": options.confidence}, absent=absent)


def as_result(kind: str, sample: Sample, found: Answer) -> xr.Dataset:
    ds = found.as_result(declarations(kind), sample)
    if kind != "comparison":
        return ds
    # Who won is read from the rest of the result, just as the verdict reads it.
    ranked = standing(ds)
    found.put(best=ranked.best, tied=[name not in ranked.beaten for name in found.coords["model"]])
    return found.as_result(declarations(kind), sample)


def _critical_value(headline: Headline, confidence: float) -> float:
    units = headline.held_out.units.effective_count
    return headline.inflation() * critical_value(confidence, units)


def _others(study: Study, options: Options) -> list[str]:
    """The populations whose split is set beside that of the one asked for."""
    return [] if study.family.foreign else [n for n in NAMES if n != options.population.name]


def _points(study: Study, source: Study, at: np.ndarray | None) -> Points:
    codes = study.family.foreign or source.family.foreign
    return Points.choose(study.sample, at, study.rng("points"), codes)
