from datetime import UTC, datetime

import numpy as np
import pytest
import xarray as xr
from bs4 import BeautifulSoup

import nbboot
from tests.jupyter.examples import HOSTILE, NAMES, mixed, sine


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text(widget):
    return BeautifulSoup(widget.value, "html.parser").text


def upload(app, name, content):
    about = {"name": name, "type": "", "size": len(content), "last_modified": datetime.now(UTC)}
    app.upload.value = [about | {"content": memoryview(content)}]


def run(app, **answers):
    for name, value in ({"Resamples": "20"} | answers).items():
        app.control(name).value = value
    app.control("Run").click()
    return app.result


def line(app):
    return BeautifulSoup(app.findings.children[1].value, "html.parser").pre.text


def test_the_line_repeats_a_run_on_a_frame():
    app = nbboot.app(mixed())
    ds = run(app, Family="ridge", Population="smoothed", Inputs=[NAMES["x"], NAMES["g"], HOSTILE])
    assert ds.input.values.tolist() == [NAMES["x"], NAMES["g"]]
    xr.testing.assert_equal(eval(line(app), {"nbboot": nbboot, "table": mixed()}), ds)


def test_the_line_repeats_a_run_on_an_upload(tmp_path):
    content = sine().to_csv(index=False, sep=";", decimal=",").encode()
    app = nbboot.app()
    assert app.control("Run").disabled
    upload(app, "it's.csv", content)
    assert "40 rows and 2 columns" in text(app.about)
    ds = run(app, Family="spline", Levels="1..3", Decimal=",")
    np.testing.assert_allclose(ds.y, sine().y)
    (tmp_path / "it's.csv").write_bytes(content)
    xr.testing.assert_equal(eval(line(app), {"nbboot": nbboot}), ds)


def test_a_saved_page_names_no_folder_and_replaces_only_its_own(tmp_path):
    sine().to_csv(tmp_path / "rows.csv", index=False)
    app = nbboot.app(tmp_path / "rows.csv")
    run(app, Family="linear")
    for _ in range(2):
        app.control("Save report").click()
        assert "Saved" in text(app.saved)
    assert tmp_path.name not in (tmp_path / "rows-report.html").read_text()
    for name, message in {"rows.csv": "ends in .html", "no/a.html": "does not exist"}.items():
        app.control("Save as").value = name
        app.control("Save report").click()
        assert message in text(app.saved)


@pytest.mark.parametrize(
    ("table", "message"), [("absent.csv", "cannot be read"), (np.zeros((2, 2, 2)), "3 dimensions")]
)
def test_a_bad_table_is_explained(table, message):
    app = nbboot.app(table)
    assert message in text(app.about) and app.control("Run").disabled


def test_a_bad_upload_does_not_leave_the_earlier_table_to_run():
    app = nbboot.app(sine())
    upload(app, "empty.csv", b"")
    assert "'empty.csv' is empty" in text(app.about) and app.control("Run").disabled


def test_a_failed_run_is_explained_and_clears_the_earlier_result():
    app = nbboot.app(sine())
    assert run(app, Family="linear") is not None
    assert run(app, Holdout="lots") is None
    assert "holdout='lots'" in text(app.message) and not app.findings.children
    assert run(app, Holdout="") is not None and not app.message.value


def test_stop_ends_a_run():
    app = nbboot.app(sine())
    app.bar.observe(lambda _: app.control("Stop").click(), "value")
    assert run(app) is None
    assert text(app.message).strip() == "Stopped." and not app.control("Run").disabled
