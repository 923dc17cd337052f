"""`decompose`: bias, variance and noise, estimated from one sample."""

from typing import Any

import xarray as xr

from nbboot import pipeline
from nbboot.analyses.parameters import described
from nbboot.data.prepare import prepare
from nbboot.engine.progress import ProgressOption
from nbboot.engine.runner import Engine
from nbboot.models.user.adapter import as_family
from nbboot.pipeline import Options
from nbboot.populations.base import Population
from nbboot.populations.choose import as_population
from nbboot.questions import run
from nbboot.results.call import recorded
from nbboot.study.points import encode_points
from nbboot.study.study import CheckpointFolder


@recorded
@described(replicates=("int, default 500", "How many resamples the model is refitted to."))
def decompose(
    model: Any,
    X: Any,
    y: Any,
    *,
    inputs: Any = None,
    missing: str = "keep",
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
    checkpoint: CheckpointFolder = None,
) -> xr.Dataset:
    """Refit a model to many resamples, and split its error into bias, variance and noise.

    Bias is measured against a pilot, a flexible fit that stands for the true function. Structure
    that the pilot does not find counts as noise.

    Returns
    -------
    xarray.Dataset
        `prediction` holds every refit at every level and point. `bias2`, `variance` and `noise`
        add up to `expected_loss`.

    Examples
    --------
    >>> import nbboot
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-2, 2, 80)
    >>> y = x**2 + rng.normal(0, 0.5, 80)
    >>> cube = nbboot.decompose(nbboot.Polynomial([1, 2]), x, y, rng=0)
    >>> (cube.bias2.mean("point") > 0.5).values  # only the straight line misses the curve
    array([ True, False])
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
    )
    found = run.call("decompose", sample, task, missing, groups, time)
    identity = ("decompose", sample.fingerprint(), family, options.identity)
    with Engine(rng, n_jobs, progress, checkpoint, identity) as engine:
        found |= pipeline.decomposition(family, sample, options, engine)
    return pipeline.as_result("cube", sample, found)
