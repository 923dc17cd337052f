"""What the results of several targets say together."""

from dataclasses import replace
from typing import NamedTuple

import xarray as xr

from nbboot.present import findings
from nbboot.present.decision import Decision
from nbboot.present.privacy import public
from nbboot.present.result import Result
from nbboot.present.topic import Tile
from nbboot.results.caution import Caution
from nbboot.results.targets import each_result
from nbboot.words.language import N_
from nbboot.words.messages import say, say_n


class Row(NamedTuple):
    """A target, its verdict's first paragraph, which is any decision, and its main figure."""

    target: str
    answer: str
    decision: Decision | None
    tile: Tile | None

    @property
    def line(self) -> str:
        if self.tile is None:
            return labelled(self.target, self.answer)
        message = N_("{target:quoted}: {answer} {label}: {figure} ({detail}).")
        return say(message, target=self.target, answer=self.answer, **self.tile._asdict())


def read(tree: xr.DataTree, show_rows: bool = False) -> list[Result]:
    return [Result(ds, show_rows) for ds in each_result(tree)]


def labelled(target: str, text: str) -> str:
    return say("{target:quoted}: {text}", target=target, text=text)


def title(results: list[Result]) -> str:
    return say("Predicting {targets}", targets=[result.target for result in results])


def subtitle(results: list[Result]) -> str:
    source = results[0].facts["source"]
    count = say_n("{n} target", "{n} targets", n=len(results))
    return " · ".join(filter(None, [source and source["table"], count]))


def rows(results: list[Result]) -> list[Row]:
    def row(result: Result) -> Row:
        tiles = (tile for topic in findings.topics(result) for tile in topic.tiles(result))
        answer = findings.paragraphs(result)[0]
        return Row(result.target, answer, findings.decision(result), next(tiles, None))

    return [row(public(result)) for result in results]


def lead(results: list[Result]) -> str:
    codes = [one.code for one in map(findings.decision, results) if one]
    if not codes or results[0].kind == "selection":
        return say("Each target has a result of its own, and none was an input of another.")
    return say_n(
        "{n} of the {count} targets has a model that is fit to use.",
        "{n} of the {count} targets have a model that is fit to use.",
        n=codes.count("use"),
        count=len(results),
    )


def verdict(results: list[Result]) -> str:
    """The lead, and then each target's verdict under its name."""
    each = (labelled(result.target, findings.verdict(result)) for result in results)
    return "\n".join([lead(results), *each])


def cautions(results: list[Result]) -> list[Caution]:
    """Each says which targets it is about. The gravest come first."""
    targets: dict[Caution, list[str]] = {}
    for result in results:
        for caution in findings.cautions(result):
            targets.setdefault(caution, []).append(result.target)
    found = (
        replace(one, message=say("{targets:quoted}: {text}", targets=names, text=one.message))
        for one, names in targets.items()
    )
    return sorted(found, key=lambda caution: -caution.severity)
