import email
import email.policy
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbformat import reads, v4, writes
from sklearn.datasets import load_diabetes, load_wine

import nbboot
from nbboot.errors import FitError
from nbboot.present import findings
from nbboot.present.result import Result
from nbboot.report.batch import index
from nbboot.report.batch.file import read_jobs
from nbboot.report.notebook.export import export
from nbboot.report.page import outputs, sections
from tests.present.pages import QUICK, Read


def soup_of(markup):
    return BeautifulSoup(markup, "html.parser")


@pytest.mark.parametrize("load", [load_diabetes, load_wine])
def test_a_real_page_has_under_700_words_until_it_is_unfolded(load, visit, tmp_path):
    rows = load(as_frame=True).frame.sample(100, random_state=0)
    task = "regression" if load is load_diabetes else "classification"
    ds = nbboot.validate(nbboot.Auto(), rows, "target", task=task, **QUICK)
    tab = visit(ds.nbboot.report(tmp_path / "page.html"))
    short = len(tab.inner_text("main").split())
    assert short < 700 and tab.locator("figure:visible").count() <= 5
    tab.emulate_media(media="print")
    assert len(tab.inner_text("main").split()) > 1.5 * short


@pytest.mark.parametrize(
    ("name", "kind"),
    [("regression", "held_out"), ("binary", "calibration"), ("comparison", "comparison")],
)
def test_the_first_chart(result, name, kind):
    page = Read(result(name))
    titles = [figure.title for figure in page.figures]
    assert titles[0] == findings.figures(page.result, kind)[0].title not in titles[1:]


def test_an_older_result_leads_with_its_error(result):
    assert sections.leading_kind(Result(result("regression").drop_vars("held_out"))) == "estimates"


def test_only_a_local_error_beyond_chance_is_unfolded(result, table):
    rows = table(200)
    rows["effect"] = np.random.default_rng(0).normal(size=200) * np.where(rows["dose"] > 4, 9, 1)
    uneven = Read(nbboot.validate(nbboot.Linear(), rows, "effect", **QUICK))
    assert uneven.soup.select_one("#trust").name == "h2"
    assert Read(result("regression")).soup.select_one("#trust").name == "details"


def test_a_fold_is_one_output_in_a_notebook_and_has_live_charts_once_exported(result):
    shown = list(outputs(result("strings"), None, show_rows=False))
    folds = [soup_of(one["data"].get("text/html", "")).details for one in shown]
    pictures = [image for fold in folds if fold for image in fold.select("img[src^='data:']")]
    cell = v4.new_code_cell(outputs=[v4.new_output("display_data", **one) for one in shown])
    page = soup_of(export(reads(writes(v4.new_notebook(cells=[cell])), 4)))
    specs = [json.loads(script.string) for script in page.select("details figure script")]
    assert len(specs) == len(pictures) > 3


def test_the_mail_has_the_gravest_caution_and_counts_the_others(table, tmp_path):
    rows = table(14)
    rows.loc[0, "effect"] = np.nan
    ds = nbboot.validate(nbboot.Linear(), rows, "effect", **QUICK)
    first, *others = ds.nbboot.cautions
    nbboot.send(
        ds.nbboot.report(tmp_path / "a.html", static=True), "a@example.org", eml=tmp_path / "a.eml"
    )
    mail = email.message_from_bytes((tmp_path / "a.eml").read_bytes(), policy=email.policy.default)
    text = mail.get_body(["plain"]).get_content()
    assert first.message in text and f"has {len(others)} more" in text
    assert not any(caution.message in text for caution in others)


@pytest.mark.parametrize("model", [nbboot.Linear(), nbboot.Auto("linear")])
def test_a_linear_models_refits_are_straight(model):
    x = np.random.default_rng(0).normal(size=(100, 4))
    ds = nbboot.validate(model, x[:, :3], x @ [3, 2, 2, 1], **QUICK)
    [figure] = findings.figures(Result(ds), "fits")
    fit = figure.table.query("series == 'Fit'")
    assert np.corrcoef(fit["x"], fit["y"])[0, 1] > 0.9999


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"who": ["Ann Smith", "Bo"], "y": [41.5, 2]}).to_csv("t.csv", index=False)
    (tmp_path / "runs.toml").write_text('[[run]]\nname = "a"\ntable = "t.csv"\ntarget = "y"\n')
    return read_jobs(tmp_path / "runs.toml", tmp_path)[0]


def test_the_index_gives_a_failed_fits_reason_and_no_cell(job):
    error = FitError("ValueError: too few rows in 'who': SMITH, 'Bo' 41.5 [4.15e1] /home/a\nAnn")
    assert index.problem(error, job) == "ValueError: too few rows in 'who': ... '...' ..."


def test_the_index_shows_a_useless_model_as_such(job, tmp_path):
    x = np.random.default_rng(0).normal(size=(60, 2))
    ds = nbboot.validate(nbboot.Neighbors([1]), x[:, 0], x[:, 1], **QUICK)
    index.write(tmp_path, "runs", [index.Row(job, "done", index.record(ds))])
    line = soup_of((tmp_path / "index.html").read_text()).select_one("li [data-decision]")
    assert line["data-decision"] == ds.nbboot.decision.code != "use"
    assert line.text.startswith(ds.nbboot.decision.title)


def test_with_costs_the_index_gives_the_cost():
    x = np.random.default_rng(0).normal(size=(80, 2))
    costs = {"false_positive": 100, "false_negative": 500}
    ds = nbboot.validate(nbboot.Logistic([1]), x[:, 0], x.sum(axis=1) > 1, costs=costs, **QUICK)
    figure = Read(ds).soup.select_one(".tiles dd").text.split()[0]
    assert index.record(ds)["figures"].startswith(f"{figure} (")


def test_no_tile_has_a_range_over_fifty_points_wide():
    ds = nbboot.load(Path(__file__).parents[2] / "results" / "fixtures" / "v3-classes.nc")
    assert np.ptp(ds.sensitivity_interval.values) > 0.5 > np.ptp(ds.specificity_interval.values)
    *_, finds, clears = (span.text for span in Read(ds).soup.select(".tiles span"))
    assert "%" not in finds and "%" in clears


def test_sensitivity_never_stands_without_specificity():
    x = np.random.default_rng(0).normal(size=(120, 2))
    x, y = x[:, :1], x.sum(axis=1) > 0
    model = nbboot.final_model(nbboot.validate(nbboot.Logistic([1]), x[:60], y[:60], **QUICK))
    titles = [title.text for title in Read(model.evaluate(x[60:], y[60:])).soup.select(".tiles dt")]
    assert titles[-2:] == ["Sensitivity", "Specificity"]
