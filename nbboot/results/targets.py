"""The results of several targets, as one tree with a child for each."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import xarray as xr

from nbboot.errors import FitError, InputError, suggest
from nbboot.results.schema import FORMAT_VERSION, SEVERAL, Results, is_result, settings_of

# The options that may be a dict by target, and why some of them must be.
BY_TARGET = (
    *("model", "task", "event", "horizon", "exposure", "order", "positive"),
    *("threshold", "costs", "good_enough"),
)
_UNSHARED = {"event": "says how one follow-up ended", "good_enough": "is in one target's units"}


def as_tree(results: Iterable[xr.Dataset]) -> xr.DataTree:
    """A child is called as its target is, unless that name would be read as a path."""
    named = {str(settings_of(ds)["target"]): ds for ds in results}
    children: dict[str, xr.DataTree] = {}
    for target, ds in named.items():
        name = target.replace("/", "_")
        while name in ("", ".", "..", *children) or (name != target and name in named):
            name += "_"
        children[name] = xr.DataTree(ds)
    root = xr.Dataset(attrs={"nbboot_format": FORMAT_VERSION, "kind": SEVERAL})
    return xr.DataTree(root, children)


def plain(result: Results) -> Results:
    """One child of a tree as the Dataset that it holds; anything else as it is."""
    return result.to_dataset() if isinstance(result, xr.DataTree) and result.is_leaf else result


def each_result(result: Results) -> list[xr.Dataset]:
    """The result of each target, or the one result."""
    if isinstance(result := plain(result), xr.Dataset):
        return [result]
    found = [child.to_dataset() for child in result.children.values()]
    if not all(is_result(ds) and "target" in settings_of(ds) for ds in found):
        raise InputError(
            "This DataTree is not an nbboot result. Make one by giving nbboot.validate several "
            "targets, or open one with nbboot.load."
        )
    return found


def by_target(tree: xr.DataTree) -> dict[str, xr.Dataset]:
    return {str(settings_of(ds)["target"]): ds for ds in each_result(tree)}


def is_by_target(option: str, given: Any, targets: Collection[str]) -> bool:
    if option in BY_TARGET and isinstance(given, Mapping) and "false_positive" not in given:
        for name in (name for name in given if str(name) not in targets):
            raise InputError(
                f"{option} names {name!r}, which is no target. {suggest(name, targets)}"
            )
        return True
    if option in _UNSHARED and given is not None:
        raise InputError(
            f"{option} {_UNSHARED[option]}, so several targets cannot share it. Run each target "
            f"alone, or in Python give it by target: {option}={{{next(iter(targets))!r}: ...}}."
        )
    return False


def for_target(option: str, given: Mapping[Any, Any], target: str) -> Any:
    """A target that the dict does not name gets the option's default."""
    named = {str(name): value for name, value in given.items()}
    return named.get(target, "auto" if option == "task" else None)


@contextmanager
def about_target(name: str) -> Iterator[None]:
    """An error says which of several targets it is about."""
    try:
        yield
    except (InputError, FitError) as error:
        if repr(name) not in str(error):
            error.args = (f"For the target {name!r}: {error}",)
        raise
