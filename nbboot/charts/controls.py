"""An explorer's tab as a description. `jupyter.board` makes the widgets for it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import traitlets

from nbboot.charts import marks
from nbboot.charts.figure import Figure

Kind = Literal["menu", "slider", "count", "log", "toggle"]
Options = Sequence[tuple[str, Any]]


class Control(traitlets.HasTraits):
    """A value that a widget mirrors, so that setting either moves the other.

    `settings` are the widget's own, such as `tooltip`. Those of a "log" slider are powers of ten.
    """

    value = traitlets.Any()

    def __init__(self, kind: Kind, label: str, value: Any, **settings: Any) -> None:
        super().__init__(value=value)
        self.kind, self.label, self.settings = kind, label, settings


class Choice(Control):
    """One of `options`, each a label and a value. The `main` control of a tab gets more room."""

    def __init__(
        self, label: str, options: Options, value: Any, *, slider: bool = False, main: bool = False
    ) -> None:
        settings = {"options": options, "_dom_classes": ["nbboot-main"] * main}
        super().__init__("slider" if slider else "menu", label, value, **settings)
        self.options = options


@dataclass(frozen=True)
class View:
    """A figure, drawn from the values of `controls` whenever one of them changes.

    `click` gets the clicked value on the horizontal axis: a number, or a category's name.
    """

    draw: Callable[..., Figure]
    controls: Sequence[Control] = ()
    click: Callable[[Any], None] | None = None

    def figure(self) -> Figure:
        return self.draw(*(control.value for control in self.controls))


@dataclass(frozen=True)
class Tab:
    """Tabs of one title are joined, so a topic can add to another's. They go by `place`.

    The `title` is an entry of the catalogue, which is translated once the tabs are joined.
    """

    title: str
    views: Sequence[View]
    control_rows: Sequence[Sequence[Control]] = ()
    place: int = 9
    first_is_tall: bool = False


def fixed(figure: Figure) -> View:
    return View(lambda: figure)


def numbered(names: list[Any]) -> list[tuple[str, int]]:
    """Options whose values are places, and whose labels differ, as ipywidgets needs."""
    labels = [marks.label(name, 40) for name in names]
    labels = labels if len(set(labels)) == len(labels) else marks.labels(names)
    return [(label, place) for place, label in enumerate(labels)]


def picker(label: str, names: Iterable[Any], place: int = 0) -> Choice:
    """A dropdown of the user's own names, whose value is a place among them."""
    return Choice(label, numbered(list(names)), place)


def slide_to(slider: Any, names: Callable[[], list[str]]) -> Callable[[str], None]:
    """For a click above one of an axis's `names`: move the slider there."""
    return lambda name: setattr(slider, "value", names().index(name))
