import gzip
import tomllib
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from relsql import DataError, UsageError
from tests.load.helpers import SHOP, contents, counts, links, objects, rows, write


def test_a_mapping_gives_objects_links_and_rejects(db, tmp_path, caplog):
    loaded = db.load(write(tmp_path, SHOP))
    assert counts(loaded) == {"customer": 3, "order": 3, "product": 3, "placed_by": 3, "contains": 4}
    assert objects(db, "order")["11"] == {"placed": date(2020, 2, 1), "total": 20, "large": True}
    assert links(db, "placed_by") == [("10", "1"), ("11", "1"), ("12", "2")]
    assert links(db, "contains")[0] == ("10", "jam", 2)
    assert rows(db, "FROM rejects") == [
        (1, "links", "contains", "unknown order", "99", "fig", '{"quantity":1}')
    ]
    assert rows(db, "SELECT n_objects, n_links, n_rejected FROM loads") == [(9, 7, 1)]
    assert loaded.to_frame()["rejected"].sum() == 1
    assert "contains: rejected 1 row (unknown order)" in caplog.text
    order = db.catalog.object_type("order")
    assert (order.time, order.key_column, order.attribute("total").outcome) == ("placed", "order_id", True)
    assert db.catalog.object_type("product").implied


def test_every_option_of_an_entry(db, tmp_path):
    mapping = """
        [objects.game]
        file = "games-*.csv*"
        key = ["year", "no"]
        where = "score >= 0"
        time = "year"
        rename = { "Final Score" = "score" }
        drop = ["note"]
        split = { tags = ";" }
        kinds = { round = "categorical" }
        known_at = { score = "ended" }
        outcomes = ["score"]
        compute = { won = "score > 1" }

        [links.played]
        file = "games-*.csv*"
        rename = { "Final Score" = "score" }
        source = { team = "teams" }
        target = { game = ["year", "no"] }
        split = { teams = "+" }
        keep = ["score"]

        [[attributes]]
        type = "team"
        file = "teams.parquet"
        key = "team"
        prefer = "-size"
        """
    write(
        tmp_path,
        {
            "m.toml": mapping,
            "games-1.csv": "year,no,Final Score,note,tags,round,ended,teams\n2020,1|2,3,x,a; b,1,2021,A+B\n",
            "games-2.csv.gz": gzip.compress(
                b"no,year,Final Score,note,tags,round,ended,teams\n1,2021,0,,,2,,B\n2,2021,-1,,,2,,C\n"
            ),
        },
    )
    pq.write_table(pa.table({"team": ["A", "A", "Z"], "size": [5, 9, 1]}), tmp_path / "teams.parquet")
    assert db.load(tmp_path / "m.toml").n_rejected == 1
    assert objects(db, "game") == {
        "2020|1\\|2": {"year": 2020, "score": 3, "tags": ["a", "b"], "round": 1, "ended": 2021, "won": True},
        "2021|1": {"year": 2021, "score": 0, "tags": None, "round": 2, "ended": None, "won": False},
    }
    assert links(db, "played") == [("A", "2020|1\\|2", 3), ("B", "2020|1\\|2", 3), ("B", "2021|1", 0)]
    assert objects(db, "team") == {"A": {"size": 9}, "B": {"size": None}}
    game = db.catalog.object_type("game")
    assert game.attribute("round").kind == "categorical"
    assert (game.attribute("won").outcome, game.attribute("won").known_at) == (True, "ended")
    assert db.catalog.link_type("played").attribute("score").outcome


def test_several_entries_make_one_link_type_without_repeats(db, tmp_path):
    entry = '[[links.knows]]\nfile = "{}"\nsource = {{ p = "a" }}\ntarget = {{ p = "b" }}\ndistinct = true\n'
    files = {"one.csv": "a,b,since\n1,2,5\n1,2,6\n", "two.csv": "a,b\n1,2\n2,1\n3,\n"}
    db.load(write(tmp_path, {"m.toml": "".join(map(entry.format, files)), **files}))
    assert links(db, "knows") == [("1", "2", 5), ("2", "1", None)]


def test_link_ends_that_went_through_float_or_spell_missing(db, tmp_path):
    files = {
        "m.toml": '[objects.c]\nfile = "c.csv"\nkey = "id"\n[links.l]\nfile = "l.csv"\n'
        'source = { n = "n" }\ntarget = { c = "c" }',
        "c.csv": "id\n1\nNA\n007\n",
        "l.csv": "n,c\n1.0,1.0\n2.0,NA\n3.0,N/A\n4.0,007\n5.0,7\n",
    }
    assert db.load(write(tmp_path, files)).n_rejected == 1
    assert links(db, "l") == [("1", "1"), ("2", "NA"), ("4", "007")]


def test_nearly_equal_keys_are_pointed_out(db, tmp_path, caplog):
    db.load(write(tmp_path, SHOP | {"items.csv": "order_id,product\n10,Tea\n11,tea\n"}))
    assert "'Tea' and 'tea' are different keys" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "error", "message"),
    [
        ('key = "order_id"', 'key = "orderid"', UsageError, "of orders.csv. Did you mean 'order_id'"),
        ("outcomes =", "outcome =", UsageError, "Did you mean 'outcomes'"),
        ('["total"]', '["totl"]', UsageError, "Did you mean 'total'"),
        ("total > 15", "totl > 15", UsageError, "Did you mean 'total'"),
        ("{ customer = ", "{ custmer = ", UsageError, "Did you mean 'customer'"),
        ("[links.contains]", "[link.contains]", UsageError, "Did you mean 'links'"),
        ("items.csv", "item.csv", DataError, "item.csv does not exist. Did you mean 'items.csv'"),
        ('key = "customer_id"', "", UsageError, r"`key` is missing in \[objects.customer\]"),
        ('time = "placed"', "time = 3", UsageError, "must be text, not 3"),
        ('key = "customer_id"', 'key = "customer_id"\ntime = "name"', DataError, "'Ann' .* is not a time"),
        ('["total"]', '["customer_id"]', UsageError, "would see it through the link placed_by"),
        ("[links.contains]", "[links.contains", DataError, "not valid TOML"),
        ("total > 15", "(SELECT count(*) FROM read_csv('items.csv'))", UsageError, "subquery"),
        ('time = "placed"', 'where = "true; DROP TABLE objects"', UsageError, "near 'DROP'"),
        ('time = "placed"', "compute = { x = \"read_text('items.csv')\" }", UsageError, "Cannot evaluate"),
    ],
)  # fmt: skip
def test_a_mistake_is_named_and_changes_nothing(shop, tmp_path, old, new, error, message):
    before = contents(shop)
    with pytest.raises(error, match=message):
        shop.load(write(tmp_path, {"shop.toml": SHOP["shop.toml"].replace(old, new)}), replace=True)
    assert contents(shop) == before


def test_a_second_load_needs_replace_and_then_gives_the_same(shop, tmp_path):
    before = contents(shop)
    with pytest.raises(DataError, match=r"customer is already in the database\. Give --replace"):
        shop.load(tmp_path / "shop.toml")
    assert counts(shop.load(tmp_path, replace=True))["product"] == 3
    assert contents(shop) == before
    assert rows(shop, "SELECT count(*) FROM rejects") == [(1,)]


def test_loading_in_two_parts_equals_loading_at_once(shop, tmp_path):
    more = {
        "customers.csv": "4,007\n",
        "orders.csv": "13,4,2021-01-01,30\n14,1,2021-01-02,\n",
        "items.csv": "13,tea,1\n10,nut,2.5\n",
    }
    headers = {name: SHOP[name].splitlines(keepends=True)[0] for name in more}
    shop.load(write(tmp_path, SHOP | {name: headers[name] + more[name] for name in more}), append=True)
    appended = contents(shop)
    shop.load(write(tmp_path, SHOP | {name: SHOP[name] + more[name] for name in more}), replace=True)
    assert appended == contents(shop)


@pytest.mark.parametrize("where", ["order.large", "order.total > 15 AND order_id <> '10'"])
def test_where_keeps_some_objects_and_what_they_reach(db, tmp_path, where):
    loaded = db.load(write(tmp_path, SHOP), where=where)
    assert counts(loaded) == {"order": 1, "customer": 1, "product": 1, "placed_by": 1, "contains": 1}
    assert loaded.n_rejected == 0


def test_where_reaches_through_several_types(db, tmp_path):
    db.load(write(tmp_path, SHOP), where="name = 'Bo'")
    assert (list(objects(db, "order")), list(objects(db, "product"))) == (["12"], ["oil"])


def test_a_printed_mapping_is_the_same_mapping(db, tmp_path):
    path = write(tmp_path, SHOP)
    assert tomllib.loads(db.map(path, relative_to=tmp_path)) == tomllib.loads(path.read_text())


def test_brackets_in_a_path_are_not_a_pattern(db, tmp_path):
    write(tmp_path / "a1", {"t.csv": "id\nwrong\n"})
    db.load(write(tmp_path / "a[1]", {"t.csv": "id\nright\n"}))
    assert list(objects(db, "t")) == ["right"]


def test_box_office(boxoffice):
    sizes = {name: link.n_links for name, link in boxoffice.catalog.link_types.items()}
    assert sizes == {"acted_in": 17_140, "directed": 1_647, "made": 1_645, "produced": 2_312}
    assert rows(boxoffice, "SELECT count(*), sum(receipts::INT) FROM objects_movie") == [(1_648, 719)]


def test_one_frame_for_objects_and_links_puts_no_label_on_the_links(db):
    frame = pa.table({"id": [1, 2], "film": [7, 7], "stars": [1, 5], "posted": ["2020-01-01", "2020-01-02"]})
    ends = {"source": {"review": "id"}, "target": {"movie": "film"}}
    db.add_objects("review", frame, key="id", time="posted")
    db.add_links("about", frame.append_column("weight", [[3, 4]]), **ends)
    assert links(db, "about") == [("1", "7", 3), ("2", "7", 4)]
    db.add_links("timed", frame, **ends, time="posted")
    db.add_links("kept", frame, **ends, keep="stars")
    db.add_links("other", frame.drop(["stars"]).append_column("stars", [[1, 4]]), **ends)
    kept = [list(db.catalog.link_type(name).attributes) for name in ("timed", "kept", "other")]
    assert kept == [["posted"], ["stars"], ["stars"]]


def test_a_computed_label_hides_what_it_was_computed_from(db, tmp_path):
    frame = pa.table({"id": [1, 2, 3], "gross": [1, 9, 2], "year": [1, 2, 2]})
    compute = {"twice": "2 * Gross", "hit": "twice > 10"}
    db.add_objects("m", frame, key="id", compute=compute, keep=["gross", "year", "hit"])
    assert list(db.features("m", label="m.hit")) == ["year"]
    db.add_attributes("m", pa.table({"id": [1], "gross": [99]}), key="id", replace=True)
    assert objects(db, "m")["1"] == {"gross": 99, "year": 1, "hit": False}
    before = contents(db)
    db.load(db.export(tmp_path), replace=True)
    assert contents(db) == before
