"""The category that the user sets an input's others against."""

from dataclasses import replace
from typing import Any

from nbboot.checks.arguments import as_number, labels_by_name
from nbboot.data.layout import Layout
from nbboot.errors import InputError, suggest


def with_references(layout: Layout, reference: Any, formula: str | None) -> Layout:
    """The codes stay as they are, so that no fit can change."""
    inputs = dict(zip(layout.names, layout.inputs, strict=True))
    for name, label in labels_by_name("reference", reference):
        if formula is not None:
            raise InputError(
                "A formula sets its own reference categories. Leave reference out, and write "
                f"C({name}, contr.treatment({label!r})) in the formula."
            )
        alike = [known for known in inputs if known.casefold() == str(name).strip().casefold()]
        if (item := inputs.get(alike[0] if len(alike) == 1 else str(name))) is None:
            raise InputError(
                f"reference names {name!r}, which is no input. {suggest(name, inputs)}"
            )
        if item.categories is None:
            raise InputError(
                f"reference names {name!r}, which holds no categories. If its numbers are labels, "
                "also name it in categories (--categories)."
            )
        if item.reference is not None:
            raise InputError(f"reference names {name!r} twice. Give it one category.")
        # A label may be written as a number or as text, since a file does not say which it is.
        codes = {as_number(str(one)): code for code, one in enumerate(item.categories)}
        codes |= {str(one): code for code, one in enumerate(item.categories)}
        if (code := codes.get(str(label), codes.get(as_number(str(label))))) is None:
            raise InputError(
                f"reference gives {label!r} for {name!r}, but no row that is used has it. "
                + suggest(label, item.categories)
            )
        inputs[str(item.name)] = replace(item, reference=code)
    return replace(layout, inputs=tuple(inputs[name] for name in layout.names))
