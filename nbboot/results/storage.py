"""Results as netCDF files, which hold no pickle, and in which damage is noticed."""

import hashlib
import io
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np
import xarray as xr

from nbboot.errors import InputError
from nbboot.results.files import OWNER, check_destination, replacing
from nbboot.results.schema import FORMAT_VERSION, Results, is_result, kind_of
from nbboot.results.targets import as_tree, each_result, plain

HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
RECORDS = ("kind", "data_hash", "settings", "facts", "versions")
# In a group of its own, so that xarray neither shows the digest nor copies it to an edited file.
SEAL_GROUP, SEAL_NAME = "nbboot_seal", "sha256"
GROUP = "target_"
# netCDF's own bookkeeping, which a program that only copies the file may write anew.
BOOKKEEPING = ("CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST", "_Netcdf4", "_NCProperties")
# Every label that the first release wrote along these dimensions.
FORMAT_1_LABELS = {
    "bound": "lower upper",
    "part": "bias2 variance noise",
    "term": "bias variance noise loss",
    "population": "nonparametric parametric smoothed model known",
    "interval_type": "normal basic percentile bca studentized",
    "scheme": "apparent cv oob 632 632plus optimism_corrected baseline",
    "criterion": "train cv loo aic bic regularized mdl bayes",
    "rule": "train cv loo aic bic regularized mdl bayes one_se elbow",
}


def save(result: Results, path: str | os.PathLike[str]) -> Path:
    """Write a result that `load` reads back identical. It holds the data, so it is private."""
    groups = _groups(plain(result))
    final = check_destination(path)
    if final.exists() and final.suffix.lower() != ".nc" and not _is_hdf5(final):
        raise InputError(
            f"path={str(path)!r} is another kind of file, and would be lost. "
            "Give a new name, ending in .nc."
        )
    image = io.BytesIO()  # HDF5 would crash the process if it met a full disk itself
    try:
        checked = {name: _checksums(ds) for name, ds in groups.items()}
        tree = xr.DataTree.from_dict({name: ds.drop_encoding() for name, ds in groups.items()})
        tree.to_netcdf(image, engine="h5netcdf", encoding=checked)
        with h5py.File(image, "r+") as written:
            written.create_group(SEAL_GROUP).attrs[SEAL_NAME] = _digest(written)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"This result holds something that netCDF cannot store ({error}). "
            "Remove or rename it, then save again."
        ) from error
    with replacing(final, OWNER) as draft:
        draft.write_bytes(image.getbuffer())
    return final


def _groups(result: Results) -> dict[str, xr.Dataset]:
    """A target's group is numbered, since netCDF cannot hold every name."""
    if isinstance(result, xr.Dataset):
        kind_of(result)
        return {"/": result}
    numbered = {f"/{GROUP}{place}": ds for place, ds in enumerate(each_result(result), 1)}
    return {"/": as_tree([]).to_dataset(), **numbered}


def _checksums(ds: xr.Dataset) -> dict[Any, Any]:
    """HDF5 does not notice damage to an array unless it is asked to keep a checksum."""
    return {
        name: {"fletcher32": True}
        for name, variable in ds.variables.items()
        if variable.ndim and variable.size and variable.dtype.kind in "biuf"
    }


def load(path: str | os.PathLike[str]) -> Any:
    """Read a saved result into memory, and close the file.

    Parameters
    ----------
    path : str or path-like
        A ``.nc`` file written by ``result.nbboot.save`` or by a command such as ``nbboot report``.

    Returns
    -------
    xarray.Dataset or xarray.DataTree
        The result, identical to the one that was saved. Several targets give a tree.

    Raises
    ------
    InputError
        If the file cannot be read, is truncated or damaged, is not an nbboot result, or was
        written by a newer nbboot.

    Examples
    --------
    >>> import nbboot
    >>> result = nbboot.bootstrap([3, 5, 7, 18, 43, 85, 91, 98], "mean", replicates=200, rng=0)
    >>> path = result.nbboot.save("hours.nc")
    >>> nbboot.load(path).identical(result)
    True
    """
    file, shown = Path(path).expanduser(), f"path={str(path)!r}"
    foreign = InputError(
        f"{shown} is not an nbboot result. Give a .nc file written by ds.nbboot.save or by "
        "nbboot report; nbboot.read_table reads tables."
    )
    try:
        if not _is_hdf5(file):
            raise foreign
    except OSError as error:
        raise InputError(f"{shown} cannot be read ({error.strerror}). Check the path.") from error
    try:
        # Given a path, HDF5 wants a lock, which another program may hold or a drive may lack.
        with file.open("rb") as opened:
            with h5py.File(opened) as stored:
                _check_format(stored.attrs.get("nbboot_format"), shown, foreign)
                sealed, groups = _is_sealed(stored), _target_groups(stored)
            results = [_read(opened, group, sealed, foreign) for group in groups or ["/"]]
        return as_tree(results) if groups else results[0]
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError, RuntimeError, OverflowError) as error:
        raise InputError(
            f"{shown} is truncated or damaged. Copy it again, or repeat the run."
        ) from error


def _target_groups(file: h5py.Group) -> list[str]:
    count = sum(isinstance(file[name], h5py.Group) and name.startswith(GROUP) for name in file)
    return [f"{GROUP}{place + 1}" for place in range(count)]


def _read(opened: BinaryIO, group: str, sealed: bool, foreign: InputError) -> xr.Dataset:
    opened.seek(0)
    ds = xr.load_dataset(opened, engine="h5netcdf", group=group)
    if not all(isinstance(ds.attrs.get(name), str) for name in RECORDS):
        raise foreign
    if not is_result(ds):
        raise ValueError("Its kind is not known.")
    if not sealed:
        _check_unsealed(ds)
    ds.attrs["nbboot_format"] = int(ds.attrs["nbboot_format"])
    return ds.drop_encoding()


def _is_hdf5(file: Path) -> bool:
    """Whether the file starts like netCDF-4, as far as it goes."""
    with file.open("rb") as opened:
        return HDF5_SIGNATURE.startswith(opened.read(len(HDF5_SIGNATURE)))


def _check_format(version: Any, shown: str, foreign: InputError) -> None:
    version = np.squeeze(version)[()]  # netCDF keeps a number as an array of one
    if not isinstance(version, int | np.integer):
        raise foreign
    if version > FORMAT_VERSION:
        raise InputError(
            f"{shown} was written by a newer nbboot: it has format {version}, and this release "
            f"reads up to {FORMAT_VERSION}. Upgrade nbboot."
        )


def _is_sealed(file: h5py.File) -> bool:
    """Raises `ValueError` if the seal is broken. Other programs' files and old ones have none."""
    if SEAL_GROUP not in file:
        return False
    if file[SEAL_GROUP].attrs[SEAL_NAME] != _digest(file):
        raise ValueError("The digest differs.")
    return True


def _check_unsealed(ds: xr.Dataset) -> None:
    """Raise `ValueError` where a result's text is unreadable, or contradicts itself."""
    _require_text(ds.attrs)
    for variable in ds.variables.values():
        _require_text(variable.attrs)
        if variable.dtype.kind in "OU":
            _require_text(variable.values.ravel().tolist())
    settings, facts, _ = (dict(json.loads(ds.attrs[n])) for n in ("settings", "facts", "versions"))
    bytes.fromhex(ds.attrs["data_hash"] * 2)
    if ds.attrs["nbboot_format"] != 1:
        return
    known = {name: labels.split() for name, labels in FORMAT_1_LABELS.items()}
    if ds.attrs["kind"] != "bootstrap":
        known["label"] = facts.get("labels") or []
        known["input"] = [about["name"] for about in facts.get("inputs", ())]
        known["model"] = list(settings.get("models", ()))
    for name in known.keys() & ds.coords.keys():
        if known[name] and set(map(str, ds[name].values.ravel())) - set(map(str, known[name])):
            raise ValueError(f"The labels of {name} are not those of this result.")


def _require_text(value: Any) -> None:
    """h5py reads bytes that are not UTF-8 as surrogates, which cannot be encoded again."""
    json.dumps(value, ensure_ascii=False, default=str).encode()


def _digest(file: h5py.File) -> str:
    """Of the names, the attributes, and the values that have no checksum."""
    digest = hashlib.sha256()
    for value in _unchecked(file):
        array = np.asarray(value)
        if array.dtype.kind in "OSU":
            digest.update(json.dumps([_as_hex(text) for text in array.ravel().tolist()]).encode())
        else:
            digest.update(array.astype(array.dtype.newbyteorder("<")).tobytes())
    return digest.hexdigest()


def _unchecked(file: h5py.Group) -> Iterator[Any]:
    arrays = {name: item for name, item in file.items() if isinstance(item, h5py.Dataset)}
    for name, item in [("/", file), *sorted(arrays.items())]:
        yield name
        for key in sorted(item.attrs):
            if not key.startswith(BOOKKEEPING):
                yield from (key, item.attrs[key])
        if item is not file and not item.fletcher32 and item.id.get_storage_size():
            yield item[()]
    for group in _target_groups(file):
        yield from _unchecked(file[group])


def _as_hex(text: Any) -> str:
    return (text if isinstance(text, bytes) else str(text).encode(errors="surrogateescape")).hex()
