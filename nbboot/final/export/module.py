"""The exported module as a whole, and its file."""

import hashlib
import os
import sys
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from nbboot.errors import InputError
from nbboot.final.export.fits import write_fit
from nbboot.final.export.inputs import reader, spelt
from nbboot.final.export.source import (
    Body,
    as_cell,
    call,
    clipped,
    function,
    listed,
    literal,
    needed_parts,
    total,
)
from nbboot.results.files import check_destination, replacing
from nbboot.stats.link_line import LinkLine

ABOUT = '''"""A fitted model, which needs only numpy. If this file is model.py:

    from model import predict
    predict([{"an input": 1.5, "another": "text"}])

Give a DataFrame, or a dict for each row, with the names in INPUTS. Give None for an empty cell,
numbers in the units of the validated table, and dates as dates or as "2024-12-31".
The model itself is in `equation`. Nothing here warns of rows unlike the validated ones.
"""
'''
EACH_ROW = "[outputs(row) for row in records(rows, INPUTS)]"


def export(model: Any, path: str | os.PathLike[str]) -> Path:
    final = check_destination(path)
    if final.suffix != ".py":
        raise InputError(f"{str(path)!r} is not a name for a module. Give one that ends in .py.")
    if final.stem in {"nbboot", "numpy", "pandas", *sys.stdlib_module_names}:
        raise InputError(f"{str(path)!r} would hide the module {final.stem}. Give another name.")
    if final.exists() and (text := final.read_text(encoding="utf-8", errors="replace")):
        first, _, rest = text.partition("\n")
        if first != _seal(rest):
            raise InputError(
                f"{str(path)!r} already exists, and nbboot did not write it, or it was edited "
                "since. Give another name, or move that file."
            )
    try:
        text = module_text(model)
    except NotImplementedError:
        raise InputError(
            f"There is no formula to export for {model._phrase}. Neighbors, and Auto's kernel, "
            "blend and average, predict from their training rows; a forest, Torch and your own "
            "models need their libraries. Validate one that has a formula, such as Auto(['linear', "
            "'additive', 'trees']), or keep the result and call final_model on it."
        ) from None
    with replacing(final) as draft:
        draft.write_text(f"{_seal(text)}\n{text}", encoding="utf-8")
    return final


def _seal(text: str) -> str:
    digest = hashlib.sha256(text.encode()).hexdigest()[:16]
    return f"# Written by nbboot, which will not replace this file once it is edited ({digest})."


def module_text(model: Any) -> str:
    sample, body = model._sample, Body()
    columns = [body.cell(item.name, item.categories) for item in sample.layout.inputs]
    write_fit(body, model._fit, columns, sample.x)
    facts = {"MODEL": model._phrase, "TARGET": sample.target, "INPUTS": [c.key for c in columns]}
    more, entries, limits = _entries(model)
    cells = (f"{literal(c.key)}: {reader(sample, place, c)}" for place, c in enumerate(columns))
    stand_ins = {
        column.key: [(one, len(list(run))) for one, run in groupby(map(column.value, codes))]
        for column, codes in zip(columns, model._predictor.stand_ins.T, strict=True)
        if column.categories is not None and not model._predictor.takes_unseen
    }
    outputs = "equation(x)"
    if stand_ins:
        outputs = call("average_unseen", "equation", "x", stand_ins=stand_ins)
    functions = [
        "\n".join(f"{name} = {literal(value)}" for name, value in (facts | more).items()),
        *entries,
        function(
            "equation(x)",
            "The model for one row. Dates are days since 1970; True counts as 1.",
            *body.lines,
            "return y",
        ),
        function(
            "outputs(row)",
            "Read one row's cells, and put them through the equation.",
            "x = " + listed("{", cells, "}", spread=True),
            f"y = {clipped(outputs, *limits)}",
            *(_recalibration(model._mending.line) if model._mending else ()),
            "return y",
        ),
    ]
    code = "\n\n\n".join(functions)
    imports, parts = needed_parts(code)
    return f"{ABOUT}\n{imports}\n{code}\n\n\n# Helpers, which hold nothing of the fit.\n\n{parts}"


def _recalibration(line: LinkLine) -> list[str]:
    least = literal(line.least)
    score, back = {
        "identity": ("y", clipped("score", *line.limits)),
        "log": (f"np.log(max(y, {least}))", "np.exp(np.clip(score, -300, 300))"),
        "logit": (f"logit(y, {least})", "logistic(score)"),
        "softmax": (f"np.log(np.clip(y, {least}, 1 - {least}))", "softmax(score)"),
        "cumulative": (f"logit(np.cumsum(y)[:-1], {least})", "ordered(0, np.sort(score))"),
        "hazard": (f"np.log(-np.log1p(-np.clip(y, {least}, 1 - {least})))", "risk(score, 1)"),
    }[line.link]
    return [
        "# It was recalibrated to other rows, by a shift and a slope.",
        f"score = {total(line.intercepts, [(line.slope, score)])}",
        f"y = {back}",
    ]


def _entries(model: Any) -> tuple[dict[str, Any], list[str], tuple[float, float]]:
    """The constants and the public functions of the model's outcome, and its outputs' limits."""
    sample, free = model._sample, (-np.inf, np.inf)
    each = f"return np.array({EACH_ROW})"
    match sample.outcome.task:
        case "regression":
            return {}, [function("predict(rows)", "TARGET for each row.", each)], model._limits
        case "survival":
            predict = function("predict(rows)", "Each row's risk of the event by HORIZON.", each)
            return {"HORIZON": model.horizon_}, [predict], free
        case "counts":
            name = model._settings.get("exposure")
            reading = spelt(sample, name, sample.y[:, 1]) if isinstance(name, str) else {}
            predict = function(
                "predict(rows, exposure=EXPOSURE)",
                "Each row's expected count. `exposure` is a column's name, or one number or many.",
                "rows = records(rows, INPUTS)",
                "rates = np.array([outputs(row) for row in rows])",
                f"return rates * {call('exposures', 'rows', 'exposure', **reading)}",
            )
            return {"EXPOSURE": None if name is True else name or 1}, [predict], (0, np.inf)
    facts: dict[str, Any] = {"CLASSES": list(map(as_cell, sample.labels))}
    summary, chosen = "The likeliest class of each row.", "predict_proba(rows).argmax(axis=1)"
    lines = [f"return np.reshape({EACH_ROW}, (-1, len(CLASSES)))"]
    if sample.outputs == 1:
        facts["THRESHOLD"] = model._settings["threshold"]
        summary = "Each row's class: the second one if its probability is above THRESHOLD."
        chosen = "(predict_proba(rows)[:, 1] > THRESHOLD).astype(int)"
        lines = [f"second = np.array({EACH_ROW})", "return np.column_stack([1 - second, second])"]
    kind = ", dtype=object" * (model.classes_.dtype.kind not in "biuf")
    entries = [
        function(
            "predict(rows)",
            summary,
            f"chosen = {chosen}",
            f"return np.array(CLASSES{kind})[chosen]",
        ),
        function(
            "predict_proba(rows)", "For each row, the probability of each of CLASSES.", *lines
        ),
    ]
    return facts, entries, free
