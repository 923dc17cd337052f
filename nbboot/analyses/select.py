"""`select`: how complex should the model be?"""

from typing import Any

import xarray as xr

from nbboot.data.prepare import prepare
from nbboot.engine.progress import ProgressOption
from nbboot.engine.refits import Refits
from nbboot.engine.runner import Engine
from nbboot.models.user.adapter import as_family
from nbboot.study.cross_validation import cross_validate
from nbboot.study.draft import Draft
from nbboot.study.plan import Plan
from nbboot.study.study import Checkpoint, Study
from nbboot.topics.complexity.compute import (
    Holdout,
    Preferences,
    Prior,
    fill_selection,
    left_out_fits,
)


def select(
    model: Any,
    X: Any,
    y: Any,
    *,
    holdout: float | None = None,
    penalty: float | None = None,
    prior: Prior = None,
    folds: int | None = None,
    repeats: int | None = None,
    groups: Any = None,
    time: Any = None,
    task: str = "auto",
    positive: Any = None,
    rng: Any = None,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    checkpoint: Checkpoint = None,
) -> xr.Dataset:
    """Score each level by every criterion that applies, and choose by repeated cross-validation.

    `holdout` keeps that share of the rows back to score the chosen level, once. `penalty` is the
    price of a degree of freedom in `regularized`. `prior` weighs the levels in `bayes`: a list,
    simplest first, a dict or a function of the level. The chosen level's own score is too good an
    estimate of its error; `validate` gives an honest one.
    """
    family = as_family(model)
    sample = prepare(
        X,
        y,
        groups=groups,
        time=time,
        task=task,
        positive=positive,
        classifier=family.is_classifier,
    )
    identity = ("select", sample.fingerprint(), family, holdout, folds, repeats)
    with Engine(rng, n_jobs, progress, checkpoint, identity) as engine:
        kept = Holdout.draw(sample, holdout, engine.stream("holdout"))
        fitter = family.bind(kept.training)
        preferences = Preferences.check(penalty, prior, fitter.levels)
        plan = Plan.choose([fitter], folds, repeats)
        study, draft = Study(family, fitter, Refits(engine), plan), Draft(sample)
        study.expect(1 + len(study.folds.splits) + left_out_fits(study))

        [fitted] = study.full_fit(study.sample.x)
        outer = cross_validate(study, study.folds, fitted)
        fill_selection(draft, outer, fitted, preferences)
        kept.score(draft, study, outer.chosen)
        draft.describe(study)
        draft.note_dependence(groups, time)
        return draft.finish(study, "select", "selection")
