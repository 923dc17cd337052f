"""`nbboot.app()`: validate a model without writing code."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets as widgets
import pandas as pd
from IPython.core.getipython import get_ipython

from nbboot.data.prepare import Columns
from nbboot.jupyter import board
from nbboot.jupyter.app import held
from nbboot.jupyter.app.controls import (
    Advance,
    Intake,
    Message,
    Task,
    Work,
    page_saver,
    result_saver,
    summary,
)
from nbboot.jupyter.app.form import Form, reading_for
from nbboot.jupyter.app.labels import with_labels
from nbboot.jupyter.app.roles import RoleTable
from nbboot.jupyter.app.scoring import Scoring
from nbboot.jupyter.app.source import FrameSource, Source
from nbboot.jupyter.browser.canvas import share_library
from nbboot.jupyter.explore import explore
from nbboot.options.validation import ValidationRun
from nbboot.report import printing
from nbboot.results import schema
from nbboot.words.language import in_this_language, speaking
from nbboot.words.messages import say, say_n


class App(board.Board):
    """`result` is the last run's Dataset, and `line` the Python that repeats it."""

    def __init__(self, table: Any = None, language: str | None = None) -> None:
        self.language = language
        share_library()
        self.result: schema.Results | None = None
        self.line: str | None = None
        self.source: Source | None = None
        self.seen: pd.DataFrame | None = None
        self.form, self.findings = Form(self._read), widgets.VBox()
        welcome = say("Upload a CSV, Excel, SPSS, Stata, SAS or Parquet file, or give its path.")
        self.intake = Intake((say("Upload"), say("Or a path"), say("Open")), welcome, self._open)
        self.task = Task(say("Run"), self._plan)
        self.roles = RoleTable(self.form, self._columns)
        for message in (self.intake.about, self.task.message):
            message.observe(self.form.reveal, "named")
        _when_cell_runs_again(in_this_language(self.task.halt))
        questions = [self.form.unfolded(), self.roles, self.form.folded]
        super().__init__([self.intake, *questions, self.task, self.findings])
        if isinstance(table, str | os.PathLike):
            self.intake.path.value = os.fspath(table)
        elif table is not None:
            with self.intake.about.explaining():
                self._open(FrameSource(table))

    def close(self) -> None:
        self._drop_run()
        super().close()

    def _open(self, source: Source | None) -> None:
        self._drop_run()
        self.source, self.seen = source, None
        self.form.reader.turn_to(source)
        self._read()

    def _read(self) -> None:
        """A table that cannot be read changes no answer, and cannot be run."""
        self.task.allow(False)
        self.roles.clear()
        if self.source is None:
            return
        with self.intake.about.explaining():
            frame = self.source.preview(self.form.reader.answers())
            if self.seen is not None and not frame.equals(self.seen):
                self._drop_run()
            self.seen = frame
            size = {
                "rows": say_n("{n} row", "{n} rows", n=len(frame)),
                "columns": say_n("{n} column", "{n} columns", n=frame.shape[1]),
            }
            found = say("{table}: {rows} and {columns}.", table=self.source.name, **size)
            self.intake.about.tell(f"{found} {say('Pick the column to predict.')}")
            self.roles.is_busy = True
            self.form.offer(frame)
            self.roles.is_busy = False
            self.roles.refresh()
            self.task.allow(True)

    def _columns(self) -> Columns | None:
        return None if self.seen is None else self.form.roles().columns(self.seen)

    def _drop_run(self) -> None:
        self.task.cancel()
        self.result = self.line = None
        board.empty(self.findings)

    def _plan(self) -> Work:
        assert self.source is not None
        self._drop_run()
        run = replace(self.form.run(self.source.name), language=self.language)
        reading = reading_for(run, list(self.form.lists["inputs"].options))
        return partial(self._validate, self.source, run, self.form.reader.answers() | reading)

    def _validate(
        self, source: Source, run: ValidationRun, reading: dict[str, Any], advance: Advance
    ) -> Callable[[], None]:
        table = source.read(reading)
        line = replace(table, source=run.python(table.value, source=table.source)).line
        ds = run.call(table.value, progress=advance)
        if not source.is_file:  # a file's page keeps the shell command, which hides its folder
            command = run.python(table.value, source=source.name)
            about = schema.facts_of(schema.holders(ds)[0])["source"]
            schema.add_facts(ds, source=about | {"command": command})
        return partial(self._show, ds, line, source.stem)

    def _show(self, ds: schema.Results, line: str, stem: str) -> None:
        repeat = Message()
        if held.__name__ in line:
            lead = say("To repeat this run in this notebook, while its kernel runs:")
        else:
            lead = say("To repeat this run in Python:")
        repeat.tell(*map(with_labels, printing.notes(ds)), lead, code=line)
        savers = page_saver(say("Save report"), ds, f"{stem}-report.html"), result_saver(ds, stem)
        self.findings.children = [
            summary(ds),
            repeat,
            *savers,
            Scoring(ds),
            explore(ds, lead=False),
        ]
        self.result, self.line = ds, line


def _when_cell_runs_again(act: Callable[[], None]) -> None:
    """That clears the cell's output, and with it the Stop of a run that would go on unseen."""

    def starting(run: Any) -> None:
        if run.cell_id == cell:
            shell.events.unregister("pre_run_cell", starting)
            act()

    shell: Any = get_ipython()
    kernel = getattr(shell, "kernel", None)
    if kernel and (cell := kernel.get_parent().get("metadata", {}).get("cellId")):
        shell.events.register("pre_run_cell", starting)


def app(table: Any = None, *, language: str | None = None) -> App:
    """Validate a model through a form, without writing code.

    Pick the column to predict, and any more under More options, and press Run.
    The app shows the verdict, the explorer and the line
    of Python that repeats the run. It saves the report and the result, and scores new rows.

    Parameters
    ----------
    table : DataFrame, str or path, optional
        The table, or the path of its file. Without one, the app waits for an upload.
    language : str, optional
        "en" or "es". By default it is English.

    Returns
    -------
    ipywidgets.Widget
        Shown when it ends a notebook cell. ``control(label)`` gives a control to set from code,
        ``result`` is the last run's Dataset, and ``line`` is the Python that repeats it.

    Examples
    --------
    >>> import nbboot
    >>> import pandas as pd
    >>> table = pd.DataFrame({"dose": range(8), "effect": [1, 4, 5, 6, 9, 12, 13, 14]})
    >>> app = nbboot.app(table)
    >>> app.control("Target").value
    'effect'
    >>> app.control("Family").value = "linear"
    """
    with speaking(language):
        return App(table, language)
