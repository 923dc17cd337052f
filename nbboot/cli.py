"""The `nbboot` command. Each subcommand imports what it needs, so that help comes quickly."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

import click

from nbboot import relay
from nbboot.checks import arguments
from nbboot.checks.limits import can_draw_pictures
from nbboot.errors import InputError
from nbboot.options import demos
from nbboot.options.applying import Applying, Evaluating, Predicting
from nbboot.options.bootstrap import BootstrapRun
from nbboot.options.comparison import ComparisonRun
from nbboot.options.option import Once
from nbboot.options.run import Run
from nbboot.options.validation import ValidationRun
from nbboot.results.language import with_language
from nbboot.results.schema import Results
from nbboot.words.language import LANGUAGES

A_PATH = click.Path(path_type=Path)
once = partial(click.option, cls=Once)
language_flag = partial(once, "--language", metavar="|".join(LANGUAGES))
DEMO_OPTIONS = (
    "output",
    "export",
    "static",
    "json",
    "show_rows",
    "seed",
    "language",
    "email",
    "eml",
)
_FILES = ("result", "table")
NOTEBOOKS = [Path(kind.notebook_name).stem for kind in (ValidationRun, BootstrapRun)]
NO_PICTURES = (
    "The limit that ulimit -v sets leaves no room to draw pictures of the charts, which reserves "
    "64 GiB of addresses. A browser still draws the charts, but a --static page and the body of a "
    "mail go without. To get the pictures, limit memory with ulimit -d instead."
)


def tell(message: str) -> None:
    """Everything but the answer goes to stderr."""
    click.echo(message, err=True)


@click.command(params=ValidationRun.flags())
def report(**options: Any) -> None:
    """Validate a model on a table, and write the report.

    \b
    nbboot report crashes.csv --target accel --model polynomial
    """
    _produce(ValidationRun.from_mapping(options))


@click.command(params=BootstrapRun.flags())
def bootstrap(**options: Any) -> None:
    """Find how sure a statistic is, and write the report.

    \b
    nbboot bootstrap failures.csv --column hours --statistic median
    """
    _produce(BootstrapRun.from_mapping(options))


@click.command(params=[flag for flag in ValidationRun.flags() if flag.name in DEMO_OPTIONS])
@click.argument("name", type=click.Choice(list(demos.RUNS)), default="sine")
def demo(name: str, **options: Any) -> None:
    """Write a report on an example, with no file and no network."""
    _produce(ValidationRun.from_mapping(options | demos.demo_options(name)))


@click.command()
@click.argument("runs", metavar="RUNS.toml", type=A_PATH)
@once("-o", "--output", metavar="FOLDER", type=A_PATH, help="[default: RUNS-reports]")
@once("--n-jobs", metavar="N", help="Runs at a time; by default one a core, up to 8.")
@language_flag(help="The language of the index, and of runs that name none.")
def batch(runs: Path, output: Path | None, n_jobs: str | None, language: str | None) -> None:
    """Write the reports that a file lists, and an index of them."""
    from nbboot.report.batch.run import run_batch

    folder = output or Path(f"{runs.stem}-reports")
    folder = folder.expanduser().resolve() if ".." in folder.parts else folder
    _announce(runs)
    at_once = arguments.workers("n_jobs", n_jobs) if n_jobs else None
    rows = run_batch(runs, folder, at_once, tell, language)
    ready = sum(bool(row.record) for row in rows)
    click.echo(f"{ready} of {len(rows)} reports are ready: {folder / 'index.html'}")
    if troubled := [row.job.label for row in rows if row.problem]:
        raise click.ClickException(f"Failed to finish or to mail: {'; '.join(troubled)}.")


def _produce(run: Run) -> None:
    from nbboot.report import production
    from nbboot.report.destination import Destination

    production.check_options(run)
    _answer(production.produce(run, partial(_announce, run.table)), run)
    page = Destination.of(run).page
    tell(f"Wrote {page}. The .nc and .ipynb beside it are as private as the table.")
    if run.email:
        mail_page(page, run.email, run.eml)


def _announce(file: object) -> None:
    if not can_draw_pictures():
        tell(NO_PICTURES)
    tell(f"Working on {file} ...")


def _answer(ds: Results, run: Run | Evaluating) -> None:
    from nbboot.report import printing
    from nbboot.report.destination import save_export

    for note in printing.notes(ds):
        tell(note)
    click.echo(printing.as_printed(ds, run.json, run.show_rows))
    save_export(ds, run, tell)


@click.command(params=ComparisonRun.flags())
def compare(**options: Any) -> None:
    """Find the best of several models on a table, and write the report.

    \b
    nbboot compare crashes.csv --target accel --model linear --model spline --model forest
    """
    run = ComparisonRun.from_mapping(options)
    run.check()
    frame = run.read()
    run.check_table(frame)
    _write_page(run, lambda: run.call(frame))


def _write_page(run: Run | Evaluating, analyse: Callable[[], Results]) -> None:
    """The user's code runs in this process, whose stdout must hold nothing but the answer."""
    from nbboot.report.destination import page_path, save_page
    from nbboot.report.page import hire_painters

    page_path(run)
    hire_painters()
    _announce(run.table)
    os.environ[relay.STDERR_VARIABLE] = relay.TERMINAL if sys.stderr.isatty() else relay.LOG
    try:
        with relay.off_the_page(), redirect_stdout(sys.stderr):
            ds = with_language(analyse(), run.language)
    finally:
        del os.environ[relay.STDERR_VARIABLE]
    page = save_page(ds, run)
    _answer(ds, run)
    tell(f"Wrote {page}.")


def _parameters(kind: type[Applying]) -> list[click.Parameter]:
    files = [click.Argument([name], metavar=kind.options()[name].metavar) for name in _FILES]
    return [*files, *(flag for flag in kind.flags() if flag.name not in _FILES)]


@click.command(params=_parameters(Predicting))
def predict(**options: Any) -> None:
    """Predict the rows of a second table, with intervals, into a CSV.

    \b
    nbboot predict crashes-report.nc new.csv -o predictions.csv
    """
    from nbboot.options.new_tables import new_table
    from nbboot.report import sheet

    run = Predicting.from_mapping(options)
    path = sheet.sheet_path(run.output, run.table, run.result)
    ds, final = run.load()
    tell("\n".join(line.strip("<>") for line in str(final).splitlines()))
    predictions, cells, notes = new_table(ds, final, run, run.table).predict(run.confidence)
    written, renamed = sheet.beside_table(cells, predictions)
    sheet.write_sheet(written, path, run.table)
    for note in notes + renamed:
        tell(note)
    if outside := int(predictions["extrapolated"].sum()):
        tell(f"Rows outside the validated data, marked as extrapolated: {outside:,}.")
    click.echo(f"Wrote {path}. Rows predicted: {len(predictions):,}.")


@click.command(params=_parameters(Evaluating))
def evaluate(**options: Any) -> None:
    """Test a saved model on a table with known targets, and write the page.

    \b
    nbboot evaluate crashes-report.nc next-year.csv --by site
    """
    from nbboot.options.new_tables import new_table
    from nbboot.report import printing
    from nbboot.report.destination import recalibrated_path
    from nbboot.results.storage import save

    run = Evaluating.from_mapping(options)
    path = recalibrated_path(run) if run.recalibrate else None
    mended = []

    def analyse() -> Results:
        table = new_table(*run.load(), run, run.table)
        tested = table.evaluate(run)
        if path:
            mended.append(with_language(table.recalibrate(run), run.language))
        return tested

    _write_page(run, analyse)
    if path:
        save(mended[0], path)
        tell(f"After recalibration:\n{printing.as_printed(mended[0], False, run.show_rows)}")
        tell(f"Wrote {path}. Give it to predict or evaluate in place of {run.result}.")


@click.command()
@click.argument("result", metavar="RESULT.nc", type=A_PATH)
@once("-o", "--output", metavar="FILE.py", type=A_PATH, help="[default: model.py]")
@once("--target", metavar="COLUMN", help="Which model, if the result has several targets.")
def export(result: Path, output: Path | None, target: str | None) -> None:
    """Write a saved model as a Python module that needs only numpy.

    \b
    nbboot export crashes-report.nc -o crashes.py
    """
    from nbboot.final.model import final_model
    from nbboot.results.storage import load
    from nbboot.results.targets import by_target

    ds = load(result)
    if target is not None:
        each = by_target(ds)
        ds = each[arguments.one_of("target", target, list(each))]
    click.echo(f"Wrote {final_model(ds).export(output or 'model.py')}.")


@click.command()
@click.argument("page", metavar="REPORT.html")
@click.argument("more", metavar="", nargs=-1)
@click.option("--to", metavar="ADDRESS...", multiple=True, required=True, help="One or more.")
@once("--eml", metavar="FILE", help=Run.options()["eml"].summary)
@language_flag(help="The language of the mail's own sentences; by default the page's.")
def send(
    page: str, more: tuple[str, ...], to: tuple[str, ...], eml: str | None, language: str | None
) -> None:
    """Mail a report.

    The server is set by NBBOOT_SMTP_URL, the sender by NBBOOT_MAIL_FROM, and the login by
    NBBOOT_SMTP_PASSWORD or NBBOOT_SMTP_TOKEN.
    """
    mail_page(Path(page).expanduser(), (*to, *more), eml, language)


def mail_page(
    page: Path, to: tuple[str, ...], eml: str | None, language: str | None = None
) -> None:
    from nbboot.report import mail

    mail.send(page, to, eml=eml, language=language)
    tell(f"Wrote the draft {eml}." if eml else f"Sent to {', '.join(to)}.")


@click.command()
@click.argument("folder", type=A_PATH, default="nbboot-tutorials")
@once("--port", type=click.IntRange(1, 65535), metavar="N", help="[default: 8888]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--allow-root", is_flag=True, help="Start even as root, as in a container.")
def lab(folder: Path, port: int | None, no_browser: bool, allow_root: bool) -> None:
    """Copy the tutorials into a folder, and open JupyterLab there."""
    from nbboot.report.notebook.lab import copy_tutorials, open_lab, require_lab

    require_lab()
    copied = copy_tutorials(folder)
    tell(f"Tutorials copied to {folder}: {len(copied)}. Any that were there are kept as they are.")
    flags = {f"--port={port}": port, "--no-browser": no_browser, "--allow-root": allow_root}
    open_lab(folder, [flag for flag, wanted in flags.items() if wanted])


@click.command()
@click.argument("kind", type=click.Choice(NOTEBOOKS), default=NOTEBOOKS[0])
@once("-o", "--output", metavar="FILE", type=A_PATH, help="[default: KIND.ipynb]")
def notebook(kind: str, output: Path | None) -> None:
    """Copy a report notebook, to extend and pass to --notebook."""
    from nbboot.report.notebook.lab import copy_notebook

    tell(f"Wrote {copy_notebook(f'{kind}.ipynb', output)}")


@click.group(
    commands=[
        *(report, compare, predict, evaluate, export),
        *(bootstrap, demo, batch, send, lab, notebook),
    ],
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
    # The libraries stay to the end, so searching their objects for garbage only takes time.
    gc.freeze()
    try:
        commands(prog_name="nbboot")
    except _Stopped as stopped:
        tell("\nStopped.")
        sys.exit(128 + stopped.args[0])
    except (InputError, RuntimeError, OSError) as error:
        if details := getattr(error, "details", ""):
            tell(details)
        tell(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
