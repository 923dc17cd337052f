"""What a result says, gathered from its topics: the verdict, cautions, methods and charts."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd
import xarray as xr

from nbboot.charts.figure import Figure
from nbboot.errors import InputError, suggest
from nbboot.present import (
    comparison,
    complexity,
    complexity_charts,
    decisions,
    drivers,
    equation,
    error,
    evaluation,
    follow_up,
    held_out,
    learning,
    networks,
    privacy,
    probabilities,
    run,
    split,
    split_charts,
    split_explorer,
    statistic,
    statistic_charts,
    subgroups,
    trust,
)
from nbboot.present.decision import TOPIC as DECISION
from nbboot.present.decision import Decision, lead, sentences
from nbboot.present.privacy import TO_SHOW, public, too_few
from nbboot.present.result import Result
from nbboot.present.topic import Block, Chart, Heading, Judgement, Method, Paragraph, Passage, Topic
from nbboot.results import schema
from nbboot.results.caution import SEVERITIES, Caution
from nbboot.words.messages import Finding, finding, paragraph, say, say_n
from nbboot.words.names import about, in_sentence
from nbboot.words.notes import worded
from nbboot.words.numbers import whole


def _briefly(topic: Topic, *kept: str) -> Topic:
    """In a validation's verdict the topic keeps only these codes; the rest open its section."""

    def stays(result: Result, found: Finding) -> bool:
        return result.kind != "validation" or found.code in kept

    def verdict(result: Result) -> Iterator[Paragraph]:
        for part in topic.verdict(result):
            yield [found for found in sentences(part) if stays(result, found)]

    def section(result: Result) -> Iterator[Block]:
        for block in topic.section(result):
            yield block
            if isinstance(block, Heading) and topic.applies(result):
                parts = map(sentences, topic.verdict(result))
                moved = (part for part in parts if not all(stays(result, one) for one in part))
                yield Passage([found for part in moved for found in part])

    return replace(topic, verdict=verdict, section=section)


# In the order in which they are shown.
_TOPICS = (
    run.TOPIC,
    networks.TOPIC,
    DECISION,
    privacy.TOPIC,
    statistic.TOPIC,
    statistic_charts.TOPIC,
    error.TOPIC,
    held_out.TOPIC,
    held_out.DISPERSION,
    evaluation.TOPIC,
    comparison.TOPIC,
    follow_up.TOPIC,
    _briefly(decisions.TOPIC, "rates", "neglected"),
    complexity.TOPIC,
    complexity_charts.TOPIC,
    _briefly(split.TOPIC),
    split_charts.TOPIC,
    split_explorer.TOPIC,
    _briefly(learning.TOPIC),
    _briefly(drivers.TOPIC),
    equation.TOPIC,
    trust.TOPIC,
    subgroups.TOPIC,
    probabilities.TOPIC,
)


def topics(result: Result) -> list[Topic]:
    own = (topic for topic in _TOPICS if result.kind in topic.kinds)
    return [one for one in own if not one.question or one.question in result.outcome.questions]


def _texts(result: Result) -> list[Topic]:
    return [topic for topic in topics(result) if topic.applies(result)]


def title(result: Result) -> str:
    return next(filter(None, (text.title(result) for text in _texts(result))))


def subtitle(result: Result) -> str:
    facts = result.facts
    rows = say_n("{n} row", "{n} rows", n=facts["rows"])
    pieces = [facts["source"] and facts["source"]["table"], rows]
    if "inputs" in facts:
        pieces.append(say_n("{n} input", "{n} inputs", n=len(facts["inputs"])))
    if "family" in result.settings:
        pieces += [result.family, result.quote_formula()]
    return " · ".join(map(str, filter(None, pieces)))


def judgement(result: Result) -> Judgement | None:
    return next(filter(None, (text.decision(result) for text in _texts(result))), None)


def decision(source: xr.Dataset | Result) -> Decision | None:
    """Whether to use the model; None for a result that judges none."""
    judged = public(source).once(judgement)
    return judged and Decision.of(judged)


def verdict_findings(source: xr.Dataset | Result) -> list[list[Finding]]:
    """By paragraph, the decision first."""
    result = public(source)
    texts = _texts(result)
    writers = [*(text.verdict for text in texts), *(text.postscript for text in texts)]
    found = [sentences(part) for write in writers for part in write(result) if part]
    if judged := result.once(judgement):
        if any(one.code.startswith("fallen.") for one in sentences(judged.reason)):  # said already
            found = [part for part in found if part[0].code != "rates"]
        found.insert(0, [lead(judged), *sentences(judged.reason), *sentences(judged.next_step)])
    for metric in ("brier", "auc", "deviance", "rps"):  # a reader cannot be expected to know these
        name = in_sentence(metric)
        if using := next((part for part in found if any(_names(one, name) for one in part)), None):
            using.append(finding("meaning." + metric, about(metric).meaning))
    return found


def _names(found: Finding, metric: str) -> bool:
    return metric in (found.numbers.get("metric"), found.numbers.get("loss"))


def paragraphs(source: xr.Dataset | Result) -> list[str]:
    return list(map(paragraph, verdict_findings(source)))


def caution_findings(source: xr.Dataset | Result) -> list[Finding]:
    result = public(source)
    return [found for topic in _texts(result) for found in topic.cautions(result)]


def verdict(source: xr.Dataset | Result) -> str:
    """A few plain sentences, with a line for each paragraph."""
    return "\n".join(paragraphs(source))


def cautions(source: xr.Dataset | Result) -> list[Caution]:
    """The gravest first; equals keep the order of the topics."""
    by_code: dict[str, list[Finding]] = {}
    for one in caution_findings(source):
        by_code.setdefault(one.code.partition(".")[0], []).append(one)
    found = [Caution(code, paragraph(own), SEVERITIES[code]) for code, own in by_code.items()]
    return sorted(found, key=lambda caution: -caution.severity)


def summary(ds: xr.Dataset) -> pd.DataFrame:
    """The result's own figures, for whoever holds it."""
    result = Result(ds, show_rows=True)
    tables = (text.summary(result) for text in _texts(result))
    return next(table for table in tables if table is not None)


def record(source: Result) -> dict[str, Any]:
    result = public(source)
    return dict(entry for text in _texts(result) for entry in text.record(result))


def _methods(result: Result) -> list[Method]:
    found = [method for text in _texts(result) for method in text.methods(result) if method.text]
    return sorted(found, key=lambda method: method.closing)


def methods(source: xr.Dataset | Result) -> str:
    """A paragraph to paste into a paper."""
    return " ".join(method.text for method in _methods(public(source)))


def references(result: Result) -> list[str]:
    """The works that the methods cite."""
    return sorted({work for method in _methods(public(result)) for work in method.cites})


def _declared(result: Result) -> list[Chart]:
    return [chart for topic in topics(result) for chart in topic.charts]


def _charts(result: Result) -> dict[str, Chart]:
    held = [chart for chart in _declared(result) if chart.applies(result)]
    return {chart.kind: chart for chart in sorted(held, key=lambda chart: not chart.leads(result))}


def kinds(result: Result) -> list[str]:
    """The charts that `result` has, the main one first."""
    return list(public(result).once(_charts))


def figures(result: Result, kind: str | None = None) -> list[Figure]:
    available = kinds(result)
    if kind is not None and kind not in available:
        if kind in kinds(Result(result.ds, show_rows=True)):
            raise InputError(f"kind={kind!r} would describe {too_few(result)}. {TO_SHOW}")
        remedies = (chart.remedy for chart in _declared(result) if chart.kind == kind)
        remedy = next(remedies, "") or suggest(kind, available)
        raise InputError(f"kind={kind!r} is not a chart of this result. {remedy}")
    view = public(result)
    drawn = view.once(_charts)[kind or available[0]].draw(view)
    return drawn if isinstance(drawn, list) else [drawn]


def plot(ds: xr.Dataset, kind: str | None = None, *, show_rows: bool = False) -> Any:
    """An altair chart that also draws offline in JupyterLab."""
    from nbboot.charts.offline import as_altair

    return as_altair(figures(Result(ds, show_rows), kind))


def notes(result: Result) -> list[str]:
    """What was assumed in reading the table and choosing the model."""
    return list(map(worded, result.facts["source"]["notes"])) if result.facts["source"] else []


def provenance(result: Result) -> dict[str, str]:
    """What a reviewer needs in order to check the run."""
    facts, versions = result.facts, schema.versions_of(result.ds)
    entries = {
        say("Table"): facts["source"] and facts["source"]["table"],
        say("Rows used"): whole(facts["rows"]),
        say("Rows dropped"): whole(facts["rows_dropped"]),
        say("Assumed"): " ".join(notes(result)),
        say("Seed"): result.settings["seed"],
        say("Data SHA-256"): result.ds.attrs["data_hash"],
        say("Versions"): ", ".join(f"{name} {number}" for name, number in versions.items()),
    }
    return {name: str(value) for name, value in entries.items() if value not in (None, "")}


def command(result: Result) -> str:
    """The command line that made the result, or else the Python call. Format 1 kept no call."""
    source = result.facts["source"]
    line = str((source and source["command"]) or result.settings["call"] or "")
    if public(result).withheld.small and result.outcome.has_order:  # the order names that class
        line = re.sub(r"\border=(\[.*?\]|\(.*?\))(?=, \w+=|\)$)", "order=order", line)
        line = re.sub(r"""--order[ =]('[^']*'|"[^"]*"|[^\s'"])+""", "--order ORDER", line)
    if result.facts.get("rare_reference") and not result.show_rows:
        line = re.sub(
            r"\breference=(\{.*?\}|\[.*?\]|'.*?'|\".*?\")(?=, \w+=|\)$)",
            "reference=reference",
            line,
        )
        line = re.sub(
            r"""--reference[ =]('[^']*'|"[^"]*"|[^\s'"])+""", "--reference COL=LABEL", line
        )
    for own in (result.settings, *(result.settings.get("models") or {}).values()):
        if whole_text := own.get("formula"):
            for written in (repr, shlex.quote):
                line = line.replace(written(whole_text), written(result.quote_formula(own) or ""))
    return line if line.startswith("nbboot ") else result.quote(line)
