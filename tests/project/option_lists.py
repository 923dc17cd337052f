"""The notebooks' parameters and the manual's tables of options, written from the declarations.

python -m tests.project.option_lists
"""

import inspect
import json
import re
from pathlib import Path
from textwrap import wrap

import nbboot
from nbboot.analyses.options import OF_A_MODEL, OF_A_STATISTIC
from nbboot.options.bootstrap import BootstrapRun
from nbboot.options.run import Run
from nbboot.options.validation import ValidationRun

ROOT = Path(__file__).parents[2]
EXAMPLE = {"table": "demo:sine", "target": "y", "column": "y"}
ON_A_TABLE = ("validate", "select", "decompose", "compare")


def notebook(kind):
    content = json.loads((ROOT / "notebooks" / kind.notebook_name).read_text(encoding="utf-8"))
    lines = []
    for name, default in kind().parameters().items():
        value = repr(EXAMPLE.get(name, default)).replace("'", '"')
        comment = wrap(kind.options()[name].summary, 96)
        lines += [*(f"# {line}" for line in comment), f"{name} = {value}"]
    (cell,) = [
        cell for cell in content["cells"] if "parameters" in cell["metadata"].get("tags", ())
    ]
    cell["source"] = "\n".join(lines).splitlines(keepends=True)
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def table(heads, rows):
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in [heads, *rows]]
    lines = [f"| {line} |".replace("  ", " ") for line in lines]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]]) + "\n"


def parameters(analysis):
    return inspect.signature(getattr(nbboot, analysis)).parameters


def flags(kind):
    return {
        flag.name: f"`{', '.join(flag.opts)} {kind.options()[flag.name].metavar or ''}".strip()
        + "`"
        for flag in kind.flags()
    }


def spellings(parameter, kind):
    """The argument with its default, and its flag if the command has one."""
    default = "" if parameter.default in (None, parameter.empty) else f"={parameter.default!r}"
    argument = f"`{parameter.name}{default}`".replace("'", '"')
    return ", ".join(filter(None, [argument, flags(kind).get(parameter.name)]))


def model_table():
    rows = []
    for name, parameter in parameters("validate").items():
        takers = [f"`{analysis}`" for analysis in ON_A_TABLE if name in parameters(analysis)]
        who = "all" if len(takers) == len(ON_A_TABLE) else ", ".join(takers)
        if name != "model":
            rows.append([spellings(parameter, ValidationRun), who, OF_A_MODEL[name][1]])
    return table(["Option", "Taken by", "Meaning"], rows)


def statistic_table():
    rows = [
        [spellings(parameter, BootstrapRun), OF_A_STATISTIC[name][1]]
        for name, parameter in parameters("bootstrap").items()
        if OF_A_STATISTIC.get(name) not in (None, OF_A_MODEL.get(name))
    ]
    return table(["Option", "Meaning"], rows)


def flag_table(kind, without):
    rows = []
    for name, flag in flags(kind).items():
        about = kind.options()[name]
        plain = about.default in (None, ()) or about.default is False
        default = "" if plain else f" The default is `{about.default}`."
        if name not in {"table", *without}:
            rows.append([flag, about.summary + default])
    return table(["Flag", "Meaning"], rows)


def page(name, tables):
    """Each of `tables` replaces the first one under its heading."""
    text = (ROOT / "docs" / name).read_text(encoding="utf-8")
    for heading, rows in tables.items():
        found = re.search(rf"^{re.escape(heading)}\n(?:.*\n)*?((?:\|.*\n)+)", text, re.M)
        text = text[: found.start(1)] + rows + text[found.end(1) :]
    return text


def files():
    shared = set(parameters("validate")) - {"model"}
    tables = {
        "## Analyses of a model": model_table(),
        "## The bootstrap": statistic_table(),
        "### `report`": flag_table(ValidationRun, {*Run.options(), *shared}),
        "### `bootstrap`": flag_table(BootstrapRun, {*Run.options(), *OF_A_STATISTIC}),
        "### Both": flag_table(Run, shared),
    }
    return {
        "docs/options.md": page("options.md", tables),
        **{
            f"notebooks/{kind.notebook_name}": notebook(kind)
            for kind in (ValidationRun, BootstrapRun)
        },
    }


if __name__ == "__main__":
    for name, text in files().items():
        (ROOT / name).write_text(text, encoding="utf-8")
