"""Bad input is found before the notebook runs, and nothing is lost."""

import subprocess
import sys

import numpy as np
import pytest
import xarray as xr

pytestmark = pytest.mark.usefixtures("no_kernel")


@pytest.fixture
def folder(tmp_path, parabola):
    parabola.to_csv(tmp_path / "t.csv", index=False)
    parabola.assign(y=7).to_csv(tmp_path / "flat.csv", index=False)
    parabola.assign(x=[np.inf, *range(59)]).to_csv(tmp_path / "inf.csv", index=False)
    parabola.head(3).to_csv(tmp_path / "few.csv", index=False)
    (tmp_path / "out.html").write_text('<meta name="generator" content="nbboot">earlier')
    (tmp_path / "site.html").write_text("<h1>My notes on nbboot</h1>")
    return tmp_path


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("report absent.csv --target y", "'absent.csv' cannot be read"),
        ("report --target y", "table is missing"),
        ("report t.csv", "Give --target"),
        ("report t.csv --target yy", "Did you mean 'y'?"),
        ("report t.csv --target y --inputs xx", "Did you mean 'x'?"),
        ("report t.csv --taget y", "--target"),
        ("report flat.csv --target y", "is constant"),
        ("report inf.csv --target y", "infinite"),
        ("report few.csv --target y", "Too few rows"),
        ("report t.csv --target y --model logistic", "classes"),
        ("report t.csv --target y --holdout 30", "holdout=30"),
        ("report t.csv --target y --notebook absent.ipynb", "cannot be read"),
        ("report t.csv --target y --notebook t.csv", "not a Jupyter notebook"),
        ("report t.csv --target y --email ana@example.org", "NBBOOT_SMTP_URL"),
        ("report t.csv --target y --email ana --eml a.eml", "not a mail address"),
        ("report t.csv --target y --eml a.eml", "Give email too"),
        ("report t.csv --target y --email ana@example.org --eml t.csv", "Give another eml"),
        ("bootstrap t.csv --column yy", "Did you mean 'y'?"),
        ("bootstrap t.csv", "Give --column"),
        ("bootstrap t.csv --column y --statistic meen", "Did you mean 'mean'?"),
        ("demo sin", "'sine'"),
    ],
)
def test_bad_input_exits_2_and_leaves_earlier_output(command, folder, words, message):
    before = contents(folder)
    done = command(*words.split(), "-o", "out.html")
    assert (done.code, done.out) == (2, "")
    assert message in done.err
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("t.csv -o t.csv", "ends in .html"),
        ("t.csv -o link.html", "which the run needs"),
        ("table.html -o table.html", "which the run needs"),
        ("t.csv -o mine.html --notebook mine.ipynb", "which the run needs"),
        ("t.csv -o mine.html", "'mine.ipynb', a file that nbboot did not write"),
        ("t.csv -o climate.html", "'climate.nc', a file that nbboot cannot read"),
        ("t.csv -o site.html", "nbboot did not write it"),
        ("t.csv -o site", "nbboot did not write it"),
        ("t.csv -o absent/out.html", "does not exist"),
    ],
)
def test_no_output_replaces_a_file_of_the_user(command, folder, write_notebook, words, message):
    write_notebook(folder / "mine.ipynb")
    (folder / "link.html").symlink_to("t.csv")
    (folder / "table.html").write_bytes((folder / "t.csv").read_bytes())
    xr.Dataset({"rain": ("day", [1.0])}).to_netcdf(folder / "climate.nc", engine="h5netcdf")
    before = contents(folder)
    done = command("report", "--target", "y", *words.split())
    assert done.code == 2
    assert message in done.err
    assert contents(folder) == before


def test_no_other_command_replaces_a_page_of_the_user(command, folder):
    (folder / "runs.toml").write_text('[[run]]\nname = "site"\ntable = "t.csv"\ntarget = "y"')
    before = (folder / "site.html").read_bytes()
    for words in (
        "bootstrap t.csv --column y -o site.html",
        "demo -o site",
        "batch runs.toml -o .",
    ):
        done = command(*words.split())
        assert done.code and "nbboot did not write it" in done.err
    assert (folder / "site.html").read_bytes() == before


def test_a_notebook_is_copied_once(command, tmp_path):
    assert command("notebook", "bootstrap").code == 0
    assert "BootstrapRun" in (tmp_path / "bootstrap.ipynb").read_text()
    (tmp_path / "bootstrap.ipynb").write_text("edited")
    assert command("notebook", "bootstrap").code == 2
    assert (tmp_path / "bootstrap.ipynb").read_text() == "edited"


def test_help_loads_nothing_heavy():
    heavy = {"altair", "jupyter_client", "nbconvert", "nbformat", "papermill", "scipy", "sklearn"}
    code = "import sys, nbboot.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "nbboot.cli" in loaded.stdout.split()
    assert not heavy & set(loaded.stdout.split())
