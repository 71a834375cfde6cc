"""Appends, updates and replacements leave a database as one load of the final tables would."""

import random
from datetime import date, timedelta

import pandas as pd
import pytest

import relsql
from relsql import DataError, StorageError
from relsql.files import written_whole
from tests.load.helpers import SHOP, contents, counts, links, objects, rows, write

HEADERS = {
    "customers": "customer_id,age",
    "products": "product_id,price",
    "orders": "order_id,customer_id,placed,status,total",
    "items": "order_id,product_id,quantity",
    "visits": "customer_id,day,minutes",
}
# How many of a table's first columns tell its rows apart.
IDENTITY = {"customers": 1, "products": 1, "orders": 1, "items": 2, "visits": 2}


class Shop:
    """Random tables, and the plain bookkeeping of what each kind of load should make of them."""

    def __init__(self, seed):
        self.random, self.serial = random.Random(seed), 0
        self.tables = {name: {} for name in HEADERS}
        self.strays = 0

    def row(self, name, identity=None):
        pick, self.serial = self.random.choice, self.serial + 1
        day = date(2020, 1, 1) + timedelta(self.serial)

        def key(table):
            # Now and then a row names one that only comes later, or never.
            coming = f"{table[0]}{len(self.tables[table]) + 1}"
            return coming if self.random.random() < self.strays else pick([*self.tables[table]])[0]

        own = next(f"{name[0]}{n}" for n in range(1, 999) if (f"{name[0]}{n}",) not in self.tables[name])
        row = {
            "customers": lambda: (own, pick([20, 30, 41])),
            "products": lambda: (own, pick([1.5, 2.25])),
            "orders": lambda: (
                own,
                pick([key("customers")] * 9 + [""]),
                day,
                pick("ABC"),
                pick([5.5, 80.5, ""]),
            ),
            "items": lambda: (key("orders"), key("products"), pick([1, 2, 3])),
            "visits": lambda: (key("customers"), day, pick([1, 2])),
        }[name]()
        return (*identity, *row[len(identity) :]) if identity else row

    def change(self, name, way, n_new):
        """Change a table, and return the rows of the file that does the same to the database."""
        table, given = self.tables[name], {}
        some = [identity for identity in table if self.random.random() < 0.6] or list(table)
        if way == "replace":
            self.tables[name] = table = {identity: table[identity] for identity in some}
        for identity in some if way != "append" else ():
            given[identity] = table[identity] = self.row(name, identity)
        for _ in range(n_new):
            row = self.row(name)
            if (identity := row[: IDENTITY[name]]) not in table:
                given[identity] = table[identity] = row
        return given.values()


def saved(folder, tables):
    lines = {
        name: [HEADERS[name], *(",".join(map(str, row)) for row in given)] for name, given in tables.items()
    }
    return write(folder, {f"{name}.csv": "\n".join(text) + "\n" for name, text in lines.items()}).parent


def declare(db):
    db.declare("orders", time="placed", outcomes="total", entities="status")
    db.declare("customers", time=False)
    db.derive("orders", large="total > 10")
    db.derive_links("bought", "customers", "orders_customer|orders|items")


def everything(db):
    return contents(db), rows(db, "SELECT type, source_key, target_key, attributes FROM rejects ORDER BY ALL")


@pytest.mark.parametrize("seed", range(2))
def test_random_changes_give_what_one_load_gives(db, tmp_path, seed):
    shop = Shop(seed)
    sizes = {"customers": 8, "products": 6, "orders": 20, "items": 40, "visits": 20}
    first = saved(tmp_path / "first", {name: shop.change(name, "append", n) for name, n in sizes.items()})
    db.load(first)
    mapping, shop.strays = db.map(first, relative_to=first), 0.2
    declare(db)
    for step, way in enumerate(shop.random.sample(["append", "update", "replace"] * 2, 6)):
        names = [name for name in HEADERS if shop.random.random() < 0.6][-4:] or ["orders"]
        db.load(
            saved(tmp_path / str(step), {name: shop.change(name, way, 4) for name in names}), **{way: True}
        )
    final = saved(tmp_path / "final", {name: table.values() for name, table in shop.tables.items()})
    with relsql.connect() as fresh:
        fresh.load(write(final, {"shop.toml": mapping}))
        declare(fresh)
        assert everything(db) == everything(fresh)


@pytest.fixture
def load(db, tmp_path):
    """Load a new folder of CSV files, given as text by name."""
    serial = iter(range(99))

    def run(way=None, options=None, **tables):
        folder = write(
            tmp_path / f"week{next(serial)}", {f"{name}.csv": text for name, text in tables.items()}
        )
        return db.load(folder.parent, **({way: True} if way else {}), **(options or {}))

    return run


CUSTOMERS = "customer_id,age\n1,30\n2,40\n"
SALES = "customer_id,product_id,day,amount\n"


def test_plain_files_are_read_by_the_mapping_that_read_them_first(shop, load, caplog):
    shop.drop("customer.name")
    orders = "order_id,customer_id,placed,total\n99,4,2020-03-01,16\n"
    loaded = load("append", customers="customer_id,name\n4,Di\n", orders_week_9=orders)
    assert counts(loaded) == {"customer": 1, "order": 1, "product": 1, "placed_by": 1, "contains": 1}
    assert objects(shop, "order")["99"] == {"placed": date(2020, 3, 1), "total": 16, "large": True}
    assert (("99", "fig", 1) in links(shop, "contains"), rows(shop, "FROM rejects")) == (True, [])
    load("update", orders="order_id,placed\n99,2020-03-02\n")
    assert (("99", "4") in links(shop, "placed_by"), objects(shop, "order")["99"]["total"]) == (True, 16)
    load("update", items="order_id,product,quantity\n99,fig,2\n", orders_10=orders.replace("16", "17"))
    assert (objects(shop, "order")["99"]["total"], "order: the update" in caplog.text) == (17, False)
    with pytest.raises(DataError, match="no column customer_id, from which the links placed_by come"):
        load("replace", orders="order_id,placed\n99,2020-03-02\n")


def test_a_new_table_may_come_with_new_rows_of_the_one_it_refers_to(db, load):
    load(customers=CUSTOMERS)
    load("append", customers="customer_id,age\n3,50\n", calls="call_id,customer_id\n1,1\n2,3\n3,3\n")
    assert links(db, "calls_customer") == [("1", "1"), ("2", "3"), ("3", "3")]


def test_an_object_that_many_rows_name_keeps_the_links_of_its_other_rows(db, load, tmp_path):
    mapping = """
        [objects.city]
        file = "t.csv"
        key = "city"
        prefer = ["id"]
        keep = []
        [objects.shop]
        file = "t.csv"
        key = "id"
        [links.has]
        file = "t.csv"
        source = { city = "city" }
        target = { shop = "id" }"""
    db.load(write(tmp_path / "first", {"m.toml": mapping, "t.csv": "id,city\n1,Oslo\n2,Bergen\n"}))
    load("update", t="id,city\n2,Oslo\n")
    assert links(db, "has") == [("Oslo", "1"), ("Oslo", "2")]


@pytest.mark.parametrize("way, expected", [("append", 3), ("update", 3), ("replace", 1)])
def test_a_database_that_remembers_no_load_still_links_new_rows(db, load, way, expected):
    load(customers=CUSTOMERS, orders="order_id,customer_id\n10,1\n11,2\n")
    db.sql("DELETE FROM load_entries")
    load(way, orders="order_id,customer_id\n12,2\n")
    assert len(links(db, "orders_customer")) == expected
    load("replace", orders="order_id,customer_id\n13,1\n")
    assert links(db, "orders_customer") == [("13", "1")]


def test_rows_with_no_key_are_not_added_twice(db, load):
    old, new = "1,1,2020-01-01,5\n2,1,2020-01-02,6\n2,1,2020-01-02,6\n", "1,2,2020-01-08,7\n"
    load(customers=CUSTOMERS, products="product_id,price\n1,5\n2,6\n", sales=SALES + old)
    with pytest.raises(DataError, match="in sales already, from load 1"):
        load(
            "append",
            sales=(SALES + "".join(sorted(old.splitlines(True), reverse=True))).replace("\n", "\r\n"),
        )
    with pytest.raises(DataError, match=r"already has 3 of the 4 rows of sales\.csv\. Give --update"):
        load("append", sales=SALES + old + new)
    loaded = load("update", sales=SALES + old + new)
    assert (loaded.n_links, loaded.n_updated, len(links(db, "sales"))) == (1, 3, 4)
    with pytest.raises(DataError, match=r"1 of the rows of sales\.csv could be changed rows or new ones"):
        load("update", sales=SALES + new.replace(",7", ",8"))


def test_each_file_of_a_folder_is_appended_once(db, load):
    load(customers=CUSTOMERS, products="product_id,price\n1,5\n2,6\n", sales=SALES + "1,1,2020-01-01,5\n")
    weeks = {f"sales_{n}": f"{SALES}1,2,2020-02-0{n},7\n" for n in (1, 2, 3)}
    with pytest.raises(DataError, match=r"sales_2\.csv are those of sales_1\.csv too"):
        load("append", sales_1=weeks["sales_1"], sales_2=weeks["sales_1"])
    load("append", sales_1=weeks["sales_1"], sales_2=weeks["sales_2"])
    with pytest.raises(DataError, match=r"sales_2\.csv are in sales already, from load 2"):
        load("append", sales_2=weeks["sales_2"], sales_3=weeks["sales_3"])
    assert len(links(db, "sales")) == 3


def test_an_update_is_not_misled_by_keys_that_a_spreadsheet_changed(db, load):
    load(staff="staff_id,age\n001,30\n002,40\n", calls="row_id,minutes\n1,5\n2,6\n3,6\n")
    with pytest.raises(DataError, match="'1' looks like the stored '001'"):
        load("update", staff="staff_id,age\n1,31\n")
    with pytest.raises(DataError, match=r"row_id seems to number the rows of calls\.csv anew"):
        load("update", calls="row_id,minutes\n1,50\n2,60\n")
    assert load("update", calls="row_id,minutes\n1,5\n2,6\n3,70\n4,8\n").n_objects == 1


def test_a_line_number_completes_a_key_however_few_the_rows(db, load):
    load(orders="order_id,x\n1,1\n2,2\n", lines="order_id,line_no,q\n1,1,5\n1,2,6\n2,1,7\n")
    load("update", lines="order_id,line_no,q\n1,2,60\n2,2,8\n")
    assert [line["q"] for line in objects(db, "lines").values()] == [5, 60, 7, 8]


def test_a_file_with_another_delimiter_has_its_own_decimal_mark(db, load):
    load(t="id;v\n1;1,5\n")
    load("append", t="id,v\n2,1.125\n")
    assert objects(db, "t")["2"] == {"v": 1.125}


def test_amounts_in_another_currency_are_refused(db, load):
    load(t="id,price\n1,$5\n")
    load("append", t="id,price\n2,USD 6\n")
    with pytest.raises(DataError, match=r"has price in €, but the stored rows had it in \$"):
        load("append", t="id,price\n3,€7\n")
    assert list(objects(db, "t")) == ["1", "2"]


def test_an_export_that_grows_needs_no_key_and_no_date(db, load):
    old, new = "weight,colour\n5,red\n5,blue\n6,red\n", "5,red\n"
    load(plants=old)
    with pytest.raises(DataError, match="already has 3 of the 4 rows"):
        load("append", plants=old + new)
    assert load("update", plants=old + new).n_objects == 1
    assert load("append", plants="weight,colour\n" + new).n_objects == 1
    assert list(objects(db, "plants")) == list("12345")


def test_a_column_is_read_as_it_was_the_first_time(db, load):
    load(t='id,v,day,code\n1,"1,5",13/01/2020,A7\n')
    load("append", t='id,v,day,code\n2,"1,125",01/02/2020,12\n')
    assert objects(db, "t")["2"] == {"v": 1.125, "day": date(2020, 2, 1), "code": "12"}
    load(options={"date_format": "%d.%m.%y"}, u="id,day\n1,01.02.20\n")
    load("append", u="id,day\n2,03.04.20\n")
    assert objects(db, "u")["2"] == {"day": date(2020, 4, 3)}
    load(w="id,zip,land,name\n1,12345,NA,Ann\n2,-,US,NA\n")
    load("append", w="id,zip,land,name\n3,-,NA,NA\n")
    assert objects(db, "w")["3"] == {"zip": None, "land": "NA", "name": None}
    with pytest.raises(DataError, match="'01234' in the column zip is not a plain number"):
        load("append", w="id,zip\n4,01234\n")


def test_links_with_a_key_of_their_own_are_updated_by_it(db, load):
    header = "order_id,customer_id,product_id,status\n"
    load(
        customers=CUSTOMERS,
        products="product_id,price\n1,5\n2,6\n",
        orders=header + "7,1,1,open\n8,2,2,open\n",
    )
    with pytest.raises(DataError, match="already has the order_id of 1 of the rows"):
        load("append", orders=header + "8,2,1,paid\n")
    load("update", orders=header + "8,2,1,paid\n9,1,1,paid\n")
    assert links(db, "orders") == [("1", "1", 7, "open"), ("1", "1", 9, "paid"), ("2", "1", 8, "paid")]


@pytest.mark.parametrize("remembers", [True, False])
def test_links_that_were_stored_without_their_key_still_take_new_rows(db, load, remembers):
    header = "order_id,customer_id,product_id,status\n"
    load(
        customers=CUSTOMERS,
        products="product_id,price\n1,5\n2,6\n",
        orders=header + "7,1,1,open\n8,2,2,open\n",
    )
    db.drop("orders.order_id")
    if not remembers:
        db.sql("DELETE FROM load_entries")
    load("append", orders=header + "9,1,2,open\n")
    load("update", orders=header + "8,2,2,paid\n")
    assert links(db, "orders") == [("1", "1", "open"), ("1", "2", "open"), ("2", "2", "paid")]


def test_the_values_of_an_entity_are_keys(db, load):
    load(options={"entities": "version"}, t="id,version\n1,1.10\n2,1.1\n")
    load("append", t="id,version\n3,7.0\n4,\n")
    load("append", sizes="id,version\n5,big\n")
    assert (links(db, "t_version"), "sizes" in db.catalog.object_types) == (
        [("1", "1.10"), ("2", "1.1"), ("3", "7")],
        True,
    )


def test_one_flat_file_becomes_linked_data_and_stays_so(cli, tmp_path):
    header, path = "DirectorID,Made By,released,gross\n", tmp_path / "films.duckdb"
    files = {"1995.csv": header + "7,Alder,1995-01-06,5\n7,Birch,1995-02-01,6\n,Birch,1995-02-01,7\n"}
    first = write(tmp_path, files | {"later.csv": header + "8,Alder,1996-01-01,8\n"})
    options = [
        "--entity",
        "DirectorID",
        "--entity",
        "Made By=studio",
        "--time",
        "released",
        "--outcome",
        "gross",
    ]
    assert cli("load", path, first, "--name", "film", *options).status == 0
    assert cli("load", path, tmp_path / "later.csv", "--append").status == 0
    assert (
        "is for a single table" in cli("load", tmp_path / "other.duckdb", tmp_path, "--time", "released").err
    )
    with relsql.connect(path, read_only=True) as db:
        assert links(db, "film_director") == [("1", "7"), ("2", "7"), ("4", "8")]
        assert (len(links(db, "film_studio")), db.catalog.object_type("film").time) == (4, "released")


def test_a_mapping_takes_back_only_what_it_declared(shop, tmp_path):
    shop.declare("contains", outcomes="quantity")
    shop.declare("customer", time=False)
    shop.load(
        write(tmp_path, {"shop.toml": SHOP["shop.toml"].replace('outcomes = ["total"]', "")}), replace=True
    )
    catalog = shop.catalog
    assert not catalog.object_type("order").attribute("total").outcome
    assert catalog.link_type("contains").attribute("quantity").outcome
    assert catalog.object_type("customer").timeless


def test_a_replacement_that_lacks_a_column_reveals_nothing(db):
    loans = pd.DataFrame({"id": [1], "status": [1], "closed": [5], "gross": [3], "hit": [0]})
    db.add_objects("loan", loans, key="id", known_at={"status": "closed"}, derived_from={"hit": ["gross"]})
    db.add_objects("loan", loans.drop(columns=["closed", "gross"]), key="id", replace=True)
    loan = db.catalog.object_type("loan")
    assert (loan.attribute("status").outcome, loan.attribute("hit").derived_from) == (True, ("#gross",))


def test_frames_update_links_and_attributes(shop):
    ends = {"source": {"order": "o"}, "target": {"product": "p"}}
    shop.add_links("contains", pd.DataFrame({"o": [10], "p": ["tea"], "quantity": [9]}), **ends, update=True)
    shop.add_links("contains", pd.DataFrame({"o": [10, 11], "p": "jam"}), **ends, update=True)
    assert links(shop, "contains")[:3] == [("10", "jam", 2), ("10", "tea", 9), ("11", "jam", None)]
    shop.add_attributes("order", pd.DataFrame({"id": [11, 12], "total": [None, 30]}), key="id", update=True)
    assert [order["large"] for order in objects(shop, "order").values()] == [False, None, True]


def test_of_two_new_databases_only_one_gets_the_name(tmp_path):
    path = tmp_path / "new.duckdb"
    with pytest.raises(StorageError, match="Another process made"), written_whole(path) as draft:
        relsql.connect(draft).close()
        with relsql.connect(path) as quicker:
            quicker.add_objects("first", pd.DataFrame({"id": [1]}), key="id")
    with relsql.connect(path, read_only=True) as db:
        assert list(db.catalog.object_types) == ["first"]


def test_a_write_rebuilds_only_the_views_that_it_changes(shop):
    def made():
        return dict(shop.sql_rows("SELECT view_name, view_oid FROM duckdb_views() WHERE NOT internal")[1])

    before = made()
    shop.add_objects("alone", pd.DataFrame({"id": [1], "size": [2]}), key="id")
    assert [name for name, oid in made().items() if oid != before[name]] == ["attributes"]


def test_polars_frames_go_in_as_pandas_ones_do(db):
    pl = pytest.importorskip("polars")
    columns = {"id": [1, 2], "x": [float("nan"), 1.5], "tags": [["a"], []], "day": ["2020-01-31", None]}
    columns |= {"kind": ["a", None], "size": ["s", "m"], "none": [None, None]}
    db.add_objects("t", pd.DataFrame(columns), key="id", time="day")
    expected = contents(db)
    frame = pl.DataFrame(columns, schema_overrides={"kind": pl.Categorical, "size": pl.Enum(["s", "m"])})
    for each in (frame, frame.lazy()):
        db.add_objects("t", each, key="id", replace=True)
        assert contents(db) == expected
