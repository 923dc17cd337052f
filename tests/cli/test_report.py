"""Whole commands, through real kernels."""

import json
import shlex
import shutil
import subprocess
import sys
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
from bs4 import BeautifulSoup
from IPython.core.inputtransformer2 import TransformerManager

import nbboot
from nbboot.options.validation import ValidationRun
from nbboot.report import cells
from nbboot.report.destination import Destination
from nbboot.report.resources import resource
from nbboot.words.notes import note

TITLE = "</script><script>alert(1)</script> \"a\" 'b' {{ 7*7 }} *c* $d$ é\\\nnext=line"
TARGET = 'a.b "it\'s" {y} <b>é</b>'
TABLE = "{table} $x 'é' <i>.csv"
PASSWORD = "s3cret-pa55word"
STEM = "{table} $x 'é' <i>-report"

ADDED_CELL = """
import os, nbboot
secret = os.getenv("NBBOOT_SMTP_PASSWORD") or os.getenv("NBBOOT_SMTP_TOKEN")
print("Added:", len(data), "rows;", "password:", secret)
os.write(1, b"written past Python")
nbboot.bootstrap(range(20), "mean", progress=True);
"""


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.fixture(scope="module")
def made(new_shell, parabola, write_notebook):
    """One report with hostile names, an extended notebook and a draft, shared by the tests."""
    shell = new_shell()
    shell.env["NBBOOT_SMTP_PASSWORD"] = shell.env["NBBOOT_SMTP_TOKEN"] = PASSWORD
    frame = parabola.rename(columns={"y": TARGET})
    frame.loc[[4, 9], "x"] = np.nan
    frame.to_csv(shell.folder / TABLE, index=False)
    write_notebook(shell.folder / "{mine}.ipynb", last=ADDED_CELL)
    done = shell(
        *("report", shell.folder / TABLE, "--target", TARGET, "--title", TITLE, "--json"),
        *("--model", "polynomial", "--complexity", "0..5", "--replicates", 50),
        *("--notebook", "{mine}.ipynb", "--email", "ana@example.org", "--eml", "draft.eml"),
    )
    assert done.code == 0, done.err
    files = Destination(shell.folder / f"{STEM}.html")
    page = BeautifulSoup(files.page.read_text(encoding="utf-8"), "html.parser")
    return SimpleNamespace(shell=shell, done=done, files=files, page=page, frame=frame)


def test_json_is_one_object_with_the_figures_of_the_python_call(made):
    record = strict_json(made.done.out)
    ds = nbboot.validate(nbboot.Polynomial(range(6)), made.frame, TARGET, replicates=50, rng=0)
    lower, upper = ds["performance_interval"].sel(metric="rmse").values
    expected = {"estimate": float(ds["performance"].sel(metric="rmse"))}
    assert record["performance"]["rmse"] == pytest.approx(
        expected | {"lower": lower, "upper": upper}
    )
    assert lower < 0.5 < upper
    assert (record["rows"], record["rows_dropped"], record["chosen"]) == (60, 0, ds["chosen"])
    assert record["cautions"] == [caution.code for caution in ds.nbboot.cautions]
    assert record["verdict"] == nbboot.load(made.files.result).nbboot.verdict()


def test_the_users_text_stays_text(made):
    assert made.page.h1.text.split() == TITLE.split()
    assert not [script for script in made.page("script") if script.text == "alert(1)"]
    assert TARGET in made.page.text
    notebook = nbformat.read(made.files.notebook, as_version=4)
    (injected,) = [c for c in notebook.cells if "injected-parameters" in c.metadata.tags]
    values = {}
    exec(injected.source, values)
    assert (values["title"], values["target"]) == (TITLE, TARGET)


def test_the_page_holds_the_command_but_no_path_or_address(made):
    command = next(tag.text for tag in made.page("code") if tag.text.startswith("nbboot report"))
    again = ValidationRun.from_args(shlex.split(command)[2:])
    assert (again.table, again.target, again.title) == (TABLE, TARGET, TITLE)
    assert (again.complexity, again.notebook) == ("0..5", "{mine}.ipynb")
    for private in (str(made.shell.folder), sys.prefix, "ana@example.org"):
        assert private not in str(made.page)


def test_an_added_cell_shows_and_never_sees_the_password(made):
    assert "Added: 60 rows; password: None" in made.page.text
    for file in (*made.files.files, made.shell.folder / "draft.eml"):
        assert PASSWORD.encode() not in file.read_bytes()


def test_progress_goes_to_stderr_alone(made):
    assert "nbboot   0%" in made.done.err
    assert "nbboot   0%" not in made.files.notebook.read_text()


def test_nothing_is_left_behind(made):
    assert not made.shell.survivors()
    assert not list(made.shell.scratch.iterdir())
    assert not list(made.shell.folder.glob(".nbboot-*"))


def test_our_notebook_is_replaced_only_until_the_user_edits_it(made, tmp_path):
    copy = Destination(tmp_path / "copy.html")
    for source, file in zip(made.files.files, copy.files, strict=True):
        shutil.copy(source, file)
    copy.check([])
    notebook = nbformat.read(copy.notebook, as_version=4)
    notebook.cells.append(nbformat.v4.new_markdown_cell("My remarks"))
    nbformat.write(notebook, copy.notebook)
    with pytest.raises(nbboot.InputError, match="edited since"):
        copy.check([])


def test_a_failed_write_leaves_all_three_files(made, tmp_path):
    earlier = Destination(tmp_path / "earlier.html")
    for file in earlier.files:
        file.write_text("earlier")
    with pytest.raises(OSError, match="absent"):
        earlier.write("new", tmp_path / "absent.nc", nbformat.v4.new_notebook())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"] * 3


def test_an_input_error_in_the_kernel_exits_2_and_keeps_the_earlier_report(made):
    before = [file.read_bytes() for file in made.files.files]
    done = made.shell("report", TABLE, "--target", TARGET, "--model", "absent:model", "--static")
    assert (done.code, done.out) == (2, "")
    assert done.err.splitlines()[-1].startswith("Error: model='absent:model' needs the module")
    assert "Traceback" not in done.err
    assert [file.read_bytes() for file in made.files.files] == before
    assert not made.shell.survivors()


def test_send_names_a_refused_recipient_and_exits_1(made, command, postbox, monkeypatch):
    for name, value in postbox.env.items():
        monkeypatch.setenv(name, value)
    postbox.refused = {"gone@example.org"}
    assert command("send", made.files.page, "--to", "a@example.org", "b@example.org").code == 0
    done = command("send", made.files.page, "--to", "a@example.org", "--to", "gone@example.org")
    assert done.code == 1
    assert "did not reach gone@example.org" in done.err
    sent = [mail.to for mail in postbox.received]
    assert sent == [["a@example.org", "b@example.org"], ["a@example.org"]]


def test_bootstrap_reports_and_a_failed_send_keeps_the_report(
    command, tmp_path, parabola, postbox, monkeypatch
):
    for name, value in postbox.env.items():
        monkeypatch.setenv(name, value)
    postbox.refused = {"gone@example.org"}
    parabola.to_csv(tmp_path / "t.csv", index=False)
    done = command("bootstrap", "t.csv", "--column", "y", "--json", "--email", "gone@example.org")
    record, y = strict_json(done.out), parabola["y"]
    assert done.code == 1
    assert (record["rows"], record["rows_dropped"]) == (60, 0)
    assert record["estimate"] == pytest.approx(y.mean())
    assert record["se"] == pytest.approx(y.std(ddof=0) / np.sqrt(60), rel=0.05)
    assert abs(record["bias"]) < record["se"] / 10
    assert record["interval"][0] < y.mean() < record["interval"][1]
    assert "data:image/png" in (tmp_path / "t-bootstrap.html").read_text(encoding="utf-8")


def test_the_demo_prints_its_verdict(command, tmp_path):
    done = command("demo")
    ds = nbboot.load(tmp_path / "sine-report.nc")
    assert done.code == 0
    assert done.out.startswith(ds.nbboot.verdict())
    assert 0.8 < float(ds["performance"].sel(metric="rmse")) < 1.25
    assert "--show-rows" in (tmp_path / "sine-report.html").read_text(encoding="utf-8")


def test_plain_papermill(tmp_path, parabola):
    parabola.rename(columns={"y": "2020"}).to_csv(tmp_path / "t.csv", index=False)
    words = ["out.ipynb", "-p", "table", "t.csv", "-p", "target", "2020", "--no-progress-bar"]
    notebook = resource("notebooks") / "validation.ipynb"
    done = subprocess.run(
        [sys.executable, "-m", "papermill", notebook, *words],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "unknown parameter" not in done.stderr
    outputs = nbformat.read(tmp_path / "out.ipynb", as_version=4).cells[-1].outputs
    assert sum("image/png" in output.data for output in outputs) >= 3
    assert any(note("spline") in output.data.get("text/html", "") for output in outputs)


def test_a_misspelt_notebook_parameter_is_an_error():
    def history(injected):
        sources = ["", "%time colour = 1\nshade = 2", f"# Parameters\n{injected} = 9\n", "pass"]
        return {"In": [TransformerManager().transform_cell(source) for source in sources]}

    assert cells.run_from(ValidationRun, history("shade") | {"seed": 4}).seed == 4
    with pytest.raises(nbboot.InputError, match=r"'replicate' is not a .* mean 'replicates'"):
        cells.run_from(ValidationRun, history("replicate"))
