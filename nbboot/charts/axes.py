"""Axes that several charts share: complexity, error, and one of the inputs."""

from collections.abc import Sequence

from nbboot.charts import marks
from nbboot.charts.figure import Spec
from nbboot.results.wording import name_of
from nbboot.topics.reading import Result

DAY_MS = 86_400_000


def level_names(result: Result) -> list[str]:
    unnamed = result.level_name == "complexity" and not result.has_choice
    return marks.labels([result.family] if unnamed or result.family == "Linear" else result.levels)


def complexity(result: Result) -> Spec:
    title = f"{marks.label(result.level_name)} (simplest first)" if result.has_choice else None
    return marks.category("level", title, level_names(result), across=True)


def error_title(result: Result) -> str:
    if result.has_classes:
        return name_of("brier")
    return f"RMSE of {marks.label(result.target, 24)}"


def along_input(result: Result, place: int, ends: Sequence[float]) -> Spec:
    """The axis of a numeric input, for the field `x`. A date is in milliseconds, as Vega has it."""
    about = result.facts["inputs"][place]
    axis = marks.number("x", marks.label(about["name"], 40), ends)
    axis["axis"]["grid"] = False
    if about.get("date"):
        axis["axis"].pop("format", None)
        axis["scale"] = {"type": "utc", "domain": [end * DAY_MS for end in ends], "nice": False}
        axis["type"] = "temporal"
    return axis


def input_unit(result: Result, place: int) -> int:
    return DAY_MS if result.facts["inputs"][place].get("date") else 1
