"""Which of several models is better?"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.charts import marks
from nbboot.charts.controls import Tab
from nbboot.charts.figure import Figure
from nbboot.present.axes import forest, interval_row, metric_axis, metric_title
from nbboot.present.error import blanket_costs
from nbboot.present.pickers import ERROR_TAB, by_metric
from nbboot.present.readings import (
    bounds_of,
    by_metrics,
    is_telling,
    known_metrics,
    lead_metric,
    read_out,
)
from nbboot.present.result import Result
from nbboot.present.topic import Block, Chart, Folded, Heading, Method, Plot, Table, Topic, holding
from nbboot.results.contents.error import COMPARISON
from nbboot.results.standing import Standing, standing
from nbboot.words.language import N_
from nbboot.words.messages import Finding, finding, paragraph, say
from nbboot.words.names import about, in_sentence, level_title, name_of
from nbboot.words.numbers import Estimate

MOST_SPOKEN = 3  # the page's table has the rest


def has_field(result: Result) -> bool:
    """Whether there are three or more models, and a difference for every pair of them."""
    return "pair_difference" in result.ds and result.ds.sizes["model"] > 2


def gap(result: Result, model: str, rival: str, metric: str) -> Estimate:
    return result.estimate(metric, "pair_difference", model=model, rival=rival)


def _is_clear(difference: Estimate) -> bool:
    return difference.lower > 0 or difference.upper < 0


def _standing(result: Result, metric: str = "") -> Standing:
    return standing(result.ds, metric or result.main_metric)


def chosen_levels(result: Result) -> dict[str, str]:
    """By model, but for a level whose text may hold data."""
    models, levels = result.settings["models"], result.ds["chosen"].values.tolist()
    chosen = zip(result.names("model"), levels, strict=True)
    return {
        model: level
        for model, level in chosen
        if result.may_name(level, models[model]["level_name"])
    }


def _against_first(result: Result) -> Iterator[Finding]:
    metric, (first, *others) = result.main_metric, result.names("model")
    for model in others:
        difference, rival = result.estimate(metric, "difference", model=model), first
        if _is_clear(difference):
            code = "better"
            message = N_("{model:quoted} predicts {target:quoted} better than {rival:quoted}.")
            if (difference.lower > 0) != result.higher_is_better(metric):
                model, rival = rival, model
        else:
            code = "undecided"
            message = N_(
                "The data cannot tell whether {model:quoted} predicts {target:quoted} better or "
                "worse than {rival:quoted}."
            )
        yield finding(code, message, model=model, rival=rival, target=result.target)


def _winner(result: Result) -> Iterator[Finding]:
    """Of three or more models."""
    found = result.once(_standing)
    if found.beaten:
        message = N_("{model:quoted} predicts {target:quoted} better than {models:quoted}.")
        yield finding("beats", message, model=found.best, target=result.target, models=found.beaten)
    if found.tied:
        message = N_("The data cannot tell {model:quoted} from {models:quoted}.")
        yield finding("tied", message, model=found.best, models=found.tied)


def _errors(result: Result) -> Iterator[Finding]:
    metric = result.main_metric
    models = result.once(_standing).ranked if has_field(result) else result.names("model")
    if np.isinf(result.ds["performance_interval"].sel(metric=metric)).any():
        metric = lead_metric(result)
        message = N_("That goes by the {name}, which a few huge misses dominate.")
        yield finding("long_tail", message, name=result.loss_name)
    elif metric == "brier" and result.outcome.judges_labels and not result.asked_metrics:
        metric = result.outcome.headline_metric
        yield finding("by_probabilities", "That goes by their probabilities.")
    errors = {name: result.estimate(metric, model=name) for name in models[:MOST_SPOKEN]}
    shown = {name: error if is_telling(error) else error.point for name, error in errors.items()}
    each = [say("{error} for {model:quoted}", error=e, model=m) for m, e in shown.items()]
    yield finding(
        "errors",
        "On {cases}, the {metric} to expect is {errors}.",
        cases=result.new_cases,
        metric=in_sentence(metric),
        errors=each,
    )
    yield from _hidden_gaps(result, metric, errors)
    if metric == "cost":
        yield blanket_costs(result, errors[models[0]])
    elif np.isfinite(baseline := result.baseline(metric)):
        text = errors[models[0]].beside(baseline)
        yield finding("baseline", "Using no model gives {baseline}.", baseline=text)


def _hidden_gaps(result: Result, metric: str, errors: dict[str, Estimate]) -> Iterator[Finding]:
    """A clear difference can be finer than the errors' rounding, and so read as a tie."""
    first, *others = errors
    for model in others:
        if errors[model].point != errors[first].point:
            continue
        if has_field(result):
            difference = gap(result, model, first, metric)
        else:
            difference = result.estimate(metric, "difference", model=model)
        if _is_clear(difference):
            message = N_("Row by row, {model:quoted} differs from {rival:quoted} by {difference}.")
            yield finding("fine_gap", message, model=model, rival=first, difference=difference)


def _summary(result: Result) -> pd.DataFrame:
    ds = result.ds
    columns = {"estimate": ds["performance"], **bounds_of(ds, "performance")}
    columns |= {"difference": ds["difference"], **bounds_of(ds, "difference", "difference_")}
    return xr.Dataset(columns).to_dataframe(["model", "metric"])[list(columns)]


def _verdict(result: Result) -> list[list[Finding]]:
    conclusion = _winner(result) if has_field(result) else _against_first(result)
    return [[*conclusion, *_errors(result)]]


def _allowance(result: Result) -> str:
    """The intervals allow for every rival, whichever models were picked out afterwards."""
    if (rivals := result.ds.sizes.get("rival", 1) - 1) > 1:
        message = N_("The intervals allow for {n} comparisons, by Bonferroni's correction.")
        return say(message, n=rivals)
    return say("The intervals are not adjusted for multiple comparisons.")


def _formulas(result: Result) -> Iterator[str]:
    message = N_("{model:quoted} was specified beforehand, with the terms {formula}.")
    for model, own in result.settings["models"].items():
        if formula := result.quote_formula(own):
            yield say(message, model=model, formula=formula)


def _methods(result: Result) -> Iterator[Method]:
    message = N_(
        "The models {models:quoted} were scored on the same splits, and compared in pairs."
    )
    yield Method(say(message, models=result.names("model")))
    yield from map(Method, _formulas(result))
    yield Method(_allowance(result))


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    for variable in ("performance", "difference"):
        yield variable, {m: by_metrics(result, variable, model=m) for m in result.names("model")}
    yield "chosen", chosen_levels(result)
    if "pair_difference" in result.ds:
        found = result.once(_standing)
        yield "metric", result.main_metric
        yield "best", found.best
        yield "tied", [found.best, *found.tied]


def _differences(result: Result, metric: str, ranked: bool) -> tuple[str, dict[str, Estimate]]:
    """The best model or else the first, and each other's difference from it."""
    if ranked:
        best, *others = _standing(result, metric).ranked
        return best, {model: gap(result, model, best, metric) for model in others}
    first, *others = result.names("model")
    return first, {model: result.estimate(metric, "difference", model=model) for model in others}


def _table(result: Result, metric: str, notes: Sequence[str] = ()) -> Table:
    # Where a metric has an ideal, its differences say nothing of who is worse.
    ranked = has_field(result) and about(metric).ideal is None
    rival, gaps = _differences(result, metric, ranked)
    columns = [say("Model"), say("Expected"), say("Difference from {model}", model=rival)]
    rows = [
        [model, str(result.estimate(metric, model=model)), str(gaps.get(model, ""))]
        for model in (rival, *gaps)
    ]
    if ranked:
        columns.insert(1, say("Standing"))
        standings = [say("worse") if _is_clear(behind) else say("tied") for behind in gaps.values()]
        for row, word in zip(rows, [say("best"), *standings], strict=True):
            row.insert(1, word)
    message = N_("{metric}, with {confidence} intervals")
    caption = say(message, metric=name_of(metric), confidence=result.confidence)
    return Table(caption, columns, rows, notes, marked=0 if ranked else None)


def _notes(result: Result) -> Iterator[str]:
    if has_field(result) and result.once(_standing).tied:
        yield say(
            "The data cannot tell a tied model from the best, so prefer whichever is simpler or "
            "cheaper. The best of several close models owes part of its figure to luck."
        )
    yield from _formulas(result)
    models, message = result.settings["models"], N_("{model:quoted}, {name} = {level}")
    if levels := [
        say(message, model=model, name=level_title(name), level=level)
        for model, level in chosen_levels(result).items()
        if (name := models[model]["level_name"]) != "complexity"
        and models[model]["family"] not in ("Linear", "Constant")
    ]:
        yield say("Chosen levels: {levels}.", levels="; ".join(levels))


def _section(result: Result) -> Iterator[Block]:
    many = has_field(result)
    yield Heading("error", say("Which model is best?") if many else say("Which model is better?"))
    yield Plot("comparison", mail=True)
    yield Plot("behind_best" if many else "difference", mail=True)
    yield _table(result, result.main_metric, list(_notes(result)))
    others = [metric for metric in known_metrics(result) if metric != result.main_metric]
    yield Folded(say("The other metrics"), [_table(result, metric) for metric in others])


def comparison(result: Result, metric: str = "") -> Figure:
    metric, models = metric or result.main_metric, result.names("model")
    errors = [result.estimate(metric, model=model) for model in models]
    rows = [interval_row(n, metric, e) for n, e in zip(marks.labels(models), errors, strict=True)]
    if np.isfinite(baseline := result.baseline(metric)):
        name, text = say("(no model)"), errors[0].beside(baseline)
        rows.append({"name": name, "role": "other", "value": baseline, "text": text, "tip": text})
    caption = say(
        "Lines are {confidence} intervals. They can overlap even when one model is surely better, "
        "because hard rows are hard for both; the paired difference decides.",
        confidence=result.confidence,
    )
    table, title = pd.DataFrame(rows), say("Each model on {cases}", cases=result.new_cases)
    x = metric_axis(result, metric, table)
    return forest(table, x, title, baseline, alt=read_out(metric, table), caption=caption)


def difference(result: Result, metric: str = "", ranked: bool = False) -> Figure:
    metric = metric or result.main_metric
    rival, gaps = _differences(result, metric, ranked)
    names = dict(zip(result.names("model"), marks.labels(result.names("model")), strict=True))
    table = pd.DataFrame(interval_row(names[model], metric, own) for model, own in gaps.items())
    ends = marks.round_ends([0, *table[["value", "lower", "upper"]].to_numpy().ravel()], 0.08)
    label = metric_title(result, metric) if about(metric).ideal is None else name_of(metric)
    x = marks.number("x", label, (min(ends[0], -ends[1] / 10), ends[1]))
    caption = say(
        "Paired differences with {confidence} intervals. Where a line crosses zero, the data "
        "cannot tell the two models apart.",
        confidence=result.confidence,
    )
    if has_field(result):
        caption = paragraph([caption, _allowance(result)])
    title = say("Difference from {model}", model=names[rival])
    return forest(table, x, title, 0.0, alt=read_out(metric, table), caption=caption)


def behind_best(result: Result, metric: str = "") -> Figure:
    return difference(result, metric, ranked=True)


def _tabs(result: Result) -> Iterator[Tab]:
    gaps = behind_best if has_field(result) else difference
    yield Tab(ERROR_TAB, [by_metric(result, chart) for chart in (comparison, gaps)])


TOPIC = Topic(
    kinds=COMPARISON.kinds,
    title=lambda result: say("Comparing models for {target}", target=result.target),
    verdict=_verdict,
    methods=_methods,
    summary=_summary,
    record=_record,
    section=_section,
    charts=(
        Chart("comparison", comparison, holding("difference")),
        Chart("difference", difference, holding("difference")),
        Chart("behind_best", behind_best, has_field, remedy="Compare three or more models."),
    ),
    tabs=_tabs,
)
