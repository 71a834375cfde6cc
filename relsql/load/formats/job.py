"""The mapping for the Join Order Benchmark's dump of IMDb, as IMDbPY writes it."""

import logging
import re
from pathlib import Path

from relsql.load.formats.imdb import CREDITS
from relsql.load.mapping import Document, locate
from relsql.load.staging import Staging
from relsql.load.text.layout import opened
from relsql.sql.text import literal

logger = logging.getLogger("relsql")

# The files have no header.
COLUMNS = {
    "aka_name": "id person_id name imdb_index name_pcode_cf name_pcode_nf surname_pcode md5sum",
    "aka_title": "id movie_id title imdb_index kind_id production_year phonetic_code episode_of_id season_nr "
    "episode_nr note md5sum",
    "cast_info": "id person_id movie_id person_role_id note nr_order role_id",
    "char_name": "id name imdb_index imdb_id name_pcode_nf surname_pcode md5sum",
    "comp_cast_type": "id kind",
    "company_name": "id name country_code imdb_id name_pcode_nf name_pcode_sf md5sum",
    "company_type": "id kind",
    "complete_cast": "id movie_id subject_id status_id",
    "info_type": "id info",
    "keyword": "id keyword phonetic_code",
    "kind_type": "id kind",
    "link_type": "id link",
    "movie_companies": "id movie_id company_id company_type_id note",
    "movie_info": "id movie_id info_type_id info note",
    "movie_info_idx": "id movie_id info_type_id info note",
    "movie_keyword": "id movie_id keyword_id",
    "movie_link": "id movie_id linked_movie_id link_type_id",
    "name": "id name imdb_index imdb_id gender name_pcode_cf name_pcode_nf surname_pcode md5sum",
    "person_info": "id person_id info_type_id info note",
    "role_type": "id role",
    "title": "id title imdb_index kind_id production_year imdb_id phonetic_code episode_of_id season_nr "
    "episode_nr series_years md5sum",
}
_INTEGERS = ("production_year", "season_nr", "episode_nr", "nr_order")
_COMPANY_LINKS = {
    "production companies": "made",
    "distributors": "distributed",
    "special effects companies": "did_effects",
    "miscellaneous companies": "helped",
}

# Money reads "$5,831,302 (USA) (8 January 1995) (1,885 screens)", "£250,000" or "CAD 1,000".
_AMOUNT = r"TRY_CAST(replace(regexp_extract(info, '^[^\d(]*([\d,]+)', 1), ',', '') AS BIGINT)"
_SYMBOL = r"trim(regexp_extract(info, '^([^\d(]*)', 1))"
_CODES = "WHEN '$' THEN 'USD' WHEN '£' THEN 'GBP' WHEN '€' THEN 'EUR'"
_CURRENCY = f"CASE {_SYMBOL} {_CODES} ELSE nullif({_SYMBOL}, '') END"
_COUNTRY = r"nullif(regexp_extract(info, '^[^(]*\(([^\d)]+)\)', 1), '')"
_DAY = r"CAST(try_strptime(regexp_extract(info, '\d\d? [A-Z][a-z]+ \d{4}'), '%d %B %Y') AS DATE)"


def table_file(folder: Path, name: str) -> Path | None:
    return next(
        (path for path in (folder / f"{name}.csv", folder / f"{name}.csv.gz") if path.is_file()), None
    )


def is_dump(folder: Path) -> bool:
    return all(table_file(folder, name) for name in ("title", "kind_type", "info_type"))


def mapping(tables: Staging, folder: Path, stated: Document) -> Document:
    """`stated` holds what the user says of how the files are written."""
    dump = _Dump(tables, folder, stated)
    entry = dump.entry
    kind = {"kind": dump.named("kind_type", "kind_id")}
    objects = {
        "title": entry(
            "title", key="id", keep=["title", "kind", *_INTEGERS[:3]], compute=kind, time="production_year"
        ),
        "person": entry("name", key="id", keep=["name", "gender"]),
        "company": entry("company_name", key="id", keep=["name", "country_code"]),
        "keyword": entry("keyword", key="id", keep=["keyword"]),
        "character": entry("char_name", key="id", keep=["name"]),
        "aka_title": entry("aka_title", key="id", keep=["title", "note"]),
        "aka_name": entry("aka_name", key="id", keep=["name"]),
    }
    return {"objects": objects, "attributes": _attributes(dump), "links": _links(dump)}


def _lines_above(head: str, path: Path) -> int:
    """Every row starts with its id, so what stands above the first is a header or a title."""
    lines = head.splitlines()
    starts = (i for i, line in enumerate(lines) if re.match(r'"?\d+(\.0)?"?[,;\t]', line))
    above = next(starts, int(len(lines) == 1))
    if above:
        logger.info(f"{path.name}: skipped the {above} line(s) above the first id.")
    return above


class _Dump:
    def __init__(self, tables: Staging, folder: Path, stated: Document) -> None:
        self._tables, self._stated = tables, stated
        self._paths = {name: path for name in COLUMNS if (path := table_file(folder, name))}
        heads = {}
        for name, path in self._paths.items():
            with opened(path, stated.get("encoding"), path.name) as file:
                heads[name] = file.read(2**20)
        self._skips = {name: _lines_above(head, self._paths[name]) for name, head in heads.items()}
        # The benchmark writes a quote within quotes as \", and some copies of it as "".
        text = "".join(heads.values())
        self._escape = '"' if len(re.findall(r'\w""|""\w', text)) > text.count('\\"') else "\\"

    def entry(self, table: str, **options: object) -> list[Document]:
        """An entry that reads a table, or none if the dump lacks it."""
        if table not in self._paths:
            return []
        columns = COLUMNS[table].split()
        read: Document = {
            "file": str(self._paths[table]),
            "columns": columns,
            "delimiter": ",",
            "escape": self._escape,
        }
        read |= {"null": [], "trim": False} | ({"skip": skip} if (skip := self._skips[table]) else {})
        types = {
            name: "integer" if name in _INTEGERS or name.endswith("_id") else "text" for name in columns[1:]
        }
        return [read | self._stated | {"types": types} | options]

    def ids(self, table: str) -> dict[str, int]:
        """The id of each name in a table of kinds."""
        rows = [
            row
            for options in self.entry(table)
            for row in self._tables.store.rows(f"FROM {self._tables.get(*locate(options)).table}")
        ]
        numbers = ((name, (number or "").removesuffix(".0")) for number, name in rows)
        return {name: int(number) for name, number in numbers if name and number.isdecimal()}

    def used(self, table: str, column: str, kinds: str) -> dict[str, int]:
        """Those ids of a table of kinds that a column has."""
        found = set()
        for staged in (self._tables.get(*locate(options)) for options in self.entry(table)):
            found = set(
                self._tables.store.rows(f"SELECT DISTINCT {staged.column(column).sql} FROM {staged.table}")
            )
        return {
            name: number
            for name, number in self.ids(kinds).items()
            if {(f"{number}",), (f"{number}.0",)} & found
        }

    def named(self, table: str, column: str) -> str:
        """An expression for the name that a column's id stands for."""
        cases = " ".join(f"WHEN {number} THEN {literal(name)}" for name, number in self.ids(table).items())
        return f"CASE {column} {cases} END" if cases else column

    def info(self, table: str, kind: str, **options: object) -> list[Document]:
        """An entry for the rows of one kind in a table of assorted facts."""
        number = self.ids("info_type").get(kind)
        return self.entry(table, where=f"info_type_id = {number}", **options) if number else []


def _attributes(dump: _Dump) -> list[Document]:
    def fact(
        table: str, kind: str, compute: dict[str, str], *prefer: str, outcome: bool = False
    ) -> list[Document]:
        owner = (
            {"type": "person", "key": "person_id"}
            if table == "person_info"
            else {"type": "title", "key": "movie_id"}
        )
        outcomes = {"outcomes": list(compute)} if outcome else {}
        return dump.info(
            table, kind, **owner, compute=compute, keep=list(compute), prefer=[*prefer, "info"], **outcomes
        )

    def money(name: str) -> dict[str, str]:
        return {name: _AMOUNT, f"{name}_currency": _CURRENCY}

    def takings(name: str, *prefer: str) -> list[Document]:
        """Of a title's many figures, one: from the USA if there is one, and else in dollars."""
        compute = money(name) | {f"{name}_country": _COUNTRY}
        first = f"{name} IS NULL", f"{name}_country IS DISTINCT FROM 'USA'", f"{name}_currency <> 'USD'"
        return fact("movie_info", name.replace("_", " "), compute, *first, *prefer, f"-{name}", outcome=True)

    def number(sql_type: str, pattern: str = r"[\d.]+") -> str:
        return f"TRY_CAST(regexp_extract(info, '{pattern}') AS {sql_type})"

    completeness = [
        options
        for name, subject in dump.ids("comp_cast_type").items()
        if name in ("cast", "crew")
        for options in dump.entry(
            "complete_cast",
            type="title",
            key="movie_id",
            where=f"subject_id = {subject}",
            compute={f"{name}_status": dump.named("comp_cast_type", "status_id")},
            keep=[f"{name}_status"],
            prefer=["-status_id"],
            outcomes=[f"{name}_status"],
        )
    ]
    return [
        *takings("opening_weekend", _DAY),
        *takings("gross"),
        *fact("movie_info", "budget", money("budget"), "budget_currency <> 'USD'", "-budget"),
        *fact("movie_info", "runtimes", {"runtime_minutes": number("BIGINT", r"\d+")}, "contains(info, ':')"),
        *fact(
            "movie_info",
            "release dates",
            {"release_date": _DAY},
            "NOT starts_with(info, 'USA:')",
            "release_date",
        ),
        *fact("movie_info_idx", "rating", {"rating": number("DOUBLE")}, outcome=True),
        *fact("movie_info_idx", "votes", {"votes": number("BIGINT")}, outcome=True),
        *fact("person_info", "birth date", {"birth_year": number("BIGINT", r"\d{4}")}),
        *completeness,
    ]


def _links(dump: _Dump) -> dict[str, list[Document]]:
    entry, to_title, from_title = (
        dump.entry,
        {"target": {"title": "movie_id"}},
        {"source": {"title": "movie_id"}},
    )
    roles: dict[str, list[int]] = {}
    for role, number in dump.used("cast_info", "role_id", "role_type").items():
        role = role.replace(" ", "_")
        roles.setdefault(CREDITS.get(role, "appeared_in" if role == "guest" else role), []).append(number)
    links = {
        name: entry(
            "cast_info",
            source={"person": "person_id"},
            **to_title,
            where=f"role_id IN ({', '.join(map(str, numbers))})",
            keep=["nr_order", "note"],
        )
        for name, numbers in roles.items()
    }
    for kind, number in dump.used("movie_companies", "company_type_id", "company_type").items():
        links[_COMPANY_LINKS.get(kind, kind)] = entry(
            "movie_companies",
            source={"company": "company_id"},
            **to_title,
            where=f"company_type_id = {number}",
            keep=["note"],
        )
    facts = dump.used("movie_info", "info_type_id", "info_type")
    for name, kind in (("genre", "genres"), ("language", "languages"), ("country", "countries")):
        if kind in facts:
            links[f"has_{name}"] = dump.info("movie_info", kind, **from_title, target={name: "info"}, keep=[])
    kind = dump.named("link_type", "link_type_id")
    return links | {
        "has_keyword": entry("movie_keyword", **from_title, target={"keyword": "keyword_id"}, keep=[]),
        "has_character": entry("cast_info", **from_title, target={"character": "person_role_id"}, keep=[]),
        "episode_of": entry("title", source={"title": "id"}, target={"title": "episode_of_id"}),
        "related_to": entry(
            "movie_link",
            **from_title,
            target={"title": "linked_movie_id"},
            compute={"kind": kind},
            keep=["kind"],
        ),
        "also_titled": entry("aka_title", **from_title, target={"aka_title": "id"}),
        "also_named": entry("aka_name", source={"person": "person_id"}, target={"aka_name": "id"}),
    }
