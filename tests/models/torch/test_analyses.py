import json
import pickle
import signal
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.base import clone, is_classifier

import nbboot
from nbboot import cli
from nbboot.data.prepare import prepare
from nbboot.models.fitter import all_rows
from tests.models.torch.networks import (
    Residual,
    X,
    Y,
    line,
    nn,
    normalised,
    plain,
    refit,
    torch,
    with_layer,
)

QUICK = {"epochs": 9, "lr": 0.1}


def cube(build=plain, **options):
    family = nbboot.Torch(build, **QUICK)
    return nbboot.decompose(family, X, Y, **{"replicates": 10, "rng": 0, **options})


def test_a_run_follows_rng_and_leaves_torch_as_it_was():
    build, threads = with_layer(nn.Dropout), torch.get_num_threads()
    first = cube(build)
    torch.manual_seed(7)
    state = torch.get_rng_state()
    torch.set_num_threads(3)
    try:
        with torch.no_grad():
            again = cube(build)
            assert not torch.is_grad_enabled()
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)
    assert torch.equal(state, torch.get_rng_state()) and np.float32(1e-20) ** 2 > 0
    xr.testing.assert_identical(first, again)
    assert np.abs(cube(build, rng=1).fitted - first.fitted).max() > 0.01


def test_variance_splits_into_data_and_starting_weights():
    def share_of_start(family):
        ds = nbboot.decompose(family, X, Y, replicates=30, rng=0)
        xr.testing.assert_allclose(ds.variance_data + ds.variance_start, ds.variance)
        return float(ds.variance_start.mean() / ds.variance.mean())

    assert share_of_start(nbboot.Torch(line, epochs=200, lr=0.1, weight_decay=0)) < 1e-4
    assert share_of_start(nbboot.Torch(line, epochs=1, lr=1e-4)) > 0.6


def test_workers_and_checkpoints_give_the_same_result(tmp_path, monkeypatch):
    def build(inputs, outputs):
        layers = [torch.nn.Linear(inputs, 4), torch.nn.Dropout(), torch.nn.Linear(4, outputs)]
        return torch.nn.Sequential(*layers)

    monkeypatch.setattr("nbboot.models.torch.fitter.MAX_CHUNK", 5)
    serial = cube(build)
    xr.testing.assert_identical(cube(build, n_jobs=2, checkpoint=tmp_path), serial)
    monkeypatch.setattr("nbboot.models.torch.fitter.train", None)
    xr.testing.assert_identical(cube(build, checkpoint=tmp_path), serial)
    with pytest.raises(nbboot.FitError):
        cube(Residual, checkpoint=tmp_path)


def test_levels_keep_their_order_and_take_their_name_from_build(tmp_path):
    def build(inputs, outputs, activation):
        return nn.Sequential(nn.Linear(inputs, 8), activation(), nn.Linear(8, outputs))

    family = nbboot.Torch(build, [nn.Identity, nn.GELU], epochs=60, lr=0.05, weight_decay=0.001)
    assert repr(family) == "Torch(build, [Identity, GELU], epochs=60, lr=0.05, weight_decay=0.001)"
    ds = nbboot.select(family, X[:, 0], X[:, 0] ** 2, folds=4, repeats=1, rng=0)
    assert ds.complexity.values.tolist() == ["Identity", "GELU"] and ds.chosen == "GELU"
    assert family.level_name == "activation"
    for level in ds.chosen, nn.GELU:
        assert family.arguments[family.estimator(level, task="regression").level] == (nn.GELU,)
    with pytest.raises(nbboot.InputError, match="Did you mean 'GELU'"):
        family.estimator("GELO")
    assert nbboot.Torch(plain, np.array([8, 2])).grid(None) == (8, 2)


@pytest.mark.parametrize(
    ("build", "y"),
    [
        (plain, Y),
        (Residual, np.where(Y > 10, "yes", "no")),
        (normalised, np.array(list("abc"))[np.digitize(Y, [9, 11])]),
    ],
)
def test_the_estimator_takes_raw_tables_and_predicts_what_the_family_does(build, y):
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": np.where(X[:, 2] > 0, "up", "down")})
    table.loc[::7, "a"] = table.loc[3::11, "kind"] = None
    new = pd.DataFrame({"kind": ["up", None, "new"], "b": [np.nan, 0, 1], "a": [0.5, np.nan, 1]})
    family, sample = nbboot.Torch(build, epochs=30), prepare(table, y, missing="keep")
    expected = refit(family, all_rows(0), sample, sample.layout.encode(new))[0]
    model = clone(family.estimator()).fit(table, y)
    assert is_classifier(model) == sample.has_classes
    if sample.has_classes:
        got = model.predict_proba(new)[:, -sample.outputs :]
        likeliest = model.predict_proba(table).argmax(axis=1)
        np.testing.assert_array_equal(model.predict(table), np.unique(y)[likeliest])
    else:
        got = pickle.loads(pickle.dumps(model)).predict(new)[:, None]
    assert got == pytest.approx(expected, abs=1e-4)
    assert not model.estimator_.module_.training


def test_validate_finds_signal_and_none_in_noise():
    options = {"folds": 4, "repeats": 1, "replicates": 4, "rng": 0}
    family = nbboot.Torch(plain, [1, 8], epochs=30, lr=0.05)
    signal_, noise = (nbboot.validate(family, X, y, **options) for y in (Y, np.roll(Y, 1)))
    assert signal_.performance.sel(metric="r2") > 0.5 > 0.1 > noise.performance.sel(metric="r2")


def test_the_command_line_takes_a_torch(tmp_path, monkeypatch, capsys):
    (tmp_path / "my_torch_network.py").write_text(
        "import nbboot\nfrom torch import nn\n\n"
        "network = nbboot.Torch(lambda i, o: nn.Linear(i, o), epochs=30, lr=0.2)\n"
    )
    pd.DataFrame({"x": X[:, 0], "y": 2 * X[:, 0] + X[:, 1] / 10}).to_csv(
        tmp_path / "t.csv", index=False
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("nbboot.study.study.LEAN_HELD_OUT", 1)  # one pass of the folds
    monkeypatch.setattr(signal, "signal", lambda number, handler: None)
    words = "report t.csv --target y --model my_torch_network:network --json --replicates 4"
    monkeypatch.setattr(sys, "argv", ["nbboot", *words.split()])
    with pytest.raises(SystemExit) as stopped:
        cli.main()
    out, err = capsys.readouterr()
    assert not stopped.value.code, err
    record = json.loads(out)
    assert record["model"] == "Torch" and record["performance"]["rmse"]["estimate"] < 0.5


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_the_estimator_matches_other_libraries_columns_by_name(library):
    module = pytest.importorskip(library)
    make = module.table if library == "pyarrow" else module.DataFrame
    columns = dict(zip("abc", X.T, strict=True))
    model = nbboot.Torch(line, epochs=3).estimator().fit(make(columns), Y)
    found = model.predict(make(dict(reversed(columns.items()))))
    np.testing.assert_array_equal(found, model.predict(X))


def test_rng_reaches_a_network_that_draws_from_numpy():
    def build(inputs, outputs):
        layer = nn.Linear(inputs, outputs)
        nn.init.constant_(layer.weight, np.random.normal())  # noqa: NPY002
        return layer

    model = nbboot.Torch(build, epochs=1).estimator()
    np.testing.assert_array_equal(model.fit(X, Y).predict(X), model.fit(X, Y).predict(X))
