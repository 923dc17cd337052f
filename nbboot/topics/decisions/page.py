"""The page's section on a classifier's decisions."""

from collections.abc import Iterator, Sequence

import numpy as np

from nbboot.results.numbers import with_interval
from nbboot.topics.decisions.reading import (
    RATE_NAMES,
    Decisions,
    has_decisions,
    rows_text,
    share_figures,
    share_text,
)
from nbboot.topics.protocol import Block, Folded, Heading, Page, Plot, Table, Tile
from nbboot.topics.reading import Result

# More classes than these are folded away, and more columns than these would not fit.
MOST_LISTED, MOST_COLUMNS = 10, 6
_MEANINGS = {
    "sensitivity": "the share of the cases of {label} that the model finds",
    "specificity": "the share of the other cases that it clears",
    "ppv": "how often it is right when it predicts {label}",
    "npv": "how often it is right when it does not",
}
_LACKING = {
    "score": "The model gives scores, not probabilities, so it has no net benefit and no "
    "calibration intercept.",
    "label": "The model gives only labels, so it has no ROC curve, no net benefit and no "
    "calibration intercept.",
}


def _tiles(result: Result) -> Iterator[Tile]:
    if has_decisions(result) and result.outcome.has_threshold:
        for name in ("sensitivity", "specificity"):
            if name in result:
                yield Tile(RATE_NAMES[name], *share_figures(result.once(Decisions).figures(name)))


def _rule(found: Decisions) -> str:
    result = found.result
    if not result.outcome.has_threshold:
        return "The model predicts the likeliest class. Each class is then set against the rest."
    if result.facts["output"] != "probability":
        return f"The model itself decides when to predict the positive class, '{found.labels[1]}'."
    return (
        f"The model predicts the positive class, '{found.labels[1]}', when its probability is "
        f"above {result.settings['threshold']:g}."
    )


def _notes(found: Decisions, names: Sequence[str], label: str) -> list[str]:
    sentences = [f"{RATE_NAMES[name]} is {_MEANINGS[name].format(label=label)}." for name in names]
    if "ppv" in names:
        sentences.append("Predictive values hold only where the classes are as common as here.")
    if any(found.result.ds[name].isnull().any() for name in names):
        sentences.append("A share is undefined when it would be a share of no cases.")
    return [" ".join(sentences)]


def _rates(found: Decisions) -> Table:
    rows = [[title, found.rate_text(name)] for name, title in RATE_NAMES.items()]
    caption = f"Decisions, with {found.result.confidence} intervals"
    notes = _notes(found, list(RATE_NAMES), f"'{found.labels[1]}'")
    return Table(caption, ["Measure", "Share"], rows, notes)


def _by_class(found: Decisions, title: str, names: Sequence[str]) -> Table:
    rows = [
        [found.labels[output], *(found.rate_text(name, output) for name in names)]
        for output in found.shown
    ]
    caption = f"{title}, with {found.result.confidence} intervals"
    columns = ["Class", *(RATE_NAMES[name] for name in names)]
    return Table(caption, columns, rows, _notes(found, names, "a class"))


def _rate_blocks(found: Decisions) -> Sequence[Block]:
    if found.result.outcome.has_threshold:
        return [_rates(found)]
    tables = [
        _by_class(found, "Decisions", ["sensitivity", "specificity"]),
        _by_class(found, "Predictive values", ["ppv", "npv"]),
    ]
    return tables if len(found.labels) <= MOST_LISTED else [Folded("Every class", tables)]


def _confusion(found: Decisions) -> Block:
    bounds = found.figures("confusion")[1:]

    def cell(actual: int, predicted: int) -> str:
        lower, upper = bounds[:, actual, predicted]
        ends = f"{np.floor(lower + 1e-9):,.0f} to {np.ceil(upper - 1e-9):,.0f}"
        return f"{rows_text(found.counts[actual, predicted])} ({ends})"

    labels, places = found.labels, range(len(found.labels))
    shown = [place for place in places if place not in found.result.withheld.decisions]
    note = f"Each cell counts rows, with {found.result.confidence} intervals"
    if not np.allclose(found.counts, found.counts.round()):
        note += "; each count is a mean over the repeats of the folds"
    if len(labels) <= MOST_COLUMNS:
        rows = [[labels[actual], *(cell(actual, k) for k in places)] for actual in shown]
        columns = ["True class", *(f"Predicted {label}" for label in labels)]
        return Table("Confusion matrix", columns, rows, [f"{note}."])
    wrong = np.where(np.eye(len(labels), dtype=bool), 0, found.counts)
    wrong[list(found.result.withheld.decisions)] = 0
    if not wrong.any():
        none = "None of these classes" if len(shown) < len(labels) else "No class"
        return f"{none} was mistaken for another."
    worst = np.argsort(-wrong.ravel(), kind="stable")[: min(MOST_LISTED, np.count_nonzero(wrong))]
    pairs = [divmod(int(place), len(labels)) for place in worst]
    rows = [[labels[actual], labels[k], cell(actual, k)] for actual, k in pairs]
    notes = [f"{note}. The whole confusion matrix is the result's variable 'confusion'."]
    columns = ["True class", "Predicted", "Rows"]
    return Table("The commonest confusions", columns, rows, notes)


_INTERCEPT = (
    "It is 0 when the probabilities are right on average, and above 0 when they are too low."
)


def _intercept(found: Decisions) -> Block:
    def text(output: int) -> str:
        figures = found.figures("calibration_intercept", output)
        return share_text(figures) if np.isnan(figures[0]) else with_interval(*figures)

    if found.result.outcome.has_threshold:
        return f"The calibration intercept is {text(0)}. {_INTERCEPT}"
    rows = [[found.labels[output], text(output)] for output in found.shown]
    caption = f"Calibration intercept, with {found.result.confidence} intervals"
    table = Table(caption, ["Class", "Intercept"], rows, [_INTERCEPT])
    return Folded("The calibration intercept of each class", [table])


def _section(result: Result) -> Iterator[Block]:
    if not has_decisions(result):
        return
    found = result.once(Decisions)
    yield Heading("decisions", "How good are its decisions?")
    yield _rule(found)
    yield from _rate_blocks(found)
    yield _confusion(found)
    yield Plot("roc")
    yield Plot("net_benefit")
    if result.facts["output"] in _LACKING:
        yield _LACKING[result.facts["output"]]
    elif "calibration_intercept" in result:
        yield _intercept(found)


PAGE = Page(_tiles, _section)
