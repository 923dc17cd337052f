"""`nbboot lab` and `nbboot notebook`: copies of the shipped notebooks for the user to edit."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from nbboot.errors import InputError
from nbboot.report.resources import resource
from nbboot.results.files import check_destination


def require_lab() -> None:
    if find_spec("jupyterlab") is None:
        raise InputError(
            "JupyterLab is not installed. It comes with the extra nbboot[lab], "
            "or with: python -m pip install jupyterlab"
        )


def _copy_new(source: Path, copy: Path) -> bool:
    """Whether the copy was made; whatever is in its place is kept."""
    content = source.read_bytes()
    try:
        with copy.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    return True


def copy_notebook(name: str, output: Path | None) -> Path:
    copy = check_destination(output or name, "output")
    if not _copy_new(resource("notebooks") / name, copy):
        raise InputError(f"output={str(copy)!r} already exists. Give another name.")
    return copy


def copy_tutorials(folder: Path) -> list[Path]:
    """The tutorials that `folder` lacked."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"folder={str(folder)!r} is a file. Give a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    tutorials = sorted((resource("notebooks") / "tutorials").glob("*.ipynb"))
    return [folder / file.name for file in tutorials if _copy_new(file, folder / file.name)]


def open_lab(folder: Path, flags: Sequence[str]) -> None:
    """Serve `folder` until the user stops the server."""
    from jupyterlab.labapp import LabApp

    # The tutorials need this environment's kernel, not a `python3` of the user's own.
    os.environ.setdefault("JUPYTER_PREFER_ENV_PATH", "1")
    os.chdir(folder)
    guard = "--ServerApp.identity_provider_class=nbboot.report.notebook.lab_login.AlwaysLogin"
    argv = [f"--ServerApp.root_dir={Path.cwd()}", guard, *flags]
    LabApp.launch_instance(argv)  # type: ignore[no-untyped-call]
