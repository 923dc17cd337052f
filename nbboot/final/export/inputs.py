"""The code that leads from a raw row to a fit's columns: reading, the calendar, gaps, a formula."""

import ast
import re
from itertools import product
from typing import Any

import numpy as np

from nbboot.data.cycles import KINDS
from nbboot.data.formula import ELEMENTWISE
from nbboot.data.gaps import Filling
from nbboot.data.layout import Input, Layout
from nbboot.data.sample import Sample
from nbboot.final.export.probing import piecewise
from nbboot.final.export.source import Body, Column, call, literal
from nbboot.models.formula import Design, Factor
from nbboot.tables.codes import lies_below


def spelt(sample: Sample, name: str, seen: np.ndarray) -> dict[str, Any]:
    """What the validated file showed of a column of numbers, as `parts.number` takes it."""
    columns = (sample.reading or {}).get("columns", {})
    own = columns.get(name, {})
    shared = {code for one in columns.values() for code in one.get("codes", ())}
    codes = {code for code in shared if len(seen) and lies_below(code, np.append(seen, code))}
    missing = [(c, c) for c in sorted(codes.union(own.get("codes", ()))) if c not in seen]
    missing += [ends for ends in own.get("missing", ()) if not isinstance(ends[0], str)]
    return _given(missing=missing, comma=own.get("decimal") == ",")


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value}


def reader(sample: Sample, place: int, column: Column) -> str:
    item, cell = sample.layout.inputs[place], ("row", literal(column.key))
    if item.is_blank:
        return "None"
    if column.categories is not None:
        own = (sample.reading or {}).get("columns", {}).get(str(item.name), {})
        codes = [pair for pair in own.get("labels", ()) if pair[1] in column.categories]
        codes += [(text, code) for code, text in own.get("labels", ()) if code in column.categories]
        codes += [(low, None) for low, _ in own.get("missing", ()) if isinstance(low, str)]
        missing = spelt(sample, str(item.name), np.empty(0)).get("missing")
        return call("label", *cell, known=column.categories, **_given(codes=codes, missing=missing))
    if item.is_date:
        clock = "own" if _clock(item) is None else _clock(item)
        return call("date", *cell, **({"clock": clock} if item.cycles else {}))
    code = call("number", *cell, **spelt(sample, str(item.name), sample.x[:, place]))
    return call("snap", code, to=item.blurred[0], within=item.blurred[1]) if item.blurred else code


def _clock(item: Input) -> str | float | None:
    if (zone := getattr(item.dtype, "tz", None)) is None:
        return None
    if (offset := zone.utcoffset(None)) is not None:
        return float(offset.total_seconds() / 3600)
    return re.sub(r"tzfile\('(?:.*zoneinfo/)?(.*)'\)", r"\1", str(zone))


def with_calendar(body: Body, columns: list[Column], layout: Layout) -> list[Column]:
    added = []
    for item, column in zip(layout.inputs, columns, strict=True):
        days = column.code
        if (clock := _clock(item)) is not None:
            days = call("local", days, clock=clock)
        for cycle in item.cycles:
            kind = KINDS[cycle.name]
            for place, (name, categories) in enumerate(cycle.columns(str(item.name))):
                if categories is None:
                    shape = ("np.sin", "np.cos")[place % 2]
                    code = call("wave", days, shape, period=kind.days, turns=place // 2 + 1)
                else:
                    slots = np.arange(len(kind.labels)) - kind.first
                    stamps = slots.astype(f"datetime64[{kind.unit}]").astype("datetime64[h]")
                    found = [
                        categories[int(code)] for code in cycle.values(stamps.astype(int) / 24)[0]
                    ]
                    code = call("calendar", days, cycle=cycle.name, counts_as=found)
                added.append(body.store(name, code, categories))
        if not item.has_trend:
            body.add(
                f"{column.code} = np.float64(0)", "The date that ordered the rows has no trend."
            )
    return columns + added


def without_gaps(
    body: Body, columns: list[Column], filling: Filling, values: np.ndarray
) -> list[Column]:
    markers = [
        body.store(f"{columns[place].key} is empty", f"{columns[place].code} is None")
        for place in filling.marked
    ]
    fills = {c.key: c.value(value) for c, value in zip(columns, values, strict=True) if c.key}
    if fills := {key: value for key, value in fills.items() if value is not None}:
        body.add("x = " + call("fill", "x", values=fills))
    return columns + markers


def in_terms(body: Body, columns: list[Column], design: Design) -> list[Column]:
    own = {factor: _factor(body, columns, factor) for factor in design.factors}
    terms = [
        " * ".join(reversed(codes))
        for block in design.blocks
        for codes in product(*(own[factor][reduced:] for factor, reduced in reversed(block)))
    ]
    return [Column(code) for code in terms + [columns[place].code for place in design.markers]]


def _factor(body: Body, columns: list[Column], factor: Factor) -> list[str]:
    if isinstance(factor.node, ast.Name):
        column = columns[factor.places[factor.node.id.strip("`")]]
    else:
        (low, high), code = factor.range, _arithmetic(factor.node, columns, factor)
        code = call("np.nan_to_num", code, nan=low, neginf=low, posinf=high)
        column = body.store(ast.unparse(factor.node), code)
    if factor.levels is not None:
        return [column.equals(level) for level in factor.levels]
    if not factor.function:
        return [column.code]
    knots, code = np.unique(factor.states[None].get("knots", factor.range)), column.code
    if factor.function == "cc":
        first, period = literal(knots[0]), literal(knots[-1] - knots[0])
        code = f"{first} + ({code} - {first}) % {period}"
    degree = factor.settings.get("degree", 1 if factor.function == "poly" else 3)
    pieces = piecewise(
        lambda values: np.array(list(factor._basis(values).values())).T,
        knots,
        degree,
        tails=1 if factor.function in ("cr", "cc") else degree,
    )
    basis = body.store(factor.name, call("curve", code, knots=knots, pieces=pieces))
    return [f"{basis.code}[{place}]" for place in range(len(factor.labels or ()))]


def _arithmetic(node: Any, columns: list[Column], factor: Factor) -> str:
    """Written afresh from the checked tree, so that no text of the formula becomes code."""

    def of(part: ast.expr) -> str:
        return _arithmetic(part, columns, factor)

    match node:
        case ast.Name(name):  # a gap's filling is a plain float, which raises where numpy does not
            return f"np.float64({columns[factor.places[name.strip('`')]].code})"
        case ast.Constant():
            return literal(float(node.value))  # type: ignore[arg-type]
        case ast.UnaryOp(op, operand):
            return f"({_SIGNS[type(op)]}{of(operand)})"
        case ast.BinOp(left, op, right):
            return f"({of(left)} {_SIGNS[type(op)]} {of(right)})"
        case ast.Compare(left, [op], [right]):
            return f"np.float64({of(left)} {_SIGNS[type(op)]} {of(right)})"
    inner = of(node.args[0])
    if node.func.id in ELEMENTWISE:
        return inner if node.func.id == "I" else f"np.{ELEMENTWISE[node.func.id].__name__}({inner})"
    centre, scale = factor.states[node]["center"], factor.states[node]["scale"]
    return f"(({inner} - {literal(centre)}) / {literal(1 if scale is None else scale)})"


_SIGNS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"},
    **{ast.USub: "-", ast.UAdd: "+", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    **{ast.Eq: "==", ast.NotEq: "!="},
}
