"""The page's section on what drives the prediction."""

from collections.abc import Iterator

import numpy as np

from nbboot.results.numbers import count, figure, rough, with_interval
from nbboot.results.wording import listed
from nbboot.topics.drivers import text
from nbboot.topics.drivers.ranking import drivers, mattering
from nbboot.topics.privacy.words import too_few
from nbboot.topics.protocol import Block, Folded, Heading, Page, Plot, Table
from nbboot.topics.reading import Result

# A longer table is folded away, and a still longer one is cut.
MOST_OPEN_TERMS, MOST_TERMS = 12, 60
# Past this many log odds, an odds ratio says only "all or nothing".
_MOST_LOG_ODDS = 30
_NOT_IDENTIFIED = (
    "Terms that are not identified are linearly dependent, so many sets of their coefficients "
    "predict alike. Leave out one of their inputs to get the others' coefficients."
)
_NO_BOUND = (
    "Where there is no bound, the rows fit about as well with any value, as they do once the "
    "terms together separate the classes."
)
_NO_CAUSE = (
    "None of this shows cause. It says what the model uses to predict, not what would happen if "
    "someone changed an input."
)


def _open_ended(estimate: float, lower: float, upper: float, floor: float = -np.inf) -> str:
    """'3.5 (at least 2.9)', or the bound alone where there is no finite estimate."""
    bound = "no bound"
    if lower > floor or upper < np.inf:
        bound = f"at least {rough(lower)}" if lower > floor else f"at most {rough(upper)}"
    return f"{rough(estimate)} ({bound})" if floor < estimate < np.inf else bound


def _coefficient(figures: np.ndarray) -> str:
    return _open_ended(*figures) if np.isinf(figures).any() else with_interval(*figures)


def _odds_ratio(figures: np.ndarray) -> str:
    if np.isinf(figures).any():
        ratios = np.exp(np.where(np.isinf(figures), figures, figures.clip(-700, 700)))
        return _open_ended(ratios[0], ratios[1], ratios[2], floor=0)
    ratios = np.exp(np.where(abs(figures) > _MOST_LOG_ODDS, np.copysign(np.inf, figures), figures))
    if not 0 < ratios[0] < np.inf:
        return "n/a"
    if ratios[2] < 3 * ratios[1]:
        return with_interval(*ratios)
    return "{} ({} to {})".format(*(figure(ratio, digits=2) for ratio in ratios))


def _meaning(result: Result) -> str:
    about, labels = result.facts["coefficients"], result.facts["labels"]
    what = result.subject
    if about["log_odds"]:
        label = f"'{labels[1]}'" if len(labels) == 2 else "the class in brackets"
        what = f"the log odds of {label} against '{labels[0]}'"
    note = f"Each is the change in {what} for one unit more of an input, with the others fixed."
    if any(item["date"] for item in result.facts["inputs"]):
        note += " A date's unit is a day."
    if references := [f"'{label}' for '{name}'" for name, label in about["references"].items()]:
        note += f" Categories are set against {listed(references, most=MOST_OPEN_TERMS)}."
    return note


def _intervals(result: Result, some_marked: bool) -> str:
    sentences = []
    if result.facts["coefficients"]["shrunk"]:
        sentences.append(
            "The penalty has shrunk the estimates toward zero, so they understate the effects."
        )
        if result.ds["coefficient_for_truth"].any():
            sentences.append("The intervals are stretched to allow for that.")
    if some_marked:
        sentences.append(
            "Where a term has a star, the rows support no fit without a penalty, so its interval "
            "only shows how much the shrunken estimate varies."
        )
    if result.settings["groups"] or result.settings["time"]:
        unit = "groups" if result.settings["groups"] else "stretches of time"
        sentences.append(f"The intervals come from leaving out whole {unit}.")
    return " ".join(sentences)


def _coefficients(result: Result) -> Table | None:
    ds, log_odds = result.ds, result.facts["coefficients"]["log_odds"]
    bounds = ds["coefficient_interval"].transpose("coefficient_term", "bound").values
    figures = np.column_stack([ds["coefficient"].values, bounds])
    terms, for_truth = result.names("coefficient_term"), ds["coefficient_for_truth"].values
    common = (ds["coefficient_rows"].values > 0) | result.show_rows
    known = ~np.isnan(figures).all(axis=1)
    dependent = ds.get("coefficient_dependent", ds["coefficient_for_truth"] & False).values
    shown, rows = np.flatnonzero(common & known), []
    for place in shown[:MOST_TERMS]:
        name = terms[place] if for_truth[place] else f"{terms[place]} *"
        rows.append([name, "not identified" if dependent[place] else _coefficient(figures[place])])
        if log_odds:
            is_intercept = place % (len(terms) // (len(result.facts["labels"]) - 1)) == 0
            rows[-1].append("" if is_intercept or dependent[place] else _odds_ratio(figures[place]))
    left_off = [
        f"{count(number, 'term')} {why}"
        for number, why in (
            ((~common).sum(), f"resting on, or set against, {too_few(result)}"),
            ((common & ~known).sum(), "that other terms fully explain"),
            (len(shown) - len(rows), "for want of room"),
        )
        if number
    ]
    notes = [
        _meaning(result),
        _intervals(result, not for_truth[shown[:MOST_TERMS]].all()),
        _NOT_IDENTIFIED if dependent[shown[:MOST_TERMS]].any() else "",
        _NO_BOUND if np.isinf(bounds[shown]).all(axis=1)[~dependent[shown]].any() else "",
        f"Left off: {listed(left_off)}." if left_off else "",
    ]
    columns = ["Term", "Coefficient", *(["Odds ratio"] if log_odds else [])]
    caption = f"Coefficients, with {result.confidence} intervals"
    return Table(caption, columns, rows, notes) if rows else None


def _section(result: Result) -> Iterator[Block]:
    if not drivers(result):
        return
    yield Heading("drivers", "What drives it?")
    yield f"{text.finding(result)} {text.unmeasured(result)}".strip()
    if len(drivers(result)) > 1:
        yield Plot("importance")
    yield text.stand_ins(result)
    if mattering(result):
        yield Plot("effects")
    if "coefficient" in result and (table := _coefficients(result)):
        yield text.separation(result)
        yield table if len(table.rows) <= MOST_OPEN_TERMS else Folded("The coefficients", [table])
    yield _NO_CAUSE


PAGE = Page(section=_section)
