import os
import sqlite3
import traceback
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from uuid import uuid4

import duckdb
import pytest
import sqlalchemy as sa

import relsql
from relsql import DataError, RelsqlError, UsageError
from relsql.load.databases import connected
from relsql.load.urls import without_password
from tests.load.helpers import contents, counts, links, objects, rows, write

# A composite key referred to in the other order, a self reference, a reference to a column that is not the
# key, a junction with an attribute, a table with no key, and awkward names.
SCHOOL = """
    CREATE TABLE "order" (
        id INTEGER PRIMARY KEY, badge TEXT UNIQUE, "né.e" DATE, boss INTEGER REFERENCES "order" (id));
    CREATE TABLE course (dept TEXT, no INTEGER, "a ""b"" %s" TEXT, PRIMARY KEY (dept, no));
    CREATE TABLE takes (
        who INTEGER REFERENCES "order" (id), d TEXT, n INTEGER, grade INTEGER,
        PRIMARY KEY (who, d, n), FOREIGN KEY (d, n) REFERENCES course (dept, no));
    CREATE TABLE visit (badge TEXT REFERENCES "order" (badge), minutes INTEGER);
    CREATE TABLE unused (id INTEGER PRIMARY KEY, note TEXT);
    INSERT INTO "order" VALUES (1, '2', '1990-01-02', NULL);
    INSERT INTO "order" VALUES (2, '1', NULL, 1);
    INSERT INTO course VALUES ('cs', 1, '007'), ('cs', 2, 'NA');
    INSERT INTO takes VALUES (1, 'cs', 2, 5), (2, 'cs', 1, NULL);
    INSERT INTO visit VALUES ('2', 30), (NULL, 5);
"""


def check_school(db):
    assert objects(db, "order") == {
        "1": {"badge": "2", "né.e": date(1990, 1, 2)},
        "2": {"badge": "1", "né.e": None},
    }
    assert objects(db, "course") == {"cs|1": {'a "b" %s': "007"}, "cs|2": {'a "b" %s': "NA"}}
    assert objects(db, "visit") == {"1": {"minutes": 30}, "2": {"minutes": 5}}
    assert objects(db, "unused") == {}
    assert contents(db)["links"] == {
        "order_boss": [("2", "1")],
        "takes": [("1", "cs|2", 5), ("2", "cs|1", None)],
        "visit_badge": [("1", "1")],
    }


def sqlite(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


@pytest.mark.parametrize("as_url", [False, True])
def test_sqlite(db, tmp_path, as_url):
    path = sqlite(
        tmp_path / "school #1.db",
        SCHOOL.replace("(d, n) REFERENCES course (dept, no)", "(n, d) REFERENCES COURSE (no, dept)"),
    )
    before = path.read_bytes()
    db.load(f"sqlite:///{path}" if as_url else path)
    check_school(db)
    assert path.read_bytes() == before


def test_duckdb_and_its_printed_mapping(db, tmp_path):
    with duckdb.connect(tmp_path / "school.duckdb") as connection:
        connection.execute(SCHOOL)
    db.load(tmp_path / "school.duckdb")
    check_school(db)
    db.load(write(tmp_path, {"m.toml": db.map(tmp_path / "school.duckdb")}), replace=True)
    check_school(db)


def test_a_column_whose_type_changes_between_batches(db, tmp_path, monkeypatch):
    monkeypatch.setattr(connected, "_BATCH_ROWS", 1)
    script = """
        CREATE TABLE t (id INTEGER PRIMARY KEY, n NUMERIC, mixed, late TEXT, never DATE);
        INSERT INTO t VALUES (1, NULL, 1, NULL, NULL), (2, 3, 'x', NULL, NULL),
            (3, 3.7, 2, '2020-01-02', NULL), (4, '', NULL, NULL, NULL);"""
    db.load(sqlite(tmp_path / "t.db", script))
    assert rows(db, "SELECT n, mixed, late, never FROM objects_t ORDER BY __key") == [
        (None, "1", None, None),
        (3, "x", None, None),
        (3.7, "2", date(2020, 1, 2), None),
        (None, None, None, None),
    ]


def test_a_key_declared_backwards_is_turned(db, tmp_path):
    script = """
        CREATE TABLE movies (id INTEGER PRIMARY KEY, director_id INTEGER);
        CREATE TABLE directors (id INTEGER PRIMARY KEY REFERENCES movies (director_id));
        INSERT INTO movies VALUES (1, 7), (2, 7); INSERT INTO directors VALUES (7);"""
    db.load(sqlite(tmp_path / "m.db", script))
    assert links(db, "movies_director") == [("1", "7"), ("2", "7")]


def test_links_are_inferred_where_a_database_declares_none(db, tmp_path):
    script = "CREATE TABLE shop AS SELECT 1 AS id; CREATE TABLE sale AS SELECT 5 AS id, 1 AS shop_id;"
    db.load(sqlite(tmp_path / "s.db", script))
    assert links(db, "sale_shop") == [("5", "1")]


def test_sources_that_cannot_be_loaded(db, tmp_path):
    with pytest.raises(DataError, match="does not exist"):
        db.load(f"sqlite:///{tmp_path}/absent.db")
    assert not list(tmp_path.iterdir())
    relsql.connect(tmp_path / "own.duckdb").close()
    with pytest.raises(UsageError, match="relsql export"):
        db.load(tmp_path / "own.duckdb")
    with pytest.raises(DataError, match="Cannot read"):
        db.load(write(tmp_path, {"cut.db": b"SQLite format 3\0" + b"x" * 200}))


def test_chinook(db, data):
    loaded = db.load(data / "chinook" / "Chinook_Sqlite.sqlite")
    tables = {
        "Album": 347,
        "Artist": 275,
        "Customer": 59,
        "Employee": 8,
        "Genre": 25,
        "Invoice": 412,
        "MediaType": 5,
    }
    tables |= {
        "InvoiceLine": 2_240,
        "Playlist": 18,
        "PlaylistTrack": 8_715,
        "Track": 3_503,
        "Employee_ReportsTo": 7,
    }
    assert counts(loaded).items() >= tables.items()
    assert loaded.n_rejected == 0
    assert db.catalog.object_type("Invoice").attribute("InvoiceDate").kind == "time"


def test_imdb_top_250(db, data):
    expected = {"movies": 250, "directors": 154, "actors": 3_201, "casting": 3_712, "movies_director": 250}
    assert counts(db.load(data / "imdb_sqlite" / "imdb.db")) == expected


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://me:s3cret@localhost:5/db", "postgresql://me@localhost:5/db"),
        ("postgresql://me:s3@cr/et@localhost/db", "postgresql://me@localhost/db"),
        ("postgresql://localhost:5/db?password=s3cret&user=me", "postgresql://localhost:5/db?user=me"),
        ("postgresql://localhost/db?user=me&sslpassword=a&password=b", "postgresql://localhost/db?user=me"),
    ],
)
def test_a_url_is_shown_without_its_password(url, shown):
    assert without_password(url) == shown


@pytest.mark.parametrize(
    "start", ["postgresql://me:s3cret@", "postgresql://me:x@s3cret@", "nosuch://me:s3cret@"]
)
def test_a_failure_never_shows_the_password(db, tmp_path, start):
    # The host is an empty folder, where the driver looks for a socket.
    with pytest.raises(RelsqlError) as failure:
        db.load(f"{start}/db?host={tmp_path}")
    assert "s3cret" not in "".join(traceback.format_exception(failure.value))


@pytest.fixture
def postgres():
    """The URL of a new database, with SCHOOL in it, on the server that .ci/postgres starts."""
    if not (server := os.environ.get("RELSQL_TEST_POSTGRES")):
        pytest.skip("needs a PostgreSQL server: run the tests under .ci/postgres")
    url = sa.make_url(server).set(database=f"test_{uuid4().hex}")

    def run(address, sql):
        with sa.create_engine(
            address, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool
        ).connect() as connection:
            connection.connection.cursor().execute(sql)

    run(server, f"CREATE DATABASE {url.database}")
    run(url, SCHOOL)
    yield url.render_as_string(hide_password=False), lambda sql: run(url, sql)
    run(server, f"DROP DATABASE {url.database}")


def test_postgres_and_its_password(postgres, tmp_path, cli):
    url, _ = postgres
    password, path = sa.make_url(url).password, tmp_path / "school.duckdb"
    runs = [cli("load", path, url), cli("map", url), cli("load", path, url), cli("load", url, path)]
    runs.append(cli("load", path, url.replace(password, f"{password}x")))
    assert [run.status for run in runs] == [0, 0, 1, 2, 1]
    assert password not in "".join(run.out + run.err for run in runs)
    with relsql.connect(path, read_only=True) as db:
        check_school(db)
        assert rows(db, "SELECT source FROM loads") == [(without_password(url),)]


def test_postgres_types(db, postgres):
    url, run = postgres
    run("""
        CREATE TYPE mood AS ENUM ('sad');
        CREATE TABLE odd (
            id uuid PRIMARY KEY, n numeric(8, 2), at timestamptz, tags text[], j jsonb, m mood,
            f float, b bytea);
        INSERT INTO odd VALUES ('00000000-0000-0000-0000-000000000001',
            1.25, '2020-01-01 10:00+02', '{a,b}', '{"x": 1}', 'sad', 'NaN', 'a')""")
    db.load(url)
    [(key, values)] = objects(db, "odd").items()
    assert key == "00000000-0000-0000-0000-000000000001"
    assert list(values.values()) == [
        Decimal("1.25"),
        datetime(2020, 1, 1, 8),
        ["a", "b"],
        '{"x": 1}',
        "sad",
        None,
        b"a",
    ]


def test_postgres_is_read_in_a_read_only_transaction(db, postgres, tmp_path):
    url, run = postgres
    run("CREATE SEQUENCE s; CREATE VIEW counting AS SELECT nextval('s') AS id")
    with pytest.raises(DataError, match="read-only transaction"):
        db.load(write(tmp_path, {"m.toml": f'[objects.t]\nurl = "{url}"\ntable = "counting"\nkey = "id"'}))


def test_empty_text_in_a_column_of_references_is_no_link(db, tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as source:
        source.executescript(
            "CREATE TABLE a (id INTEGER PRIMARY KEY, up INTEGER REFERENCES a);"
            "INSERT INTO a VALUES (1, ''), (2, 1);"
        )
    assert db.load(tmp_path / "a.db").n_rejected == 0
    assert links(db, "a_up") == [("2", "1")]


def test_a_full_text_index_is_no_data(db, tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as source:
        source.executescript(
            "CREATE TABLE note (id INTEGER PRIMARY KEY, body TEXT); CREATE TABLE found_by (id INTEGER);"
            "CREATE VIRTUAL TABLE found USING fts5(body, content='note');"
            "create  virtual table older USING fts4(body); INSERT INTO note VALUES (1, 'tea');"
        )
    db.load(tmp_path / "a.db")
    assert list(db.catalog.object_types) == ["found_by", "note"]


def test_a_partitioned_table_loads_once(db, postgres, caplog):
    url, run = postgres
    run("""
        CREATE SCHEMA shop; SET search_path = shop;
        CREATE TABLE client (id int PRIMARY KEY) PARTITION BY HASH (id);
        CREATE TABLE client_0 PARTITION OF client FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE client_1 PARTITION OF client FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        CREATE TABLE sale (id int, day date, buyer int, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
        CREATE TABLE sale_new PARTITION OF sale DEFAULT PARTITION BY RANGE (id);
        CREATE TABLE sale_all PARTITION OF sale_new DEFAULT;
        ALTER TABLE sale_all ADD FOREIGN KEY (buyer) REFERENCES client;
        CREATE TABLE town (name text); CREATE TABLE capital (country text) INHERITS (town);
        INSERT INTO client VALUES (1), (2), (3); INSERT INTO capital VALUES ('Oslo', 'Norway');
        INSERT INTO sale VALUES (1, '2020-01-01', 1), (2, '2020-01-02', 3)""")
    assert counts(db.load(url, schema="shop")) == {"client": 3, "sale": 2, "town": 1, "sale_buyer": 2}
    assert "shop.capital are loaded as part of shop.town, without country" in caplog.text
    db.declare("sale", time="day")


def test_postgres_schemas(postgres, tmp_path, cli):
    url, run = postgres
    run("""
        CREATE SCHEMA "Fees"; CREATE TABLE "Fees".unused (id int PRIMARY KEY);
        CREATE TABLE "Fees".bill (id int PRIMARY KEY, payer int REFERENCES "order");
        INSERT INTO "Fees".bill VALUES (7, 1)""")
    alone = cli("load", tmp_path / "a.duckdb", url, "--schema", "fees")
    assert "Fees.bill.payer refers to order" in alone.err
    assert "--schema Fees --schema public" in alone.err
    assert "Did you mean 'Fees'" in cli("load", tmp_path / "b.duckdb", url, "--schema", "fee").err
    both = cli("load", tmp_path / "b.duckdb", url, "--schema", "Fees", "--schema", "public")
    assert (alone.status, both.status) == (0, 0)
    with relsql.connect(tmp_path / "b.duckdb") as db:
        assert {"bill", "unused", "Fees.unused"} <= set(db.catalog.object_types)
        run("""UPDATE "Fees".bill SET payer = 2""")
        db.load(url, schema=["Fees", "public"], update=True)
        assert links(db, "bill_payer") == [("7", "2")]
        db.drop("bill", "Fees.unused", cascade=True)
        check_school(db)


def test_postgres_values_that_python_has_no_like_of(db, postgres):
    url, run = postgres
    run("""
        CREATE SCHEMA s; SET search_path = s; CREATE TYPE mood AS ENUM ('sad'); CREATE DOMAIN price AS money;
        CREATE TABLE land (code char(5) PRIMARY KEY);
        CREATE TABLE odd (
            id int PRIMARY KEY, land varchar REFERENCES land, pad char(4)[], ids uuid[], moods mood[],
            paid price, till date, since timestamptz, days date[], n numeric, span int4range, host inet);
        INSERT INTO land VALUES ('no');
        INSERT INTO odd VALUES (1, 'no', '{a}', '{00000000-0000-0000-0000-000000000001}', '{sad}', 1234.5,
            'infinity', '-infinity', '{infinity,2020-01-02}', 'Infinity', '[1,3)', '10.0.0.0/8');
        INSERT INTO odd (id, till, n) VALUES (2, '2020-01-01', 1.5)""")
    assert db.load(url, schema="s").n_rejected == 0
    first, second = objects(db, "odd").values()
    assert list(first.values()) == [
        *(["a"], ["00000000-0000-0000-0000-000000000001"], ["sad"], Decimal("1234.50")),
        *(None, None, [None, date(2020, 1, 2)], None, "[1,3)", "10.0.0.0/8"),
    ]
    assert (second["till"], second["n"], links(db, "odd_land")) == (date(2020, 1, 1), 1.5, [("1", "no")])
