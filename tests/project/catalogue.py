"""Write the template of the message catalogue from the source and the HTML templates.

python -m tests.project.catalogue
"""

import io
from pathlib import Path

from babel.messages import Catalog, extract, pofile

ROOT = Path(__file__).parents[2]
TEMPLATE = ROOT / "nbboot" / "words" / "locale" / "nbboot.pot"
KEYWORDS = {
    **dict.fromkeys(["say", "gettext", "N_"]),
    "say_n": (1, 2),
    "finding": (2,),
    "finding_n": (2, 3),
}
METHODS = [("**.py", "python"), ("**.j2", "jinja2")]


def messages():
    catalogue = Catalog(project="nbboot", charset="utf-8")
    for folder in ("nbboot", "templates"):
        for _, _, message, *_ in extract.extract_from_dir(
            ROOT / folder, METHODS, keywords=KEYWORDS
        ):
            catalogue.add(message)
    return catalogue


def template():
    written = io.BytesIO()
    pofile.write_po(written, messages(), width=100, omit_header=True, sort_output=True)
    return written.getvalue().decode()


if __name__ == "__main__":
    TEMPLATE.write_text(template(), encoding="utf-8")
