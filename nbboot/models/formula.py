"""A linear family on the columns that a formula makes of the inputs.

Knots, centres and categories are learnt once from the training rows' inputs, and see no target.
"""

import ast
import math
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress, product
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.arguments import find_column
from nbboot.data.formula import (
    BASES,
    ELEMENTWISE,
    OPERATORS,
    arguments,
    called,
    expand,
    read_formula,
    variables,
)
from nbboot.data.gaps import filled, with_marking
from nbboot.data.layout import Input, Layout
from nbboot.data.sample import Resamples, Sample
from nbboot.errors import FitWarning, InputError, suggest
from nbboot.models.family import Description, Family, Fits, Fitter, Smoother
from nbboot.models.filling import COPY_BYTES
from nbboot.models.fitter import Kept, Wrapper, in_blocks
from nbboot.models.user.parts import library

LINEAR = ("Linear", "Ridge", "Logistic", "Cox", "Poisson", "Ordinal")
MOST_COLUMNS = 500
# The product of an interaction's factors, and its square, stay finite.
LARGEST = 1e30


def takes_formula(family: Family) -> bool:
    return library(family) == "nbboot" and type(family).__name__ in LINEAR


def with_formula(families: Mapping[str, Family], formula: str) -> dict[str, Family]:
    """The linear ones take it, and there must be one."""
    if not any(map(takes_formula, families.values())):
        names = " or ".join(dict.fromkeys(family.name for family in families.values()))
        raise InputError(
            f"formula gives the terms of a linear model, so {names} cannot take it. Use Linear() "
            "for numbers, Logistic(0) for classes, Cox(0), Poisson(0) or Ordinal(0), or leave "
            "formula out."
        )
    return {n: Formulated(f, formula) if takes_formula(f) else f for n, f in families.items()}


class Formulated(Family):
    """It goes by the name and the `repr` of its family, since the formula is an option."""

    def __init__(self, family: Family, formula: str) -> None:
        if not takes_formula(family):
            raise InputError(f"{family!r} cannot take a formula. Use a linear family.")
        expand(read_formula(formula))
        self.family, self.formula = family, formula
        self.formula_text = formula
        vars(self).update(tasks=family.tasks, level_name=family.level_name)

    def __repr__(self) -> str:
        return repr(self.family)

    @property
    def name(self) -> str:
        return self.family.name

    def is_limit(self, level: Any) -> bool:
        return self.family.is_limit(level)

    def check(self, sample: Sample) -> None:
        self.family.check(sample)

    def design(self, sample: Sample) -> "Design":
        return Design(self.formula, filled(with_marking(sample)))

    def in_terms(self, sample: Sample) -> tuple[Family, Sample]:
        """As in a fit, the weights decide what fills a gap, and whether it has a term."""
        design = self.design(sample)
        x, terms = design(filled(with_marking(sample), sample.weights).x), design.sample
        kept = np.asarray(x.any(axis=0) | ~terms.x.any(axis=0))
        layout = replace(terms.layout, inputs=tuple(compress(terms.layout.inputs, kept)))
        return self.family, replace(terms, x=x.compress(kept, axis=1), layout=layout)

    def grid(self, sample: Sample) -> tuple[Any, ...]:
        return self.family.grid(self.design(sample).sample)

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        design = self.design(sample)
        return FormulaFitter(sample, self.family.bind(design.sample, levels), design)


class Factor:
    """A checked factor, which learns what it needs from the sample.

    `labels` name its columns, and are None for a single one. If they add up to a constant, it
    `spans_intercept`, and the first is the reference. Its settings name the first `named`.
    """

    def __init__(self, name: str, node: ast.expr, sample: Sample) -> None:
        self.name, self.function = name, called(node) if called(node) in BASES else None
        self.settings = arguments(node) if self.function else {}
        self.node: ast.expr = node.args[0] if self.function else node  # type: ignore[attr-defined]
        names = sample.layout.names
        self.places = {
            v: names.index(str(find_column("formula", v, names))) for v in variables(node)
        }
        self.states: dict[ast.expr | None, dict[str, Any]] = {}
        self.levels: np.ndarray | None = None
        self.labels: list[str] | None = None
        self.named = 0
        inputs = [sample.layout.inputs[place] for place in self.places.values()]
        category = next((item for item in inputs if item.categories is not None), None)
        if category and (self.function not in (None, "C") or not isinstance(self.node, ast.Name)):
            raise InputError(
                f"formula has {name}, but {category.name!r} holds categories, not numbers. Give "
                "that column as it is, or in C(...)."
            )
        values = self._values(sample.x)
        if (undefined := ~(np.abs(values) < LARGEST)).any():
            raise InputError(
                f"formula has {name}, which has no usable value in row "
                f"{sample.rows[undefined][0] + 1:,}. Change the term, as in log(x + 1), or leave "
                "out such rows."
            )
        self.range = values.min(), values.max()
        if category or self.function == "C":
            self._learn_levels(values, category)
        elif self.function:
            self._learn_basis(values)
        is_free = self.function in ("cr", "cc") and "constraints" not in self.settings
        self.spans_intercept = bool(
            self.levels is not None or is_free or self.settings.get("include_intercept")
        )

    def _learn_levels(self, values: np.ndarray, category: Input | None) -> None:
        codes = np.unique(values).tolist()
        if category is not None:
            found = {code: (category.categories or ())[int(code)] for code in codes}
        elif isinstance(self.node, ast.Compare):
            found = {code: bool(code) for code in codes}
        else:
            found = {code: int(code) if code.is_integer() else code for code in codes}
        first = list(self.settings.get("levels", ()))
        if self.settings.get("contrasts") is not None:
            first.insert(0, self.settings["contrasts"])
        # A label may be written as a number or as text, since a file does not say which it is.
        known = {str(label): code for code, label in found.items()}
        known |= {label: code for code, label in found.items()}
        for label in first:
            if label not in known and str(label) not in known:
                raise InputError(
                    f"formula has {self.name}, but no training row has {label!r}. "
                    + suggest(label, found.values())
                )
        order = [known[label if label in known else str(label)] for label in first]
        self.named = len(set(order))
        declared = getattr(category and category.dtype, "categories", ())
        order += [known[label] for label in declared if label in known]
        self.levels = np.array(list(dict.fromkeys(order + codes)))
        self.labels = [str(found[code]) for code in self.levels.tolist()]

    def _learn_basis(self, values: np.ndarray) -> None:
        try:
            if len(np.unique(values)) <= max(self.settings.get("degree", 1), 1):
                raise ValueError("its input has too few different values")
            columns = self._basis(values)
            if not np.isfinite(list(columns.values())).all():
                raise ValueError("its columns are not finite")
        except (ValueError, ArithmeticError) as error:
            raise InputError(
                f"formula has {self.name}, which cannot be made of these rows "
                f"({str(error).rstrip('.')}). Change its settings."
            ) from error
        self.labels = list(map(str, columns))

    def _values(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.asarray(self._evaluate(self.node, x))

    def _evaluate(self, node: Any, x: np.ndarray) -> Any:
        match node:
            case ast.Name(name):
                return x[:, self.places[name.strip("`")]]
            case ast.Constant():
                return np.full(len(x), float(node.value))  # type: ignore[arg-type]
            case ast.UnaryOp(op, operand):
                return OPERATORS[type(op)](self._evaluate(operand, x))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return OPERATORS[type(op)](self._evaluate(left, x), self._evaluate(right, x)) * 1.0
        function, values = node.func.id, self._evaluate(node.args[0], x)
        if function in ELEMENTWISE:
            return ELEMENTWISE[function](values)
        return _transform(function)(values, _state=self.states.setdefault(node, {}))

    def _basis(self, values: np.ndarray) -> dict[Any, np.ndarray]:
        # As in R, a B-spline goes on past its bounds, where formulaic's would raise.
        settings = {"extrapolation": "extend"} if self.function == "bs" else {}
        state = self.states.setdefault(None, {})
        with np.errstate(all="ignore"):
            found = _transform(self.function)(values, **settings | self.settings, _state=state)
        if self.function != "poly":
            return dict(found)
        return dict(enumerate(np.asarray(found).T, start=not self.settings.get("raw")))

    def is_undefined(self, x: np.ndarray) -> bool:
        return not np.isfinite(self._values(x)).all()

    def columns(self, x: np.ndarray) -> np.ndarray:
        """(column, row) from (row, input). What has no value, as log(0), gets an extreme."""
        low, high = self.range
        values = np.nan_to_num(self._values(x), nan=low, neginf=low, posinf=high)
        if self.levels is not None:
            return np.asarray(values == self.levels[:, None], dtype=float)
        return np.array(list(self._basis(values).values())) if self.function else values[None]

    def names(self, reduced: bool) -> list[str]:
        if self.labels is None or (
            reduced and self.labels == ["False", "True"] and not self.function
        ):
            return [self.name]
        mark = "T." if reduced and self.levels is not None else ""
        return [f"{self.name}[{mark}{label}]" for label in self.labels[reduced:]]


def _transform(name: Any) -> Any:
    from formulaic.transforms import TRANSFORMS

    return TRANSFORMS[name]


# Some columns of the design: each factor, and whether it goes without its reference.
Block = list[tuple[Factor, bool]]


class Design:
    """The formula's columns, for inputs without gaps. `sample` has them as its inputs.

    Last come the markers of gaps, which the family would have without a formula too.
    """

    def __init__(self, text: str, sample: Sample) -> None:
        formula = read_formula(text)
        self.factors = [Factor(name, node, sample) for name, node in formula.factors.items()]
        self.blocks = _blocks(expand(formula), self.factors)
        sizes = [math.prod(len(f.names(reduced)) for f, reduced in b) for b in self.blocks]
        if not 0 < sum(sizes) <= MOST_COLUMNS:
            raise InputError(
                f"formula makes {sum(sizes):,} columns of these rows, and 1 to {MOST_COLUMNS} "
                "are allowed. Change its terms, or merge rare categories."
            )
        names = [
            ":".join(reversed(parts))
            for block in self.blocks
            for parts in product(*(f.names(reduced) for f, reduced in reversed(block)))
        ]
        raw = sample.layout.names
        used = [{place for f, _ in block for place in f.places.values()} for block in self.blocks]
        marks = {f"{raw[place]} is empty": place for place in set().union(*used)}
        self.markers = [
            place
            for place, item in enumerate(sample.layout.inputs)
            if item.marks_gaps and raw[place].rstrip("'") in marks
        ]
        # For each column, the places of the inputs that it is made of.
        self.sources = [
            places for places, size in zip(used, sizes, strict=True) for _ in range(size)
        ]
        self.sources += [{marks[raw[place].rstrip("'")]} for place in self.markers]
        inputs: dict[str, Input] = {}
        for name in names + [raw[place] for place in self.markers]:
            while name in inputs:
                name += "'"
            inputs[name] = Input(name, np.dtype(float))
        self.x = sample.x
        self.sample = replace(sample, x=self(sample.x), layout=Layout(tuple(inputs.values()), True))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """(..., column) from (..., input)."""
        rows = x.reshape(-1, x.shape[-1])
        own = {factor: factor.columns(rows) for factor in self.factors}
        parts = [reduce(_products, (own[f][reduced:] for f, reduced in b)) for b in self.blocks]
        wide = np.concatenate([*parts, rows.T[self.markers]]).T
        return np.ascontiguousarray(wide).reshape(*x.shape[:-1], wide.shape[1])

    def baselines(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each block, the cells that terms are set against, and the columns which that affects.

        A cell is a combination of categories with a reference among them. Other rows have -1.
        """
        for block in self.blocks:
            codes = []
            for factor, _ in block:
                columns = factor.columns(self.x)
                if factor.levels is not None:
                    codes.append(columns.argmax(axis=0))
                elif len(np.unique(columns[0])) == 2:
                    codes.append((columns[0] > columns[0].min()) * 1)
            if codes:
                cells = np.unique(codes, axis=1, return_inverse=True)[1].ravel()
                own = {place for factor, _ in block for place in factor.places.values()}
                shares = [not own.isdisjoint(places) for places in self.sources]
                yield np.where(np.all(codes, axis=0), -1, cells), np.array(shares)


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(second[:, None] * first).reshape(len(first) * len(second), first.shape[1])


def _blocks(terms: Any, factors: list[Factor]) -> list[Block]:
    """formulaic decides where a reference is left out, on a stand-in table of two rows."""
    by_key = {f"f{place}": factor for place, factor in enumerate(factors)}
    table = {
        key: pd.Categorical(["a", "b"]) if factor.spans_intercept else [0.0, 1.0]
        for key, factor in by_key.items()
    }
    structure = terms.get_model_matrix(pd.DataFrame(table), context={}).model_spec.structure
    return [
        [(by_key[one.factor.expr], one.reduced) for one in scoped.factors]
        for term in structure
        for scoped in term.scoped_terms
        if scoped.factors
    ]


class FormulaFitter(Wrapper):
    """Makes the design's columns for `inner`, which is bound to `design.sample`."""

    def __init__(self, sample: Sample, inner: Fitter, design: Design) -> None:
        super().__init__(sample, inner)
        self.design = design

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        if resamples.x is None and at.ndim == 2:
            return self._refit_block(resamples, at)
        size = 32 * (len(self.sample) + at.shape[-2]) * self.inner.sample.x.shape[1]
        return in_blocks(self._refit_block, resamples, at, size, COPY_BYTES)

    def _refit_block(self, resamples: Resamples, at: np.ndarray) -> Fits:
        return self.inner.refit(self._in_columns(resamples), self.design(at))

    def _in_columns(self, resamples: Resamples) -> Resamples:
        return resamples if resamples.x is None else replace(resamples, x=self.design(resamples.x))

    def keep(self, resamples: Resamples) -> Kept:
        return _Designed(self.inner.keep(self._in_columns(resamples)), self.design)

    def smoother(self) -> Smoother | None:
        return self.inner.smoother()

    def describe(self, seed: int) -> Description:
        return self.inner.describe(seed)


@dataclass(frozen=True, eq=False)
class _Designed:
    inner: Kept
    design: Design

    def __call__(self, at: np.ndarray) -> np.ndarray:
        for factor in self.design.factors:
            if factor.is_undefined(at.reshape(-1, at.shape[-1])):
                warnings.warn(
                    f"The formula's term {factor.name} has no value in some of these rows, so "
                    "they are predicted at the end of its range in the training rows.",
                    FitWarning,
                    stacklevel=2,
                )
        return self.inner(self.design(at))
