"""`select`: how complex should the model be?"""

from typing import Any

import xarray as xr

from nbboot import pipeline
from nbboot.analyses.parameters import described
from nbboot.data.prepare import prepare
from nbboot.engine.progress import ProgressOption
from nbboot.engine.runner import Engine
from nbboot.models.user.adapter import as_family
from nbboot.pipeline import Options
from nbboot.questions import run
from nbboot.questions.complexity import Prior
from nbboot.results.call import recorded
from nbboot.study.study import CheckpointFolder


@recorded
@described()
def select(
    model: Any,
    X: Any,
    y: Any,
    *,
    inputs: Any = None,
    missing: str = "keep",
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
    checkpoint: CheckpointFolder = None,
) -> xr.Dataset:
    """Choose how complex a model should be, by repeated cross-validation.

    Each level is also scored by every other criterion that applies, such as AIC. The chosen
    level's own score is too good an estimate of its error; `validate` gives an honest one.

    Returns
    -------
    xarray.Dataset
        `chosen` is the level to use, `score` holds every criterion at every level, and `choice`
        the level that each rule picks.

    Examples
    --------
    >>> import nbboot
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-2, 2, 80)
    >>> y = x**2 + rng.normal(0, 0.5, 80)
    >>> nbboot.select(nbboot.Polynomial(), x, y, rng=0).chosen.item()
    2
    """
    family = as_family(model)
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
    options = Options(folds=folds, repeats=repeats, holdout=holdout, penalty=penalty, prior=prior)
    found = run.call("select", sample, task, missing, groups, time)
    identity = ("select", sample.fingerprint(), family, options.identity)
    with Engine(rng, n_jobs, progress, checkpoint, identity) as engine:
        found |= pipeline.selection(family, sample, options, engine)
    return pipeline.as_result("selection", sample, found)
