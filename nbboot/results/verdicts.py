"""What a model's result means, in plain sentences and the target's units."""

import math

import numpy as np

from nbboot.results import schema
from nbboot.results.numbers import count, percent, percent_with_range, rough
from nbboot.results.wording import PARTS, beside, in_sentence, metric_figures, metric_text
from nbboot.topics.reading import Result

_PROMISING = 0.1  # a share of the baseline's loss that is worth having, were it certain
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
    }[result.kind]
    return list(filter(None, (write(result) for write in writers)))


def has_signal(result: Result) -> bool:
    """Whether the model, or the best of those compared, is shown to beat using no model."""
    if result.kind == "comparison":
        return any(_beats_baseline(result, m) for m in (result.error_metric, result.fair_metric))
    if result.kind != "validation" or result.with_bounds("improvement")[1] > 0:
        return True
    return result.fair_metric != result.error_metric and _beats_baseline(result, result.fair_metric)


def _beats_baseline(result: Result, metric: str) -> bool:
    gaps = result.ds["performance_interval"].sel(metric=metric) - result.baseline(metric)
    return bool((gaps > 0 if result.higher_is_better(metric) else gaps < 0).all("bound").any())


def is_exact(result: Result) -> bool:
    """Whether the error is mere rounding, whose parts mean nothing."""
    if result.kind != "validation":
        return False
    metric = result.error_metric
    return float(result.ds["performance"].sel(metric=metric)) <= 1e-10 * result.baseline(metric)


def _headline(result: Result) -> str:
    metric = result.headline_metric
    estimate, lower, upper = metric_figures(
        metric, *result.with_bounds("performance", metric=metric)
    )
    interval = f"{result.confidence} interval {lower} to {upper}"
    if result.has_classes:
        text = (
            f"expect about {estimate} of predictions of {result.subject} to be wrong ({interval})."
        )
        if (threshold := result.settings.get("threshold", 0.5)) != 0.5:
            positive = result.facts["labels"][-1]
            text += f" That is with '{positive}' predicted above a probability of {threshold:g}."
    elif is_exact(result):
        text = f"expect predictions of {result.subject} to be exact, but for rounding."
    else:
        text = (
            f"expect predictions of {result.subject} to be off by about {estimate} "
            f"(root mean squared error; {interval})."
        )
    if result.facts.get("leaks"):
        text += " Do not rely on this yet: an input seems to give the answer away."
    return f"{result.new_data}, {text}"


def _against_baseline(result: Result) -> str:
    metric = result.headline_metric
    _, lower, upper = result.with_bounds("performance", metric=metric)
    baseline = beside(metric, result.baseline(metric), lower, upper)
    if result.has_classes:
        sentences = [f"Always guessing the commonest class would miss {baseline}."]
    else:
        sentences = [f"Always guessing the average would be off by {baseline}."]
    gain, low, high = result.with_bounds("improvement")
    if low > 0:
        loss = "the no-model Brier score" if result.has_classes else "that squared error"
        sentences.append(f"The model removes {percent_with_range(gain, low, high, of=loss)}.")
    elif has_signal(result):
        sentences.append(f"By {in_sentence(result.fair_metric)}, the model beats using no model.")
    elif gain > _PROMISING:
        sentences.append("The model may well do better, but these data cannot show that it does.")
    else:
        sentences.append("The model is not shown to do better than using no model.")
    return " ".join(sentences + _other_metrics(result))


def _other_metrics(result: Result) -> list[str]:
    sentences = []
    for metric in dict.fromkeys(["auc", *result.asked_metrics]):
        if metric in result.names("metric") and metric != result.headline_metric:
            figures = result.with_bounds("performance", metric=metric)
            scale = ", where 0.5 is chance and 1 is perfect" if metric == "auc" else ""
            if math.isfinite(figures[0]):
                sentences.append(
                    f"Its {in_sentence(metric)} is {metric_text(metric, *figures)}{scale}."
                )
    return sentences


def choice(result: Result) -> str:
    if not result.has_choice:
        return "" if result.kind == "validation" else f"{result.family} has no level to choose."
    useless = not has_signal(result) and float(result.ds["improvement"]) <= _PROMISING
    text = (
        f"{'If a model is needed all the same, use' if useless else 'Use'} {result.model_phrase}."
    )
    tied = np.flatnonzero(result.ds["tied"].values).tolist()
    if tied == [result.focus]:
        return f"{text} No other level tried does as well."
    if result.focus in tied:
        return f"{text} The data cannot tell {result.level_phrase(*tied)} apart."
    return f"{text} The best scores came from {result.level_phrase(*tied)}."


def _selection_error(result: Result) -> str:
    loss = result.ds["score"].sel(criterion="cv").values[result.focus]
    text = (
        f"Its cross-validated {in_sentence(result.error_metric)} for {result.subject} is about "
        f"{rough(result.as_error(loss))}."
    )
    if result.has_choice:
        text += " A winner's own score flatters it; validate gives the error to expect on new data."
    return text


def holdout(result: Result) -> str:
    if "test_error" not in result:
        return ""
    error = rough(result.as_error(float(result.ds["test_error"])))
    rows = count(result.ds["is_test"].sum(), "held-out row")
    return f"Scored once on {rows}, its {in_sentence(result.error_metric)} was {error}."


def _cube_error(result: Result) -> str:
    loss = result.parts[result.focus].sum()
    error = f"{rough(result.as_error(loss))} ({in_sentence(result.error_metric)})"
    if result.has_choice:
        return (
            f"Of the levels here, {result.model_phrase} has the lowest expected error for "
            f"{result.subject}: about {error}."
        )
    return f"The expected error of {result.family} for {result.subject} is about {error}."


def shares(result: Result) -> dict[str, float]:
    """Each part's share of the loss at the level in focus; empty when there is no loss."""
    if "share" in result:
        return dict(zip(schema.PARTS, result.ds["share"].values.tolist(), strict=True))
    parts = result.parts[result.focus]
    if not 0 < parts.sum() < math.inf:
        return {}
    return dict(zip(schema.PARTS, (parts / parts.sum()).tolist(), strict=True))


def share_text(result: Result, part: str) -> str:
    if "share_interval" not in result:
        return percent(shares(result)[part])
    return percent_with_range(*result.with_bounds("share", part=part))


def split(result: Result) -> str:
    share = shares(result)
    if not share or is_exact(result):
        return ""
    if result.facts.get("fixed_inputs", True):
        question = f"With the inputs held {'fixed' if result.simulated else 'as observed'}"
    else:
        question = "With inputs drawn afresh for each sample"
    if not result.simulated and "point_row" not in result.ds:
        question += ", at the points asked for"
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
    if "gain" not in result or is_exact(result):
        return ""
    gain, lower, upper = result.with_bounds("gain")
    if upper < 0.1:
        lead = "More data would help little"
    elif lower >= 0.05:
        lead = "More data would help"
    elif gain >= 0.05:
        lead = "More data may help"
    elif upper < 0.25:
        lead = "More data is unlikely to help much"
    else:
        lead = "It is unclear whether more data would help"
    return (
        f"{lead}: twice the rows would cut the {result.loss_name} by "
        f"{percent_with_range(gain, lower, upper)}."
    )
