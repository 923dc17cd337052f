"""A file name and a button that saves to it, which asks before it replaces anything."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import xarray as xr

from nbboot.jupyter import board
from nbboot.jupyter.app.message import Message
from nbboot.jupyter.saving import page_path, save_page
from nbboot.options.validation import ValidationRun


class Saver(widgets.VBox):  # type: ignore[misc]
    """`locate` turns a name into its file, or refuses it. `write` saves, and says what it did.

    An empty name stands for the `usual` one.
    """

    def __init__(
        self,
        labels: tuple[str, str],
        usual: str,
        locate: Callable[[str], Path],
        write: Callable[[Path], str],
    ) -> None:
        self.usual, self.locate, self.write = usual, locate, write
        self.name = widgets.Text(
            usual, description=labels[0], placeholder=usual, continuous_update=False
        )
        self.save = widgets.Button(description=labels[1], icon="save")
        self.replace = widgets.Button(description="Replace it", button_style="warning")
        self.message = Message()
        # Files that may be replaced, each as it was when it was written here or asked about.
        self._own: set[object] = set()
        self._asked: object = None
        self.save.on_click(lambda _: self._save(agreed=None))
        self.replace.on_click(lambda _: self._save(agreed=self._asked))
        self.name.observe(self._forget_question, "value")
        self._forget_question()
        super().__init__([board.row(self.name, self.save, self.replace), self.message])

    def _forget_question(self, _: Any = None) -> None:
        self._asked, self.replace.layout.display = None, "none"
        self.message.say()

    def _save(self, agreed: object) -> None:
        self._forget_question()
        with self.message.explaining():
            file = self.locate(self.name.value.strip() or self.usual)
            if file.exists() and _version(file) not in {agreed, *self._own}:
                self._asked, self.replace.layout.display = _version(file), None
                self.message.say(f"{file} already exists. Replace it, or give another name.")
                return
            self.message.say(f"Writing {file} ...")
            done = self.write(file)
            self._own.add(_version(file))
            self.message.say(done)


def page_saver(label: str, ds: xr.Dataset, usual: str) -> Saver:
    def locate(name: str) -> Path:
        is_folder = name.endswith(("/", os.sep)) or Path(name).expanduser().is_dir()
        return page_path(ValidationRun(output=str(Path(name, usual)) if is_folder else name))

    def write(page: Path) -> str:
        save_page(ds, ValidationRun(output=str(page)))
        return f"Saved {page.resolve()}. It shows none of the rows."

    return Saver(("Save as", label), usual, locate, write)


def _version(file: Path) -> object:
    about = file.stat()
    return file.resolve(), about.st_ino, about.st_size, about.st_mtime_ns
