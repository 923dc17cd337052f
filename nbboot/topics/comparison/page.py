"""The page's section on several models."""

from collections.abc import Iterator, Sequence

from nbboot.results.wording import metric_text, name_of
from nbboot.topics.error.reading import known_metrics
from nbboot.topics.protocol import Block, Folded, Heading, Page, Plot, Table
from nbboot.topics.reading import Result


def _models(result: Result, metric: str, notes: Sequence[str] = ()) -> Table:
    def cell(variable: str, model: str) -> str:
        return metric_text(metric, *result.with_bounds(variable, model=model, metric=metric))

    first, *others = result.names("model")
    rows = [[first, cell("performance", first), ""]]
    rows += [[model, cell("performance", model), cell("difference", model)] for model in others]
    caption = f"{name_of(metric)}, with {result.confidence} intervals"
    return Table(caption, ["Model", "Expected", "Difference"], rows, notes)


def _section(result: Result) -> Iterator[Block]:
    about = result.settings["models"]
    levels = [
        f"'{model}', {about[model]['level_name']} = {level}"
        for model, level in zip(result.names("model"), result.ds["chosen"].values, strict=True)
        if about[model]["family"] not in ("Linear", "Constant")
        and about[model]["level_name"] != "complexity"
    ]
    yield Heading("error", "Which model is better?")
    yield Plot("comparison", mail=True)
    yield Plot("difference", mail=True)
    yield _models(
        result, result.main_metric, [f"Chosen levels: {'; '.join(levels)}."] if levels else []
    )
    others = [metric for metric in known_metrics(result) if metric != result.main_metric]
    yield Folded("The other metrics", [_models(result, metric) for metric in others])


PAGE = Page(section=_section)
