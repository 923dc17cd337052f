"""The validated model on a second table, as `nbboot predict` and `nbboot evaluate` apply it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import ipywidgets as widgets
import pandas as pd
import xarray as xr

from nbboot.errors import InputError
from nbboot.final.model import final_model
from nbboot.jupyter import board, card
from nbboot.jupyter.app.controls import Advance, Intake, Message, Saver, Task, Work, page_saver
from nbboot.jupyter.app.form import ReaderForm
from nbboot.jupyter.app.source import TableSource, UploadSource
from nbboot.options.applying import Applying, Evaluating, Predicting, target_column
from nbboot.report import printing, sheet
from nbboot.results.schema import settings_of
from nbboot.words.numbers import count

AnyApplying = TypeVar("AnyApplying", bound=Applying)

PREVIEW_ROWS = 8
_WELCOME = "Give a table with the same inputs. With the target too, the model is also tested on it."


@dataclass(frozen=True, eq=False)
class Scores:
    """`written` is the table beside its predictions. `test` is None without the target's column."""

    predictions: pd.DataFrame
    written: pd.DataFrame
    notes: list[str]
    test: xr.Dataset | None


class Scoring(widgets.Accordion):  # type: ignore[misc]
    def __init__(self, ds: xr.Dataset) -> None:
        self.ds, self.reader, self.findings = ds, ReaderForm(), widgets.VBox()
        self.source: TableSource | None = None
        self.intake = Intake(("Upload second", "Second path"), _WELCOME, self._open)
        self.task = Task("Score", self._plan)
        parts = [self.intake, self.reader.row, self.task, self.findings]
        super().__init__([widgets.VBox(parts)], titles=["Score a second table"])

    def _open(self, source: TableSource | None) -> None:
        self.task.cancel()
        board.empty(self.findings)
        self.source = source
        self.task.allow(source is not None)
        if source is not None:
            self.intake.about.tell(f"Press Score to predict the rows of {source.name}.")

    def _plan(self) -> Work:
        assert self.source is not None
        board.empty(self.findings)
        return partial(self._score, self.source, self.reader.answers())

    def _score(
        self, source: TableSource, reading: dict[str, Any], _: Advance
    ) -> Callable[[], None]:
        with _on_disk(source) as path:
            return partial(self._show, source, _scores(self.ds, path, reading))

    def _show(self, source: TableSource, scores: Scores) -> None:
        found, said = scores.predictions, Message()
        outside = int(found["extrapolated"].sum())
        said.tell(
            *scores.notes,
            f"Predicted {count(len(found), 'row')}, with 95% intervals. Rows outside the validated "
            f"data, marked as extrapolated: {outside:,}.",
        )
        saver = Saver(
            ("Save to", "Save predictions"),
            f"{source.stem}-predictions.csv",
            lambda name: sheet.sheet_path(name, source.name, source.name),
            partial(_write_sheet, scores.written, source),
        )
        parts = [said, widgets.HTML(card.first_rows(found, PREVIEW_ROWS)), saver]
        if scores.test is not None:
            parts.append(widgets.HTML(card.card(scores.test, chart=False)))
            parts.append(
                page_saver("Save test report", scores.test, f"{source.stem}-evaluate.html")
            )
        self.findings.children = parts


@contextmanager
def _on_disk(source: TableSource) -> Iterator[str]:
    """The commands read a path, so an upload lies in a private folder while they do."""
    if not isinstance(source, UploadSource):
        yield source.name
        return
    with TemporaryDirectory() as folder:
        file = Path(folder, Path(source.name).name)
        file.write_bytes(source.content)
        yield str(file)


def _scores(ds: xr.Dataset, path: str, reading: dict[str, Any]) -> Scores:
    final = final_model(ds)

    def command(kind: type[AnyApplying]) -> AnyApplying:
        run = kind.from_mapping(reading | {"result": "RESULT.nc", "table": path})
        vars(run).update(validation=ds, final=final)  # what it would load from that file
        return run

    predicting = command(Predicting)
    table = predicting.read()
    predictions = predicting.predictions(table)
    cells, doubts = predicting.cells_with_points(table)
    written, renamed = sheet.beside_table(cells, predictions)
    notes, test = [*table.notes, *doubts, *renamed], None
    if _has_target(ds, cells):
        try:
            test = command(Evaluating).evaluation()
            notes += [note for note in printing.notes(test) if note not in notes]
        except InputError as error:
            notes.append(f"The model could not be tested on this table. {error}")
    return Scores(predictions, written, notes, test)


def _has_target(ds: xr.Dataset, cells: pd.DataFrame) -> bool:
    try:
        target_column(settings_of(ds)["target"], cells.columns)
    except InputError:
        return False
    return True


def _write_sheet(written: pd.DataFrame, source: TableSource, file: Path) -> str:
    sheet.write_sheet(written, file, None if isinstance(source, UploadSource) else source.name)
    return f"Saved {file.resolve()}. It holds the table's own columns too."
