"""Which of several models is better, or that the data cannot tell."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr

from nbboot.results.wording import beside, in_sentence, listed, metric_figures, metric_text, quoted
from nbboot.topics.error.text import bounds_of
from nbboot.topics.protocol import Method, Text
from nbboot.topics.reading import Result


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


def _errors(result: Result) -> str:
    metric = result.main_metric
    figures = {
        model: result.with_bounds("performance", model=model, metric=metric)
        for model in result.names("model")
    }
    each = listed(f"{metric_text(metric, *v)} for '{model}'" for model, v in figures.items())
    text = f"{result.new_data}, the {in_sentence(metric)} to expect is {each}."
    baseline = beside(metric, result.baseline(metric), *next(iter(figures.values()))[1:])
    if baseline == "n/a":
        return text
    return f"{text} {result.outcome.no_model.capitalize()} gives {baseline}."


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


def _methods(result: Result) -> Iterator[Method]:
    yield Method(
        f"The models {quoted(result.names('model'))} were scored on the same splits. Differences "
        "from the first are paired; their intervals are not adjusted for multiple comparisons."
    )


TEXT = Text(
    title=lambda result: f"Comparing models for {result.target}",
    verdict=lambda result: [_conclusion(result), _errors(result), _differences(result)],
    methods=_methods,
    summary=_comparison,
)
