"""What the report notebooks call, inside the kernel."""

import ast
import json
import os
import site
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from nbboot.errors import InputError, suggest
from nbboot.options.run import Run
from nbboot.relay import off_the_page, under_command
from nbboot.report.page import hire_painters
from nbboot.results.schema import Results, holders, is_result
from nbboot.results.storage import save

R = TypeVar("R", bound=Run)

# Set by the command that runs the notebook: the options that are not parameters, but belong in
# the command that repeats the run.
OPTIONS_VARIABLE = "NBBOOT_PAGE_OPTIONS"
RESULT_FILE, SOURCES_FILE = "result.nc", "sources.json"


def run_from(kind: type[R], variables: Mapping[str, Any]) -> R:
    """The run that the notebook's parameters describe."""
    names = kind().parameters()
    _refuse_unknown(variables.get("In", []), names)
    values = {name: variables[name] for name in names if name in variables}
    return kind.from_mapping(values | json.loads(os.environ.get(OPTIONS_VARIABLE, "{}")))


def _refuse_unknown(history: list[str], names: Mapping[str, Any]) -> None:
    """papermill only warns of a parameter that the notebook does not declare."""
    for declared, injected in pairwise(history):
        if injected.startswith("# Parameters\n"):
            known = {*names, *_assigned(declared)}
            for name in sorted(_assigned(injected) - known):
                raise InputError(f"{name!r} is not a parameter. {suggest(name, known)}")


def _assigned(source: str) -> set[str]:
    names = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, ast.Store)}


@contextmanager
def progress_bar() -> Iterator[None]:
    """Enclose an analysis, and yield its `progress`: the default, which finds the right display.

    Under a command, progress goes to its stderr, and nothing that the block shows reaches the page.
    """
    if under_command():
        hire_painters()
    with off_the_page():
        yield None


def hand_over(variables: Mapping[str, Any], folder: str) -> None:
    """Leave the result where the command finds it, with the files of the user's code."""
    result = variables.get("result")
    if not isinstance(result, Results) or not all(map(is_result, holders(result))):
        raise InputError(
            "The notebook has no nbboot result in the variable `result`. "
            "Keep that name for the result, as the shipped notebooks do."
        )
    save(result, Path(folder, RESULT_FILE))
    Path(folder, SOURCES_FILE).write_text(json.dumps(_own_code()))


def _own_code() -> list[str]:
    """The imported files that belong to neither Python, an installed package nor nbboot."""
    homes = [Path(os.__file__).parent, Path(__file__).parents[1], site.getusersitepackages()]
    installed = tuple(f"{home}{os.sep}" for home in [*homes, *site.getsitepackages()])
    files = {getattr(m, "__dict__", {}).get("__file__") for m in list(sys.modules.values())}
    return sorted(
        file
        for file in files
        if isinstance(file, str) and file.endswith(".py") and not file.startswith(installed)
    )
