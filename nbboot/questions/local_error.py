"""Where should the model not be trusted? The headline's loss in bins of each input."""

import numpy as np

from nbboot.stats.local_error import BINS, bin_input, local_error
from nbboot.study.answer import Answer
from nbboot.study.headline import Headline
from nbboot.study.study import Study


def answer(study: Study, headline: Headline, confidence: float) -> Answer:
    sample = study.sample
    x, losses = sample.x[headline.nested.rows], headline.losses
    critical = study.critical_value(confidence)
    critical *= np.sqrt(headline.held_out.units.design_effect(losses))
    bins = BINS + sample.has_gaps  # the last is for the rows whose cell is empty
    edges, found = np.full((x.shape[1], bins, 2), np.nan), []
    for column, numeric, bounds in zip(x.T, sample.layout.numeric, edges, strict=True):
        place, known = np.full(len(column), BINS), ~np.isnan(column)
        if known.any():
            place[known], used = bin_input(column[known], numeric)
            bounds[: len(used)] = used
        found.append(local_error(place, losses, critical, bins))
    rows, error, interval = map(np.array, zip(*found, strict=True))
    edges[rows == 0] = np.nan
    interval = np.minimum(interval, sample.outcome.largest_loss)
    return Answer(
        {
            "local_rows": rows,
            "local_error": error,
            "local_interval": interval,
            "local_bounds": edges,
        }
    )
