"""The page's section on bias, variance and noise."""

from collections.abc import Iterator

import numpy as np

from nbboot.charts import theme
from nbboot.results.numbers import percent, rough
from nbboot.results.wording import PARTS, in_sentence
from nbboot.topics.error.reading import has_headline, is_exact
from nbboot.topics.protocol import Block, Folded, Heading, Page, Plot, Table, Tile
from nbboot.topics.reading import Result
from nbboot.topics.split.text import division, share_text, shares


def _parts(result: Result) -> Table:
    values = np.column_stack([result.parts, result.parts.sum(axis=1)])
    columns = [*theme.PART_LABELS.values(), "Total"]
    if "variance_start" in result:
        starts = [
            result.ds[f"variance_{cause}"].mean("point").values for cause in ("data", "start")
        ]
        values = np.column_stack([values, *starts])
        columns += ["Variance from the data", "Variance from the starting weights"]
    rows = [
        [level, *(rough(v) for v in row)] for level, row in zip(result.levels, values, strict=True)
    ]
    notes = []
    if "zero_one" in result:
        terms = result.ds["zero_one"].isel(complexity=result.focus).to_pandas().map(percent)
        notes.append(
            f"As an error rate, for {result.model_phrase}: bias {terms['bias']}, signed variance "
            f"{terms['variance']} and noise {terms['noise']} add up to {terms['loss']}."
        )
    caption = f"Parts of the {result.outcome.loss_name}"
    return Table(caption, [result.level_name, *columns], rows, notes, marked=result.focus)


def _question(result: Result) -> str:
    """Why the split's total is not the headline."""
    if not has_headline(result):
        return ""
    metric = result.outcome.error_metric
    total = rough(result.outcome.as_error(result.parts[result.focus].sum()))
    headline = rough(result.ds["performance"].sel(metric=metric))
    points = "the observed inputs" if "point_row" in result.ds else "the points asked for"
    resampled = "only the targets" if result.facts["fixed_inputs"] else "the rows"
    extra = ", and pays for choosing the level" if result.has_choice else ""
    return (
        f"The parts add up to a {in_sentence(metric)} of {total}, beside the {headline} expected "
        "on new data. The two answer different questions: the split scores one model at "
        f"{points} when {resampled} are drawn again, while the other scores rows that the fit "
        f"never saw{extra}."
    )


def _pilot(result: Result) -> str:
    pilot = result.facts["pilot"]
    if not pilot or result.simulated:
        return ""
    text = (
        f"The true pattern is unknown, so bias is measured from a pilot fit ({pilot['name']}); "
        "whatever the pilot misses too is counted as noise."
    )
    if pilot["repeat_noise"] is not None:
        noise = rough(result.parts[result.focus, -1])
        text += (
            f" As a check, rows with equal inputs put the noise at "
            f"{rough(pilot['repeat_noise'])}, where the pilot puts it at {noise}."
        )
    return text


def _tiles(result: Result) -> Iterator[Tile]:
    share = shares(result)
    if (
        has_headline(result)
        and share
        and result.facts["separable"] is not False
        and not is_exact(result)
    ):
        part = max(share, key=lambda name: share[name])
        yield Tile("Largest part", PARTS[part].capitalize(), share_text(result, part))


def _section(result: Result) -> Iterator[Block]:
    yield Heading("split", "Is the error bias, variance or noise?")
    if has_headline(result):
        yield division(result)
    side_by_side = "split" in result and result.ds.sizes["population"] > 1
    if result.has_choice or not side_by_side:
        yield Plot("split", mail=True)
    yield _question(result)
    yield _pilot(result)
    if side_by_side:
        yield Plot("populations")
    yield Plot("fits", mail=True)
    yield Folded("The parts in figures", [_parts(result)])


PAGE = Page(_tiles, _section)
