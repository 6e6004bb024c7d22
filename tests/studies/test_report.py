import shutil
import sys

import pytest
from playwright.sync_api import sync_playwright

import fuserec

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = "=1+<script>document.write(1)</script> $x$ & {{7}}"


@pytest.fixture
def folder(study, tmp_path):
    for name in ("overall", "efficiency", "sparsity"):
        study(name, models={MARKUP: "mf", "popular": "popular"}, output=tmp_path)
    study("sensitivity", models="mf", vary={"l2": [0.1]}, output=tmp_path)
    return tmp_path


@pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")
def test_the_report_stands_alone_in_a_browser_and_keeps_labels_as_text(folder, tmp_path_factory):
    tables = fuserec.report(folder)
    alone, fetched = tmp_path_factory.mktemp("elsewhere") / "report.html", []
    shutil.copy(folder / "report.html", alone)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        page = browser.new_page()
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(alone.as_uri())
        widths = page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)")
        cells, scripts = page.locator("td").all_inner_texts(), page.locator("script").count()
    assert len(widths) == 4 and all(widths)
    assert [url for url in fetched if not url.startswith("data:")] == [alone.as_uri()]
    assert MARKUP in cells and not scripts
    assert {f"{row['ndcg@20']:.4f}" for table in tables for row in table.rows} <= set(cells)


def test_a_label_is_no_formula_in_a_spreadsheet(folder):
    assert (folder / "overall.csv").read_text().splitlines()[1].startswith("\"'=1+")


def test_without_the_plotting_libraries_results_are_still_stored(compare, tmp_path, monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "fuserec.studies.page", raising=False)
    monkeypatch.setitem(sys.modules, "jinja2", None)
    compare(models="popular", output=tmp_path, report=True)
    assert "`report` extra" in capsys.readouterr().err
    assert (tmp_path / "compare.csv").exists()


@pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")
def test_the_report_opens_with_the_outcome_and_fits_a_phone(compare, tmp_path):
    compare(models="popular", output=tmp_path, data_name="orders.csv")
    table = compare(models={"x" * 150: "popular", MARKUP: "itemknn"}, output=tmp_path, report=True)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        page = browser.new_page(viewport={"width": 360, "height": 740})
        page.goto((tmp_path / "report.html").as_uri())
        opening, titles = page.locator("header").inner_text(), page.locator("h2").all_inner_texts()
        width = page.evaluate("document.documentElement.scrollWidth")
        name_width = page.locator("td.name").first.bounding_box()["width"]
    assert all(words in opening for words in ("orders.csv", "Split:", table.verdict, "is significant"))
    assert titles == ["compare", "compare-1"] and width == 360 and name_width < 150
