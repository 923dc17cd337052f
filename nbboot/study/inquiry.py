"""One model's analysis as its topics see it. What several need is made once, on first use."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from nbboot.data.subgroups import Subgroups
from nbboot.models.user.adapter import as_family
from nbboot.populations.base import Population
from nbboot.stats.decomposition import squared_loss
from nbboot.stats.error_interval import critical_value
from nbboot.stats.memorising import memorises
from nbboot.stats.metrics import Metric
from nbboot.study.cross_validation import CrossValidation, cross_validate
from nbboot.study.draft import Draft
from nbboot.study.headline import Headline
from nbboot.study.holdout import Holdout
from nbboot.study.pilot.entrants import needs_folds
from nbboot.study.pilot.fit import Pilot, fit_pilot
from nbboot.study.pilot.rivals import Rivals
from nbboot.study.points import Points, Surface
from nbboot.study.study import Study


@dataclass(frozen=True, eq=False)
class Asked:
    """The options of an analysis. One with no `population` has no cube, and so no points."""

    cross_validates: bool = True
    population: Population | None = None
    at: np.ndarray | None = None
    replicates: int | None = None
    folds: int | None = None
    repeats: int | None = None
    holdout: float | None = None
    penalty: float | None = None
    prior: Any = None
    metrics: list[Metric] = field(default_factory=list)
    threshold: float = 0.5
    confidence: float = 0.95
    by: Subgroups | None = None

    @property
    def identity(self) -> tuple[Any, ...]:
        """The options that decide which fits are made."""
        return self.population, self.at, self.replicates, self.folds, self.repeats, self.holdout


@dataclass(eq=False)
class Inquiry:
    """A topic reads this, and what earlier topics put in `draft`."""

    study: Study
    draft: Draft
    asked: Asked
    holdout: Holdout

    @property
    def population(self) -> Population:
        assert self.asked.population is not None
        return self.asked.population

    @cached_property
    def points(self) -> Points:
        study = self.study
        codes = study.family.foreign or self.pilot_study.family.foreign
        return Points.choose(study.sample, self.asked.at, study.rng("points"), codes)

    @cached_property
    def fitted(self) -> Surface:
        """(level, place, output): the fit to all rows."""
        study = self.study
        if self.asked.population is None:
            [rows] = study.full_fit(study.sample.x)
            return Surface(rows, rows[:, :0], rows[:, :0])
        return self.points.fitted_by(study)

    @cached_property
    def outer(self) -> CrossValidation:
        return cross_validate(self.study, self.study.folds, self.fitted.rows)

    @property
    def chosen(self) -> int:
        """The chosen level's place."""
        return self.outer.chosen

    @cached_property
    def headline(self) -> Headline:
        return Headline.measure(self.outer)

    @property
    def memorises(self) -> bool:
        """Whether the chosen level learns its rows by heart."""
        training = squared_loss(self.study.sample.targets(), self.fitted.rows[self.chosen])
        return memorises(training.mean(), self.headline.losses.mean())

    @property
    def reach(self) -> float:
        """The standard errors that an interval at the confidence asked for spans on each side."""
        return critical_value(self.asked.confidence, self.study.units.effective_count)

    @cached_property
    def pilot_study(self) -> Study:
        """The study whose levels compete for the pilot: the user's own pilot, if they gave one."""
        if self.population.pilot_model is None:
            return self.study
        family = as_family(self.population.pilot_model)
        fitter = family.bind(self.study.sample)
        return replace(self.study, family=family, fitter=fitter, name="pilot's ")

    @cached_property
    def rivals(self) -> Rivals:
        return Rivals(self.study)

    @cached_property
    def pilot(self) -> Pilot:
        source = self.pilot_study
        alone = source is not self.study
        fitted = source.full_fit(source.sample.x)[0] if alone else self.fitted.rows
        folds = self.outer if self.asked.cross_validates and not alone else None
        if folds is None and needs_folds(source):
            source.expect(len(source.folds.first(1).splits))
            folds = cross_validate(source, source.folds.first(1), fitted)
        pilot = fit_pilot(source, fitted, folds, None if alone else self.rivals)
        # No model's error can lie below the noise.
        ceiling = pilot.error
        if self.asked.cross_validates:
            ceiling = min(ceiling, float(self.headline.losses.mean()))
        pilot = pilot.capped(ceiling, slice(None))
        return pilot if self.points.rows is None else pilot.capped(ceiling, self.points.rows)
