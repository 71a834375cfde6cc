from collections import Counter
from datetime import date, datetime

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import relsql
from relsql import DataError, StorageError, UsageError
from tests.load.helpers import contents, links, objects, rows


def table(**columns):
    return pa.table(columns)


@pytest.fixture
def films(db):
    movies = table(id=[1, 2, 3], gross=[5, 50, None], year=[1990, 1991, 1992])
    db.add_objects(
        "movie", movies, key="id", outcomes=["gross"], derive={"flop": "NOT hit", "hit": "gross > 10"}
    )
    db.add_links("made", table(s=["a", "a", "b"], m=[1, 2, 3]), source={"studio": "s"}, target={"movie": "m"})
    db.derive_links("sibling", "movie", "made|studio|made")
    return db


@given(
    pairs=st.lists(st.tuples(st.none() | st.integers(0, 4), st.none() | st.integers(0, 4)), max_size=8),
    values=st.lists(st.none() | st.sampled_from("abc"), min_size=4, max_size=4),
    cut=st.integers(0, 8),
)
def test_links_and_their_catalog_rows_agree_with_plain_loops(pairs, values, cut):
    with relsql.connect() as db:
        db.add_objects("p", table(id=range(4), v=values), key="id")
        for part in (pairs[:cut], pairs[cut:]):
            frame = pd.DataFrame(part, columns=["a", "b"])
            db.add_links("knows", frame, source={"p": "a"}, target={"p": "b"}, append=True)
        whole = [pair for pair in pairs if None not in pair]
        good = [pair for pair in whole if 4 not in pair]
        assert contents(db)["links"]["knows"] == sorted((str(a), str(b)) for a, b in good)
        assert rows(db, "SELECT count(*) FROM rejects") == [(len(whole) - len(good),)]
        link, value = db.catalog.link_type("knows"), db.catalog.object_type("p").attribute("v")
    assert (link.n_links, link.repeats) == (len(good), len(set(good)) < len(good))
    assert link.one_target == all(n == 1 for n in Counter(a for a, _ in set(good)).values())
    assert link.one_source == all(n == 1 for n in Counter(b for _, b in set(good)).values())
    assert (value.n_known, value.n_levels) == (4 - values.count(None), len(set(values) - {None}))


def test_a_large_table_is_counted_past_its_first_rows(db):
    n = 60_000
    db.add_objects(
        "t", table(id=range(n), late=[0] * (n - 1) + [1], many=range(n), tags=[[1, 2]] * n), key="id"
    )
    db.add_links("l", table(a=[*range(n), 0], b=[0] * n + [1]), source={"t": "a"}, target={"u": "b"})
    assert [a.n_levels for a in db.catalog.object_type("t").attributes.values()] == [2, None, 2]
    assert not db.catalog.link_type("l").one_target


def test_keys_join_as_integers_floats_and_text(db):
    db.add_objects("a", pd.DataFrame({"id": [1.0, 2.0, 2.5]}), key="id")
    frame = pd.DataFrame({"x": [1, None, 2], "y": pd.Series(["1", 1.0, 2], dtype=object)})
    assert db.add_links("l", frame, source={"a": "x"}, target={"a": "y"}).n_rejected == 0
    assert (list(objects(db, "a")), links(db, "l")) == (["1", "2", "2.5"], [("1", "1"), ("2", "2")])
    with pytest.raises(DataError, match="too large to be exact"):
        db.add_objects("b", table(id=[2.0**60]), key="id")


def test_values_are_stored_in_plain_types(db):
    frame = pd.DataFrame(
        {
            "type": pd.Categorical(["x"]),
            "at": pd.to_datetime(["2020-01-01 10:00+02:00"]),
            "day": ["2020-01-31"],
            "key": ["007"],
            7: [True],
        },
        index=pd.Index([5], name="id"),
    )
    db.add_objects("order", frame, key="id", time="day")
    db.add_attributes("ORDER", table(id=["5"], nan=[float("nan")], nans=[[float("nan"), 1.0]]), key="ID")
    db.derive("order", undefined="0.0 / 0.0")
    [stored] = objects(db, "order").values()
    assert list(stored.values()) == [
        "x",
        datetime(2020, 1, 1, 8),
        date(2020, 1, 31),
        "007",
        True,
        None,
        [None, 1],
        None,
    ]


def test_columns_of_pandas_own_types(db):
    frame = pd.DataFrame(
        {"id": [1], "bin": pd.cut([1], [0, 2]), "month": pd.period_range("2020", periods=1, freq="M")}
    )
    db.add_objects(
        "t",
        frame.assign(half=pd.Series([0.5], dtype="float16"), closed=None),
        key="id",
        known_at={"bin": "closed"},
    )
    assert objects(db, "t") == {"1": {"bin": "(0, 2]", "month": "2020-01", "half": 0.5, "closed": None}}


def test_what_is_derived_follows_what_it_reads(films):
    films.add_attributes("movie", table(id=[1], gross=[99]), key="id", replace=True)
    assert objects(films, "movie")["1"] == {"gross": 99, "year": 1990, "hit": True, "flop": False}
    films.derive("movie", HIT="year > 1990")
    assert objects(films, "movie")["1"]["flop"] is True
    films.add_objects("movie", table(id=[4], gross=[0.5], year=[2000]), key="id", append=True)
    assert objects(films, "movie")["4"] == {"gross": 0.5, "year": 2000, "hit": True, "flop": False}
    attributes = films.catalog.object_type("movie").attributes
    assert attributes["gross"].outcome
    assert (attributes["hit"].derived_from, attributes["flop"].derived_from) == (("year",), ("hit",))


def test_appended_attributes_fill_gaps(films):
    films.add_attributes("movie", table(id=[2, 3], gross=[50, 70]), key="id", append=True)
    assert [movie["hit"] for movie in objects(films, "movie").values()] == [False, True, True]


def test_replacing_objects_keeps_their_links_and_rejects_the_rest(films, caplog):
    films.add_objects("movie", table(id=[9, 2, 1], gross=[1, 2, 3]), key="id", replace=True)
    now = contents(films)
    assert now["links"] == {"made": [("a", "1"), ("a", "2")], "sibling": [("1", "2"), ("2", "1")]}
    assert list(now["objects"]["studio"]) == ["a"]
    assert rows(films, "SELECT reason, source_key, target_key FROM rejects") == [("replaced movie", "b", "3")]
    assert films.catalog.object_type("movie").attribute("gross").outcome
    assert now["objects"]["movie"]["9"] == {"gross": 1, "hit": False, "flop": True}
    assert "movie no longer has the attribute year" in caplog.text


def test_derived_links_follow_appends_and_replacements(films):
    films.derive_links("cousin", "movie", "sibling:out|movie|sibling:out")
    ends = {"source": {"studio": "s"}, "target": {"movie": "m"}}
    films.add_links("made", table(s=["a"], m=[3]), **ends, append=True)
    assert len(links(films, "sibling")) == len(links(films, "cousin")) == 6
    films.add_links("made", table(s=["c", "c"], m=[2, 3]), **ends, replace=True)
    assert (links(films, "sibling"), links(films, "cousin")) == ([("2", "3"), ("3", "2")], [])
    assert contents(films)["objects"]["studio"] == {"c": {}}
    with pytest.raises(UsageError, match="derived from each other"):
        films.derive_links("sibling", "movie", "cousin")


TIMES = st.none() | st.integers(0, 3)


@given(
    first=st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), TIMES), min_size=3, max_size=8),
    second=st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=3, max_size=8),
    born=st.lists(TIMES, min_size=3, max_size=3),
)
def test_a_derived_link_dates_from_its_earliest_whole_walk(first, second, born):
    expected = {}
    for x, middle, time in first:
        for y in (y for y, other in second if other == middle and y != x):
            expected.setdefault((str(x), str(y)), [])
            if None not in (time, born[middle]):
                expected[str(x), str(y)].append(max(time, born[middle]))
    with relsql.connect() as db:
        ends = {"source": {"x": "a"}, "target": {"m": "b"}}
        db.add_objects("m", table(id=range(3), born=pa.array(born, pa.int64())), key="id", time="born")
        db.add_links("one", pd.DataFrame(first, columns=["a", "b", "at"], dtype="Int64"), **ends, time="at")
        db.add_links("two", pd.DataFrame(second, columns=["a", "b"]), **ends)
        db.derive_links("both", "x", "one|m|two")
        assert db.catalog.link_type("both").time == "time"
        assert {(x, y): time for x, y, time in links(db, "both")} == {
            pair: min(times, default=None) for pair, times in expected.items()
        }


def test_a_derived_link_becomes_timed_when_its_path_does(films):
    films.add_attributes("studio", table(id=["a"], founded=[1920]), key="id", time="founded")
    assert links(films, "sibling") == [("1", "2", 1920), ("2", "1", 1920)]
    films.drop("studio.founded")
    assert links(films, "sibling") == [("1", "2"), ("2", "1")]


def test_dropping(films):
    assert films.drop("movie.hit", cascade=True) == ["movie.hit", "movie.flop"]
    assert films.drop("sibling", "made") == ["sibling", "made", "studio"]
    assert contents(films)["objects"] == {"movie": objects(films, "movie")}
    assert objects(films, "movie")["1"] == {"gross": 5, "year": 1990}
    films.drop("movie")
    assert len(films.sql("FROM attributes")) == len(films.sql("FROM objects")) == 0


def append_movie(**columns):
    return lambda db: db.add_objects("movie", table(**columns), key="id", append=True)


def link(name, target="movie", **options):
    return lambda db: db.add_links(
        name, table(a=[1], b=[2]), source={"movie": "a"}, target={target: "b"}, **options
    )


REFUSED = {
    "row 3: duplicate key '1', already used in the frame, row 1": lambda db: db.add_objects(
        "t", table(id=[1, 2, 1]), key="id"
    ),
    "that movie is already in the database": append_movie(id=[3]),
    "new rows have VARCHAR, such as 'lots'": append_movie(id=[4], gross=["lots"]),
    "in the new rows. Did you mean 'gross'": append_movie(id=[4], gros=[1]),
    "hit is derived": append_movie(id=[4], hit=[True]),
    "keeps it for itself": lambda db: db.add_objects("t", table(id=[1], __KEY=[1]), key="id"),
    "link type made is already": link("MADE"),
    "made links studio to movie, not movie to movie": link("made", append=True),
    "sibling is derived": link("sibling", append=True),
    "which this change would break": link("made", "other", replace=True),
    "Choose one": link("made", append=True, replace=True),
    "Unknown option 'outcome'": link("new", outcome=["b"]),
    "already has the attribute gross": lambda db: db.add_attributes(
        "movie", table(id=[1], GROSS=[1]), key="id"
    ),
    "already has another gross": lambda db: db.add_attributes(
        "movie", table(id=[1], gross=[6]), key="id", append=True
    ),
    "Unknown type 'movi'. Did you mean 'movie'": lambda db: db.add_attributes(
        "movi", table(id=[1]), key="id"
    ),
    "Cannot derive x: Conversion": lambda db: db.derive("movie", x="CAST(key || 'x' AS INT)"),
    "holds loaded data": lambda db: db.derive("movie", gross="1"),
    "leads back to itself": lambda db: db.derive("movie", hit="NOT flop"),
    "holds BOOLEAN, but a time": lambda db: db.add_objects("t", table(id=[1], t=[True]), key="id", time="t"),
    "cannot be numeric": lambda db: db.add_objects(
        "t", table(id=[1], t=[True]), key="id", kinds={"t": "numeric"}
    ),
    "made exists and holds loaded data": lambda db: db.derive_links("made", "movie", "sibling"),
    "follows no link": lambda db: db.derive_links("me", "movie", "self"),
    "would also drop movie.hit, movie.flop": lambda db: db.drop("movie.gross"),
    "would also drop made, sibling": lambda db: db.drop("studio"),
    "Did you mean 'movie.year'": lambda db: db.drop("movie.yaer"),
    "pandas DataFrame or an Arrow table": lambda db: db.add_objects("t", "t.csv", key="id"),
}


def test_a_refused_write_says_why_and_changes_nothing(films):
    before = contents(films)
    for message, write in REFUSED.items():
        with pytest.raises((DataError, UsageError), match=message):
            write(films)
        assert contents(films) == before, message


def test_a_read_only_database_refuses_writes(movies):
    with pytest.raises(StorageError, match="read-only"):
        movies.add_objects("t", table(id=[1]), key="id")


def test_appending_reads_text_as_the_stored_dates_and_rounds_no_stored_value(db):
    db.add_objects("t", table(id=[1], on=["2020-03-01"], n=[2**60 + 1]), key="id", time="on")
    db.add_objects("t", table(id=[2], on=["2020-03-02"]), key="id", append=True)
    with pytest.raises(DataError, match=f"cannot hold its value {2**60 + 1}"):
        db.add_objects("t", table(id=[3], n=[1.0]), key="id", append=True)
    assert objects(db, "t") == {
        "1": {"on": date(2020, 3, 1), "n": 2**60 + 1},
        "2": {"on": date(2020, 3, 2), "n": None},
    }
