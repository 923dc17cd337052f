"""Where progress is shown: a terminal, a log or a notebook's cell."""

import os
import sys
from typing import Any, Protocol

from nbboot import relay


class ProgressDisplay(Protocol):
    @property
    def pause(self) -> float:
        """The least seconds between two showings."""

    def show(self, share: float, times: str) -> None: ...

    def say(self, message: str) -> None:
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

    def say(self, message: str) -> None:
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

    def say(self, message: str) -> None:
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

    def say(self, message: str) -> None:
        _to_stderr(message)

    def close(self) -> None:
        if self.output is not None:
            self.output.update({"text/html": "", "text/plain": ""}, raw=True)
