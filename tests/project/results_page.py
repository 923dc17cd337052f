"""Write docs/results.md from the declarations of what results hold.

python -m tests.project.results_page
"""

from pathlib import Path

from nbboot.results.contents import SCHEMAS
from nbboot.results.schema import FORMAT_VERSION, KINDS

PAGE = Path(__file__).parents[2] / "docs" / "results.md"
LEAD = f"""\
# Results

<!-- Written by `python -m tests.project.results_page` from nbboot/results/contents. -->

Every analysis returns a plain `xarray.Dataset`, which verdicts, charts, widgets and reports only
read. A result holds the data that it was made from, so it is as private as the table. Each variable
has a `long_name`, and each interval has its level as the attribute `confidence`.

"Loss" means squared error, or the Brier score for classes. A prediction of two classes is the
probability of the positive one. With more classes, predictions gain the dimension `label`, and
losses are summed over it. Below, a dimension in square brackets is there only where it applies.

| Attribute | Holds |
|---|---|
| `nbboot_format` | the format's version, now {FORMAT_VERSION}; earlier ones open as they are |
| `kind` | {", ".join(f"`{kind}`" for kind in KINDS)}; `decompose` and `simulate` give a `cube` |
| `settings` | what was asked, as JSON |
| `facts` | what was found on the way, as JSON; the cautions follow from these and the variables |
| `versions` | the versions of Python and the main packages, as JSON |
| `data_hash` | the SHA-256 of the rows that were used |

A setting or a fact that does not apply may be left out.
"""


def table(heading, rows):
    lines = [f"| `{name}` | {meaning} |" for name, meaning in rows]
    return "\n".join([f"| {heading} | Meaning |", "|---|---|", *lines]) if lines else ""


def variable_row(variable):
    dims = ", ".join(f"[{dim[:-1]}]" if dim[-1] == "?" else dim for dim in variable.dims.split())
    meaning = f"{variable.long_name}. {variable.note}" if variable.note else variable.long_name
    return f"{variable.name}({dims})" if dims else variable.name, meaning


def section(schema):
    kinds = ", ".join(f"`{kind}`" for kind in schema.kinds)
    parts = [
        f"## {schema.title}",
        "" if schema.kinds == KINDS else f"Kinds: {kinds}. {schema.about}".strip(),
        table("Variable", map(variable_row, schema.variables)),
        table("Dimension", ((own.name, own.long_name) for own in schema.coordinates)),
        table("Setting", ((own.name, own.long_name) for own in schema.settings)),
        table("Fact", ((own.name, own.long_name) for own in schema.facts)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def page():
    return "\n".join([LEAD, *map(section, SCHEMAS)])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
