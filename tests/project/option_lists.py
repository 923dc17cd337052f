"""The notebooks' parameters and the manual's tables of options, written from the declarations.

python -m tests.project.option_lists
"""

import inspect
import json
import re
from pathlib import Path
from textwrap import wrap

import nbboot
from nbboot.analyses.options import OF_A_MODEL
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


def shown(default):
    return "" if default in (None, ()) or default is False else f"`{default}`"


def flag_table(kind, without=()):
    rows = []
    for flag in kind.flags():
        about = kind.options()[flag.name]
        if flag.name not in {"table", *without}:
            written = f"`{', '.join(flag.opts)} {about.metavar or ''}".strip() + "`"
            rows.append([written, shown(about.default), about.summary])
    return table(["Option", "Default", "Meaning"], rows)


def parameter_table():
    signatures = {name: inspect.signature(getattr(nbboot, name)).parameters for name in ON_A_TABLE}
    rows = []
    for name, parameter in signatures["validate"].items():
        takers = [f"`{analysis}`" for analysis in ON_A_TABLE if name in signatures[analysis]]
        takes, meaning = OF_A_MODEL[name]
        default = "" if parameter.default in (None, parameter.empty) else f"={parameter.default!r}"
        who = "all" if len(takers) == len(ON_A_TABLE) else ", ".join(takers)
        if name != "model":
            rows.append([f"`{name}{default}`".replace("'", '"'), who, takes, meaning])
    return table(["Argument", "Taken by", "Type", "Meaning"], rows)


def page(name, tables):
    """Each of `tables` replaces the first one under its heading."""
    text = (ROOT / "docs" / name).read_text(encoding="utf-8")
    for heading, rows in tables.items():
        found = re.search(rf"^{re.escape(heading)}\n(?:.*\n)*?((?:\|.*\n)+)", text, re.M)
        text = text[: found.start(1)] + rows + text[found.end(1) :]
    return text


def files():
    flags = {
        "### `report`": flag_table(ValidationRun, without=Run.options()),
        "### `bootstrap`": flag_table(BootstrapRun, without=Run.options()),
        "### Both": flag_table(Run),
    }
    return {
        "docs/command-line.md": page("command-line.md", flags),
        "docs/python.md": page("python.md", {"## Arguments": parameter_table()}),
        **{
            f"notebooks/{kind.notebook_name}": notebook(kind)
            for kind in (ValidationRun, BootstrapRun)
        },
    }


if __name__ == "__main__":
    for name, text in files().items():
        (ROOT / name).write_text(text, encoding="utf-8")
