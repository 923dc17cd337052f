import re
import runpy
from pathlib import Path

import pytest

import nbboot
from nbboot.cli import commands
from nbboot.results.caution import SEVERITIES

ROOT = Path(__file__).parents[2]
DOCS = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *DOCS]
MANUAL = [ROOT / "README.md", *(p for p in DOCS if p.stem not in ("results", "benchmarks"))]
MOST_WORDS = 26_000


def read(page):
    return page.read_text(encoding="utf-8")


def name(page):
    return page.relative_to(ROOT).as_posix()


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", read(page), re.S | re.M)


def prose(page):
    return re.sub(r"^```.*?^```", "", read(page), flags=re.S | re.M)


def links(page):
    """Each relative link's file, and its anchor if it has one."""
    found = re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)', prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    script = "\n".join(examples(page))
    for library in re.findall(r"^(?:import|from) (torch|xgboost|lightgbm|skorch)\b", script, re.M):
        pytest.importorskip(library)
    (tmp_path / "example.py").write_text(script, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    runpy.run_path("example.py", run_name="__main__")


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_contents_list_every_page():
    contents = ROOT / "docs" / "README.md"
    assert {contents, *(target for target, _ in links(contents))} == set(DOCS)


def test_every_public_name_command_and_flag_is_in_the_manual():
    code = re.findall(r"`+([^`]+)`+", "".join(map(read, MANUAL)))
    words = set(re.findall(r"[-\w]+", " ".join(code)))
    flags = {flag for c in commands.commands.values() for p in c.params for flag in p.opts}
    public = {*nbboot.__all__, *commands.commands, *(f for f in flags if f.startswith("-"))}
    assert public - words == {"load_ipython_extension"}


def test_every_caution_is_explained():
    cells = re.findall(r"^\| (.*?) \|", read(ROOT / "docs" / "reports.md"), re.M)
    assert set(SEVERITIES) <= set(re.findall(r"`(\w+)`", " ".join(cells)))


def test_the_manual_stays_short():
    assert sum(len(read(page).split()) for page in MANUAL) <= MOST_WORDS
