"""Controls above charts: the frame that explorers, the playground and the app share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import ipywidgets as widgets

from nbboot.charts import marks
from nbboot.charts.figure import Figure
from nbboot.charts.render import mime_bundle
from nbboot.checks.arguments import one_of
from nbboot.jupyter.canvas import Canvas
from nbboot.jupyter.frontend import is_unattended
from nbboot.jupyter.panel import Panel, side_by_side
from nbboot.topics.reading import Result

Link = tuple[Callable[..., Panel], Sequence[Any]]


class Board(widgets.VBox):  # type: ignore[misc]
    """A widget that leaves a still chart wherever widgets do not run."""

    def __init__(self, children: Sequence[Any]) -> None:
        super().__init__(list(children), _dom_classes=["nbboot-board"])

    def control(self, description: str) -> Any:
        """The first control with this label, to set from code: `.control("Point").value = 3`."""
        labelled = [w for w in _family(self) if getattr(w, "description", "")]
        one_of("description", description, list(dict.fromkeys(w.description for w in labelled)))
        return next(w for w in labelled if w.description == description)

    def panels(self) -> list[Panel]:
        """What is drawn now; of several tabs, on the open one."""
        canvases = (w for w in _family(self, every_tab=False) if isinstance(w, Canvas))
        return [panel for canvas in canvases for panel in canvas.panels]

    def close(self) -> None:
        for member in list(_family(self))[1:]:
            for part in (getattr(member, "style", None), member.layout, member):
                if part is not None:
                    widgets.Widget.close(part)
        super().close()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        data: dict[str, Any] = {"text/plain": "An nbboot widget. Run this cell in JupyterLab."}
        metadata: dict[str, Any] = {}
        if panels := self.panels():
            alt = " ".join(f"{panel.title}. {panel.note}" for panel in panels)
            data, metadata = mime_bundle(side_by_side(panels), alt)
        # With no kernel behind it, JupyterLab would show a widget as an error, not as the chart.
        if not is_unattended():
            live = super()._repr_mimebundle_(**options)
            data = live | {kind: data[kind] for kind in ("text/plain", "image/png") if kind in data}
        return data, metadata

    def __repr__(self) -> str:
        return "<nbboot widget>"


def _family(widget: Any, every_tab: bool = True) -> Iterable[Any]:
    yield widget
    children = getattr(widget, "children", ())
    if isinstance(widget, widgets.Tab) and not every_tab:
        children = [children[widget.selected_index or 0]]
    for child in children:
        yield from _family(child, every_tab)


def row(*controls: Any) -> Any:
    """A control with nothing to choose between is left out."""
    shown = [w for w in controls if not hasattr(w, "options") or len(w.options) > 1]
    return widgets.HBox(shown, _dom_classes=["nbboot-controls"])


def page(controls: Sequence[Any], canvas: Canvas) -> Any:
    return widgets.VBox([row(*controls), canvas])


def linked(*links: Link) -> Canvas:
    """A panel for each link: its function of its controls' values, drawn anew when they change."""

    def current(draw: Callable[..., Panel], controls: Sequence[Any]) -> Panel:
        return draw(*(control.value for control in controls))

    def redraw(change: Any) -> None:
        canvas.show({k: current(*link) for k, link in enumerate(links) if change.owner in link[1]})

    canvas = Canvas([current(*link) for link in links])
    for control in {control for _, controls in links for control in controls}:
        control.observe(redraw, "value")
    return canvas


def fixed(figure: Figure) -> Link:
    return lambda: Panel.of(figure), ()


def _options(names: list[Any]) -> list[tuple[str, int]]:
    """ipywidgets cannot tell apart two options with one label."""
    labels = [marks.label(name, 40) for name in names]
    labels = labels if len(set(labels)) == len(labels) else marks.labels(names)
    return [(label, place) for place, label in enumerate(labels)]


def picker(description: str, names: Iterable[Any], place: int = 0) -> Any:
    """A dropdown of the user's own names, whose value is a place among them."""
    return widgets.Dropdown(options=_options(list(names)), value=place, description=description)


def level_options(result: Result) -> list[tuple[str, int]]:
    return _options([result.level_phrase(place) for place in range(len(result.levels))])


def level_slider(result: Result) -> Any:
    slider = widgets.SelectionSlider(
        options=level_options(result), value=result.focus, description="Complexity"
    )
    return slider.add_class("nbboot-main")


def slide_to(slider: Any, names: Callable[[], list[str]]) -> Callable[[str], None]:
    """For a click above one of an axis's `names`: move the slider there."""
    return lambda name: setattr(slider, "value", names().index(name))
