"""The analyses of a model on a table: `validate`, `select`, `decompose` and `compare`."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial, wraps
from typing import Any

import xarray as xr

from nbboot import pipeline
from nbboot.analyses.options import OF_A_MODEL, DataOptions, declared, described
from nbboot.checks.arguments import fraction
from nbboot.data.prepare import SIDES, Picked, Subgroups, prepare, several_targets
from nbboot.engine.progress import ProgressOption
from nbboot.engine.refits import Refits
from nbboot.engine.runner import Engine
from nbboot.errors import InputError
from nbboot.models.family import Family
from nbboot.models.formula import with_formula
from nbboot.models.specs import is_fixed_by_spec
from nbboot.models.user.adapter import Single, as_family
from nbboot.models.user.candidates import Candidates
from nbboot.models.user.picking import picked_by
from nbboot.outcomes.choose import implied_task
from nbboot.pipeline import Options
from nbboot.populations.base import Population
from nbboot.populations.kinds import as_population
from nbboot.questions import run
from nbboot.questions.complexity import Prior
from nbboot.questions.stakes import Stakes
from nbboot.results.call import Arguments, recorded
from nbboot.study.answer import Prepared
from nbboot.study.headline import asked_metric
from nbboot.study.points import encode_points
from nbboot.study.study import CheckpointFolder, Plan, Study
from nbboot.tables.strings import read_text

_DATA = declared(DataOptions)


def _for_each_target(analysis: Callable[Arguments, xr.Dataset]) -> Callable[Arguments, Any]:
    """With several targets, the analysis gives a DataTree of their results."""
    signature = inspect.signature(analysis)

    @wraps(analysis)
    def run(*values: Arguments.args, **named: Arguments.kwargs) -> Any:
        call = signature.bind(*values, **named)
        if (targets := several_targets(call.arguments["X"], call.arguments["y"])) is None:
            return analysis(*values, **named)
        from nbboot.analyses.targets import for_each

        call.apply_defaults()
        return for_each(analysis, partial(_checked, analysis.__name__), call.arguments, targets)

    return run


@recorded
@_for_each_target
@described(OF_A_MODEL)
def validate(
    model: Any,
    X: Any,
    y: Any,
    *,
    inputs: Any = None,
    exclude: Any = None,
    categories: Any = None,
    reference: Any = None,
    formula: str | None = None,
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
    weights: Any = None,
    event: Any = None,
    horizon: float | None = None,
    exposure: Any = None,
    order: Any = None,
    by: Any = None,
    task: str = "auto",
    positive: Any = None,
    metric: Any = None,
    threshold: float | None = None,
    costs: Mapping[str, float] | None = None,
    good_enough: float | str | None = None,
    confidence: float = 0.95,
    language: str | None = None,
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
    family, source = _family(model, formula), as_population(population)
    sample, found = _prepared("validate", [family], locals())
    stakes = Stakes.read(sample, threshold, costs, good_enough)
    options = Options(
        population=source,
        at=None if at is None else encode_points(sample, at),
        replicates=replicates,
        folds=folds,
        repeats=repeats,
        holdout=holdout,
        penalty=penalty,
        prior=prior,
        metrics=stakes.metrics(sample, metric),
        stakes=stakes,
        confidence=fraction("confidence", confidence, 0.95),
        by=Subgroups.read(X, by),
    )
    found.settings["metric"] = asked_metric(metric)
    identity = ("validate", sample.fingerprint(), family, options.identity)
    with Engine(rng, n_jobs, progress, checkpoint, identity) as engine:
        found |= pipeline.validation(family, sample, options, engine)
    return pipeline.as_result("validation", sample, found)


@recorded
@_for_each_target
@described(OF_A_MODEL)
def select(
    model: Any,
    X: Any,
    y: Any,
    *,
    inputs: Any = None,
    exclude: Any = None,
    categories: Any = None,
    reference: Any = None,
    formula: str | None = None,
    missing: str = "keep",
    holdout: float | None = None,
    penalty: float | None = None,
    prior: Prior = None,
    folds: int | None = None,
    repeats: int | None = None,
    groups: Any = None,
    time: Any = None,
    weights: Any = None,
    event: Any = None,
    horizon: float | None = None,
    exposure: Any = None,
    order: Any = None,
    task: str = "auto",
    positive: Any = None,
    language: str | None = None,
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
    family = _family(model, formula)
    sample, found = _prepared("select", [family], locals())
    options = Options(folds=folds, repeats=repeats, holdout=holdout, penalty=penalty, prior=prior)
    identity = ("select", sample.fingerprint(), family, options.identity)
    with Engine(rng, n_jobs, progress, checkpoint, identity) as engine:
        found |= pipeline.selection(family, sample, options, engine)
    return pipeline.as_result("selection", sample, found)


@recorded
@_for_each_target
@described(OF_A_MODEL, replicates=("int", "How many resamples the model is refitted to."))
def decompose(
    model: Any,
    X: Any,
    y: Any,
    *,
    inputs: Any = None,
    exclude: Any = None,
    categories: Any = None,
    reference: Any = None,
    formula: str | None = None,
    missing: str = "keep",
    population: str | Population = "model",
    at: Any = None,
    replicates: int = 500,
    groups: Any = None,
    time: Any = None,
    weights: Any = None,
    event: Any = None,
    horizon: float | None = None,
    exposure: Any = None,
    order: Any = None,
    task: str = "auto",
    positive: Any = None,
    language: str | None = None,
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
    family, source = _family(model, formula), as_population(population)
    sample, found = _prepared("decompose", [family], locals())
    options = Options(
        population=source,
        at=None if at is None else encode_points(sample, at),
        replicates=replicates,
    )
    identity = ("decompose", sample.fingerprint(), family, options.identity)
    with Engine(rng, n_jobs, progress, checkpoint, identity) as engine:
        found |= pipeline.decomposition(family, sample, options, engine)
    return pipeline.as_result("cube", sample, found)


@recorded
@_for_each_target
@described(OF_A_MODEL, models=("dict", "Two or more models by name, each as `validate` takes it."))
def compare(
    models: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    inputs: Any = None,
    exclude: Any = None,
    categories: Any = None,
    reference: Any = None,
    formula: str | None = None,
    missing: str = "keep",
    folds: int | None = None,
    repeats: int | None = None,
    groups: Any = None,
    time: Any = None,
    weights: Any = None,
    event: Any = None,
    horizon: float | None = None,
    exposure: Any = None,
    order: Any = None,
    task: str = "auto",
    positive: Any = None,
    metric: Any = None,
    threshold: float | None = None,
    costs: Mapping[str, float] | None = None,
    good_enough: float | str | None = None,
    confidence: float = 0.95,
    language: str | None = None,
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
    families = _compared(models, formula)
    sample, found = _prepared("compare", families.values(), locals())
    confidence = fraction("confidence", confidence, 0.95)
    stakes = Stakes.read(sample, threshold, costs, good_enough)
    metrics = stakes.metrics(sample, metric)
    fitters = {name: family.bind(sample) for name, family in families.items()}
    for name, fitter in fitters.items():
        stakes.check_output(families[name].name, fitter.output)
    plan = Plan.choose(list(fitters.values()), folds, repeats)
    # Every model is scored on the same repeats, whether or not it has a level to choose.
    passes = repeats or plan.inner_repeats
    plan = replace(plan, repeats=passes, inner_repeats=passes)
    found.settings["metric"] = asked_metric(metric)
    identity = ("compare", sample.fingerprint(), families, plan)
    with Engine(rng, n_jobs, progress, checkpoint, identity, "compare fewer models") as engine:
        refits = Refits(engine)
        studies = {n: Study(families[n], fitters[n], refits, plan, f"{n}: ") for n in families}
        found |= pipeline.compared(
            studies, Options(metrics=metrics, stakes=stakes, confidence=confidence)
        )
    return pipeline.as_result("comparison", sample, found)


def _families(models: Mapping[str, Any], formula: str | None) -> dict[str, Family]:
    families = {str(name): as_family(model) for name, model in models.items()}
    return families if formula is None else with_formula(families, formula)


def _compared(models: Any, formula: str | None) -> dict[str, Family]:
    if not isinstance(models, Mapping) or len({str(name) for name in models}) < max(len(models), 2):
        raise InputError(
            f"models={models!r} is not valid. Give a dict of two or more, with distinct names."
        )
    return _families(models, formula)


def _family(model: Any, formula: str | None) -> Family:
    return _families({"": model}, formula)[""]


def _checked(analysis: str, arguments: dict[str, Any], **beside: Any) -> Prepared:
    """One of several targets, once it is clear that its models can predict it."""
    if "models" in arguments:
        families = list(_compared(arguments["models"], arguments["formula"]).values())
    else:
        families = [_family(arguments["model"], arguments["formula"])]
    prepared = _prepared(analysis, families, arguments, **beside)
    for family in families:
        family.check(prepared.sample)
    return prepared


def _prepared(
    analysis: str, families: Collection[Family], arguments: dict[str, Any], **beside: Any
) -> Prepared:
    """The sample that an analysis's `arguments` describe, and what the result records of them."""
    if isinstance(arguments["y"], Prepared):
        return arguments["y"]
    data = {name: arguments[name] for name in _DATA}
    task = implied_task(data["task"], [name for name, one in data.items() if one is not None])
    for family in families:
        task = family.task_for(task)
    if all(family.formula_text for family in families):
        data["inputs"] = None
    data |= {"task": task, "picked": _picked(families), "read_text": read_text}
    sample = prepare(arguments["X"], arguments["y"], guess=True, **data, **beside)
    sides = {name: data[name] for name in SIDES}
    return Prepared(sample, run.call(analysis, sample, task, data["missing"], **sides))


def _picked(families: Iterable[Family]) -> Picked:
    """The columns that some model picks for itself. A family of the user's own may pick any."""
    found = []
    for family in families:
        if is_fixed_by_spec(family):
            continue
        if isinstance(family, Candidates):
            found.append(_picked(family.members.values()))
        elif isinstance(family, Single):
            found.append(picked_by(family.maker.checked()))
        else:
            return lambda name: True
    return lambda name: any(picks(name) for picks in found)
