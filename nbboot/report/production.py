"""From a run to its files: check, execute, export, write."""

from collections.abc import Callable
from contextlib import closing
from importlib import import_module
from pathlib import Path

from nbboot.charts.bundle import vega_script
from nbboot.errors import InputError
from nbboot.options.run import Run
from nbboot.report.destination import Destination, spare
from nbboot.report.notebook.execution import Executed, Execution, notebook_path, read_notebook
from nbboot.results.language import shown_in
from nbboot.results.schema import Results
from nbboot.results.storage import load

# A larger table takes longer to read twice than a kernel takes to start.
EARLY_CHECK_BYTES = 5_000_000
LATE_IMPORTS = ("nbboot.report.notebook.export", "nbboot.report.printing", "h5netcdf")


def check_options(run: Run) -> None:
    """Everything that does not depend on the table."""
    run.check()
    read_notebook(run)
    if run.eml and not run.email:
        raise InputError(f"eml={run.eml!r} is a draft to nobody. Give email too.")
    if run.email:
        from nbboot.report import mail

        if run.eml:
            spare(
                [Path(run.eml).expanduser()], [*inputs_of(run), *Destination.of(run).files], "eml"
            )
        mail.check(list(run.email), eml=run.eml)


def check_table(run: Run) -> None:
    """Find a bad table before the notebook runs, where that is cheap."""
    table = Path(run.table or "").expanduser()
    if table.is_file() and table.stat().st_size > EARLY_CHECK_BYTES:
        return
    frame = run.read()
    if run.notebook is None:  # the user's notebook may change the table, or bring its own model
        run.check_table(frame)


def inputs_of(run: Run) -> list[str | Path | None]:
    return [run.table, notebook_path(run)]


def check_files(run: Run) -> None:
    Destination.of(run).check(inputs_of(run))


def produce(run: Run, starting: Callable[[], None]) -> Results:
    """Write a run's page, result and notebook. If it fails, earlier ones stay whole.

    The table and the files are checked while the kernel starts, and then `starting` is called.
    """
    with closing(Execution(run)) as execution:
        check_table(run)
        check_files(run)
        starting()
        execution.begin()
        # This process would be idle while the kernel works.
        for module in LATE_IMPORTS:
            import_module(module)
        if not run.static:
            vega_script()
        return publish(run, execution.result())


def publish(run: Run, executed: Executed) -> Results:
    from nbboot.report.notebook.export import export

    ds: Results = load(executed.result)
    with shown_in(ds, run.language):
        page = export(executed.notebook, static=run.static)
    check_files(run)  # again, since a run can take hours
    Destination.of(run).write(page, executed.result, executed.notebook)
    return ds
