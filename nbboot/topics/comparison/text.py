"""Which of several models is better, or that the data cannot tell."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import xarray as xr

from nbboot.results.wording import beside, in_sentence, listed, metric_figures, metric_text, quoted
from nbboot.topics.comparison.standing import chosen_levels, comparisons, gap, has_field, standing
from nbboot.topics.error.reading import has_open_top, lead_metric
from nbboot.topics.error.text import bounds_of
from nbboot.topics.protocol import Method, Text
from nbboot.topics.reading import Result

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


TEXT = Text(
    title=lambda result: f"Comparing models for {result.target}",
    verdict=_verdict,
    methods=_methods,
    summary=_comparison,
    record=_record,
)
