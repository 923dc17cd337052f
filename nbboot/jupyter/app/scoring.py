"""The validated model on a second table, as `nbboot predict` and `nbboot evaluate` apply it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import pandas as pd

from nbboot.errors import InputError
from nbboot.final.model import final_model
from nbboot.jupyter import board, card
from nbboot.jupyter.app.controls import (
    Advance,
    Intake,
    Message,
    Saver,
    Task,
    Work,
    page_saver,
    summary,
)
from nbboot.jupyter.app.form import ReaderForm
from nbboot.jupyter.app.labels import with_labels
from nbboot.jupyter.app.source import Source
from nbboot.options.applying import Evaluating
from nbboot.options.new_tables import new_table
from nbboot.report import printing, sheet
from nbboot.results.schema import Results
from nbboot.words.messages import say, say_n
from nbboot.words.notes import worded

PREVIEW_ROWS = 8


class Scoring(widgets.Accordion):  # type: ignore[misc]
    def __init__(self, ds: Results) -> None:
        self.ds, self.reader, self.findings = ds, ReaderForm(self._drop_scores), widgets.VBox()
        self.source: Source | None = None
        welcome = say(
            "Give a table with the same inputs. With the target too, the model is also tested on "
            "it."
        )
        labels = say("Upload second"), say("Second path"), say("Open second")
        self.intake = Intake(labels, welcome, self._open)
        self.task = Task(say("Score"), self._plan)
        parts = [self.intake, self.reader.row, self.task, self.findings]
        super().__init__([widgets.VBox(parts)], titles=[say("Score a second table")])

    def _drop_scores(self) -> None:
        self.task.cancel()
        board.empty(self.findings)

    def _open(self, source: Source | None) -> None:
        self._drop_scores()
        self.reader.turn_to(source)
        self.source = source
        self.task.allow(source is not None)
        if source is not None:
            prompt = say("Press Score to predict the rows of {table}.", table=source.name)
            self.intake.about.tell(prompt)

    def _plan(self) -> Work:
        assert self.source is not None
        board.empty(self.findings)
        return partial(self._score, self.source, self.reader.answers())

    def _score(self, source: Source, reading: dict[str, Any], _: Advance) -> Callable[[], None]:
        run = Evaluating(result="RESULT.nc", table=source.name, **reading)
        table = new_table(self.ds, final_model(self.ds), run, source.file)
        predictions, cells, found = table.predict()
        written, renamed = sheet.beside_table(cells, predictions)
        notes, test = list(map(worded, found + renamed)), None
        if table.target is not None:
            try:
                by = table.settings.get("by")
                test = table.evaluate(replace(run, by=by if by in table.filled else None))
                notes += [note for note in printing.notes(test) if note not in notes]
            except InputError as error:
                notes.append(say("The model could not be tested on this table. {why}", why=error))
        return partial(self._show, source, predictions, written, notes, test)

    def _show(
        self,
        source: Source,
        predictions: pd.DataFrame,
        written: pd.DataFrame,
        notes: list[str],
        test: Results | None,
    ) -> None:
        said = Message()
        counts = say_n(
            "Predicted {n} row, with 95% intervals. Rows outside the validated data, marked as "
            "extrapolated: {outside}.",
            "Predicted {n} rows, with 95% intervals. Rows outside the validated data, marked as "
            "extrapolated: {outside}.",
            n=len(predictions),
            outside=predictions["extrapolated"].sum(),
        )
        said.tell(*map(with_labels, notes), counts)
        saver = Saver(
            (say("Save to"), say("Save predictions")),
            f"{source.stem}-predictions.csv",
            lambda name: sheet.sheet_path(name, source.name, source.name),
            partial(_write_sheet, written, source),
        )
        parts = [said, widgets.HTML(card.first_rows(predictions, PREVIEW_ROWS)), saver]
        if test is not None:
            parts.append(summary(test))
            parts.append(page_saver(say("Save test report"), test, f"{source.stem}-evaluate.html"))
        self.findings.children = parts


def _write_sheet(written: pd.DataFrame, source: Source, file: Path) -> str:
    sheet.write_sheet(written, file, source.name if source.content is None else None)
    return say("Saved {file}. It holds the table's own columns too.", file=file.resolve())
