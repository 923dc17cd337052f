"""How far a run has come and how long the rest will take, in a terminal, a log or a cell."""

import os
import sys
import time
from collections.abc import Callable
from typing import Any, Protocol

from nbboot import relay
from nbboot.errors import InputError


class ProgressDisplay(Protocol):
    @property
    def pause(self) -> float:
        """The least seconds between two showings."""

    def show(self, share: float, times: str) -> None: ...

    def tell(self, message: str) -> None:
        """Write a line to stderr that stays."""

    def close(self) -> None: ...


def find_display() -> ProgressDisplay:
    if relay.under_command():
        on_terminal = os.environ[relay.STDERR_VARIABLE] == relay.TERMINAL
    elif relay.in_kernel():
        return _NotebookBar()
    else:
        on_terminal = sys.stderr is not None and sys.stderr.isatty()
    return _TerminalBar() if on_terminal else _LogLines()


def _to_stderr(line: str) -> None:
    if sys.stderr is not None:  # as in a program without a console
        print(line, file=sys.stderr, flush=True)


class _TerminalBar:
    pause = 0.1

    def __init__(self) -> None:
        self.bar: Any = None

    def show(self, share: float, times: str) -> None:
        from tqdm import tqdm

        if self.bar is None:
            layout = relay.PROGRESS_START + "{percentage:3.0f}%|{bar:30}| {desc}"
            self.bar = tqdm(total=1, leave=False, bar_format=layout)
        self.bar.n = share
        self.bar.set_description_str(times)

    def tell(self, message: str) -> None:
        if self.bar is not None:
            self.bar.clear()
        _to_stderr(message)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()


class _LogLines:
    """A log keeps all that it is sent, so it gets at most a line for each tenth of the work."""

    pause = 15.0

    def __init__(self) -> None:
        self.tenths = -1

    def show(self, share: float, times: str) -> None:
        if int(10 * share) > self.tenths:
            self.tenths = int(10 * share)
            _to_stderr(f"{relay.PROGRESS_START}{share:4.0%}, {times}")

    def tell(self, message: str) -> None:
        _to_stderr(message)

    def close(self) -> None:
        """The lines stay."""


class _NotebookBar:
    """Plain HTML: a widget would leave a dead output in the saved notebook."""

    pause = 0.25

    def __init__(self) -> None:
        self.output: Any = None

    def show(self, share: float, times: str) -> None:
        from IPython.display import display

        if self.output is None:
            self.output = display({"text/plain": ""}, raw=True, display_id=True)
        text = f"{share:.0%}, {times}"
        html = f'nbboot <progress value="{share:.3f}" style="width:16em"></progress> {text}'
        self.output.update({"text/html": html, "text/plain": f"nbboot {text}"}, raw=True)

    def tell(self, message: str) -> None:
        _to_stderr(message)

    def close(self) -> None:
        if self.output is not None:
            self.output.update({"text/html": "", "text/plain": ""}, raw=True)


ProgressOption = bool | Callable[[int, int], None] | None

QUIET_SECONDS = 1.0  # shorter work needs no bar, and does not show its pace
LONG_SECONDS = 30.0  # past this, a user would rather know, and perhaps choose other options
FORECAST_SECONDS = 2.0  # of timed work; the forecast is made once, so it waits for a steadier pace


class ProgressMeter:
    """None shows a bar once the work proves long, True at once, False never.

    A callable is told `(done, total)` instead. `parallel` says that workers are already in use.
    `less_work` is the advice for a long run, where asking for fewer replicates is not possible.
    """

    def __init__(
        self, option: ProgressOption, parallel: bool = False, less_work: str | None = None
    ) -> None:
        if not (option is None or isinstance(option, bool) or callable(option)):
            raise InputError(f"progress={option!r} is not valid. Give True, False or a function.")
        self.option, self.parallel, self.less_work = option, parallel, less_work
        self.total = 0
        self.done = 0
        self.started = time.monotonic()
        self._display = find_display()
        self._draw_from = self.started + (0 if option is True else self._display.pause)
        self._forecast_due = True
        # The pace is taken from here on, past workers starting and chunks read from a checkpoint.
        self._pace_from: tuple[float, int] | None = None

    def expect(self, fits: int) -> None:
        """Announce work before any of it starts, so that the time left is known early."""
        self.total += fits
        if self.option is True:
            self._draw()

    def advance(self, fits: int, timed: bool = True) -> None:
        """Fits that are not `timed` took a time that says nothing of the others'."""
        self.done += fits
        self.total = max(self.total, self.done)
        now = time.monotonic()
        if not timed or self._pace_from is None:
            self._pace_from = now, self.done
        if callable(self.option):
            self.option(self.done, self.total)
        elif self.option or (self.option is None and now - self.started > QUIET_SECONDS):
            self._forecast()
            self._draw()

    def seconds_left(self, timed_for: float = QUIET_SECONDS) -> float | None:
        """None until `timed_for` seconds of work have shown the pace."""
        if self._pace_from is None:
            return None
        since, done = self._pace_from
        spent = time.monotonic() - since
        if spent < timed_for or self.done == done:
            return None
        return (self.total - self.done) * spent / (self.done - done)

    def close(self, finished: bool = False) -> None:
        self._display.close()
        if finished and callable(self.option) and self.done < self.total:
            self.option(self.total, self.total)  # some of the work expected was not needed

    def _forecast(self) -> None:
        left, spent = self.seconds_left(FORECAST_SECONDS), time.monotonic() - self.started
        # Once most of the run is over, starting again with other options would save nothing.
        if self._forecast_due and left and left > spent and left + spent > LONG_SECONDS:
            self._forecast_due = False
            self._display.tell(
                f"This run takes {self.total:,} fits and about {_span(left + spent)}. "
                f"To shorten it, {self._remedies()}."
            )

    def _remedies(self) -> str:
        if relay.under_command():
            cores, fewer = "--n-jobs -1", "--replicates"
        else:
            cores, fewer = "n_jobs=-1", "replicates or repeats"
        less_work = self.less_work or f"ask for fewer {fewer}"
        return less_work if self.parallel else f"use every core with {cores}, or {less_work}"

    def _draw(self) -> None:
        now = time.monotonic()
        if now < self._draw_from:
            return
        self._draw_from, left = now + self._display.pause, self.seconds_left()
        times = f"{_span(now - self.started)} gone"
        times += f", about {_span(left)} left" if left else ""
        self._display.show(self.done / max(self.total, 1), times)


def _span(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
