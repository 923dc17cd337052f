"""What `final_model` needs of a result, made up for formats 1 and 2.

Both hold a model only as its `repr`, which is parsed here and never run. Format 1 kept the rows
only as the cube's points, and every label as text.
"""

import ast
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.data.layout import Input, Layout, write_layout, write_values
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.models.specs import OWN, spec_of
from nbboot.present.result import Result
from nbboot.results import schema

RERUN = "Run validate or select again with this release, and use that result."
# The families of those releases, each with the name of the argument that came without one.
FIRST_ARGUMENTS = {
    "Auto": "kinds",
    "Constant": "value",
    "Linear": "",
    "Logistic": "alphas",
    "Neighbors": "ks",
    "Network": "hidden",
    "Polynomial": "degrees",
    "Ridge": "alphas",
    "Spline": "dfs",
}
# Every kind of `Auto` then learnt from at most this many rows.
AUTO_ROWS = 10_000
_UNREADABLE = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


def upgraded(result: Result) -> Result:
    if result.ds.attrs["nbboot_format"] == schema.FORMAT_VERSION:
        return result
    ds = result.ds.assign_attrs(nbboot_format=schema.FORMAT_VERSION)
    schema.add_settings(ds, spec=_spec_from_repr(result))
    schema.add_facts(ds, reading={})  # whether it came from a file is not known
    if result.ds.attrs["nbboot_format"] == 1:
        _add_rows(ds, result)
    return Result(ds)


def _add_rows(ds: xr.Dataset, result: Result) -> None:
    if "point_row" not in ds or ds.sizes["point"] < result.training_rows:
        raise InputError(
            "This result does not hold all of its rows. Release 0.1.0 kept them only in a result "
            f"of validate, without at, on up to 2,000 rows. {RERUN}"
        )
    inputs = tuple(
        Input(item["name"], np.dtype("datetime64[ms]" if item["date"] else float))
        if item["categories"] is None
        else Input(item["name"], np.dtype(object), tuple(item["categories"]))
        for item in result.facts["inputs"]
    )
    layout = Layout(inputs, any(item.name != f"x{place}" for place, item in enumerate(inputs)))
    rows, labels = ds["row"].values, result.outcome.labels
    points = pd.DataFrame(ds["x"].transpose("point", "input").values, ds["point_row"].values)
    x, trains = points.reindex(rows).to_numpy(float), np.isin(rows, points.index)
    as_text = Sample(x, ds["y"].values, layout, rows, result.target, result.outcome)
    if as_text.fingerprint() != ds.attrs["data_hash"]:
        inputs = tuple(replace(item, categories=_typed(item.categories)) for item in inputs)
        layout, labels = replace(layout, inputs=inputs), _typed(labels)
    ds["row_inputs"], ds["row_trains"] = (("row", "input"), x), ("row", trains)
    schema.add_facts(ds, layout=write_layout(layout), label_values=write_values(labels))


def _typed(texts: tuple[str, ...] | None) -> tuple[Any, ...] | None:
    """Booleans or numbers, if every text is just what Python prints for one."""
    for read in ("True".__eq__, int, float):
        with suppress(ValueError):
            if texts and tuple(str(read(text)) for text in texts) == texts:
                return tuple(map(read, texts))
    return texts


def _spec_from_repr(result: Result) -> Any:
    settings = result.settings
    written, rows, param = str(settings["model"]), result.training_rows, settings["level_name"]
    with suppress(*_UNREADABLE):
        if written.startswith("Sweep("):  # the user's estimator need not read as Python
            estimator, _, values = written.removeprefix("Sweep(").rpartition(f", {param!r}, ")
            swept = {"param": param, "values": _literal(values.removesuffix(")"))}
            return _model("Sweep", estimator=_read(estimator, rows), **swept)
        # A user's own family may have any name.
        is_ours = settings.get("built_in") is not False or written.startswith("Candidates(")
        return _read(f"nbboot.{written}" if is_ours else written, rows)
    return OWN


def _read(text: str, rows: int) -> Any:
    with suppress(*_UNREADABLE):
        return _spec(ast.parse(text, mode="eval").body, rows)
    return OWN


def _spec(call: ast.expr, rows: int) -> Any:
    if not isinstance(call, ast.Call):
        return OWN
    ours, _, name = ast.unparse(call.func).rpartition(".")
    named = {str(item.arg): _literal(item.value) for item in call.keywords}
    match call.args:
        case [ast.Dict(names, members)] if name == "Candidates":
            pairs = zip(names, members, strict=True)
            return _model(name, models={"dict": [[_literal(n), _spec(m, rows)] for n, m in pairs]})
        case [] | [_] if ours and name in FIRST_ARGUMENTS:
            if call.args:
                named[FIRST_ARGUMENTS[name]] = _literal(call.args[0])
            capped = {"max_rows": AUTO_ROWS} if name == "Auto" and rows > AUTO_ROWS else {}
            return _model(name, **named, **capped)
    return _model(name, **named) if name in ("ForestRegressor", "ForestClassifier") else OWN


def _model(name: str, /, **arguments: Any) -> dict[str, Any]:
    return {"model": name, "arguments": arguments}


def _literal(source: Any) -> Any:
    return spec_of(ast.literal_eval(source))
