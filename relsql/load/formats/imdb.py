"""The mapping for a folder of IMDb's official dumps."""

from pathlib import Path

from relsql.load.mapping import Document, locate
from relsql.load.staging import Staging
from relsql.sql.text import literal

# A double quote is an ordinary character in these files.
_DIALECT = {"delimiter": "\t", "quote": "", "null": "\\N", "trim": False, "drop_repeats": True}
# The link for each category of title.principals. Any other category is a link of its own name.
CREDITS = {
    "actor": "acted_in",
    "actress": "acted_in",
    "director": "directed",
    "producer": "produced",
    "writer": "wrote",
    "self": "appeared_in",
    "composer": "composed",
    "cinematographer": "filmed",
    "editor": "edited",
    "production_designer": "designed",
    "casting_director": "cast",
}


def dump(folder: Path, name: str) -> Path | None:
    return next(
        (path for path in (folder / f"{name}.tsv", folder / f"{name}.tsv.gz") if path.is_file()), None
    )


def mapping(tables: Staging, folder: Path, stated: Document) -> Document:
    """`stated` holds what the user says of how the files are written."""

    def entry(name: str, **options: object) -> list[Document]:
        path = dump(folder, name)
        return [{"file": str(path), **_DIALECT, **stated, **options}] if path else []

    title = entry(
        "title.basics",
        key="tconst",
        time="start_year",
        known_at={"end_year": "end_year"},
        **_columns(
            titleType="text",
            primaryTitle="text",
            originalTitle="text",
            isAdult="boolean",
            startYear="integer",
            endYear="integer",
            runtimeMinutes="integer",
        ),
    )
    person = entry(
        "name.basics",
        key="nconst",
        outcomes=["known_for_titles"],
        known_at={"death_year": "death_year"},
        split={"primary_profession": ",", "known_for_titles": ","},
        **_columns(
            primaryName="text",
            birthYear="integer",
            deathYear="integer",
            primaryProfession="text",
            knownForTitles="text",
        ),
    )
    of_title = {"type": "title", "key": "tconst"}
    rated = _columns(averageRating="number", numVotes="integer")
    attributes = entry("title.ratings", **of_title, **rated, outcomes=list(rated["types"]))
    attributes += entry(
        "title.episode", **of_title, **_columns(seasonNumber="integer", episodeNumber="integer")
    )
    links = _credits(tables, entry("title.principals"))
    for name, column in (("directed", "directors"), ("wrote", "writers")):
        crew = entry("title.crew", source={"person": column}, target={"title": "tconst"}, split={column: ","})
        links[name] = [options | {"distinct": True} for options in links.get(name, []) + crew]
    from_title = {"source": {"title": "tconst"}}
    links["has_genre"] = entry(
        "title.basics", **from_title, target={"genre": "genres"}, split={"genres": ","}
    )
    links["episode_of"] = entry("title.episode", **from_title, target={"title": "parentTconst"})
    aka_key = ["titleId", "ordering"]
    texts = dict.fromkeys(("title", "region", "language", "types", "attributes"), "text")
    aka = entry("title.akas", key=aka_key, **_columns(**texts, isOriginalTitle="boolean"))
    links["also_titled"] = entry("title.akas", source={"title": "titleId"}, target={"aka_title": aka_key})
    objects = {"title": title, "person": person, "aka_title": aka}
    return {"objects": objects, "attributes": attributes, "links": links}


def _columns(**types: str) -> Document:
    """Options that give columns these types, and names in snake case."""
    names = {name: "".join(f"_{c.lower()}" if c.isupper() else c for c in name) for name in types}
    return {"rename": names, "types": {names[name]: kind for name, kind in types.items()}}


def _credits(tables: Staging, principals: list[Document]) -> dict[str, list[Document]]:
    """One link type for each kind of credit that title.principals has."""
    links: dict[str, list[Document]] = {}
    for options in principals:
        staged = tables.get(*locate(options))
        category = staged.column("category").sql
        found = tables.store.rows(f"SELECT DISTINCT {category} FROM {staged.table} ORDER BY 1")
        categories: dict[str, list[str | None]] = {name: [] for name in CREDITS.values()}
        for (value,) in found:
            categories.setdefault(CREDITS.get(value, value or "credited"), []).append(value)
        for name, values in categories.items():
            tests = [f"category = {literal(value)}" if value else "category IS NULL" for value in values]
            kept = {"ordering": "integer", "job": "text", "characters": "text"}
            entry = {
                "source": {"person": "nconst"},
                "target": {"title": "tconst"},
                "where": " OR ".join(tests),
            }
            keep = [*kept, "category"] if name == "acted_in" else [*kept]
            columns = {"keep": keep, "types": kept | {"category": "text"}}
            links[name] = [options | entry | columns] if tests else []
    return links
