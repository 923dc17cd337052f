"""One progress bar for a whole run."""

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
        self.started = time.time()
        self.bar: Any = None

    def expect(self, fits: int) -> None:
        """Announce work before any of it starts, so that the time left is known early."""
        self.total += fits

    def advance(self, fits: int) -> None:
        self.done += fits
        self.total = max(self.total, self.done)
        if callable(self.option):
            self.option(self.done, self.total)
        elif self.option or (self.option is None and time.time() - self.started > QUIET_SECONDS):
            self._draw()

    def _draw(self) -> None:
        if self.bar is None:
            from tqdm.auto import tqdm

            self.bar = tqdm(
                total=self.total,
                smoothing=0,
                leave=False,
                bar_format="nbboot {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left",
            )
            self.bar.start_t = self.bar.last_print_t = self.started
        self.bar.total = self.total
        self.bar.update(self.done - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
