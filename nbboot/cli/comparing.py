"""`nbboot compare`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import click

from nbboot import relay
from nbboot.cli.terminal import say
from nbboot.options.comparison import ComparisonRun


@click.command(params=ComparisonRun.flags())
def compare(**options: Any) -> None:
    """Find the best of several models on a table, and write the report.

    \b
    nbboot compare crashes.csv --target accel --model linear --model spline --model forest
    """
    from nbboot.report import printing, production
    from nbboot.report.destination import Destination, spare
    from nbboot.report.page import write_page

    run = ComparisonRun.from_mapping(options)
    run.check()
    frame, destination = run.read(), Destination.of(run)
    run.check_table(frame)
    spare([destination.page], [run.table], "output")
    destination.check_page()
    for limitation in production.limitations():
        say(limitation)
    say(f"Working on {run.table} ...")
    with _printing_to_stderr():
        ds = run.call(frame)
    destination.check_page()  # again, since a run can take hours
    write_page(ds, destination.page, title=run.title, show_rows=run.show_rows, static=run.static)
    for note in printing.notes(ds):
        say(note)
    click.echo(printing.as_printed(ds, run.json, run.show_rows))
    say(f"Wrote {destination.page}.")


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """The user's code runs in this process, whose stdout must hold nothing but the answer."""
    os.environ[relay.STDERR_VARIABLE] = relay.TERMINAL if sys.stderr.isatty() else relay.LOG
    try:
        with relay.off_the_page(), redirect_stdout(sys.stderr):
            yield
    finally:
        del os.environ[relay.STDERR_VARIABLE]
