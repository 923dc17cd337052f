"""Files written in any format must open in every later release."""

import json

import numpy as np
import pytest
import xarray as xr

import nbboot
from nbboot.results.schema import FORMAT_VERSION, KINDS, kind_of
from tests.results.fixtures.make import FOLDER, contents, results

RECORDS = {
    version: json.loads((FOLDER / f"v{version}.json").read_text())
    for version in range(1, FORMAT_VERSION + 1)
}


def stored(name, version=1):
    return nbboot.load(FOLDER / f"v{version}-{name}.nc")


@pytest.mark.parametrize(("name", "version"), [(name, v) for v in RECORDS for name in RECORDS[v]])
def test_it_opens_whole_and_can_be_read(name, version):
    ds = stored(name, version)
    assert contents(ds) == RECORDS[version][name]
    assert len(ds.nbboot.verdict().split()) > 10
    assert not ds.nbboot.summary().empty
    assert all(caution.message for caution in ds.nbboot.cautions)


def test_every_kind_has_a_file():
    assert {kind_of(stored(name, FORMAT_VERSION)) for name in RECORDS[FORMAT_VERSION]} == set(KINDS)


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
