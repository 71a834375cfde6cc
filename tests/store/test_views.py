import json
import math
from collections import Counter
from itertools import product
from unittest import mock

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import relsql
from relsql.store.narrowing import narrowed
from tests import oracles

ORIENTATIONS = [
    ("made", "movie", "made|studio|made"),
    ("made", "studio", "made|movie|made"),
    ("acted_in", "movie", "acted_in|person|acted_in"),
    ("acted_in", "person", "acted_in|movie|acted_in"),
    ("cites", "movie", "cites"),
]
ATTRIBUTES = ["colour", "size"]


def view(db, name, *keys):
    names, rows = db.sql_rows(f"SELECT * FROM {name}")
    records = [
        {name: math.nan if v is None else v for name, v in zip(names, row, strict=True)} for row in rows
    ]
    indexed = {tuple(record[key] for key in keys): record for record in records}
    assert len(indexed) == len(records)
    return indexed


def column(rows, name):
    return {key: record[name] for key, record in rows.items()}


def close(expected):
    return pytest.approx(expected, abs=1e-7, nan_ok=True)


def check_linkage_views(db, graph):
    degree_xy, degree_yx, object_linkage = {}, {}, {}
    totals = view(db, "linkage", "link", "x_type")
    assert len(totals) == len(ORIENTATIONS)
    for link, x_type, _ in ORIENTATIONS:
        y_type, pairs = graph.ends(x_type, link)
        xs, linked = graph.objects[x_type], {x for x, _ in pairs}
        degree_xy |= {(link, x_type, x): sum(a == x for a, _ in pairs) for x in xs}
        degree_yx |= {(link, x_type, y): sum(b == y for _, b in pairs) for y in graph.objects[y_type]}
        object_linkage |= {(link, x_type, x): oracles.object_linkage(pairs, x) for x in xs}
        total = sum(object_linkage[link, x_type, x] for x in xs)
        assert totals[link, x_type] == close(
            {
                "link": link,
                "x_type": x_type,
                "y_type": y_type,
                "n_x": len(xs),
                "n_linked": len(linked),
                "n_y": len({y for _, y in pairs}),
                "linkage": total / len(xs),
                "linkage_linked": total / len(linked) if linked else math.nan,
            }
        )
    assert column(view(db, "degree_xy", "link", "x_type", "x_key"), "degree") == degree_xy
    assert column(view(db, "degree_yx", "link", "x_type", "y_key"), "degree") == degree_yx
    assert column(view(db, "object_linkage", "link", "x_type", "x_key"), "linkage") == close(object_linkage)


def check_autocorrelation_views(db, graph):
    rows = view(db, "autocorrelation", "link", "x_type", "attribute")
    assert len(rows) == len(ORIENTATIONS) * len(ATTRIBUTES)
    counts, listed = Counter(), {}
    for (link, x_type, pair_path), attribute in product(ORIENTATIONS, ATTRIBUTES):
        values, row = (
            graph.value_pairs(x_type, attribute, pair_path, attribute),
            rows[link, x_type, attribute],
        )
        assert (row["pair_path"], row["pairs"]) == (pair_path, len(values))
        assert row["autocorrelation"] == close(oracles.default_measure(values, attribute, attribute))
        if attribute == "colour":
            assert row["chi_square"] == close(oracles.table_measures(values)["chi_square"])
            counts.update((link, x_type, *pair) for pair in values)
        for x, other in graph.ends(x_type, pair_path)[1]:
            pair = graph.objects[x_type][x][attribute], graph.objects[x_type][other][attribute]
            if None not in pair:
                listed[link, attribute, x, other] = tuple(map(str, pair))
    assert (
        column(view(db, "autocorrelation_counts", "link", "x_type", "value", "other_value"), "pairs")
        == counts
    )
    pairs = view(db, "autocorrelation_pairs", "link", "attribute", "x_key", "other_key")
    assert {key: (row["value"], row["other_value"]) for key, row in pairs.items()} == listed


def check_correlation_view(db, graph):
    rows = view(db, "correlation", "link", "x_type", "x_attribute", "y_attribute")
    assert len(rows) == len(ORIENTATIONS) * len(ATTRIBUTES) ** 2
    for (link, x_type, _), x_attribute, y_attribute in product(ORIENTATIONS, ATTRIBUTES, ATTRIBUTES):
        values = graph.value_pairs(x_type, x_attribute, link, y_attribute)
        row = rows[link, x_type, x_attribute, y_attribute]
        assert row["pairs"] == len(values)
        assert row["correlation"] == close(oracles.default_measure(values, x_attribute, y_attribute))
        if x_attribute == y_attribute and link != "acted_in":
            alone = db.sql(
                f"SELECT pairs, correlation FROM correlation WHERE link = '{link}' AND x_type = '{x_type}' "
                f"AND x_attribute = '{x_attribute}' AND y_attribute = '{y_attribute}'"
            )
            assert alone.iloc[0].tolist() == close([row["pairs"], row["correlation"]])


@settings(max_examples=10)
@given(graph=oracles.graphs(), small_hub=st.sampled_from([0, 2, 4, 32]))
def test_every_view_agrees_with_plain_loops(graph, small_hub):
    with relsql.connect() as db, mock.patch("relsql.store.measures.SMALL_HUB", small_hub):
        graph.load(db)
        check_linkage_views(db, graph)
        check_autocorrelation_views(db, graph)
        check_correlation_view(db, graph)


def test_an_empty_database_has_every_view(db):
    assert db.sql("SELECT sum(linkage) AS total FROM linkage")["total"].isna().all()
    assert db.sql("SELECT x_type, attribute, link, pairs, autocorrelation FROM autocorrelation").empty


def studio_movies(db, studios, **attributes):
    movies = pd.DataFrame({"id": np.arange(len(studios)), **attributes})
    db.add_objects("movie", movies, key="id")
    db.add_links(
        "made", movies[["id"]].assign(studio=studios), source={"studio": "studio"}, target={"movie": "id"}
    )


def test_figure_1b_has_linkage_of_three_fifths(db):
    studio_movies(db, ["a", "a", "a", "b", "b"], hit=[True, True, True, False, False])
    assert db.sql("SELECT linkage FROM linkage WHERE x_type = 'movie'")["linkage"].tolist() == close([0.6])
    assert db.sql("SELECT autocorrelation FROM autocorrelation")["autocorrelation"].tolist() == close([1])


def test_ten_billion_pairs_are_counted_exactly(db):
    n = 100_001
    studio_movies(db, np.zeros(n, int), hit=np.arange(n) < 40_000)
    counts = column(view(db, "autocorrelation_counts", "value", "other_value"), "pairs")
    assert counts == {
        ("true", "true"): 40_000 * 39_999,
        ("true", "false"): 40_000 * 60_001,
        ("false", "true"): 40_000 * 60_001,
        ("false", "false"): 60_001 * 60_000,
    }


def test_pearson_keeps_its_digits_far_from_zero_and_beside_an_outlier(db):
    near = [1.0, 2, 4, 8, 9, 7]
    studio_movies(db, [*"aaabbb", None], near=[*near, 0], far=[1e12 + v for v in near] + [-1e18])
    found = column(view(db, "autocorrelation", "attribute"), "autocorrelation")
    assert found["far",] == close(found["near",])


def test_lists_and_identifiers_have_no_autocorrelation_but_are_attributes(db):
    studio_movies(
        db, ["a"] * 60, title=[f"t{i}" for i in range(60)], tags=[["x", "y"]] * 60, hit=[True, False] * 30
    )
    assert set(view(db, "autocorrelation", "attribute")) == {("hit",)}
    values = db.sql_rows("SELECT attribute, value FROM attributes WHERE key = '1' ORDER BY ALL")[1]
    assert values == [("hit", "false"), ("tags", "x"), ("tags", "y"), ("title", "t1")]


def plan(db, query):
    """The text of a query's physical plan, with nothing cut short."""
    return json.dumps(json.loads(db.sql_rows(f"EXPLAIN (FORMAT json) {query}")[1][0][1]))


@pytest.mark.parametrize(
    "query",
    [
        "autocorrelation WHERE attribute = 'colour' AND",
        "autocorrelation_counts WHERE attribute = 'colour' AND",
        "autocorrelation_pairs WHERE attribute = 'colour' AND",
        "correlation WHERE x_attribute = 'colour' AND y_attribute = 'colour' AND",
        "linkage WHERE",
        "degree_yx WHERE",
    ],
)
def test_a_filtered_view_reads_only_that_link_and_attribute(db, query):
    objects = {
        name: {f"{name}{i}": {"colour": "rgb"[i], "size": i} for i in range(3)}
        for name in ("movie", "person", "studio")
    }
    links = {
        name: [(f"{a}{i}", f"{b}{j}") for i in range(3) for j in range(3)]
        for name, (a, b) in oracles.LINKS.items()
    }
    oracles.Graph(objects, links).load(db)
    text = plan(db, f"SELECT * FROM {query} link = 'made' AND x_type = 'movie'")
    assert "links_made" in text
    assert not any(other in text for other in ("links_acted_in", "links_cites", "objects_person", "size"))


def test_a_wide_type_is_measured_and_read_in_part(db):
    values = np.random.default_rng(0).normal(size=(6, 100))
    studio_movies(db, [*"aaabbb"], **{f"word{i:03}": values[:, i] for i in range(100)})
    query = "SELECT autocorrelation FROM autocorrelation WHERE attribute = 'word050'"
    pairs = [
        (values[i, 50], values[j, 50]) for i in range(6) for j in range(6) if i != j and i // 3 == j // 3
    ]
    assert db.sql_rows(query)[1][0][0] == close(oracles.pearson(pairs))
    assert db.sql("SELECT * FROM autocorrelation").shape[0] == 100


def test_a_bare_duckdb_client_reads_the_box_office_figures(boxoffice_file):
    with duckdb.connect(boxoffice_file, read_only=True) as client:
        rows = client.sql(
            "SELECT link, round(linkage, 6), pairs, round(autocorrelation, 6) FROM linkage "
            "JOIN autocorrelation USING (link, x_type) WHERE x_type = 'movie' AND attribute = 'receipts'"
        ).fetchall()
    assert sorted(rows) == [
        ("acted_in", 0.079754, 35_642, 0.151699),
        ("directed", 0.283858, 1_412, 0.572662),
        ("made", 0.920510, 120_992, 0.449282),
        ("produced", 0.257137, 3_358, 0.394329),
    ]


def test_cora_cites_pairs(db, data):
    papers = pd.read_csv(data / "cora" / "cora.content.gz", sep="\t", header=None, usecols=[0, 1434])
    db.add_objects("paper", papers.set_axis(["id", "topic"], axis=1), key="id")
    cites = pd.read_csv(data / "cora" / "cora.cites", sep="\t", names=["cited", "citing"])
    db.add_links("cites", cites, source={"paper": "citing"}, target={"paper": "cited"})
    [(pairs, equal)] = db.sql_rows(
        "SELECT sum(pairs), sum(pairs) FILTER (value = other_value) FROM autocorrelation_counts"
    )[1]
    assert (pairs, round(equal / pairs, 4)) == (10_556, 0.81)


def tagged(db, tags, values):
    db.add_objects("movie", pd.DataFrame({"id": range(len(values)), "value": values}), key="id")
    movie, tag = np.nonzero(tags)
    links = pd.DataFrame({"id": movie, "tag": tag})
    db.add_links("tagged", links, source={"tag": "tag"}, target={"movie": "id"})


@pytest.mark.parametrize("subset_cost", [0, 3, 10**9])
def test_overlapping_hubs_are_counted_exactly_whichever_way_each_group_goes(db, subset_cost):
    rng = np.random.default_rng(0)
    tags = rng.random((300, 30)) < rng.choice([0.05, 0.2, 0.95], (300, 1), p=[0.5, 0.4, 0.1])
    levels = rng.integers(3, size=300)
    tagged(db, tags, levels.astype(str))
    shares, members = (tags @ tags.T) & ~np.eye(300, dtype=bool), np.eye(3, dtype=int)[levels]
    with mock.patch("relsql.store.measures.SUBSET_COST", subset_cost):
        found = db.sql("SELECT pairs FROM autocorrelation_counts ORDER BY value, other_value")
    assert found["pairs"].tolist() == (members.T @ shares @ members).ravel().tolist()


def test_an_overlap_that_would_take_too_long_is_refused(db):
    tagged(db, np.random.default_rng(0).random((300, 40)) < 0.7, np.arange(300.0))
    with mock.patch("relsql.store.measures.MAX_WALKS", 1_000_000):
        for count in (
            lambda: db.sql("FROM autocorrelation"),
            lambda: db.autocorrelation("movie.value", "tagged"),
        ):
            with pytest.raises(relsql.RelsqlError, match=r"takes 2 million steps.*sample"):
                count()


def test_listing_ten_billion_pairs_is_refused_but_a_few_are_not(db):
    studio_movies(db, np.zeros(100_001, int), hit=np.arange(100_001) < 40_000)
    for query in [
        "SELECT * FROM {}",
        "SELECT count(*) FROM {} WHERE link = 'made' AND value <> other_value",
        "SELECT * FROM {} ORDER BY x_key LIMIT 5",
        "SELECT 1 UNION ALL SELECT (SELECT count(*) FROM {})",
        "SUMMARIZE {}",
    ]:
        with pytest.raises(relsql.UsageError, match=r"1\.0e\+10 pairs.*autocorrelation_counts"):
            db.sql(query.format("autocorrelation_pairs"))
    with pytest.raises(relsql.UsageError, match=r"fit in memory.*COPY"):
        db.sql("SELECT * FROM autocorrelation_pairs WHERE x_key LIKE '7%'")
    for query, parameters, rows in [
        ("SELECT * FROM {} LIMIT 5", None, 5),
        ("SELECT * FROM {} AS p WHERE p.x_key = ? AND other_value = ?", ["7", "true"], 39_999),
        ("WITH p AS (FROM {}) SELECT * FROM p WHERE other_key = $key", {"key": "7"}, 100_000),
    ]:
        assert len(db.sql(query.format("autocorrelation_pairs"), parameters)) == rows


@pytest.mark.parametrize(
    ("query", "narrows"),
    [
        (
            "FROM autocorrelation WHERE link = 'made' AND attribute IN ('hit', 'no') AND x_type = 'movie'",
            True,
        ),
        ("SELECT a.value, count(*) FROM attributes AS a WHERE (a.attribute = 'size') GROUP BY 1;", True),
        ("SELECT * FROM linkage WHERE link = 'unknown'", True),
        ("FROM autocorrelation WHERE attribute = 'hit' OR attribute = 'size'", False),
        ("FROM autocorrelation WHERE attribute NOT IN ('hit')", False),
        ("SELECT (SELECT count(*) FROM linkage) FROM linkage WHERE x_type = 'movie'", False),
        ("FROM linkage AS l (x_type, link) WHERE x_type = 'made'", False),
    ],
)
def test_a_query_on_part_of_a_view_gets_the_same_rows(db, query, narrows):
    studio_movies(db, [*"aaabb"], hit=[True, True, False, False, False], size=[1, 2, 3, 5, 8])
    names, rows = db.sql_rows(query)
    shorter = narrowed(db._store, query)
    found = db._store.table(shorter)
    assert (shorter != query, found[0], Counter(found[1])) == (narrows, names, Counter(rows))


@pytest.mark.parametrize("kind", ["TABLE", "VIEW"])
def test_a_temporary_table_hides_the_view_of_its_name(db, kind):
    db.sql(f"CREATE TEMPORARY {kind} linkage AS SELECT 'mine' AS link")
    assert db.sql("FROM linkage WHERE link = 'mine'")["link"].tolist() == ["mine"]


def test_one_pair_of_attributes_keeps_its_digits_far_from_zero(db):
    near, far = np.random.default_rng(0).integers(100, size=(2, 50))
    db.add_objects("studio", pd.DataFrame({"id": range(50), "x": far + 1e12}), key="id")
    studio_movies(db, range(50), x=near - 1e13)
    found = db.sql("FROM correlation WHERE x_attribute = 'x' AND y_attribute = 'x'")["correlation"]
    assert found.tolist() == close([np.corrcoef(near, far)[0, 1]] * 2)
