"""`compare`: several models on the same splits."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import xarray as xr

from nbboot import pipeline
from nbboot.analyses.parameters import described
from nbboot.checks.arguments import fraction
from nbboot.data.prepare import prepare
from nbboot.engine.progress import ProgressOption
from nbboot.engine.refits import Refits
from nbboot.engine.runner import Engine
from nbboot.errors import InputError
from nbboot.models.user.adapter import as_family
from nbboot.pipeline import Options
from nbboot.questions import run
from nbboot.results.call import recorded
from nbboot.study.measures import asked_metric, check_threshold, choose_metrics
from nbboot.study.plan import Plan
from nbboot.study.study import CheckpointFolder, Study


@recorded
@described(models=("dict", "Two or more models by name, each as `validate` takes it."))
def compare(
    models: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    inputs: Any = None,
    missing: str = "keep",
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
    checkpoint: CheckpointFolder = None,
) -> xr.Dataset:
    """Estimate several models' errors on the same folds, and find the best of them.

    A model with several levels chooses one inside each fold, as in `validate`. The intervals
    of the differences allow for the number of comparisons, so a false winner stays unlikely
    however many models are tried.

    Returns
    -------
    xarray.Dataset
        `performance` is each model's error on new data, and `difference` its paired difference
        from the first model. Each has an interval. `best` names the model with the best estimate,
        and `tied` marks it and those that the data cannot tell from it.

    Examples
    --------
    >>> import nbboot
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-2, 2, 80)
    >>> y = x**2 + rng.normal(0, 0.5, 80)
    >>> models = {"line": nbboot.Linear(), "curve": nbboot.Polynomial(2)}
    >>> result = nbboot.compare(models, x, y, rng=0)
    >>> bool((result.difference_interval.sel(model="curve", metric="mse") < 0).all())
    True
    >>> result.best.item(), result.tied.values.tolist()
    ('curve', [False, True])
    """
    if not isinstance(models, Mapping) or len({str(name) for name in models}) < max(len(models), 2):
        raise InputError(
            f"models={models!r} is not valid. Give a dict of two or more, with distinct names."
        )
    families = {str(name): as_family(model) for name, model in models.items()}
    for family in families.values():
        task = family.task_for(task)
    sample = prepare(
        X,
        y,
        inputs=inputs,
        missing=missing,
        groups=groups,
        time=time,
        task=task,
        positive=positive,
    )
    confidence = fraction("confidence", confidence, 0.95)
    metrics = choose_metrics(sample, threshold, metric)
    fitters = {name: family.bind(sample) for name, family in families.items()}
    for name, fitter in fitters.items():
        check_threshold(threshold, families[name], fitter.output)
    plan = Plan.choose(list(fitters.values()), folds, repeats)
    # Every model is scored on the same repeats, whether or not it has a level to choose.
    passes = repeats or plan.inner_repeats
    plan = replace(plan, repeats=passes, inner_repeats=passes)
    found = run.call("compare", sample, task, missing, groups, time)
    found.settings["metric"] = asked_metric(metric)
    identity = ("compare", sample.fingerprint(), families, plan)
    with Engine(rng, n_jobs, progress, checkpoint, identity, "compare fewer models") as engine:
        refits = Refits(engine)
        studies = {n: Study(families[n], fitters[n], refits, plan, f"{n}: ") for n in families}
        found |= pipeline.compared(
            studies, Options(metrics=metrics, threshold=threshold, confidence=confidence)
        )
    return pipeline.as_result("comparison", sample, found)
