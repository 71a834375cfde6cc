"""Times, outcomes and entities can be declared of stored data, and last through later changes."""

from datetime import date

import pandas as pd
import pytest

import relsql
from tests.load.helpers import contents, links, objects

FILMS = pd.DataFrame(
    {
        "id": [1, 2, 3],
        "released": ["1995-01-06", "1996-03-15", None],
        "DirectorID": [7.0, 7.0, None],
        "genres": [["war", "noir", "war"], [], ["noir"]],
        "gross": [5, 6, 7],
        "counted": [1, 2, 3],
    }
)


@pytest.fixture
def films(db):
    db.add_objects("film", FILMS, key="id")
    return db


def test_declaring_later_equals_declaring_at_the_load(films):
    meanings = {"time": "released", "outcomes": ["gross"], "known_at": {"gross": "counted"}}
    films.declare("FILM", **meanings, entities=["DirectorID"])
    assert objects(films, "film")["1"]["released"] == date(1995, 1, 6)
    with relsql.connect() as other:
        other.add_objects("film", FILMS, key="id", **meanings, entities=["DirectorID"])
        assert contents(films) == contents(other)


def test_a_link_type_is_declared_and_derived_links_follow(shop):
    shop.derive_links("sold_with", "product", "contains|order|contains")
    shop.declare("order", time=False)
    assert shop.catalog.link_type("sold_with").time is None
    shop.declare("contains", time="quantity")
    assert links(shop, "sold_with") == [("jam", "tea", 2), ("tea", "jam", 2)]


def test_no_time_and_entities_survive_an_export(films, tmp_path):
    films.declare("film", time=False, entities={"DirectorID": "person", "genres": "genre"})
    with relsql.connect() as copy:
        copy.load(films.export(tmp_path / "backup"))
        assert contents(copy) == contents(films)
        film = copy.catalog.object_type("film")
        assert (film.time, film.timeless) == (None, True)
        copy.declare("film", time="counted")
        assert not copy.catalog.object_type("film").timeless


def test_an_outcome_can_be_made_plain_again(films):
    films.declare("film", outcomes="gross", known_at={"gross": "counted"})
    films.declare("film", plain="gross")
    gross = films.catalog.object_type("film").attribute("gross")
    assert (gross.outcome, gross.known_at) == (False, None)


def test_entities_follow_their_column(films):
    films.declare("film", entities=["DirectorID", "genres"])
    assert links(films, "film_director") == [("1", "7"), ("2", "7")]
    assert links(films, "film_genres") == [("1", "noir"), ("1", "war"), ("3", "noir")]
    assert not any("DirectorID" in name for name in films.features("film"))
    loaded = films.add_objects("film", pd.DataFrame({"id": [4], "DirectorID": [8]}), key="id", append=True)
    assert (loaded.n_objects, loaded.n_links) == (2, 1)
    films.add_attributes("film", pd.DataFrame({"id": [3, 4], "DirectorID": [9, 8]}), key="id", replace=True)
    assert links(films, "film_director") == [("3", "9"), ("4", "8")]
    assert set(objects(films, "director")) == {"8", "9"}
    assert films.drop("film_director") == ["film_director", "director"]
    assert films.catalog.object_type("film").attribute("DirectorID").kind == "numeric"
    contents(films)


def test_two_columns_may_name_one_type(db):
    db.add_objects("airport", pd.DataFrame({"code": ["OSL", "BGO"]}), key="code")
    flights = pd.DataFrame({"n": [1, 2], "origin": ["OSL", "BGO"], "dest": ["BGO", "TRD"]})
    loaded = db.add_objects("flight", flights, key="n", entities={"origin": "airport", "dest": "airport"})
    assert (links(db, "flight_dest"), len(links(db, "flight_origin"))) == ([("1", "BGO")], 2)
    assert loaded.n_rejected == 1


@pytest.mark.parametrize(
    "options, message",
    [
        ({}, "Say what to declare"),
        ({"time": "relased"}, "Did you mean 'released'"),
        ({"time": "genres"}, "a time must be"),
        ({"time": True}, "`time` of film must be"),
        ({"known_at": ["gross"]}, "`known_at` of film must be"),
        ({"entities": "gross", "outcomes": "gross"}, "would see it through the link film_gross"),
    ],
)
def test_a_wrong_declaration_changes_nothing(films, options, message):
    before = contents(films)
    with pytest.raises(relsql.RelsqlError, match=message):
        films.declare("film", **options)
    assert contents(films) == before


def test_the_command(cli, tmp_path):
    with relsql.connect(path := tmp_path / "films.duckdb") as db:
        db.add_objects("film", FILMS, key="id")
    options = ["--no-time", "--outcome", "gross", "--known-at", "gross=released", "--entity", "genres=genre"]
    assert cli("declare", path, "film", *options).status == 0
    assert "gross=COLUMN" in cli("declare", path, "film", "--known-at", "gross").err
    with relsql.connect(path, read_only=True) as db:
        film = db.catalog.object_type("film")
        assert (film.timeless, film.attribute("gross").known_at) == (True, "released")
        assert len(links(db, "film_genre")) == 3
