"""How complex should the model be?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nbboot.present import axes
from nbboot.present.readings import (
    PROMISING,
    as_good,
    cross_validation,
    has_headline,
    has_signal,
    held_out_losses,
    is_beaten,
    is_exact,
    left_out,
    open_end,
    picks,
)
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
from nbboot.results.caution import Severity
from nbboot.results.contents.model import COMPLEXITY
from nbboot.words.names import AUTO_KINDS, in_sentence, listed, name_of, short_name
from nbboot.words.numbers import count, figure, percent, rough, whole_parts

MOST_NAMED = 3


def _winner(result: Result) -> str:
    label = result.levels[result.focus]
    if result.family == "Auto" and label in AUTO_KINDS:
        return f"{result.model_phrase} ({AUTO_KINDS[label]})"
    return result.model_phrase


def _next_best(result: Result) -> str:
    losses = held_out_losses(result)
    others = [place for place in result.ranking if place != result.focus]
    if not np.isfinite(losses[others[0]]):
        return "Every other level failed."
    own, second = losses[result.focus], losses[others[0]]
    margin = float(result.ds["cv_se"].values[result.focus]) if "cv_se" in result else 0.0
    if result.ordered and second > own + margin:
        return "No other level tried does as well."
    text = f"The runner-up is {result.level_phrase(others[0])}"
    if not 0 < second < 2 * own:
        return f"{text}, far behind."
    return f"{text}, whose {result.outcome.loss_name} is {percent(second / own - 1)} higher."


def _rivals(result: Result) -> str:
    good = np.flatnonzero(as_good(result)).tolist()
    others = [place for place in (good if result.ordered else result.ranking) if place in good]
    others = [place for place in others if place != result.focus]
    if not others:
        return _next_best(result)
    if result.ordered and len(good) == len(result.levels) > 2:
        return "Every other level tried does about as well."
    if result.is_range(good):
        return f"Anything from {result.level_phrase(*good, joint='or')} does about as well."
    if len(others) <= MOST_NAMED:
        return f"You would do about as well with {result.level_phrase(*others, joint='or')}."
    closest = result.level_phrase(next(place for place in result.ranking if place in others))
    return f"Of the others tried, {len(others)} do about as well; the best of them is {closest}."


def choice(result: Result) -> str:
    if not result.has_choice:
        return "" if has_headline(result) else f"{result.family} has no level to choose."
    if result.facts["alike_levels"]:
        return (
            f"All {len(result.levels)} levels of {result.family} predict the same, so the choice "
            f"of {result.level_name} makes no difference here."
        )
    if is_beaten(result):  # the advice is then the better model
        return f"Of the levels tried, the choice fell on {_winner(result)}."
    useless = not has_signal(result) and float(result.ds["improvement"]) <= PROMISING
    advice = "If a model is needed all the same, use" if useless else "Use"
    return f"{advice} {_winner(result)}. {_rivals(result)}"


def _selection_error(result: Result) -> str:
    loss = result.ds["score"].sel(criterion="cv").values[result.focus]
    text = (
        f"Its cross-validated {in_sentence(result.outcome.error_metric)} for {result.subject} "
        f"is about {rough(result.outcome.as_error(loss))}."
    )
    if result.has_choice and not result.facts["alike_levels"]:
        text += " A winner's own score flatters it; validate gives the error to expect on new data."
    return text


def holdout(result: Result) -> str:
    if "test_error" not in result:
        return ""
    error = rough(result.outcome.as_error(float(result.ds["test_error"])))
    rows = count(result.ds["is_test"].sum(), "held-out row")
    return f"Scored once on {rows}, its {in_sentence(result.outcome.error_metric)} was {error}."


def agreement(result: Result) -> str:
    made = list(picks(result).values())
    votes = made.count(result.focus)
    verb = "picks" if votes < 2 else "pick"
    rules = f"{count(len(made), 'common rule')} for choosing, such as the lowest held-out error"
    return f"Of {rules}, {votes or 'none'} {verb} {result.level_phrase()}."


def _grid_edge(result: Result) -> str:
    edge = open_end(result)
    if not edge:
        return ""
    end, beyond = ("simplest", "simpler") if edge == "simple" else ("most complex", "more complex")
    return (
        f"The best score came from the {end} level tried, so a {beyond} model may do better "
        "still. Extend the complexity grid that way and run again."
    )


def _how_chosen(result: Result) -> str:
    scheme = cross_validation(result, result.settings["repeats"])
    if not result.has_choice:
        return "" if has_headline(result) else f"It was scored by {scheme}."
    if result.facts["alike_levels"]:
        return f"All levels gave the same predictions in {scheme}."
    text = f"The final choice ({result.level_phrase()}) was made on the {result.outcome.loss_name}"
    ties = " Of levels that scored about equally, the simpler was taken." if result.ordered else ""
    return f"{text} in {scheme}.{ties}"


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


def _record(result: Result) -> list[tuple[str, Any]]:
    chosen = result.ds["chosen"].item()
    name = result.levels[result.focus] if isinstance(chosen, str) else chosen
    return [("model", result.family), ("chosen", name)]


def _score_column(values: np.ndarray) -> list[str]:
    """Enough digits to tell the best few apart."""
    best = np.unique(values[np.isfinite(values)])[:4]
    gap = (
        np.clip(np.ptp(best) / 4, 3e-3 * abs(best[0]), abs(best[0]) / 10 or np.inf)
        if len(best) > 1
        else 0.0
    )
    return [figure(v, gap) if gap and abs(v - best[0]) < 1e3 * gap else figure(v) for v in values]


def _percents(shares: np.ndarray) -> list[str]:
    """In whole percent that add up to 100."""
    steps = whole_parts(np.nan_to_num(shares).tolist(), 0.01)
    return [percent(value) for value in np.where(np.isnan(shares), np.nan, steps) / 100]


def _scores_page(result: Result) -> Table:
    ds = result.ds
    columns = {
        short_name(c): _score_column(ds["score"].sel(criterion=c).values)
        for c in result.names("criterion")
    }
    for variable, title in (("posterior", "Posterior"), ("win_share", "Wins")):
        if variable in result:
            columns[title] = _percents(ds[variable].values)
    picked = "; ".join(f"{name_of(r)}: {result.levels[p]}" for r, p in picks(result).items())
    criteria = ["loo", "aic", "bic", "regularized", "mdl", "bayes"]
    key = [
        f"{short_name(c)} is {in_sentence(c)}"
        for c in ("cv", "loo", "regularized", "mdl")
        if c in result.names("criterion")
    ]
    notes = [
        f"{listed(key)}. Wins is the share of resamples that choose the level.",
        f"Each rule's pick. {picked}.",
        *left_out(result, criteria),
    ]
    caption = f"Scores, from the {result.outcome.loss_name}; lower is better"
    rows = list(zip(result.levels, *columns.values(), strict=True))
    return Table(
        f"{caption}.{axes.ranked_note(result)}",
        [result.level_name, *columns],
        [rows[place] for place in result.shown],
        notes,
        marked=result.shown.index(result.focus),
    )


def _matters(result: Result) -> bool:
    return result.has_choice and not result.facts["alike_levels"]


def _tiles(result: Result) -> Iterator[Tile]:
    if has_headline(result) and _matters(result) and not is_exact(result):
        tried = f"of {len(result.levels)} tried"
        yield Tile(f"Chosen {result.level_name}", result.levels[result.focus], tried)


def _steadiness(result: Result) -> str:
    sentences = [agreement(result)] if len(picks(result)) > 1 else []
    if "win_share" in result:
        wins = _percents(result.ds["win_share"].values)[result.focus]
        sentences.append(
            f"When the rows are resampled, {result.level_phrase()} wins {wins} of the time."
        )
    return " ".join(sentences)


def _section(result: Result) -> Iterator[Block]:
    is_main = not has_headline(result)
    if not (result.has_choice or is_main):
        return
    question = "How complex should it be?" if result.ordered else "Which model should it be?"
    yield Heading("complexity", question)
    if _matters(result):
        yield _steadiness(result)
    yield Plot("complexity", mail=True)
    if not result.facts["alike_levels"]:
        yield Plot("criteria", mail=is_main)
    yield Folded("Every score", [_scores_page(result)])
    if is_main:
        yield Plot("penalty", mail=True)


TOPIC = Topic(
    kinds=COMPLEXITY.kinds,
    title=lambda result: f"Choosing a model for {result.target}",
    verdict=_verdict,
    doubts=(Doubt("grid_edge", Severity.IMPROVABLE, _grid_edge),),
    methods=lambda result: [Method(_how_chosen(result))],
    summary=_scores,
    record=_record,
    tiles=_tiles,
    section=_section,
)
