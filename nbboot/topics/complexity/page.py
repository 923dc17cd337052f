"""The page's section on the choice of level."""

from collections.abc import Iterator

import numpy as np

from nbboot.results.numbers import figure, percent, whole_parts
from nbboot.results.wording import in_sentence, listed, name_of, short_name
from nbboot.topics import axes
from nbboot.topics.complexity.standing import picks
from nbboot.topics.complexity.text import agreement
from nbboot.topics.error.reading import has_headline, is_exact, left_out
from nbboot.topics.protocol import Block, Folded, Heading, Page, Plot, Table, Tile
from nbboot.topics.reading import Result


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


def _scores(result: Result) -> Table:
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
    yield Folded("Every score", [_scores(result)])
    if is_main:
        yield Plot("penalty", mail=True)


PAGE = Page(_tiles, _section)
