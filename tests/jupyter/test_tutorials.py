"""The first tutorial runs in test_lab.py, and the others in tests/notebooks."""

import nbformat
import pytest

from nbboot.report.resources import resource

TUTORIALS = sorted((resource("notebooks") / "tutorials").glob("*.ipynb"))


@pytest.mark.parametrize("path", TUTORIALS, ids=lambda path: path.stem)
def test_a_tutorial_is_committed_clean(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert "widgets" not in notebook.metadata
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
