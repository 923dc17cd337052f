"""An estimator over the values of its parameters."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from importlib import import_module
from itertools import islice, product
from numbers import Real
from typing import Any

import numpy as np

from nbboot.checks import limits
from nbboot.data.sample import Sample
from nbboot.errors import InputError, suggest
from nbboot.models.user.adapter import Single, written
from nbboot.models.user.maker import Maker
from nbboot.models.user.parts import (
    attributes,
    comes_from,
    common_output,
    constructor_names,
    kind_of,
    stable_labels,
    stable_text,
)

# A value that takes more characters than this would crowd a chart's axis.
LONGEST_VALUE = 24


class Sweep(Single):
    """An estimator or pipeline over the values of one parameter, or over a grid of several.

    The error that `validate` reports pays for choosing among the levels.

    Parameters
    ----------
    estimator : estimator or callable
        An object with `fit` and `predict`, or a function of no arguments that makes a fresh one.
    param : str or dict
        The name of a parameter as `set_params` takes it, such as ``"svr__C"``. Or a dict from
        several such names to their values: each combination is then a level, labelled as in
        ``"C=1, gamma=0.1"``. A grid in which more than one parameter varies has no order of
        complexity.
    values : iterable, optional
        The values of the one parameter, simplest first. They are the levels, as text unless all
        are numbers. Leave it out with a dict. There may be at most 200 levels.

    See Also
    --------
    Candidates : Different models as the levels of one family.

    Examples
    --------
    >>> import nbboot
    >>> from sklearn.svm import SVR
    >>> nbboot.Sweep(SVR(), "C", [1, 10]).estimator(10)
    SVR(C=10)
    >>> grid = nbboot.Sweep(SVR(), {"C": [1, 10], "gamma": [0.1, 1]})
    >>> grid.levels
    ('C=1, gamma=0.1', 'C=1, gamma=1', 'C=10, gamma=0.1', 'C=10, gamma=1')
    >>> grid.estimator("C=10, gamma=0.1")
    SVR(C=10, gamma=0.1)
    """

    def __init__(
        self,
        estimator: Any,
        param: str | Mapping[str, Iterable[Any]],
        values: Iterable[Any] | None = None,
    ) -> None:
        super().__init__(estimator)
        self.is_grid = isinstance(param, Mapping)
        self.values = self._checked_values(param, values)
        names, lists = list(self.values), list(self.values.values())
        self.settings = [dict(zip(names, each, strict=True)) for each in product(*lists)]
        self.varying = [name for name in names if len(self.values[name]) > 1] or names
        self.ordered = len(self.varying) == 1 or len(self.settings) == 1
        self.level_name = "setting" if self.is_grid else names[0]
        self.levels = self._labels() if self.is_grid else _levels(lists[0])
        made = [self.maker.with_settings(settings).checked() for settings in self.settings]
        self._kind = self._kind or kind_of(made[0])
        self.output = common_output(made)

    def _checked_values(self, param: Any, values: Any) -> dict[str, list[Any]]:
        if self.is_grid and values is not None:
            raise InputError("values does not go with a dict of parameters. Leave it out.")
        if not (isinstance(param, str) or (self.is_grid and param)):
            raise InputError(
                f"param={param!r} is not valid. Give the name of a parameter, or a dict from "
                "names to their values."
            )
        given = {param: values} if isinstance(param, str) else param
        estimator = self.maker.checked()
        for name in given:
            _check_name(name, estimator)
        lists = {name: _listed(name if self.is_grid else "values", given[name]) for name in given}
        if (size := math.prod(map(len, lists.values()))) > limits.MAX_LEVELS:
            raise InputError(
                f"The grid has {size:,} settings, and the limit is {limits.MAX_LEVELS} levels. "
                "Give fewer values."
            )
        return lists

    def _labels(self) -> tuple[str, ...]:
        ends = Counter(name.split("__")[-1] for name in self.varying)
        pieces = []
        for name in self.varying:
            end = name.split("__")[-1]
            short = end if ends[end] == 1 else name
            pieces.append([f"{short}={text}" for text in _short_texts(self.values[name])])
        return tuple(", ".join(each) for each in product(*pieces))

    def __repr__(self) -> str:
        [(name, values), *_] = self.values.items()
        swept = repr(self.values) if self.is_grid else f"{name!r}, {values!r}"
        return f"Sweep({super().__repr__()}, {stable_text(swept)})"

    def grid(self, sample: Sample) -> tuple[Any, ...]:
        return self.levels

    def is_limit(self, level: Any) -> bool:
        if not self.ordered:
            return True
        value = self.maker_at(level).settings[self.varying[0]]
        return not (_is_number(value) or str(value).replace(".", "", 1).isdigit())

    def maker_at(self, level: Any) -> Maker:
        wanted = level.item() if hasattr(level, "item") else level
        for name, settings in zip(self.levels, self.settings, strict=True):
            is_value = not self.is_grid and wanted is settings[self.level_name]
            if is_value or name in (wanted, str(wanted), stable_text(str(wanted))):
                return self.maker.with_settings(settings)
        raise InputError(f"level={level!r} is not in the sweep. {suggest(level, self.levels)}")


def _check_name(name: Any, estimator: Any) -> None:
    known = estimator.get_params() if hasattr(estimator, "get_params") else attributes(estimator)
    if isinstance(name, str):
        owners = {"": estimator} | {f"{key}__": value for key, value in known.items()}
        if name not in known:
            unlisted = [path + each for path, owner in owners.items() for each in _unlisted(owner)]
            known = dict.fromkeys([*known, *unlisted])
        # skorch passes on such names as module__width, and lists only those that are set.
        passed_on = tuple(
            f"{path}{prefix}__"
            for path, owner in owners.items()
            if comes_from(owner, "skorch") and hasattr(owner, "prefixes_")
            for prefix in ("module", "criterion", "optimizer", *owner.prefixes_)
        )
        if name in known or name.startswith(passed_on):
            return
    raise InputError(
        f"param={name!r} is not a parameter of {type(estimator).__name__}. {suggest(name, known)}"
    )


def _unlisted(owner: Any) -> list[str]:
    """What `set_params` takes, though `get_params` may show it only once it is set."""
    if not hasattr(owner, "set_params") or isinstance(owner, type):
        return []
    names = constructor_names(owner)
    # These two take any name, and ignore one that their core does not know.
    if comes_from(owner, "lightgbm"):
        aliases = import_module("lightgbm.basic")._ConfigAliases._get_all_param_aliases()
        names += [name for same in aliases.values() for name in same]
    if comes_from(owner, "xgboost"):
        xgboost = import_module("xgboost")
        booster = xgboost.train({"booster": "dart"}, xgboost.DMatrix(np.zeros((1, 1)), [0]), 1)
        names += re.findall(r'"(\w+)":"', booster.save_config())
    return names


def _listed(argument: str, values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{argument}={values!r} is not a list. Give the values, simplest first.")
    given = islice(values, limits.MAX_LEVELS + 1)
    listed = [value.item() if isinstance(value, np.generic) else value for value in given]
    if not 0 < len(listed) <= limits.MAX_LEVELS:
        raise InputError(f"{argument} must hold 1 to {limits.MAX_LEVELS} levels. Change the list.")
    if len(set(listed if all(map(_is_number, listed)) else map(str, listed))) < len(listed):
        raise InputError(f"{argument}={listed!r} repeats a level. Give each once.")
    return listed


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _levels(values: list[Any]) -> tuple[Any, ...]:
    return tuple(values if all(map(_is_number, values)) else stable_labels(values))


def _short_texts(values: list[Any]) -> list[str]:
    """The shortest spelling that tells the values apart."""
    for digits in (3, 6, 17):
        texts = [_short_text(value, digits) for value in values]
        if len(set(texts)) == len(texts):
            return texts
    return [f"{_short_text(value, 3)} #{place}" for place, value in enumerate(values, 1)]


def _short_text(value: Any, digits: int) -> str:
    if isinstance(value, float):
        return f"{float(f'{value:.{digits}g}'):.15g}"
    if hasattr(value, "__name__"):
        return str(value.__name__)
    text = value if isinstance(value, str) else written(value).removesuffix("()")
    if len(text) <= LONGEST_VALUE:
        return text
    return type(value).__name__ if hasattr(value, "fit") else f"{text[: LONGEST_VALUE - 3]}..."
