"""A widget that builds each panel's Vega view once, and from then on only feeds it."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ipywidgets as widgets
import traitlets

from nbboot.charts import theme
from nbboot.charts.bundle import vega_script
from nbboot.charts.figure import Figure
from nbboot.jupyter.browser.scripted import Scripted, script
from nbboot.jupyter.frontend import is_watched
from nbboot.words.language import ENGLISH, speaking
from nbboot.words.messages import say


class _Library(widgets.Widget):  # type: ignore[misc]
    """Vega. A kernel sends it once, and a page that is reloaded fetches it again by itself."""

    opened: "_Library | None" = None

    source = traitlets.Unicode().tag(sync=True)


@speaking(ENGLISH)  # each chart brings its own locale
def _vega() -> str:
    themes = json.dumps({"light": theme.config(), "dark": theme.config(dark=True)})
    return f"{vega_script()}globalThis.nbbootThemes = {themes};"


def share_library() -> None:
    """Send Vega, unless this kernel already has, or nobody is there to see it."""
    if is_watched() and (_Library.opened is None or _Library.opened.comm is None):
        _Library.opened = _Library(source=_vega())


class _Feed(widgets.Widget):  # type: ignore[misc]
    # JSON text for each panel, since ipywidgets walks every list of a state before it sends it.
    specs = traitlets.List(traitlets.Unicode()).tag(sync=True)
    feeds = traitlets.List(traitlets.Unicode()).tag(sync=True)
    clickable = traitlets.List(traitlets.Int()).tag(sync=True)


class Canvas(Scripted):
    """A grid of panels. One message moves them all, so the browser paints once."""

    _esm = script("canvas.js")

    library = traitlets.Any().tag(sync=True, **widgets.widget_serialization)
    hint = traitlets.Unicode().tag(sync=True)

    def __init__(self, panels: Sequence[Figure], first_is_tall: bool = False) -> None:
        share_library()
        self.panels = list(panels)
        specs, feeds = zip(*(panel.parted() for panel in panels), strict=True)
        super().__init__(
            line=_Feed(specs=list(specs), feeds=list(feeds)),
            library=_Library.opened,
            hint=say("click to pick"),
            _dom_classes=["nbboot-panels", *(["nbboot-first-tall"] if first_is_tall else [])],
        )

    def show(self, panels: Mapping[int, Figure]) -> None:
        """Replace the panels at these places."""
        specs, feeds = list(self.line.specs), list(self.line.feeds)
        for place, panel in panels.items():
            self.panels[place] = panel
            specs[place], feeds[place] = panel.parted()
        with self.line.hold_sync():
            self.line.specs, self.line.feeds = specs, feeds

    def on_click(self, place: int, act: Callable[[Any], None]) -> None:
        """`act` gets the value on a panel's horizontal axis: a number, or a category's name."""

        def clicked(_: Any, content: dict[str, Any], __: Any) -> None:
            if content["place"] == place:
                act(content["x"])

        self.line.clickable = [*self.line.clickable, place]
        self.line.on_msg(clicked)
