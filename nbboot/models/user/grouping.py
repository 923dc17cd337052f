"""Bring the groups of a fit's rows to the splitters inside an estimator."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from nbboot.errors import InputError
from nbboot.models.user.parts import attributes, children, is_standard, parts, steps_of


class GroupedSplitter:
    """A splitter that knows its groups, for the many estimators whose `fit` does not take them."""

    def __init__(self, splitter: Any, groups: np.ndarray) -> None:
        self.splitter, self.groups = splitter, groups

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Any]:
        yield from self.splitter.split(X, y, self.groups)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return int(self.splitter.get_n_splits(X, y, self.groups))


@dataclass(frozen=True)
class Grouping:
    """How an estimator gets the groups.

    keyword: the argument of `fit` that takes them, if one does
    routed:  a splitter sees only some of the rows, so scikit-learn must route the groups to it
    """

    keyword: str | None
    routed: bool = False

    @classmethod
    def of(cls, estimator: Any, has_groups: bool) -> "Grouping | None":
        """None where the estimator has no use for groups."""
        splitters = [part for part in parts(estimator) if _needs_groups(part)]
        keyword, required = _own_keyword(estimator)
        if not has_groups and (splitters or required):
            wanting = type(splitters[0]).__name__ if splitters else "fit method"
            raise InputError(
                f"The {wanting} of {type(estimator).__name__} needs groups, and this run has none. "
                "Pass groups=, naming the column that tells which rows belong together."
            )
        if has_groups and keyword:
            return cls(keyword)
        if not splitters:
            return None
        return cls("groups", routed=True) if _is_nested(estimator) else cls(None)

    def fit(
        self,
        estimator: Any,
        table: Any,
        target: np.ndarray,
        groups: np.ndarray,
        params: dict[str, Any],
    ) -> None:
        from sklearn import config_context

        if self.keyword is not None:
            with config_context(enable_metadata_routing=self.routed or None):
                estimator.fit(table, target, **{self.keyword: groups}, **params)
            return
        for part in parts(estimator):
            for name, value in list(attributes(part).items()):
                if _needs_groups(value):
                    setattr(part, name, GroupedSplitter(value, groups))
        estimator.fit(table, target, **params)


def _needs_groups(part: Any) -> bool:
    if not hasattr(part, "get_n_splits") or isinstance(part, GroupedSplitter):
        return False
    bases = [kind.__name__ for kind in type(part).__mro__]
    return "GroupsConsumerMixin" in bases or "Group" in bases[0]


def _own_keyword(estimator: Any) -> tuple[str | None, bool]:
    """The name under which the user's own `fit` takes groups, and whether it cannot do without."""
    if steps := steps_of(estimator):
        keyword, required = _own_keyword(steps[-1][-1])
        return keyword and f"{steps[-1][0]}__{keyword}", required
    if is_standard(estimator) or not inspect.ismethod(getattr(estimator, "fit", None)):
        return None, False
    taken = inspect.signature(estimator.fit).parameters.get("groups")
    return (None, False) if taken is None else ("groups", taken.default is taken.empty)


def _is_nested(estimator: Any) -> bool:
    """Whether a group splitter lies within an estimator that is itself fitted to folds."""
    return any(
        _needs_groups(inner)
        for part in parts(estimator)
        if "cv" in attributes(part)
        for child in children(part)
        for inner in parts(child)[1:]
    )
