"""The page's section on the groups of one column."""

import math
from collections.abc import Iterator

from nbboot.results.numbers import count
from nbboot.results.wording import metric_text, short_name
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.topics.error.reading import known_metrics, lead_metric
from nbboot.topics.privacy.words import TO_SHOW, too_few
from nbboot.topics.protocol import Block, Heading, Page, Plot, Table
from nbboot.topics.reading import Result
from nbboot.topics.subgroups.reading import has_subgroups, in_group, served_worse
from nbboot.topics.subgroups.text import finding

_SHOWN = ("rmse", "mae", "error_rate", "brier", "auc")


def _table(result: Result) -> Table:
    def cell(name: str, metric: str) -> str:
        figures = in_group(result, name, metric)
        return "n/a" if math.isnan(figures[0]) else metric_text(metric, *figures)

    usual = [metric for metric in known_metrics(result) if metric in _SHOWN]
    metrics = list(dict.fromkeys([lead_metric(result), *usual, *result.asked_metrics]))
    names, worse = result.names("subgroup"), served_worse(result)
    rows = [
        [name, f"{size:,}", *(cell(name, metric) for metric in metrics)]
        for name, size in zip(names, result.ds["subgroup_rows"].values, strict=True)
    ]
    notes = []
    if pooled := result.facts["pooled_subgroups"]:
        notes.append(f"One line takes in {count(pooled, 'group')} too small to show alone.")
    if result.facts["unshown_rows"]:
        notes.append(f"Under {LEAST_ROWS} rows belong to groups too small to show, even pooled.")
    columns = [result.settings["by"], "Rows", *map(short_name, metrics)]
    caption = f"Each group, with {result.confidence} intervals"
    return Table(caption, columns, rows, notes, None if worse is None else names.index(worse))


def _why_none(result: Result) -> str:
    by = result.settings["by"]
    if result.is_public and (result.settings["groups"] or not has_subgroups(result)):
        return f"Figures by '{by}' could describe {too_few(result)}. {TO_SHOW}"
    return (
        f"'{by}' has no two groups of at least {LEAST_ROWS} rows to compare. If it is a "
        "measurement, cut it into bands first."
    )


def _section(result: Result) -> Iterator[Block]:
    by = result.settings["by"]
    if by is None:
        return
    yield Heading("subgroups", "Is any group served worse?")
    if not has_subgroups(result) or result.facts["worst_subgroup"] is None:
        yield _why_none(result)
        return
    yield finding(result) or (
        f"No group of '{by}' is served clearly worse than the rest. One of several groups "
        "always looks worst, and a small one can hide a real difference."
    )
    yield Plot("subgroups")
    yield _table(result)


PAGE = Page(section=_section)
