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
from nbboot.present import axes, sources
from nbboot.present.pickers import ERROR_TAB, by_metric, metric_picker
from nbboot.present.readings import (
    bounds_of,
    by_metrics,
    cross_validation,
    falls_back,
    has_headline,
    has_open_top,
    has_signal,
    is_exact,
    is_telling,
    known_metrics,
    left_out,
    merit_of_predictions,
    more_rows,
    quoted_metric,
    read_out,
    telling_span,
)
from nbboot.present.reasons import reason
from nbboot.present.result import Result
from nbboot.present.topic import (
    Block,
    Chart,
    Folded,
    Heading,
    Method,
    Plot,
    Table,
    Tile,
    Topic,
    holding,
)
from nbboot.results.contents.error import HEADLINE
from nbboot.words.language import N_
from nbboot.words.messages import Finding, finding, paragraph, say
from nbboot.words.names import METRICS, about, capital, in_sentence, name_of, short_name
from nbboot.words.numbers import Estimate

WIDE_LOSS_RATIO = 9
_ON_AVERAGE = N_(
    "On {cases}, expect predictions of {target:quoted} to be off by about {error.point} on average "
    "({confidence} interval {error.span}), and a few by far more."
)
_ROUGHLY = N_(
    "On {cases}, expect about {error.point} of predictions of {target:quoted} to be wrong, though "
    "so few cases make that a rough guess."
)


def blanket_costs(result: Result, error: Estimate) -> Finding:
    (negative, positive), costs = result.labels, result.ds["blanket_cost"]
    return finding(
        "blankets",
        result.outcome.words.blankets,
        negative=negative,
        positive=positive,
        **{name: error.beside(costs.sel(blanket=name)) for name in result.names("blanket")},
    )


def _headline(result: Result) -> Iterator[Finding]:
    words, metric = result.outcome.words, quoted_metric(result)
    code, message, error = "error", words.headline, result.estimate(metric)
    if metric == "cost":
        code, message = "error.cost", words.cost
    elif falls_back(result):
        code, message = "error.absolute", _ON_AVERAGE
    elif is_exact(result):
        code, message = "error.exact", words.exact
    elif not is_telling(error):
        message = _ROUGHLY
    said = {"cases": result.new_cases, "confidence": result.confidence, "error": error}
    yield finding(code, message, target=result.target, metric=in_sentence(metric), **said)
    if metric == "cost":
        yield blanket_costs(result, error)
        return
    none = finding("baseline", words.baseline, baseline=error.beside(result.baseline(metric)))
    if not result.outcome.judges_labels:  # a threshold then changes neither figure
        yield none
    if result.outcome.has_threshold and (threshold := result.settings["threshold"]) != 0.5:
        label, price = result.labels[-1], (1 - threshold) / threshold
        yield finding("threshold", words.threshold, label=label, threshold=threshold, price=price)
    if result.outcome.judges_labels:
        yield none
    if words.basis and (basis := result.fair_metric) != metric:
        error = result.estimate(basis)
        baseline = error.beside(result.baseline(basis))
        yield finding("basis", words.basis, error=error, baseline=baseline)


def _asked_for(result: Result) -> Iterator[Finding]:
    for metric in result.asked_metrics:
        if metric != quoted_metric(result) and np.isfinite(value := result.estimate(metric)).all():
            whole, point = N_("Its {metric} is {value}."), N_("Its {metric} is {value.point}.")
            message = whole if is_telling(value) else point
            yield finding("metric." + metric, message, metric=in_sentence(metric), value=value)


def _verdict(result: Result) -> Iterator[list[Finding]]:
    if has_headline(result):
        yield [*_headline(result), *_asked_for(result)]


def _no_signal(result: Result) -> Finding:
    one = N_("The model is not shown to predict {target:quoted} better than using no model.")
    several = N_("None of these is shown to predict {target:quoted} better than using no model.")
    return finding("no_signal", one if has_headline(result) else several, target=result.target)


def _is_wide(result: Result) -> bool:
    if not has_headline(result) or math.isfinite(result.outcome.largest_loss):
        return False
    metric = result.outcome.loss_metric
    _, lower, upper = result.estimate(metric)
    return upper > WIDE_LOSS_RATIO * lower > 1e-12 * result.baseline(metric)


def _cautions(result: Result) -> Iterator[Finding]:
    if not has_signal(result):
        yield _no_signal(result)
        yield finding("no_signal.remedy", "Do not act on its predictions yet.")
    if undefined := [name for name in result.names("metric") if not result.is_known(name)]:
        yield finding(
            "undefined_metric",
            "No figure could be computed for {metrics:quoted} from the held-out predictions. Use a "
            "metric that takes every value that the model can predict.",
            metrics=undefined,
        )
    if has_open_top(result):
        yield finding(
            "heavy_tails",
            "The misses on {target:quoted} have a long tail, so the {loss} on new data has "
            "no upper bound: it rests on rare rows that this table may lack. Quote the mean "
            "absolute error, and check whether the most extreme rows are mistakes.",
            loss=result.loss_name,
            target=result.target,
        )
    elif _is_wide(result):
        yield finding(
            "wide_interval",
            "The error's interval is very wide, so its figure is only a rough guide. A few wild "
            "predictions can cause that: look for outliers and rows at the edge of the data.",
        )
        yield from more_rows(result, "wide_interval")


def _how_estimated(result: Result) -> Iterator[str]:
    chooses = not has_headline(result) or result.has_choice
    scheme = cross_validation(result, result.settings["headline_repeats"])
    yield say("Error on new data was estimated by {scheme}.", scheme=scheme)
    if result.settings["time"]:
        yield say(
            "Each block was predicted, and any level for it chosen, from earlier rows only. The "
            "earliest blocks served only to learn from."
        )
    elif chooses and result.presumes_average:
        yield say("Each fold's kind of model was chosen by the held-out errors of the other folds.")
    elif chooses:
        yield say("It was nested: any choice of level was repeated in each fold, without its rows.")
        if any(model["family"] == "Auto" for model in result.settings.get("models", {}).values()):
            yield say(
                "Where Auto tried its average, each fold's kind of model was instead chosen by the "
                "held-out errors of the other folds."
            )
    yield say(
        "The {confidence} interval is nbboot's own: it rests on the standard error of the held-out "
        "losses, widened by margins that were set by simulation.",
        confidence=result.confidence,
    )
    if has_headline(result) and chooses:
        yield say("It draws on both that estimate and the chosen level's own score.")
        yield from map(say, result.outcome.words.taming)
    if has_open_top(result):
        yield say(
            "The upper bound of the {loss} was left open, for the misses' long tail.",
            loss=result.loss_name,
        )


def _methods(result: Result) -> Iterator[Method]:
    yield Method(paragraph(_how_estimated(result)))
    if "estimates" in result and result.ds["estimates"].reindex(scheme=["oob"]).notnull().any():
        text = say("Bootstrap estimates (Efron and Tibshirani, 1997) are given for comparison.")
        yield Method(text, (sources.EFRON_1997,))


def _summary(result: Result) -> pd.DataFrame | None:
    if not has_headline(result):
        return None
    baseline = xr.DataArray([*map(result.baseline, result.names("metric"))], dims="metric")
    bounds = bounds_of(result.ds, "performance")
    columns = {"estimate": result.ds["performance"], **bounds, "baseline": baseline}
    return xr.Dataset(columns).to_dataframe()[list(columns)]


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    if has_headline(result):
        yield "performance", by_metrics(result, "performance")


def _tiles(result: Result) -> Iterator[Tile]:
    if has_headline(result) and not is_exact(result):
        metric, title = quoted_metric(result), say(result.outcome.words.headline_title)
        if metric == "cost":
            title = say("Cost of a case")
        elif falls_back(result):
            title = say("Average error (MAE)")
        error = result.estimate(metric)
        yield Tile(capital(title), error.point, telling_span(error))
        how = (
            say("every case alike")
            if metric == "cost"
            else say(result.outcome.words.baseline_title)
        )
        yield Tile(say("With no model"), error.beside(result.baseline(metric)), how)


def _performance_table(result: Result) -> Table:
    errors = {metric: result.estimate(metric) for metric in known_metrics(result)}
    rows = [
        [name_of(metric), error.point, error.span, error.beside(result.baseline(metric))]
        for metric, error in errors.items()
    ]
    meanings = paragraph(say(about(metric).meaning) for metric in errors if about(metric).meaning)
    interval = say("{confidence} interval", confidence=result.confidence)
    columns = [say("Metric"), say("Expected"), interval, name_of("baseline")]
    meanings = paragraph([meanings, result.word(result.outcome.words.metrics)])
    notes = [meanings, *left_out(result, list(METRICS))]
    return Table(say("On {cases}", cases=result.new_cases), columns, rows, notes)


def _estimates_table(result: Result) -> Table:
    errors = {metric: result.estimate(metric) for metric in known_metrics(result)}
    values = result.ds["estimates"].dropna("scheme", how="all").transpose("scheme", "metric")
    rows, notes = [], []
    for scheme, row in pd.DataFrame(values.to_pandas()).iterrows():
        name = name_of(scheme)
        if code := result.facts["misleading"].get(scheme):
            notes.append(f"† {name}. {reason(code)}")
            name += " †"
        rows.append([name, *(error.beside(row[metric]) for metric, error in errors.items())])
    notes += left_out(result, result.names("scheme"))
    caption = say("Estimates for {model}", model=result.model_phrase)
    return Table(caption, [say("Estimate"), *map(short_name, errors)], rows, notes)


def _section(result: Result) -> Iterator[Block]:
    if has_headline(result):
        yield Heading("error", say("How wrong will it be?"))
        by_loss = result.fair_metric == result.outcome.error_metric
        if by_loss and result.once(merit_of_predictions).is_sure_gain:
            gain = float(result.ds["improvement"])
            yield finding("improvement", result.outcome.words.improvement, gain=gain)
        yield Plot("estimates", mail=True)
        yield _performance_table(result)
    if "estimates" in result:
        yield Folded(say("Every estimate"), [_estimates_table(result)])


def estimates(result: Result, metric: str = "") -> Figure:
    metric = metric or quoted_metric(result)
    headline, ideal = result.estimate(metric), about(metric).ideal
    rows = [axes.interval_row(say("Expected"), metric, headline)]
    others = result.ds["estimates"].sel(metric=metric).to_series().dropna()
    if result.settings["time"]:  # only the headline is scored as the future will score it
        others = others[others.index == "baseline"]
    for scheme in sorted(others.index, key=lambda scheme: scheme != "baseline"):
        name, value = name_of(scheme), others[scheme]
        role = "misleading" if scheme in result.facts["misleading"] else "other"
        text = headline.beside(value)
        rows.append({"name": name, "role": role, "value": value, "text": text, "tip": text})
    table = pd.DataFrame(rows)
    reference = result.baseline(metric) if ideal is None else ideal
    message = N_("The top line is the figure to quote, with its {confidence} interval.")
    caption = [say(message, confidence=result.confidence)]
    if ideal is not None:
        caption.append(say("The dashed line is the ideal."))
    elif np.isfinite(reference):
        caption.append(say("The dashed line is no model."))
    if (table["role"] == "misleading").any():
        caption.append(say("The amber estimates are not to be trusted for this model."))
    return axes.forest(
        table,
        axes.metric_axis(result, metric, table),
        say("Error on {cases}, against no model", cases=result.new_cases),
        reference,
        alt=read_out(metric, table),
        caption=paragraph(caption),
    )


def error_distribution(result: Result) -> Figure:
    draws = result.outcome.as_error(result.ds["error_draws"].dropna("draw").values)
    ends = marks.round_ends(np.quantile(draws, [0.002, 0.998]))
    counts, edges = np.histogram(draws, bins=30, range=ends)
    table = pd.DataFrame({"x": edges[:-1], "end": edges[1:], "share": counts / len(draws)})
    x = marks.number("x", axes.error_title(result), ends)
    heights = marks.round_ends([0, table["share"].max()])
    y = marks.number("share", say("Share of resamples"), heights)
    bars = {"type": "rect", "color": theme.ACCENT}
    return Figure(
        table,
        say("The held-out error, resampled"),
        [marks.layer(bars, x=x, x2={"field": "end"}, y=y, y2={"datum": 0})],
        160,
        alt=say("A histogram of the error, centred on {middle:rough}.", middle=np.median(draws)),
        caption=say("How the held-out error varies when the rows it is measured on are resampled."),
    )


def _title(result: Result) -> str:
    return say("Predicting {target}", target=result.target) if has_headline(result) else ""


def _tabs(result: Result) -> Iterator[Tab]:
    views = [by_metric(result, estimates)] if "estimates" in result else []
    yield Tab(ERROR_TAB, views, [[result.once(metric_picker)]], place=4)


TOPIC = Topic(
    kinds=HEADLINE.kinds,
    title=_title,
    verdict=_verdict,
    cautions=_cautions,
    methods=_methods,
    summary=_summary,
    record=_record,
    tiles=_tiles,
    section=_section,
    charts=(
        Chart("estimates", estimates, holding("estimates")),
        Chart("error_distribution", error_distribution, holding("error_draws")),
    ),
    tabs=_tabs,
)
