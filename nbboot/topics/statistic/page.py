"""The page's section on a statistic."""

from collections.abc import Iterator

from nbboot.results.bootstrap_intervals import components
from nbboot.results.numbers import figure, rough
from nbboot.topics.protocol import Block, Folded, Heading, Page, Plot, Table
from nbboot.topics.reading import Result
from nbboot.topics.statistic.text import INTERVAL_NAMES, quantity, rounded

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


PAGE = Page(section=_section)
