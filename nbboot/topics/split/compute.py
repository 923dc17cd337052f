"""The split as one sample gives it: around the pilot, under one population or all four."""

import numpy as np

from nbboot.data.sample import Sample
from nbboot.data.screening import equal_rows
from nbboot.engine.refits import Draws, Given, Refits
from nbboot.populations.base import Population
from nbboot.populations.choose import NAMES, as_population
from nbboot.populations.nonparametric import Nonparametric
from nbboot.stats.decomposition import Moments, share_ranges, squared_loss, without_floor
from nbboot.stats.noise_floor import hidden_between_rows, hidden_past_curve
from nbboot.study.draft import Draft
from nbboot.study.inquiry import Inquiry
from nbboot.study.pilot.challenge import challenge
from nbboot.topics.split.cube import fill_cube, mean_parts, plan_cube

# The trial fit gets the worst of this many resamples, which are cheap to draw.
TRIAL_DRAWS = 20
# The pilot's error may be this many times the noise before the two cannot be told apart.
SEPARABLE = 1.6
# A pilot whose error is this share of the target's variance leaves nothing to confuse.
ALL_BUT_EXACT = 1e-4
# The data show a floor if no more than this share of the noise may be pattern that is yet unfound.
FLOOR_SHOWN = 0.25


def plan(inquiry: Inquiry) -> None:
    plan_cube(inquiry)
    inquiry.study.expect(len(_other_populations(inquiry)) * inquiry.study.plan.side_replicates)


def fill(inquiry: Inquiry) -> None:
    pilot, points = inquiry.pilot, inquiry.points
    truth = points.surface_of(pilot.fitted, pilot.predict)
    # First, so that their pools of new inputs are gone before the cube takes its memory.
    splits = split_by_population(inquiry, truth.points, _other_populations(inquiry))
    population, draws = _workable_draws(inquiry)
    parts = fill_cube(inquiry, draws, truth, pilot.noise(points.x, truth.points))
    hidden = _hidden_share(inquiry)
    _describe_pilot(inquiry, population, hidden)
    if inquiry.asked.cross_validates:
        put_split(inquiry.draft, splits | {population.name: parts})
        _fill_shares(inquiry, np.nan_to_num(parts[inquiry.chosen]), hidden)
        _fill_better_model(inquiry)


def split_by_population(
    inquiry: Inquiry, truth: np.ndarray, names: list[str]
) -> dict[str, np.ndarray]:
    """(level, part) at the points under each population, keeping no cube."""
    study, noise = inquiry.study, inquiry.pilot.noise(inquiry.points.x, truth)
    replicates = range(study.plan.side_replicates)

    def split(name: str) -> np.ndarray:
        draws, moments = _draws(inquiry, as_population(name), inquiry.points.x), Moments()
        for _, values in study.refits.run(f"{name} split", study.fitter, draws, replicates):
            moments.add(values)
        return mean_parts(*moments.split(truth), noise)

    return {name: split(name) for name in names}


def put_split(draft: Draft, splits: dict[str, np.ndarray]) -> None:
    names = draft.coords["population"] = [name for name in ("known", *NAMES) if name in splits]
    draft.put(split=np.array([splits[name] for name in names]))


def _other_populations(inquiry: Inquiry) -> list[str]:
    """None for an estimator that is fitted one resample at a time."""
    if inquiry.study.family.foreign or not inquiry.asked.cross_validates:
        return []
    return [name for name in NAMES if name != inquiry.population.name]


def _draws(inquiry: Inquiry, population: Population, at: np.ndarray) -> Draws:
    study = inquiry.study
    world = population.world(study.sample, inquiry.pilot, study.rng(f"{population.name} inputs"))
    return study.draws(population.name, world, at)


def _workable_draws(inquiry: Inquiry) -> tuple[Population, Draws]:
    """The population asked for, or the sample's own rows if the model refuses drawn targets."""
    draws = _draws(inquiry, inquiry.population, inquiry.study.sample.x[:1])
    if not _refuses(inquiry, draws):
        return inquiry.population, draws
    inquiry.draft.facts["refused_population"] = inquiry.population.name
    return Nonparametric(), _draws(inquiry, Nonparametric(), draws.at)


def _refuses(inquiry: Inquiry, draws: Draws) -> bool:
    """A drawn error can take a count or a share past its bound, which a Poisson or a log model
    will not fit. One trial on such a resample tells."""
    study = inquiry.study
    if not study.family.foreign:
        return False
    drawn, at = draws.request(range(min(study.plan.replicates, TRIAL_DRAWS)))
    if drawn.y is None:
        return False
    strays = study.sample.outcome.strays(study.sample.y, drawn.y).sum(axis=1)
    if not strays.any():
        return False
    study.expect(1)
    # Its own tally: a refusal here leaves no fit out of the result.
    worst, uncounted = Given(drawn[strays.argmax(keepdims=True)], at), Refits(study.engine)
    [(_, trial)] = uncounted.run("trial", study.fitter, worst, range(1))
    return bool((np.isnan(trial[0, :, 0, 0]) & ~np.isnan(inquiry.fitted.rows[:, 0, 0])).any())


def _repeats(sample: Sample) -> tuple[float, float] | None:
    return sample.outcome.repeat_noise(equal_rows(sample.x), sample.y)


def _hidden_share(inquiry: Inquiry) -> float:
    """How much of the noise may be pattern. Dense inputs, a flat learning curve and repeated
    inputs each limit it, and without them it may be all."""
    study, pilot, sample = inquiry.study, inquiry.pilot, inquiry.study.sample
    misses, rng = sample.targets() - pilot.fitted, study.rng("noise floor")
    sparse, common = hidden_between_rows(sample.x, sample.layout.numeric, misses, study.units, rng)
    inputs, rows = sample.x.shape[1], study.units.effective_count
    unlearnt = hidden_past_curve(pilot.error, pilot.training_error, inputs, rows)
    hidden = min(min(sparse, unlearnt) + common, 1)
    if (repeats := _repeats(sample)) and (noise := pilot.noise(pilot.x, pilot.fitted).mean()):
        hidden = min(hidden, max(1 - repeats[1] / noise, 0))
    return float(hidden)


def _describe_pilot(inquiry: Inquiry, population: Population, hidden: float) -> None:
    sample, pilot = inquiry.study.sample, inquiry.pilot
    noise, repeats = float(pilot.noise(pilot.x, pilot.fitted).mean()), _repeats(sample)
    separable = bool(pilot.error <= SEPARABLE * noise + ALL_BUT_EXACT * sample.y.var())
    inquiry.draft.settings.update(population=population.name, population_repr=repr(population))
    inquiry.draft.facts.update(
        pilot={
            "name": pilot.name,
            "error": pilot.error,
            "repeat_noise": repeats and repeats[0],
            "hidden": hidden,
        },
        fixed_inputs=population.keeps_inputs,
        separable=separable,
        noise_floor=separable and hidden <= FLOOR_SHOWN,
    )


def _fill_shares(inquiry: Inquiry, parts: np.ndarray, hidden: float) -> None:
    sample, pilot = inquiry.study.sample, inquiry.pilot
    misses = squared_loss(sample.targets(), pilot.fitted)
    se = float(inquiry.study.units.standard_error(misses)) / (misses.mean() or 1)
    doubt = max(pilot.error - pilot.noise(pilot.x, pilot.fitted).mean(), 2 * parts[2] / len(sample))
    shares = parts / parts.sum() if parts.any() else np.array([0.0, 0.0, 1.0])
    ranges = share_ranges(parts, doubt, min(max(se, len(sample) ** -0.5), 1), inquiry.reach)
    low, high = without_floor(ranges, hidden).T
    figures = np.column_stack([shares, np.minimum(low, shares), np.maximum(high, shares)])
    inquiry.draft.put_estimate("share", figures)


def _fill_better_model(inquiry: Inquiry) -> None:
    defeat = challenge(inquiry.rivals, inquiry.outer, inquiry.headline)
    if defeat is None:
        return
    outcome, held_out = inquiry.study.sample.outcome, defeat.held_out
    metrics = (m for m in outcome.metrics(inquiry.asked.threshold) if not m.why_absent(held_out))
    figures = {metric.name: metric.held_out_value(held_out) for metric in metrics}
    figures[outcome.error_metric] = outcome.as_error(figures[outcome.loss_metric])
    inquiry.draft.put_estimate("shortfall", defeat.gain)
    inquiry.draft.facts["beaten_by"] = {
        "kind": defeat.kind,
        "performance": {name: float(v) for name, v in figures.items() if np.isfinite(v)},
    }
