import base64
import html
import re
import shlex
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import relsql

NASTY = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """A report on shops whose names and values look like markup and formulas."""
    folder, rng = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    chain = rng.integers(30, size=600)
    sales = 2 * rng.normal(size=30)[chain] + (own := rng.normal(size=600))
    shops = pd.DataFrame({"id": range(600), "busy": sales > 0, NASTY: np.where(own > 0, "$x^$", "日本語")})
    with relsql.connect(folder / "shops.duckdb") as db:
        db.add_objects("shop", shops, key="id")
        db.add_links(
            "$x^$ <i>of", shops[["id"]].assign(chain=chain), source={"shop": "id"}, target={NASTY: "chain"}
        )
        return db.report("shop.busy", folder / "report.html", where="key <> '<b>'", trials=200)


def test_it_opens_with_the_findings(page):
    text = page.read_text(encoding="utf-8")
    findings = html.unescape(re.search(r'<section id="findings">.*?</section>', text, re.DOTALL)[0])
    assert re.search(
        r"Through \$x\^\$ <i>of, the 600 shops with .* weigh as about \d\d independent", findings
    )
    assert f'"{NASTY}" = \'' in findings
    sections = ["findings", "schema", "degrees", "risk", "bias", "scores", "ranking"]
    assert re.findall(r'<section id="(\w+)">', text) == sections
    assert str(page.parent) not in text


def test_users_text_stays_text_in_the_page_and_the_plots(page):
    text = page.read_text(encoding="utf-8")
    assert not re.search("<script|<i>|<b>", text)
    pictures = [
        ElementTree.fromstring(base64.b64decode(each)) for each in re.findall(r'base64,([^"]+)', text)
    ]
    assert len(pictures) == 6
    for picture in pictures[:5]:
        assert "$x^$ <i>of" in "".join(picture.itertext())


def test_each_sections_command_runs(page, cli, monkeypatch):
    monkeypatch.chdir(page.parent)
    commands = list(
        map(html.unescape, re.findall("To repeat this: <code>(.*?)</code>", page.read_text("utf-8")))
    )
    assert len(commands) == 6
    for command in commands:
        if command.startswith("relsql"):
            assert cli(*shlex.split(command)[1:]).status == 0
        else:
            with relsql.connect("shops.duckdb", read_only=True) as db:
                assert len(eval(command, {"db": db}))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_a_browser_shows_it_with_no_error_request_or_overflow(page):
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        for width in (1200, 360):
            tab, events = browser.new_page(viewport={"width": width, "height": 800}), []
            for kind in ("console", "pageerror", "dialog", "request"):
                tab.on(kind, lambda event, events=events: events.append(getattr(event, "url", event)))
            tab.goto(page.as_uri())
            assert events == [page.as_uri()]
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
            assert tab.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") == 6


def test_too_little_data_and_no_links_still_give_a_page(db, tmp_path):
    db.add_objects("row", pd.DataFrame({"id": range(6), "y": [0, 1] * 3, "x": range(6)}), key="id")
    text = db.report("row.y", tmp_path / "report.html").read_text(encoding="utf-8")
    assert "No link touches" in text
    assert "Too few labelled objects" in text


def test_a_failed_report_leaves_the_old_page_and_never_replaces_the_database(cli, movies_file, tmp_path):
    (tmp_path / "report.html").write_text("old")
    assert cli("report", movies_file, "--label", "movie.nothing", "-o", tmp_path / "report.html").status == 2
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("report.html", "old")]
    assert (
        "would be overwritten"
        in cli("report", movies_file, "--label", "movie.receipts", "-o", movies_file).err
    )


def test_a_database_shows_in_a_notebook(db):
    db.add_objects(NASTY, pd.DataFrame({"id": [1, 2]}), key="id")
    assert html.escape(NASTY) in db._repr_html_()
    assert f"{NASTY} (2)" in repr(db)


def test_a_type_with_no_feature_still_gets_a_page_and_the_papers_tables(db, tmp_path):
    db.add_objects("row", pd.DataFrame({"id": range(40), "y": [0, 1] * 20}), key="id")
    assert "There is no feature of row" in db.report("row.y", tmp_path / "report.html").read_text(
        encoding="utf-8"
    )
    assert {"table_1", "figure_7"} & db.reproduce("row.y", tmp_path, trials=20).keys() == {"table_1"}


def test_a_notice_that_several_analyses_give_is_given_once(movies, tmp_path, caplog):
    label = "CASE WHEN movie.key = '1' THEN 'rare' WHEN movie.runtime > 100 THEN 'long' ELSE 'short' END"
    movies.report(label, tmp_path / "page.html", trials=20, include="genre")
    assert caplog.text.count("largest are each tested against the rest") == 1
