"""`compare`: several models on the same splits."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from nbboot.checks.arguments import fraction
from nbboot.data.prepare import prepare
from nbboot.engine.progress import ProgressOption
from nbboot.engine.refits import Refits
from nbboot.engine.runner import Engine
from nbboot.errors import InputError
from nbboot.models.user.adapter import as_family
from nbboot.results.schema import BOUNDS
from nbboot.stats.metrics import Metric
from nbboot.study.cross_validation import CrossValidation, cross_validate, inner_fits
from nbboot.study.draft import Draft, describe_model
from nbboot.study.headline import (
    Headline,
    asked_metric,
    check_threshold,
    choose_metrics,
    unavailable,
    with_rmse,
)
from nbboot.study.plan import Plan
from nbboot.study.study import Checkpoint, Study
from nbboot.topics.error.estimates import baseline_value


def compare(
    models: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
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
    """Each model's error on new data, and its paired difference from the first model.

    A model with several levels chooses one inside each fold, as in `validate`. Each difference
    has its own interval, with no allowance for making several comparisons.
    """
    if not isinstance(models, Mapping) or len({str(name) for name in models}) < max(len(models), 2):
        raise InputError(
            f"models={models!r} is not valid. Give a dict of two or more, with distinct names."
        )
    families = {str(name): as_family(model) for name, model in models.items()}
    classifier = any(family.is_classifier for family in families.values())
    sample = prepare(
        X, y, groups=groups, time=time, task=task, positive=positive, classifier=classifier
    )
    confidence = fraction("confidence", confidence, 0.95)
    metrics = choose_metrics(sample, threshold, metric)
    fitters = {name: family.bind(sample) for name, family in families.items()}
    for name, fitter in fitters.items():
        check_threshold(threshold, families[name], fitter.output)
    plan = Plan.choose(list(fitters.values()), folds, repeats)
    # Every model is scored on the same repeats, whether or not it has a level to choose.
    plan = replace(
        plan, repeats=repeats or plan.inner_repeats, inner_repeats=repeats or plan.inner_repeats
    )
    identity = ("compare", sample.fingerprint(), families, plan)
    with Engine(rng, n_jobs, progress, checkpoint, identity) as engine:
        refits, draft = Refits(engine), Draft(sample)
        studies = [Study(families[n], fitters[n], refits, plan, f"{n}: ") for n in families]
        for study in studies:
            study.expect(1 + len(study.folds.splits) + inner_fits(study))
            draft.absent |= unavailable(study.fitter.output, metrics)
        outers = [cross_validate(s, s.folds, s.full_fit(sample.x[:1])[0]) for s in studies]
        _fill(draft, outers, [m for m in metrics if m.name not in draft.absent], confidence)
        first = studies[0]
        draft.coords["model"] = list(families)
        draft.note_dependence(groups, time)
        draft.settings.update(
            models={name: describe_model(family) for name, family in families.items()},
            folds=first.folds.count,
            repeats=first.folds.repeats,
            confidence=confidence,
            metric=asked_metric(metric),
            threshold=threshold if sample.has_classes else None,
        )
        if sample.has_classes:
            outputs = {fitter.output for fitter in fitters.values()}
            draft.facts["output"] = min(outputs, key=("label", "score", "probability").index)
        return draft.finish(first, "compare", "comparison")


def _fill(
    draft: Draft, outers: list[CrossValidation], metrics: list[Metric], confidence: float
) -> None:
    headlines = [Headline.measure(outer) for outer in outers]
    shared = np.all([headline.nested.rows for headline in headlines], axis=0)
    outers[0].study.require(shared.sum() > 1, "on the same rows as the other models")
    headlines = [headline.on_rows(shared) for headline in headlines]
    first = headlines[0]
    performance, differences = [], []
    for headline in headlines:
        performance.append(
            with_rmse({m.name: headline.performance(m, confidence) for m in metrics})
        )
        gaps = {m.name: headline.difference(first, m, confidence) for m in metrics}
        if "mse" in gaps:  # a - b = (a^2 - b^2) / (a + b), so the two agree on the winner
            gaps["rmse"] = gaps["mse"] / (
                performance[-1]["rmse"][0] + performance[0]["rmse"][0] or 1
            )
        differences.append(gaps)
    names = list(performance[0])
    for variable, by_model in (("performance", performance), ("difference", differences)):
        table = np.array([[found[name] for name in names] for found in by_model])
        draft.put(variable, "model metric", table[..., 0])
        draft.put(f"{variable}_interval", "model metric bound", table[..., 1:])
    baseline = with_rmse({metric.name: baseline_value(metric, first) for metric in metrics})
    draft.put("baseline", "metric", list(baseline.values()))
    draft.put("chosen", "model", [str(outer.study.levels[outer.chosen]) for outer in outers])
    draft.coords.update(metric=names, bound=BOUNDS)
    draft.facts["higher_is_better"] = [metric.name for metric in metrics if metric.higher_is_better]
