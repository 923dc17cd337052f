"""Run a report notebook through papermill."""

import json
import logging
import os
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nbboot import relay
from nbboot.errors import FitError, InputError
from nbboot.options.run import Run
from nbboot.report import cells
from nbboot.report.notebook.kernel import Kernel
from nbboot.report.notebook.markup import strip_ansi
from nbboot.report.resources import resource

# The kernel imports these while this process imports papermill.
EARLY_IMPORTS = ("nbboot.report.cells", "nbboot.report.page", "nbboot.tables.read", "h5netcdf")
PATIENCE_SECONDS = 600
WAKE_SECONDS = 0.2  # on Windows, Ctrl-C does not end a wait that has no time-out
LAST_WORDS = 2000  # characters of a dead kernel's log


class NotebookError(RuntimeError):
    """The notebook failed. `details` holds the kernel's traceback or last words."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details


class KernelDiedError(NotebookError):
    """Its message holds nothing of the user's data or code."""


@dataclass(frozen=True)
class Executed:
    """`result` is a file that lasts until the `Execution` closes."""

    notebook: Any
    result: Path
    own_code: list[str]


def notebook_path(run: Run) -> Path:
    shipped = resource("notebooks") / run.notebook_name
    return Path(run.notebook).expanduser() if run.notebook else shipped


def read_notebook(run: Run) -> dict[str, Any]:
    """The notebook as plain JSON, which spares the import of nbformat."""
    shown = f"notebook={run.notebook!r}"
    remedy = f"Start from the copy that `nbboot notebook {Path(run.notebook_name).stem}` writes."
    try:
        notebook = dict(json.loads(notebook_path(run).read_bytes()))
        code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
        tags = [tag for cell in code for tag in cell["metadata"].get("tags", ())]
    except OSError as error:
        raise InputError(f"{shown} cannot be read ({error.strerror}). Check the path.") from error
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{shown} is not a Jupyter notebook. {remedy}") from error
    if "parameters" not in tags:
        raise InputError(f"{shown} has no cell with the tag 'parameters'. {remedy}")
    return notebook


class Execution:
    """One run in a kernel of its own, which starts at once and is gone after `close`.

    From `begin`, papermill works in a thread, so the caller can take a signal or run others.
    A `quiet` run does not pass on its progress. `cores` is its share of the machine.
    """

    def __init__(self, run: Run, *, quiet: bool = False, cores: int | None = None) -> None:
        self.run, self.quiet = run, quiet
        variables = {
            relay.STDERR_VARIABLE: relay.TERMINAL if sys.stderr.isatty() else relay.LOG,
            cells.OPTIONS_VARIABLE: json.dumps({"notebook": run.notebook, "static": run.static}),
        }
        if cores:
            variables[relay.CORES_VARIABLE] = str(cores)
            variables["OMP_NUM_THREADS"] = os.environ.get("OMP_NUM_THREADS", str(cores))
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(TemporaryDirectory(prefix="nbboot-")))
            self.kernel = Kernel(self.folder)
            stack.callback(self.kernel.release)
            self._thread = stack.enter_context(ThreadPoolExecutor(1))
            stack.callback(self.kernel.stop)
            imports = [f"__import__({module!r})" for module in EARLY_IMPORTS]
            self.kernel.start([*imports, f"__import__('nbboot').{run.analysis}"], variables)
            self.close = stack.pop_all().close

    def begin(self) -> None:
        self.future = self._thread.submit(self._execute, self._prepared())

    def result(self) -> Executed:
        while not self.future.done():
            wait([self.future], WAKE_SECONDS)
        return self.future.result()

    def _prepared(self) -> Any:
        # JupyterLab installs this optional part of jsonschema, which spends seconds on building
        # parsers as it is imported. They check formats, and nbformat asks for no such check.
        sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
        import nbformat
        import papermill

        # What papermill would log is either checked beforehand or raised afterwards.
        logging.getLogger(papermill.__name__).disabled = True
        # Handed over as a node, since papermill reads braces in a path as a format string.
        notebook = nbformat.v4.upgrade(nbformat.reads(json.dumps(read_notebook(self.run)), 4))
        last = f"__import__('nbboot').report.cells.hand_over(globals(), {str(self.folder)!r})"
        notebook.cells.append(nbformat.v4.new_code_cell(last))
        return notebook

    def _execute(self, notebook: Any) -> Executed:
        import papermill

        try:
            executed = papermill.execute_notebook(
                notebook,
                None,
                parameters=self.run.parameters(),
                km=self.kernel.manager,
                kernel_name="python3",
                language="python",
                progress_bar=False,
                stderr_file=None if self.quiet else sys.stderr,
                store_widget_state=False,
                start_timeout=PATIENCE_SECONDS,
                iopub_timeout=PATIENCE_SECONDS,
            )
        except papermill.PapermillExecutionError as error:
            raise _as_raised(error) from None
        except RuntimeError as error:
            log = self.kernel.log.read_text(errors="replace")
            raise KernelDiedError(self.kernel.explain_death(), log[-LAST_WORDS:]) from error
        finally:
            self.kernel.close_client()
        if not (self.folder / cells.SOURCES_FILE).exists():  # papermill takes this for success
            raise NotebookError("The notebook exited before its end. Remove the call to exit.")
        own_code = json.loads((self.folder / cells.SOURCES_FILE).read_text())
        return Executed(self._tidied(executed), self.folder / cells.RESULT_FILE, own_code)

    def _tidied(self, notebook: Any) -> Any:
        notebook.cells.pop()
        notebook.metadata.papermill["input_path"] = notebook_path(self.run).name
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.outputs = _tidied_outputs(cell.outputs)
        return notebook


def _as_raised(error: Any) -> Exception:
    """nbboot's own errors as they were raised in the kernel; any other with its traceback."""
    for kind in (InputError, FitError):
        if error.ename == kind.__name__:
            return kind(error.evalue)
    details = strip_ansi("\n".join(error.traceback))
    return NotebookError(f"The notebook failed with {error.ename}: {error.evalue}", details)


def _tidied_outputs(outputs: list[Any]) -> list[Any]:
    """What fits showed stays in the notebook, as stderr or as a display for the notebook only."""
    opened: dict[str, int] = {}
    kept: list[Any] = []
    for output in outputs:
        metadata = output.get("metadata", {})
        if relay.OPENS in metadata:
            opened[metadata[relay.OPENS]] = len(kept)
        elif relay.CLOSES in metadata:
            # A fit that clears the cell's output takes the opening mark with it.
            for private in kept[opened.get(metadata[relay.CLOSES], 0) :]:
                _keep_off_the_page(private)
        elif not _is_progress(output):
            kept.append(output)
    return kept


def _keep_off_the_page(output: Any) -> None:
    if output["output_type"] == "stream":
        output["name"] = "stderr"
    elif "metadata" in output:
        output["metadata"]["nbboot"] = {"notebook_only": True}


def _is_progress(output: Any) -> bool:
    if output.get("name") != "stderr":
        return False
    lines = filter(str.strip, output["text"].splitlines())
    return all(line.startswith(relay.PROGRESS_START) for line in lines)
