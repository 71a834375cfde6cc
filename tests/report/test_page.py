import base64
import html
import re
import shlex
import shutil
from pathlib import Path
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


def section(text, name):
    return html.unescape(re.search(rf'<section id="{name}">.*?</section>', text, re.DOTALL)[0])


def commands_in(text):
    return list(map(html.unescape, re.findall("To repeat this: <code>(.*?)</code>", text)))


def run_commands(text, cli, **names):
    for command in commands_in(text):
        if command.startswith("relsql"):
            assert cli(*shlex.split(command)[1:]).status == 0
        else:
            assert len(eval(command, {"Path": Path, **names}))


def test_it_opens_with_the_question_and_the_findings(page):
    text = page.read_text(encoding="utf-8")
    assert "600 rows of shop." in text.partition("<main>")[0]
    assert f'"{NASTY}" = \'' in section(text, "findings")
    assert re.search(
        r"Through \$x\^\$ <i>of, the 600 shops with .* weigh as about \d\d independent", section(text, "risk")
    )
    assert re.findall(r'<section id="([\w-]+)">', text) == ["findings", "ranking", "risk", "bias", "schema"]
    assert str(page.parent) not in text


def test_users_text_stays_text_in_the_page_and_the_plots(page):
    text = page.read_text(encoding="utf-8")
    assert not re.search("<script|<i>|<b>", text)
    pictures = [
        ElementTree.fromstring(base64.b64decode(each)) for each in re.findall(r'base64,([^"]+)', text)
    ]
    assert len(pictures) == 5
    for picture in pictures[1:]:
        assert "$x^$ <i>of" in "".join(picture.itertext())


def test_each_sections_command_runs(page, cli, monkeypatch):
    monkeypatch.chdir(page.parent)
    assert len(commands_in(page.read_text("utf-8"))) == 6
    with relsql.connect("shops.duckdb", read_only=True) as db:
        run_commands(page.read_text("utf-8"), cli, db=db)


def test_findings_have_sizes_and_plots_and_false_leads_have_reasons(movies, tmp_path):
    page = movies.report("movie.receipts", tmp_path / "page.html", include=["runtime", "studio"], trials=20)
    text = page.read_text(encoding="utf-8")
    rows = movies.sql("SELECT runtime, receipts FROM objects_movie")
    [card] = re.findall("<article.*?</article>", section(text, "findings"), re.DOTALL)
    long = rows["runtime"] > int(re.search(r"runtime is above (\d+)", card)[1])
    assert (
        f"{rows['receipts'][long].mean():.0%}</strong> against {rows['receipts'][~long].mean():.0%}" in card
    )
    bars = re.findall(r'">(\d+) to (\d+)</span>.*?"value">(.*?)<', card, re.DOTALL)
    assert len(bars) == 6
    for low, high, rate in bars:
        assert rate == f"{rows['receipts'][rows['runtime'].between(int(low), int(high))].mean():.0%}"
    assert re.search(r"weigh as about \d+ independent.*made\.employees", section(text, "false-leads"), re.S)


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    """A folder with a database of synthetic customers, each of whom visits at a rate of their own."""
    folder, rng = tmp_path_factory.mktemp("visits"), np.random.default_rng(0)
    who = rng.choice(100, 1500, p=rng.dirichlet(np.ones(100)))
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(240, size=len(who)), unit="D")
    with relsql.connect(folder / "shop.duckdb") as db:
        db.add_objects("visit", pd.DataFrame({"id": range(len(who)), "who": who, "day": days}), key="id")
        db.declare("visit", time="day", entities={"who": "customer"})
    return folder


def test_a_forecasts_model_adds_its_test_and_the_commands_state_its_task(visits, cli, monkeypatch):
    monkeypatch.chdir(visits)
    label, where = "customer.count(visit_customer[next 20 days])", "count(visit_customer) > 0"
    with relsql.connect("shop.duckdb", read_only=True) as db:
        model = db.fit(db.task(label, where=where, every="20 days"), depth=1, learner="linear")
    model.save("visits.model")
    assert cli("report", "shop.duckdb", "--model", "visits.model", "--trials", 20).status == 0
    text = Path("report.html").read_text(encoding="utf-8")
    assert model.summary()[0] in section(text, "score")
    for part in ("Scores by cutoff", "Residuals", "last value", model.features["feature"][0]):
        assert part in section(text, "model")
    assert shlex.split(commands_in(text)[0])[3:9] == [
        "--label",
        label,
        "--where",
        where,
        "--every",
        "20 days",
    ]
    assert (
        "model predicts"
        in cli("report", "shop.duckdb", "--model", "visits.model", "--label", f"{label} > 0").err
    )


@pytest.mark.parametrize("in_file", [True, False])
def test_a_ready_table_gets_commands_that_run(visits, cli, monkeypatch, in_file):
    monkeypatch.chdir(visits)
    with relsql.connect("shop.duckdb", read_only=True) as db:
        labels = db.labels(db.task("customer.count(visit_customer[next 20 days]) > 0", at="2020-07-01"))
        labels = labels.rename("returns").reset_index()
        labels.to_csv("my labels.csv", index=False)
        task = db.task(Path("my labels.csv") if in_file else labels, type="customer", horizon="20 days")
        text = db.report(task, "ready.html", trials=20).read_text(encoding="utf-8")
        assert ('--labels "my labels.csv"' in commands_in(text)[0]) == in_file
        run_commands(text, cli, db=db, labels=labels)


def test_a_saved_model_of_a_ready_table_gets_findings_only_with_that_table(movies, tmp_path):
    task = movies.task(movies.labels("movie.runtime > 100").rename("long").reset_index(), type="movie")
    movies.fit(task, features=["genre"], learner="linear").save(tmp_path / "m.model")
    model = relsql.load_model(tmp_path / "m.model")
    both = movies.report(task, tmp_path / "page.html", model=model, include="runtime", trials=20)
    assert re.search("<article.*<h3>Calibration", both.read_text("utf-8"), re.DOTALL)
    text = movies.report(model, tmp_path / "page.html").read_text("utf-8")
    assert "does not keep its table of labels" in section(text, "findings")
    assert "Calibration" in section(text, "model")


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
            tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            assert events == [page.as_uri()]
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
            assert tab.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") == 5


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


def test_a_type_with_no_feature_still_gets_a_page_and_the_papers_tables(db, tmp_path):
    db.add_objects("row", pd.DataFrame({"id": range(40), "y": [0, 1] * 20}), key="id")
    assert "There is no feature of row" in db.report("row.y", tmp_path / "report.html").read_text(
        encoding="utf-8"
    )
    assert {"table_1", "figure_7"} & db.reproduce("row.y", tmp_path, trials=20).keys() == {"table_1"}


def test_a_notice_that_several_analyses_give_is_given_once(movies, tmp_path, caplog):
    label = "CASE WHEN movie.key = '1' THEN 'rare' WHEN movie.runtime > 100 THEN 'long' ELSE 'short' END"
    movies.report(label, tmp_path / "page.html", trials=20, include="genre")
    assert caplog.text.count("largest are tested") == 1
