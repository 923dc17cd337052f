"""How complex should the model be?"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nbboot.present import axes
from nbboot.present.readings import (
    as_good,
    cross_validation,
    has_headline,
    has_signal,
    held_out_losses,
    left_out,
    picks,
)
from nbboot.present.result import Result
from nbboot.present.topic import Block, Folded, Heading, Judgement, Method, Plot, Table, Topic
from nbboot.results.contents.model import COMPLEXITY
from nbboot.words.language import N_
from nbboot.words.messages import Finding, finding, finding_n, paragraph, say, say_n
from nbboot.words.names import AUTO_KINDS, in_sentence, name_of, short_name
from nbboot.words.numbers import figure, percent, whole_parts

MOST_NAMED = 3
# Under this training Brier score the classes are separated, and a weaker penalty only shouts.
SEPARATED = 0.01
_ABBREVIATED = ("cv", "loo", "regularized", "mdl")


def _matters(result: Result) -> bool:
    return result.has_choice and not result.facts["alike_levels"]


def _line_would_do(result: Result) -> bool:
    """In place of another of `Auto`'s kinds. If it is tried, the line comes first."""
    has_line = result.family == "Auto" and result.levels[0] == "linear"
    return has_line and result.focus > 0 and bool(as_good(result)[0])


def _rivals(result: Result) -> Iterator[Finding]:
    good = np.flatnonzero(as_good(result)).tolist()
    others = [place for place in result.ranking if place in good and place != result.focus]
    if _line_would_do(result):
        others = [0, *(place for place in others if place)]
    if len(good) == len(result.levels) > 2:
        yield finding("rivals.all", "Every other level tried does about as well.")
    elif others:
        named = good if result.is_range(good) else sorted(others[:MOST_NAMED])
        levels = result.level_phrase(*named, joint="or")
        yield finding("rivals", "You would do about as well with {levels}.", levels=levels)


def _choice(result: Result) -> Finding:
    model, level = result.model_phrase, result.levels[result.focus]
    if result.facts["alike_levels"]:
        message = N_("All {n} levels of {family} predict the same, so the choice does not matter.")
        return finding("choice.alike", message, n=len(result.levels), family=result.family)
    says_line = has_headline(result) and _line_would_do(result)  # a selection names its rivals
    if result.family != "Auto" or level != "average":
        message = N_("The choice fell on {model}.")
        if says_line:
            message = N_("The choice fell on {model}, though a straight line does about as well.")
    elif says_line:
        message = N_(
            "The choice fell on an average of models, though a straight line does about as well."
        )
    else:
        message = N_("The choice fell on an average of several kinds of model.")
    return finding("choice", message, model=model, level=level)


def _unjudged(result: Result) -> Judgement | None:
    """A selection has no honest error, and none for using no model."""
    if has_headline(result):
        return None
    flatters = N_("A choice of level is no test of the model: a winner's own score flatters it.")
    alone = N_("This score was not set against using no model.")
    reason = finding("reason.selection", flatters if _matters(result) else alone)
    step = finding("next.validate", "Next, run validate, which gives the error on new data.")
    return Judgement("unproven", reason, step)


def _own_score(result: Result) -> Finding:
    return finding(
        "score",
        "The cross-validated {metric} of {model} for {target:quoted} is about {error:rough}.",
        metric=in_sentence(result.outcome.error_metric),
        model=result.model_phrase,
        target=result.target,
        error=result.outcome.as_error(held_out_losses(result)[result.focus]),
    )


def _verdict(result: Result) -> Iterator[Finding | list[Finding]]:
    is_main = not has_headline(result)
    if result.has_choice:
        yield [_choice(result), *(_rivals(result) if is_main and _matters(result) else ())]
    if is_main:
        yield _own_score(result)
    if "test_error" in result:
        yield finding_n(
            "holdout",
            "Scored once on {n} held-out row, its {metric} was {error:rough}.",
            "Scored once on {n} held-out rows, its {metric} was {error:rough}.",
            n=int(result.ds["is_test"].sum()),
            metric=in_sentence(result.outcome.error_metric),
            error=result.outcome.as_error(float(result.ds["test_error"])),
        )


def _cautions(result: Result) -> Iterator[Finding]:
    edge = result.facts["grid_edge"]
    if not edge or not result.ordered or result.facts["alike_levels"]:
        return
    if as_good(result)[-2 if edge == "complex" else 1]:  # the curve is flat there
        return
    fit = float(result.ds["score"].reindex(criterion=["train"]).min())
    separated = math.isfinite(result.outcome.largest_loss) and fit < SEPARATED
    if edge == "simple" and has_signal(result):  # or else still simpler is no model at all
        yield finding(
            "grid_edge.simple",
            "The best score came from the simplest level tried, so a simpler model may do better "
            "still. Extend the complexity grid that way and run again.",
        )
    elif edge == "complex" and not separated:
        yield finding(
            "grid_edge.complex",
            "The best score came from the most complex level tried, so a more complex model may do "
            "better still. Extend the complexity grid that way and run again.",
        )


def _methods(result: Result) -> Iterator[Method]:
    scheme = cross_validation(result, result.settings["repeats"])
    if _matters(result):
        message = N_("The final choice ({level}) was made on the {loss} in {scheme}.")
        yield Method(
            say(message, level=result.level_phrase(), loss=result.loss_name, scheme=scheme)
        )
        if result.ordered:
            yield Method(say("Of levels that scored about equally, the simpler was taken."))
        elif result.presumes_average:
            yield Method(say("The average stood unless a simpler kind was clearly as good."))
    elif not has_headline(result):
        yield Method(say("It was scored by {scheme}.", scheme=scheme))


def _summary(result: Result) -> pd.DataFrame:
    ds = result.ds
    table = ds["score"].transpose("complexity", "criterion").to_pandas().rename_axis(columns=None)
    extras = {
        name: ds[name].values for name in ("win_share", "posterior", "tied") if name in result
    }
    return table.assign(**extras, chosen=(ds["complexity"] == ds["chosen"]).values)


def _record(result: Result) -> list[tuple[str, Any]]:
    chosen = result.ds["chosen"].item()
    name = result.levels[result.focus] if isinstance(chosen, str) else chosen
    return [("model", result.family), ("chosen", name)]


def _score_column(values: np.ndarray) -> list[str]:
    """Enough digits to tell the best few apart."""
    best, gap = np.unique(values[np.isfinite(values)])[:4], 0.0
    if len(best) > 1:
        gap = np.clip(np.ptp(best) / 4, 3e-3 * abs(best[0]), abs(best[0]) / 10 or np.inf)
    return [figure(v, gap) if gap and abs(v - best[0]) < 1e3 * gap else figure(v) for v in values]


def _percents(shares: np.ndarray) -> list[str]:
    """In whole percent that add up to 100."""
    steps = whole_parts(np.nan_to_num(shares).tolist(), 0.01)
    return [percent(value) for value in np.where(np.isnan(shares), np.nan, steps) / 100]


def _scores_table(result: Result) -> Table:
    ds, criteria = result.ds, result.names("criterion")
    columns = {short_name(c): _score_column(ds["score"].sel(criterion=c).values) for c in criteria}
    for variable, title in (("posterior", say("Posterior")), ("win_share", say("Wins"))):
        if variable in result:
            columns[title] = _percents(ds[variable].values)
    key = "; ".join(f"{short_name(c)}: {in_sentence(c)}" for c in _ABBREVIATED if c in criteria)
    picked = "; ".join(f"{name_of(r)}: {result.levels[p]}" for r, p in picks(result).items())
    notes = [
        paragraph(_steadiness(result) if _matters(result) else ()),
        say("{key}. Wins is the share of resamples that choose the level.", key=key),
        say("Each rule's pick. {picks}.", picks=picked),
        *left_out(result, ["loo", "aic", "bic", "regularized", "mdl", "bayes"]),
    ]
    caption = say("Scores, from the {loss}; lower is better.", loss=result.loss_name)
    rows = list(zip(result.levels, *columns.values(), strict=True))
    return Table(
        paragraph([caption, axes.ranked_note(result).strip()]),
        [result.level_title, *columns],
        [rows[place] for place in result.shown],
        list(filter(None, notes)),
        marked=result.shown.index(result.focus),
    )


def _steadiness(result: Result) -> Iterator[str]:
    if len(made := list(picks(result).values())) > 1:
        yield say_n(
            "Of {rules} common rules for choosing, {n} picks {level}.",
            "Of {rules} common rules for choosing, {n} pick {level}.",
            n=made.count(result.focus),
            rules=len(made),
            level=result.level_phrase(),
        )
    if "win_share" in result:
        wins = _percents(result.ds["win_share"].values)[result.focus]
        message = N_("When the rows are resampled, {level} wins {share} of the time.")
        yield say(message, level=result.level_phrase(), share=wins)


def _section(result: Result) -> Iterator[Block]:
    is_main = not has_headline(result)
    if not (result.has_choice or is_main):
        return
    how_complex, which = say("How complex should it be?"), say("Which model should it be?")
    yield Heading("complexity", how_complex if result.ordered else which)
    if result.family == "Auto" and (level := result.levels[result.focus]) in AUTO_KINDS:
        message = N_("The model {name:quoted} is {description}.")
        yield say(message, name=level, description=say(AUTO_KINDS[level]))
    if _matters(result) and not is_main:  # or else the verdict has them
        yield from _rivals(result)
    yield Plot("complexity", mail=True)
    if not result.facts["alike_levels"]:
        yield Plot("criteria", mail=is_main)
    yield Folded(say("Every score"), [_scores_table(result)])
    if is_main:
        yield Plot("penalty", mail=True)


TOPIC = Topic(
    kinds=COMPLEXITY.kinds,
    title=lambda result: say("Choosing a model for {target}", target=result.target),
    decision=_unjudged,
    verdict=_verdict,
    cautions=_cautions,
    methods=_methods,
    summary=_summary,
    record=_record,
    section=_section,
)
