"""What the groups' figures show."""

import math

from nbboot.topics.error.reading import is_exact, lead_metric
from nbboot.topics.reading import Result

# Among many rows a trifling difference is clear too; under this ratio it is not worth a sentence.
WORTH_SAYING = 1.2


def has_subgroups(result: Result) -> bool:
    return "subgroup_rows" in result.ds


def in_group(result: Result, name: str, metric: str) -> tuple[float, float, float]:
    return result.with_bounds("subgroup_performance", subgroup=name, metric=metric)


def telling_metric(result: Result) -> str:
    """The metric to quote of the worst group.

    It was picked by the size of its misses, which an error rate need not show.
    """
    worst, lead, outcome = result.facts["worst_subgroup"], lead_metric(result), result.outcome
    if outcome.headline_metric == outcome.error_metric or outcome.error_metric not in worst["rest"]:
        return lead
    shows = in_group(result, worst["name"], lead)[1] > worst["rest"].get(lead, math.nan)
    return lead if shows else outcome.error_metric


def served_worse(result: Result) -> str | None:
    """The group that is served clearly worse than the rest, if there is one."""
    worst = result.facts["worst_subgroup"]
    if worst is None or not has_subgroups(result) or is_exact(result):
        return None
    metric = telling_metric(result)
    is_clear = worst["chance"] <= (1 - result.settings["confidence"]) / 2
    rest = worst["rest"].get(metric, math.nan)
    matters = in_group(result, worst["name"], metric)[0] > WORTH_SAYING * rest
    return str(worst["name"]) if is_clear and matters else None
