"""`validate`: how wrong will the model be, how complex should it be, and why?"""

from typing import Any

import xarray as xr

from nbboot import pipeline
from nbboot.analyses.parameters import described
from nbboot.checks.arguments import fraction
from nbboot.data.prepare import prepare
from nbboot.data.subgroups import Subgroups
from nbboot.engine.progress import ProgressOption
from nbboot.engine.runner import Engine
from nbboot.models.user.adapter import as_family
from nbboot.pipeline import Options
from nbboot.populations.base import Population
from nbboot.populations.choose import as_population
from nbboot.questions import run
from nbboot.questions.complexity import Prior
from nbboot.results.call import recorded
from nbboot.study.measures import asked_metric, choose_metrics
from nbboot.study.points import encode_points
from nbboot.study.study import CheckpointFolder


@recorded
@described()
def validate(
    model: Any,
    X: Any,
    y: Any,
    *,
    inputs: Any = None,
    missing: str = "keep",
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
    by: Any = None,
    task: str = "auto",
    positive: Any = None,
    metric: Any = None,
    threshold: float = 0.5,
    confidence: float = 0.95,
    rng: Any = None,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    checkpoint: CheckpointFolder = None,
) -> xr.Dataset:
    """Estimate a model's error on new data, choose its complexity, and say where the error is from.

    The error comes from nested cross-validation, which chooses the level afresh inside each fold,
    so the choice cannot flatter it. The result also holds all that `select` and `decompose` give.

    Returns
    -------
    xarray.Dataset
        `performance` and `performance_interval` are the error on new data, and `chosen` is the
        level to use. Read it with ``.nbboot.verdict()``, ``.nbboot.report(path)`` or
        ``.nbboot.explore()``.

    Examples
    --------
    >>> import nbboot
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-2, 2, 80)
    >>> y = x**2 + rng.normal(0, 0.5, 80)
    >>> result = nbboot.validate(nbboot.Polynomial([1, 2, 3]), x, y, rng=0)
    >>> result.chosen.item(), round(result.performance.sel(metric="rmse").item(), 1)
    (2, 0.5)
    """
    family, source = as_family(model), as_population(population)
    sample = prepare(
        X,
        y,
        inputs=inputs,
        missing=missing,
        groups=groups,
        time=time,
        task=family.task_for(task),
        positive=positive,
    )
    options = Options(
        population=source,
        at=encode_points(sample, at),
        replicates=replicates,
        folds=folds,
        repeats=repeats,
        holdout=holdout,
        penalty=penalty,
        prior=prior,
        metrics=choose_metrics(sample, threshold, metric),
        threshold=threshold,
        confidence=fraction("confidence", confidence, 0.95),
        by=Subgroups.read(X, by),
    )
    found = run.call("validate", sample, task, missing, groups, time)
    found.settings["metric"] = asked_metric(metric)
    identity = ("validate", sample.fingerprint(), family, options.identity)
    with Engine(rng, n_jobs, progress, checkpoint, identity) as engine:
        found |= pipeline.validation(family, sample, options, engine)
    return pipeline.as_result("validation", sample, found)
