"""The page's section on bias, variance and noise."""

from collections.abc import Iterator

from nbboot.results.numbers import percent, rough, sum_figures, whole_parts
from nbboot.results.wording import PARTS, in_sentence, like_headline
from nbboot.topics.error.reading import has_headline, is_exact
from nbboot.topics.protocol import Block, Folded, Heading, Page, Plot, Table, Tile
from nbboot.topics.reading import Result
from nbboot.topics.split.parts import is_separable, named_parts, noise_is_bound
from nbboot.topics.split.resolution import unresolved, unresolved_note
from nbboot.topics.split.text import least_noise, share_text, shares


def _is_above_headline(result: Result, error_rate: float) -> bool:
    """An upper bound on the noise that the model itself gets under says nothing."""
    if not has_headline(result):
        return False
    return error_rate > float(result.ds["performance"].sel(metric="error_rate"))


def _error_rate_note(result: Result) -> str:
    if "zero_one" not in result or not is_separable(result):
        return ""
    terms = result.ds["zero_one"].isel(complexity=result.focus)
    if terms.isnull().any():
        return ""
    if noise_is_bound(result) and _is_above_headline(result, float(terms.sel(term="noise"))):
        return ""
    tenths = whole_parts(terms.sel(term=["bias", "variance", "noise"]).values.tolist(), 0.001)
    bias, variance, noise, loss = (f"{value / 10:.1f}%" for value in (*tenths, sum(tenths)))
    noise = f"at most {noise}" if noise_is_bound(result) else noise
    return (
        f"As an error rate at these inputs, for {result.model_phrase}: bias {bias}, signed "
        f"variance {variance} and noise {noise} add up to {loss}."
    )


def _parts(result: Result) -> Table:
    parts = named_parts(result, result.parts)
    columns = [result.level_name, *parts, "Total"]
    rows = [
        [result.levels[place], *sum_figures([values[place] for values in parts.values()])]
        for place in result.shown
    ]
    for row, lost in zip(rows, unresolved(result)[result.shown], strict=True):
        if lost:
            row[1] = "unresolved"
    if "variance_start" in result:
        columns.append("Share of variance from the starting weights")
        start = result.ds["variance_start"].mean("point")
        shares = (start / (start + result.ds["variance_data"].mean("point"))).values
        rows = [
            [*row, percent(shares[place])] for row, place in zip(rows, result.shown, strict=True)
        ]
    caption = f"Parts of the {result.outcome.loss_name}"
    notes = [_error_rate_note(result), unresolved_note(result, result.shown)]
    return Table(caption, columns, rows, notes, result.shown.index(result.focus))


def _question(result: Result) -> str:
    """Why the split's total is not the headline."""
    if not has_headline(result):
        return ""
    if result.settings["time"]:
        return (
            "The split describes the period that was observed, and takes no account of time. "
            "Its total is no forecast: only the verdict's figure is the error on later data."
        )
    metric = result.outcome.error_metric
    figures = result.with_bounds("performance", metric=metric)
    total = like_headline(result.outcome.as_error(result.parts[result.focus].sum()), *figures)
    headline = like_headline(figures[0], *figures)
    if total == headline:
        return f"The parts add up to a {in_sentence(metric)} of {total}, as expected on new data."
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
    if not is_separable(result):
        return (
            f"The true pattern is unknown, and the pilot fit that stands for it ({pilot['name']}) "
            "is too unsure to tell bias from noise, so the two are shown as one."
        )
    text = (
        f"The true pattern is unknown, so bias is measured from a pilot fit ({pilot['name']}); "
        "whatever the pilot misses too is counted as noise."
    )
    if not noise_is_bound(result):
        text += " Here the rows are dense enough that little can be missed."
    return text + _repeats(result, pilot["repeat_noise"])


def _repeats(result: Result, among_equals: float | None) -> str:
    noise = result.parts[result.focus, -1]
    if among_equals is None:
        return ""
    if among_equals >= noise:
        return " As a check, rows with equal inputs scatter at least as much as that noise."
    return (
        f" As a check, rows with equal inputs put the noise at {rough(among_equals)}, where the "
        f"pilot allows at most {rough(noise)}."
    )


def _tiles(result: Result) -> Iterator[Tile]:
    share = shares(result)
    if has_headline(result) and share and is_separable(result) and not is_exact(result):
        part = max(share, key=lambda name: share[name])
        if part == "noise" and noise_is_bound(result):  # then it may not be the largest at all
            least = least_noise(result)
            floor = "far less" if least is None or least < 0.01 else f"only {percent(least)}"
            most = share_text(result, part).removeprefix("at most ")
            yield Tile("Noise at most", most, f"may be {floor}")
        else:
            yield Tile("Largest part", PARTS[part].capitalize(), share_text(result, part))


def _section(result: Result) -> Iterator[Block]:
    yield Heading("split", "Is the error bias, variance or noise?")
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
