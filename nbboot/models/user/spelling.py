"""Text for the user's objects that is the same in every process."""

import ast
import hashlib
import re
from collections import Counter
from types import CodeType, FunctionType
from typing import Any

from nbboot.models.user.parts import attributes, is_standard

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
