import signal

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from nbboot.report.notebook import export as outputs
from nbboot.report.notebook.kernel import explain_exit
from nbboot.report.notebook.markup import inert


@pytest.mark.parametrize(
    "markup",
    [
        "<script>evil()</script>",
        '<p ONCLICK="evil()">a</p>',
        '<a href=" JaVaScript:evil()">a</a>',
        '<a href="data:text/html,evil">a</a>',
        '<img src="https://evil.example/a.png" srcset="evil.png 2x">',
        '<svg onload="evil()"><script>evil()</script><use href="evil.svg#a"/></svg>',
        '<iframe src="evil"></iframe><video src="evil"></video><link href="evil">',
        '<meta http-equiv="refresh" content="0;url=evil"><form action="evil"></form>',
    ],
)
def test_nothing_runs_or_loads(markup):
    assert "evil" not in inert(markup)


@pytest.mark.parametrize(
    "markup",
    [
        '<section id="a" role="region" aria-label="b" tabindex="0" data-code="c">d</section>',
        '<details open=""><summary>a</summary><img src="data:image/png;base64,AA"></details>',
        '<svg viewBox="0 0 9 9"><path d="M0 0L9 9" stroke-width="2"></path></svg>',
        "<style>td > b { color: red }</style>",
    ],
)
def test_harmless_markup_stays_as_it_is(markup):
    assert inert(markup) == markup


def test_a_picture_from_elsewhere_gives_way_to_its_description():
    assert inert('<p><img src="a.png" alt="A <b>"></p>') == "<p>A &lt;b&gt;</p>"


def test_a_styled_table_keeps_its_rules_and_their_targets():
    styled = pd.DataFrame({"a": [1, 2]}).style.highlight_max().set_uuid("x").to_html()
    soup = BeautifulSoup(inert(styled), "html.parser")
    assert "#T_x_row1_col0" in soup.style.string
    assert soup.select_one("#T_x_row1_col0").text == "2"


def test_without_room_to_draw_a_chart_keeps_its_spec_and_says_why(monkeypatch):
    monkeypatch.setattr(outputs, "can_draw_pictures", lambda: False)
    data = {"application/vnd.vegalite.v5+json": {"mark": "bar"}}
    role = {"nbboot": {"caption": "Bars", "mail": True}}
    shown = outputs.shown({"output_type": "display_data", "data": data, "metadata": role})
    assert (shown.spec, shown.caption, shown.mail) == ({"mark": "bar"}, "Bars", False)
    assert "ulimit -v" in shown.alt


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (-signal.SIGSEGV, "(SIGSEGV). The likely causes are a crash in compiled code"),
        (-signal.SIGKILL, "(SIGKILL). The likely causes are memory that ran out"),
        (3, "(exit status 3). The likely causes are a call that ends the process"),
    ],
)
def test_a_kernels_death_is_explained_by_how_it_died(status, words):
    assert words in explain_exit(status)
