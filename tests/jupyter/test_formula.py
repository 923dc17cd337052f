"""The app and the magics take a formula under one name."""

import xarray as xr

import nbboot
from nbboot.present.result import Result
from tests.jupyter.test_app import run, upload
from tests.models.test_formula import trial


def test_the_app_and_a_magic_agree(shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    formula = "cr(age, df=3) + `body mass` * sex"
    shell.push({"cases": trial()})
    ds = run(nbboot.app(shell.user_ns["cases"]), Formula=formula)
    assert (Result(ds).family, Result(ds).settings["formula"]) == ("Linear", formula)
    line = f'cases --target y --replicates 20 --formula "{formula}"'
    xr.testing.assert_equal(ds, shell.run_line_magic("validate", line))


def test_the_app_reads_its_columns_whatever_inputs_are_picked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = nbboot.app()
    upload(app, "t.csv", trial().to_csv(index=False).encode())
    ds = run(app, Inputs=["dose"], Formula="age")
    assert list(ds["input"].values) == ["age"]
