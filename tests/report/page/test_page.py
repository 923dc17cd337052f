import re

import altair as alt
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbformat import v4

import nbboot
from nbboot.present import findings
from nbboot.present.privacy import public
from nbboot.report.notebook.export import export
from nbboot.report.page import outputs
from nbboot.results import schema
from nbboot.words.messages import Finding

HOSTILE = '</script><script>alert(1)</script> "it\'s" {{ 7*7 }} *$a.b$* é\\\n\x07'


def test_every_kind_keeps_the_contract_with_mail(page, parse, result, kind):
    soup, ds = parse(page(kind)), result(kind)
    assert soup.select_one('meta[name="generator"]')["content"] == "nbboot"
    assert soup.title.text == soup.h1.text
    assert (
        " ".join(p.text for p in soup.select("section#verdict p")).split()
        == ds.nbboot.verdict().split()
    )
    assert [li.text for li in soup.select("section#cautions li")] == list(
        map(str, ds.nbboot.cautions)
    )
    assert soup.select("figure[data-mail]") == [soup.figure]
    for figure in soup.select("figure"):
        assert figure.img["src"].startswith("data:image/png;base64,")
        assert len(figure.img["alt"]) > 30 and figure.figcaption.text
    assert ds.attrs["data_hash"] in soup.select_one("#methods").text
    assert not re.search(r"\bnan\b", soup.main.text, re.IGNORECASE)


def test_sections_come_in_order(page, parse):
    anchors = [tag["id"] for tag in parse(page("binary")).select("main [id]")]
    folded = ["error", "decisions", "more-data", "equation", "trust", "calibration", "table"]
    folded.append("methods")
    assert anchors == ["verdict", "cautions", "complexity", "split", "drivers", "more", *folded]
    assert [tag["id"] for tag in parse(page("binary")).select("details[id]:not([open])")] == folded


def test_the_page_holds_every_paragraph_of_every_topic_and_its_references(page, parse, result):
    soup, view = parse(page("regression")), public(result("regression"))
    blocks = [block for topic in findings.topics(view) for block in topic.section(view) if block]
    paragraphs = [str(block) for block in blocks if isinstance(block, str | Finding)]
    assert paragraphs and set(paragraphs) <= {p.text for p in soup.select("p")}
    assert "Geman, S., Bienenstock, E. and Doursat, R. (1992)" in soup.select_one("#methods").text


def test_even_noise_has_no_worst_region(page, parse):
    """The section's first paragraph would name the input in whose range the model does worst."""
    assert "dose" not in parse(page("regression")).select_one("#trust").find_next("p").text


def test_charts_draw_in_chromium_and_fit_a_phone(page, visit, kind):
    tab = visit(page(kind), width=360)
    tab.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    tab.wait_for_function(
        "() => [...document.querySelectorAll('.live svg')]"
        ".every(svg => svg.clientWidth > 300 && svg.clientWidth < 340)"
    )
    assert tab.locator("figure .live svg").count() == tab.locator("figure").count() > 0
    spill = "Math.max(...[document.documentElement, ...document.querySelectorAll('.live')]"
    assert tab.evaluate(f"{spill}.map(e => e.scrollWidth - e.clientWidth))") <= 1


def test_a_table_says_that_it_scrolls_only_when_it_does(page, visit):
    hints = """[...document.querySelectorAll('.scroll')].map(table => [
        table.scrollWidth > table.clientWidth, getComputedStyle(table, '::before').fontSize != '0px'
    ])"""
    tab = visit(page("binary"), width=390, scripts=False)
    for summary in tab.locator("summary").all():
        summary.click()
    tab.screenshot()  # waits for a frame
    assert {tuple(pair) for pair in tab.evaluate(hints)} == {(True, True), (False, False)}


def test_pictures_show_without_scripts_and_in_print(page, visit):
    silent, printed = visit(page("binary"), scripts=False), visit(page("binary"))
    printed.emulate_media(media="print")
    assert printed.locator("#methods p").first.is_visible()
    assert not silent.locator("#methods p").first.is_visible()
    for summary in silent.locator("summary").all():
        summary.click()
    for tab in (silent, printed):
        widths = [image.bounding_box()["width"] for image in tab.locator("figure img").all()]
        assert len(widths) >= 10 and min(widths) > 400
        assert not tab.locator(".live").first.is_visible()


def test_users_text_stays_text(validate, visit, tmp_path):
    rng = np.random.default_rng(0)
    size, site = rng.normal(size=90), rng.choice([HOSTILE, "__proto__", "constructor"], 90)
    label = np.array([HOSTILE, "<b>", "toString"])[
        np.digitize(size + rng.normal(size=90), [-0.5, 0.5])
    ]
    rows = pd.DataFrame({f"1{HOSTILE}": size, "a.b": site, HOSTILE: label})
    model = validate(nbboot.Logistic([1]), rows, HOSTILE, replicates=9, repeats=1)
    schema.add_facts(model, source={"table": HOSTILE, "notes": [HOSTILE], "command": HOSTILE})
    families = {HOSTILE: nbboot.Linear(), "<b>": nbboot.Constant()}
    comparison = nbboot.compare(families, size, rng.normal(size=90), repeats=1, rng=0)
    boot = nbboot.bootstrap(pd.Series(size, name=HOSTILE), "mean", replicates=99, rng=0)
    for ds in (model, comparison, boot):
        tab = visit(ds.nbboot.report(tmp_path / "page.html", title=HOSTILE))
        assert tab.locator("h1").text_content() == HOSTILE
        assert tab.title().startswith("</script><script>alert(1)")
        assert HOSTILE in tab.locator("#verdict").text_content()
        assert "script>" in " ".join(tab.locator(".live svg").all_text_contents())
        assert tab.locator("script:not([type]), main b").count() == 1


def test_no_row_reaches_the_page(validate, parse, tmp_path):
    rng = np.random.default_rng(0)
    x = np.append(rng.uniform(1000, 2000, 59), 7391.7)
    rows = pd.DataFrame({"x": x, "town": ["Big"] * 30 + ["Wide"] * 28 + ["Hamlet"] * 2})
    y = 50_000 + 9 * x + rng.normal(scale=900, size=60)
    ds = validate(nbboot.Neighbors([1]), rows, y)

    def found(**options):
        soup = parse(ds.nbboot.report(tmp_path / "page.html", **options))
        specs = [script.string for script in soup.select("figure script")]
        text = " ".join([soup.main.text, *specs, *(image["alt"] for image in soup.select("img"))])
        shown = np.array(re.findall(r"\d+\.?\d*", re.sub(r"(?<=\d),(?=\d{3})", "", text)), float)
        exact = sum(np.abs(shown - value).min() < 0.02 for value in (*x, *y))
        # A chart rounds a dot to finer than its pixels, which still gives the row away.
        near_x, near_y = abs(shown[:-1] - x[:, None]) <= 0.5, abs(shown[1:] - y[:, None]) <= 5
        dots = (near_x & near_y).any(axis=1).sum()
        return exact, dots, "Hamlet" in text

    assert found() == (0, 0, False)
    assert found(show_rows=True)[1] == 60


def test_size_does_not_grow_with_the_data(validate, parse, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2500, 4))
    y = np.digitize(x[:, 0] + x[:, 1] + rng.normal(size=2500), [-1.5, -0.5, 0.5, 1.5]).astype(str)
    ds = validate(nbboot.Logistic([0.1, 1000]), x, y, replicates=20, repeats=1, folds=3)
    live = ds.nbboot.report(tmp_path / "live.html", show_rows=True)
    static = ds.nbboot.report(tmp_path / "static.html", show_rows=True, static=True)
    assert live.stat().st_size < 2_000_000 and static.stat().st_size < 400_000
    assert not parse(static).select("script")


def test_a_failure_leaves_the_earlier_page(result, tmp_path):
    path = tmp_path / "page.html"
    path.write_text("earlier")
    with pytest.raises(nbboot.InputError):
        result("cube").drop_vars("noise").nbboot.report(path)
    assert path.read_text() == "earlier"
    with pytest.raises(nbboot.InputError, match="folder that does not exist"):
        result("cube").nbboot.report(tmp_path / "absent" / "page.html")


def test_a_page_never_replaces_a_table_or_a_result(result, tmp_path):
    for name in ("rows.csv", "result.nc"):
        with pytest.raises(nbboot.InputError, match=r"ends in \.html"):
            result("cube").nbboot.report(tmp_path / name)


def test_a_loaded_result_gives_the_same_page(result, page, tmp_path):
    loaded = nbboot.load(result("strings").nbboot.save(tmp_path / "result.nc"))
    assert loaded.nbboot.report(tmp_path / "page.html").read_bytes() == page("strings").read_bytes()


def test_a_notebook_gets_live_charts_with_pictures_and_no_maths(result):
    shown = [one["data"] for one in outputs(result("comparison"), "$1 or $2", show_rows=False)]
    charts = [data for data in shown if "text/html" not in data]
    assert len(charts) == 2
    assert all({"application/vnd.vegalite.v5+json", "image/png"} < set(data) for data in charts)
    assert BeautifulSoup(shown[0]["text/html"], "html.parser").select(".mathjax_ignore h1")


def test_what_a_user_adds_to_the_notebook_appears(result, visit, tmp_path):
    chart = alt.Chart(pd.DataFrame({"a": [1, 2]}), title="My chart").mark_bar().encode(x="a")
    picture = result("cube").nbboot.plot()._repr_mimebundle_()[0]["image/png"]
    drawing = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
    active = '<p onclick="alert(1)">Styled<script>alert(2)</script><img src="x.png"></p>'
    widget = {"application/vnd.jupyter.widget-view+json": {"model_id": "0"}, "text/plain": "HBox()"}
    bundles = [
        chart._repr_mimebundle_(),
        {"text/html": pd.DataFrame({"mine": ["<cell>"]}).to_html()},
        {"image/png": picture},
        {"image/svg+xml": drawing},
        {"text/html": active},
        {"text/markdown": "**strong**"},
        widget,
    ]
    code = v4.new_code_cell("secret_code()")
    code.outputs = [v4.new_output("display_data", bundle) for bundle in bundles]
    code.outputs += [v4.new_output("stream", name=n, text=f"<{n}>") for n in ("stdout", "stderr")]
    notes = v4.new_markdown_cell("## My notes\n![a photo](attachment:photo.png)")
    notes.attachments = {"photo.png": {"image/png": picture}}
    hidden = v4.new_markdown_cell("For me alone", metadata={"tags": ["remove-cell"]})
    path = tmp_path / "page.html"
    path.write_text(export(v4.new_notebook(cells=[hidden, code, notes])), encoding="utf-8")

    tab = visit(path)
    text = tab.locator("main").inner_text()
    assert all(words in text for words in ("My chart", "<cell>", "Styled", "<stdout>", "My notes"))
    assert not re.search("secret_code|<stderr>|For me alone|HBox", path.read_text(encoding="utf-8"))
    assert tab.locator("strong").inner_text() == "strong"
    assert tab.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 4
    assert tab.locator("[onclick]").count() == 0


def test_the_policy_blocks_an_injected_script(page, browser, tmp_path):
    injected = (
        page("comparison")
        .read_text(encoding="utf-8")
        .replace("<main>", "<script>document.title = 'ran'</script><main>", 1)
    )
    path = tmp_path / "page.html"
    path.write_text(injected, encoding="utf-8")
    tab = browser.new_page()
    tab.goto(path.as_uri())
    assert tab.title() == tab.locator("h1").text_content()
    tab.close()
