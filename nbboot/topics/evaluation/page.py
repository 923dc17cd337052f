"""The page of a test on other rows."""

from collections.abc import Iterator

from nbboot.results.numbers import percent_figures
from nbboot.results.wording import (
    METRICS,
    beside,
    metric_figures,
    metric_span,
    metric_text,
    name_of,
    short_name,
)
from nbboot.topics.error.reading import known_metrics, left_out
from nbboot.topics.evaluation.reading import broken_metric, has_promise, judged_metric, promise
from nbboot.topics.evaluation.text import shifts
from nbboot.topics.protocol import Block, Heading, Page, Plot, Table, Tile
from nbboot.topics.reading import Result


def _tiles(result: Result) -> Iterator[Tile]:
    metric = broken_metric(result) or judged_metric(result)
    found = {f"{short_name(metric)} here": result.with_bounds("performance", metric=metric)}
    if has_promise(result, metric):
        found["Promised"] = promise(result, metric)
    for label, figures in found.items():
        yield Tile(label, metric_figures(metric, *figures)[0], metric_span(metric, *figures))
    if "coverage" in result:
        label = f"Inside their {result.confidence} interval"
        yield Tile(label, *percent_figures(*result.with_bounds("coverage")))


def _table(result: Result) -> Table:
    rows = []
    for metric in known_metrics(result):
        figures = result.with_bounds("performance", metric=metric)
        promised = metric_text(metric, *promise(result, metric))
        rows.append(
            [
                name_of(metric),
                metric_text(metric, *figures),
                promised if has_promise(result, metric) else "n/a",
                beside(metric, result.baseline(metric), *figures[1:]),
            ]
        )
    columns = ["Metric", "These rows", "Promised", "No model"]
    caption = f"Each figure, with its {result.confidence} interval"
    return Table(caption, columns, rows, left_out(result, list(METRICS)))


def _section(result: Result) -> Iterator[Block]:
    yield Heading("error", "How wrong is it on these rows?")
    if result.outcome.has_threshold:
        yield (
            f"The positive class is '{result.facts['labels'][-1]}', which is predicted above a "
            f"probability of {result.settings['threshold']:g}."
        )
    yield Plot("promise", mail=True)
    yield _table(result)
    yield Heading("shift", "Have the inputs shifted?")
    yield f"{shifts(result)} A shift need not raise the error, and the error can rise without one."
    yield Plot("shift", mail=True)


PAGE = Page(_tiles, _section)
