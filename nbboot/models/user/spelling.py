"""Text for the user's objects that is the same in every process."""

import ast
import re
from collections import Counter
from typing import Any

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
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
