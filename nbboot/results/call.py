"""Record, in its result, the Python call that repeats an analysis."""

import ast
import inspect
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext
from dataclasses import fields, is_dataclass
from functools import wraps
from numbers import Number
from typing import Any, ParamSpec, TypeVar

import numpy as np
import xarray as xr

from nbboot.relay import off_the_page
from nbboot.results import schema
from nbboot.words import language as languages

Arguments = ParamSpec("Arguments")
Found = TypeVar("Found", bound=xr.Dataset | xr.DataTree)

# These change no figure; `rng` is replaced by the seed that was used.
_UNRECORDED = ("rng", "n_jobs", "progress", "checkpoint")
# Only these are written out when they hold several values. Any other may be rows of the table.
_NOT_DATA = (
    *("inputs", "exclude", "categories", "reference", "order", "metric", "costs"),
    *("prior", "domain", "models", "population"),
)
_MODELS = ("model", "models")
# Quoted text is matched first, so that it stays as it is.
_NAMED = re.compile(
    r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|"""
    r"<(?:function |ufunc '|class ')(?:[\w.<>]*\.)?(?P<name>\w+)(?:'| at 0x\w+)>"
)


def recorded(analysis: Callable[Arguments, Found]) -> Callable[Arguments, Found]:
    """Keep the call as the setting `call`. Data and functions appear as their parameter's name."""
    signature = inspect.signature(analysis)

    @wraps(analysis)
    def run(*values: Arguments.args, **named: Arguments.kwargs) -> Found:
        language: Any = named.get("language")
        if language is not None:
            languages.named(language)  # an unknown one is refused before any fit
        # Errors and what a result stores are English, also where the caller speaks another.
        with off_the_page(), languages.speaking("en") if languages.chosen() else nullcontext():
            ds = analysis(*values, **named)
        given = signature.bind(*values, **named).arguments
        settings = schema.settings_of(schema.holders(ds)[0])
        targets = settings.get("targets") or ()
        written = [
            _argument(signature.parameters[name], value, targets)
            for name, value in given.items()
            if name not in _UNRECORDED
        ]
        written.append(f"rng={settings['seed']}")
        call = f"nbboot.{analysis.__name__}({', '.join(filter(None, written))})"
        schema.add_settings(ds, call=call, **({"language": language} if language else {}))
        return ds

    return run


def _argument(parameter: inspect.Parameter, value: Any, targets: Collection[str]) -> str:
    """Empty for a default. The names of several `targets` are no data, nor is a dict by them."""
    is_by_target = (
        isinstance(value, Mapping | list | tuple)
        and 0 < len(value) <= len(targets)
        and all(str(name) in targets for name in value)
    )
    text = (_container if is_by_target else _source)(parameter.name, value) or parameter.name
    if parameter.default is parameter.empty and parameter.kind != parameter.KEYWORD_ONLY:
        return text
    return "" if text == repr(parameter.default) else f"{parameter.name}={text}"


def _source(name: str, value: Any) -> str | None:
    """The expression for `value`, or None where it has none or must not be shown."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | Number):
        return repr(value)
    if type(value).__module__.startswith("nbboot."):
        # A family's estimator has no public name.
        return None if hasattr(value, "get_params") else as_code(_own_object(value))
    if name in _NOT_DATA and isinstance(value, Mapping | list | tuple):
        return _container(name, value)
    if name in _MODELS and hasattr(value, "get_params"):
        return as_code(" ".join(repr(value).split()))
    return None


def as_code(text: str) -> str | None:
    """Functions and classes go by name. None if it is still no Python, or is cut short by "..."."""
    text = _NAMED.sub(lambda found: found["name"] or found[0], text)
    try:
        nodes = ast.walk(ast.parse(text, mode="eval"))
    except SyntaxError:
        return None
    is_cut = any(isinstance(node, ast.Constant) and node.value is ... for node in nodes)
    return None if is_cut else text


def _own_object(value: Any) -> str:
    text = repr(value)
    for part in fields(value) if is_dataclass(value) else ():
        inner = getattr(value, part.name)
        if type(inner).__module__.startswith("nbboot."):
            text = text.replace(f"={inner!r}", f"={_own_object(inner)}")
    return f"nbboot.{text}"


def _container(name: str, value: Mapping[Any, Any] | list[Any] | tuple[Any, ...]) -> str | None:
    pairs = value.items() if isinstance(value, Mapping) else [(None, item) for item in value]
    sources = [(_source(name, key), _source(name, item)) for key, item in pairs]
    if not all(key and item for key, item in sources):
        return None
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{key}: {item}' for key, item in sources)}}}"
    return f"[{', '.join(str(item) for _, item in sources)}]"
