"""How far a run has come and how long the rest will take, in a terminal, a log or a cell."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from nbboot import relay
from nbboot.errors import InputError

ProgressOption = bool | Callable[[int, int], None] | None
# It is given the share that is done, and the times as text.
Show = Callable[[float, str], None]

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
        self.total = self.done = 0
        self.started = time.monotonic()
        self._display, self._pause = _find_display()
        self._show: Show | None = None
        self._shown = ExitStack()
        self._draw_from = self.started + (0 if option is True else self._pause)
        self._forecast_due = True
        self.may_speed_up = False  # workers may yet start, so a forecast would mislead
        # The pace is taken from here on, past workers starting and chunks read from a checkpoint.
        self._pace_from = self.started, 0
        self._is_paced = False

    def expect(self, fits: int) -> None:
        """Announce work before any of it starts, so that the time left is known early."""
        self.total += fits
        if self.option is True:
            self._draw()

    def advance(self, fits: int, timed: bool = True) -> None:
        """Fits that are not `timed` took a time that says nothing of the others'."""
        now = time.monotonic()
        if not (timed and self._is_paced):
            self._pace_from, self._is_paced = (now, self.done + fits), fits > 0
        self.done += fits
        self.total = max(self.total, self.done)
        if callable(self.option):
            self.option(self.done, self.total)
        elif self.option or (self.option is None and now - self.started > QUIET_SECONDS):
            if not self.may_speed_up:
                self._forecast()
            self._draw()

    def forget_pace(self) -> None:
        """It is taken anew, once the next fits are done."""
        self._is_paced = False

    def seconds_left(self, timed_for: float = QUIET_SECONDS) -> float | None:
        """None until `timed_for` seconds of work have shown the pace."""
        since, done = self._pace_from
        spent = time.monotonic() - since
        if spent < timed_for or self.done == done:
            return None
        return (self.total - self.done) * spent / (self.done - done)

    def close(self, finished: bool = False) -> None:
        self._shown.close()
        if finished and callable(self.option) and self.done < self.total:
            self.option(self.total, self.total)  # some of the work expected was not needed

    def _forecast(self) -> None:
        left, spent = self.seconds_left(FORECAST_SECONDS), time.monotonic() - self.started
        # Once most of the run is over, starting again with other options would save nothing.
        if self._forecast_due and left and left > spent and left + spent > LONG_SECONDS:
            self._forecast_due = False
            _to_stderr(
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
        self._draw_from, left = now + self._pause, self.seconds_left()
        times = f"{_span(now - self.started)} gone"
        times += f", about {_span(left)} left" if left else ""
        self._show = self._show or self._shown.enter_context(self._display)
        self._show(self.done / max(self.total, 1), times)


def _span(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _to_stderr(line: str) -> None:
    from tqdm import tqdm

    if sys.stderr is not None:  # as in a program without a console
        tqdm.write(line, sys.stderr)  # above the bar, if there is one


def _find_display() -> tuple[AbstractContextManager[Show], float]:
    """With the least seconds between two showings."""
    if relay.under_command():
        on_terminal = os.environ[relay.STDERR_VARIABLE] == relay.TERMINAL
    elif relay.in_kernel():
        return _notebook_bar(), 0.25
    else:
        on_terminal = sys.stderr is not None and sys.stderr.isatty()
    return (_terminal_bar(), 0.1) if on_terminal else (_log_lines(), 15.0)


@contextmanager
def _terminal_bar() -> Iterator[Show]:
    from tqdm import tqdm

    def show(share: float, times: str) -> None:
        bar.n = share
        bar.set_description_str(times)

    layout = relay.PROGRESS_START + "{percentage:3.0f}%|{bar:30}| {desc}"
    with tqdm(total=1, leave=False, bar_format=layout) as bar:
        yield show


@contextmanager
def _log_lines() -> Iterator[Show]:
    """A log keeps all that it is sent, so it gets at most a line for each tenth of the work."""
    tenths = -1

    def show(share: float, times: str) -> None:
        nonlocal tenths
        if int(10 * share) > tenths:
            tenths = int(10 * share)
            _to_stderr(f"{relay.PROGRESS_START}{share:4.0%}, {times}")

    yield show


@contextmanager
def _notebook_bar() -> Iterator[Show]:
    """Plain HTML: tqdm's widget would leave a dead output in the saved notebook."""
    from IPython.display import display

    def show(share: float, times: str) -> None:
        text = f"{share:.0%}, {times}"
        html = f'nbboot <progress value="{share:.3f}" style="width:16em"></progress> {text}'
        output.update({"text/html": html, "text/plain": f"nbboot {text}"}, raw=True)

    output = display({"text/plain": ""}, raw=True, display_id=True)
    yield show
    output.update({"text/html": "", "text/plain": ""}, raw=True)
