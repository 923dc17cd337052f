"""Write the template of the message catalogue from the source and the HTML templates, and
merge it into each language, listing the messages that are still to be translated.

python -m tests.project.catalogue
"""

import ast
import io
from functools import cache
from pathlib import Path

from babel.messages import Catalog, extract, pofile

ROOT = Path(__file__).parents[2]
TEMPLATE = ROOT / "nbboot" / "words" / "locale" / "nbboot.pot"
# The places of each function's messages among its arguments.
KEYWORDS = {
    **dict.fromkeys(["say", "gettext", "N_"], slice(1)),
    "say_n": slice(2),
    "finding": slice(1, 2),
    "finding_n": slice(1, 3),
}


def calls():
    """The messages of each call. Babel's own reader misses a call that holds another."""
    for path in sorted((ROOT / "nbboot").rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in KEYWORDS:
                yield node.args[KEYWORDS[node.func.id]]


@cache
def messages():
    catalogue = Catalog(project="nbboot", charset="utf-8")
    for given in calls():
        if given and all(isinstance(form, ast.Constant) for form in given):
            texts = tuple(form.value for form in given)
            catalogue.add(texts if len(texts) > 1 else texts[0])
    for folder in ("templates", "nbboot"):
        for _, _, message, *_ in extract.extract_from_dir(ROOT / folder, [("**.j2", "jinja2")]):
            catalogue.add(message)
    return catalogue


def template():
    written = io.BytesIO()
    pofile.write_po(written, messages(), width=100, omit_header=True, sort_output=True)
    return written.getvalue().decode()


def merged(path):
    """A language's catalogue with just the template's messages. New ones are left empty."""
    catalogue = pofile.read_po(io.BytesIO(path.read_bytes()))
    catalogue.update(messages(), no_fuzzy_matching=True, update_creation_date=False)
    return catalogue


def untranslated(catalogue):
    return [one.id for one in catalogue if one.id and (one.fuzzy or not all(forms(one.string)))]


def forms(message):
    return (message,) if isinstance(message, str) else tuple(message or [""])


def write(catalogue, path):
    with path.open("wb") as file:
        pofile.write_po(file, catalogue, width=100, sort_output=True, ignore_obsolete=True)


if __name__ == "__main__":
    TEMPLATE.write_text(template(), encoding="utf-8")
    for path in TEMPLATE.parent.glob("*.po"):
        write(catalogue := merged(path), path)
        for message in untranslated(catalogue):
            print(f"{path.name} lacks {message!r}")
