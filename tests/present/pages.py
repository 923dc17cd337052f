"""A page's words and tables, without the cost of its pictures."""

from bs4 import BeautifulSoup

from nbboot.present import findings
from nbboot.present.privacy import public
from nbboot.present.result import Result
from nbboot.report.page import sections
from nbboot.words.messages import Finding

QUICK = {"replicates": 10, "folds": 4, "repeats": 1, "rng": 0, "progress": False}


def opening(block):
    return block.findings if isinstance(block, findings.Passage) else [block]


def found(source):
    """By code, the numbers of each finding in the verdict, the cautions and the sections."""
    result = public(source)
    verdict = [one for paragraph in findings.verdict_findings(result) for one in paragraph]
    blocks = (block for topic in findings.topics(result) for block in topic.section(result))
    shown = [one for block in blocks for one in opening(block) if isinstance(one, Finding)]
    return {one.code: one.numbers for one in [*verdict, *findings.caution_findings(result), *shown]}


class Read:
    def __init__(self, ds, show_rows=False):
        self.ds, self.result = ds, Result(ds, show_rows)
        pieces = list(sections.pieces(self.result))
        self.figures = [piece.figure for piece in pieces if not isinstance(piece, str)]
        self.soup = BeautifulSoup("".join(p for p in pieces if isinstance(p, str)), "html.parser")
        self.captions = [figure.caption for figure in self.figures]
        self.text = " ".join([*self.soup.get_text(" ").split(), *self.captions])
        self.verdict, self.methods = findings.verdict(ds), findings.methods(ds)
        self.found = found(ds)
        self.cautions = {caution.code: caution.message for caution in ds.nbboot.cautions}

    def table(self, caption):
        found = next(t for t in self.soup.select("table") if t.caption.text.startswith(caption))
        return [[cell.text for cell in row.select("th, td")] for row in found.select("tr")]
