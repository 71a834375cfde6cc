"""IMDb's dumps, the Join Order Benchmark's and LINQS networks."""

import csv
import gzip
from datetime import date

import pytest

import relsql
from benchmarks.imdb_dumps import write_dumps
from tests.load.helpers import contents, counts, links, objects, rows, write


def tsv(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    return write_dumps(tmp_path_factory.mktemp("imdb"), 600)[0].parent


def test_imdb_agrees_with_plain_loops(db, dumps):
    db.load(dumps)
    table = {path.name.removesuffix(".tsv.gz"): tsv(path) for path in dumps.glob("*.gz")}
    people, titles = objects(db, "person"), objects(db, "title")
    assert {key: t["primary_title"] for key, t in titles.items()} == {
        t["tconst"]: t["primaryTitle"] for t in table["title.basics"]
    }

    def credits(*categories):
        return [
            (c["nconst"], c["tconst"])
            for c in table["title.principals"]
            if c["category"] in categories and c["nconst"] in people
        ]

    assert sorted(link[:2] for link in links(db, "acted_in")) == sorted(credits("actor", "actress"))
    crew = {
        (name, c["tconst"]) for c in table["title.crew"] for name in c["writers"].split(",") if name in people
    }
    assert sorted(link[:2] for link in links(db, "wrote")) == sorted(crew | set(credits("writer")))
    assert len(links(db, "appeared_in")) == len(credits("self"))
    assert len(links(db, "archive_footage")) == len(credits("archive_footage"))
    assert links(db, "episode_of") == sorted((e["tconst"], e["parentTconst"]) for e in table["title.episode"])
    assert len(links(db, "has_genre")) == sum(
        len(t["genres"].split(",")) for t in table["title.basics"] if t["genres"] != "\\N"
    )
    assert db.catalog.object_type("title").time == "start_year"
    assert set(rows(db, "SELECT name FROM attribute_catalog WHERE outcome")) == {
        ("average_rating",),
        ("num_votes",),
        ("known_for_titles",),
    }


def test_where_keeps_titles_and_the_people_they_reach(db, dumps, tmp_path):
    with relsql.connect() as whole:
        whole.load(write(tmp_path, {"m.toml": whole.map(dumps)}))
        everything = contents(whole)
    db.load(dumps, where="num_votes > 8")
    kept = {key: t for key, t in everything["objects"]["title"].items() if (t["num_votes"] or 0) > 8}
    assert objects(db, "title") == kept
    reached = set()
    for name, link in db.catalog.link_types.items():
        if link.source_type == "person":
            assert links(db, name) == [credit for credit in everything["links"][name] if credit[1] in kept]
            reached |= {credit[0] for credit in links(db, name)}
    assert set(objects(db, "person")) == reached
    assert links(db, "episode_of") == [
        pair for pair in everything["links"]["episode_of"] if set(pair) <= set(kept)
    ]


def test_any_subset_with_the_titles_loads(db, dumps, tmp_path):
    write(
        tmp_path, {name: (dumps / name).read_bytes() for name in ("title.basics.tsv.gz", "title.crew.tsv.gz")}
    )
    assert set(counts(db.load(tmp_path))) == {"title", "genre", "person", "has_genre", "directed", "wrote"}


@pytest.mark.parametrize(("folder", "rejected"), [("small", 12), ("movies", 6), ("quotes", 0)])
def test_real_imdb_excerpts(db, data, folder, rejected):
    assert db.load(data / "imdb_tsv" / folder).n_rejected == rejected
    titles = tsv(data / "imdb_tsv" / folder / "title.basics.tsv")
    assert {key: t["primary_title"] for key, t in objects(db, "title").items()} == {
        t["tconst"]: t["primaryTitle"] for t in titles
    }


JOB = {
    "kind_type.csv": "1,movie\n",
    "role_type.csv": "1,actor\n2,actress\n8,director\n",
    "company_type.csv": "1,distributors\n2,production companies\n",
    "info_type.csv": "3,genres\n16,release dates\n101,rating\n105,budget\n107,gross\n108,opening weekend\n",
    "title.csv": '1,"The \\"Big\\" One, Again",,1,1995,,,,,,,x\n'
    "2,1984,,1,1984,,,,,,,x\n3,Unseen,,1,,,,,,,,x\n",
    "name.csv": '7,"Doe, Jo",,,f,,,,x\n',
    "company_name.csv": "5,Acme,[us],,,,x\n",
    "cast_info.csv": "1,7,1,,,1,2\n2,7,2,,,,8\n",
    "movie_companies.csv": "1,1,5,2,\n2,2,5,1,(USA)\n",
    "movie_info_idx.csv": "1,1,101,6.5,\n",
    "movie_info.csv": """1,1,108,"£9,000,000 (UK) (5 March 1995) (100 screens)",
2,1,108,"$8,000,000 (USA) (15 January 1995) (1,885 screens)",
3,1,108,"$40,302 (USA) (8 January 1995) (2 screens)",
4,1,107,"$1,000 (USA) (8 January 1995)",
5,1,107,"$26,000,000 (USA)",
6,1,107,"$90,000,000 (Worldwide)",
7,1,105,"$10,500,000",
8,2,108,"€ 1,234 (Italy) (1 May 1984)",
9,2,105,"CAD 3,000,000",
10,1,3,Comedy,
11,1,16,UK:1 January 1995,
12,1,16,USA:6 January 1995,
""",
}


@pytest.mark.parametrize(("quote", "encoding"), [('\\"', None), ('""', "cp1252")])
def test_the_benchmark_dump_gives_studios_and_money(db, tmp_path, quote, encoding):
    files = JOB | {"title.csv": f'Titles{"," * 11}\n\n"ID","Title"\n{JOB["title.csv"]}'} if encoding else JOB
    write(tmp_path, {n: text.replace('\\"', quote).encode(encoding or "utf-8") for n, text in files.items()})
    db.load(tmp_path, encoding=encoding)
    names = "opening_weekend, opening_weekend_currency, gross, gross_country, budget, budget_currency"
    assert rows(db, f"SELECT title, {names} FROM objects_title ORDER BY __key") == [
        ('The "Big" One, Again', 40_302, "USD", 26_000_000, "USA", 10_500_000, "USD"),
        ("1984", 1_234, "EUR", None, None, 3_000_000, "CAD"),
        ("Unseen", None, None, None, None, None, None),
    ]
    first = objects(db, "title")["1"]
    assert (first["kind"], first["rating"], first["release_date"]) == ("movie", 6.5, date(1995, 1, 6))
    pairs = {
        name: [link[:2] for link in links(db, name)]
        for name in ("made", "distributed", "acted_in", "directed", "has_genre")
    }
    assert list(pairs.values()) == [[("5", "1")], [("5", "2")], [("7", "1")], [("7", "2")], [("1", "Comedy")]]
    attributes = db.catalog.object_type("title").attributes
    assert [attributes[name].outcome for name in ("gross", "gross_currency", "rating", "budget")] == [
        True,
        True,
        True,
        False,
    ]


def test_real_benchmark_excerpt(db, data):
    loaded = db.load(data / "job")
    expected = {
        "title": 15_929,
        "person": 124,
        "company": 100,
        "keyword": 3_852,
        "character": 23,
        "aka_title": 64,
        "aka_name": 75,
    }
    expected |= {
        "acted_in": 248,
        "has_keyword": 6_043,
        "distributed": 4,
        "episode_of": 1_190,
        "related_to": 16,
        "has_character": 42,
    }
    assert counts(loaded).items() >= expected.items()
    assert db.catalog.object_type("title").attribute("rating").n_known == 1_498


def test_a_linqs_citation_runs_from_the_second_column_to_the_first(db, tmp_path):
    db.load(write(tmp_path, {"toy.content": "a\t1\t0\t3\nb\t0\t0\t4\n", "toy.cites": "a\tb\n"}))
    assert objects(db, "paper")["a"] == {"word_1": 1, "word_2": 0, "class_label": 3}
    assert db.catalog.object_type("paper").attribute("class_label").kind == "categorical"
    assert links(db, "cites") == [("b", "a")]


def test_cora(db, data):
    assert counts(db.load(data / "cora")) == {"paper": 2_708, "cites": 5_429}
    assert len(db.catalog.object_type("paper").attributes) == 1_434
    assert rows(db, "SELECT count(*) FROM objects_paper WHERE class_label = 'Theory'") == [(351,)]


def test_other_titles_are_loaded_and_exact_repeats_dropped(db, data, tmp_path, caplog):
    for name in ("title.basics.tsv", "title.akas.tsv"):
        lines = (data / "imdb_tsv" / "small" / name).read_text(encoding="utf-8").splitlines(keepends=True)
        (tmp_path / name).write_text("".join([*lines, lines[1]]), encoding="utf-8")
    loaded = counts(db.load(tmp_path))
    assert loaded["aka_title"] == len(lines) - 1
    assert loaded["also_titled"] > 0
    assert "title.basics.tsv: left out 1 row(s) that repeat an earlier row exactly." in caplog.messages
    assert objects(db, "aka_title")["tt10105774|1"]["region"] == "US"
