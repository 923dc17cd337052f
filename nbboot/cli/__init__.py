"""The `nbboot` command. Each subcommand imports what it needs, so that help comes quickly."""

import io
import signal
import sys
from types import FrameType
from typing import NoReturn

import click

from nbboot.cli.applying import evaluate, predict
from nbboot.cli.comparing import compare
from nbboot.cli.notebooks import lab, notebook
from nbboot.cli.reports import batch, bootstrap, demo, report
from nbboot.cli.sending import send
from nbboot.cli.terminal import say
from nbboot.errors import InputError


@click.group(
    commands=[report, compare, predict, evaluate, bootstrap, demo, batch, send, lab, notebook],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="nbboot", prog_name="nbboot")
def commands() -> None:
    """Validate models when data is scarce. To see a report, try: nbboot demo"""


class _Stopped(BaseException):
    """A signal, raised so that kernels and half-written files are cleared on the way out."""


def _stop(number: int, frame: FrameType | None) -> NoReturn:
    signal.signal(number, signal.SIG_IGN)  # a second Ctrl-C must not cut the clearing short
    raise _Stopped(number)


def main() -> None:
    """Exit with 2 for bad input, 1 for any other failure, and 128 + n after signal n."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _stop)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's encoding may lack a column's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        commands(prog_name="nbboot")
    except _Stopped as stopped:
        say("\nStopped.")
        sys.exit(128 + stopped.args[0])
    except (InputError, RuntimeError, OSError) as error:
        if details := getattr(error, "details", ""):
            say(details)
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
