"""`decompose`: bias, variance and noise, estimated from one sample."""

from typing import Any

import xarray as xr

from nbboot.data.prepare import prepare
from nbboot.engine.progress import ProgressOption
from nbboot.engine.refits import Refits
from nbboot.engine.runner import Engine
from nbboot.models.user.adapter import as_family
from nbboot.populations.base import Population
from nbboot.populations.choose import as_population
from nbboot.study.draft import Draft
from nbboot.study.plan import Plan
from nbboot.study.points import encode_points
from nbboot.study.study import Checkpoint, Study
from nbboot.topics.split import compute as cube


def decompose(
    model: Any,
    X: Any,
    y: Any,
    *,
    population: str | Population = "model",
    at: Any = None,
    replicates: int = 500,
    groups: Any = None,
    time: Any = None,
    task: str = "auto",
    positive: Any = None,
    rng: Any = None,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    checkpoint: Checkpoint = None,
) -> xr.Dataset:
    """Refit `model` on `replicates` resamples and split its error at each point and level.

    Bias is measured against a pilot fit that stands for the truth; structure that no pilot finds
    counts as noise. The default population keeps the observed inputs; the other three redraw them.
    The points are the training rows, or `at`.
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
    source.check(sample)
    given, fitter = encode_points(sample, at), family.bind(sample)
    plan = Plan.choose([fitter], replicates=replicates)
    identity = ("decompose", sample.fingerprint(), family, source, given, plan)
    with Engine(rng, n_jobs, progress, checkpoint, identity) as engine:
        study, draft = Study(family, fitter, Refits(engine), plan), Draft(sample)
        points = cube.choose_points(study, source, given)
        pilot_source = cube.pilot_study(study, source)
        cube.plan_cube(study, points)

        fitted = cube.fit_everywhere(study, points)
        pilot = cube.find_pilot(study, pilot_source, fitted.rows)
        truth = cube.pilot_everywhere(pilot, points)
        source, draws = cube.workable_draws(draft, study, source, pilot, fitted)
        noise = pilot.noise(points.x, truth.points)
        cube.fill_cube(draft, study, draws, points, (fitted, truth), noise)
        cube.describe_pilot(draft, study, pilot, source)
        draft.describe(study)
        draft.note_dependence(groups, time)
        return draft.finish(study, "decompose", "cube")
