"""The inputs' importance, beside the effect of the one that is picked."""

from collections.abc import Iterator

from nbboot.charts.controls import Tab, View, fixed, picker
from nbboot.charts.figure import Figure
from nbboot.topics.drivers.figures import effect, importance
from nbboot.topics.drivers.ranking import drivers, has_effect
from nbboot.topics.reading import Result


def tabs(result: Result) -> Iterator[Tab]:
    drawn = [driver for driver in drivers(result) if has_effect(result, driver)]
    if not drawn:
        return
    controls = [picker("Input", [driver.label for driver in drawn])]
    if "label" in result.ds.dims:
        controls.append(picker("Effect on", result.names("label")))

    def draw(place: int, output: int | None = None) -> Figure:
        return effect(result, drawn[place], output)

    views = [fixed(importance(result)), View(draw, controls)]
    yield Tab("What drives it", views, [controls], place=5)
