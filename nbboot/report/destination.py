"""Where a run's three files go, and what they must never replace."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from nbboot.errors import InputError
from nbboot.options import demos
from nbboot.options.applying import Evaluating
from nbboot.options.run import Run
from nbboot.report.folder import check_folder
from nbboot.results.files import ANYONE, OWNER, Readers, check_destination, replacing
from nbboot.results.schema import Results, facts_of
from nbboot.results.targets import each_result

PAGE_SUFFIXES = (".html", ".htm")
HEAD_BYTES = 4096  # a page names its generator well within these


@dataclass(frozen=True)
class Destination:
    """A page, and the result and the notebook beside it, all made from `table`."""

    page: Path
    table: str | None = None
    show_rows: bool = False
    export: str | None = None

    @classmethod
    def of(cls, run: Run | Evaluating) -> Self:
        page = output_path(run.output, str(run.table), f"{run.subcommand}.html")
        if page.suffix and page.suffix.lower() not in PAGE_SUFFIXES:
            raise InputError(
                f"output={run.output!r} is not a name for a page. Give one that ends in .html."
            )
        return cls(page.with_suffix(page.suffix or ".html"), run.table, run.show_rows, run.export)

    @property
    def result(self) -> Path:
        return self.page.with_suffix(".nc")

    @property
    def notebook(self) -> Path:
        return self.page.with_suffix(".ipynb")

    @property
    def files(self) -> tuple[Path, Path, Path]:
        return self.page, self.result, self.notebook

    def readers(self, file: Path) -> Readers:
        return ANYONE if file == self.page and not self.show_rows else row_readers(self.table, file)

    def check_page(self) -> None:
        """Refuse to replace a page that is somebody else's."""
        check_destination(self.page, "output")
        if self.export:
            check_folder(self.export, ["captions.txt", "methods.txt", "results.txt"])
        if not may_replace_page(self.page):
            raise InputError(
                f"output={str(self.page)!r} already exists, and nbboot did not write it. "
                "Give another name, or move that file."
            )

    def check(self, inputs: Iterable[str | Path | None]) -> None:
        """The user named only the page, so the files beside it must be nbboot's to replace."""
        spare(self.files, inputs, "output")
        self.check_page()
        for file in (self.result, self.notebook):
            check_destination(file, "output")
        if self.notebook.exists() and not _is_our_notebook(self.notebook):
            raise self._refusal(self.notebook, "did not write, or that was edited since")
        if self.result.exists() and not _is_our_result(self.result):
            raise self._refusal(self.result, "cannot read as its own result")

    def _refusal(self, file: Path, why: str) -> InputError:
        return InputError(
            f"output={str(self.page)!r} would replace {file.name!r}, a file that nbboot {why}. "
            "Give another output, or move that file."
        )

    def write(self, page: str, result: Path, notebook: Any) -> None:
        """All three are written in full before any takes its place."""
        import nbformat

        notebook.metadata["nbboot"] = {"sources": _sources_digest(notebook)}
        with (
            replacing(self.page, self.readers(self.page)) as page_draft,
            replacing(self.result, self.readers(self.result)) as result_draft,
            replacing(self.notebook, self.readers(self.notebook)) as notebook_draft,
        ):
            page_draft.write_text(page, encoding="utf-8", errors="replace")
            shutil.copyfile(result, result_draft)
            notebook_draft.write_text(nbformat.writes(notebook, ensure_ascii=True))


def output_path(output: str | None, table: str, ending: str) -> Path:
    """`output`, or where that is a folder or is not given, a file named after the table."""
    usual = f"{Path(table.removeprefix(demos.PREFIX)).stem}-{ending}"
    path = Path(output or usual).expanduser()
    return path / usual if path.is_dir() or str(output).endswith(("/", os.sep)) else path


def row_readers(table: str | None, file: Path) -> Readers:
    """A file that holds rows is no more open than their table. Without one, it is the owner's."""
    if table is None:
        return OWNER
    return ANYONE if table.startswith(demos.PREFIX) else Readers.of(Path(table), file)


def page_path(run: Run | Evaluating) -> Path:
    """For a page that is written alone, once it is clear that it replaces only an earlier page."""
    destination = Destination.of(run)
    spare([destination.page], run.given("table", "result").values(), "output")
    destination.check_page()
    return destination.page


def recalibrated_path(run: Evaluating) -> Path:
    """Beside the page, once it is clear that it replaces only an earlier recalibration."""
    from nbboot.results.storage import load

    page = page_path(run)
    path = page.with_name(f"{page.stem.removesuffix('-evaluate')}-recalibrated.nc")
    spare([check_destination(path, "output")], [run.table, run.result], "output")
    if path.exists() and not (
        _is_our_result(path) and any(facts_of(ds).get("original") for ds in each_result(load(path)))
    ):
        raise Destination(page)._refusal(path, "did not write as a recalibration")
    return path


def save_page(ds: Results, run: Run | Evaluating) -> Path:
    from nbboot.report.page import write_page

    page = page_path(run)
    return write_page(ds, page, title=run.title, show_rows=run.show_rows, static=run.static)


def save_export(ds: Results, run: Run | Evaluating, tell: Callable[[str], None]) -> None:
    if run.export:
        from nbboot.report.paper import export

        folder = export(ds, run.export, show_rows=run.show_rows)
        tell(f"Wrote the figures, tables and methods to {folder}.")


def may_replace_page(page: Path, generator: str = "nbboot") -> bool:
    """Whether `page` is absent, is empty, or names this generator."""
    if not page.exists() or not page.stat().st_size:
        return True
    from bs4 import BeautifulSoup

    with page.open("rb") as file:
        head = BeautifulSoup(file.read(HEAD_BYTES).decode(errors="replace"), "html.parser")
    return head.select_one(f'meta[name="generator"][content="{generator}"]') is not None


def spare(outputs: Iterable[Path], inputs: Iterable[str | Path | None], argument: str) -> None:
    """Refuse an output that is one of the inputs, under whatever name."""
    kept = {_identity(Path(path).expanduser()): path for path in inputs if path}
    for output in outputs:
        if path := kept.get(_identity(output)):
            raise InputError(
                f"Writing {str(output)!r} would replace {str(path)!r}, which the run needs. "
                f"Give another {argument}."
            )


def _identity(path: Path) -> object:
    real = path.resolve()  # a batch has yet to make the folders on its way
    return (real.stat().st_dev, real.stat().st_ino) if real.exists() else real


def _sources_digest(notebook: Any) -> str:
    sources = ["".join(cell["source"]) for cell in notebook["cells"]]
    return hashlib.sha256(json.dumps(sources).encode()).hexdigest()


def _is_our_result(path: Path) -> bool:
    """By its label alone: loading a cube only to replace it would be slow."""
    import h5py

    try:
        with path.open("rb") as opened, h5py.File(opened) as file:  # as in `load`, without a lock
            return "nbboot_format" in file.attrs
    except OSError:
        return False


def _is_our_notebook(path: Path) -> bool:
    try:
        notebook = json.loads(path.read_bytes())
        return bool(notebook["metadata"]["nbboot"]["sources"] == _sources_digest(notebook))
    except (ValueError, TypeError, KeyError):
        return False
