"""The groups' figures in sentences."""

from collections.abc import Iterator
from typing import Any

from nbboot.results.wording import beside, in_sentence, metric_text
from nbboot.topics.protocol import Method, Text
from nbboot.topics.reading import Result
from nbboot.topics.subgroups.reading import has_subgroups, in_group, served_worse, telling_metric


def finding(result: Result) -> str:
    if (name := served_worse(result)) is None:
        return ""
    metric = telling_metric(result)
    figures = in_group(result, name, metric)
    rest = beside(metric, result.facts["worst_subgroup"]["rest"][metric], *figures[1:])
    return (
        f"The model does clearly worse where '{result.settings['by']}' is '{name}': its "
        f"{in_sentence(metric)} there is {metric_text(metric, *figures)}, against {rest} in the "
        "other groups."
    )


def _methods(result: Result) -> Iterator[Method]:
    yield Method(
        f"The same predictions were also scored within each group of '{result.settings['by']}'. "
        "Whether the worst group stood out was judged by a permutation test of the largest excess "
        "in the size of the misses, which allows for the number of groups."
    )


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    def group(name: str) -> dict[str, Any]:
        performance = {
            metric: dict(zip(("estimate", "lower", "upper"), figures, strict=True))
            for metric in result.names("metric")
            for figures in [in_group(result, name, metric)]
        }
        return {"rows": int(result.ds["subgroup_rows"].sel(subgroup=name)), **performance}

    yield "by", result.settings["by"]
    yield "subgroups", {name: group(name) for name in result.names("subgroup")}


TEXT = Text(
    applies=has_subgroups,
    verdict=lambda result: [finding(result)],
    methods=_methods,
    record=_record,
)
