"""What the app's two screens share: a message, a table's intake, a slow task, and a saver."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import ipywidgets as widgets
import traitlets
from babel.dates import format_timedelta

from nbboot.engine.progress import ProgressMeter
from nbboot.errors import InputError
from nbboot.jupyter import board, card
from nbboot.jupyter.app.labels import html_with_labels, mentioned
from nbboot.jupyter.app.source import Source
from nbboot.jupyter.browser.scripted import Upload
from nbboot.jupyter.frontend import is_watched
from nbboot.options.validation import ValidationRun
from nbboot.report.destination import output_path, page_path, save_page
from nbboot.results import storage
from nbboot.results.files import check_destination
from nbboot.results.schema import Results
from nbboot.words.language import current, in_this_language
from nbboot.words.messages import say

Advance = Callable[[int, int], None]
# The slow part, which reports its progress. It returns the step that puts its outcome on screen.
Work = Callable[[Advance], Callable[[], None]]

# Work that was stopped ends with its batch of fits, and the next waits for that.
_ONE_AT_A_TIME = threading.RLock()


class Message(widgets.HTML):  # type: ignore[misc]
    named = traitlets.Set(traitlets.Unicode())  # the options that the latest problem names

    def tell(self, *paragraphs: str, code: str = "") -> None:
        self.value = card.words(paragraphs, code) if paragraphs else ""

    def explain(self, error: Exception) -> None:
        self.value = html_with_labels(card.problem(error))
        self.named = set()  # the same problem again is still news
        self.named = mentioned(str(error))

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """An error in a widget's callback would only reach JupyterLab's log."""
        try:
            yield
        except Exception as error:
            self.explain(error)


class Intake(widgets.VBox):  # type: ignore[misc]
    """An upload or a path. `arrived` gets each new table, or None where one was refused."""

    def __init__(
        self, labels: tuple[str, str, str], welcome: str, arrived: Callable[[Source | None], None]
    ) -> None:
        self.arrived, self.about = arrived, Message()
        self.upload = Upload(labels[0], in_this_language(self._refused))
        self.path = widgets.Text(description=labels[1], continuous_update=False)
        again = widgets.Button(description=labels[2], icon="folder-open")
        # A box says nothing when its text is entered again.
        again.on_click(in_this_language(self._named))
        self.upload.observe(in_this_language(self._uploaded), "value")
        self.path.observe(in_this_language(self._named), "value")
        self.about.tell(welcome)
        super().__init__([board.row(self.upload, self.path, again), self.about])

    def _uploaded(self, change: Any) -> None:
        for file in change.new:
            self.path.value = ""
            self.arrived(Source(file["name"], bytes(file["content"])))

    def _named(self, _: Any) -> None:
        if path := self.path.value.strip():
            self.arrived(Source(path))

    def _refused(self, error: InputError) -> None:
        self.path.value = ""
        self.arrived(None)
        self.about.explain(error)


class _Stopped(BaseException):
    """Raised from the progress callback, past any handler that counts failed fits."""


class Task(widgets.VBox):  # type: ignore[misc]
    """Slow work behind a button, with a progress bar and a way to stop it.

    `plan` is called at the press of the button, so later answers cannot reach the work.
    """

    _at_work: ClassVar[list["Task"]] = []  # whichever holds `_ONE_AT_A_TIME`

    def __init__(self, label: str, plan: Callable[[], Work]) -> None:
        self.plan, self.message = plan, Message()
        self.start = widgets.Button(description=label, icon="play", button_style="primary")
        self.stop = widgets.Button(description=say("Stop"), icon="stop")
        self.bar = widgets.FloatProgress(0, min=0, max=1)
        self.status = Message()
        self.stop_other = widgets.Button(description=say("Stop the other"), icon="stop")
        self.start.on_click(in_this_language(self._start))
        self.stop.on_click(in_this_language(self.halt))
        self.stop_other.on_click(in_this_language(self._halt_others))
        self._screen = threading.RLock()
        self._ticket: object | None = None  # of the work whose outcome is wanted
        self._is_allowed = False
        self._hand(None)
        parts = self.start, self.stop, self.bar, self.status, self.stop_other
        super().__init__([board.row(*parts), self.message])

    def allow(self, is_allowed: bool) -> None:
        with self._screen:
            self._is_allowed = is_allowed
            self._hand(self._ticket)

    def cancel(self) -> None:
        """Whatever is under way ends, and shows nothing."""
        with self._screen:
            self._hand(None)
            self.message.tell()

    def halt(self, _: Any = None) -> None:
        with self._screen:
            if self._ticket is not None:
                self._hand(None)
                self.message.tell(say("Stopped."))

    def _halt_others(self, _: Any) -> None:
        for task in self._others():
            task.halt()

    def _others(self) -> list["Task"]:
        return [task for task in self._at_work if task is not self and task._ticket is not None]

    def _hand(self, ticket: object | None) -> None:
        self._ticket = ticket
        self.start.disabled = ticket is not None or not self._is_allowed
        for part in (self.stop, self.bar):
            part.layout.display = "none" if ticket is None else None
        if ticket is None:
            self._report()

    def _report(self, *status: str, is_held_up: bool = False) -> None:
        self.status.tell(*status)
        self.stop_other.layout.display = None if is_held_up else "none"

    def _start(self, _: Any) -> None:
        if self.start.disabled:
            return
        self.message.tell()
        with self.message.explaining():
            work, ticket = self.plan(), object()
            self.bar.value = 0
            self._hand(ticket)
            if self._others():  # whose own Stop may be out of sight, or gone with its cell
                self._report(say("Waiting for another run in this notebook."), is_held_up=True)
            if is_watched():  # the kernel stays free to hear Stop
                job = [self._do, work, ticket]  # in this context, which holds the language
                threading.Thread(target=copy_context().run, args=job, daemon=True).start()
            else:
                self._do(work, ticket)

    def _do(self, work: Work, ticket: object) -> None:
        meter = ProgressMeter(False)

        def advance(done: int, total: int) -> None:
            meter.total = total
            meter.advance(done - meter.done)
            with self._screen:
                if self._ticket is not ticket:
                    raise _Stopped
                self._report(_time_left(meter.seconds_left()))
            self.bar.value = round(done / max(total, 1), 2)

        with _ONE_AT_A_TIME, suppress(_Stopped), ExitStack() as turn:
            self._at_work.append(self)
            turn.callback(self._at_work.pop)
            try:
                advance(0, 1)
                show = work(in_this_language(advance))
            except Exception as error:
                show = partial(self.message.explain, error)
            with self._screen:
                if self._ticket is ticket:
                    with self.message.explaining():
                        show()
                    self._hand(None)


def _time_left(seconds: float | None) -> str:
    if not seconds:
        return say("Working ...")
    span = format_timedelta(max(round(seconds), 1), threshold=1.5, locale=current().locale)
    return say("Time left: about {span}.", span=span)


class Saver(widgets.VBox):  # type: ignore[misc]
    """A file name and a button that saves to it, which asks before it replaces anything.

    `locate` turns a name into its file, or refuses it. `write` saves, and says what it did.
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
        self.replace = widgets.Button(description=say("Replace it"), button_style="warning")
        self.message = Message()
        # Files that may be replaced, each as it was when it was written here or asked about.
        self._own: set[object] = set()
        self._asked: object = None
        self.save.on_click(in_this_language(lambda _: self._save(agreed=None)))
        self.replace.on_click(in_this_language(lambda _: self._save(agreed=self._asked)))
        self.name.observe(self._forget_question, "value")
        self._forget_question()
        super().__init__([board.row(self.name, self.save, self.replace), self.message])

    def _forget_question(self, _: Any = None) -> None:
        self._asked, self.replace.layout.display = None, "none"
        self.message.tell()

    def _save(self, agreed: object) -> None:
        self._forget_question()
        with self.message.explaining():
            file = self.locate(self.name.value.strip() or self.usual)
            if file.exists() and _version(file) not in {agreed, *self._own}:
                self._asked, self.replace.layout.display = _version(file), None
                asked = say("{file} already exists. Replace it, or give another name.", file=file)
                self.message.tell(asked)
                return
            self.message.tell(say("Writing {file} ...", file=file))
            done = self.write(file)
            self._own.add(_version(file))
            self.message.tell(done)


def page_saver(label: str, ds: Results, usual: str) -> Saver:
    def locate(name: str) -> Path:
        is_folder = name.endswith(("/", os.sep)) or Path(name).expanduser().is_dir()
        return page_path(ValidationRun(output=str(Path(name, usual)) if is_folder else name))

    def write(page: Path) -> str:
        save_page(ds, ValidationRun(output=str(page)))
        return say("Saved {file}. It shows none of the rows.", file=page.resolve())

    return Saver((say("Save as"), label), usual, locate, write)


def result_saver(ds: Results, stem: str) -> Saver:
    def locate(name: str) -> Path:
        file = output_path(name, f"{stem}.nc", "result.nc")
        file = check_destination(file.with_suffix(file.suffix or ".nc"))
        if file.suffix.lower() != ".nc":
            raise InputError(f"{name!r} is not a name for a result. Give one that ends in .nc.")
        try:
            if file.exists():
                storage.load(file)
        except InputError:
            raise InputError(
                f"{str(file)!r} already exists, and nbboot cannot read it as its own result. "
                "Give another name, or move that file."
            ) from None
        return file

    def write(file: Path) -> str:
        saved = storage.save(ds, file).resolve()
        return say("Saved {file}. It holds the rows, so it is as private as the table.", file=saved)

    return Saver((say("Result file"), say("Save result")), f"{stem}-result.nc", locate, write)


def summary(ds: Results) -> Any:
    return widgets.HTML(html_with_labels(card.card(ds, chart=False)))


def _version(file: Path) -> object:
    about = file.stat()
    return file.resolve(), about.st_ino, about.st_size, about.st_mtime_ns
