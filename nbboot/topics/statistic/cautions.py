"""Reasons to doubt a bootstrap result."""

from typing import Any

import numpy as np

from nbboot.results.bootstrap_intervals import components
from nbboot.results.caution import Severity
from nbboot.results.numbers import count, percent
from nbboot.topics.protocol import Doubt
from nbboot.topics.reading import Result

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
