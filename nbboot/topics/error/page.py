"""The page's section on the error."""

from collections.abc import Iterator

import pandas as pd

from nbboot.results.numbers import rough
from nbboot.results.wording import METRICS, beside, metric_figures, metric_span, name_of, short_name
from nbboot.topics.error.reading import (
    has_headline,
    has_open_top,
    is_exact,
    known_metrics,
    lead_metric,
    left_out,
)
from nbboot.topics.protocol import Block, Folded, Heading, Page, Plot, Table, Tile
from nbboot.topics.reading import Result

_MEANINGS = {
    "rmse": "Root mean squared error (RMSE) is the typical miss, in the target's units; "
    "large misses weigh most.",
    "brier": "The Brier score is the mean squared error of the probabilities: 0 is perfect.",
    "auc": "AUC is the chance that a positive case scores above a negative one.",
    "calibration_slope": "The ideal calibration slope is 1. Under 1 the probabilities are too "
    "extreme, and over 1 too timid.",
}
_OPEN_MEANINGS = {
    "mae": "Mean absolute error (MAE) is the average miss, in the target's units. The other "
    "figures square the misses, so a few huge ones rule them and one end is left open.",
}


def _performance(result: Result) -> Table:
    rows = []
    for metric in known_metrics(result):
        figures = result.with_bounds("performance", metric=metric)
        value, span = metric_figures(metric, *figures)[0], metric_span(metric, *figures)
        baseline = beside(metric, result.baseline(metric), *figures[1:])
        rows.append([name_of(metric), value, span, baseline])
    glossary = _OPEN_MEANINGS if has_open_top(result) else _MEANINGS
    meanings = " ".join(text for name, text in glossary.items() if name in known_metrics(result))
    columns = ["Metric", "Expected", f"{result.confidence} interval", "No model"]
    return Table(result.new_data, columns, rows, [meanings, *left_out(result, list(METRICS))])


def _estimates(result: Result) -> Table:
    metrics, misleading = known_metrics(result), result.facts["misleading"]
    bounds = {m: result.with_bounds("performance", metric=m)[1:] for m in metrics}
    values = result.ds["estimates"].dropna("scheme", how="all").transpose("scheme", "metric")
    rows = [
        [
            f"{name_of(scheme)} †" if scheme in misleading else name_of(scheme),
            *(beside(m, row[m], *bounds[m]) for m in metrics),
        ]
        for scheme, row in pd.DataFrame(values.to_pandas()).iterrows()
    ]
    listed = values["scheme"].values
    notes = [f"† {name_of(name)}. {why}" for name, why in misleading.items() if name in listed]
    notes += left_out(result, result.names("scheme"))
    if "error_se" in result:
        se, bias, rms = (rough(result.ds[f"error_{name}"]) for name in ("se", "bias", "rms"))
        notes.append(
            f"When the held-out rows are resampled, their {result.outcome.loss_name} has standard "
            f"error {se}, bias {bias} and root mean square deviation {rms}."
        )
    caption = f"Estimates for {result.model_phrase}"
    return Table(caption, ["Estimate", *map(short_name, metrics)], rows, notes)


def _tiles(result: Result) -> Iterator[Tile]:
    if has_headline(result) and not is_exact(result):
        metric, usual = lead_metric(result), result.outcome.words.headline_title
        figures = result.with_bounds("performance", metric=metric)
        title = "Average error (MAE)" if has_open_top(result) else usual
        yield Tile(title, metric_figures(metric, *figures)[0], metric_span(metric, *figures))


def _section(result: Result) -> Iterator[Block]:
    if has_headline(result):
        yield Heading("error", "How wrong will it be?")
        yield Plot("estimates", mail=True)
        yield _performance(result)
    if "estimates" in result:
        yield Folded("Every estimate", [_estimates(result)])


PAGE = Page(_tiles, _section)
