"""What a bootstrap result says: its verdict, its table of figures and its methods."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import xarray as xr

from nbboot.results.bootstrap_intervals import components
from nbboot.results.numbers import confidence_text, count, figure, interval_figures, rough
from nbboot.results.schema import facts_of, settings_of, versions_of
from nbboot.results.wording import capital
from nbboot.stats.bootstrap.statistics import STATISTICS
from nbboot.topics import sources
from nbboot.topics.protocol import Method, Text
from nbboot.topics.reading import Result
from nbboot.topics.statistic.cautions import DOUBTS, GISTS, family_name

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


TEXT = Text(
    title=lambda result: capital(quantity(result.ds)),
    verdict=_verdict,
    doubts=DOUBTS,
    methods=_methods,
    summary=_summary,
    record=_record,
)
