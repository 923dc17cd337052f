"""Is the error bias, variance or noise?"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nbboot.charts import theme
from nbboot.present import sources
from nbboot.present.readings import has_headline, is_beaten, is_exact
from nbboot.present.result import Result
from nbboot.present.topic import (
    Block,
    Doubt,
    Folded,
    Heading,
    Method,
    Plot,
    Table,
    Tile,
    Topic,
)
from nbboot.results import schema
from nbboot.results.caution import Severity
from nbboot.results.contents.split import CUBE
from nbboot.words.names import (
    AUTO_KINDS,
    PARTS,
    POPULATIONS,
    in_sentence,
    like_headline,
    listed,
    metric_figures,
)
from nbboot.words.numbers import count, percent, percent_with_range, rough, sum_figures, whole_parts

JOINED, BOUNDED, UNRESOLVED = "Bias² and noise", "Noise at most", "Bias², unresolved"
COLOURS = {theme.PART_LABELS[part]: colour for part, colour in theme.PART_COLOURS.items()}
COLOURS |= {JOINED: theme.NOISE, BOUNDED: theme.NOISE, UNRESOLVED: theme.WARNING}


def is_separable(result: Result) -> bool:
    return result.facts["separable"] is not False


def noise_is_bound(result: Result) -> bool:
    """Whether the noise is only an upper bound, as it is unless the data show a floor."""
    return not (result.simulated or result.facts["noise_floor"])


def named_parts(result: Result, values: np.ndarray) -> dict[str, np.ndarray]:
    """From (..., part) values, those of each part that the data can tell from the others."""
    bias2, variance, noise = np.moveaxis(values, -1, 0)
    if not is_separable(result):
        return {JOINED: bias2 + noise, "Variance": variance}
    noise_name = BOUNDED if noise_is_bound(result) else "Noise"
    return {"Bias²": bias2, "Variance": variance, noise_name: noise}


def bias_reference(result: Result) -> str:
    """What the refits' distance from the truth, or from the pilot, means."""
    if result.simulated:
        return "the gap from their middle to the truth is bias"
    if is_separable(result):
        return "the gap from their middle to the pilot, which stands in for the truth, is bias"
    return "the pilot is a flexible fit, which here is too unsure to show their bias"


# A bias within this many Monte Carlo standard errors of zero may be chance.
REACH = 3
# That matters once the reach passes this share of the least total loss of any level.
MATTERS = 0.25
# A variance whose standard error is this share of it rests on a few wild refits.
SHAKY = 0.3


def _reach(result: Result) -> np.ndarray:
    if "bias2_se" in result.ds:
        return np.asarray(REACH * result.ds["bias2_se"].values)
    return np.asarray(REACH * result.parts[:, 1] / result.ds.sizes["replicate"])


def unresolved(result: Result) -> np.ndarray:
    """For each level, whether its squared bias is lost in Monte Carlo error."""
    reach, least = _reach(result), np.fmin.reduce(result.parts.sum(axis=1))
    lost = (result.parts[:, 0] < reach) & (reach > MATTERS * least)
    return np.asarray(lost & is_separable(result))


def unresolved_note(result: Result, places: list[int]) -> str:
    """A sentence on those of these levels that are unresolved, if any are."""
    places = [place for place in places if unresolved(result)[place]]
    if not places:
        return ""
    where = f"At {result.level_phrase(*places)}, the" if result.has_choice else "The"
    refits = count(result.ds.sizes["replicate"], "refit")
    text = f"{where} bias² cannot be resolved: the {refits} vary too much to tell it from zero"
    if len(places) == 1:
        text += f", or from {rough((result.parts[:, 0] + _reach(result))[places[0]])}"
    errors = result.ds["variance_se"].values if "variance_se" in result.ds else None
    if errors is not None and (errors > SHAKY * result.parts[:, 1])[places].any():
        return f"{text}. The variance there rests on a few wild refits, and is only a rough guide."
    return f"{text}."


def _compared(result: Result, metric: str) -> str:
    own = float(result.ds["performance"].sel(metric=metric))
    theirs = result.facts["beaten_by"]["performance"][metric]
    gap = min(abs(own - theirs), max(min(own, theirs), own / 100) / 2)
    figures = (
        metric_figures(metric, value, value - gap, value + gap)[0] for value in (theirs, own)
    )
    return "{} {} against {}".format(in_sentence(metric), *figures)


def better_model(result: Result) -> str:
    if not is_beaten(result):
        return ""
    rival, outcome = result.facts["beaten_by"], result.outcome
    by_loss = result.fair_metric == outcome.error_metric
    loss = outcome.loss_name if by_loss else in_sentence(outcome.headline_metric)
    metrics = [
        metric
        for metric in dict.fromkeys([outcome.headline_metric, result.fair_metric, "auc"])
        if metric in rival["performance"] and metric in result.names("metric")
    ]
    gain = percent_with_range(*result.with_bounds("shortfall"), of=f"this model's {loss}")
    return (
        f"Another model is clearly better. On the same held-out rows, Auto removes {gain}: "
        f"{listed(_compared(result, metric) for metric in metrics)}. It picks '{rival['kind']}' "
        f"({AUTO_KINDS[rival['kind']]}). To get it, use nbboot.Auto() or --model auto."
    )


def how_compared(result: Result) -> str:
    if not is_beaten(result):
        return ""
    return (
        "The model was also set against nbboot's Auto on the same held-out rows; the range of "
        "Auto's gain is a paired 90% interval."
    )


def record(result: Result) -> Iterator[tuple[str, Any]]:
    if is_beaten(result):
        yield "beaten_by", result.facts["beaten_by"]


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


def _is_above_headline(result: Result, error_rate: float) -> bool:
    """An upper bound on the noise that the model itself gets under says nothing."""
    if not has_headline(result):
        return False
    return error_rate > float(result.ds["performance"].sel(metric="error_rate"))


def _error_rate_note(result: Result) -> str:
    if "zero_one" not in result or not is_separable(result):
        return ""
    terms = result.ds["zero_one"].isel(complexity=result.focus)
    if terms.isnull().any():
        return ""
    if noise_is_bound(result) and _is_above_headline(result, float(terms.sel(term="noise"))):
        return ""
    tenths = whole_parts(terms.sel(term=["bias", "variance", "noise"]).values.tolist(), 0.001)
    bias, variance, noise, loss = (f"{value / 10:.1f}%" for value in (*tenths, sum(tenths)))
    noise = f"at most {noise}" if noise_is_bound(result) else noise
    return (
        f"As an error rate at these inputs, for {result.model_phrase}: bias {bias}, signed "
        f"variance {variance} and noise {noise} add up to {loss}."
    )


def _parts_page(result: Result) -> Table:
    parts = named_parts(result, result.parts)
    columns = [result.level_name, *parts, "Total"]
    rows = [
        [result.levels[place], *sum_figures([values[place] for values in parts.values()])]
        for place in result.shown
    ]
    for row, lost in zip(rows, unresolved(result)[result.shown], strict=True):
        if lost:
            row[1] = "unresolved"
    if "variance_start" in result:
        columns.append("Share of variance from the starting weights")
        start = result.ds["variance_start"].mean("point")
        shares = (start / (start + result.ds["variance_data"].mean("point"))).values
        rows = [
            [*row, percent(shares[place])] for row, place in zip(rows, result.shown, strict=True)
        ]
    caption = f"Parts of the {result.outcome.loss_name}"
    notes = [_error_rate_note(result), unresolved_note(result, result.shown)]
    return Table(caption, columns, rows, notes, result.shown.index(result.focus))


def _question(result: Result) -> str:
    """Why the split's total is not the headline."""
    if not has_headline(result):
        return ""
    if result.settings["time"]:
        return (
            "The split describes the period that was observed, and takes no account of time. "
            "Its total is no forecast: only the verdict's figure is the error on later data."
        )
    metric = result.outcome.error_metric
    figures = result.with_bounds("performance", metric=metric)
    total = like_headline(result.outcome.as_error(result.parts[result.focus].sum()), *figures)
    headline = like_headline(figures[0], *figures)
    if total == headline:
        return f"The parts add up to a {in_sentence(metric)} of {total}, as expected on new data."
    points = "the observed inputs" if "point_row" in result.ds else "the points asked for"
    resampled = "only the targets" if result.facts["fixed_inputs"] else "the rows"
    extra = ", and pays for choosing the level" if result.has_choice else ""
    return (
        f"The parts add up to a {in_sentence(metric)} of {total}, beside the {headline} expected "
        "on new data. The two answer different questions: the split scores one model at "
        f"{points} when {resampled} are drawn again, while the other scores rows that the fit "
        f"never saw{extra}."
    )


def _pilot(result: Result) -> str:
    pilot = result.facts["pilot"]
    if not pilot or result.simulated:
        return ""
    if not is_separable(result):
        return (
            f"The true pattern is unknown, and the pilot fit that stands for it ({pilot['name']}) "
            "is too unsure to tell bias from noise, so the two are shown as one."
        )
    text = (
        f"The true pattern is unknown, so bias is measured from a pilot fit ({pilot['name']}); "
        "whatever the pilot misses too is counted as noise."
    )
    if not noise_is_bound(result):
        text += " Here the rows are dense enough that little can be missed."
    return text + _repeats(result, pilot["repeat_noise"])


def _repeats(result: Result, among_equals: float | None) -> str:
    noise = result.parts[result.focus, -1]
    if among_equals is None:
        return ""
    if among_equals >= noise:
        return " As a check, rows with equal inputs scatter at least as much as that noise."
    return (
        f" As a check, rows with equal inputs put the noise at {rough(among_equals)}, where the "
        f"pilot allows at most {rough(noise)}."
    )


def _tiles(result: Result) -> Iterator[Tile]:
    share = shares(result)
    if has_headline(result) and share and is_separable(result) and not is_exact(result):
        part = max(share, key=lambda name: share[name])
        if part == "noise" and noise_is_bound(result):  # then it may not be the largest at all
            least = least_noise(result)
            floor = "far less" if least is None or least < 0.01 else f"only {percent(least)}"
            most = share_text(result, part).removeprefix("at most ")
            yield Tile("Noise at most", most, f"may be {floor}")
        else:
            yield Tile("Largest part", PARTS[part].capitalize(), share_text(result, part))


def _section(result: Result) -> Iterator[Block]:
    yield Heading("split", "Is the error bias, variance or noise?")
    side_by_side = "split" in result and result.ds.sizes["population"] > 1
    if result.has_choice or not side_by_side:
        yield Plot("split", mail=True)
    yield _question(result)
    yield _pilot(result)
    if side_by_side:
        yield Plot("populations")
    yield Plot("fits", mail=True)
    yield Folded("The parts in figures", [_parts_page(result)])


TOPIC = Topic(
    kinds=CUBE.kinds,
    title=lambda result: f"Bias and variance in predicting {result.target}",
    verdict=_verdict,
    doubts=(
        Doubt("extrapolation", Severity.ROUGH, _extrapolation),
        Doubt("refused_population", Severity.NOTE, _refused_population),
    ),
    methods=_methods,
    summary=_parts,
    record=record,
    tiles=_tiles,
    section=_section,
)
