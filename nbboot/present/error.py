"""How wrong will the model be?"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.charts import marks, theme
from nbboot.charts.controls import Tab
from nbboot.charts.figure import Figure
from nbboot.charts.marks import layer
from nbboot.present import axes, sources
from nbboot.present.axes import forest, interval_row, metric_axis
from nbboot.present.pickers import ERROR_TAB, by_metric, metric_picker
from nbboot.present.readings import (
    PROMISING,
    bounds_of,
    cross_validation,
    has_headline,
    has_open_top,
    has_signal,
    is_beaten,
    is_exact,
    known_metrics,
    lead_metric,
    left_out,
    or_more_rows,
    ranks_cases,
)
from nbboot.present.result import Result
from nbboot.present.topic import (
    Block,
    Chart,
    Doubt,
    Folded,
    Heading,
    Method,
    Plot,
    Table,
    Tile,
    Topic,
    holding,
)
from nbboot.results.caution import Severity
from nbboot.results.contents.error import HEADLINE
from nbboot.words.names import (
    METRICS,
    beside,
    in_sentence,
    metric_figures,
    metric_span,
    metric_text,
    name_of,
    quoted,
    short_name,
)
from nbboot.words.numbers import percent, percent_with_range, rough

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


_MEANINGS = {
    "rmse": "Root mean squared error (RMSE) is the typical miss, in the target's units; "
    "large misses weigh most.",
    "brier": "The Brier score is the mean squared error of the probabilities: 0 is perfect.",
    "auc": "AUC is the chance that a positive case scores above a negative one.",
    "calibration_slope": "The ideal calibration slope is 1. Under 1 the probabilities are too "
    "extreme, and over 1 too timid.",
}
_OPEN_MEANINGS = {
    "mae": "Mean absolute error (MAE) is the average miss, in the target's units. The other "
    "figures square the misses, so a few huge ones rule them and one end is left open.",
}


def _performance_page(result: Result) -> Table:
    rows = []
    for metric in known_metrics(result):
        figures = result.with_bounds("performance", metric=metric)
        value, span = metric_figures(metric, *figures)[0], metric_span(metric, *figures)
        baseline = beside(metric, result.baseline(metric), *figures[1:])
        rows.append([name_of(metric), value, span, baseline])
    glossary = _OPEN_MEANINGS if has_open_top(result) else _MEANINGS
    meanings = " ".join(text for name, text in glossary.items() if name in known_metrics(result))
    columns = ["Metric", "Expected", f"{result.confidence} interval", "No model"]
    return Table(result.new_data, columns, rows, [meanings, *left_out(result, list(METRICS))])


def _estimates(result: Result) -> Table:
    metrics, misleading = known_metrics(result), result.facts["misleading"]
    bounds = {m: result.with_bounds("performance", metric=m)[1:] for m in metrics}
    values = result.ds["estimates"].dropna("scheme", how="all").transpose("scheme", "metric")
    rows = [
        [
            f"{name_of(scheme)} †" if scheme in misleading else name_of(scheme),
            *(beside(m, row[m], *bounds[m]) for m in metrics),
        ]
        for scheme, row in pd.DataFrame(values.to_pandas()).iterrows()
    ]
    listed = values["scheme"].values
    notes = [f"† {name_of(name)}. {why}" for name, why in misleading.items() if name in listed]
    notes += left_out(result, result.names("scheme"))
    if "error_se" in result:
        se, bias, rms = (rough(result.ds[f"error_{name}"]) for name in ("se", "bias", "rms"))
        notes.append(
            f"When the held-out rows are resampled, their {result.outcome.loss_name} has standard "
            f"error {se}, bias {bias} and root mean square deviation {rms}."
        )
    caption = f"Estimates for {result.model_phrase}"
    return Table(caption, ["Estimate", *map(short_name, metrics)], rows, notes)


def _tiles(result: Result) -> Iterator[Tile]:
    if has_headline(result) and not is_exact(result):
        metric, usual = lead_metric(result), result.outcome.words.headline_title
        figures = result.with_bounds("performance", metric=metric)
        title = "Average error (MAE)" if has_open_top(result) else usual
        yield Tile(title, metric_figures(metric, *figures)[0], metric_span(metric, *figures))


def _section(result: Result) -> Iterator[Block]:
    if has_headline(result):
        yield Heading("error", "How wrong will it be?")
        yield Plot("estimates", mail=True)
        yield _performance_page(result)
    if "estimates" in result:
        yield Folded("Every estimate", [_estimates(result)])


def estimates(result: Result, metric: str = "") -> Figure:
    metric = metric or lead_metric(result)
    headline = result.with_bounds("performance", metric=metric)
    misleading = result.facts["misleading"]
    rows = [interval_row("Expected", metric, headline)]
    others = result.ds["estimates"].sel(metric=metric).to_series().dropna()
    if result.settings["time"]:  # only the headline is scored as the future will score it
        others = others[others.index == "baseline"]
    for scheme in sorted(others.index, key=lambda scheme: scheme != "baseline"):
        text = beside(metric, others[scheme], *headline[1:])
        role = "misleading" if scheme in misleading else "other"
        rows.append(
            {
                "name": name_of(scheme),
                "role": role,
                "value": others[scheme],
                "text": text,
                "tip": text,
            }
        )
    table = pd.DataFrame(rows)
    spoken = "; ".join(table["name"] + " " + table["tip"])
    x = metric_axis(result, metric, table)
    reference = 1.0 if metric == "calibration_slope" else result.baseline(metric)
    where = "later" if result.settings["time"] else "new"
    sentences = [f"The top line is the figure to quote, with its {result.confidence} interval."]
    if metric == "calibration_slope":
        sentences.append("The dashed line is the ideal slope.")
    elif np.isfinite(reference):
        sentences.append(f"The dashed line is no model, {result.outcome.no_model}.")
    if (others.index != "baseline").any():
        sentences.append("The rest are other common estimates.")
    if (table["role"] == "misleading").any():
        sentences.append("The amber ones are not to be trusted for this model.")
    return forest(
        table,
        x,
        f"Error on {where} data, against no model",
        reference,
        alt=f"Estimates of the {in_sentence(metric)}: {spoken}.",
        caption=" ".join(sentences),
    )


def error_distribution(result: Result) -> Figure:
    draws = result.outcome.as_error(result.ds["error_draws"].dropna("draw").values)
    ends = marks.round_ends(np.quantile(draws, [0.002, 0.998]))
    counts, edges = np.histogram(draws, bins=30, range=ends)
    table = pd.DataFrame({"x": edges[:-1], "end": edges[1:], "share": counts / len(draws)})
    x = marks.number("x", axes.error_title(result), ends)
    y = marks.number("share", "Share of resamples", marks.round_ends([0, table["share"].max()]))
    bars = {"type": "rect", "color": theme.ACCENT}
    layers = [layer(bars, x=x, x2={"field": "end"}, y=y, y2={"datum": 0})]
    return Figure(
        table,
        "The held-out error, resampled",
        layers,
        160,
        alt=f"A histogram of the held-out error, centred on {rough(np.median(draws))}.",
        caption="How the held-out error varies when the rows it is measured on are resampled.",
    )


def tabs(result: Result) -> Iterator[Tab]:
    views = [by_metric(result, estimates)] if "estimates" in result else []
    yield Tab(ERROR_TAB, views, [[result.once(metric_picker)]], place=4)


TOPIC = Topic(
    kinds=HEADLINE.kinds,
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
    tiles=_tiles,
    section=_section,
    charts=(
        Chart("estimates", estimates, holding("estimates")),
        Chart("error_distribution", error_distribution, holding("error_draws")),
    ),
    tabs=tabs,
)
