"""Slow work behind a button, with a progress bar and a way to stop it."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import ipywidgets as widgets

from nbboot.jupyter import board
from nbboot.jupyter.app.message import Message
from nbboot.jupyter.frontend import is_watched

Advance = Callable[[int, int], None]
# The slow part, which reports its progress. It returns the step that puts its outcome on screen.
Work = Callable[[Advance], Callable[[], None]]

# Work that was stopped ends with its batch of fits, and the next waits for that.
_ONE_AT_A_TIME = threading.RLock()


class _Stopped(BaseException):
    """Raised from the progress callback, past any handler that counts failed fits."""


class Errand(widgets.VBox):  # type: ignore[misc]
    """`plan` is called at the press of the button, so later answers cannot reach the work."""

    def __init__(self, label: str, plan: Callable[[], Work]) -> None:
        self.plan, self.message = plan, Message()
        self.start = widgets.Button(description=label, icon="play", button_style="primary")
        self.stop = widgets.Button(description="Stop", icon="stop")
        self.bar = widgets.FloatProgress(0, min=0, max=1)
        self.start.on_click(self._start)
        self.stop.on_click(self._stop)
        self._screen = threading.RLock()
        self._ticket: object | None = None  # of the work whose outcome is wanted
        self._is_allowed = False
        self._hand(None)
        super().__init__([board.row(self.start, self.stop, self.bar), self.message])

    def allow(self, is_allowed: bool) -> None:
        with self._screen:
            self._is_allowed = is_allowed
            self._hand(self._ticket)

    def cancel(self) -> None:
        """Whatever is under way ends, and shows nothing."""
        with self._screen:
            self._hand(None)
            self.message.say()

    def _hand(self, ticket: object | None) -> None:
        self._ticket = ticket
        self.start.disabled = ticket is not None or not self._is_allowed
        for part in (self.stop, self.bar):
            part.layout.display = "none" if ticket is None else None

    def _start(self, _: Any) -> None:
        if self.start.disabled:
            return
        self.message.say()
        with self.message.explaining():
            work, ticket = self.plan(), object()
            self.bar.value = 0
            self._hand(ticket)
            if is_watched():  # the kernel stays free to hear Stop
                threading.Thread(target=self._do, args=[work, ticket], daemon=True).start()
            else:
                self._do(work, ticket)

    def _stop(self, _: Any) -> None:
        with self._screen:
            if self._ticket is not None:
                self._hand(None)
                self.message.say("Stopped.")

    def _do(self, work: Work, ticket: object) -> None:
        def advance(done: int, total: int) -> None:
            if self._ticket is not ticket:
                raise _Stopped
            self.bar.value = round(done / max(total, 1), 2)

        with _ONE_AT_A_TIME, suppress(_Stopped):
            try:
                advance(0, 1)
                show = work(advance)
            except Exception as error:
                show = partial(self.message.explain, error)
            with self._screen:
                if self._ticket is ticket:
                    with self.message.explaining():
                        show()
                    self._hand(None)
