"""Controls above charts: the frame that explorers, the playground and the app share."""

from collections.abc import Iterable, Sequence
from typing import Any

import ipywidgets as widgets
import traitlets

from nbboot.charts import theme
from nbboot.charts.controls import Control, Tab, View
from nbboot.charts.figure import Figure, side_by_side
from nbboot.charts.render import mime_bundle
from nbboot.checks.arguments import one_of
from nbboot.jupyter.browser.canvas import Canvas
from nbboot.jupyter.browser.scripted import Lifeline
from nbboot.jupyter.frontend import is_unattended
from nbboot.words.language import current, speaking
from nbboot.words.messages import say

_WIDGETS = {
    "menu": widgets.Dropdown,
    "slider": widgets.SelectionSlider,
    "count": widgets.IntSlider,
    "log": widgets.FloatLogSlider,
    "toggle": widgets.Checkbox,
}


class Board(widgets.VBox):  # type: ignore[misc]
    """A widget that leaves a still chart wherever widgets do not run."""

    def __init__(self, children: Sequence[Any]) -> None:
        super().__init__([*children, Lifeline()], _dom_classes=["nbboot-board"])

    def control(self, description: str) -> Any:
        """The first control with this label, to set from code: `.control("Point").value = 3`."""
        labelled = [w for w in _family(self) if getattr(w, "description", "")]
        one_of("description", description, list(dict.fromkeys(w.description for w in labelled)))
        return next(w for w in labelled if w.description == description)

    def panels(self) -> list[Figure]:
        """What is drawn now; of several tabs, on the open one."""
        canvases = (w for w in _family(self, every_tab=False) if isinstance(w, Canvas))
        return [panel for canvas in canvases for panel in canvas.panels]

    def close(self) -> None:
        for child in self.children:
            _close_all(child)
        super().close()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        data: dict[str, Any] = {"text/plain": say("An nbboot widget. Run this in JupyterLab.")}
        metadata: dict[str, Any] = {}
        if panels := self.panels():
            alt = " ".join(f"{panel.title}. {panel.caption}" for panel in panels)
            data, metadata = theme.in_page_colours(mime_bundle(side_by_side(panels), alt))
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


def _close_all(widget: Any) -> None:
    """Closing a box leaves what it holds open, in the kernel and in the browser."""
    for member in list(_family(widget)):
        parts = [getattr(member, name, None) for name in ("style", "layout", "line")]
        for part in [*parts, member]:
            if isinstance(part, widgets.Widget):
                widgets.Widget.close(part)


def empty(box: Any) -> None:
    earlier, box.children = box.children, []
    for child in earlier:
        _close_all(child)


def row(*controls: Any) -> Any:
    """A control with nothing to choose between is left out."""
    shown = [w for w in controls if not hasattr(w, "options") or len(w.options) > 1]
    return widgets.HBox(shown, _dom_classes=["nbboot-controls"])


def widget_for(control: Control) -> Any:
    kind = _WIDGETS[control.kind]
    widget = kind(value=control.value, description=control.label, **control.settings)
    traitlets.link((control, "value"), (widget, "value"))
    return widget


def _canvas(views: Sequence[View], first_is_tall: bool) -> Canvas:
    def redraw(change: Any) -> None:
        with speaking(language):
            canvas.show({k: v.figure() for k, v in enumerate(views) if change.owner in v.controls})

    language = current()  # a control moves long after the call that chose it
    canvas = Canvas([view.figure() for view in views], first_is_tall)
    for control in {control for view in views for control in view.controls}:
        control.observe(redraw, "value")
    for place, view in enumerate(views):
        if view.click:
            canvas.on_click(place, view.click)
    return canvas


def joined(tabs: Sequence[Tab]) -> Any:
    """One widget for all that the topics put under one title."""
    rows = [row(*map(widget_for, controls)) for tab in tabs for controls in tab.control_rows]
    canvas = _canvas([view for tab in tabs for view in tab.views], tabs[0].first_is_tall)
    return widgets.VBox([*rows, canvas])
