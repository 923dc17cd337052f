"""How much there is to read about `Auto` on 100 rows of real tables.

    python -m tests.benchmarks.reading [SAMPLES]

The page's words are those outside its folds, with each chart's title and caption.
"""

import re
import sys
import warnings

import pandas as pd
from bs4 import BeautifulSoup

import nbboot
from nbboot.present import findings
from nbboot.present.privacy import public
from nbboot.present.result import Result
from nbboot.report.page import sections
from tests.benchmarks.real_tables import HELD_BACK

SHARES = re.compile(r"([\d.]+)% to ([\d.]+)%")
OPEN = re.compile(r"or more|no upper bound|\binf\b")


def page_words(result):
    html = "".join(
        piece if isinstance(piece, str) else f"<p>{piece.figure.title} {piece.figure.caption}</p>"
        for piece in sections.pieces(result)
    )
    page = BeautifulSoup(html, "html.parser")
    for fold in page.select("details:not(details details)"):
        fold.replace_with(fold.summary.get_text(" "))
    return len(page.get_text(" ").split())


def figures(ds):
    result, verdict = public(ds), ds.nbboot.verdict()
    tiles = [tile.detail for topic in findings.topics(result) for tile in topic.tiles(result)]
    text = " ".join([verdict, *tiles])
    is_wide = any(float(high) - float(low) > 50 for low, high in SHARES.findall(text))
    return {
        "verdict": len(verdict.split()),
        "page": page_words(Result(ds)),
        "empty_range": is_wide or bool(OPEN.search(text)),
    }


def validated(table, number):
    sample, _ = table.split(100, number)
    return nbboot.validate(nbboot.Auto(), sample, table.target, rng=number, progress=False)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    numbers = range(int(sys.argv[1]) if sys.argv[1:] else 2)
    found = pd.DataFrame(figures(validated(t, k)) for t in HELD_BACK.values() for k in numbers)
    print(found.agg(["median", "max", "sum", "count"]))
