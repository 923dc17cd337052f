"""The verdict, cautions, summary and methods of any result, gathered from its topics."""

from typing import Any

import pandas as pd
import xarray as xr

from nbboot.results.caution import Caution
from nbboot.results.numbers import count
from nbboot.topics import parts_of
from nbboot.topics.privacy.view import public
from nbboot.topics.protocol import Method, Text
from nbboot.topics.reading import Result


def _texts(result: Result) -> list[Text]:
    texts = (module.TEXT for module in parts_of(result.kind, "text"))
    return [text for text in texts if text.applies(result)]


def title(result: Result) -> str:
    return next(filter(None, (text.title(result) for text in _texts(result))))


def subtitle(result: Result) -> str:
    facts = result.facts
    pieces = [facts["source"] and facts["source"]["table"], count(facts["rows"], "row")]
    if "inputs" in facts:
        pieces.append(count(len(facts["inputs"]), "input"))
    if "family" in result.settings:
        pieces.append(result.family)
    return " · ".join(map(str, filter(None, pieces)))


def paragraphs(source: xr.Dataset | Result) -> list[str]:
    result = public(source)
    texts = _texts(result)
    writers = [*(text.verdict for text in texts), *(text.postscript for text in texts)]
    return [paragraph for write in writers for paragraph in write(result) if paragraph]


def verdict(source: xr.Dataset | Result) -> str:
    """A few plain sentences, with a line for each paragraph."""
    return "\n".join(paragraphs(source))


def cautions(source: xr.Dataset | Result) -> list[Caution]:
    """The gravest first; equals keep the order of the topics."""
    result = public(source)
    found = [
        Caution(doubt.code, message, doubt.severity)
        for text in _texts(result)
        for doubt in text.doubts
        if (message := doubt.explain(result))
    ]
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
