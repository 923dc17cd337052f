"""One progress bar for a whole run."""

import sys
import time
from collections.abc import Callable
from typing import Any

from nbboot.errors import InputError

ProgressOption = bool | Callable[[int, int], None] | None

QUIET_SECONDS = 1.0


class Progress:
    """None shows a bar once the work proves long, True at once, False never.

    A callable is told `(done, total)` instead.
    """

    def __init__(self, option: ProgressOption) -> None:
        if not (option is None or isinstance(option, bool) or callable(option)):
            raise InputError(f"progress={option!r} is not valid. Give True, False or a function.")
        self.option = option
        self.total = 0
        self.done = 0
        self.started = time.monotonic()
        self.bar: _TerminalBar | _NotebookBar | None = None
        self._drawn = self.started
        # The pace is taken from here on, past workers starting and chunks read from a checkpoint.
        self._pace_from: tuple[float, int] | None = None

    def expect(self, fits: int) -> None:
        """Announce work before any of it starts, so that the time left is known early."""
        self.total += fits
        if self.option is True:
            self._draw()

    def advance(self, fits: int, resumed: bool = False) -> None:
        self.done += fits
        self.total = max(self.total, self.done)
        now = time.monotonic()
        if resumed or self._pace_from is None:
            self._pace_from = now, self.done
        if callable(self.option):
            self.option(self.done, self.total)
        elif self.option or (self.option is None and now - self.started > QUIET_SECONDS):
            self._draw()

    def seconds_left(self) -> float | None:
        """None until a second's work has shown the pace."""
        if self._pace_from is None:
            return None
        since, done = self._pace_from
        spent = time.monotonic() - since
        if spent < QUIET_SECONDS or self.done == done:
            return None
        return (self.total - self.done) * spent / (self.done - done)

    def close(self, finished: bool = False) -> None:
        if self.bar is not None:
            self.bar.close()
        if finished and callable(self.option) and self.done < self.total:
            self.option(self.total, self.total)  # some of the work expected was not needed

    def _draw(self) -> None:
        now = time.monotonic()
        if self.bar is None:
            self.bar = _NotebookBar() if _in_kernel() else _TerminalBar()
        elif now - self._drawn < self.bar.pause:
            return
        self._drawn, left = now, self.seconds_left()
        times = f"{_span(now - self.started)} gone"
        times += f", about {_span(left)} left" if left else ""
        self.bar.show(self.done / max(self.total, 1), times)


def _span(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _in_kernel() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


class _TerminalBar:
    def __init__(self) -> None:
        from tqdm import tqdm

        self.pause = 0.1 if sys.stderr.isatty() else 5.0  # a log keeps every redraw
        layout = "nbboot {percentage:3.0f}%|{bar}| {desc}"
        self.bar = tqdm(total=1, leave=False, dynamic_ncols=True, bar_format=layout)

    def show(self, share: float, times: str) -> None:
        self.bar.n = share
        self.bar.set_description_str(times)

    def close(self) -> None:
        self.bar.close()


class _NotebookBar:
    """Plain HTML: a widget would leave a dead output in the saved notebook."""

    pause = 0.25

    def __init__(self) -> None:
        from IPython.display import display

        self.output: Any = display({"text/plain": ""}, raw=True, display_id=True)

    def show(self, share: float, times: str) -> None:
        text = f"{share:.0%}, {times}"
        html = f'nbboot <progress value="{share:.3f}" style="width:16em"></progress> {text}'
        self.output.update({"text/html": html, "text/plain": f"nbboot {text}"}, raw=True)

    def close(self) -> None:
        self.output.update({"text/html": "", "text/plain": ""}, raw=True)
