"""Which level to use, in plain sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from nbboot.results.caution import Severity
from nbboot.results.numbers import count, rough
from nbboot.results.wording import in_sentence
from nbboot.topics.error.reading import PROMISING, has_headline, has_signal
from nbboot.topics.protocol import Doubt, Method, Text
from nbboot.topics.reading import Result
from nbboot.topics.run.text import cross_validation


def choice(result: Result) -> str:
    if not result.has_choice:
        return "" if result.kind == "validation" else f"{result.family} has no level to choose."
    useless = not has_signal(result) and float(result.ds["improvement"]) <= PROMISING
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
        f"Its cross-validated {in_sentence(result.outcome.error_metric)} for {result.subject} "
        f"is about {rough(result.outcome.as_error(loss))}."
    )
    if result.has_choice:
        text += " A winner's own score flatters it; validate gives the error to expect on new data."
    return text


def holdout(result: Result) -> str:
    if "test_error" not in result:
        return ""
    error = rough(result.outcome.as_error(float(result.ds["test_error"])))
    rows = count(result.ds["is_test"].sum(), "held-out row")
    return f"Scored once on {rows}, its {in_sentence(result.outcome.error_metric)} was {error}."


def agreement(result: Result) -> str:
    picks = [result.place_of(level) for level in result.ds["choice"].values]
    made = [pick for pick in picks if pick is not None]
    votes = made.count(result.focus)
    verb = "picks" if votes < 2 else "pick"
    return f"Of {len(made)} rules, {votes or 'none'} {verb} {result.level_phrase()}."


def _grid_edge(result: Result) -> str:
    edge = result.facts["grid_edge"]
    if not edge:
        return ""
    end, beyond = ("simplest", "simpler") if edge == "simple" else ("most complex", "more complex")
    return (
        f"The best score came from the {end} level tried, so a {beyond} model may do better "
        "still. Extend the complexity grid that way and run again."
    )


def _how_chosen(result: Result) -> str:
    if not result.has_choice:
        return f"It was scored by {cross_validation(result)}." if result.kind == "selection" else ""
    return (
        f"The level ({result.level_phrase()}) was chosen on the {result.outcome.loss_name} in "
        f"{cross_validation(result)}, preferring the simpler of levels that scored about equally."
    )


def _scores(result: Result) -> pd.DataFrame:
    ds = result.ds
    table = ds["score"].transpose("complexity", "criterion").to_pandas().rename_axis(columns=None)
    extras = {
        name: ds[name].values for name in ("win_share", "posterior", "tied") if name in result
    }
    return table.assign(**extras, chosen=(ds["complexity"] == ds["chosen"]).values)


def _verdict(result: Result) -> Iterator[str]:
    yield choice(result)
    if not has_headline(result):
        yield _selection_error(result)
    yield holdout(result)


TEXT = Text(
    title=lambda result: f"Choosing a model for {result.target}",
    verdict=_verdict,
    doubts=(Doubt("grid_edge", Severity.IMPROVABLE, _grid_edge),),
    methods=lambda result: [Method(_how_chosen(result))],
    summary=_scores,
    record=lambda result: [("model", result.family), ("chosen", result.ds["chosen"].item())],
)
