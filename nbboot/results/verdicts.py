"""What a model's result means, in plain sentences and the target's units."""

import math

import numpy as np

from nbboot.results import schema
from nbboot.results.numbers import count, figure, percent, percent_range
from nbboot.results.reading import Result
from nbboot.results.wording import PARTS, beside, in_sentence, metric_figures, metric_text

_MEANINGS = {
    "bias2": "Bias is pattern that the model misses, so a different model could do better.",
    "variance": "Variance is how much the fit depends on which rows it happened to get.",
    "noise": "Noise is scatter that these inputs do not explain.",
}


def paragraphs(result: Result) -> list[str]:
    writers = {
        "cube": [_cube_error, split],
        "selection": [choice, _selection_error, holdout],
        "validation": [_headline, _against_baseline, choice, holdout, split, more_data],
        "comparison": [_differences, _ranking],
    }[result.kind]
    return list(filter(None, (write(result) for write in writers)))


def new_data(result: Result) -> str:
    if result.settings.get("time"):
        return "On later data"
    return "On new groups" if result.settings.get("groups") else "On new data"


def baseline_phrase(result: Result) -> str:
    if result.has_classes:
        return "ignoring the inputs"
    return "always guessing the average"


def has_signal(result: Result) -> bool:
    """Whether the model, or the best of those compared, is shown to beat using no model."""
    if result.kind == "comparison":
        metric = result.error_metric
        upper = result.ds["performance_interval"].sel(metric=metric, bound="upper")
        return bool((upper < result.baseline(metric)).any())
    return "improvement" not in result or result.with_bounds("improvement")[1] > 0


def _headline(result: Result) -> str:
    metric = "error_rate" if result.has_classes else "rmse"
    estimate, lower, upper = metric_figures(
        metric, *result.with_bounds("performance", metric=metric)
    )
    interval = f"{result.confidence} interval {lower} to {upper}"
    if result.has_classes:
        text = (
            f"expect {result.target} to be misclassified in about {estimate} of cases ({interval})."
        )
    else:
        text = (
            f"expect predictions of {result.target} to be off by about {estimate} "
            f"(root mean squared error; {interval})."
        )
    if result.facts.get("leaks"):
        text += " Do not rely on this yet: an input seems to give the answer away."
    return f"{new_data(result)}, {text}"


def _against_baseline(result: Result) -> str:
    metric = "error_rate" if result.has_classes else "rmse"
    _, lower, upper = result.with_bounds("performance", metric=metric)
    baseline = beside(metric, result.baseline(metric), lower, upper)
    if result.has_classes:
        sentences = [f"Always guessing the commonest class would miss {baseline}."]
    else:
        sentences = [f"Always guessing the average would be off by {baseline}."]
    if not has_signal(result):
        sentences.append(f"The model is not shown to do better than {baseline_phrase(result)}.")
    elif "improvement" in result:
        gain, low, high = result.with_bounds("improvement")
        loss = "the no-model Brier score" if result.has_classes else "that squared error"
        sentences.append(
            f"The model removes {percent(gain)} of {loss} ({percent_range(low, high)})."
        )
    return " ".join(sentences + _other_metrics(result))


def _other_metrics(result: Result) -> list[str]:
    wanted = dict.fromkeys(["auc", result.main_metric, *result.own_metrics])
    sentences = []
    for metric in wanted:
        if metric in result.names("metric") and metric not in (result.error_metric, "error_rate"):
            figures = result.with_bounds("performance", metric=metric)
            if math.isfinite(figures[0]):
                scale = ", where 0.5 is chance and 1 is perfect" if metric == "auc" else ""
                sentences.append(
                    f"Its {in_sentence(metric)} is {metric_text(metric, *figures)}{scale}."
                )
    return sentences


def choice(result: Result) -> str:
    if not result.has_choice:
        return "" if result.kind == "validation" else f"{result.family} has no level to choose."
    lead = "Use" if has_signal(result) else "If a model is needed all the same, use"
    text = f"{lead} {result.model_phrase}."
    tied = np.flatnonzero(result.ds["tied"].values).tolist()
    if tied == [result.focus]:
        return f"{text} It clearly beats the others tried."
    if result.focus in tied:
        return f"{text} The data cannot tell {result.level_phrase(*tied)} apart."
    return f"{text} It is simpler than {result.level_phrase(*tied)}, and nearly as good."


def _selection_error(result: Result) -> str:
    loss = result.ds["score"].sel(criterion="cv").values[result.focus]
    text = (
        f"Its cross-validated {in_sentence(result.error_metric)} for {result.target} is about "
        f"{figure(result.as_error(loss), digits=2)}."
    )
    if result.has_choice:
        text += " A winner's own score flatters it; validate gives the error to expect on new data."
    return text


def holdout(result: Result) -> str:
    if "test_error" not in result:
        return ""
    error = figure(result.as_error(float(result.ds["test_error"])), digits=2)
    rows = count(result.ds["is_test"].sum(), "held-out row")
    return f"Scored once on {rows}, its {in_sentence(result.error_metric)} was {error}."


def _cube_error(result: Result) -> str:
    loss = result.parts[result.focus].sum()
    error = f"{figure(result.as_error(loss), digits=2)} ({in_sentence(result.error_metric)})"
    if result.has_choice:
        return (
            f"Of the levels here, {result.model_phrase} has the lowest expected error for "
            f"{result.target}: about {error}."
        )
    return f"The expected error of {result.family} for {result.target} is about {error}."


def shares(result: Result) -> dict[str, float]:
    """Each part's share of the loss at the level in focus; empty when there is no loss."""
    if "share" in result:
        return dict(zip(schema.PARTS, result.ds["share"].values.tolist(), strict=True))
    parts = result.parts[result.focus]
    if not 0 < parts.sum() < math.inf:
        return {}
    return dict(zip(schema.PARTS, (parts / parts.sum()).tolist(), strict=True))


def share_text(result: Result, part: str) -> str:
    text = percent(shares(result)[part])
    if "share_interval" not in result:
        return text
    return f"{text} ({percent_range(*result.with_bounds('share', part=part)[1:])})"


def split(result: Result) -> str:
    share = shares(result)
    if not share:
        return ""
    if result.facts.get("fixed_inputs", True):
        question = f"With the inputs held {'fixed' if result.simulated else 'as observed'}"
    else:
        question = "With inputs drawn afresh for each sample"
    if result.facts.get("separable") is False:
        return (
            f"{question}, variance makes {share_text(result, 'variance')} of the "
            f"{result.loss_name}. The rest is bias and noise, which cannot be separated with "
            "these data."
        )
    first, second, third = order = sorted(share, key=lambda part: -share[part])
    texts = {part: f"{PARTS[part]} {share_text(result, part)}" for part in order}
    return (
        f"{question}, the {result.loss_name} divides into {texts[first]}, {texts[second]} and "
        f"{texts[third]}. {_MEANINGS[first]}"
    )


def more_data(result: Result) -> str:
    if "gain" not in result:
        return ""
    gain, lower, upper = result.with_bounds("gain")
    if upper < 0.1:
        lead = "More data would help little"
    elif lower >= 0.05:
        lead = "More data would help"
    else:
        lead = "More data may help" if gain >= 0.05 else "More data is unlikely to help much"
    return (
        f"{lead}: twice the rows would cut the {result.loss_name} by about {percent(gain)} "
        f"({percent_range(lower, upper)})."
    )


def outcome(result: Result, model: str) -> str:
    """How `model` fares against the first: 'better', 'worse' or 'cannot tell'."""
    metric = result.main_metric
    if metric == "calibration_slope":  # best at 1, so a difference has no good direction
        metric = result.error_metric
    _, lower, upper = result.with_bounds("difference", model=model, metric=metric)
    if not (lower > 0 or upper < 0):
        return "cannot tell"
    return "better" if (lower > 0) == result.higher_is_better(metric) else "worse"


def _differences(result: Result) -> str:
    first, *others = result.names("model")
    metric = result.main_metric
    sentences = []
    for model in others:
        gap, lower, upper = metric_figures(
            metric, *result.with_bounds("difference", model=model, metric=metric)
        )
        lead = {
            "better": f"'{model}' predicts {result.target} better than '{first}'",
            "worse": f"'{first}' predicts {result.target} better than '{model}'",
            "cannot tell": (
                f"The data cannot tell whether '{model}' or '{first}' "
                f"predicts {result.target} better"
            ),
        }[outcome(result, model)]
        sentences.append(
            f"{lead}: the difference in {in_sentence(metric)}, '{model}' minus '{first}', is {gap} "
            f"({result.confidence} interval {lower} to {upper})."
        )
    return " ".join(sentences)


def _ranking(result: Result) -> str:
    metric = result.main_metric
    figures = {
        m: result.with_bounds("performance", model=m, metric=metric) for m in result.names("model")
    }
    each = ", ".join(f"{metric_text(metric, *v)} for '{name}'" for name, v in figures.items())
    baseline = beside(metric, result.baseline(metric), *next(iter(figures.values()))[1:])
    text = f"{new_data(result)}, the {in_sentence(metric)} to expect is {each}"
    if baseline == "n/a":
        return f"{text}."
    return f"{text}; {baseline_phrase(result)} gives {baseline}."
