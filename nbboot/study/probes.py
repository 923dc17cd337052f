"""What a result keeps of its chosen fit: predictions by which `final_model` knows a user's model
again, since a result holds no code, or the weights of a built-in network."""

import warnings
from contextlib import suppress

import numpy as np

from nbboot.data.sample import Sample
from nbboot.engine.workers import Arrays, Stage
from nbboot.errors import FitError
from nbboot.models.fitter import Fitter, Kept, all_rows
from nbboot.study.study import Study

POINTS = 100


def probe_points(sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """(table, point, input): rows; mixtures of their cells; and those with numbers in between.

    Models that learn by heart all agree on the first table, and a model may refuse the others.
    """
    x = sample.x
    rows = x[rng.integers(len(x), size=POINTS)]
    mixed, other = (
        np.take_along_axis(x, rng.integers(len(x), size=rows.shape), axis=0) for _ in range(2)
    )
    step = np.nan_to_num(rng.random(rows.shape) * (other - mixed))
    return np.stack([rows, mixed, mixed + step * sample.layout.numeric])


def probe(kept: Kept, tables: np.ndarray, outputs: int) -> np.ndarray:
    """(table, point, output); NaN for a table that the model refuses."""
    found = np.full((*tables.shape[:2], outputs), np.nan)
    for place, table in enumerate(tables):
        with suppress(Exception), warnings.catch_warnings(action="ignore"):  # the user's code
            found[place] = kept(table)[0]
    return found


def trace_fit(study: Study, fitter: Fitter) -> Arrays:
    """Of the very fit that a final model would keep, under the names of a result's variables."""
    shared = (fitter, study.refits.full_seed, probe_points(study.sample, study.rng("probes")))
    [(_, found)] = study.engine.run(Stage("probes", _trace, shared, range(1), 1))
    study.refits.fits += 1
    return found


def _trace(fitter: Fitter, seed: int, tables: np.ndarray, chunk: range) -> Arrays:
    if (weights := fitter.weights(all_rows(seed))) is not None:
        return {"model_weights": weights}
    with suppress(FitError):  # final_model will say why, and the validation still stands
        prediction = probe(fitter.keep(all_rows(seed)), tables, fitter.sample.outputs)
        if not np.isnan(prediction).all():
            return {"probe_inputs": tables, "probe_prediction": prediction}
    return {}
