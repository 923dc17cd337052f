"""A place on the screen for what the app has to say."""

from collections.abc import Iterator
from contextlib import contextmanager

import ipywidgets as widgets

from nbboot.jupyter import card


class Message(widgets.HTML):  # type: ignore[misc]
    def say(self, *paragraphs: str, code: str = "") -> None:
        self.value = card.words(paragraphs, code) if paragraphs else ""

    def explain(self, error: Exception) -> None:
        self.value = card.problem(error)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """An error in a widget's callback would only reach JupyterLab's log."""
        try:
            yield
        except Exception as error:
            self.explain(error)
