"""A notice, for when a board's controls move and the kernel does not answer."""

import ipywidgets as widgets

from nbboot.jupyter.browser.scripted import Scripted, asset, script


class Lifeline(Scripted):
    """Every board has one, so it also brings the style sheet."""

    _esm = script("lifeline.js")
    _css = asset("style.css")

    def __init__(self) -> None:
        super().__init__(line=widgets.Widget(), _dom_classes=["nbboot-lifeline"])
        self.line.on_msg(lambda line, *_: line.send({}))
