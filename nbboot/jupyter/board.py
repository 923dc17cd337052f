"""Controls above charts: the frame that explorers, the playground and the app share."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from html import escape
from typing import Any

import ipywidgets as widgets
import traitlets
from babel.numbers import NumberFormatError, parse_decimal
from IPython.display import display

from nbboot.charts import theme
from nbboot.charts.controls import Control, Tab, View
from nbboot.charts.figure import Figure, side_by_side
from nbboot.charts.render import mime_bundle
from nbboot.checks.arguments import one_of
from nbboot.jupyter.browser.canvas import Canvas
from nbboot.jupyter.browser.scripted import Lifeline
from nbboot.jupyter.frontend import is_unattended, is_watched
from nbboot.words.language import current, in_this_language, speaking
from nbboot.words.messages import say

_NUMBER = re.compile(r"(?<!\w)-?[.,]?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?")
# JupyterLab prefers a widget to its picture, even when the kernel that held it is gone. The picture
# therefore follows as an output of its own, which takes the place of one that shows neither.
_STAND_IN = """<style>
.jp-OutputArea-child:has(+ * .nbboot-saved):not(:has(.nbboot-board, .jp-RenderedImage)),
.jp-OutputArea-child:has(.nbboot-board, .jp-RenderedImage) + :has(.nbboot-saved) { display: none; }
.jp-OutputArea-child:not(:has(.nbboot-board, .jp-RenderedImage)) + * .nbboot-saved {
  display: block !important;
}
.nbboot-saved img { max-width: 100%%; height: auto; }
</style><div class="nbboot-saved" style="display: none">%s</div>"""


class Slider(widgets.SelectionSlider):  # type: ignore[misc]
    """ipywidgets lets a user type beside it, and ignores that. The canvas passes the text on."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.add_class(f"nbboot-slider-{self.model_id}")
        self._locale = current().locale
        self.on_msg(lambda _, content, __: self.type(content["typed"]))

    def type(self, text: str) -> None:
        """Move to the label whose number is nearest to the text's, or else that holds the text."""
        text, labels = text.strip().casefold(), [name.casefold() for name in self._options_labels]
        typed = self._number(text)
        numbers = {
            k: own for k, name in enumerate(labels) if (own := self._number(name)) is not None
        }
        if text in labels:
            self.index = labels.index(text)
        elif typed is not None and numbers:
            is_share = typed < 1 and "%" in labels[-1] and "%" not in text  # 0.3 for 30%
            wanted = 100 * typed if is_share else typed
            self.index = min(numbers, key=lambda place: abs(numbers[place] - wanted))
        elif text:
            self.index = next((k for k, name in enumerate(labels) if text in name), self.index)

    def _number(self, text: str) -> float | None:
        """The last in the text. One that the language's own marks do not fit is read as code is."""
        for number in _NUMBER.findall(text)[-1:]:
            with suppress(NumberFormatError):
                return float(parse_decimal(number, self._locale, strict=True))
            with suppress(ValueError):
                return float(number.replace(",", "."))
        return None


_WIDGETS = {
    "menu": widgets.Dropdown,
    "slider": Slider,
    "count": widgets.IntSlider,
    "log": widgets.FloatLogSlider,
    "toggle": widgets.Checkbox,
}


class Board(widgets.VBox):  # type: ignore[misc]
    """A widget that leaves a still chart wherever widgets do not run."""

    def __init__(self, children: Sequence[Any]) -> None:
        super().__init__([*children, Lifeline()], _dom_classes=["nbboot-board"])
        self._language = current()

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
        with speaking(self._language):
            return self._bundle(**options)

    def _bundle(self, **options: Any) -> Any:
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

    def _ipython_display_(self) -> None:
        if not is_watched():
            raise NotImplementedError  # IPython then takes the bundle as it is
        data, metadata = self._repr_mimebundle_()
        with speaking(self._language):
            note = say("The controls need a running kernel. Run the cells again, down to this one.")
        parts = [child.value for child in self.children if isinstance(child, widgets.HTML)]
        parts.append(f"<p>{escape(note)}</p>")
        if picture := data.get("image/png"):
            about, source = metadata["image/png"], f"data:image/png;base64,{picture}"
            parts.append(
                f'<img width="{about["width"]}" alt="{escape(about["alt"])}" src="{source}">'
            )
        display(data, metadata=metadata, raw=True)
        display({"text/html": _STAND_IN % "".join(parts), "text/plain": ""}, raw=True)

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
        canvas.show({k: v.figure() for k, v in enumerate(views) if change.owner in v.controls})

    canvas = Canvas([view.figure() for view in views], first_is_tall)
    for control in {control for view in views for control in view.controls}:
        control.observe(in_this_language(redraw), "value")
    for place, view in enumerate(views):
        if view.click:
            canvas.on_click(place, view.click)
    return canvas


def joined(tabs: Sequence[Tab]) -> Any:
    """One widget for all that the topics put under one title."""
    rows = [row(*map(widget_for, controls)) for tab in tabs for controls in tab.control_rows]
    canvas = _canvas([view for tab in tabs for view in tab.views], tabs[0].first_is_tall)
    return widgets.VBox([*rows, canvas])
