"""Where along the inputs the model does worst."""

from collections.abc import Callable
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from nbboot.results.numbers import rough
from nbboot.results.wording import in_sentence, metric_text
from nbboot.topics.error.reading import has_open_top
from nbboot.topics.privacy import rows
from nbboot.topics.reading import Result
from nbboot.topics.trust.pooling import shown_bins

MOST_INPUTS = 3


def bins(result: Result, place: int) -> pd.DataFrame:
    """One input's bins: edges, rows, and the error in the reader's units with its interval."""
    table = result.once(_binned)(place)[0]
    about, errors = result.facts["inputs"][place], ["error", "lower", "upper"]
    table = table.assign(**{name: result.outcome.as_error(table[name]) for name in errors})
    return table.assign(where=[_where(about, *edges) for edges in table[["start", "end"]].values])


def _binned(result: Result) -> Callable[[int], tuple[pd.DataFrame, np.ndarray]]:
    scored = result.once(rows.training).take(result.once(rows.scored))
    return cache(lambda place: shown_bins(result, place, scored.x[:, place], scored.people))


def _where(about: dict[str, object], start: float, end: float) -> str:
    categories = about["categories"]
    if np.isnan(start):
        return "empty"
    if isinstance(categories, list):
        return str(categories[int(start)])
    finite = [edge for edge in (start, end) if np.isfinite(edge)]
    if about["date"]:
        ends = [str(np.datetime64(int(np.floor(day)), "D")) for day in finite]
        below, above = "before {}", "{} and later"
    else:
        ends, below, above = [f"{edge:.12g}" for edge in finite], "under {}", "{} and over"
    if len(ends) == 1:
        return (above if np.isfinite(start) else below).format(*ends)
    return " to ".join(dict.fromkeys(ends)) or "any value"


def overall(result: Result, table: pd.DataFrame) -> float:
    """The error over all of an input's bins."""
    loss = np.average(result.outcome.as_loss(table["error"]), weights=table["rows"])
    return float(result.outcome.as_error(loss))


def ranked_inputs(result: Result) -> list[int]:
    """Places of the few inputs to show; first, the one whose worst bin is most surely bad."""
    return result.once(_ranked) if "local_error" in result and rows.knows_rows(result) else []


def _ranked(result: Result) -> list[int]:
    """An input is passed over if its bins, less other figures on the page, single people out."""
    worst = result.ds["local_interval"].sel(bound="lower").fillna(-1).max("bin").values
    used = ((result.ds["local_rows"] > 0) & np.isfinite(result.ds["local_error"])).sum("bin").values
    scored, binned = result.once(rows.scored), result.once(_binned)
    people, places, shown = result.once(rows.training).people.take(scored), [], []
    if "row_shown" in result.ds:
        shown.append(result.ds["row_shown"].values[result.ds["row_trains"].values][scored])
    elif result.settings["by"] and "subgroup_rows" in result.ds and not result.show_rows:
        used = used * (result.ds["input"].values != result.settings["by"])
    for place in sorted(np.flatnonzero(used).tolist(), key=lambda at: (used[at] < 2, -worst[at])):
        table, parts = binned(place)
        if len(table) >= min(used[place], 2) and not any(
            people.told_apart(parts, o) for o in shown
        ):
            places.append(place)
            shown.append(parts)
        if len(places) == MOST_INPUTS:
            break
    return places


def stands_out(result: Result, table: pd.DataFrame, row: Any) -> bool:
    """Whether this one of an input's bins is clearly worse than its others."""
    error, lower = table.loc[row, ["error", "lower"]]
    return _lower_of_the_worst(result, error, lower) > overall(result, table.drop(index=row))


def error_text(result: Result, error: float, lower: float, upper: float) -> str:
    """A long tail that leaves the whole error without a top leaves none for a part of the rows."""
    top = np.inf if has_open_top(result) else upper
    return metric_text(result.outcome.error_metric, error, lower, top)


def worst_region(result: Result) -> str:
    places = ranked_inputs(result)
    clear = [place for place in places if _has_bad_bin(result, bins(result, place))]
    places = clear or places
    table = bins(result, places[0]).sort_values("error", kind="stable")
    if len(table) < 2:
        return "There are too few rows to tell one range of an input from another."
    worst, elsewhere = table.iloc[-1], overall(result, table.iloc[:-1])
    if not stands_out(result, table, worst.name):
        return "No range of an input stands out as clearly worse than the rest."
    name = result.facts["inputs"][places[0]]["name"]
    error = error_text(result, *worst[["error", "lower", "upper"]])
    return (
        f"The model does worst where '{name}' is {worst['where']}: the "
        f"{in_sentence(result.outcome.error_metric)} there is {error}, against "
        f"{rough(elsewhere)} elsewhere."
    )


def _has_bad_bin(result: Result, table: pd.DataFrame) -> bool:
    return len(table) > 1 and stands_out(result, table, table["error"].idxmax())


def _lower_of_the_worst(result: Result, error: float, lower: float) -> float:
    """A bin's lower bound, stretched on the log scale because it was picked from many."""
    tail = (1 - result.settings["confidence"]) / 2
    bins_seen = int((result.ds["local_rows"] > 0).sum())
    stretch = NormalDist().inv_cdf(tail / bins_seen) / NormalDist().inv_cdf(tail)
    return float(error * (lower / error) ** stretch) if error > 0 else 0.0
