"""`nbboot compare`."""

import json
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from bs4 import BeautifulSoup

import nbboot
from nbboot.options.comparison import ComparisonRun
from nbboot.options.validation import ValidationRun
from nbboot.results.schema import facts_of, settings_of
from nbboot.words.names import name_of

TWO = ("--target", "y", "--model", "linear", "--model", "constant")
NOISY = """
import os
from sklearn.dummy import DummyRegressor
print("SECRET on import")
class Model(DummyRegressor):
    def fit(self, X, y):
        print("SECRET from Python")
        os.write(1, b"SECRET from C")
        return super().fit(X, y)
"""


def run(flags):
    return ComparisonRun.from_args(["t.csv", "--target", "y", *flags.split()])


def test_a_page_and_json_with_nothing_that_a_model_printed(shell, parabola):
    parabola.assign(id=range(60)).to_csv(shell.folder / "t.csv", index=False, sep=";", decimal=",")
    (shell.folder / "noisy.py").write_text(NOISY)
    models = ("--model", "noisy:Model", "--model", "linear", "--model", "polynomial")
    done = shell("compare", "t.csv", "--target", "y", *models, "--json", "--static")
    assert done.code == 0, done.err
    record = json.loads(done.out)
    assert (record["rows"], record["rows_dropped"], record["cautions"]) == (60, 0, [])
    assert record["best"] == "polynomial" and record["tied"] == ["polynomial"]
    assert int(record["chosen"]["polynomial"]) >= 2
    assert record["performance"]["polynomial"]["rmse"]["estimate"] == pytest.approx(0.5, abs=0.1)
    page = BeautifulSoup((shell.folder / "t-compare.html").read_text(), "html.parser")
    assert record["verdict"].splitlines()[0] in page.text and "SECRET" not in page.text
    assert "'id'" in record["verdict"]
    assert "nbboot compare t.csv --target y --model noisy:Model,linear,polynomial" in page.text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target", "y"], "two or more models, and was given none"),
        (TWO[:4], "two or more models, and was given 1"),
        ([*TWO, "--model", "Linear"], "'linear' is given more than once"),
        ([*TWO, "--model", "m:a", "--model", "m.py:a"], "'m:a' is given more than once"),
        ([*TWO, "--model", "forrest"], "Did you mean 'forest'"),
        ([*TWO, "--model", "nowhere:model"], "needs the module 'nowhere'"),
        (TWO[2:], "Give --target"),
        ([*TWO, "--target", "yy"], "'yy'"),
        ([*TWO, "--inputs", "x,dose"], "'dose'"),
        ([*TWO, "--groups", "site"], "'site'"),
        ([*TWO, "--time", "day"], "'day'"),
        ([*TWO, "--threshold", "0.2"], "only applies to two classes"),
        ([*TWO, "-o", "t.csv"], "not a name for a page"),
        ([*TWO, "-o", "link.html"], "would replace 't.csv'"),
        ([*TWO, "-o", "mine.html"], "nbboot did not write it"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(
    command, tmp_path, parabola, monkeypatch, flags, message
):
    monkeypatch.setattr(sys, "path", list(sys.path))
    parabola.to_csv("t.csv", index=False)
    (tmp_path / "link.html").symlink_to("t.csv")
    (tmp_path / "mine.html").write_text("<p>Mine</p>")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = command("compare", "t.csv", *flags)
    assert (done.code, done.out) == (2, "") and message in done.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_model_scores_as_it_does_in_a_report():
    rng = np.random.default_rng(0)
    x = rng.normal(size=90)
    y = np.where(x + rng.normal(size=90) > 0, "a", "b")
    x[:4] = np.nan
    table = pd.DataFrame({"x": x, "other": rng.normal(size=90), "g": np.arange(90) // 15, "y": y})
    flags = "--inputs x --groups g --missing drop --positive a --threshold 0.3 --seed 4"
    flags += " --confidence 0.9 --metric auc --model logistic"
    ds = run(f"{flags} --model constant").call(table)
    words = ["t.csv", "--target", "y", "--replicates", "2", *flags.split()]
    alone = ValidationRun.from_args(words).call(table)
    xr.testing.assert_allclose(ds.performance.sel(model="logistic", drop=True), alone.performance)
    assert ds.attrs["data_hash"] == alone.attrs["data_hash"]
    again = ComparisonRun.from_args(shlex.split(facts_of(ds)["source"]["command"])[2:])
    assert again.model == ("logistic,constant",) and again.threshold == 0.3


def test_one_classifier_makes_the_target_classes_for_every_model(monkeypatch):
    given = {}
    real = nbboot.compare

    def spy(models, *values, **options):
        given.update(models)
        return real(dict.fromkeys("ab", nbboot.Constant()), *values, **options, repeats=1)

    monkeypatch.setattr(nbboot, "compare", spy)
    table = pd.DataFrame({"x": np.sin(np.arange(60)), "y": np.arange(60) % 4})
    ds = run("--model forest --model logistic").call(table)
    assert settings_of(ds)["task"] == "classification"
    assert "Classifier" in type(given["forest"]).__name__


def test_show_rows_gives_the_owner_a_small_class(command, parabola):
    parabola.assign(y=np.where(parabola.index < 4, "ill", "well")).to_csv("t.csv", index=False)
    models = ("--model", "logistic", "--model", "constant")
    done = command("compare", "t.csv", "--target", "y", *models, "--static", "--show-rows")
    page = BeautifulSoup(Path("t-compare.html").read_text(encoding="utf-8"), "html.parser")
    caution = page.select_one("[data-code=rare_class]").text
    assert caution in done.out and "'ill'" in caution and "4" in caution
    assert any(name_of("auc") in caption.text for caption in page("caption"))


def test_a_file_that_a_model_leaves_open_is_written(shell, parabola):
    parabola.to_csv(shell.folder / "t.csv", index=False)
    (shell.folder / "mine.py").write_text(f"log = open('log', 'w')\nlog.write('kept')\n{NOISY}")
    done = shell("compare", "t.csv", *TWO, "--model", "mine:Model", "--static", "--n-jobs", 1)
    assert done.code == 0, done.err
    assert (shell.folder / "log").read_text() == "kept"
