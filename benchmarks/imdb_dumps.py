"""Write synthetic files in the format of IMDb's dumps, at any scale.

    python -m benchmarks.imdb_dumps FOLDER --titles 1000000

The proportions are the real dumps': for each title about 1.2 names and 8 credits, with ratings for one
title in eight and three titles in four being episodes. No row describes a real title or person.
"""

import argparse
from pathlib import Path

import duckdb

_CATEGORIES = (
    ["actor"] * 6 + ["actress"] * 4 + ["self"] * 4 + ["writer"] * 3 + ["director"] * 2 + ["producer"] * 2
    + ["editor", "composer", "cinematographer", "production_designer", "casting_director", "archive_footage"]
)  # fmt: skip
_GENRES = ["Drama", "Comedy", "Talk-Show", "Short", "Documentary", "Romance", "Family", "Action", "Crime"]


def write_dumps(folder: Path, n_titles: int, *, gzip: bool = True) -> list[Path]:
    """Write the six dumps that relsql reads, and return their paths."""
    n_names = n_titles * 6 // 5
    macros = {
        "draw(i, salt, n)": "(hash(i * 131 + salt) % n::UBIGINT)::BIGINT",
        "pick(i, salt, items)": "items[draw(i, salt, len(items)) + 1]",
        "title(i)": "'tt' || lpad(i::VARCHAR, 8, '0')",
        "name(i)": "'nm' || lpad(i::VARCHAR, 8, '0')",
        # Squaring a uniform draw gives a few people many credits. One in a thousand is not in name.basics.
        "person(i, salt)": f"name((pow(draw(i, salt, 1e9) / 1e9, 2) * {n_names * 1.002})::BIGINT)",
        "words(i)": "'The ' || left(md5(i::VARCHAR), 6 + draw(i, 0, 12)) || if(i % 500 = 0, ' \"Cut', '')",
    }
    titles = f"range({n_titles}) AS titles(i)"
    queries = {
        "title.basics": f"""
            SELECT title(i) AS tconst,
                if(i % 4 = 0, pick(i, 1, ['movie', 'short', 'tvSeries']), 'tvEpisode') AS titleType,
                words(i) AS primaryTitle, words(i) AS originalTitle, (i % 31 = 0)::INT AS isAdult,
                if(i % 9 = 0, NULL, 1920 + draw(i, 2, 105)) AS startYear,
                if(i % 80 = 0, 2025, NULL) AS endYear,
                if(i % 3 = 0, 5 + draw(i, 3, 150), NULL) AS runtimeMinutes,
                pick(i, 4, {_GENRES[:5]}) || if(i % 2 = 0, ',' || pick(i, 5, {_GENRES[5:]}), '') AS genres
            FROM {titles}""",
        "name.basics": f"""
            SELECT name(i) AS nconst, words(i) AS primaryName,
                if(i % 20 = 0, 1900 + draw(i, 6, 100), NULL) AS birthYear,
                if(i % 60 = 0, 2001, NULL) AS deathYear,
                pick(i, 7, ['actor', 'actress', 'writer,director', 'producer,actor']) AS primaryProfession,
                title(draw(i, 8, {n_titles})) || ',' || title(draw(i, 9, {n_titles})) AS knownForTitles
            FROM range({n_names}) AS names(i)""",
        "title.principals": f"""
            SELECT title(i // 8) AS tconst, i % 8 + 1 AS ordering, person(i, 10) AS nconst,
                pick(i, 11, {_CATEGORIES}) AS category, if(i % 5 = 0, 'screenplay', NULL) AS job,
                if(category IN ('actor', 'actress', 'self'),
                    '["' || left(md5(i::VARCHAR), 9) || '"]', NULL) AS characters
            FROM range({8 * n_titles}) AS credits(i)""",
        "title.crew": f"""
            SELECT title(i) AS tconst, if(i % 5 < 3, person(8 * i, 10), NULL) AS directors,
                if(i % 2 = 0, person(8 * i + 1, 10) || ',' || person(i, 12), NULL) AS writers
            FROM {titles}""",
        "title.ratings": f"""
            SELECT title(i) AS tconst, (10 + draw(i, 13, 91)) / 10 AS averageRating,
                5 + draw(i, 14, 5000) AS numVotes
            FROM {titles} WHERE i % 8 = 0""",
        "title.episode": f"""
            SELECT title(i) AS tconst, title(i // 64 * 64) AS parentTconst, 1 + i % 64 // 16 AS seasonNumber,
                i % 16 AS episodeNumber
            FROM {titles} WHERE i % 4 > 0""",
    }
    folder.mkdir(parents=True, exist_ok=True)
    paths = {name: folder / f"{name}.tsv{'.gz' * gzip}" for name in queries}
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        for signature, body in macros.items():
            connection.execute(f"CREATE MACRO {signature} AS {body}")
        for name, query in queries.items():
            connection.sql(query).write_csv(
                str(paths[name]), sep="\t", quotechar="", escapechar="", na_rep="\\N"
            )
    return list(paths.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--titles", type=int, default=1_000_000)
    arguments = parser.parse_args()
    write_dumps(arguments.folder, arguments.titles)
