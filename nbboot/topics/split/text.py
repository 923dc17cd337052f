"""Bias, variance and noise, in plain sentences."""

import math
from collections.abc import Iterator

import pandas as pd

from nbboot.results import schema
from nbboot.results.caution import Severity
from nbboot.results.numbers import count, percent, percent_with_range, rough, whole_parts
from nbboot.results.wording import PARTS, POPULATIONS, in_sentence
from nbboot.topics import sources
from nbboot.topics.error.reading import has_headline, is_beaten, is_exact
from nbboot.topics.protocol import Doubt, Method, Text
from nbboot.topics.reading import Result
from nbboot.topics.split.better_model import better_model, how_compared, record
from nbboot.topics.split.parts import is_separable, noise_is_bound
from nbboot.topics.split.resolution import unresolved, unresolved_note

_MEANINGS = {
    "bias2": "Bias is pattern that the model misses, so a different model could do better.",
    "variance": "Variance is how much the fit depends on which rows it happened to get.",
    "noise": "Noise is scatter that these inputs do not explain.",
}


def _cube_error(result: Result) -> str:
    loss = result.parts[result.focus].sum()
    error = f"{rough(result.outcome.as_error(loss))} ({in_sentence(result.outcome.error_metric)})"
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
    """In whole percent that add up to 100."""
    exact = shares(result)
    share = dict(zip(exact, whole_parts(list(exact.values()), 0.01), strict=True))[part] / 100
    if part == "noise" and noise_is_bound(result):
        return f"at most {percent(share or 0.01)}"
    if part == "bias2" and unresolved(result)[result.focus]:
        return "an unresolved part"
    if "share_interval" not in result:
        return percent(share) if share or not exact[part] else "under 1%"
    _, lower, upper = result.with_bounds("share", part=part)
    return percent_with_range(share, min(lower, share), max(upper, share))


def least_noise(result: Result) -> float | None:
    """The lowest share that the true noise may have, if that was worked out."""
    if "share_interval" not in result or result.facts["noise_floor"] is None:
        return None
    return result.with_bounds("share", part="noise")[1]


def _meaning(result: Result, largest: str) -> str:
    if not noise_is_bound(result):
        return _MEANINGS[largest]
    if (least := least_noise(result)) is None:
        reach = "so the true noise may be far less"
    elif least < 0.01:
        reach = "and these data set no floor under the true noise"
    else:
        reach = f"so the true noise may be as little as {percent(least)}"
    caveat = f"Noise here includes any pattern that no model found, {reach}."
    if largest == "noise" or (largest == "bias2" and is_beaten(result)):  # that is said already
        return caveat
    return f"{_MEANINGS[largest]} {caveat}"


def division(result: Result) -> str:
    share = shares(result)
    if not share or is_exact(result):
        return ""
    if result.facts["fixed_inputs"]:
        question = f"With the inputs held {'fixed' if result.simulated else 'as observed'}"
    else:
        question = "With inputs drawn afresh for each sample"
    if not result.simulated and "point_row" not in result.ds:
        question += ", at the points asked for"
    if not is_separable(result):
        return (
            f"{question}, variance makes {share_text(result, 'variance')} of the "
            f"{result.outcome.loss_name}. The rest is bias and noise, which cannot be separated "
            "with these data: the noise is at most that rest."
        )
    first, second, third = order = sorted(share, key=lambda part: -share[part])
    texts = {part: f"{PARTS[part]} {share_text(result, part)}" for part in order}
    return (
        f"{question}, the {result.outcome.loss_name} divides into {texts[first]}, "
        f"{texts[second]} and {texts[third]}. {_meaning(result, first)}"
    )


def _extrapolation(result: Result) -> str:
    if "extrapolated" not in result or not result.ds["extrapolated"].any():
        return ""
    outside = result.ds["extrapolated"]
    return (
        f"Of the {count(outside.size, 'point')} asked for, {int(outside.sum()):,} fell outside the "
        "inputs' range or had an unseen category. Predictions there are extrapolation, however "
        "narrow their band. Collect rows there, or leave those points out."
    )


def _refused_population(result: Result) -> str:
    refused = result.facts["refused_population"]
    if not refused:
        return ""
    return (
        f"The model cannot be fitted to targets drawn by population='{refused}', which stray past "
        f"the bounds of {result.subject}. The split comes from resampled rows instead, which can "
        "overstate variance. Pass population='nonparametric' to accept that."
    )


def _decomposition(result: Result) -> str:
    made_of = POPULATIONS[result.settings["population"]]
    parts = "bias, variance and noise" if is_separable(result) else "variance and a remainder"
    text = (
        f"The {result.outcome.loss_name} was divided into {parts} (Geman et al., 1992) by "
        f"refitting to {result.ds.sizes['replicate']:,} "
    )
    if result.simulated:
        return f"{text}{made_of}."
    text += f"bootstrap samples (Efron and Tibshirani, 1993) made of {made_of}."
    pilot = f"a pilot fit ({result.facts['pilot']['name']})"
    if not is_separable(result):
        return f"{text} The truth was taken from {pilot}, too unsure to tell bias from noise."
    bound = ", whose figure is therefore an upper bound" if noise_is_bound(result) else ""
    return (
        f"{text} Bias was measured from {pilot}, so what the pilot misses counts as noise{bound}."
    )


def _parts(result: Result) -> pd.DataFrame:
    table = pd.DataFrame(result.parts, result.ds.indexes["complexity"], schema.PARTS)
    return table.assign(expected_loss=result.parts.sum(axis=1))


def _verdict(result: Result) -> Iterator[str]:
    if not has_headline(result):
        yield _cube_error(result)
    yield better_model(result)
    yield division(result)
    if not is_exact(result):
        yield unresolved_note(result, [result.focus] if has_headline(result) else result.shown)


def _methods(result: Result) -> Iterator[Method]:
    resampled = () if result.simulated else (sources.EFRON_1993,)
    yield Method(_decomposition(result), (sources.GEMAN_1992, *resampled))
    yield Method(how_compared(result))
    if "zero_one" in result and is_separable(result):
        text = "The error rate was divided by the 0-1 decomposition of Domingos (2000)."
        yield Method(text, (sources.DOMINGOS_2000,))


TEXT = Text(
    title=lambda result: f"Bias and variance in predicting {result.target}",
    verdict=_verdict,
    doubts=(
        Doubt("extrapolation", Severity.ROUGH, _extrapolation),
        Doubt("refused_population", Severity.NOTE, _refused_population),
    ),
    methods=_methods,
    summary=_parts,
    record=record,
)
