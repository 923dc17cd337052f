"""Is the error bias, variance or noise?"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nbboot.present import sources
from nbboot.present.readings import has_headline, is_beaten, is_exact
from nbboot.present.reasons import pilot_name
from nbboot.present.result import Result
from nbboot.present.topic import Block, Folded, Heading, Method, Plot, Table, Topic
from nbboot.results import schema
from nbboot.results.contents.split import CUBE
from nbboot.words.language import N_
from nbboot.words.messages import Finding, finding, paragraph, say
from nbboot.words.names import POPULATIONS, in_sentence
from nbboot.words.numbers import Share, percent, sum_figures, whole_parts

# A bias within this many Monte Carlo standard errors of zero may be chance.
CRITICAL_VALUE = 3
# That matters once the margin passes this share of the least total loss of any level.
MATTERS = 0.25
# A variance whose standard error is this share of it rests on a few wild refits.
SHAKY = 0.3

BIAS, VARIANCE, NOISE = N_("Bias²"), N_("Variance"), N_("Noise")
JOINED, UNEXPLAINED = N_("Bias² and noise"), N_("Unexplained")
_DIVISIONS = {
    "split": N_(
        "Of the {loss}, about {variance:percent} is variance, {bias2:percent} is bias that a "
        "better model reveals, and {noise:percent} looks like noise."
    ),
    "split.bounded": N_(
        "Of the {loss}, about {variance:percent} is variance, {bias2:percent} is bias that a "
        "better model reveals, and {noise:percent} is unexplained."
    ),
    "split.joined": N_(
        "Of the {loss}, about {variance:percent} is variance, and the rest is unexplained: bias "
        "and noise cannot be told apart here."
    ),
}
_MEANINGS = {
    "bias2": N_("Bias is pattern that the model misses."),
    "variance": N_("Variance is how much the fit depends on the rows that it happened to get."),
}


def is_separable(result: Result) -> bool:
    return result.facts["separable"] is not False


def noise_is_bound(result: Result) -> bool:
    """Whether the noise is only an upper bound, as it is unless the data show a floor."""
    return not (result.simulated or result.facts["noise_floor"])


def named_parts(result: Result, values: np.ndarray) -> dict[str, np.ndarray]:
    """From (..., part) values, those of each part that the data can tell apart, by its message."""
    bias2, variance, noise = np.moveaxis(values, -1, 0)
    if not is_separable(result):
        return {JOINED: bias2 + noise, VARIANCE: variance}
    rest = UNEXPLAINED if noise_is_bound(result) else NOISE
    return {BIAS: bias2, VARIANCE: variance, rest: noise}


def unresolved(result: Result) -> np.ndarray:
    """For each level, whether its squared bias is lost in Monte Carlo error."""
    bias2, variance, _ = result.parts.T
    se = result.ds.get("bias2_se", variance / result.ds.sizes["replicate"])
    margin, least = CRITICAL_VALUE * np.asarray(se), np.fmin.reduce(result.parts.sum(axis=1))
    return np.asarray((bias2 < margin) & (margin > MATTERS * least) & is_separable(result))


def _unresolved_at(result: Result, places: list[int]) -> Iterator[Finding]:
    if not (places := [place for place in places if unresolved(result)[place]]):
        return
    levels = result.level_phrase(*places) if result.has_choice else result.model_phrase
    message = N_("For {levels}, the refits vary too much to tell the bias from zero.")
    yield finding("split.unresolved", message, levels=levels)
    errors = np.asarray(result.ds.get("variance_se", 0))
    if (errors > SHAKY * result.parts[:, 1])[places].any():
        yield finding(
            "split.wild", "The variance there rests on a few wild refits, so it is rough."
        )


def _shares(result: Result) -> dict[str, float]:
    """Of the loss at the level in focus, in whole percent that add up; empty if there is none."""
    parts = result.ds["share"].values if "share" in result else result.parts[result.focus]
    if not 0 < parts.sum() < math.inf or is_exact(result):
        return {}
    steps = whole_parts((parts / parts.sum()).tolist(), 0.01)
    return {part: step / 100 for part, step in zip(schema.PARTS, steps, strict=True)}


def _is_joined(result: Result) -> bool:
    """Whether the level in focus has no figure for its bias."""
    return not is_separable(result) or bool(unresolved(result)[result.focus])


def measured_parts(result: Result) -> dict[str, float]:
    """The shares, with a bias that cannot be measured counted as unexplained."""
    shares = _shares(result)
    if shares and _is_joined(result):
        return shares | {"bias2": 0, "noise": shares["bias2"] + shares["noise"]}
    return shares


def _division(result: Result) -> Iterator[Finding]:
    if not (shares := measured_parts(result)):
        return
    code = "split.bounded" if noise_is_bound(result) else "split"
    code = "split.joined" if _is_joined(result) else code
    yield finding(code, _DIVISIONS[code], loss=result.loss_name, **shares)
    # Of the two that have a remedy, the larger is explained.
    larger = max(_MEANINGS, key=lambda part: shares[part])
    yield finding("meaning." + larger, _MEANINGS[larger])


def _shortfall(result: Result) -> dict[str, Any]:
    """A classifier that gives no probabilities is compared by its decisions."""
    by_loss = result.fair_metric == result.outcome.error_metric
    loss = result.loss_name if by_loss else in_sentence(result.outcome.headline_metric)
    return {"gain": Share(*result.with_bounds("shortfall")), "loss": loss}


def _verdict(result: Result) -> Iterator[Finding | list[Finding]]:
    if not has_headline(result):
        best = N_("Of the levels here, {model} has the lowest {metric}: about {error:rough}.")
        only = N_("The expected {metric} of {model} is about {error:rough}.")
        yield finding(
            "expected",
            best if result.has_choice else only,
            model=result.model_phrase,
            metric=in_sentence(result.outcome.error_metric),
            error=result.outcome.as_error(result.parts[result.focus].sum()),
        )
    if is_beaten(result):
        yield finding(
            "beaten",
            "Auto's {kind:quoted} removes {gain.point} of this model's {loss}.",
            kind=result.facts["beaten_by"]["kind"],
            **_shortfall(result),
        )
    yield list(_division(result))
    if not has_headline(result):
        yield list(_unresolved_at(result, result.shown))


def _cautions(result: Result) -> Iterator[Finding]:
    if "extrapolated" in result and (outside := int(result.ds["extrapolated"].sum())):
        yield finding(
            "extrapolation",
            "Of the points asked for, {outside} of {points} fell outside the inputs' range or had "
            "an unseen category. Predictions there are extrapolation, however narrow their band. "
            "Collect rows there, or leave those points out.",
            outside=outside,
            points=result.ds["extrapolated"].size,
        )
    if refused := result.facts["refused_population"]:
        yield finding(
            "refused_population",
            "The model cannot be fitted to targets drawn by population='{population}', which stray "
            "past the bounds of {target:quoted}. The split comes from resampled rows instead, "
            "which can overstate variance. Pass population='nonparametric' to accept that.",
            population=refused,
            target=result.target,
        )


def _pilot(result: Result) -> str:
    if result.simulated or not result.facts["pilot"]:
        return ""
    separable = N_(
        "The true pattern is unknown, so bias is measured from a pilot fit ({pilot}); whatever the "
        "pilot misses too is left unexplained."
    )
    joined = N_(
        "The true pattern is unknown, and the pilot fit that stands for it ({pilot}) is too unsure "
        "to tell bias from noise, so the two are shown as one."
    )
    return say(separable if is_separable(result) else joined, pilot=pilot_name(result))


def _methods(result: Result) -> Iterator[Method]:
    simulated = N_(
        "The {loss} was divided into its parts (Geman et al., 1992) by refitting to {n} {samples}."
    )
    resampled = N_(
        "The {loss} was divided into its parts (Geman et al., 1992) by refitting to {n} bootstrap "
        "samples (Efron and Tibshirani, 1993) made of {samples}."
    )
    text = say(
        simulated if result.simulated else resampled,
        loss=result.loss_name,
        n=result.ds.sizes["replicate"],
        samples=say(POPULATIONS[result.settings["population"]]),
    )
    yield Method(text, (sources.GEMAN_1992, *(() if result.simulated else (sources.EFRON_1993,))))
    yield Method(_pilot(result))
    if is_beaten(result):
        message = N_(
            "The model was also set against nbboot's Auto on the same held-out rows, which removed "
            "{gain} of its {loss}; the range is a paired 90% interval."
        )
        yield Method(say(message, **_shortfall(result)))
    if "zero_one" in result and is_separable(result):
        text = say("The error rate was divided by the 0-1 decomposition of Domingos (2000).")
        yield Method(text, (sources.DOMINGOS_2000,))


def _summary(result: Result) -> pd.DataFrame:
    table = pd.DataFrame(result.parts, result.ds.indexes["complexity"], schema.PARTS)
    return table.assign(expected_loss=result.parts.sum(axis=1))


def _postscript(result: Result) -> Iterator[Finding]:
    if is_beaten(result) and result.settings["formula"]:
        yield finding(
            "beaten.specified",
            "The model was specified beforehand; as a note, Auto's {kind:quoted} removes "
            "{gain.point} of its {loss}.",
            kind=result.facts["beaten_by"]["kind"],
            **_shortfall(result),
        )


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    if is_beaten(result):
        yield "beaten_by", result.facts["beaten_by"]


def _notes(result: Result) -> Iterator[str]:
    if "share_interval" in result and (share := _shares(result).get("variance")) is not None:
        bounds = result.ds["share_interval"].sel(part="variance").values
        message = N_("The share of variance for {model} is {variance}.")
        variance = Share(share, *np.clip(bounds, [0, share], [share, 1]))
        yield say(message, model=result.model_phrase, variance=variance)
    yield paragraph(_scope(result))
    if result.labels and not result.outcome.judges_labels:
        yield say("The error rate is not split, since this model is judged by its probabilities.")
    yield _pilot(result)
    yield paragraph(_unresolved_at(result, result.shown))


def _parts_table(result: Result) -> Table:
    parts = named_parts(result, result.parts)
    columns = [result.level_title, *map(say, parts), say("Total")]
    rows = [
        [level, *sum_figures(values)]
        for level, *values in zip(result.levels, *parts.values(), strict=True)
    ]
    for place in np.flatnonzero(unresolved(result)):
        rows[place][1] = say("unresolved")
    if "variance_start" in result:
        columns.append(say("Share of variance from the starting weights"))
        start = schema.point_mean(result.ds, result.ds["variance_start"])
        shares = (start / (start + schema.point_mean(result.ds, result.ds["variance_data"]))).values
        rows = [[*row, percent(share)] for row, share in zip(rows, shares, strict=True)]
    caption, shown = say("Parts of the {loss}", loss=result.loss_name), result.shown
    rows = [rows[place] for place in shown]
    return Table(
        caption, columns, rows, list(filter(None, _notes(result))), shown.index(result.focus)
    )


def _scope(result: Result) -> Iterator[str]:
    """What the split is of, and why its total is not the headline."""
    if result.facts["fixed_inputs"]:
        yield say("The inputs were held fixed, and only the targets were drawn again.")
    else:
        yield say("The inputs were drawn afresh for each sample.")
    if not result.simulated and "point_row" not in result.ds:
        yield say("The split is for the points asked for.")
    if has_headline(result) and result.settings["time"]:
        yield say("The split describes the observed period, so its total is no forecast.")
    elif has_headline(result):
        metric = result.outcome.error_metric
        total = result.outcome.as_error(result.parts[result.focus].sum())
        yield say(
            "The parts add up to a {metric} of {total}. The verdict's figure can differ, since it "
            "scores rows that the fit never saw, and pays for any choice of level.",
            metric=in_sentence(metric),
            total=result.estimate(metric).beside(total),
        )


def _section(result: Result) -> Iterator[Block]:
    yield Heading("split", say("Is the error bias, variance or noise?"))
    side_by_side = "split" in result and result.ds.sizes["population"] > 1
    if result.has_choice or not side_by_side:
        yield Plot("split", mail=True)
    if side_by_side:
        yield Plot("populations")
    yield Plot("fits", mail=True)
    yield Folded(say("The parts in figures"), [_parts_table(result)])


TOPIC = Topic(
    kinds=CUBE.kinds,
    question="split",
    title=lambda result: say("Bias and variance in predicting {target}", target=result.target),
    verdict=_verdict,
    postscript=_postscript,
    cautions=_cautions,
    methods=_methods,
    summary=_summary,
    record=_record,
    section=_section,
)
