"""The controls that bring a table in: an upload, or a path."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

from nbboot.errors import InputError
from nbboot.jupyter import board
from nbboot.jupyter.app.message import Message
from nbboot.jupyter.app.source import FileSource, TableSource, UploadSource
from nbboot.jupyter.browser.upload import Upload


class Intake(widgets.VBox):  # type: ignore[misc]
    """`arrived` is told of each new table, or gets None where one was refused on its way."""

    def __init__(
        self, labels: tuple[str, str], welcome: str, arrived: Callable[[TableSource | None], None]
    ) -> None:
        self.arrived, self.about = arrived, Message()
        self.upload = Upload(labels[0], self._refused)
        self.path = widgets.Text(description=labels[1], continuous_update=False)
        self.upload.observe(self._uploaded, "value")
        self.path.observe(self._named, "value")
        self.about.say(welcome)
        super().__init__([board.row(self.upload, self.path), self.about])

    def _uploaded(self, change: Any) -> None:
        for file in change.new:
            self.path.value = ""
            self.arrived(UploadSource(file["name"], bytes(file["content"])))

    def _named(self, change: Any) -> None:
        if path := change.new.strip():
            self.arrived(FileSource(path))

    def _refused(self, error: InputError) -> None:
        self.path.value = ""
        self.arrived(None)
        self.about.explain(error)
