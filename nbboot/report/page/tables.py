"""The page's tables and key figures, rounded for reading."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.charts import theme
from nbboot.report.page import fragments
from nbboot.results import schema, verdicts
from nbboot.results.bootstrap_findings import INTERVAL_NAMES, quantity, rounded
from nbboot.results.bootstrap_intervals import components
from nbboot.results.numbers import (
    confidence_text,
    figure,
    percent,
    percent_figures,
    rough,
)
from nbboot.results.wording import (
    METRICS,
    PARTS,
    beside,
    in_sentence,
    listed,
    metric_figures,
    metric_text,
    name_of,
    short_name,
)
from nbboot.topics.reading import Result

Tile = tuple[str, str, str]
MOST_COMPONENTS = 50

_MEANINGS = {
    "rmse": "Root mean squared error (RMSE) is the typical miss, in the target's units; "
    "large misses weigh most.",
    "brier": "The Brier score is the mean squared error of the probabilities: 0 is perfect.",
    "auc": "AUC is the chance that a positive case scores above a negative one.",
    "calibration_slope": "A calibration slope under 1 means that probabilities are too extreme.",
}


def tiles(result: Result) -> list[Tile]:
    if result.kind != "validation" or verdicts.is_exact(result):
        return []
    metric = result.headline_metric
    value, lower, upper = metric_figures(metric, *result.with_bounds("performance", metric=metric))
    found = [
        (
            "Error rate" if result.has_classes else "Typical error (RMSE)",
            value,
            f"{lower} to {upper}",
        )
    ]
    if result.has_choice:
        tried = f"of {len(result.levels)} tried"
        found.append((f"Chosen {result.level_name}", result.levels[result.focus], tried))
    shares = verdicts.shares(result)
    if shares and result.facts.get("separable") is not False:
        part = max(shares, key=lambda name: shares[name])
        found.append(("Largest part", PARTS[part].capitalize(), verdicts.share_text(result, part)))
    if "gain" in result:
        found.append(("Gain at twice the rows", *percent_figures(*result.with_bounds("gain"))))
    return found


def _metrics(result: Result) -> list[str]:
    """Those with a value, in the order a reader wants them."""
    present = result.ds["performance"].dropna("metric", how="all")["metric"].values.tolist()
    return [metric for metric in [*METRICS, *result.own_metrics] if metric in present]


def _absent(result: Result, names: list[str]) -> list[str]:
    """Why things were left out, with those that share a reason together."""
    reasons: dict[str, list[str]] = {}
    for name, reason in (result.facts.get("absent") or {}).items():
        if name in names:
            reasons.setdefault(reason, []).append(name_of(name))
    return [f"Left out: {listed(left)}. {why}" for why, left in reasons.items()]


def performance(result: Result) -> str:
    rows = []
    for metric in _metrics(result):
        figures = result.with_bounds("performance", metric=metric)
        value, lower, upper = metric_figures(metric, *figures)
        baseline = beside(metric, result.baseline(metric), *figures[1:])
        rows.append([name_of(metric), value, f"{lower} to {upper}", baseline])
    meanings = " ".join(text for name, text in _MEANINGS.items() if name in _metrics(result))
    columns = ["Metric", "Expected", f"{result.confidence} interval", "No model"]
    return fragments.table(
        result.new_data, columns, rows, [meanings, *_absent(result, list(METRICS))]
    )


def estimates(result: Result) -> str:
    metrics, misleading = _metrics(result), result.facts.get("misleading") or {}
    bounds = {m: result.with_bounds("performance", metric=m)[1:] for m in metrics}
    values = result.ds["estimates"].dropna("scheme", how="all").transpose("scheme", "metric")
    rows = [
        [
            name_of(scheme) + " †" * (scheme in misleading),
            *(beside(m, row[m], *bounds[m]) for m in metrics),
        ]
        for scheme, row in pd.DataFrame(values.to_pandas()).iterrows()
    ]
    notes = [f"† {name_of(scheme)}. {why}" for scheme, why in misleading.items()]
    notes += _absent(result, result.names("scheme"))
    if "error_se" in result:
        se, bias, rms = (rough(result.ds[f"error_{name}"]) for name in ("se", "bias", "rms"))
        notes.append(
            f"When the held-out rows are resampled, their {result.loss_name} has standard error "
            f"{se}, bias {bias} and root mean square deviation {rms}."
        )
    caption = f"Estimates for {result.model_phrase}"
    return fragments.table(caption, ["Estimate", *map(short_name, metrics)], rows, notes)


def _score_column(values: np.ndarray) -> list[str]:
    """Enough digits to tell the best few apart."""
    best = np.unique(values[np.isfinite(values)])[:4]
    gap = max(np.ptp(best) / 4, 3e-3 * abs(best[0])) if len(best) > 1 else 0.0
    return [figure(v, gap) if gap and abs(v - best[0]) < 1e3 * gap else figure(v) for v in values]


def scores(result: Result) -> str:
    ds = result.ds
    columns = {
        short_name(c): _score_column(ds["score"].sel(criterion=c).values)
        for c in result.names("criterion")
    }
    for variable, title in (("posterior", "Posterior"), ("win_share", "Wins")):
        if variable in result:
            columns[title] = [percent(share) for share in ds[variable].values]
    picks = {
        rule: result.place_of(ds["choice"].sel(rule=rule).values) for rule in result.names("rule")
    }
    picked = "; ".join(
        f"{name_of(r)}: {result.levels[p]}" for r, p in picks.items() if p is not None
    )
    criteria = ["loo", "aic", "bic", "regularized", "mdl", "bayes"]
    key = [
        f"{short_name(c)} is {in_sentence(c)}"
        for c in ("cv", "loo", "regularized", "mdl")
        if c in result.names("criterion")
    ]
    notes = [
        f"{listed(key)}. Wins is the share of resamples that choose the level.",
        f"Each rule's pick. {picked}.",
        *_absent(result, criteria),
    ]
    caption = f"Scores, from the {result.loss_name}; lower is better"
    rows = zip(result.levels, *columns.values(), strict=True)
    return fragments.table(caption, [result.level_name, *columns], rows, notes, marked=result.focus)


def parts(result: Result) -> str:
    values = np.column_stack([result.parts, result.parts.sum(axis=1)])
    columns = [*theme.PART_LABELS.values(), "Total"]
    if "variance_start" in result:
        starts = [
            result.ds[f"variance_{cause}"].mean("point").values for cause in ("data", "start")
        ]
        values = np.column_stack([values, *starts])
        columns += ["Variance from the data", "Variance from the starting weights"]
    rows = [
        [level, *(rough(v) for v in row)] for level, row in zip(result.levels, values, strict=True)
    ]
    notes = []
    if "zero_one" in result:
        terms = result.ds["zero_one"].isel(complexity=result.focus).to_pandas().map(percent)
        notes.append(
            f"As an error rate, for {result.model_phrase}: bias {terms['bias']}, signed variance "
            f"{terms['variance']} and noise {terms['noise']} add up to {terms['loss']}."
        )
    caption = f"Parts of the {result.loss_name}"
    return fragments.table(caption, [result.level_name, *columns], rows, notes, marked=result.focus)


def _models(result: Result, metric: str, notes: list[str]) -> str:
    def cell(variable: str, model: str) -> str:
        return metric_text(metric, *result.with_bounds(variable, model=model, metric=metric))

    first, *others = result.names("model")
    rows = [[first, cell("performance", first), ""]]
    rows += [[model, cell("performance", model), cell("difference", model)] for model in others]
    caption = f"{name_of(metric)}, with {result.confidence} intervals"
    return fragments.table(caption, ["Model", "Expected", "Difference"], rows, notes)


def comparison(result: Result) -> Iterator[str]:
    about = result.settings["models"]
    levels = [
        f"'{model}', {about[model]['level_name']} = {level}"
        for model, level in zip(result.names("model"), result.ds["chosen"].values, strict=True)
        if about[model]["family"] not in ("Linear", "Constant")
        and about[model]["level_name"] != "complexity"
    ]
    yield _models(
        result, result.main_metric, [f"Chosen levels: {'; '.join(levels)}."] * bool(levels)
    )
    others = [_models(result, m, []) for m in _metrics(result) if m != result.main_metric]
    yield fragments.folded("The other metrics", "".join(others))


def bootstrap(ds: xr.Dataset) -> Iterator[str]:
    confidence = confidence_text(schema.settings_of(ds)["confidence"])
    parts = components(ds)
    rows, intervals = [], []
    for part in parts[:MOST_COMPONENTS]:
        name, se = quantity(part), float(part["se"])
        value, lower, upper = rounded(part, part["interval"].values)
        bias = figure(part["bias"], se / 3, digits=2)
        rows.append([name, value, f"{lower} to {upper}", rough(se), bias])
        for method in part["intervals"].dropna("interval_type")["interval_type"].values:
            bounds = part["intervals"].sel(interval_type=method).values
            label = INTERVAL_NAMES[method] + " (recommended)" * (
                method == part["recommended"].item()
            )
            texts = rounded(part, bounds)[1:]
            intervals.append([f"{name}: {label}" if len(parts) > 1 else label, *texts])
    columns = ["Statistic", "Estimate", f"{confidence} interval", "Standard error", "Bias"]
    more = [f"The result holds {len(parts):,} values; see summary()."] * (len(parts) > len(rows))
    yield fragments.table("The estimate", columns, rows, more)
    by_method = fragments.table(f"{confidence} intervals", ["Method", "Lower", "Upper"], intervals)
    yield fragments.folded("Every interval", by_method)
