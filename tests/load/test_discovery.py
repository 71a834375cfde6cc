"""Keys and links that no table declares are found from weighed evidence, and none is invented."""

import logging
import sqlite3
import tomllib
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from benchmarks.discovery import found_keys, real_folders, true_keys
from benchmarks.random_schemas import random_schema
from tests.load.helpers import links, objects, rows


def draw(high, size, seed=0):
    return np.random.default_rng(seed).integers(1, high + 1, size)


def count(n):
    return np.arange(1, n + 1)


@pytest.fixture
def folder(tmp_path_factory):
    def write(**tables):
        path = tmp_path_factory.mktemp("tables")
        for name, columns in tables.items():
            pd.DataFrame(columns).to_csv(path / f"{name}.csv", index=False)
        return path

    return write


@pytest.fixture
def found(shared_db, folder):
    """The foreign keys that are found in some tables, each as `table.column>target`."""
    return lambda **tables: {"{}.{}>{}".format(*link) for link in found_keys(shared_db.map(folder(**tables)))}


@pytest.mark.parametrize(
    "decoy",
    [
        {"status_id": draw(4, 300)},
        {"status_id": draw(6, 300)},
        {"till_id": draw(6, 300)},
        {"number": draw(5, 300)},
        {"stores": draw(6, 300)},
        {"place": ["R" if i % 25 == 0 else i % 5 + 1 for i in range(300)]},
    ],
)
def test_small_numbers_fit_any_counter(found, decoy):
    orders = {"order_id": count(300), "store_id": draw(6, 300, 1), **decoy}
    assert found(stores={"store_id": count(6)}, orders=orders) == {"orders.store_id>stores"}


@pytest.mark.parametrize(
    ("table", "key", "column"),
    [
        ("customer", "c_custkey", "o_custkey"),
        ("departments", "id", "deptno"),
        ("categories", "id", "CategoryID"),
        ("users", "id", "created_by"),
        ("Users", "Id", "LastEditorUserId"),
        ("shippers", "shipperID", "shipVia"),
        ("employees", "id", "SupportRepId"),
        ("kind_type", "id", "kind_id"),
        ("dim_store", "id", "store_fk"),
        ("players", "id", "winner_id"),
    ],
)
def test_ways_to_name_a_reference(found, table, key, column):
    prefix = "o_" * column.startswith("o_")
    facts = {f"{prefix}amount": draw(9, 200), column: draw(23, 200)}
    tables = {table: {key: count(23), key[:2] + "size": 1}, "other": {"id": count(37)}, "facts": facts}
    assert found(**tables) == {f"facts.{column}>{table}"}


@pytest.mark.parametrize("n", [8, 50])
def test_equal_small_or_round_counts_are_a_coincidence(found, caplog, n):
    assert not found(depots={"id": count(n)}, orders={"id": count(900), "carrier_id": draw(n, 900)})
    assert "orders.carrier_id could refer to depots.id" in caplog.text


def test_single_letters_need_a_name(found):
    assert not found(blocks={"block": list("ABCDEF")}, pupils={"id": count(60), "grade": list("ABCDF") * 12})


def test_a_thing_and_its_day_are_not_the_ends_of_a_link(db, folder):
    days = pd.date_range("2020-01-01", periods=9).astype(str)
    prices = {"store_id": np.repeat(count(3), 9), "date": [*days] * 3, "fuel": 2}
    sales = {"store_id": draw(3, 90), "date": days[draw(9, 90, 1) - 1], "amount": 5}
    db.load(folder(stores={"store_id": count(3)}, prices=prices, sales=sales))
    assert (len(objects(db, "sales")), len(links(db, "sales_prices"))) == (90, 90)


def test_scattered_numbers_need_no_name(found):
    keys = np.random.default_rng(0).choice(10**6, 100, replace=False)
    facts = {"x": keys[draw(99, 50)], "y": draw(10**6, 50, 1)}
    assert found(things={"id": keys}, facts=facts) == {"facts.x>things"}


def test_row_counters_are_neither_keys_nor_references(db, folder):
    patients = {"ROW_ID": count(10), "SUBJECT_ID": 500 + count(10)}
    admissions = {"ROW_ID": count(20), "SUBJECT_ID": 500 + draw(10, 20), "HADM_ID": 900 + 3 * count(20)}
    labs = {"ROW_ID": count(15), "HADM_ID": 900 + 3 * draw(20, 15)}
    db.load(folder(patients=patients, admissions=admissions, labs=labs))
    assert db.catalog.object_type("patients").key_column == "SUBJECT_ID"
    assert {(link.source_type, link.target_type) for link in db.catalog.link_types.values()} == {
        ("admissions", "patients"),
        ("labs", "admissions"),
    }


def test_two_tables_may_have_keys_of_one_name(found):
    keys = {"items": {"itemid": count(50)}, "lab_items": {"itemid": 900 + count(30)}}
    events = {"charts": {"itemid": draw(50, 99)}, "labs": {"itemid": 900 + draw(30, 99)}}
    assert found(**keys, **events) == {"charts.itemid>items", "labs.itemid>lab_items"}


def test_a_counter_under_another_tables_name_is_a_link_only_if_the_rows_agree(found):
    results = {"resultId": count(100), "runnerId": draw(10, 100), "seconds": 1}
    tables = {"runners": {"runnerId": count(10)}, "results": results}
    own = {"resultId": count(20), "runnerId": draw(10, 20, 1)}
    assert "heats.resultId>results" not in found(**tables, heats=own)
    assert "notes.resultId>results" in found(**tables, notes=own | {"runnerId": results["runnerId"][:20]})


def test_a_reference_to_a_column_that_is_not_the_key(db, folder):
    db.load(folder(products={"id": [1, 2], "sku_code": ["b7", "a9"]}, sales={"sku_code": ["a9", "a9", "b7"]}))
    assert links(db, "sales_sku_code") == [("1", "2"), ("2", "2"), ("3", "1")]


def test_a_key_of_two_columns_is_linked_and_its_parts_stay_attributes(db, folder):
    weather = {"depot": np.repeat(["north", "south"], 10), "week": [*count(10)] * 2, "rain": 1}
    db.load(folder(weather=weather, sales={"sale_id": [1, 2], "depot": ["south", "north"], "week": [3, 3]}))
    assert links(db, "sales_weather") == [("1", "south|3"), ("2", "north|3")]
    assert objects(db, "weather")["south|3"] == {"depot": "south", "week": 3, "rain": 1}
    assert objects(db, "sales")["1"] == {"depot": "south", "week": 3}
    db.load(folder(weather={"depot": ["east"], "week": [1], "rain": 2}), append=True)
    assert objects(db, "weather")["east|1"] == {"depot": "east", "week": 1, "rain": 2}


def test_columns_are_a_key_only_if_that_is_no_luck(shared_db, folder):
    points = {"path_id": np.repeat(count(900), 5), "step": np.tile(count(5), 900)}
    late_repeat = {name: [*values, values[2000]] for name, values in points.items()}
    lucky = {"user_id": [1, 1, 2], "day": ["2020-01-01", "2020-01-02", "2020-01-01"]}
    for columns, key in [(points, ["path_id", "step"]), (late_repeat, "#row"), (lucky, "#row")]:
        assert tomllib.loads(shared_db.map(folder(paths=columns)))["objects"]["paths"]["key"] == key


def test_pairs_among_other_pairs_are_no_reference(found):
    ratings = {"user_id": np.repeat(count(10), 10), "film_id": np.tile(count(10), 10)}
    tags = {name: values[::3] for name, values in ratings.items()}
    linked = found(users={"id": count(10)}, films={"id": count(10)}, ratings=ratings, tags=tags)
    assert {link.partition(">")[2] for link in linked} == {"users", "films"}


def test_an_id_that_tables_share_becomes_a_type_but_a_period_does_not(db, folder):
    ratings = {"userId": draw(40, 300), "yearID": 1990 + draw(30, 300), "stars": 3}
    db.load(folder(ratings=ratings, notes={"userId": draw(40, 60, 1), "yearID": 1990 + draw(30, 60)}))
    assert db.catalog.object_type("user").n_objects == 40
    assert set(db.catalog.link_types) == {"ratings_user", "notes_user"}


def test_an_id_that_repeats_is_no_key(db, folder, caplog):
    db.load(folder(reviews={"review_id": [*"abcdefgh", "a"], "stars": 1}))
    assert len(objects(db, "reviews")) == 9
    assert "reviews.review_id has repeats or gaps" in caplog.text


def test_a_date_that_links_stays_an_attribute(db, folder):
    days = ["2020-01-01", "2020-01-02"]
    db.load(folder(oil={"date": days, "price": 1}, sales={"id": [1, 2], "date": days[:1] * 2}))
    assert links(db, "sales_date") == [("1", days[0]), ("2", days[0])]
    assert db.catalog.object_type("sales").attribute("date").kind == "time"


def test_declared_keys_do_not_end_the_search(db, tmp_path):
    with closing(sqlite3.connect(tmp_path / "app.db")) as source:
        source.executescript("""
            CREATE TABLE shop (id INTEGER PRIMARY KEY); CREATE TABLE client (id INTEGER PRIMARY KEY);
            CREATE TABLE sale (shop_id INT REFERENCES shop, client_id INT, till_id INT);
            INSERT INTO shop VALUES (1), (2); INSERT INTO client VALUES (1), (2);
            INSERT INTO sale VALUES (1, 2, 1), (2, 2, 2);""")
    db.load(tmp_path / "app.db")
    assert links(db, "sale") == [("1", "2", 1), ("2", "2", 2)]


def test_a_flat_table_is_told_of_entities(db, folder, caplog):
    caplog.set_level(logging.INFO, "relsql")
    films = {"title": [f"t{i}" for i in range(99)], "director": [f"d{i}" for i in draw(30, 99)], "year": 1}
    db.load(folder(films=films))
    assert "Values repeat in director. To link the rows that share one: " in caplog.text
    assert "relsql declare DB films --entity director" in caplog.text
    assert not rows(db, "FROM links")


def test_random_schemas_give_no_invented_link(shared_db, folder):
    n_found = n_true = 0
    for seed in range(20):
        tables, truth = random_schema(np.random.default_rng(seed), 3 + seed % 5)
        # A decoy that two tables have with the very same values is, rightly, a type of its own.
        found = {link for link in found_keys(shared_db.map(folder(**tables))) if link[2] in tables}
        assert found <= truth
        assert found >= {(table, column, target) for table, column, target in truth if target in column}
        n_found, n_true = n_found + len(found), n_true + len(truth)
    assert n_found > 0.75 * n_true


def test_real_databases(shared_db, data, tmp_path):
    missed = set()
    for name, (path, options) in real_folders(data, tmp_path).items():
        found, (every, joining) = found_keys(shared_db.map(path, **options)), true_keys(name)
        assert found <= every
        missed |= joining - found
    assert missed <= {("complete_cast", "subject_id", "comp_cast_type")}
