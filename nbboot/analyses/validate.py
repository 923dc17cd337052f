"""`validate`: how wrong will the model be, how complex should it be, and why?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from nbboot.checks.arguments import fraction
from nbboot.data.prepare import prepare
from nbboot.engine.progress import ProgressOption
from nbboot.engine.refits import Refits
from nbboot.engine.runner import Engine
from nbboot.models.user.adapter import Single, as_family
from nbboot.populations.base import Population
from nbboot.populations.choose import NAMES, as_population
from nbboot.results.schema import BOUNDS
from nbboot.stats.decomposition import share_ranges, squared_loss
from nbboot.stats.error_interval import critical_value
from nbboot.stats.metrics import Metric
from nbboot.study.cross_validation import cross_validate, inner_fits
from nbboot.study.draft import Draft
from nbboot.study.headline import (
    Headline,
    asked_metric,
    check_threshold,
    choose_metrics,
    unavailable,
    with_rmse,
)
from nbboot.study.pilot import Pilot
from nbboot.study.plan import Plan
from nbboot.study.points import Points, encode_points
from nbboot.study.study import Checkpoint, Study
from nbboot.topics.complexity.compute import (
    Holdout,
    Preferences,
    Prior,
    fill_selection,
    left_out_fits,
)
from nbboot.topics.error.estimates import bootstrap_fits, fill_estimates, memorises
from nbboot.topics.learning.compute import fill_learning, learning_fits
from nbboot.topics.split import compute as cube
from nbboot.topics.trust import compute as trust


def validate(
    model: Any,
    X: Any,
    y: Any,
    *,
    population: str | Population = "model",
    at: Any = None,
    replicates: int | None = None,
    holdout: float | None = None,
    penalty: float | None = None,
    prior: Prior = None,
    folds: int | None = None,
    repeats: int | None = None,
    groups: Any = None,
    time: Any = None,
    task: str = "auto",
    positive: Any = None,
    metric: Any = None,
    threshold: float = 0.5,
    confidence: float = 0.95,
    rng: Any = None,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    checkpoint: Checkpoint = None,
) -> xr.Dataset:
    """All of `select` and `decompose`, and the error on new data with its interval.

    `performance` comes from nested cross-validation, which repeats the choice of level inside
    each fold. `metric` adds your own: a function of (y_true, y_pred), a scikit-learn scorer or its
    name, or a list or dict of them. Two classes are decided at the probability `threshold`.
    `replicates` is 500, or 100 for a slow model.
    """
    family, source = as_family(model), as_population(population)
    sample = prepare(
        X,
        y,
        groups=groups,
        time=time,
        task=task,
        positive=positive,
        classifier=family.is_classifier,
    )
    confidence = fraction("confidence", confidence, 0.95)
    metrics = choose_metrics(sample, threshold, metric)
    given = encode_points(sample, at)
    asked = (source, given, replicates, holdout, folds, repeats)
    identity = ("validate", sample.fingerprint(), family, asked)
    with Engine(rng, n_jobs, progress, checkpoint, identity) as engine:
        kept = Holdout.draw(sample, holdout, engine.stream("holdout"))
        source.check(kept.training)
        fitter = family.bind(kept.training)
        check_threshold(threshold, family, fitter.output)
        plan = Plan.choose([fitter], folds, repeats, replicates)
        study, draft = Study(family, fitter, Refits(engine), plan), Draft(sample)
        draft.note_dependence(groups, time)
        draft.settings.update(confidence=confidence, metric=asked_metric(metric))
        if sample.has_classes:
            draft.settings["threshold"] = threshold
        points = cube.choose_points(study, source, given)
        preferences = Preferences.check(penalty, prior, study.levels)
        chosen = _Validation(draft, study, source, points, metrics).run(preferences)
        kept.score(draft, study, chosen)
        draft.describe(study)
        return draft.finish(study, "validate", "validation")


@dataclass(frozen=True, eq=False)
class _Validation:
    draft: Draft
    study: Study
    population: Population
    points: Points
    metrics: list[Metric]

    @property
    def confidence(self) -> float:
        return float(self.draft.settings["confidence"])

    @property
    def other_populations(self) -> list[str]:
        """None for an estimator that is fitted one resample at a time."""
        batched = not isinstance(self.study.family, Single)
        return [name for name in NAMES if batched and name != self.population.name]

    def run(self, preferences: Preferences) -> int:
        """Fill the draft and return the chosen level's place."""
        draft, study, points = self.draft, self.study, self.points
        pilot_source = cube.pilot_study(study, self.population)
        self._announce()
        fitted = cube.fit_everywhere(study, points)
        outer = cross_validate(study, study.folds, fitted.rows)
        chosen, headline = outer.chosen, Headline.measure(outer)
        fill_selection(draft, outer, fitted.rows, preferences)
        self._performance(headline, (chosen, fitted.rows[chosen]))

        pilot = cube.find_pilot(study, pilot_source, fitted.rows, outer)
        filled = self._split(pilot, fitted)
        reach = critical_value(self.confidence, study.units.effective_count)
        parts = np.nan_to_num(filled.parts[chosen])
        by_heart = memorises(study, headline, fitted.rows[chosen])
        fill_learning(draft, outer, self._shares(pilot, parts, reach), parts, by_heart)
        trust.fill_local_error(draft, study.sample, headline, reach)
        if study.sample.has_classes:
            trust.fill_calibration(draft, study.sample, headline, fitted.rows[chosen], reach)
            refits, threshold = filled.prediction[:, chosen], draft.settings["threshold"]
            trust.fill_instability(draft, refits, fitted.points[chosen], threshold)
        return chosen

    def _announce(self) -> None:
        study = self.study
        cube.plan_cube(study, self.points)
        side = len(self.other_populations) * study.plan.side_replicates
        study.expect(
            len(study.folds.splits) + inner_fits(study) + left_out_fits(study) + side,
            bootstrap_fits(study) + learning_fits(study),
        )

    def _performance(self, headline: Headline, fit: tuple[int, np.ndarray]) -> None:
        draft = self.draft
        draft.absent |= unavailable(self.study.fitter.output, self.metrics)
        metrics = [metric for metric in self.metrics if metric.name not in draft.absent]
        found = with_rmse({m.name: headline.performance(m, self.confidence) for m in metrics})
        table, improvement = np.array(list(found.values())), headline.improvement(self.confidence)
        draft.coords.update(metric=list(found), bound=BOUNDS)
        draft.put("performance", "metric", table[:, 0])
        draft.put("performance_interval", "metric bound", table[:, 1:])
        draft.put("improvement", "", improvement[0])
        draft.put("improvement_interval", "bound", improvement[1:])
        draft.facts["higher_is_better"] = [m.name for m in metrics if m.higher_is_better]
        fill_estimates(draft, self.study, headline, metrics, fit)

    def _split(self, pilot: Pilot, fitted: cube.Surface) -> cube.Cube:
        draft, study, points = self.draft, self.study, self.points
        truth = cube.pilot_everywhere(pilot, points)
        # First, so that their pools of new inputs are gone before the cube takes its memory.
        splits = cube.split_by_population(
            study, pilot, points.x, truth.points, self.other_populations
        )
        population, draws = cube.workable_draws(draft, study, self.population, pilot, fitted)
        noise = pilot.noise(points.x, truth.points)
        filled = cube.fill_cube(draft, study, draws, points, (fitted, truth), noise)
        cube.put_split(draft, splits | {population.name: filled.parts})
        cube.describe_pilot(draft, study, pilot, population)
        return filled

    def _shares(self, pilot: Pilot, parts: np.ndarray, reach: float) -> np.ndarray:
        sample = self.study.sample
        misses = squared_loss(sample.targets(), pilot.fitted)
        se = float(self.study.units.standard_error(misses)) / (misses.mean() or 1)
        doubt = max(
            pilot.error - pilot.noise(pilot.x, pilot.fitted).mean(), 2 * parts[2] / len(sample)
        )
        shares = parts / parts.sum() if parts.any() else np.array([0.0, 0.0, 1.0])
        bounds = share_ranges(parts, doubt, min(max(se, len(sample) ** -0.5), 1), reach)
        bounds = np.column_stack(
            [np.minimum(bounds[:, 0], shares), np.maximum(bounds[:, 1], shares)]
        )
        self.draft.put("share", "part", shares)
        self.draft.put("share_interval", "part bound", bounds)
        return bounds
