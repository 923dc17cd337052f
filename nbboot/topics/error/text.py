"""The error on new data, in plain sentences and the target's units."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd
import xarray as xr

from nbboot.results import schema
from nbboot.results.caution import Severity
from nbboot.results.numbers import percent, percent_with_range
from nbboot.results.wording import (
    beside,
    in_sentence,
    metric_figures,
    metric_span,
    metric_text,
    quoted,
)
from nbboot.topics import sources
from nbboot.topics.error.reading import (
    PROMISING,
    has_headline,
    has_open_top,
    has_signal,
    is_beaten,
    is_exact,
    lead_metric,
    ranks_cases,
)
from nbboot.topics.learning.outlook import or_more_rows
from nbboot.topics.protocol import Doubt, Method, Text
from nbboot.topics.reading import Result
from nbboot.topics.run.text import cross_validation

_ON_AVERAGE = (
    "expect predictions of {subject} to be off by about {estimate} on average "
    "(mean absolute error; {interval})."
)
WIDE_LOSS_RATIO = 9


def _headline(result: Result) -> str:
    metric, words = lead_metric(result), result.outcome.words
    figures = result.with_bounds("performance", metric=metric)
    estimate = metric_figures(metric, *figures)[0]
    interval = f"{result.confidence} interval {metric_span(metric, *figures)}"
    template = words.exact if is_exact(result) else words.headline
    if has_open_top(result):
        template = _ON_AVERAGE
    text = template.format(subject=result.subject, estimate=estimate, interval=interval)
    if result.outcome.has_threshold and (threshold := result.settings["threshold"]) != 0.5:
        positive = result.facts["labels"][-1]
        text += f" That is with '{positive}' predicted above a probability of {threshold:g}."
    return f"{result.new_data}, {text}"


def _long_tail(result: Result) -> str:
    """It also announces the change of units, since all that follows rests on squared errors."""
    squared = metric_text("rmse", *result.with_bounds("performance", metric="rmse"))
    return (
        f"The model makes a few huge misses, so its root mean squared error, about {squared}, has "
        "no upper bound. What follows goes by squared errors."
    )


def _standing(result: Result) -> str:
    gain, low, high = result.with_bounds("improvement")
    fair = in_sentence(result.fair_metric)
    if low > 0 and has_open_top(result):  # new rows may hold misses that no range here allows for
        return f"On these rows, the model removes {percent(gain)} of the squared error."
    loss = result.outcome.words.baseline_loss
    if low > 0 and "r2" in result.names("metric"):  # all but the same share, with its own interval
        return f"The model removes about {percent(gain)} of {loss}."
    if low > 0:
        return f"The model removes {percent_with_range(gain, low, high, of=loss)}."
    if result.fair_metric != result.outcome.error_metric:
        if has_signal(result):
            return f"By {fair}, the model beats using no model."
    elif ranks_cases(result):
        return f"The model ranks cases better than chance, but shows no sure gain in {fair}."
    if gain > PROMISING:
        return "The model may well do better, but these data cannot show that it does."
    return "The model is not shown to do better than using no model."


def _against_baseline(result: Result) -> str:
    metric = lead_metric(result)
    _, lower, upper = result.with_bounds("performance", metric=metric)
    baseline = beside(metric, result.baseline(metric), lower, upper)
    sentences = [result.outcome.words.baseline.format(baseline=baseline)]
    if has_open_top(result):
        sentences.append(_long_tail(result))
    return " ".join([*sentences, _standing(result), *_other_metrics(result)])


def _other_metrics(result: Result) -> list[str]:
    sentences, spoken = [], (lead_metric(result), result.outcome.headline_metric)
    for metric in dict.fromkeys(["auc", *result.asked_metrics]):
        if metric in result.names("metric") and metric not in spoken:
            figures = result.with_bounds("performance", metric=metric)
            scale = ", where 0.5 is chance and 1 is perfect" if metric == "auc" else ""
            if math.isfinite(figures[0]):
                sentences.append(
                    f"Its {in_sentence(metric)} is {metric_text(metric, *figures)}{scale}."
                )
    return sentences


def _no_signal(result: Result) -> str:
    if has_signal(result):
        return ""
    subject = "No model is" if result.kind == "comparison" else "The model is not"
    finding = f"{subject} shown to predict {result.subject} better than {result.outcome.no_model}"
    remedy = "Try other inputs or another kind of model"
    if ranks_cases(result):
        finding += ", though it ranks cases better than chance"
        remedy = "Calibrate its probabilities or try another kind of model"
    if is_beaten(result):
        remedy = "Use Auto, which does clearly better here"
    return f"{finding}. {remedy}{or_more_rows(result)}."


def _undefined_metric(result: Result) -> str:
    names = [name for name in result.names("metric") if not result.is_known(name)]
    if not names:
        return ""
    return (
        f"No figure could be computed for {quoted(names)} from the held-out predictions. Use a "
        "metric that takes every value that the model can predict."
    )


def _heavy_tails(result: Result) -> str:
    if not has_open_top(result):
        return ""
    return (
        f"The misses on {result.subject} have a long tail, so the squared error on new data rests "
        "on rare rows that this table may lack, and can be much larger than it looks here. Quote "
        "the mean absolute error, and check whether the most extreme rows are mistakes."
    )


def _wide_interval(result: Result) -> str:
    bounded = math.isfinite(result.outcome.largest_loss)
    if not has_headline(result) or bounded or has_open_top(result):
        return ""
    _, lower, upper = result.with_bounds("performance", metric=result.outcome.loss_metric)
    if not upper > WIDE_LOSS_RATIO * lower > 1e-12 * result.baseline(result.outcome.loss_metric):
        return ""
    can_simplify = "complexity" in result.ds.dims and result.ordered and result.focus
    simpler = " and try a simpler model" if can_simplify else ""
    return (
        "The error's interval is very wide, so its figure is only a rough guide. A few wild "
        "predictions can cause that: look for outliers and rows at the edge of the data"
        f"{simpler}{or_more_rows(result)}."
    )


def _how_estimated(result: Result) -> str:
    compared = not has_headline(result)
    chooses = compared or result.has_choice
    scheme = cross_validation(result, result.settings["headline_repeats"], nested=chooses)
    sentences = [f"Error on new data was estimated by {scheme}."]
    if chooses and result.settings["time"]:
        sentences.append("Each block's level was chosen from the blocks before it.")
    elif chooses:
        sentences.append("Any choice of level was repeated inside each fold, without its rows.")
    if result.settings["time"]:
        sentences.append("The earliest blocks served only to learn from, and were not scored.")
    interval = (
        f"The {result.confidence} interval is nbboot's own: it rests on the standard error of the "
        "held-out losses, widened by margins that were set by simulation"
    )
    if not compared and result.has_choice:
        interval += "; it spans both that estimate and the chosen level's own score"
        interval += result.outcome.words.taming
    sentences.append(f"{interval}.")
    if has_open_top(result):
        sentences.append(
            "The squared error's upper bound was left open, for the misses' long tail."
        )
    return " ".join(sentences)


def bounds_of(ds: xr.Dataset, variable: str, prefix: str = "") -> dict[str, xr.DataArray]:
    bounds = ds[f"{variable}_interval"]
    return {prefix + bound: bounds.sel(bound=bound, drop=True) for bound in schema.BOUNDS}


def _performance(result: Result) -> pd.DataFrame | None:
    if not has_headline(result):
        return None
    ds = result.ds
    columns = {"estimate": ds["performance"], **bounds_of(ds, "performance")}
    columns["baseline"] = xr.DataArray(
        [*map(result.baseline, result.names("metric"))], dims="metric"
    )
    return xr.Dataset(columns).to_dataframe()[list(columns)]


def _verdict(result: Result) -> Iterator[str]:
    if has_headline(result):
        yield _headline(result)
        yield _against_baseline(result)


def _methods(result: Result) -> Iterator[Method]:
    yield Method(_how_estimated(result))
    if "estimates" in result and result.ds["estimates"].reindex(scheme=["oob"]).notnull().any():
        text = "Bootstrap estimates (Efron and Tibshirani, 1997) are given for comparison."
        yield Method(text, (sources.EFRON_1997,))


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    def figures(metric: str) -> dict[str, float]:
        values = result.with_bounds("performance", metric=metric)
        return dict(zip(("estimate", "lower", "upper"), values, strict=True))

    if has_headline(result):
        yield "performance", {metric: figures(metric) for metric in result.names("metric")}


TEXT = Text(
    title=lambda result: f"Predicting {result.target}" if has_headline(result) else "",
    verdict=_verdict,
    doubts=(
        Doubt("no_signal", Severity.USELESS, _no_signal),
        Doubt("undefined_metric", Severity.ROUGH, _undefined_metric),
        Doubt("heavy_tails", Severity.ROUGH, _heavy_tails),
        Doubt("wide_interval", Severity.ROUGH, _wide_interval),
    ),
    methods=_methods,
    summary=_performance,
    record=_record,
)
