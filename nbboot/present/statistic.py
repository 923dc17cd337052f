"""How sure is a statistic? Its verdict, cautions, methods and tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.present import sources
from nbboot.present.readings import FEW_GROUPS
from nbboot.present.result import Result
from nbboot.present.topic import Block, Folded, Heading, Method, Paragraph, Plot, Table, Topic
from nbboot.results.bootstrap_intervals import components
from nbboot.results.contents.statistic import STATISTIC
from nbboot.results.schema import versions_of
from nbboot.stats.bootstrap.statistics import STATISTICS
from nbboot.words.language import N_, gettext
from nbboot.words.messages import Finding, finding, finding_n, say
from nbboot.words.names import METRICS
from nbboot.words.numbers import Estimate, figure, interval_figures, rough

FEW_ROWS = 10
FEW_BLOCKS = 5
SMALL_STRATUM = 5
TIED_SHARE = 0.4
TAIL_DRAWS = 10
# Standard errors within this factor of one another agree.
AGREEMENT = 1.25
SPOKEN_COMPONENTS, LISTED_COMPONENTS = 6, 50

STATISTIC_NAMES = METRICS | {
    "mean": N_("mean"),
    "share": N_("share"),
    "median": N_("median"),
    "std": N_("standard deviation"),
    "var": N_("variance"),
    "rms": N_("root mean square"),
    "min": N_("minimum"),
    "max": N_("maximum"),
    "corr": N_("correlation"),
    "ratio": N_("ratio of means"),
    "difference": N_("difference of means"),
    "mean_error": N_("mean error"),
}
INTERVAL_NAMES = {
    "normal": N_("Normal"),
    "basic": N_("Basic"),
    "percentile": N_("Percentile"),
    "bca": N_("BCa"),
    "studentized": N_("Studentized"),
    "score": N_("Wilson score"),
}
# Any other distribution goes by its name in scipy.
LAW_NAMES = {
    "norm": N_("normal"),
    "multivariate_normal": N_("multivariate normal"),
    "expon": N_("exponential"),
    "lognorm": N_("lognormal"),
    "poisson": N_("Poisson"),
}
# Why a type of interval, or a population, is left out.
REASONS = {
    "known_population": N_("The population is known, so there is no parameter to locate."),
    "bca_undefined": N_("The jackknife fails or shows no change, or all draws fall on one side."),
    "zero_se": N_("Too many resamples have a standard error of 0."),
    "no_se_formula": N_("Here the statistic has no standard error in closed form."),
    "finite_population": N_("Only the nonparametric population can be finite."),
    "ignores_model": N_("A multivariate normal would ignore the model."),
    "independent_values": N_("It draws independent values, and these rows are drawn otherwise."),
    "needs_numbers": N_("It draws new numbers, and the data hold labels."),
    "statistic_fails": N_("The statistic fails on some of its resamples."),
    "unsuited": N_("It does not suit these data."),
}
# Each caution in a few words, for the verdict.
GISTS = {
    "extreme_statistic": N_("Take care: the bootstrap fails for a statistic of extreme values."),
    "unpaired": N_("Take care: the samples look paired, but were resampled apart."),
    "wild_spread": N_("Take care: wild errors make this standard error too small."),
    "degenerate": N_("Take care: so many resamples tie that the interval may be too narrow."),
    "poor_fit": N_("Take care: the assumed distribution does not fit the data."),
    "few_groups": N_("Take care: there are too few groups or blocks for a reliable interval."),
    "failed_fits": N_("Take care: the statistic failed on some resamples."),
    "few_rows": N_("Take care: there are too few rows for a reliable interval."),
    "no_parameter": N_("Take care: this statistic's bias cannot be measured."),
    "few_replicates": N_("Take care: with so few replicates, the interval changes with the seed."),
    "rows_dropped": N_("Take care: rows with missing values were left out."),
}
_ERRORS = {
    "wild": N_("The errors were the residuals, given random signs (the wild bootstrap)."),
    "nonparametric": N_("The errors were drawn with replacement from the centred residuals."),
    "parametric": N_("The errors were normal, with the residuals' variance."),
    "smoothed": N_("The errors were drawn from the kernel-smoothed residuals."),
}


class Rounded(Estimate):
    """An estimate and its bounds, to the place of the second digit of a standard error."""

    se: float

    @classmethod
    def of(cls, estimate: Any, bounds: Any, se: Any) -> "Rounded":
        found = cls(float(estimate), *map(float, bounds))
        found.se = float(se)
        return found

    def _texts(self) -> tuple[str, ...]:
        if not (step := 0.3 * self.se):
            return interval_figures(*self)
        # Which side of zero a bound falls on is a finding, so it never rounds to zero.
        bounds = (figure(end, min(step, 3 * abs(end) or step)) for end in self[1:])
        return figure(self.value, step), *bounds


def estimate_of(part: xr.Dataset) -> Rounded:
    return Rounded.of(part["estimate"], part["interval"].values, part["se"])


def is_known(result: Result) -> bool:
    return bool(result.settings["population"] == "known")


def quantity(result: Result, part: xr.Dataset) -> str:
    """What was estimated, as a noun phrase such as "mean of hours". `part` may be a component."""
    facts, settings = result.facts, result.settings
    name = facts["title"] or say(STATISTIC_NAMES.get(settings["statistic"], N_("statistic")))
    columns, label = facts["columns"], settings["positive"]
    if "statistic" in part.coords and "statistic" not in part.dims:
        component = part["statistic"].item()
        if settings["statistic"] not in STATISTICS or not isinstance(component, str):
            return say("{statistic} [{component}]", statistic=name, component=str(component))
        columns = [component]
    if facts["subject"]:  # all in words, as formats 1 and 2 hold it
        return say("{statistic} of {columns}", statistic=name, columns=facts["subject"])
    if label is not None and settings["analysis"] == "assess":
        name = say('{statistic} of the predictions for "{label}"', statistic=name, label=label)
    elif label is not None:
        message = N_('share of "{label}" in {columns}') if columns else N_('share of "{label}"')
        name = say(message, label=label, columns=columns)
    elif columns:
        name = say("{statistic} of {columns}", statistic=name, columns=columns)
    if not facts["compared"]:
        return name
    (first, second), by = facts["compared"], settings["by"]
    message = N_("difference in the {quantity} ({by}: {first} minus {second})")
    if by is True:
        message = N_("difference in the {quantity} ({first} minus {second})")
    return say(message, quantity=name, by=by, first=first, second=second)


def heading(result: Result, part: xr.Dataset) -> str:
    return say("The {quantity}", quantity=quantity(result, part))


def _law_name(fitted: dict[str, Any]) -> str:
    return gettext(LAW_NAMES.get(fitted["family"], fitted["family"]))


def _verdict(result: Result) -> list[Paragraph]:
    parts = components(result.ds)
    first, *rest = (_estimate(result, part) for part in parts[:SPOKEN_COMPONENTS])
    if (more := len(parts) - SPOKEN_COMPONENTS) > 0:
        message = N_("The summary has {values} more.")
        rest.append(finding("more_values", message, values=more))
    rest += [*_direction(result), *_bias(result, parts), *_agreement(result), *_warning(result)]
    return [first, rest]


def _estimate(result: Result, part: xr.Dataset) -> Finding:
    numbers = {
        "quantity": quantity(result, part),
        "estimate": estimate_of(part),
        "confidence": result.confidence,
        "se": float(part["se"]),
    }
    if is_known(result):
        return finding(
            "estimate.known",
            "The population's {quantity} is {estimate.point}; {confidence} of samples of {size} "
            "give {estimate.span} (standard error {se:rough}).",
            size=result.settings["n"],
            **numbers,
        )
    return finding(
        "estimate",
        "The {quantity} is {estimate.point}, with a {confidence} interval of {estimate.span} "
        "(standard error {se:rough}).",
        **numbers,
    )


def _direction(result: Result) -> Iterator[Finding]:
    if not result.facts["compared"] or is_known(result):
        return
    groups = dict(zip(("first", "second"), result.facts["compared"], strict=True))
    lower, upper = result.ds["interval"].values
    if lower > 0:
        yield finding("higher", 'It is higher for "{first}" than for "{second}".', **groups)
    elif upper < 0:
        yield finding("lower", 'It is lower for "{first}" than for "{second}".', **groups)
    else:
        yield finding(
            "either",
            'The interval includes 0, so either "{first}" or "{second}" may be the higher.',
            **groups,
        )


def _bias(result: Result, parts: list[xr.Dataset]) -> Iterator[Finding]:
    if result.facts["parameter_from"] == "draws" or not result.ds["rms"].any():
        return
    biased = [part for part in parts if not part["bias_negligible"]]
    if not biased:
        yield finding("unbiased", "Bias is negligible: under a quarter of the standard error.")
        return
    worst = max(biased, key=lambda part: abs(float(part["bias"] / part["rms"])))
    name, bias = quantity(result, worst), float(worst["bias"])
    message = N_("The {quantity} tends to come out {size:rough} too high.")
    if bias < 0:
        message = N_("The {quantity} tends to come out {size:rough} too low.")
    yield finding("biased", message, quantity=name, bias=bias, size=abs(bias))
    yield finding(
        "rms", "With that bias, its typical error is {rms:rough}.", rms=float(worst["rms"])
    )


def _agreement(result: Result) -> Iterator[Finding]:
    errors = result.ds.get("side_se")
    if errors is None or errors.sizes["population"] < 2 or not errors.all():
        return
    ratio = float((errors.max("population") / errors.min("population")).max())
    if ratio <= AGREEMENT:
        yield finding("agree", "The estimates of the population agree on the standard error.")
        return
    yield finding(
        "disagree",
        "The estimates of the population give standard errors up to {ratio:rough} times apart, so "
        "the answer depends on what is assumed.",
        ratio=ratio,
    )
    if "target" in result.facts["fitted"][0]:
        yield finding("fixed_inputs", "The model keeps the inputs fixed; the others redraw them.")


def _warning(result: Result) -> Iterator[Finding]:
    codes = list(dict.fromkeys(found.code.partition(".")[0] for found in _cautions(result)))
    if codes:
        yield finding("take_care", GISTS[codes[0]], caution=codes[0])
    if more := len(codes[1:]):
        yield finding_n(
            "more_cautions",
            "See also {n} further caution.",
            "See also {n} further cautions.",
            n=more,
        )


def replicates_needed(confidence: float, draws: int = TAIL_DRAWS) -> int:
    """For so many draws to lie beyond each end of an interval."""
    return round(2 * draws / (1 - confidence))


def _cautions(result: Result) -> Iterator[Finding]:
    """The gravest first."""
    ds, settings, facts = result.ds, result.settings, result.facts
    # Where the whole population was seen, there is nothing to infer.
    infers = not is_known(result) and settings["size"] != facts["rows"]
    if infers:
        yield from _extreme(result)
    sizes = facts["sample_sizes"]
    # Parting paired values destroys their association, which shows as a large bias.
    if len(sizes) > 1 and len(set(sizes)) == 1 and (abs(ds["bias"]) > ds["se"]).any():
        yield finding(
            "unpaired",
            "The samples were resampled independently, and the statistic changed far more than "
            "chance explains. If their values are paired, give them as the columns of one table.",
        )
    if facts["wild_spread"]:
        yield finding(
            "wild_spread",
            "The statistic depends on how large the errors are, which wild errors never vary, so "
            "its standard error is too small. Use ModelBased(errors='nonparametric').",
        )
    if infers and "trials" not in ds:  # a score interval needs no spread of draws
        yield from _degenerate(result)
    if poor := [fitted for fitted in facts["fitted"] if fitted.get("poor_fit")]:
        yield finding(
            "poor_fit",
            "The data plainly do not follow the {law} distribution, on which these figures rest. "
            "Choose another family, or the nonparametric population.",
            law=_law_name(poor[0]),
        )
    yield from _few_groups(result)
    if facts["failed_fits"]:  # the error itself can quote a cell, so it is only pointed to
        yield finding(
            "failed_fits",
            "The statistic failed on {failed} of {fits} resamples, which were left out. Make it "
            "work when rows repeat or are absent, or use strata. Any error that it raised is "
            "under first_error in the result's facts.",
            failed=facts["failed_fits"],
            fits=facts["fits"],
        )
    if infers:
        yield from _few_rows(result)
    if facts["parameter_from"] == "draws":
        yield finding(
            "no_parameter",
            "The statistic depends on the number of rows, so it has no value in the population "
            "and its bias is taken as 0. To measure bias, use one that settles, such as a mean.",
        )
    needed = replicates_needed(settings["confidence"])
    if "weight" not in ds and ds.sizes["replicate"] < needed and ds["se"].any():
        yield finding(
            "few_replicates",
            "With {replicates} replicates, each end of the interval rests on fewer than {draws} "
            "draws and changes with the seed. Use at least {needed}.",
            replicates=ds.sizes["replicate"],
            draws=TAIL_DRAWS,
            needed=needed,
        )
    if facts["rows_dropped"]:
        yield finding(
            "rows_dropped",
            "Missing values kept out {rows} of the rows. If those differ from the rest, the "
            "estimate is biased: fill them in if you can.",
            rows=facts["rows_dropped"],
        )


def _extreme(result: Result) -> Iterator[Finding]:
    extremes = [part for part in components(result.ds) if part["extreme"] and part["rms"] > 0]
    ends = [int(part["bias"] < 0) for part in extremes]
    if ends and result.settings["population"] != "parametric":
        yield finding(
            "extreme_statistic",
            "The statistic hangs on the sample's most extreme values, and the ordinary bootstrap "
            "fails for extremes: the data cannot show what lies beyond them. Use a parametric "
            "population with a bound, such as Parametric('uniform'), or a less extreme quantile.",
        )
    elif not all(fitted["bounded"][end] for fitted in result.facts["fitted"] for end in ends):
        yield finding(
            "extreme_statistic.unbounded",
            "The statistic is an extreme, and the fitted distribution has no end on that side, so "
            "its bias and interval mean little. Use a parametric family with a bound, or a "
            "quantile.",
        )


def _degenerate(result: Result) -> list[Finding]:
    """About the first component whose draws tie."""
    for part in components(result.ds):
        if part["se"] <= 1e-14 * abs(part["estimate"]):
            message = N_(
                "Every resample gave the same {quantity}, so the standard error is 0. That shows "
                "no variation in these data, not certainty: collect more or finer values."
            )
            return [finding("degenerate.constant", message, quantity=quantity(result, part))]
        ties = np.abs(part["deviation"]) <= 1e-9 * part["se"]
        tied = float(np.average(ties, weights=part.get("weight")))
        if not part["extreme"] and (tied >= TIED_SHARE or not np.ptp(part["interval"].values)):
            message = N_(
                "{tied:percent} of the resamples tie with the sample's {quantity}, so the interval "
                "is coarse and may be too narrow. If the values are rounded measurements, use "
                "population='smoothed'; otherwise collect more rows."
            )
            return [finding("degenerate", message, tied=tied, quantity=quantity(result, part))]
    return []


def _few_groups(result: Result) -> Iterator[Finding]:
    groups, rows, block = (
        result.facts["group_count"],
        result.facts["rows"],
        result.settings["block"],
    )
    if groups is not None and groups < FEW_GROUPS:
        yield finding(
            "few_groups",
            "{groups} groups cannot tell how a new group will do, however many rows each has, so "
            "the interval is unreliable. Collect more groups.",
            groups=groups,
        )
    elif block and rows < FEW_BLOCKS * block:
        yield finding(
            "few_groups.blocks",
            "The series holds only about {blocks} blocks, so the interval is unreliable. Use "
            "shorter blocks or a longer series.",
            blocks=int(rows / block),
        )


def _few_rows(result: Result) -> Iterator[Finding]:
    rows, strata = min(result.facts["sample_sizes"]), result.facts["stratum_sizes"]
    if rows < FEW_ROWS:
        yield finding(
            "few_rows",
            "A sample of {rows} says little about its population, so the interval may miss more "
            "often than it claims. Collect more rows.",
            rows=rows,
        )
    elif strata and (min(strata) == 1 or np.median(strata) < SMALL_STRATUM):
        yield finding(
            "few_rows.stratum",
            "The smallest stratum holds only {rows}, and small strata understate the standard "
            "error. Merge them.",
            rows=min(strata),
        )


def _methods(result: Result) -> Iterator[Method]:
    ds, settings, facts = result.ds, result.settings, result.facts
    yield Method(say("We used the bootstrap (Efron and Tibshirani, 1993)."), (sources.EFRON_1993,))
    message = N_(
        "The sampling distribution of the {quantity} was estimated from {samples} resamples of "
        "{sizes} observations."
    )
    if exact := "weight" in ds:
        message = N_(
            "The sampling distribution of the {quantity} was computed from all {samples} possible "
            "samples of {sizes} observations."
        )
    samples, sizes = (
        facts["samples"] or ds.sizes["replicate"],
        settings["n"] or facts["sample_sizes"],
    )
    yield Method(say(message, quantity=quantity(result, ds), samples=samples, sizes=sizes))
    if settings["analysis"] == "assess":
        yield Method(say("Each observation was a held-out prediction."))
    yield from DRAWING_SENTENCES.get(settings["population"], _drawn_otherwise)(result)
    if failed := facts["failed_fits"]:
        message = N_("The statistic was undefined in {failed} of the samples; those were left out.")
        yield Method(say(message, failed=failed))
    if facts["parameter_from"] not in ("sample", "draws"):
        yield Method(say("Bias was measured from the estimated population's own parameter."))
    kinds = [say(INTERVAL_NAMES[kind]) for kind in np.unique(ds["recommended"])]
    message = N_("The {confidence} intervals were made by the {kinds:or} method.")
    yield Method(say(message, confidence=result.confidence, kinds=kinds))
    yield Method(say("The analysis used nbboot {version}.", version=versions_of(ds)["nbboot"]))
    if not exact:
        yield Method(say("The draws came from seed {seed}.", seed=str(settings["seed"])))


def _drawn_as_known(result: Result) -> Iterator[Method]:
    message = N_("They were drawn without replacement from a known population of {rows}.")
    yield Method(say(message, rows=result.facts["rows"]))


def _drawn_as_rows(result: Result) -> Iterator[Method]:
    settings, facts = result.settings, result.facts
    if settings["block"]:
        message = N_(
            "Rows were drawn in blocks of mean length {block} (the stationary bootstrap of "
            "Politis and Romano, 1994)."
        )
        yield Method(say(message, block=settings["block"]), (sources.POLITIS_1994,))
    elif groups := facts["group_count"]:
        yield Method(say("The {groups} groups were drawn with replacement.", groups=groups))
    elif facts["regime"] == "large":
        yield Method(say("Rows were drawn with replacement."))
    else:
        message = N_(
            "Rows were drawn without replacement from a population of {size}, made of copies of "
            "the sample."
        )
        yield Method(say(message, size=settings["size"]))
    if facts["regime"] == "booth_butler_hall":
        text = say("Random rows completed that population (Booth, Butler and Hall, 1994).")
        yield Method(text, (sources.BOOTH_1994,))
    if strata := facts["stratum_sizes"]:
        yield Method(say("They were drawn within each of {strata} strata.", strata=len(strata)))


def _drawn_from_law(result: Result) -> Iterator[Method]:
    fitted = result.facts["fitted"]
    yield Method(say("Values were drawn from the {law} distribution.", law=_law_name(fitted[0])))
    for parameters in filter(None, (own["parameters"] for own in fitted)):
        values = [f"{name} = {figure(value, digits=4)}" for name, value in parameters.items()]
        yield Method(say("Fitting it to a sample gave {parameters}.", parameters=values))


def _drawn_with_noise(result: Result) -> Iterator[Method]:
    fitted = result.facts["fitted"]
    message = N_(
        "Rows were drawn with replacement, and given noise from the {kernel:quoted} kernel with a "
        "bandwidth of {widths:rough} standard deviations."
    )
    yield Method(say(message, kernel=fitted[0]["kernel"], widths=[f["bandwidth"] for f in fitted]))
    if fitted[0]["shrink"]:
        yield Method(say("They were then shrunk to keep the sample's variance."))


def _drawn_around_model(result: Result) -> Iterator[Method]:
    fitted = result.facts["fitted"][0]
    model = result.quote(fitted["model"])
    yield Method(say("Each resample was the fit of {model} plus errors.", model=model))
    if "target" in fitted:
        message = N_("The model predicted {target:quoted}, and its inputs were held fixed.")
        yield Method(say(message, target=fitted["target"]))
    if fitted.get("level") is not None:
        message = N_("Of its levels, {level} had the least held-out error and was used.")
        yield Method(say(message, level=str(fitted["level"])))
    yield Method(say(_ERRORS[fitted["errors"]]))
    if fitted["leverage"]:
        yield Method(say("Residuals were adjusted for leverage."))
    if result.settings["groups"]:
        yield Method(say("The rows of a group shared one sign."))


def _drawn_otherwise(result: Result) -> Iterator[Method]:
    population = result.quote(result.settings["population_repr"])
    yield Method(say("They were drawn from the population {population}.", population=population))


# How each population made its resamples. One that is not here is only named.
DRAWING_SENTENCES = {
    "known": _drawn_as_known,
    "nonparametric": _drawn_as_rows,
    "parametric": _drawn_from_law,
    "smoothed": _drawn_with_noise,
    "model": _drawn_around_model,
}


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
    labels = ds["statistic"].to_numpy() if "statistic" in ds.dims else [quantity(result, ds)]
    return pd.DataFrame(rows, index=pd.Index(labels, name="statistic"))


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    yield from ((name, result.ds[name].values.tolist()) for name in ("estimate", "se", "bias"))
    yield "interval", result.ds["interval"].transpose(..., "bound").values.tolist()


def _section(result: Result) -> Iterator[Block]:
    yield Heading("estimate", say("How sure is the estimate?"))
    yield Plot("distribution", mail=True)
    yield Plot("populations", mail=True)
    parts, rows, by_method = components(result.ds), [], []
    for part in parts[:LISTED_COMPONENTS]:
        name, estimate = quantity(result, part), estimate_of(part)
        bias = figure(part["bias"], estimate.se / 3, digits=2)
        rows.append([name, estimate.point, estimate.span, rough(estimate.se), bias])
        for bounds in part["intervals"].dropna("interval_type"):
            kind = bounds["interval_type"].item()
            method = say(INTERVAL_NAMES[kind])
            if kind == part["recommended"].item():
                method = say("{method} (recommended)", method=method)
            span = Rounded.of(estimate.value, bounds.values, estimate.se).span
            by_method.append([name, method, span])
    statistic, interval = say("Statistic"), say("{level} interval", level=result.confidence)
    columns = [statistic, say("Estimate"), interval, say("Standard error"), say("Bias")]
    more = say("The result holds {values} values; see summary().", values=len(parts))
    yield Table(say("The estimate"), columns, rows, [more] if len(parts) > len(rows) else [])
    # What is no code is a sentence, as formats 1 and 2 hold it.
    absent = [
        left_out(say(INTERVAL_NAMES[kind]), gettext(REASONS.get(code, code)))
        for kind, code in result.facts["absent"].items()
    ]
    table = Table(say("By method"), [statistic, say("Method"), interval], by_method, absent)
    yield Folded(say("Every interval"), [table])


def left_out(name: str, reason: str) -> str:
    return say("Left out: {name}. {reason}", name=name, reason=reason)


TOPIC = Topic(
    kinds=STATISTIC.kinds,
    title=lambda result: heading(result, result.ds),
    verdict=_verdict,
    cautions=_cautions,
    methods=_methods,
    summary=_summary,
    record=_record,
    section=_section,
)
