"""The page, from top to bottom: pieces of HTML and charts."""

from collections.abc import Iterator
from dataclasses import dataclass

import xarray as xr

from nbboot.charts import catalog, classes, selection
from nbboot.charts.figure import Figure
from nbboot.report.page import fragments, tables
from nbboot.results import methods, provenance, regions, schema, verdicts
from nbboot.results.bootstrap_findings import quantity
from nbboot.results.numbers import count, percent, rough
from nbboot.results.wording import in_sentence
from nbboot.topics import findings
from nbboot.topics.reading import Result

MOST_MAILED = 3
# The first of these that a page shows go in its mail.
_MAIN_CHARTS = ("comparison", "difference", "estimates", "complexity", "split", "fits", "learning")


@dataclass(frozen=True)
class Chart:
    figure: Figure
    mail: bool


Block = str | Chart


def default_title(ds: xr.Dataset) -> str:
    settings, kind = schema.settings_of(ds), schema.kind_of(ds)
    if kind == "bootstrap":
        name = quantity(ds)
        return name[:1].upper() + name[1:]
    lead = {
        "validation": "Predicting",
        "selection": "Choosing a model for",
        "cube": "Bias and variance in predicting",
        "comparison": "Comparing models for",
    }[kind]
    return f"{lead} {settings['target']}"


def subtitle(ds: xr.Dataset) -> str:
    facts = schema.facts_of(ds)
    pieces = [
        (facts.get("source") or {}).get("table"),
        facts.get("rows") and count(facts["rows"], "row"),
        facts.get("inputs") and count(len(facts["inputs"]), "input"),
        schema.settings_of(ds).get("family"),
    ]
    return " · ".join(map(str, filter(None, pieces)))


def blocks(ds: xr.Dataset, show_rows: bool) -> Iterator[Block]:
    result = None if schema.kind_of(ds) == "bootstrap" else Result(ds)
    yield fragments.verdict(findings.verdict_paragraphs(ds), tables.tiles(result) if result else [])
    yield fragments.cautions(findings.cautions(ds))
    yield from _Body(result, show_rows).blocks() if result else _bootstrap(ds)
    text = findings.methods(ds)
    yield fragments.methods(
        text, methods.references(text), provenance.record(ds), provenance.command(ds)
    )


def _bootstrap(ds: xr.Dataset) -> Iterator[Block]:
    from nbboot.charts import bootstrap_figures

    yield fragments.heading("estimate", "How sure is the estimate?")
    for kind in bootstrap_figures.kinds(ds):
        for place, drawn in enumerate(bootstrap_figures.figures(ds, kind)):
            yield Chart(drawn, mail=place == 0)
    yield from tables.bootstrap(ds)


class _Body:
    """The sections between the cautions and the methods; each is there if its variables are."""

    def __init__(self, result: Result, show_rows: bool) -> None:
        self.result = result
        self.show_rows = show_rows
        self.kinds = catalog.kinds(result)
        self.mailed = 0

    def blocks(self) -> Iterator[Block]:
        yield from self._error()
        yield from self._comparison()
        yield from self._complexity()
        yield from self._split()
        yield from self._more_data()
        yield from self._trust()
        yield from self._probabilities()

    def _charts(self, *kinds: str) -> Iterator[Chart]:
        for kind in kinds:
            if kind in self.kinds:
                for drawn in catalog.figures(self.result, kind, self.show_rows):
                    main = kind in _MAIN_CHARTS or self.result.kind == "selection"
                    self.mailed += main
                    yield Chart(drawn, mail=main and self.mailed <= MOST_MAILED)

    def _error(self) -> Iterator[Block]:
        result = self.result
        if result.kind == "validation":
            yield fragments.heading("error", "How wrong will it be?")
            yield from self._charts("estimates")
            yield tables.performance(result)
            yield fragments.folded("Every estimate", tables.estimates(result))

    def _comparison(self) -> Iterator[Block]:
        if self.result.kind == "comparison":
            yield fragments.heading("error", "Which model is better?")
            yield from self._charts("comparison", "difference")
            yield from tables.comparison(self.result)

    def _complexity(self) -> Iterator[Block]:
        result = self.result
        if "score" not in result or not (result.has_choice or result.kind == "selection"):
            return
        text = selection.agreement(result)
        if result.kind == "validation":
            text = f"{verdicts.choice(result)} {text}"
        if "win_share" in result:
            wins = percent(result.ds["win_share"].values[result.focus])
            text += f" When the rows are resampled, it is chosen {wins} of the time."
        yield fragments.heading("complexity", "How complex should it be?", text * result.has_choice)
        yield from self._charts("complexity", "criteria")
        yield fragments.folded("Every score", tables.scores(result))
        if result.kind == "selection":
            yield from self._charts("penalty")

    def _split(self) -> Iterator[Block]:
        result = self.result
        if "expected_loss" not in result:
            return
        text = verdicts.split(result) if result.kind == "validation" else ""
        yield fragments.heading("split", "Is the error bias, variance or noise?", text)
        side_by_side = result.ds.sizes.get("population", 0) > 1
        if result.has_choice or not side_by_side:
            yield from self._charts("split")
        yield from map(fragments.paragraph, filter(None, [_question(result), _pilot(result)]))
        if side_by_side:
            yield from self._charts("populations")
        yield from self._charts("fits")
        yield fragments.folded("The parts in figures", tables.parts(result))

    def _more_data(self) -> Iterator[Block]:
        if "learning" in self.kinds:
            yield fragments.heading(
                "more-data", "Would more data help?", verdicts.more_data(self.result)
            )
            yield from self._charts("learning")

    def _trust(self) -> Iterator[Block]:
        if self.result.kind != "validation":
            return
        known = "local_error" in self.kinds
        worst = (
            regions.worst_region(self.result)
            if known
            else "There are too few rows to map the error."
        )
        beyond = (
            "Nothing here vouches for inputs outside the observed range, or for a new category."
        )
        yield fragments.heading("trust", "Where should it not be trusted?", f"{worst} {beyond}")
        yield from self._charts("local_error")

    def _probabilities(self) -> Iterator[Block]:
        if {"calibration", "instability"} & set(self.kinds):
            text = classes.flips(self.result) if "flip_share" in self.result else ""
            yield fragments.heading(
                "calibration", "Are its probabilities calibrated and stable?", text
            )
            yield from self._charts("calibration", "instability")


def _question(result: Result) -> str:
    """Why the split's total is not the headline."""
    if result.kind != "validation":
        return ""
    metric = result.error_metric
    total = rough(result.as_error(result.parts[result.focus].sum()))
    headline = rough(result.ds["performance"].sel(metric=metric))
    points = "the observed inputs" if "point_row" in result.ds else "the points asked for"
    resampled = "only the targets" if result.facts.get("fixed_inputs", True) else "the rows"
    extra = ", and pays for choosing the level" if result.has_choice else ""
    return (
        f"The parts add up to a {in_sentence(metric)} of {total}, beside the {headline} expected "
        "on new data. The two answer different questions: the split scores one model at "
        f"{points} when {resampled} are drawn again, while the other scores rows that the fit "
        f"never saw{extra}."
    )


def _pilot(result: Result) -> str:
    pilot = result.facts.get("pilot")
    if not pilot or result.simulated:
        return ""
    text = (
        f"The true pattern is unknown, so bias is measured from a pilot fit ({pilot['name']}); "
        "whatever the pilot misses too is counted as noise."
    )
    if pilot.get("repeat_noise") is not None:
        noise = rough(result.parts[result.focus, -1])
        text += (
            f" As a check, rows with equal inputs put the noise at "
            f"{rough(pilot['repeat_noise'])}, where the pilot puts it at {noise}."
        )
    return text
