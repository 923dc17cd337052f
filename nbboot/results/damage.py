"""Notice damage to a saved result where HDF5 does not: it keeps no checksum of text or scalars."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
import xarray as xr

# In a group of its own, so that xarray neither shows the digest nor copies it to an edited file.
SEAL_GROUP, SEAL_NAME = "nbboot_seal", "sha256"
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


def seal(file: h5py.File) -> None:
    """Keep a digest of the names, the attributes, and the values that have no checksum."""
    digest = _digest(file)
    file.create_group(SEAL_GROUP).attrs[SEAL_NAME] = digest


def is_sealed(file: h5py.File) -> bool:
    """Raises `ValueError` if the seal is broken. Other programs' files and old ones have none."""
    if SEAL_GROUP not in file:
        return False
    if file[SEAL_GROUP].attrs[SEAL_NAME] != _digest(file):
        raise ValueError("The digest differs.")
    return True


def check_unsealed(ds: xr.Dataset) -> None:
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
    digest = hashlib.sha256()
    for value in _unchecked(file):
        array = np.asarray(value)
        if array.dtype.kind in "OSU":
            digest.update(json.dumps([_as_hex(text) for text in array.ravel().tolist()]).encode())
        else:
            digest.update(array.astype(array.dtype.newbyteorder("<")).tobytes())
    return digest.hexdigest()


def _unchecked(file: h5py.File) -> Iterator[Any]:
    arrays = {name: item for name, item in file.items() if isinstance(item, h5py.Dataset)}
    for name, item in [("/", file), *sorted(arrays.items())]:
        yield name
        for key in sorted(item.attrs):
            if not key.startswith(BOOKKEEPING):
                yield from (key, item.attrs[key])
        if item is not file and not item.fletcher32 and item.id.get_storage_size():
            yield item[()]


def _as_hex(text: Any) -> str:
    return (text if isinstance(text, bytes) else str(text).encode(errors="surrogateescape")).hex()
