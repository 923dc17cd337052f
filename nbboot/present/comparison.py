"""Which of several models is better?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.charts import marks
from nbboot.charts.controls import Tab
from nbboot.charts.figure import Figure
from nbboot.present.axes import forest, interval_row, metric_axis, metric_title
from nbboot.present.pickers import ERROR_TAB, by_metric
from nbboot.present.readings import bounds_of, has_open_top, known_metrics, lead_metric
from nbboot.present.result import Result
from nbboot.present.topic import (
    Block,
    Chart,
    Folded,
    Heading,
    Method,
    Plot,
    Table,
    Topic,
    holding,
)
from nbboot.results.contents.error import COMPARISON
from nbboot.words.names import (
    beside,
    in_sentence,
    listed,
    metric_figures,
    metric_text,
    name_of,
    quoted,
)


@dataclass(frozen=True)
class Standing:
    """`ranked` has every model, the best first. `tied` and `beaten` divide the others."""

    ranked: list[str]
    tied: list[str]
    beaten: list[str]

    @property
    def best(self) -> str:
        return self.ranked[0]


def has_field(result: Result) -> bool:
    """Whether there are three or more models, and a difference for every pair of them."""
    return "pair_difference" in result.ds and result.ds.sizes["model"] > 2


def comparisons(result: Result) -> int:
    """How many the intervals allow for, whichever models were picked out afterwards."""
    return result.ds.sizes["rival"] - 1


def gap(result: Result, model: str, rival: str, metric: str) -> tuple[float, float, float]:
    return result.with_bounds("pair_difference", model=model, rival=rival, metric=metric)


def standing(result: Result, metric: str = "") -> Standing:
    metric, models = metric or result.main_metric, result.names("model")
    values = result.ds["performance"].sel(metric=metric).values
    losses = -values if result.higher_is_better(metric) else values
    if metric == "calibration_slope":
        losses = np.abs(values - 1)
    best, *others = (models[place] for place in np.argsort(losses, kind="stable"))
    bounds = {model: gap(result, model, best, metric)[1:] for model in others}
    beaten = [model for model, (lower, upper) in bounds.items() if lower > 0 or upper < 0]
    return Standing([best, *others], [model for model in others if model not in beaten], beaten)


def chosen_levels(result: Result) -> dict[str, str]:
    """By model, but for a level whose text may hold data."""
    about, levels = result.settings["models"], result.ds["chosen"].values.tolist()
    chosen = zip(result.names("model"), levels, strict=True)
    return {
        model: level
        for model, level in chosen
        if result.may_name(level, about[model]["level_name"])
    }


MOST_SPOKEN = 6  # the page's table has the rest


def _rivals(result: Result) -> dict[str, list[str]]:
    """The other models, by how they fare against the first."""
    metric = result.main_metric
    found: dict[str, list[str]] = {"better": [], "worse": [], "undecided": []}
    for model in result.names("model")[1:]:
        _, lower, upper = result.with_bounds("difference", model=model, metric=metric)
        if lower > 0 or upper < 0:
            better = (lower > 0) == result.higher_is_better(metric)
            found["better" if better else "worse"].append(model)
        else:
            found["undecided"].append(model)
    return found


def _conclusion(result: Result) -> str:
    first, rivals = quoted(result.names("model")[:1]), _rivals(result)
    sentences = []
    if better := rivals["better"]:
        verb = "predicts" if len(better) == 1 else "each predict"
        sentences.append(f"{quoted(better)} {verb} {result.subject} better than {first}.")
    if worse := rivals["worse"]:
        sentences.append(f"{first} predicts {result.subject} better than {quoted(worse)}.")
    if undecided := rivals["undecided"]:
        verb = "predicts" if len(undecided) == 1 else "predict"
        sentences.append(
            f"The data cannot tell whether {quoted(undecided)} {verb} {result.subject} better or "
            f"worse than {first}."
        )
    return " ".join(sentences)


def _winner(result: Result) -> str:
    """Of three or more models."""
    found, metric = result.once(standing), in_sentence(result.main_metric)
    best, models = f"'{found.best}'", len(found.ranked)
    if not found.tied:
        return (
            f"{best} predicts {result.subject} better than each of the other {models - 1} models."
        )
    if not found.beaten:
        return (
            f"The data cannot tell which of the {models} models predicts {result.subject} best. "
            f"{best} has the best {metric}, but its lead over {quoted(found.tied)} may be chance."
        )
    return (
        f"{best} has the best {metric} of the {models} models, but the data cannot tell it from "
        f"{quoted(found.tied)}. It predicts {result.subject} better than {quoted(found.beaten)}."
    )


def _each(result: Result, metric: str) -> str:
    models = result.once(standing).ranked if has_field(result) else result.names("model")
    figures = {
        name: result.with_bounds("performance", model=name, metric=metric) for name in models
    }
    texts = [f"{metric_text(metric, *own)} for '{name}'" for name, own in figures.items()]
    if len(texts) <= MOST_SPOKEN or not has_field(result):
        return listed(texts)
    return f"{listed(texts[:MOST_SPOKEN])} (the {MOST_SPOKEN} that lead)"


def _errors(result: Result) -> str:
    metric = result.main_metric
    text = f"{result.new_data}, the {in_sentence(metric)} to expect is {_each(result, metric)}."
    _, *bounds = result.with_bounds("performance", model=result.names("model")[0], metric=metric)
    if (baseline := beside(metric, result.baseline(metric), *bounds)) != "n/a":
        text += f" {result.outcome.no_model.capitalize()} gives {baseline}."
    if has_open_top(result) and metric != (bounded := lead_metric(result)):
        text += (
            " Rare large misses leave the squared error without an upper bound. The "
            f"{in_sentence(bounded)} is {_each(result, bounded)}."
        )
    return text


def _runner_up(result: Result) -> str:
    best, second, *_ = result.once(standing).ranked
    figures = gap(result, second, best, result.main_metric)
    value, lower, upper = metric_figures(result.main_metric, *figures)
    return (
        f"On the same rows, the runner-up '{second}' differs from '{best}' by {value} "
        f"({result.confidence} interval {lower} to {upper}, allowing for "
        f"{comparisons(result)} comparisons)."
    )


def _differences(result: Result) -> str:
    first, *others = result.names("model")
    gaps = []
    for model in others:
        figures = result.with_bounds("difference", model=model, metric=result.main_metric)
        gap, lower, upper = metric_figures(result.main_metric, *figures)
        gaps.append(f"{gap} for '{model}' ({result.confidence} interval {lower} to {upper})")
    return f"On the same rows, the difference from '{first}' is {listed(gaps)}."


def _comparison(result: Result) -> pd.DataFrame:
    ds = result.ds
    columns = {"estimate": ds["performance"], **bounds_of(ds, "performance")}
    columns |= {"difference": ds["difference"], **bounds_of(ds, "difference", "difference_")}
    return xr.Dataset(columns).to_dataframe(["model", "metric"])[list(columns)]


def _verdict(result: Result) -> list[str]:
    if has_field(result):
        return [_winner(result), _errors(result), _runner_up(result)]
    return [_conclusion(result), _errors(result), _differences(result)]


def _methods(result: Result) -> Iterator[Method]:
    allowance = "their intervals are not adjusted for multiple comparisons"
    if "pair_difference" in result.ds and comparisons(result) > 1:
        allowance = (
            f"their intervals allow for each model's {comparisons(result)} comparisons with the "
            "others, by Bonferroni's correction"
        )
    yield Method(
        f"The models {quoted(result.names('model'))} were scored on the same splits. Differences "
        f"between them are paired; {allowance}."
    )


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    models, keys = result.names("model"), ("estimate", "lower", "upper")

    def by_metric(variable: str, model: str) -> dict[str, dict[str, float]]:
        metrics = result.names("metric")
        figures = {name: result.with_bounds(variable, model=model, metric=name) for name in metrics}
        return {name: dict(zip(keys, own, strict=True)) for name, own in figures.items()}

    for variable in ("performance", "difference"):
        yield variable, {model: by_metric(variable, model) for model in models}
    yield "chosen", chosen_levels(result)
    if "pair_difference" in result.ds:
        found = result.once(standing)
        yield "metric", result.main_metric
        yield "best", found.best
        yield "tied", [found.best, *found.tied]


_TIED = (
    "The data cannot tell a tied model from the best, so prefer whichever is simpler or cheaper. "
    "The best of several close models owes part of its figure to luck."
)


def _models(result: Result, metric: str, notes: Sequence[str] = ()) -> Table:
    def cell(variable: str, model: str) -> str:
        return metric_text(metric, *result.with_bounds(variable, model=model, metric=metric))

    first, *others = result.names("model")
    rows = [[first, cell("performance", first), ""]]
    rows += [[model, cell("performance", model), cell("difference", model)] for model in others]
    caption = f"{name_of(metric)}, with {result.confidence} intervals"
    return Table(caption, ["Model", "Expected", "Difference"], rows, notes)


def _ranked(result: Result, metric: str, notes: Sequence[str] = ()) -> Table:
    """Three or more models, from the best by this metric."""
    found = standing(result, metric)

    def row(model: str) -> list[str]:
        expected = metric_text(
            metric, *result.with_bounds("performance", model=model, metric=metric)
        )
        if model == found.best:
            return [model, "best", expected, ""]
        behind = metric_text(metric, *gap(result, model, found.best, metric))
        return [model, "tied" if model in found.tied else "worse", expected, behind]

    caption = f"{name_of(metric)}, with {result.confidence} intervals"
    columns = ["Model", "Standing", "Expected", "Difference from the best"]
    return Table(caption, columns, list(map(row, found.ranked)), notes, marked=0)


def _section(result: Result) -> Iterator[Block]:
    about = result.settings["models"]
    levels = [
        f"'{model}', {about[model]['level_name']} = {level}"
        for model, level in chosen_levels(result).items()
        if about[model]["family"] not in ("Linear", "Constant")
        and about[model]["level_name"] != "complexity"
    ]
    notes = [f"Chosen levels: {'; '.join(levels)}."] if levels else []
    many = has_field(result)
    if many and result.once(standing).tied:
        notes.insert(0, _TIED)
    table = _ranked if many else _models
    yield Heading("error", "Which model is best?" if many else "Which model is better?")
    yield Plot("comparison", mail=True)
    yield Plot("behind_best" if many else "difference", mail=True)
    yield table(result, result.main_metric, notes)
    others = [metric for metric in known_metrics(result) if metric != result.main_metric]
    # A slope is best at 1, so its differences say nothing of who is worse.
    tables = [(_models if m == "calibration_slope" else table)(result, m) for m in others]
    yield Folded("The other metrics", tables)


def comparison(result: Result, metric: str = "") -> Figure:
    metric, models = metric or result.main_metric, result.names("model")
    table = pd.DataFrame(
        interval_row(name, metric, result.with_bounds("performance", model=model, metric=metric))
        for name, model in zip(marks.labels(models), models, strict=True)
    )
    spoken = "; ".join(table["name"] + " " + table["tip"])
    baseline = result.baseline(metric)
    if np.isfinite(baseline):
        text = beside(metric, baseline, table["lower"][0], table["upper"][0])
        row = {"name": "(no model)", "role": "other", "value": baseline, "text": text, "tip": text}
        table = pd.concat([table, pd.DataFrame([row])], ignore_index=True)
    return forest(
        table,
        metric_axis(result, metric, table),
        "Each model on new data",
        baseline,
        alt=f"The {in_sentence(metric)} of each model: {spoken}.",
        caption=f"Lines are {result.confidence} intervals. They can overlap even when one model is "
        "surely better, because hard rows are hard for both; the paired difference decides.",
    )


def _gaps(
    result: Result, metric: str, rival: str, gaps: dict[str, tuple[float, float, float]]
) -> Figure:
    names = dict(zip(result.names("model"), marks.labels(result.names("model")), strict=True))
    table = pd.DataFrame(interval_row(names[model], metric, own) for model, own in gaps.items())
    spoken = "; ".join(table["name"] + " " + table["tip"])
    ends = marks.round_ends([0, *table[["value", "lower", "upper"]].to_numpy().ravel()], 0.08)
    title = "Difference in slope" if metric == "calibration_slope" else metric_title(result, metric)
    x = marks.number("x", title, (min(ends[0], -ends[1] / 10), ends[1]))
    together = f" that allow for {comparisons(result)} comparisons" if has_field(result) else ""
    return forest(
        table,
        x,
        f"Difference from {names[rival]}",
        0.0,
        alt=f"Each model's {in_sentence(metric)} minus that of {names[rival]}: {spoken}.",
        caption=f"Paired differences with {result.confidence} intervals{together}. Where a line "
        "crosses zero, the data cannot tell the two models apart.",
    )


def difference(result: Result, metric: str = "") -> Figure:
    metric, (first, *others) = metric or result.main_metric, result.names("model")
    gaps = {model: result.with_bounds("difference", model=model, metric=metric) for model in others}
    return _gaps(result, metric, first, gaps)


def behind_best(result: Result, metric: str = "") -> Figure:
    metric = metric or result.main_metric
    best, *others = standing(result, metric).ranked
    return _gaps(
        result, metric, best, {model: gap(result, model, best, metric) for model in others}
    )


def tabs(result: Result) -> Iterator[Tab]:
    gaps = behind_best if has_field(result) else difference
    yield Tab(ERROR_TAB, [by_metric(result, chart) for chart in (comparison, gaps)])


TOPIC = Topic(
    kinds=COMPARISON.kinds,
    title=lambda result: f"Comparing models for {result.target}",
    verdict=_verdict,
    methods=_methods,
    summary=_comparison,
    record=_record,
    section=_section,
    charts=(
        Chart("comparison", comparison, holding("difference")),
        Chart("difference", difference, holding("difference")),
        Chart("behind_best", behind_best, has_field, remedy="Compare three or more models."),
    ),
    tabs=tabs,
)
