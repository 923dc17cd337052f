"""Tutorial 3 runs once, and its outputs bear out each claim of its text."""

import base64
import io
import sys
from importlib.util import find_spec

import nbformat
import numpy as np
import papermill
import pytest
from PIL import Image

import nbboot
from nbboot.report.resources import resource

TUTORIAL = resource("notebooks") / "tutorials" / "3-neural-network.ipynb"
KEEP = """
for name in "ds", "errors", "both", "own":
    if globals()[name] is not None:
        globals()[name].nbboot.save(f"{name}.nc")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tutorial")


@pytest.fixture(scope="module")
def done(folder):
    notebook = nbformat.read(TUTORIAL, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(KEEP))
    nbformat.write(notebook, folder / "in.ipynb")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_PREFER_ENV_PATH", "1")
        patch.setenv("IPYTHONDIR", str(folder / "ipython"))
        return papermill.execute_notebook(
            folder / "in.ipynb", folder / "out.ipynb", cwd=folder, progress_bar=False
        )


@pytest.fixture(scope="module")
def result(done, folder):
    return lambda name: nbboot.load(folder / f"{name}.nc")


def cell_with(notebook, text):
    [cell] = [cell for cell in notebook.cells if text in cell.source]
    return cell


def holds_the_floor(ds):
    lower, upper = ds.performance_interval.sel(metric="rmse")
    return lower < 1 < upper and abs(ds.performance.sel(metric="rmse") - 1) < 0.15


def test_it_runs_without_a_warning_and_its_widget_leaves_a_chart(done):
    outputs = [output for cell in done.cells for output in cell.get("outputs", ())]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    assert "https://cdn" not in str(outputs) and "widget-view" not in str(outputs)
    assert "nbbootVega =" not in str(done.metadata)
    drawn = cell_with(done, "explore()").outputs[-1].data["image/png"]
    picture = Image.open(io.BytesIO(base64.b64decode(drawn)))
    assert np.ptp(np.asarray(picture.convert("RGB")), axis=-1).astype(bool).mean() > 0.01


def test_the_network_is_about_as_good_as_a_model_can_be(result):
    assert holds_the_floor(result("ds"))


def test_the_four_populations_agree_that_noise_is_most_of_the_error(result):
    ds = result("ds")
    split = ds.split.sel(complexity=ds.chosen).to_pandas()
    assert split.noise.nunique() == 1
    assert len(split) == 4 and 1 < split.variance.max() / split.variance.min() < 2
    assert (split.noise > split.sum(axis=1) / 2).all() and (split.idxmin(axis=1) == "bias2").all()


def test_the_start_matters_with_two_units_and_not_at_the_chosen_size(result):
    ds = result("ds")
    share = ds.variance_start.mean("point") / ds.variance.mean("point")
    assert share.sel(complexity=2) > 0.5 and share.sel(complexity=ds.chosen) < 0.1
    assert ds.chosen > 2


def test_the_model_taken_home_is_near_the_true_heights_that_the_text_gives(done):
    seconds = np.array([0.5, 1.5, 2.5])
    truth = 10 * np.exp(-seconds / 2) * np.cos(2.5 * seconds)
    assert cell_with(done, "are {:.1f}, {:.1f} and {:.1f}.".format(*truth))
    shown = cell_with(done, "[0.5, 1.5, 2.5]").outputs[-1].data["text/plain"]
    assert [float(word) for word in shown[7:-2].split(",")] == pytest.approx(truth, abs=0.6)


def test_each_interval_from_25_test_rows_is_wide_and_holds_the_floor(result):
    lower, upper = result("errors").side_interval.values.T
    assert len(lower) == 4 and (lower < 1).all() and (upper > np.maximum(1, lower + 0.3)).all()


def test_the_second_output_is_no_input_of_the_first_and_holds_its_own_floor(result):
    both = result("both")
    assert both["height"].input.values.tolist() == ["seconds"]
    lower, upper = both["speed"].performance_interval.sel(metric="rmse")
    assert lower < 3 < upper


@pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed")
def test_the_pytorch_network_needs_width_and_then_reaches_the_floor(result):
    own = result("own")
    assert own.chosen == 8 and holds_the_floor(own)
    assert own.bias2.sel(complexity=1).mean() > 1


def test_without_pytorch_its_cell_says_how_to_get_it(monkeypatch, capsys):
    notebook = nbformat.read(TUTORIAL, as_version=4)
    [cell] = [c for c in notebook.cells if c.cell_type == "code" and "torch" in c.source.lower()]
    monkeypatch.setitem(sys.modules, "torch", None)
    exec(cell.source, {"find_spec": find_spec})
    assert "%pip install torch" in capsys.readouterr().out
