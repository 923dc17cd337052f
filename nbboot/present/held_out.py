"""Predicted against measured, and the misses, on rows that the model had not seen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.controls import Tab, fixed
from nbboot.charts.figure import Figure
from nbboot.charts.marks import SHAPE, TIP, Spec, at, layer, on_screen
from nbboot.outcomes.words import NUMBER_WORDS, Words
from nbboot.present.pickers import ERROR_TAB
from nbboot.present.privacy import everyone, row_weights
from nbboot.present.result import Result
from nbboot.present.topic import Block, Chart, Plot, Topic
from nbboot.results.people import People, averaging, fences
from nbboot.words.messages import Finding, finding, paragraph, say, say_n
from nbboot.words.numbers import position

MOST_STRETCHES, MOST_ROWS = 12, 1_000
STRETCH_ROWS = 8  # where there are enough; a mean of fewer is mostly chance
# Counts are overdispersed at this many times Poisson's variance, and standard errors above it.
DISPERSED, SURELY = 1.5, 3


@dataclass(frozen=True, eq=False)
class Pairs:
    """What is drawn: single rows, or means with the `spread` of the misses around them."""

    predicted: np.ndarray
    measured: np.ndarray
    spread: np.ndarray | None = None
    least: float = -np.inf  # that either can be

    @classmethod
    def of_rows(cls, predicted: np.ndarray, measured: np.ndarray) -> "Pairs":
        kept = np.random.default_rng(0).permutation(len(measured))[:MOST_ROWS]
        return cls(predicted[kept], measured[kept])

    @classmethod
    def of_people(
        cls,
        predicted: np.ndarray,
        measured: np.ndarray,
        people: People,
        counts: np.ndarray | None = None,
    ) -> "Pairs":
        """Means over stretches of the prediction. A lone far value, which a mean of five would
        betray, is first pulled in."""
        stretch, limits = stretches_of(predicted, people, counts), fences(measured, 1.0, people)
        room = [*limits, *fences(predicted, 1.0, people)]  # on new rows, all may be far off
        predicted, measured = predicted.clip(min(room), max(room)), measured.clip(*limits)
        weights, miss = averaging(stretch, counts), measured - predicted
        # Not from squares: set against the error along an input, they would give single rows'.
        spread = (np.abs(miss[:, None] - miss @ weights) * weights).sum(axis=0) * np.sqrt(np.pi / 2)
        centres = predicted @ weights
        # A prediction that many rows share may be a copy of one neighbour's target.
        for place in np.flatnonzero(spread):
            if len(np.unique(predicted[stretch == place])) < people.least:
                step = marks.round_step(spread[place] / 2)
                centres[place] = step * round(centres[place] / step)
        return cls(centres, measured @ weights, spread)

    def __len__(self) -> int:
        return len(self.measured)


def stretches_of(
    predicted: np.ndarray, people: People, counts: np.ndarray | None = None
) -> np.ndarray:
    """Each row's stretch. None is left out, since the whole less the others would describe it.

    There are fewer, down to one, where a row would outweigh the rest of its stretch.
    """
    for count in range(np.clip(len(predicted) // STRETCH_ROWS, 3, MOST_STRETCHES), 0, -1):
        edges = np.quantile(predicted, np.arange(1, count) / count)
        stretch = people.joined(np.searchsorted(edges, predicted))
        if not (averaging(stretch, counts) > 0.5).any():
            break
    return stretch


def _dots(pairs: Pairs, heights: np.ndarray, x: Spec, y: Spec) -> tuple[pd.DataFrame, list[Spec]]:
    across, up = x["scale"]["domain"], y["scale"]["domain"]
    table = pd.DataFrame({"x": on_screen(pairs.predicted, across), "y": on_screen(heights, up)})
    beyond = [pairs.predicted < across[0], pairs.predicted > across[1]]
    table["shape"] = np.select(
        beyond, ["triangle-left", "triangle-right"], marks.edge_shapes(heights, up)
    )
    table["off"] = table["shape"] != "circle"
    table["tip"] = [
        say("Predicted {x}, measured {y}", x=position(one, across), y=position(other, across))
        for one, other in zip(pairs.predicted, pairs.measured, strict=True)
    ]
    dot, bars = marks.dot(30, color=theme.ACCENT, opacity=0.6), []
    if pairs.spread is not None:
        table["lower"] = on_screen(heights - pairs.spread, up)
        table["upper"] = on_screen(heights + pairs.spread, up)
        bar = {"type": "rule", "color": theme.ACCENT, "strokeWidth": 5, "opacity": 0.3}
        dot, bars = marks.dot(70, color=theme.ACCENT), [layer(bar, x=x, **marks.interval(y))]
    return table, [*bars, layer(dot, x=x, y=y, shape=SHAPE, tooltip=TIP)]


def _ends(pairs: Pairs, heights: np.ndarray, others: np.ndarray) -> tuple[float, float]:
    """Room for the `heights` with their bars, and for the `others`, unless they are wild rows."""
    spread, room = (0, np.ptp(pairs.measured)) if pairs.spread is None else (pairs.spread, np.inf)
    near = others.clip(heights.min() - room, heights.max() + room)
    return marks.round_ends([*(heights - spread), *(heights + spread), *near], 0.02)


def _predicted_axis(pairs: Pairs, target: str, words: Words) -> Spec:
    title = say(words.predicted, target=marks.label(target, 28))
    low, high = _ends(pairs, pairs.measured, pairs.predicted)
    return marks.number("x", title, (max(low, pairs.least), high))


def _caption(pairs: Pairs, reading: str, table: pd.DataFrame) -> str:
    if pairs.spread is None:
        dots = say_n("The dot is {n} row.", "The dots are {n} of the rows.", n=len(pairs))
    else:
        dots = say("Each dot averages several rows, and its bar holds about two in three of them.")
    return paragraph([reading, dots]) + marks.off_scale_note(table)


def against_measured(pairs: Pairs, target: str, words: Words = NUMBER_WORDS) -> Figure:
    x = _predicted_axis(pairs, target, words)
    low, high = ends = x["scale"]["domain"]
    y = marks.number("y", say(words.measured, target=marks.label(target, 28)), ends)
    table, layers = _dots(pairs, pairs.measured, x, y)
    corner = {"x2": {"datum": high}, "y2": {"datum": high}}
    line = marks.once(marks.dashed(opacity=0.6), x=at(low, x), y=at(low, y), **corner)
    reading = say("Perfect predictions would lie on the dashed line.")
    return Figure(
        table,
        say("Predicted against measured, on unseen rows"),
        [line, *layers],
        250,
        alt=say("The measured {target:quoted} against its prediction.", target=target),
        caption=_caption(pairs, reading, table),
    )


def misses(pairs: Pairs, target: str, words: Words = NUMBER_WORDS) -> Figure:
    x, room = _predicted_axis(pairs, target, words), 2 * np.ptp(pairs.measured) or np.inf
    miss = pairs.measured - pairs.predicted
    ends = _ends(pairs, np.clip(miss, -room, room), np.zeros(1))
    y = marks.number("y", say("Measured minus predicted"), ends)
    table, layers = _dots(pairs, miss, x, y)
    reading = say("Above the dashed line, the prediction was too low.")
    return Figure(
        table,
        say("The misses"),
        [marks.once(marks.dashed(opacity=0.6), y=at(0, y)), *layers],
        alt=say("The miss in {target:quoted} against the prediction.", target=target),
        caption=_caption(pairs, reading, table),
    )


def _held_out(result: Result) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which rows were scored, and their predicted and measured values on one scale."""
    outcome, prediction = result.outcome, result.ds["held_out"].transpose("row", ...).values
    prediction = prediction.reshape(len(prediction), -1)
    scored = np.isfinite(prediction[:, 0])
    targets = outcome.targets(result.ds["y"].values[scored])
    measured = outcome.on_scale(targets, outcome.observed(targets))
    return scored, outcome.on_scale(targets, prediction[scored]), measured


def _pairs(result: Result) -> Pairs:
    scored, predicted, measured = _held_out(result)
    if result.show_rows:
        return Pairs.of_rows(predicted, measured)
    people = everyone(result).take(scored)
    # Many predictions can follow one far target.
    predicted = predicted.clip(*fences(measured, 1.0, people))
    return Pairs.of_people(predicted, measured, people, row_weights(result)[scored])


def _applies(result: Result) -> bool:
    # A mean step could tell in which stretch the members of a small class are.
    has_scale = result.outcome.is_quantity or (
        result.outcome.has_order and not result.withheld.small
    )
    return "held_out" in result and has_scale and len(result.once(_pairs)) > 1


def _against_measured(result: Result) -> Figure:
    return on_own_scale(result, result.once(_pairs))


def on_own_scale(result: Result, pairs: Pairs) -> Figure:
    words, labels = result.outcome.words, result.labels or [""]
    pairs = replace(pairs, least=result.outcome.prediction_limits[0])
    figure = against_measured(pairs, result.target, words)
    scale = result.word(words.scale, lowest=labels[0], highest=labels[-1], steps=len(labels))
    return replace(figure, caption=paragraph([figure.caption, scale]))


def _misses(result: Result) -> Figure:
    return misses(result.once(_pairs), result.target, result.outcome.words)


def _overdispersion(result: Result) -> Iterator[Finding]:
    """Dean and Lawless's score, whose terms have a variance of 2 if the counts are Poisson's."""
    scored, expected, count = _held_out(result)
    weights = row_weights(result)[scored] * (expected > 0)
    if not weights.any():
        return
    weights /= weights.sum()
    excess = weights @ (((count - expected) ** 2 - count) / np.where(expected > 0, expected, 1))
    if 1 + excess > DISPERSED and excess > SURELY * np.sqrt(2 * weights @ weights):
        yield finding(
            "overdispersed",
            "The counts are overdispersed: around held-out predictions they have about "
            "{ratio:rough} times a Poisson's variance. nbboot's intervals allow for that, but "
            "limits or tests from the Poisson distribution would be too narrow.",
            ratio=1 + excess,
        )


def _section(result: Result) -> Iterator[Block]:
    yield Plot("held_out")
    yield Plot("misses")


def _tabs(result: Result) -> Iterator[Tab]:
    if _applies(result):
        yield Tab(ERROR_TAB, [fixed(_against_measured(result)), fixed(_misses(result))])


TOPIC = Topic(
    kinds=("validation",),
    section=_section,
    charts=(Chart("held_out", _against_measured, _applies), Chart("misses", _misses, _applies)),
    tabs=_tabs,
)
DISPERSION = Topic(
    kinds=("validation",),
    question="dispersion",
    applies=lambda result: "held_out" in result,
    cautions=_overdispersion,
)
