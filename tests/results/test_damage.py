"""Damage to the text and scalars of a saved result, which HDF5 itself does not notice."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import nbboot

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="module")
def result():
    ds = nbboot.load(FIXTURES / "v1-classes.nc")
    ds["extra"] = xr.DataArray(1234.5678, attrs={"long_name": "A figure", "limits": [1, 2]})
    ds["when"] = ("day", np.array(["2020-03-01", "2021-01-01"], "datetime64[ns]"))
    return ds.assign_attrs(remark="Checked by Ana")


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    return result.nbboot.save(tmp_path_factory.mktemp("saved") / "r.nc")


def damaged(source, folder, old, new):
    raw = source.read_bytes()
    assert old in raw and len(old) == len(new)
    (folder / "damaged.nc").write_bytes(raw.replace(old, new))
    return folder / "damaged.nc"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"confidence": 0.95', b'"confidence": 0.85'),
        (b'"rows": 20', b'"rows": 30'),
        (b"brier", b"briar"),
        (b"A figure", b"A fagure"),
        (b"by Ana", b"by Ada"),
        (b"validation", b"comparison"),
        (np.float64(1234.5678).tobytes(), np.float64(1234.5).tobytes()),
    ],
)
def test_any_changed_text_or_scalar_is_refused(saved, tmp_path, old, new):
    with pytest.raises(nbboot.InputError, match="damaged"):
        nbboot.load(damaged(saved, tmp_path, old, new))


def test_a_result_can_be_edited_and_saved_again_by_nbboot_or_by_xarray(result, saved, tmp_path):
    xr.testing.assert_identical(nbboot.load(saved), result)
    edited = xr.load_dataset(saved).assign_attrs(remark="Año 二").isel(metric=[0])
    edited.nbboot.save(tmp_path / "ours.nc")
    edited.drop_encoding().to_netcdf(tmp_path / "theirs.nc", engine="h5netcdf")
    for name in ("ours.nc", "theirs.nc"):
        xr.testing.assert_identical(nbboot.load(tmp_path / name), edited)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("classes", b'"rows": 20', b'"rows"; 20'),
        ("classes", b'"high"', b'"hi\xffh"'),
        ("classes", b"brier", b"br\xffer"),
        ("classes", b'"name": "site"', b'"name": "sate"'),
        ("classes", b"optimism_corrected", b"optimism_connected"),
        ("classes", b"validation", b"valedation"),
        ("bootstrap", b"upper", b"uppes"),
        ("comparison", b'"b": {', b'"c": {'),
    ],
)
def test_a_file_without_a_digest_must_agree_with_itself(tmp_path, name, old, new):
    with pytest.raises(nbboot.InputError, match="damaged"):
        nbboot.load(damaged(FIXTURES / f"v1-{name}.nc", tmp_path, old, new))
