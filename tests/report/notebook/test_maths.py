import pytest
from bs4 import BeautifulSoup
from nbformat import v4

from nbboot.report.notebook.export import export


def main_of(*cells):
    page = export(v4.new_notebook(cells=list(cells)), static=True)
    return BeautifulSoup(page, "html.parser").main


@pytest.fixture(scope="module")
def added():
    sources = {
        "inline": r"The error is $\sigma^2$ here.",
        "block": r"$$\frac{a}{b}$$",
        "table": "| Figure | Value |\n|---|---|\n| $R^2$ | 0.8 |",
        "environment": r"\begin{aligned} a &= b \\ c &= d \end{aligned}",
        "prices": "It costs $5 or $10, and at most $20-$30.",
        "broken": r"$\left( x^$",
        "hostile": r"$\text{<script>evil()</script><img src=x onerror=evil()>}$",
    }
    main = main_of(*map(v4.new_markdown_cell, sources.values()))
    return dict(zip(sources, main.select(".added"), strict=True))


def test_tex_becomes_mathml(added):
    assert added["inline"].select_one("math[display=inline] msup").text == "\u03c32"
    assert [part.text for part in added["block"].select("math[display=block] mfrac > *")] == [*"ab"]
    assert added["table"].select_one("td msup").text == "R2"
    assert [row.text for row in added["environment"].select("mtr")] == ["a=b", "c=d"]


def test_prices_and_what_cannot_be_read_stay_as_written(added):
    assert added["prices"].text.strip() == "It costs $5 or $10, and at most $20-$30."
    assert added["broken"].text.strip() == r"$\left( x^$"


def test_a_formula_runs_nothing(added):
    assert not added["hostile"].select("script, img, [onerror]")


def test_a_latex_output_is_drawn():
    data = {
        "text/latex": r"$\displaystyle x_1$",
        "text/plain": "<IPython.core.display.Math object>",
    }
    main = main_of(v4.new_code_cell(outputs=[v4.new_output("display_data", data)]))
    assert main.select_one("msub").text == main.text.strip() == "x1"
