"""Folders and workbooks, whose keys and links are inferred."""

import logging
import sys
from datetime import date, datetime

import openpyxl
import pandas as pd
import pytest

from relsql import DataError, UsageError
from tests.load.helpers import contents, counts, links, objects, write

FILMS = {
    "movies.csv": "id,title,studio_id,year\n1,A,1,1\n2,B,2,2\n3,C,,1\n",
    "studios.csv": "id,name,parent_id\n1,Fox,\n2,Lux,1\n",
    "people.csv": "PersonId,name\n1,Ann\n2,Bo\n",
    "cast.csv": "movie_id,PersonId,billing\n1,1,1\n2,1,1\n3,2,2\n",
    "README.md": "Some films.",
    "notes.json": "{}",
}


def ends(db):
    return {name: (link.source_type, link.target_type) for name, link in db.catalog.link_types.items()}


def test_links_are_inferred_from_names_and_printed(db, tmp_path, caplog):
    caplog.set_level(logging.INFO, "relsql")
    db.load(write(tmp_path, FILMS).parent)
    assert ends(db) == {
        "cast": ("movies", "people"),
        "movies_studio": ("movies", "studios"),
        "studios_parent": ("studios", "studios"),
    }
    assert objects(db, "movies")["1"] == {"title": "A", "year": 1}
    assert links(db, "cast") == [("1", "1", 1), ("2", "1", 1), ("3", "2", 2)]
    assert "Link cast, from movies (movie_id) to people (PersonId)." in caplog.messages
    assert "Passed over, as not tables by their names: notes.json." in caplog.messages


def test_parquet_tables_give_the_same_database(db, tmp_path):
    db.load(write(tmp_path / "csv", FILMS).parent)
    before = contents(db)
    for path in (tmp_path / "csv").glob("*.csv"):
        pd.read_csv(path).to_parquet(tmp_path / f"{path.stem}.parquet")
    db.load(tmp_path, replace=True)
    assert contents(db) == before


def test_a_folder_of_part_files_is_one_table(db, tmp_path):
    parts = write(tmp_path / "sales [1].parquet", {"_SUCCESS": "", "._part-0.parquet": "no table"}).parent
    pd.DataFrame({"id": [1], "price": [2]}).to_parquet(parts / "part-0.parquet")
    pd.DataFrame({"price": [2.5], "id": [2]}).to_parquet(parts / "part-1.parquet")
    mapping = write(
        tmp_path / "m", {"m.toml": f'[objects."sales [1]"]\nfile = "../{parts.name}"\nkey = "id"'}
    )
    for source in (parts, tmp_path, mapping):
        db.load(source, replace=True)
        assert list(db.catalog.object_types) == ["sales [1]"]
        assert objects(db, "sales [1]") == {"1": {"price": 2}, "2": {"price": 2.5}}
    (parts / "year=2020").mkdir()
    with pytest.raises(DataError, match="no folders inside"):
        db.load(mapping, replace=True)


def test_what_pandas_saves_in_parquet(db, tmp_path):
    at = pd.to_datetime(["2021-03-01 08:00"] * 2).tz_localize("Europe/Oslo").as_unit("ns")
    pd.DataFrame({"at": at}, index=pd.RangeIndex(101, 105, 2, name="id")).to_parquet(tmp_path / "t.parquet")
    db.load(tmp_path)
    assert objects(db, "t") == {key: {"at": datetime(2021, 3, 1, 7)} for key in ("101", "103")}


def test_tables_under_other_endings_are_told_from_notes(db, tmp_path, caplog):
    files = {
        "stops.txt": "stop_id,name\ns1,Quay\n",
        "calls.asc": '"call_id";"stop_id"\n1;"s1"\n',
        "notes.txt": "Stops were all counted by hand, in the spring.\nSome are gone, some new.\n",
        "blob.dat": b"\x00\xff\x01",
    }
    assert counts(db.load(write(tmp_path, files).parent)) == {"calls": 1, "stops": 1, "calls_stop": 1}
    assert "not tables by their names: blob.dat, notes.txt." in caplog.text


def test_a_table_alone_asks_for_its_file(db, tmp_path):
    with pytest.raises(UsageError, match="`file` or `url`"):
        db.load(write(tmp_path, {"m.toml": '[objects.call]\ntable = "sales.calls"\nkey = "id"'}))


FLIGHTS = {
    "airports.csv": "faa,alt\nJFK,13\nLAX,125\nSFO,13\n",
    "planes.csv": "tailnum,year\nN1,2013\nN2,2004\n",
    "flights.csv": "year,origin,dest,tailnum,hour\n"
    "2013,JFK,LAX,N1,13\n2013,LAX,SFO,NA,13\n2013,JFK,LAX,N9,125\n",
}


def test_links_are_inferred_from_text_that_joins_but_not_from_numbers(db, tmp_path):
    assert db.load(write(tmp_path, FLIGHTS).parent).n_rejected == 1
    assert set(ends(db)) == {"flights_origin", "flights_dest", "flights_tailnum"}
    assert objects(db, "flights")["3"] == {"year": 2013, "hour": 125}


def test_new_rows_alone_are_appended_to_their_types(db, tmp_path):
    db.load(write(tmp_path / "old", FLIGHTS).parent)
    new = {"flights.csv": "year,origin,dest,tailnum,hour\n2014,SFO,JFK,N2,1\n"}
    assert counts(db.load(write(tmp_path / "new", new), append=True)) == dict.fromkeys(
        ["flights", *ends(db)], 1
    )
    assert ("4", "SFO") in links(db, "flights_origin")


def test_two_plausible_readings_are_named_with_the_line_that_settles_them(db, tmp_path, caplog):
    db.load(write(tmp_path, FILMS | {"prizes.csv": "prize_id,winner_id\n7,1\n8,2\n"}).parent)
    doubt = "prizes.winner_id could refer to movies.id or people.PersonId or studios.id"
    assert doubt in caplog.text
    assert "relsql declare DB prizes --entity winner_id=people" in caplog.text
    assert "Linked to no other table: prizes." in caplog.text
    assert objects(db, "prizes")["7"] == {"winner_id": 1}
    mapping = db.map(tmp_path)
    assert f"# Not linked: {doubt}" in mapping
    line = mapping.partition("[objects.prizes]: ")[2].splitlines()[0]
    settled = mapping.replace("[objects.prizes]\n", f"[objects.prizes]\n{line}\n")
    db.load(write(tmp_path, {"m.toml": settled}), replace=True)
    assert links(db, "prizes_winner") == [("7", "1"), ("8", "2")]


def test_a_name_whose_values_do_not_join_is_no_link(db, tmp_path, caplog):
    db.load(write(tmp_path, FILMS | {"movies.csv": "id,studio_id\n1,71\n2,72\n3,73\n"}).parent)
    assert "movies_studio" not in ends(db)
    assert "too few of its values join" in caplog.text


@pytest.mark.parametrize("row, fault", [("1,D,1,1", "repeats '1'"), (",D,1,1", "has none")])
def test_an_id_that_is_no_key_becomes_a_type_so_that_no_row_or_link_is_lost(db, tmp_path, caplog, row, fault):
    db.load(write(tmp_path, FILMS | {"movies.csv": f"{FILMS['movies.csv']}{row}\n"}).parent)
    assert f"is no key (movies.csv, line 5 {fault})" in caplog.text
    assert (len(objects(db, "movies")), ends(db)["cast"]) == (4, ("movie_id", "people"))
    assert links(db, "cast") == [("1", "1", 1), ("2", "1", 1), ("3", "2", 2)]
    assert links(db, "movies_movie")[:3] == [("1", "1"), ("2", "2"), ("3", "3")]


def test_an_id_stays_the_key_where_only_whole_rows_repeat(db, tmp_path, caplog):
    movies = FILMS["movies.csv"] + FILMS["movies.csv"].splitlines(True)[1]
    db.load(write(tmp_path, FILMS | {"movies.csv": movies}).parent)
    assert (list(objects(db, "movies")), ends(db)["cast"]) == (["1", "2", "3"], ("movies", "people"))
    assert "left out 1 row" in caplog.text


def test_a_table_with_another_tables_key_is_linked_to_it(db, tmp_path):
    db.load(write(tmp_path, FILMS | {"ratings.csv": "movie_id,stars\n1,5\n3,2\n"}).parent)
    assert links(db, "ratings_movie") == [("1", "1"), ("2", "3")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Cast list, 2024\n\nid,name\n1,x\n", {"1": {"name": "x"}}),
        ("Export, May 2024\nid;a;b\n1;x;1,5\n", {"1": {"a": "x", "b": 1.5}}),
        (",v\n0,x\n1,x\n", {"1": {"v": "x"}, "2": {"v": "x"}}),
        ("id,,v\n1,a,b\n", {"1": {"column_2": "a", "v": "b"}}),
        ("genres\na|b\na|b\n", {"1": {"genres": "a|b"}, "2": {"genres": "a|b"}}),
    ],
)
def test_a_header_is_found_with_no_names_to_go_by(db, tmp_path, text, expected):
    db.load(write(tmp_path, {"t.csv": text}))
    assert objects(db, "t") == expected


def test_a_first_row_of_data_is_not_taken_for_a_header(db, tmp_path):
    with pytest.raises(DataError, match="seems to have no header"):
        db.load(write(tmp_path, {"t.csv": "1,x\n2,y\n"}))
    assert db.load(tmp_path, columns=["id", "v"]).n_objects == 2


def test_an_edge_list_joins_its_nodes(db, tmp_path):
    db.load(write(tmp_path, {"nodes.csv": "id\n1\n2\n", "edges.csv": "source,target\n1,2\n2,1\n"}).parent)
    assert links(db, "edges") == [("1", "2"), ("2", "1")]


def test_a_spoilt_key_and_swallowed_rows_are_pointed_out(db, tmp_path, caplog):
    db.load(
        write(
            tmp_path, {"a.csv": "carrier\nAA\nAA\nUA\n", "b.tsv": 'carrier\tv\nAA\t"x\nUA\ty"\nAA\tz\n'}
        ).parent
    )
    assert "a.carrier has repeats or gaps" in caplog.text
    assert "b.tsv, line 2: a quoted value spans tabs and lines" in caplog.text


def test_a_three_line_header_declares_keys(db, tmp_path):
    files = {
        "trains.csv": "id,way\ninteger,varchar\nprimary key,\n1,east\n",
        "cars.csv": "no,of,wheels\ninteger,integer,integer\nprimary key,foreign key [trains.id],\n5,1,2\n",
    }
    db.load(write(tmp_path, files).parent)
    assert (objects(db, "cars"), links(db, "cars_of")) == ({"5": {"wheels": 2}}, [("5", "1")])


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("mutagenesis", {"molecule": 188, "atom": 4_893, "bond": 5_243, "atom_molecule": 4_893}),
        ("trains", {"trains": 20, "cars": 63, "cars_tid": 63}),
    ],
)
def test_real_folders(db, data, folder, expected):
    assert counts(db.load(data / folder)) == expected


def test_a_source_with_nothing_to_read(db, tmp_path):
    with pytest.raises(DataError, match="holds nothing that relsql reads"):
        db.load(tmp_path)
    with pytest.raises(UsageError, match="use add_objects"):
        db.load(pd.DataFrame())


def workbook(path, merged=(), hidden=(), **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(path)
    return path


def test_each_sheet_of_a_workbook_is_a_table(db, tmp_path):
    shops = [
        ["Our shops"],
        [],
        [None, "Shop ID", "zip", "opened"],
        [None, 1, "01234", datetime(2020, 1, 2)],
        [],
        [None, 2.0, "99999"],
    ]
    sales = [["sale_id", "Shop ID", "price", "paid"], ["007", 1, 1.234, True], ["8", "2", "#N/A", False]]
    db.load(workbook(tmp_path / "book.xlsx", shops=shops, sales=sales))
    assert objects(db, "shops") == {
        "1": {"zip": "01234", "opened": date(2020, 1, 2)},
        "2": {"zip": "99999", "opened": None},
    }
    assert objects(db, "sales") == {
        "007": {"price": 1.234, "paid": True},
        "8": {"price": None, "paid": False},
    }
    assert links(db, "sales_Shop") == [("007", "1"), ("8", "2")]


def test_merged_cells_and_hidden_sheets(db, tmp_path, caplog):
    rows = [
        ["Our shops"],
        ["id", "town", "Sales", None, "day"],
        [None, None, 2019, 2020, None],
        [1, "Ås_x000D_\nOslo", 5, 6, datetime(2020, 3, 2)],
        [2, None, 7, 8, "13/03/2020"],
    ]
    merged = ["A1:E1", "A2:A3", "C2:D2", "B4:B5"]
    db.load(workbook(tmp_path / "book.xlsx", merged, hidden=["old"], old=[["id"], [1]], shops=rows))
    assert contents(db)["objects"] == {
        "shops": {
            "1": {"town": "Ås\nOslo", "Sales 2019": 5, "Sales 2020": 6, "day": date(2020, 3, 2)},
            "2": {"town": "Ås\nOslo", "Sales 2019": 7, "Sales 2020": 8, "day": date(2020, 3, 13)},
        }
    }
    assert "passed over the hidden sheet old" in caplog.text


def test_a_workbook_that_cannot_be_read_truly_is_refused(db, tmp_path):
    with pytest.raises(DataError, match="cell B2: its formula has never been calculated"):
        db.load(workbook(tmp_path / "book.xlsx", t=[["id", "v"], [1, "=1+1"]]))
    with pytest.raises(DataError, match=r"cannot be read as an \.xlsx"):
        db.load(write(tmp_path, {"bad.xlsx": "id\n1\n"}))


def test_a_missing_extra_is_named(db, tmp_path, monkeypatch):
    path = workbook(tmp_path / "book.xlsx", t=[["id"], [1]])
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(UsageError, match=r"relsql\[excel\]"):
        db.load(path)


def test_small_numbers_that_are_named_like_a_table_stay_attributes(db, tmp_path):
    def table(header, row):
        return header + "".join(f"\n{i},{row(i)}" for i in range(12))

    files = {
        "ratings.csv": table("id,movie,rating", lambda i: f"{i % 2 + 10},{i}"),
        "movies.csv": table("id,rating,target", lambda i: f"{i % 5 + 1},{i % 2}"),
        "tracks.csv": table("id,track_number,track_id", lambda i: f"{i % 3},{i // 2}"),
    }
    db.load(write(tmp_path, files).parent)
    assert ends(db) == {"ratings_movie": ("ratings", "movies"), "tracks_track": ("tracks", "tracks")}
    assert objects(db, "movies")["1"] == {"rating": 2, "target": 1}
