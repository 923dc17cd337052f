"""Run a tutorial under papermill, and keep the results that its variables hold."""

import base64
import io
import re

import nbformat
import numpy as np
import papermill
import pytest
from PIL import Image

import nbboot
from nbboot.report.resources import resource


class Tutorial:
    """`kept` gives a name to each expression whose result is wanted."""

    def __init__(self, name, folder, **kept):
        notebook = nbformat.read(resource("notebooks") / "tutorials" / name, as_version=4)
        saves = [f"({source}).nbboot.save('{key}.nc')" for key, source in kept.items()]
        notebook.cells.append(nbformat.v4.new_code_cell("\n".join(saves)))
        nbformat.write(notebook, folder / "in.ipynb")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("JUPYTER_PREFER_ENV_PATH", "1")
            patch.setenv("IPYTHONDIR", str(folder / "ipython"))
            self.done = papermill.execute_notebook(
                folder / "in.ipynb", folder / "out.ipynb", cwd=folder, progress_bar=False
            )
        self.results = {key: nbboot.load(folder / f"{key}.nc") for key in kept}

    def cell_with(self, text):
        return next(cell for cell in self.done.cells if text in cell.source)

    def says(self, text):
        return any(text in cell.source for cell in self.done.cells if cell.cell_type == "markdown")

    def check_outputs(self):
        """No warning, no network, and a chart in the place of each widget."""
        cells = self.done.cells
        outputs = [output for cell in cells for output in cell.get("outputs", ())]
        assert not [output.text for output in outputs if output.get("name") == "stderr"]
        assert "https://cdn" not in str(outputs) and "widget-view" not in str(outputs)
        assert not re.search(r"nbbootVega ?=", str(self.done.metadata))
        live = [cell for cell in cells if cell.source.endswith(("explore()", "playground()"))]
        assert live
        for cell in live:
            picture = Image.open(io.BytesIO(base64.b64decode(cell.outputs[-1].data["image/png"])))
            assert np.ptp(np.asarray(picture.convert("RGB")), axis=-1).astype(bool).mean() > 0.01
