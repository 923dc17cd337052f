"""Axes and controls that several topics share: complexity, error, and one of the inputs."""

from collections.abc import Sequence

from nbboot.charts import marks
from nbboot.charts.controls import Choice, numbered
from nbboot.charts.marks import Spec
from nbboot.topics.reading import Result

DAY_MS = 86_400_000


def level_names(result: Result) -> list[str]:
    if not result.ordered:
        return marks.labels(result.levels, 34)
    unnamed = result.level_name == "complexity" and not result.has_choice
    return marks.labels([result.family] if unnamed or result.family == "Linear" else result.levels)


def ranked_levels(result: Result) -> Spec:
    """The vertical axis for levels that have no order of their own: the best few, best on top."""
    names = level_names(result)
    axis = marks.category("level", None, [names[place] for place in result.shown])
    axis["axis"]["labelLimit"] = 180
    return axis


def ranked_note(result: Result) -> str:
    hidden = len(result.shown) < len(result.levels)
    return f" These are the best {len(result.shown)} of {len(result.levels)}." if hidden else ""


def complexity(result: Result) -> Spec:
    title = f"{marks.label(result.level_name)} (simplest first)" if result.has_choice else None
    return marks.category("level", title, level_names(result), across=True)


def error_title(result: Result) -> str:
    return result.outcome.words.error_title.format(target=marks.label(result.target, 24))


def along_input(result: Result, place: int, ends: Sequence[float]) -> Spec:
    """The axis of a numeric input, for the field `x`. A date is in milliseconds, as Vega has it."""
    about = result.facts["inputs"][place]
    axis = marks.number("x", marks.label(about["name"], 40), ends)
    axis["axis"]["grid"] = False
    if about["date"]:
        axis["axis"].pop("format", None)
        axis["scale"] = {"type": "utc", "domain": [end * DAY_MS for end in ends], "nice": False}
        axis["type"] = "temporal"
    return axis


def input_unit(result: Result, place: int) -> int:
    return DAY_MS if result.facts["inputs"][place]["date"] else 1


def level_options(result: Result) -> list[tuple[str, int]]:
    return numbered([result.level_phrase(place) for place in range(len(result.levels))])


def level_slider(result: Result) -> Choice:
    options = level_options(result)
    if not result.ordered:
        return Choice("Model", [options[place] for place in result.ranking], result.focus)
    return Choice("Complexity", options, result.focus, slider=True, main=True)
