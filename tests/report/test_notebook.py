import html
import pickle
from xml.etree import ElementTree

import pandas as pd

NASTY = "<script>alert(1)</script>"


def test_a_database_shows_its_schema_with_names_as_text(db):
    assert db._repr_html_() is None
    db.add_objects(NASTY, pd.DataFrame({"id": [1, 2], "<b>&": [3, 4]}), key="id")
    pairs = pd.DataFrame({"a": [1], "b": [2]})
    db.add_links("knows", pairs, source={NASTY: "a"}, target={NASTY: "b"})
    db.add_links("owns", pairs, source={NASTY: "a"}, target={"日本": "b"})
    assert html.escape(NASTY) in db._repr_html_()
    picture = ElementTree.fromstring(db._repr_html_())
    texts = {title.tail for title in picture.findall(".//{*}title")}
    assert texts == {f"{NASTY} (2)", "<b>&", "knows (1)", "owns (1)", "日本 (1)"}
    assert len(picture.findall(".//{*}circle")) == 2
    assert f"{NASTY} (2)" in repr(db)


def test_a_ranking_shows_its_findings_and_stays_a_plain_frame(movies):
    ranking = movies.rank("movie.receipts", depth=0)
    summary, _, table = ranking._repr_html_().partition("<table")
    assert "<li>Movies whose runtime is above" in summary
    assert "p_adjusted" in table
    assert type(ranking) is pd.DataFrame
    assert "<li>" not in ranking[["feature"]]._repr_html_()
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(ranking)), ranking)
