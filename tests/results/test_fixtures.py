"""Files written in format 1 must open in every later release."""

import json

import numpy as np
import pytest
import xarray as xr

import nbboot
from nbboot.results.schema import KINDS, kind_of
from tests.results.fixtures.make import FOLDER, contents, results

RECORD = json.loads((FOLDER / "v1.json").read_text())


def stored(name):
    return nbboot.load(FOLDER / f"v1-{name}.nc")


@pytest.mark.parametrize("name", RECORD)
def test_it_opens_whole_and_can_be_read(name):
    ds = stored(name)
    assert contents(ds) == RECORD[name]
    assert len(ds.nbboot.verdict().split()) > 10
    assert not ds.nbboot.summary().empty
    assert all(caution.message for caution in ds.nbboot.cautions)


def test_every_kind_has_a_file():
    assert {kind_of(stored(name)) for name in RECORD} == set(KINDS)


def test_the_figures_are_those_of_the_data():
    cube = stored("cube")
    x, y = np.arange(20) / 4, cube.y.values
    np.testing.assert_allclose(stored("bootstrap").estimate, y.mean())
    np.testing.assert_allclose(cube.fitted.sel(complexity=1), np.polyval(np.polyfit(x, y, 1), x))
    np.testing.assert_allclose(stored("validation").score.sel(criterion="train")[0], y.var())
    assert stored("selection").chosen == 1
    assert stored("selection").is_test.sum() == 5
    assert stored("comparison").difference.sel(model="b", metric="mse") > 0


def test_todays_results_come_back_identical(tmp_path):
    for name, ds in results().items():
        xr.testing.assert_identical(nbboot.load(ds.nbboot.save(tmp_path / f"{name}.nc")), ds)
