"""Notebook 7 and Voila for real, and what Colab is known to need."""

import secrets
import socket

import pytest
from ipywidgets.embed import dependency_state
from playwright.sync_api import expect

from nbboot.charts import theme
from nbboot.jupyter.browser import canvas
from tests.jupyter.examples import example
from tests.jupyter.lab import SERVER, Lab, eventually, running, serving, write_notebook

SOURCE = """import nbboot
nbboot.bootstrap([3, 1, 4, 1, 5, 9, 2, 6], "mean", replicates=50, rng=0).nbboot.explore()"""


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    write_notebook(tmp_path / "root" / "a.ipynb", SOURCE)
    return tmp_path / "root"


def assert_follows_its_slider(page):
    expect(page.locator(".nbboot-panel svg.marks")).to_have_count(4)
    # With the mouse, since the arrow keys do not move a slider in Notebook 7.
    track = page.locator(".noUi-base").first
    page.locator(".noUi-handle").first.drag_to(track, target_position={"x": 1, "y": 1})
    expect(page.locator(".nbboot-title").nth(1)).to_have_text("Each method at 50%")


def test_notebook_7(browser, root):
    pytest.importorskip("notebook", "7")
    module = ["notebook", *SERVER, "--JupyterNotebookApp.expose_app_in_browser=True"]
    with serving(root.parent, module) as (address, token):
        tab = Lab(browser, root, address, token)
        tab.page.goto(f"{address}/notebooks/a.ipynb?token={token}")
        tab.wait_for_kernel("a.ipynb")
        tab.command("notebook:run-all-cells")
        assert_follows_its_slider(tab.page)
        tab.context.close()


def test_voila_with_a_preheated_kernel_and_the_dark_theme(browser, root):
    pytest.importorskip("voila")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, token = free.getsockname()[1], secrets.token_hex(16)
    flags = ["--no-browser", "--Voila.ip=127.0.0.1", f"--port={port}", f"--token={token}"]
    module = ["voila", "a.ipynb", *flags, "--preheat_kernel=True", "--theme=dark"]
    log, address = root.parent / "server.log", f"http://127.0.0.1:{port}"
    with running(root.parent, module, token):
        eventually(lambda: log.read_text().index(f"running at:\n{address}"))
        eventually(lambda: log.read_text().index("Kernel pool of a.ipynb is filled"))
        tab = Lab(browser, root, address, token)
        tab.page.goto(f"{address}/?token={token}")
        assert_follows_its_slider(tab.page)
        title = tab.page.locator(".role-axis-title text").first
        expect(title).to_have_attribute("fill", theme.ink(dark=True))
        tab.context.close()


def test_the_shown_widget_leads_to_vega_as_colab_needs(monkeypatch):
    monkeypatch.setattr(canvas, "is_watched", lambda: True)
    monkeypatch.setattr(canvas._Library, "opened", None)
    models = dependency_state(example("bootstrap").nbboot.explore(), drop_defaults=False)
    states = [model["state"] for model in models.values()]
    assert sum(state.get("source") == canvas._vega() for state in states) == 1
    assert any("feeds" in state for state in states) and any("_css" in state for state in states)
