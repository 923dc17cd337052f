"""Formats 1 and 2 hold a model only as its `repr`. That text is parsed here, and never run."""

import ast
from contextlib import suppress
from typing import Any

from nbboot.models.specs import OWN, spec_of
from nbboot.present.result import Result

# The families of those releases, each with the name of the argument that came without one.
FIRST_ARGUMENTS = {
    "Auto": "kinds",
    "Constant": "value",
    "Linear": "",
    "Logistic": "alphas",
    "Neighbors": "ks",
    "Network": "hidden",
    "Polynomial": "degrees",
    "Ridge": "alphas",
    "Spline": "dfs",
}
# Every kind of `Auto` then learnt from at most this many rows.
AUTO_ROWS = 10_000
_UNREADABLE = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


def stored_spec(result: Result) -> Any:
    settings = result.settings
    if result.ds.attrs["nbboot_format"] >= 3:
        return settings["spec"]
    written, rows, param = str(settings["model"]), result.training_rows, settings["level_name"]
    with suppress(*_UNREADABLE):
        if written.startswith("Sweep("):  # the user's estimator need not read as Python
            estimator, _, values = written.removeprefix("Sweep(").rpartition(f", {param!r}, ")
            swept = {"param": param, "values": _literal(values.removesuffix(")"))}
            return _model("Sweep", estimator=_read(estimator, rows), **swept)
        # A user's own family may have any name.
        is_ours = settings.get("built_in") is not False or written.startswith("Candidates(")
        return _read(f"nbboot.{written}" if is_ours else written, rows)
    return OWN


def _read(text: str, rows: int) -> Any:
    with suppress(*_UNREADABLE):
        return _spec(ast.parse(text, mode="eval").body, rows)
    return OWN


def _spec(call: ast.expr, rows: int) -> Any:
    if not isinstance(call, ast.Call):
        return OWN
    ours, _, name = ast.unparse(call.func).rpartition(".")
    named = {str(item.arg): _literal(item.value) for item in call.keywords}
    match call.args:
        case [ast.Dict(names, members)] if name == "Candidates":
            pairs = zip(names, members, strict=True)
            return _model(name, models={"dict": [[_literal(n), _spec(m, rows)] for n, m in pairs]})
        case [] | [_] if ours and name in FIRST_ARGUMENTS:
            if call.args:
                named[FIRST_ARGUMENTS[name]] = _literal(call.args[0])
            capped = {"max_rows": AUTO_ROWS} if name == "Auto" and rows > AUTO_ROWS else {}
            return _model(name, **named, **capped)
    return _model(name, **named) if name in ("ForestRegressor", "ForestClassifier") else OWN


def _model(name: str, /, **arguments: Any) -> dict[str, Any]:
    return {"model": name, "arguments": arguments}


def _literal(source: Any) -> Any:
    return spec_of(ast.literal_eval(source))
