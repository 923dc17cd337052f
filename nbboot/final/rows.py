"""The rows that a result's model learnt from, read back from the result."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from nbboot.data.description import read_layout, read_values
from nbboot.data.layout import Input, Layout
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.topics.reading import Result

RERUN = "Run validate or select again with this release, and use that result."


def training_sample(result: Result) -> Sample:
    """With a holdout, only the rows that it left to learn from."""
    try:
        sample = _kept(result) if "row_inputs" in result.ds else _from_points(result)
        if _is_sound(sample) and len(sample) == result.training_rows:
            return sample
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, IndexError, ArithmeticError):
        pass
    raise InputError(
        "This result was sliced or changed after it was made: its rows no longer fit what it says "
        "of them. Use the whole result, or run the analysis again."
    )


def _kept(result: Result) -> Sample:
    ds = result.ds
    labels: Any = read_values(result.facts["label_values"])
    whole = Sample(
        x=ds["row_inputs"].transpose("row", "input").values.astype(float),
        y=ds["y"].values.astype(float),
        layout=read_layout(result.facts["layout"]),
        rows=ds["row"].values,
        target=result.target,
        outcome=result.outcome.restore(labels),
        groups=ds["row_group"].values if result.settings["groups"] else None,
        time=ds["row_time"].values if result.settings["time"] else None,
    )
    return whole.take(ds["row_trains"].values.astype(bool))


def _from_points(result: Result) -> Sample:
    """Release 0.1.0 kept the rows only as the cube's points, and every label as text."""
    ds = result.ds
    if "point_row" not in ds or ds.sizes["point"] < result.training_rows:
        raise InputError(
            "This result does not hold all of its rows. Release 0.1.0 kept them only in a result "
            f"of validate, without at, on up to 2,000 rows. {RERUN}"
        )
    rows = ds["point_row"].values
    inputs = tuple(
        Input(item["name"], np.dtype("datetime64[ms]" if item["date"] else float))
        if item["categories"] is None
        else Input(item["name"], np.dtype(object), tuple(item["categories"]))
        for item in result.facts["inputs"]
    )
    layout = Layout(inputs, any(item.name != f"x{place}" for place, item in enumerate(inputs)))
    x, y = ds["x"].transpose("point", "input").values, ds["y"].sel(row=rows).values
    as_text = Sample(x.astype(float), y.astype(float), layout, rows, result.target, result.outcome)
    if as_text.fingerprint() == ds.attrs["data_hash"]:
        return as_text
    labels: Any = _typed(as_text.labels)
    inputs = tuple(replace(item, categories=_typed(item.categories)) for item in inputs)
    outcome = result.outcome.restore(labels)
    return replace(as_text, layout=replace(layout, inputs=inputs), outcome=outcome)


def _typed(texts: tuple[str, ...] | None) -> tuple[Any, ...] | None:
    """Booleans or numbers, if every text is just what Python prints for one."""
    for read in ("True".__eq__, int, float):
        with suppress(ValueError):
            if texts and tuple(str(read(text)) for text in texts) == texts:
                return tuple(map(read, texts))
    return texts


def _is_sound(sample: Sample) -> bool:
    def are_codes(values: np.ndarray, names: tuple[Any, ...] | None) -> bool:
        return names is None or bool(np.isin(values[~np.isnan(values)], range(len(names))).all())

    columns = zip(sample.x.T, sample.layout.inputs, strict=True)
    return (
        all(are_codes(column, item.categories) for column, item in columns)
        and are_codes(sample.y, sample.labels)
        and bool(np.isfinite(sample.y).all() and not np.isinf(sample.x).any())
    )
