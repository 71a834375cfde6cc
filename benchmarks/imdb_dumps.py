"""Write synthetic files in the format of IMDb's dumps, at any scale.

    python -m benchmarks.imdb_dumps FOLDER --titles 12000000

The proportions are the real dumps'. At full size there are 12M titles, 15M people and 98M credits. Of the
titles 6% are movies and 77% episodes; 1.5M are rated, 330,000 movies among them. A few people and series have
most of the links. A rating depends on the director, the lead, the writer and the genre, and a person's part
in it on their year of birth. No row describes a real title or person.
"""

import argparse
import gzip
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb

from relsql.files import written_whole

FULL_SIZE = 12_000_000

# A title's type follows from its number modulo 100.
_TYPES = {"tvSeries": 2, "movie": 6, "short": 10, "video": 3, "tvMovie": 2, "tvEpisode": 77}
# And a person's trade from their number modulo 20: the first remainder of each trade, and how many it has.
_TRADES = {
    "actor": (0, 5), "actress": (5, 4), "self": (9, 4), "writer": (13, 2), "director": (15, 1),
    "producer": (16, 1), "editor": (17, 1), "cinematographer": (18, 1), "composer": (19, 1),
    "production_designer": (17, 1), "casting_director": (16, 1), "archive_footage": (9, 4),
}  # fmt: skip
# The credits that a title may have, in order, each with the percentage of titles that have it.
_CREDITS = [
    ("actor", 75), ("actress", 65), ("actor", 60), ("actress", 50), ("actor", 60), ("actress", 32),
    ("self", 45), ("self", 40), ("self", 33), ("director", 71), ("writer", 60), ("writer", 40),
    ("producer", 62), ("composer", 27), ("cinematographer", 33), ("editor", 44),
    ("production_designer", 10), ("casting_director", 9), ("archive_footage", 5),
]  # fmt: skip
_LEAD, _DIRECTOR, _WRITER = 1, 10, 11
# What each first genre adds to a rating. Genres early in a list are the common ones.
_FIRST_GENRES = {
    "Drama": 0.2, "Comedy": -0.2, "Documentary": 0.9, "Action": -0.4, "Talk-Show": 0.0, "Horror": -1.0,
    "Crime": 0.1, "Animation": 0.3, "Adventure": -0.1, "Biography": 0.6, "News": 0.0, "Reality-TV": -0.3,
}  # fmt: skip
_SECOND_GENRES = ["Romance", "Family", "Short", "Thriller", "Music", "Fantasy", "Mystery", "History", "War"]
_THIRD_GENRES = ["Sport", "Sci-Fi", "Game-Show", "Musical", "Western", "Adult", "Film-Noir"]
_WORDS = [
    "Night", "Love", "House", "Last", "Man", "Story", "Day", "World", "Girl", "Life", "Time", "Dark",
    "Return", "City", "Secret", "Little", "Dead", "Blue", "Road", "Christmas", "Heart", "King", "Summer",
    "War", "Lost", "Home", "Black", "Dream", "Fire", "Moon", "Café", "River", "Wild", "Game", "Star",
    "Señor", "Island",
]  # fmt: skip


def _macros(n_titles: int, n_names: int) -> dict[str, str]:
    types = [name for name, share in _TYPES.items() for _ in range(share)]
    firsts, widths = ([_TRADES[trade][part] for trade, _ in _CREDITS] for part in (0, 1))
    return {
        "draw(i, salt, n)": "(hash(i * 131 + salt) % n::UBIGINT)::BIGINT",
        "uniform(i, salt)": "draw(i, salt, 1073741824) / 1073741824",
        "bell(i, salt)": "(uniform(i, salt) + uniform(i, salt + 1) + uniform(i, salt + 2) - 1.5) * 2",
        # Squaring a uniform draw gives a few of the n many links.
        "skewed(i, salt, n)": "floor(pow(uniform(i, salt), 2) * n)::BIGINT",
        "pick(i, salt, items)": "items[skewed(i, salt, len(items)) + 1]",
        "word(i, salt)": f"{_WORDS}[draw(i, salt, {len(_WORDS)}) + 1]",
        "title(i)": "'tt' || (10000001 + i)::VARCHAR",
        "name(i)": "'nm' || (10000001 + i)::VARCHAR",
        "kind(t)": f"{types}[t % 100 + 1]",
        "is_movie(t)": "t % 100 BETWEEN 2 AND 7",
        "is_episode(t)": "t % 100 >= 23",
        "series_number(t)": f"skewed(t // 20, 1, {max(n_titles // 100, 1) * 2})",
        "series(t)": "series_number(t) // 2 * 100 + series_number(t) % 2",
        # The episodes of a series draw on the same few crews.
        "crew(t)": "if(is_episode(t), -1 - series_number(t) * 8 - skewed(t, 2, 8), t)",
        "has(t, credit)": f"draw(t * 32 + credit, 3, 100) < {[share for _, share in _CREDITS]}[credit] "
        "* if(is_movie(t), if(credit BETWEEN 7 AND 9, 0.1, 1.4), 0.99)",
        # The dumps name a few people whom name.basics does not list.
        "person(crew, credit)": f"skewed(crew * 32 + credit, 4, {n_names // 20 * 1.001}) * 20 "
        f"+ {firsts}[credit] + draw(crew * 32 + credit, 5, {widths}[credit])",
        "credited(t, credit)": "if(has(t, credit), person(crew(t), credit), NULL)",
        "born(p)": "1900 + draw(p, 6, 100)",
        "talent(p)": "coalesce(bell(p, 7) + (1950 - born(p)) / 50, 0)",
        "genre(t)": f"skewed(crew(t), 10, {len(_FIRST_GENRES)}) + 1",
        "made(t)": "2025 - skewed(t, 11, 110)",
    }


def _queries(n_titles: int, n_names: int) -> dict[str, str]:
    titles = f"range({n_titles}) AS titles(t)"
    trades = [next(name for name, (first, n) in _TRADES.items() if first <= i < first + n) for i in range(20)]
    return {
        "title.principals": f"""
            SELECT title(t) AS tconst, credit AS ordering, name(person(crew, credit)) AS nconst,
                {[trade for trade, _ in _CREDITS]}[credit] AS category,
                CASE WHEN credit = 13 THEN 'producer' WHEN credit IN (11, 12)
                    THEN pick(t, 12, ['written by', 'screenplay', 'creator', 'story', 'novel']) END AS job,
                CASE WHEN credit < 7 THEN '["' || word(crew, credit) || ' ' || word(t, credit) || '"]'
                    WHEN credit < 10 THEN '["Self"]' END AS characters
            FROM (
                SELECT t, crew, unnest(range(1, {len(_CREDITS) + 1})) AS credit
                FROM (SELECT t, crew(t) AS crew FROM {titles})
            ) WHERE has(t, credit)""",
        "title.basics": f"""
            SELECT title(t) AS tconst, kind(t) AS titleType,
                if(is_episode(t) AND t % 2 = 0, 'Episode #' || 1 + t // 20 % 9 || '.' || 1 + draw(t, 13, 400),
                    concat_ws(' ', word(t, 13), word(t, 14), word(t, 15),
                        if(t % 500 = 3, '"Cut', word(t, 16)))) AS primaryTitle,
                primaryTitle AS originalTitle, (draw(t, 17, 31) = 0)::INT AS isAdult,
                if(draw(t, 18, 9) = 0, NULL, made(t)) AS startYear,
                if(t % 100 = 0, least(2025, made(t) + draw(t, 19, 9)), NULL) AS endYear,
                if(draw(t, 20, 100) < if(is_movie(t), 65, 33),
                    if(is_movie(t), 70, 5) + draw(t, 21, 60), NULL) AS runtimeMinutes,
                if(draw(t, 22, 25) = 0, NULL, concat_ws(',', {list(_FIRST_GENRES)}[genre(t)],
                    if(draw(t, 23, 5) < 2, pick(t, 24, {_SECOND_GENRES}), NULL),
                    if(draw(t, 25, 5) = 0, pick(t, 26, {_THIRD_GENRES}), NULL))) AS genres
            FROM {titles}""",
        "name.basics": f"""
            SELECT name(p) AS nconst, word(p, 27) || ' ' || word(p, 28) || lower(word(p, 29)) AS primaryName,
                if(p < {n_names // 25} OR draw(p, 30, 100) = 0, born(p), NULL) AS birthYear,
                if(birthYear < 1938, birthYear + 50 + draw(p, 31, 38), NULL) AS deathYear,
                if(draw(p, 32, 5) = 0, NULL, concat_ws(',',
                    replace({trades}[p % 20 + 1], 'self', 'miscellaneous'),
                    if(draw(p, 33, 3) = 0, pick(p, 34, ['soundtrack', 'camera_department', 'stunts']), NULL)))
                    AS primaryProfession,
                if(draw(p, 35, 9) = 0, NULL, concat_ws(',', title(draw(p, 36, {n_titles})),
                    if(p % 3 = 0, title(draw(p, 37, {n_titles})) || ',' || title(draw(p, 38, {n_titles})),
                        NULL))) AS knownForTitles
            FROM range({n_names}) AS names(p)""",
        "title.crew": f"""
            SELECT title(t) AS tconst, name(credited(t, {_DIRECTOR})) AS directors,
                nullif(concat_ws(',', name(credited(t, {_WRITER})), name(credited(t, {_WRITER + 1})),
                    if(draw(t, 39, 5) = 0, name(person(t + {n_titles}, {_WRITER})), NULL)), '') AS writers
            FROM {titles}""",
        "title.ratings": f"""
            SELECT title(t) AS tconst,
                round(least(10, greatest(1, if(is_episode(t), 7.3, 6.1) + 0.9 * bell(t, 40)
                    + {list(_FIRST_GENRES.values())}[genre(t)]::DOUBLE
                    + 0.55 * talent(credited(t, {_DIRECTOR}))
                    + 0.3 * talent(credited(t, {_LEAD})) + 0.25 * talent(credited(t, {_WRITER})))), 1)
                    AS averageRating,
                least(3000000, 5 / pow(1 - uniform(t, 43), if(is_movie(t), 2.5, 1.5)))::BIGINT AS numVotes
            FROM {titles} WHERE draw(t, 44, 1000) < if(is_movie(t), 458, 104)""",
        "title.episode": f"""
            SELECT title(t) AS tconst, title(series(t)) AS parentTconst,
                if(t // 20 % 5 = 4, NULL, 1 + t // 20 % 9) AS seasonNumber,
                if(seasonNumber IS NULL, NULL, 1 + t % 20) AS episodeNumber
            FROM {titles} WHERE is_episode(t)""",
    }


def write_dumps(folder: Path, n_titles: int) -> list[Path]:
    """Write the six dumps that relsql reads, unless the folder has them at this size. Return their paths."""
    n_names = n_titles * 5 // 4
    queries = {folder / f"{name}.tsv.gz": query for name, query in _queries(n_titles, n_names).items()}
    note, text = folder / "README", f"Synthetic data in the format of IMDb's dumps: {n_titles:,} titles.\n"
    present = [path for path in queries if path.exists()]
    if present and not (note.exists() and note.read_text() == text):
        raise SystemExit(f"{folder} holds other dumps. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    note.write_text(text)
    with duckdb.connect() as connection, ThreadPoolExecutor(2) as pool:
        connection.execute("SET enable_progress_bar = false")
        for signature, body in _macros(n_titles, n_names).items():
            connection.execute(f"CREATE MACRO {signature} AS {body}")
        jobs = [
            pool.submit(_write, connection.cursor(), query, path)
            for path, query in queries.items()
            if path not in present
        ]
        for job in jobs:
            job.result()
    return list(queries)


def _write(connection: duckdb.DuckDBPyConnection, query: str, path: Path) -> None:
    plain = path.with_suffix(".part")
    try:
        connection.sql(query).write_csv(str(plain), sep="\t", quotechar="", escapechar="", na_rep="\\N")
        # DuckDB's own gzip has one level, which takes several times as long as this one.
        with written_whole(path) as draft, plain.open("rb") as source, gzip.open(draft, "wb", 1) as target:
            shutil.copyfileobj(source, target, 2**22)
    finally:
        plain.unlink(missing_ok=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--titles", type=int, default=FULL_SIZE)
    arguments = parser.parse_args()
    write_dumps(arguments.folder, arguments.titles)
