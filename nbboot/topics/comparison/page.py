"""The page's section on several models."""

from collections.abc import Iterator, Sequence

from nbboot.results.wording import metric_text, name_of
from nbboot.topics.comparison.standing import chosen_levels, gap, has_field, standing
from nbboot.topics.error.reading import known_metrics
from nbboot.topics.protocol import Block, Folded, Heading, Page, Plot, Table
from nbboot.topics.reading import Result

_TIED = (
    "The data cannot tell a tied model from the best, so prefer whichever is simpler or cheaper. "
    "The best of several close models owes part of its figure to luck."
)


def _models(result: Result, metric: str, notes: Sequence[str] = ()) -> Table:
    def cell(variable: str, model: str) -> str:
        return metric_text(metric, *result.with_bounds(variable, model=model, metric=metric))

    first, *others = result.names("model")
    rows = [[first, cell("performance", first), ""]]
    rows += [[model, cell("performance", model), cell("difference", model)] for model in others]
    caption = f"{name_of(metric)}, with {result.confidence} intervals"
    return Table(caption, ["Model", "Expected", "Difference"], rows, notes)


def _ranked(result: Result, metric: str, notes: Sequence[str] = ()) -> Table:
    """Three or more models, from the best by this metric."""
    found = standing(result, metric)

    def row(model: str) -> list[str]:
        expected = metric_text(
            metric, *result.with_bounds("performance", model=model, metric=metric)
        )
        if model == found.best:
            return [model, "best", expected, ""]
        behind = metric_text(metric, *gap(result, model, found.best, metric))
        return [model, "tied" if model in found.tied else "worse", expected, behind]

    caption = f"{name_of(metric)}, with {result.confidence} intervals"
    columns = ["Model", "Standing", "Expected", "Difference from the best"]
    return Table(caption, columns, list(map(row, found.ranked)), notes, marked=0)


def _section(result: Result) -> Iterator[Block]:
    about = result.settings["models"]
    levels = [
        f"'{model}', {about[model]['level_name']} = {level}"
        for model, level in chosen_levels(result).items()
        if about[model]["family"] not in ("Linear", "Constant")
        and about[model]["level_name"] != "complexity"
    ]
    notes = [f"Chosen levels: {'; '.join(levels)}."] if levels else []
    many = has_field(result)
    if many and result.once(standing).tied:
        notes.insert(0, _TIED)
    table = _ranked if many else _models
    yield Heading("error", "Which model is best?" if many else "Which model is better?")
    yield Plot("comparison", mail=True)
    yield Plot("behind_best" if many else "difference", mail=True)
    yield table(result, result.main_metric, notes)
    others = [metric for metric in known_metrics(result) if metric != result.main_metric]
    # A slope is best at 1, so its differences say nothing of who is worse.
    tables = [(_models if m == "calibration_slope" else table)(result, m) for m in others]
    yield Folded("The other metrics", tables)


PAGE = Page(section=_section)
