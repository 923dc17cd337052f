import os
import signal
import subprocess
import sys

import h5py
import numpy as np
import psutil
import pytest
import xarray as xr

import nbboot
from nbboot import InputError
from nbboot.results.files import replacing
from nbboot.results.schema import facts_of, settings_of, stamp
from nbboot.results.storage import load, save

HOSTILE = ["</script>", "a/b", 'it\'s "so"', "{{ x }}", "año\n二", "", " ", "NaN", "None", "😀"]


def result(rows=4):
    ds = xr.Dataset(
        {
            "prediction": (("row", "label"), np.random.default_rng(0).normal(size=(rows, 10))),
            "single": ("row", np.resize(np.float32([np.nan, np.inf, 1e-40, -0.0]), rows)),
            "is_test": ("row", np.arange(rows) % 2 == 0),
            "negligible": True,
            "chosen": "None",
            "choice": ("rule", ["None", "4"]),
            "count": 2**62 + 1,
            "nothing": ("unused", np.empty(0)),
        },
        {"label": HOSTILE, "row": np.arange(rows), "rule": ["cv", "aic"]},
    )
    return stamp(ds, "cube", "abc", {"seed": 2**100, "time": None}, {"labels": HOSTILE})


def test_a_result_comes_back_identical(tmp_path):
    ds = result()
    path = ds.nbboot.save(tmp_path / "año $1 {x}.nc")
    back = nbboot.load(path)
    xr.testing.assert_identical(back, ds)
    assert {name: v.dtype for name, v in back.variables.items()} == {
        name: v.dtype for name, v in ds.variables.items()
    }
    assert settings_of(back) == {"seed": 2**100, "time": None}
    assert facts_of(back)["labels"] == HOSTILE


def test_a_loaded_result_needs_no_file_and_can_be_cut_and_saved_over_it(tmp_path):
    path = save(result(), tmp_path / "r.nc")
    back = load(path)
    assert str(path) not in [file.path for file in psutil.Process().open_files()]
    save(back.isel(row=[0], label=0), path)
    xr.testing.assert_identical(load(path), result().isel(row=[0], label=0))
    path.unlink()
    xr.testing.assert_identical(back, result())


def test_plain_xarray_opens_the_file(tmp_path):
    xr.testing.assert_identical(xr.load_dataset(save(result(), tmp_path / "r.nc")), result())


@pytest.mark.parametrize("share", [0, 0.0002, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_named_so(tmp_path, share):
    path = save(result(), tmp_path / "r.nc")
    os.truncate(path, int(path.stat().st_size * share))
    with pytest.raises(InputError, match=r"r\.nc.* is truncated or damaged"):
        load(path)


def test_a_changed_byte_in_the_numbers_is_noticed(tmp_path):
    ds = result(500)
    path = save(ds, tmp_path / "r.nc")
    raw = bytearray(path.read_bytes())
    raw[raw.index(ds.prediction.values[250, 3].tobytes())] ^= 1
    path.write_bytes(raw)
    with pytest.raises(InputError, match="damaged"):
        load(path)


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["weights"] = np.ones((2, 3))


@pytest.mark.parametrize(
    "write",
    [
        lambda path: path.write_text("a,b\n1,2\n"),
        lambda path: xr.Dataset({"t": ("x", [1.0], {"units": "days since x"})}).to_netcdf(path),
        lambda path: xr.Dataset({"t": 1}).to_netcdf(path, engine="scipy"),
        lambda path: xr.Dataset(attrs={"nbboot_format": 1, "kind": "cube"}).to_netcdf(path),
        write_hdf5,
    ],
)
def test_a_foreign_file_is_named_so(tmp_path, write):
    write(tmp_path / "r.nc")
    with pytest.raises(InputError, match="is not an nbboot result"):
        load(tmp_path / "r.nc")


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    result().assign_attrs(nbboot_format=99, kind="unheard of").to_netcdf(tmp_path / "r.nc")
    with pytest.raises(InputError, match=r"format 99.*Upgrade nbboot"):
        load(tmp_path / "r.nc")


def test_bad_paths_are_named(tmp_path):
    for path in (tmp_path / "absent.nc", tmp_path):
        with pytest.raises(InputError, match="cannot be read"):
            load(path)
    with pytest.raises(InputError, match="folder that does not exist"):
        save(result(), tmp_path / "absent" / "r.nc")
    with pytest.raises(InputError, match="is a folder"):
        save(result(), tmp_path)
    with pytest.raises(InputError, match="not an nbboot result"):
        save(xr.Dataset(), tmp_path / "r.nc")


def test_a_table_is_never_saved_over(tmp_path):
    table = tmp_path / "data.csv"
    table.write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="would be lost"):
        save(result(), table)
    assert table.read_text() == "a,b\n1,2\n"


@pytest.mark.parametrize(
    "spoilt", [result().assign({"a/b": 1}), result().assign(thing=np.array({}, dtype=object))]
)
def test_a_failed_save_leaves_the_earlier_file(tmp_path, spoilt):
    path = save(result(), tmp_path / "r.nc")
    with pytest.raises(InputError, match="cannot store"):
        save(spoilt, path)
    assert list(tmp_path.iterdir()) == [path]
    xr.testing.assert_identical(load(path), result())


FULL_DISK = """
import resource, signal, sys, nbboot
ds = nbboot.load(sys.argv[1]).isel(row=[0] * 20_000)
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
try:
    ds.nbboot.save(sys.argv[1])
except OSError:
    sys.exit(7)
"""


def test_a_full_disk_leaves_the_earlier_file(tmp_path):
    path = save(result(), tmp_path / "r.nc")
    run = subprocess.run([sys.executable, "-c", FULL_DISK, path], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (7, "")
    assert list(tmp_path.iterdir()) == [path]
    xr.testing.assert_identical(load(path), result())


def test_a_kill_in_mid_write_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "page.html"
    path.write_text("earlier")
    program = (
        "import os, sys\nfrom nbboot.results.files import replacing\n"
        "with replacing(sys.argv[1]) as draft:\n    draft.write_text('ha'); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == -signal.SIGKILL
    assert path.read_text() == "earlier"


def test_replacing_keeps_permissions_and_links(tmp_path):
    private, link = tmp_path / "private", tmp_path / "link"
    private.touch(0o600)
    link.symlink_to(private)
    with replacing(link) as draft:
        draft.write_text("new")
    assert link.is_symlink()
    assert (private.read_text(), private.stat().st_mode & 0o777) == ("new", 0o600)
