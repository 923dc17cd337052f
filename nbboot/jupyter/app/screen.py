"""`nbboot.app()`: validate a model without writing code."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ipywidgets as widgets
import xarray as xr

from nbboot.jupyter import board, card
from nbboot.jupyter.app.form import Form, reading_for
from nbboot.jupyter.app.table import Table
from nbboot.jupyter.canvas import share_library
from nbboot.jupyter.explore import explore
from nbboot.jupyter.frontend import is_watched
from nbboot.jupyter.saving import save_page
from nbboot.options.validation import ValidationRun
from nbboot.report import printing
from nbboot.results import schema
from nbboot.results.numbers import count

_FILES = ".csv,.tsv,.txt,.xlsx,.xlsm,.xls,.xlsb,.ods"
_WELCOME = "Upload a CSV or Excel file of up to 10 MB, or give the path of one of any size."


class _Stopped(BaseException):
    """Raised from the progress callback, past any handler that counts failed fits."""


class App(board.Board):
    """`result` is the last run's Dataset."""

    def __init__(self, table: Any = None) -> None:
        share_library()
        self.table: Table | None = None
        self.result: xr.Dataset | None = None
        self.stopping = threading.Event()
        self.form = Form()
        self.upload = widgets.FileUpload(accept=_FILES, description="Upload")
        self.path = widgets.Text(description="Or a path", continuous_update=False)
        self.about, self.message = widgets.HTML(card.words([_WELCOME])), widgets.HTML()
        self.start = widgets.Button(description="Run", icon="play", button_style="primary")
        self.stop = widgets.Button(description="Stop", icon="stop")
        self.bar = widgets.FloatProgress(0, min=0, max=1)
        self.file = widgets.Text(description="Save as")
        self.save = widgets.Button(description="Save report", icon="save")
        self.saved, self.findings = widgets.HTML(), widgets.VBox()
        self._connect()
        classes = {"_dom_classes": ["nbboot-controls"]}
        super().__init__(
            [
                board.row(self.upload, self.path),
                self.about,
                widgets.HBox(list(self.form.main.values()), **classes),
                self.form.folded(),
                board.row(self.start, self.stop, self.bar),
                self.message,
                self.findings,
            ]
        )
        self.saving = board.row(self.file, self.save)
        self._set_busy(False)
        if table is not None:
            with self._explaining(self.about):
                self._open(Table.of(table))

    def _connect(self) -> None:
        self.upload.observe(self._uploaded, "value")
        self.path.observe(self._named, "value")
        for control in self.form.reader.values():
            control.observe(self._reopen, "value")
        self.start.on_click(self._start)
        self.stop.on_click(lambda _: self.stopping.set())
        self.save.on_click(self._save)

    @contextmanager
    def _explaining(self, place: Any) -> Iterator[None]:
        """An error in a widget's callback would only reach JupyterLab's log."""
        try:
            yield
        except Exception as error:
            place.value = card.problem(error)

    def _set_busy(self, busy: bool) -> None:
        self.busy = busy
        self.start.disabled = busy or not self.form.main["target"].options
        for part in (self.stop, self.bar):
            part.layout.display = None if busy else "none"

    def _uploaded(self, change: Any) -> None:
        for file in change.new:
            self.path.value = ""
            self._open(Table(file["name"], content=bytes(file["content"])))

    def _named(self, change: Any) -> None:
        if path := change.new.strip():
            self._open(Table(path))

    def _reopen(self, _: Any) -> None:
        if self.table is not None:
            self._open(self.table)

    def _open(self, table: Table) -> None:
        self.table, frame = table, None
        with self._explaining(self.about):
            frame = table.read(self.form.reading() | {"columns": []}).value
            size = f"{count(len(frame), 'row')} and {count(frame.shape[1], 'column')}"
            self.about.value = card.words([f"{table.name}: {size}. Pick the column to predict."])
        self.form.offer(frame)
        self._set_busy(self.busy)

    def _start(self, _: Any) -> None:
        if self.busy or self.table is None:
            return
        self.stopping.clear()
        self.bar.value, self.message.value = 0, ""
        self._show([])
        self.result = None
        self._set_busy(True)
        if is_watched():  # the kernel stays free to hear Stop
            threading.Thread(target=self._work, args=[self.table], daemon=True).start()
        else:
            self._work(self.table)

    def _work(self, table: Table) -> None:
        try:
            with self._explaining(self.message):
                self._validate(table)
        except _Stopped:
            self.message.value = card.words(["Stopped."])
        finally:
            self._set_busy(False)

    def _validate(self, table: Table) -> None:
        run = self.form.run(table.name)
        frame = table.read(self.form.reading() | reading_for(run))
        imports = "".join(f"import {module}; " for module in frame.modules)
        line = imports + run.python(frame.value, source=frame.source)
        ds = run.call(frame.value, progress=self._advance)
        if table.frame is not None:  # a file's page keeps the shell command, which hides its folder
            schema.add_facts(ds, source=schema.facts_of(ds)["source"] | {"command": line})
        repeat = card.words([*printing.notes(ds), "To repeat this run in Python:"], line)
        self.file.value, self.saved.value = f"{table.stem}-report.html", ""
        summary = [widgets.HTML(card.card(ds, chart=False)), widgets.HTML(repeat)]
        self._show([*summary, self.saving, self.saved, explore(ds)])
        self.result = ds

    def _advance(self, done: int, total: int) -> None:
        if self.stopping.is_set():
            raise _Stopped
        self.bar.value = round(done / max(total, 1), 2)

    def _show(self, parts: list[Any]) -> None:
        earlier, self.findings.children = self.findings.children, parts
        for part in earlier:
            if part not in (self.saving, self.saved):
                part.close()

    def _save(self, _: Any) -> None:
        if self.result is None:
            return
        self.saved.value = card.words(["Writing the page ..."])
        with self._explaining(self.saved):
            page = save_page(self.result, ValidationRun(output=self.file.value.strip()))
            self.saved.value = card.words([f"Saved {page.resolve()}. It shows none of the rows."])


def app(table: Any = None) -> App:
    """A form that validates a model on `table` (a DataFrame or a path), or on an upload."""
    return App(table)
