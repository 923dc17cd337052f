"""How sure is a statistic?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.present import sources
from nbboot.present.result import Result
from nbboot.present.topic import (
    Block,
    Doubt,
    Folded,
    Heading,
    Method,
    Plot,
    Table,
    Topic,
)
from nbboot.results.bootstrap_intervals import components
from nbboot.results.caution import Severity
from nbboot.results.contents.statistic import STATISTIC
from nbboot.results.schema import facts_of, settings_of, versions_of
from nbboot.stats.bootstrap.statistics import STATISTICS
from nbboot.words.names import capital
from nbboot.words.numbers import confidence_text, count, figure, interval_figures, percent, rough

FEW_ROWS = 10
FEW_GROUPS = 10
SMALL_STRATUM = 5
TIED_SHARE = 0.4
TAIL_DRAWS = 10
Record = dict[str, Any]


def family_name(fitted: Record) -> str:
    words = {"norm": "normal", "expon": "exponential", "lognorm": "lognormal", "poisson": "Poisson"}
    return str(words.get(fitted["family"], fitted["family"])).replace("_", " ")


def _is_settled(settings: Record, facts: Record) -> bool:
    """Whether the whole population was seen, which leaves nothing to infer."""
    return bool(settings["population"] == "known" or settings["size"] == facts["rows"])


def _extreme(result: Result) -> str:
    ds, settings, facts = result.ds, result.settings, result.facts
    extremes = [part for part in components(ds) if part["extreme"] and part["rms"] > 0]
    if not extremes or _is_settled(settings, facts):
        return ""
    if settings["population"] != "parametric":
        return (
            "The statistic hangs on the sample's most extreme values, and the ordinary bootstrap "
            "fails for extremes: the data cannot show what lies beyond them. Use a parametric "
            "population with a bound, such as Parametric('uniform'), or a less extreme quantile."
        )
    ends = [int(part["bias"] < 0) for part in extremes]
    if all(fitted["bounded"][end] for fitted in facts["fitted"] for end in ends):
        return ""
    return (
        "The statistic is an extreme, and the fitted distribution has no end on that side, so its "
        "bias and interval mean little. Use a parametric family with a bound, or a quantile."
    )


def _degenerate(result: Result) -> str:
    ds, settings, facts = result.ds, result.settings, result.facts
    if _is_settled(settings, facts) or "trials" in ds:  # a score interval needs no spread of draws
        return ""
    for part in components(ds):
        which = f" for {part['statistic'].item()}" if "statistic" in part.coords else ""
        if part["se"] <= 1e-14 * abs(part["estimate"]):
            return (
                f"Every resample gave the same value{which}, so the standard error is 0. That "
                "shows no variation in these data, not certainty: collect more or finer values."
            )
        weight = part["weight"].to_numpy() if "weight" in part else None
        tied = np.average(np.abs(part["deviation"]) <= 1e-9 * part["se"], weights=weight)
        flat = bool(part["interval"][0] == part["interval"][1])
        if not part["extreme"] and (tied >= TIED_SHARE or flat):
            return (
                f"{percent(tied)} of the resamples tie with the estimate{which}, so the interval "
                "is coarse and may be too narrow. If the values are rounded measurements, use "
                "population='smoothed'; otherwise collect more rows."
            )
    return ""


def _poor_fit(result: Result) -> str:
    facts = result.facts
    poor = [fitted for fitted in facts["fitted"] if fitted.get("poor_fit")]
    if not poor:
        return ""
    return (
        f"The data plainly do not follow the {family_name(poor[0])} distribution, on which these "
        "figures rest. Choose another family, or the nonparametric population."
    )


def _wild_spread(result: Result) -> str:
    facts = result.facts
    if not facts["wild_spread"]:
        return ""
    return (
        "The statistic depends on how large the errors are, which wild errors never vary, so its "
        "standard error is too small. Use ModelBased(errors='nonparametric')."
    )


def _unpaired(result: Result) -> str:
    """Parting paired values destroys their association, which shows as a large bias."""
    ds, facts = result.ds, result.facts
    sizes = facts["sample_sizes"]
    if len(sizes) < 2 or len(set(sizes)) > 1 or not (abs(ds["bias"]) > ds["se"]).any():
        return ""
    return (
        "The samples were resampled independently, and the statistic changed far more than chance "
        "explains. If their values are paired, give them as the columns of one table."
    )


def _failed(result: Result) -> str:
    facts = result.facts
    if not facts["failed_fits"]:
        return ""
    return (
        f"The statistic failed on {facts['failed_fits']:,} of {facts['fits']:,} resamples, which "
        "were left out. Make it work when rows repeat or are absent, or use strata. The first "
        "failure is under first_error in the result's facts."  # it can quote a cell
    )


def _few_groups(result: Result) -> str:
    settings, facts = result.settings, result.facts
    groups = facts["group_count"]
    if groups is not None and groups < FEW_GROUPS:
        return (
            f"{count(groups, 'group')} cannot tell how a new group will do, however many rows "
            "each has, so the interval is unreliable. Collect more groups."
        )
    if settings["block"] and facts["rows"] < FEW_GROUPS * settings["block"] / 2:
        return (
            f"The series holds only about {count(facts['rows'] / settings['block'], 'block')}, so "
            "the interval is unreliable. Use shorter blocks or a longer series."
        )
    return ""


def _few_rows(result: Result) -> str:
    settings, facts = result.settings, result.facts
    if _is_settled(settings, facts):
        return ""
    if (rows := min(facts["sample_sizes"])) < FEW_ROWS:
        return (
            f"A sample of {rows} says little about its population, so the interval may miss more "
            "often than it claims. Collect more rows."
        )
    strata = facts["stratum_sizes"] or []
    if strata and (min(strata) == 1 or np.median(strata) < SMALL_STRATUM):
        return (
            f"The smallest stratum holds only {min(strata)}, and small strata understate the "
            "standard error. Merge them."
        )
    return ""


def _no_parameter(result: Result) -> str:
    facts = result.facts
    if facts["parameter_from"] != "draws":
        return ""
    return (
        "The statistic depends on the number of rows, so it has no value in the population and "
        "its bias is taken as 0. To measure bias, use one that settles, such as a mean."
    )


def _few_replicates(result: Result) -> str:
    ds, settings = result.ds, result.settings
    needed = round(2 * TAIL_DRAWS / (1 - settings["confidence"]))
    if "weight" in ds or ds.sizes["replicate"] >= needed or not ds["se"].any():
        return ""
    return (
        f"With {count(ds.sizes['replicate'], 'replicate')}, each end of the interval rests on "
        f"fewer than {TAIL_DRAWS} draws and changes with the seed. Use at least {needed:,}."
    )


def _rows_dropped(result: Result) -> str:
    facts = result.facts
    if not facts["rows_dropped"]:
        return ""
    return (
        f"{count(facts['rows_dropped'], 'row')} with missing values had to be left out. If they "
        "differ from the rest, the estimate is biased: fill them in if you can."
    )


DOUBTS = (
    Doubt("extreme_statistic", Severity.MISLEADING, _extreme),
    Doubt("unpaired", Severity.MISLEADING, _unpaired),
    Doubt("wild_spread", Severity.MISLEADING, _wild_spread),
    Doubt("degenerate", Severity.MISLEADING, _degenerate),
    Doubt("poor_fit", Severity.MISLEADING, _poor_fit),
    Doubt("few_groups", Severity.ROUGH, _few_groups),
    Doubt("failed_fits", Severity.ROUGH, _failed),
    Doubt("few_rows", Severity.ROUGH, _few_rows),
    Doubt("no_parameter", Severity.IMPROVABLE, _no_parameter),
    Doubt("few_replicates", Severity.IMPROVABLE, _few_replicates),
    Doubt("rows_dropped", Severity.NOTE, _rows_dropped),
)


# Each caution in a few words, for the verdict.
GISTS = {
    "extreme_statistic": "the bootstrap fails for a statistic that hangs on extreme values",
    "unpaired": "the samples look paired, but were resampled apart",
    "wild_spread": "wild errors make this standard error too small",
    "degenerate": "so many resamples tie that the interval may be too narrow",
    "poor_fit": "the assumed distribution does not fit the data",
    "few_groups": "there are too few groups or blocks for a reliable interval",
    "failed_fits": "the statistic failed on some resamples",
    "few_rows": "there are too few rows for a reliable interval",
    "no_parameter": "this statistic's bias cannot be measured",
    "few_replicates": "with so few replicates, the interval changes with the seed",
    "rows_dropped": "rows with missing values were left out",
}


INTERVAL_NAMES = {
    "normal": "normal",
    "basic": "basic",
    "percentile": "percentile",
    "bca": "BCa",
    "studentized": "studentized",
    "score": "score",
}
_ERRORS = {
    "wild": "residuals given random signs (the wild bootstrap)",
    "nonparametric": "errors drawn with replacement from the centred residuals",
    "parametric": "normal errors with the residuals' variance",
    "smoothed": "errors drawn from the kernel-smoothed residuals",
}
SPOKEN_COMPONENTS = 6


def quantity(part: xr.Dataset) -> str:
    """What was estimated, such as "mean of hours"; for a component, with its label."""
    facts = facts_of(part)
    if "statistic" in part.coords and "statistic" not in part.dims:
        label, is_named = part["statistic"].item(), settings_of(part)["statistic"] in STATISTICS
        if is_named and isinstance(label, str):
            return f"{facts['title']} of {label}"
        return f"{facts['title']} [{label}]"
    return f"{facts['title']} of {facts['subject']}" if facts["subject"] else str(facts["title"])


def rounded(part: xr.Dataset, bounds: Any) -> tuple[str, ...]:
    """The estimate and `bounds`, to the place of the standard error's second digit."""
    estimate, step = float(part["estimate"]), 0.3 * float(part["se"])
    if not step:
        return interval_figures(estimate, *bounds)
    # Which side of zero a bound falls on is a finding, so it never rounds to zero.
    ends = (figure(end, min(step, 3 * abs(float(end)) or step)) for end in bounds)
    return figure(estimate, step), *ends


def _verdict(result: Result) -> list[str]:
    ds, parts = result.ds, components(result.ds)
    sentences = [_estimate_sentence(part) for part in parts[:SPOKEN_COMPONENTS]]
    if len(parts) > SPOKEN_COMPONENTS:
        sentences.append(f"The summary has {count(len(parts) - SPOKEN_COMPONENTS, 'more value')}.")
    sentences += [_direction_sentence(result), _bias_sentence(ds, parts), _agreement_sentence(ds)]
    if found := [doubt for doubt in DOUBTS if doubt.explain(result)]:
        sentences.append(f"Take care: {GISTS[found[0].code]}.")
    if len(found) > 1:
        sentences.append(f"See also {count(len(found) - 1, 'further caution')}.")
    return [sentences[0], " ".join(filter(None, sentences[1:]))]


def _estimate_sentence(part: xr.Dataset) -> str:
    settings = settings_of(part)
    estimate, lower, upper = rounded(part, part["interval"].values)
    level, se = confidence_text(settings["confidence"]), rough(part["se"])
    if settings["population"] == "known":
        return (
            f"The population's {quantity(part)} is {estimate}; {level} of samples of "
            f"{settings['n']:,} give {lower} to {upper} (standard error {se})."
        )
    return (
        f"The {quantity(part)} is {estimate}, with a {level} interval of {lower} to {upper} "
        f"(standard error {se})."
    )


def _direction_sentence(result: Result) -> str:
    if not result.facts["compared"] or result.settings["population"] == "known":
        return ""
    (first, second), (lower, upper) = result.facts["compared"], result.ds["interval"].values
    if lower <= 0 <= upper:
        return f'The interval includes 0, so either "{first}" or "{second}" may be the higher.'
    return f'It is {"higher" if lower > 0 else "lower"} for "{first}" than for "{second}".'


def _bias_sentence(ds: xr.Dataset, parts: list[xr.Dataset]) -> str:
    if facts_of(ds)["parameter_from"] == "draws" or not ds["rms"].any():
        return ""
    biased = [part for part in parts if not part["bias_negligible"]]
    if not biased:
        return "Bias is negligible: under a quarter of the standard error."
    worst = max(biased, key=lambda part: abs(float(part["bias"] / part["rms"])))
    return (
        f"The {quantity(worst)} tends to come out {figure(abs(worst['bias']), digits=2)} too "
        f"{'high' if worst['bias'] > 0 else 'low'}, which is over a quarter of the standard error; "
        f"with that bias, its typical error is {figure(worst['rms'], digits=2)}."
    )


def _agreement_sentence(ds: xr.Dataset) -> str:
    if "side_se" not in ds or ds.sizes["population"] < 2 or not ds["side_se"].all():
        return ""
    errors = ds["side_se"]
    ratio = float((errors.max("population") / errors.min("population")).max())
    number = ("two", "three", "four")[ds.sizes["population"] - 2]
    if ratio <= 1.25:
        return f"The {number} estimates of the population agree on the standard error."
    fixed = "target" in facts_of(ds)["fitted"][0]
    return (
        f"The {number} estimates of the population give standard errors up to "
        f"{figure(ratio, digits=2)} times apart, so the answer depends on what is assumed"
        + (": the model keeps the inputs fixed, and the others redraw them." if fixed else ".")
    )


def _summary(result: Result) -> pd.DataFrame:
    """One row for each component, with the recommended interval."""
    ds, parts = result.ds, components(result.ds)
    rows = [
        {
            **{name: float(part[name]) for name in ("estimate", "se", "bias", "rms")},
            "lower": float(part["interval"][0]),
            "upper": float(part["interval"][1]),
            "interval_type": part["recommended"].item(),
            "bias_negligible": bool(part["bias_negligible"]),
        }
        for part in parts
    ]
    labels = ds["statistic"].to_numpy() if "statistic" in ds.dims else [quantity(ds)]
    return pd.DataFrame(rows, index=pd.Index(labels, name="statistic"))


def _resampling(result: Result) -> str:
    ds, settings, facts = result.ds, result.settings, result.facts
    sizes = " and ".join(f"{size:,}" for size in facts["sample_sizes"])
    unit = "held-out predictions" if settings["analysis"] == "assess" else "observations"
    known, exact = settings["population"] == "known", "weight" in ds
    if exact:
        source = f"all {facts['samples']:,} possible {'' if known else 'bootstrap '}samples"
    else:
        source = count(ds.sizes["replicate"], "random sample" if known else "bootstrap resample")
    if known:
        sizes = f"{settings['n']:,}"
    elif settings["population"] == "model":
        facts = facts | {"model": result.quote(facts["fitted"][0]["model"])}
    sentences = [
        f"The sampling distribution of the {quantity(ds)} was "
        f"{'computed' if exact else 'estimated'} from {source} of {sizes} {unit}.",
        DRAWING_SENTENCES[settings["population"]](settings, facts),
    ]
    if facts["failed_fits"]:
        sentences.append(
            f"The statistic was undefined in {count(facts['failed_fits'], 'resample')}, "
            "which were left out."
        )
    if facts["parameter_from"] not in ("sample", "draws"):
        sentences.append("Bias was measured from the estimated population's own parameter.")
    kinds = dict.fromkeys(INTERVAL_NAMES[k] for k in ds["recommended"].to_numpy().ravel())
    sentences.append(
        f"Intervals are {confidence_text(settings['confidence'])} {' or '.join(kinds)} intervals."
    )
    seed = "" if exact else f", with seed {settings['seed']}"
    return " ".join([*sentences, f"The analysis used nbboot {versions_of(ds)['nbboot']}{seed}."])


def _known_sentence(settings: dict[str, Any], facts: dict[str, Any]) -> str:
    return f"They were drawn without replacement from a known population of {facts['rows']:,}."


def _law_sentence(settings: dict[str, Any], facts: dict[str, Any]) -> str:
    values = "; ".join(
        ", ".join(f"{key} = {figure(value, digits=4)}" for key, value in own["parameters"].items())
        for own in facts["fitted"]
        if own["parameters"]
    )
    listing = f" ({values})" if values else ""
    return f"Values were drawn from the {family_name(facts['fitted'][0])} distribution{listing}."


def _kernel_sentence(settings: dict[str, Any], facts: dict[str, Any]) -> str:
    first = facts["fitted"][0]
    widths = " and ".join(figure(own["bandwidth"], digits=2) for own in facts["fitted"])
    shrunk = ", and shrunk to keep the sample's variance" if first["shrink"] else ""
    return (
        f"Rows were drawn with replacement, given noise from the {first['kernel']} kernel "
        f"(bandwidth {widths} standard deviations){shrunk}."
    )


def _model_sentence(settings: dict[str, Any], facts: dict[str, Any]) -> str:
    first = facts["fitted"][0]
    model = f"the fit of {facts['model']}"
    if "target" in first:
        model += f" to {first['target']}, with the inputs held fixed,"
    if first.get("level") is not None:
        model += f" at {first['level_name']} {first['level']} (least held-out error),"
    adjusted = "; residuals were adjusted for leverage" if first["leverage"] else ""
    shared = "; each group shared one sign" if settings["groups"] else ""
    return f"Each resample was {model} plus {_ERRORS[first['errors']]}{adjusted}{shared}."


def _rows_sentence(settings: dict[str, Any], facts: dict[str, Any]) -> str:
    if settings["block"]:
        return (
            f"Rows were drawn in blocks of mean length {settings['block']:g} "
            "(the stationary bootstrap of Politis and Romano, 1994)."
        )
    units = f"The {facts['group_count']:,} groups" if settings["groups"] else "Rows"
    strata = facts["stratum_sizes"]
    within = f", within each of {len(strata):,} strata" if strata else ""
    if facts["regime"] == "large":
        return f"{units} were drawn with replacement{within}."
    completed = ""
    if facts["regime"] == "booth_butler_hall":
        completed = ", completed with randomly chosen rows (Booth, Butler and Hall, 1994)"
    return (
        f"Rows were drawn without replacement{within}{within and ','} from a population of "
        f"{settings['size']:,} made of copies of the sample{completed}."
    )


# How each population made its resamples, for the methods.
DRAWING_SENTENCES = {
    "known": _known_sentence,
    "nonparametric": _rows_sentence,
    "parametric": _law_sentence,
    "smoothed": _kernel_sentence,
    "model": _model_sentence,
}


def _methods(result: Result) -> Iterator[Method]:
    yield Method("We used the bootstrap (Efron and Tibshirani, 1993).", (sources.EFRON_1993,))
    cites: tuple[str, ...] = ()
    if result.settings["population"] == "nonparametric":
        if result.settings["block"]:
            cites = (sources.POLITIS_1994,)
        elif result.facts["regime"] == "booth_butler_hall":
            cites = (sources.BOOTH_1994,)
    yield Method(_resampling(result), cites)


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    yield from ((name, result.ds[name].values.tolist()) for name in ("estimate", "se", "bias"))
    yield "interval", result.ds["interval"].transpose(..., "bound").values.tolist()


MOST_COMPONENTS = 50


def _section(result: Result) -> Iterator[Block]:
    yield Heading("estimate", "How sure is the estimate?")
    yield Plot("distribution", mail=True)
    yield Plot("populations", mail=True)
    confidence, parts = result.confidence, components(result.ds)
    rows, intervals = [], []
    for part in parts[:MOST_COMPONENTS]:
        name, se = quantity(part), float(part["se"])
        value, lower, upper = rounded(part, part["interval"].values)
        bias = figure(part["bias"], se / 3, digits=2)
        rows.append([name, value, f"{lower} to {upper}", rough(se), bias])
        for method in part["intervals"].dropna("interval_type")["interval_type"].values:
            bounds = part["intervals"].sel(interval_type=method).values
            label = INTERVAL_NAMES[method]
            if method == part["recommended"].item():
                label += " (recommended)"
            texts = rounded(part, bounds)[1:]
            intervals.append([f"{name}: {label}" if len(parts) > 1 else label, *texts])
    columns = ["Statistic", "Estimate", f"{confidence} interval", "Standard error", "Bias"]
    more = (
        [f"The result holds {len(parts):,} values; see summary()."]
        if len(parts) > len(rows)
        else []
    )
    yield Table("The estimate", columns, rows, more)
    by_method = Table(f"{confidence} intervals", ["Method", "Lower", "Upper"], intervals)
    yield Folded("Every interval", [by_method])


TOPIC = Topic(
    kinds=STATISTIC.kinds,
    title=lambda result: capital(quantity(result.ds)),
    verdict=_verdict,
    doubts=DOUBTS,
    methods=_methods,
    summary=_summary,
    record=_record,
    section=_section,
)
