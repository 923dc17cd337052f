"""What an estimator is and is made of, and text for it that is the same in every process."""

import ast
import hashlib
import inspect
import re
from collections import Counter
from collections.abc import Iterator
from numbers import Integral, Real
from types import CodeType, FunctionType
from typing import Any

import numpy as np

_PLAIN = (type(None), bool, int, float, str)
# From this many trees on, one fit costs about as much as a hundred linear ones.
MANY_TREES = 100
# What the libraries call the number of trees. Where several are set, the earliest here counts.
_TREE_COUNTS = ("iterations", "num_iterations", "num_boost_round", "num_trees", "n_estimators")
# Options that hold out some of the rows when they are set.
_INNER_SPLITS = ("eval_fraction", "validation_split")

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# Their code changes with their versions, and is not what a user edits.
_LIBRARIES = ("sklearn.", "torch.", "nbboot.")
_ADDRESS = r" at 0x[0-9a-fA-F]+"
# A function's or a class's module depends on whether its file is run or imported.
_VARYING = re.compile(
    rf"<function (?:[\w.<>]*\.)?(?P<function>[\w<>]+){_ADDRESS}>"
    r"|<class '(?:[\w.<>]*\.)?(?P<kind>\w+)'>"
    rf"|<(?:[\w.<>]*\.)?(?P<object>\w+) object{_ADDRESS}>"
    rf"|(?P<address>{_ADDRESS})"
    rf"|(?P<set>\{{(?:{_QUOTED}|[^{{}}:<'\"])*\}})"
    rf"|{_QUOTED}"
)


def attributes(part: Any) -> dict[str, Any]:
    """Its own attributes; `getattr` would also find those of an estimator that it stands for."""
    return getattr(part, "__dict__", {})


def options_of(part: Any) -> dict[str, Any]:
    """Its attributes, with the parameters that it keeps elsewhere, as CatBoost does."""
    try:
        return attributes(part) | dict(part.get_params(deep=False))
    except Exception:  # it need not follow scikit-learn
        return attributes(part)


def constructor_names(part: Any) -> list[str]:
    """The arguments that its class takes by name."""
    if not inspect.isfunction(constructor := type(part).__init__):
        return []
    taken = list(inspect.signature(constructor).parameters.values())[1:]
    return [item.name for item in taken if item.kind not in (item.VAR_POSITIONAL, item.VAR_KEYWORD)]


def contents(value: Any) -> Iterator[Any]:
    """The objects in a value, however deep in lists and dicts. Numbers and text are left out."""
    if isinstance(value, dict):
        value = list(value.values())
    elif isinstance(value, np.ndarray):
        value = value.ravel().tolist() if value.dtype == object else []
    if isinstance(value, list | tuple | set | frozenset):
        for item in value:
            if type(item) not in _PLAIN:
                yield from contents(item)
    elif not isinstance(value, type):
        yield value


def children(part: Any) -> list[Any]:
    """The estimators, splitters and PyTorch modules that it holds itself."""
    marks = ("fit", "predict", "get_n_splits", "named_parameters")
    held = [value for value in attributes(part).values() if type(value) not in _PLAIN]
    if not held:
        return held
    return [item for item in contents(held) if any(hasattr(item, mark) for mark in marks)]


def parts(estimator: Any, *, into_frozen: bool = False) -> list[Any]:
    """The estimator and its children at any depth."""
    found, seen = [estimator], {id(estimator)}
    for part in found:
        if hasattr(part, "named_parameters") or (not into_frozen and is_own_clone(part)):
            continue
        for child in children(part):
            if id(child) not in seen:
                seen.add(id(child))
                found.append(child)
    return found


def steps_of(estimator: Any) -> list[Any]:
    """A pipeline's (name, step) pairs; empty for anything else."""
    steps = attributes(estimator).get("steps")
    return steps if isinstance(steps, list) and steps and isinstance(steps[-1], tuple) else []


def last_step(estimator: Any) -> Any:
    while steps := steps_of(estimator):
        estimator = steps[-1][-1]
    return estimator


def library(part: Any) -> str:
    """The package that defines its class."""
    return type(part).__module__.partition(".")[0]


def comes_from(part: Any, *libraries: str) -> bool:
    """Whether its class, or one that this derives from, belongs to one of the libraries."""
    return any(kind.__module__.partition(".")[0] in libraries for kind in type(part).__mro__)


def is_standard(part: Any) -> bool:
    """Whether it surely keeps to scikit-learn's rules on clones, labels and `random_state`."""
    return library(part) in ("sklearn", "xgboost", "lightgbm", "sksurv", "nbboot")


def is_network(part: Any) -> bool:
    return comes_from(part, "torch", "skorch", "keras")


def clones_itself(part: Any) -> bool:
    """Whether it has taken over from scikit-learn the making of its clones."""
    method = getattr(type(part), "__sklearn_clone__", None)
    return method is not None and getattr(method, "__module__", "") != "sklearn.base"


def is_own_clone(part: Any) -> bool:
    return clones_itself(part) and part.__sklearn_clone__() is part


def looks_fitted(part: Any) -> bool:
    return any(name.endswith("_") and not name.startswith("_") for name in attributes(part))


def kind_of(estimator: Any) -> str | None:
    """scikit-learn's "classifier" or "regressor", or "survival", where it says or shows which."""
    for part in deciders(estimator):
        has_curves = hasattr(type(part), "predict_survival_function")
        if hasattr(type(part), "predict") and (has_curves or comes_from(part, "sksurv")):
            return "survival"
    if hasattr(estimator, "__sklearn_tags__"):
        try:
            if declared := estimator.__sklearn_tags__().estimator_type:
                is_open = declared == "regressor" and any(map(_awaits_target, parts(estimator)))
                return None if is_open else str(declared)
        except AttributeError:  # a mixin without BaseEstimator, or a pipeline that ends in one
            pass
    if (declared := getattr(estimator, "_estimator_type", None)) in ("classifier", "regressor"):
        return str(declared)
    # Every skorch network has predict_proba, whatever it predicts.
    shows = hasattr(estimator, "predict_proba") and not comes_from(last_step(estimator), "skorch")
    return "classifier" if shows else None


def _awaits_target(part: Any) -> bool:
    """A family's estimator may call itself a regressor only until it has seen a target."""
    return getattr(type(part), "follows_target", False) and not looks_fitted(part)


def deciders(estimator: Any) -> list[Any]:
    """The parts whose predictions it passes on: a pipeline's last step, and a search's models."""
    last = last_step(estimator)
    if not _derives_from(last, "SearchCV"):
        return [last]
    return [last, *(found for child in children(last) for found in deciders(child))]


def has_threshold(part: Any) -> bool:
    return _derives_from(part, "ThresholdClassifier")


def _derives_from(part: Any, ending: str) -> bool:
    return any(kind.__name__.endswith(ending) for kind in type(part).__mro__)


def is_default_stack(part: Any) -> bool:
    return attributes(part).get("final_estimator", "") is None and comes_from(part, "sklearn")


def common_output(estimators: list[Any]) -> str:
    """The richest kind of class prediction that all of them give. They must be spare copies."""
    for stack in (part for each in estimators for part in parts(each) if is_default_stack(part)):
        from sklearn.linear_model import LogisticRegression

        stack.final_estimator = LogisticRegression()  # as in `fit`; only then do its methods show
    # Such a classifier's probabilities are those of the model inside, not what it decides.
    if any(has_threshold(part) for estimator in estimators for part in deciders(estimator)):
        return "label"
    for output, method in (("probability", "predict_proba"), ("score", "decision_function")):
        if all(hasattr(estimator, method) for estimator in estimators):
            return output
    return "label"


def splits_inside(part: Any, rows: int) -> bool:
    given = options_of(part)
    # Gradient boosting has no switch, and stops early whenever it is given a patience.
    stops = given.get("early_stopping", given.get("n_iter_no_change") is not None)
    if isinstance(stops, str):  # "auto", in histogram boosting
        stops = rows > 10_000
    named = given | (given["fit_kwargs"] if isinstance(given.get("fit_kwargs"), dict) else {})
    return (
        "cv" in given
        or hasattr(part, "get_n_splits")
        or given.get("probability") is True  # an SVC calibrates itself by cross-validation
        or (stops is True and given.get("validation_fraction", 0) is not None)
        or (given.get("train_split") is not None and bool(given.get("callbacks")))
        or any(isinstance(named.get(name), Real) and named[name] for name in _INNER_SPLITS)
    )


def is_dear(part: Any) -> bool:
    """Whether it is a neural network or an ensemble of many trees."""
    given = options_of(part)
    if "max_bins" in given and "max_iter" in given:
        given = {"n_estimators": given["max_iter"]}
    if "n_estimators" not in (*given, *constructor_names(part)):
        return is_network(part)
    counts = [given[name] for name in _TREE_COUNTS if isinstance(given.get(name), Integral)]
    return not counts or counts[0] >= MANY_TREES  # a library's own default is never fewer


def stable_text(text: str) -> str:
    """A repr without addresses and modules, and with its sets in order. Quoted text stays."""
    return _VARYING.sub(_stable, text)


def _stable(found: re.Match[str]) -> str:
    if found["set"]:
        try:
            return f"{{{', '.join(sorted(map(repr, ast.literal_eval(found['set']))))}}}"
        except (SyntaxError, ValueError, TypeError):
            return found[0]
    if found["object"]:
        return f"{found['object']}()"
    return "" if found["address"] else found["function"] or found["kind"] or found[0]


def stable_labels(values: list[Any]) -> list[str]:
    """Values that only their addresses told apart, such as lambdas, are numbered."""
    texts = [value if isinstance(value, str) else stable_text(str(value)) for value in values]
    counts = Counter(texts)
    return [text if counts[text] == 1 else f"{text} #{n}" for n, text in enumerate(texts, 1)]


def outline(objects: list[Any]) -> str:
    """A digest of how they are written: their reprs, and the user's settings and code in them."""
    found: list[Any] = []
    for item in objects:
        held = list(attributes(item).values())
        found += [item, *filter(None, map(_words, (type(item), *held)))]
        if not is_standard(item):
            found += [value for value in held if isinstance(value, int | float | str | tuple)]
    return hashlib.sha256(stable_text(repr(found)).encode()).hexdigest()[:16]


def _words(value: Any) -> list[Any]:
    """The names and constants in a class or function, which comments and layout do not change."""
    if isinstance(value, CodeType):
        return [value.co_names, *(_words(constant) or constant for constant in value.co_consts)]
    if not isinstance(value, type | FunctionType) or str(value.__module__).startswith(_LIBRARIES):
        return []
    members = vars(value).values() if isinstance(value, type) else [value]
    return [_words(member.__code__) for member in members if isinstance(member, FunctionType)]
