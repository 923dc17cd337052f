import base64
import io

import nbformat
import numpy as np
import papermill
import pytest
from PIL import Image

from nbboot.report.resources import resource

TUTORIALS = sorted((resource("notebooks") / "tutorials").glob("*.ipynb"))
# The first runs in the browser, and the other in tests/notebooks, which checks its claims.
RUN_ELSEWHERE = ("1-first-steps.ipynb", "3-neural-network.ipynb")


@pytest.mark.parametrize("path", TUTORIALS, ids=lambda path: path.stem)
def test_a_tutorial_is_committed_clean(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert "widgets" not in notebook.metadata
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@pytest.mark.parametrize(
    "path", [p for p in TUTORIALS if p.name not in RUN_ELSEWHERE], ids=lambda path: path.stem
)
def test_under_papermill_each_widget_leaves_a_chart(path, tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    done = papermill.execute_notebook(
        path, tmp_path / "out.ipynb", cwd=tmp_path, progress_bar=False
    )
    outputs = [output for cell in done.cells for output in cell.get("outputs", ())]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    assert "https://cdn" not in str(outputs) and "widget-view" not in str(outputs)
    assert "nbbootVega =" not in str(done.metadata)
    live = [cell for cell in done.cells if cell.source.endswith(("explore()", "playground()"))]
    assert live
    for cell in live:
        picture = Image.open(io.BytesIO(base64.b64decode(cell.outputs[-1].data["image/png"])))
        assert np.ptp(np.asarray(picture.convert("RGB")), axis=-1).astype(bool).mean() > 0.01
