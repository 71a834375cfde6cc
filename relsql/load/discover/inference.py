"""Find the keys of tables that declare none, and their references, from names and from values that join."""

import logging
import re
from dataclasses import dataclass

from relsql.load.discover.tables import ForeignKey, SourceTable
from relsql.load.discover.to_mapping import link_name
from relsql.load.staged import Column
from relsql.load.staging import Staging
from relsql.load.text.column_types import among
from relsql.load.text.spellings import MARKERS
from relsql.store.catalog import Catalog, default_kind, find
from relsql.store.stored import key_text

logger = logging.getLogger("relsql")

# The share of a column's known values that must join: where its name points to the table, and where not.
NAMED_SHARE = 0.5
UNNAMED_SHARE = 0.9
_ID_WORDS = ("id", "key", "code", "no", "nr", "num", "number", "ref", "fk", "uuid")
_END_WORDS = ("source", "target", "from", "to", "src", "dst")
_OWN_TABLE_WORDS = {
    "parent",
    "manager",
    "boss",
    "supervisor",
    "reports",
    "mother",
    "father",
    "previous",
    "next",
}
_SINGULARS = {"people": "person", "children": "child", "men": "man", "women": "woman"}


@dataclass(frozen=True)
class _Target:
    """A table that others may refer to. `keys` is a relation with its distinct keys, as `value`."""

    name: str
    key: str | None
    keys: str
    n_keys: int


def infer(tables: Staging, shapes: list[SourceTable], stored: Catalog) -> list[str]:
    """Fill in each shape's key and references. Return the doubts, where two readings are plausible.

    The `stored` types, which the tables add rows to, can be referred to as well.
    """
    undeclared = [shape for shape in shapes if not _read_header_keys(shape)]
    names = [*(shape.name for shape in shapes), *stored.object_types]
    keyless = [shape for shape in undeclared if not shape.key]
    for shape in keyless:
        shape.key = _own_key(shape, shapes, names, stored)
    targets = _targets(tables, shapes, stored)
    doubts = []
    for shape in undeclared:
        for column in filter(_may_be_key, shape.staged.columns):
            # A few new rows may show too little, but the link that the column made before is known.
            before = find(link_name(shape.name, column.name), stored.link_types)
            found = [
                target for target in targets if before and target.name.lower() == before.target_type.lower()
            ]
            found = found or _referred_to(tables, shape, column, targets)
            if len(found) == 1:
                shape.references.append(ForeignKey((column.name,), found[0].name))
            elif found:
                readings = " or ".join(f"{target.name}.{target.key or 'key'}" for target in found)
                doubts.append(f"{shape.name}.{column.name} could refer to {readings}: its values join each.")
    referred = {ref.table for shape in shapes for ref in shape.references}
    for shape in keyless:
        _settle_key(shape, referred)
        _note_spoilt_key(shape, shapes)
    return doubts


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+", name)]


def _forms(table: str) -> set[str]:
    """A table's name, and what its singular may be."""
    name = "".join(_words(table))
    return {
        name,
        _SINGULARS.get(name, name),
        name.removesuffix("s"),
        name.removesuffix("es"),
        re.sub("ies$", "y", name),
    }


def _is_id(column: str) -> bool:
    """Whether a column is called like a key: `movie_id`, `IdMovie`, `tid`."""
    words = _words(column) or [""]
    return (
        words[-1] in (*_ID_WORDS, *_END_WORDS)
        or words[0] == "id"
        or bool(re.fullmatch("[^ablr]id", words[-1]))
    )


def _names_table(column: str, table: str, *, wholly: bool = False) -> bool:
    """Whether a column is called after a table: `movie`, `MovieId` or, not `wholly`, `first_movie_id`."""
    words = _words(column)
    stem = [word for word in words if word not in _ID_WORDS]
    endings = ["".join(stem[start:]) for start in range(1 if wholly else len(stem))]
    return any(ending and {ending, ending.removesuffix("id")} & _forms(table) for ending in endings)


def _may_be_key(column: Column) -> bool:
    return (
        bool(column.name)
        and column.sql_type != "BOOLEAN"
        and not column.sql_type.endswith("]")
        and default_kind(column.sql_type) in ("categorical", "numeric")
    )


def _read_header_keys(shape: SourceTable) -> bool:
    """Take the keys from a three-line header, if the table has one."""
    said = list(zip(shape.staged.columns, shape.staged.keys, strict=False))
    if not said:
        return False
    shape.key = tuple(column.name for column, text in said if "primary key" in text)
    for column, text in said:
        if match := re.search(r"foreign key \[(.+)\.(.+)\]", text):
            shape.references.append(ForeignKey((column.name,), match[1], (match[2],)))
    return bool(shape.key or shape.references)


def _own_key(
    shape: SourceTable, shapes: list[SourceTable], tables: list[str], stored: Catalog
) -> tuple[str, ...]:
    names = [column.name for column in shape.staged.columns if _may_be_key(column)]
    if old := find(shape.name, stored.object_types):
        return tuple(name for name in names if name.lower() == (old.key_column or "").lower())
    called = [n for n in names if n.lower() == "id"] + [
        n for n in names if _is_id(n) and _names_table(n, shape.name, wholly=True)
    ]
    others = [table for table in tables if table != shape.name]
    elsewhere = {c.name.lower() for other in shapes if other is not shape for c in other.staged.columns}
    possible = [
        name
        for name in names
        if (name == shape.staged.columns[0].name or (_is_id(name) and name.lower() in elsewhere))
        and not any(_names_table(name, table) for table in others)
        and not set(_words(name)) & set(_END_WORDS)
    ]
    for name in [*called, *possible]:
        if not shape.repeats((name,)) and not shape.has_gaps((name,)):
            return (name,)
    # A column called the table's id is its key even if it repeats, so that the load says where.
    return tuple(name for name in called if name.lower().endswith("id"))[:1]


def _values(shape: SourceTable, column: Column) -> str:
    """SQL for a column's known values as keys, in `value`."""
    value = key_text(column.sql, column.sql_type)
    whole = rf"regexp_replace({value}, '^(-?\d+)\.0$', '\1')"
    return f"SELECT {whole} AS value FROM {shape.staged.table} WHERE {value} IS NOT NULL"


def _targets(tables: Staging, shapes: list[SourceTable], stored: Catalog) -> list[_Target]:
    keys = {
        o.name: (o.key_column, [f"SELECT __key AS value FROM {o.table}"])
        for o in stored.object_types.values()
    }
    for shape in (shape for shape in shapes if len(shape.key) == 1):
        old = find(shape.name, stored.object_types)
        _, queries = keys.pop(old.name) if old else (None, [])
        keys[shape.name] = shape.key[0], [*queries, _values(shape, shape.staged.column(shape.key[0]))]
    targets = []
    for name, (key, queries) in keys.items():
        table = tables.kept(f"SELECT DISTINCT value FROM ({' UNION ALL '.join(queries)})")
        targets.append(_Target(name, key, table, tables.store.value(f"SELECT count(*) FROM {table}")))
    return targets


def _referred_to(
    tables: Staging, shape: SourceTable, column: Column, targets: list[_Target]
) -> list[_Target]:
    """The tables that a column may refer to, on the best evidence that there is."""
    name, is_key = column.name, (column.name,) == shape.key
    if is_key and (name.lower() == "id" or _names_table(name, shape.name, wholly=True)):
        return []
    # In their own tables, `rating` and `track_number` describe the row; only `comment_id` may name another.
    is_own = _names_table(name, shape.name, wholly=True) and not name.lower().endswith("id")
    targets = [target for target in targets if not ((is_key or is_own) and target.name == shape.name)]
    if is_key:
        # Of two tables with the same key, the smaller adds to the larger.
        targets = [t for t in targets if (t.n_keys, shape.name) > (shape.staged.n_rows, t.name)]
    sample = tables.store.rows(f"{_values(shape, column)} AND NOT {among('value', MARKERS)} LIMIT 100")
    is_number = all(re.fullmatch(r"[-+\d.,eE]+", value) for (value,) in sample)
    named = [
        [t for t in targets if _names_table(name, t.name, wholly=True)],
        [t for t in targets if name.lower() == (t.key or "").lower() not in ("id", "key", "code", "name")],
        [t for t in targets if _names_table(name, t.name) and (_is_id(name) or not is_number)],
        [t for t in targets if t.name == shape.name and _OWN_TABLE_WORDS & set(_words(name))],
    ]
    # `n_movies` and `movies` count things, however well the numbers join.
    if is_number and not _is_id(name) and name.lower().endswith("s"):
        return []
    if not any(named) and (is_key or (is_number and not _is_id(name))):
        return []
    counts = tables.kept(f"SELECT value, count(*) AS n FROM ({_values(shape, column)}) GROUP BY 1")
    for candidates in named:
        if found := [t for t in candidates if not sample or _joins(tables, counts, t)[0] >= NAMED_SHARE]:
            is_scale = is_number and not _is_id(name) and all(_is_low(tables, counts, t) for t in found)
            return _no_link(shape, name, found) if is_scale else found
    if pointed := [target for candidates in named for target in candidates]:
        logger.warning(
            f"{shape.name}.{name} is named like {pointed[0].name}, but is no link: "
            "too few of its values join."
        )
        return []
    joined = {t: _joins(tables, counts, t) for t in targets if not (is_number and t.name == shape.name)}
    found = [
        target for target, (share, n_values) in joined.items() if share >= UNNAMED_SHARE and n_values > 1
    ]
    # Small integers join any table that is numbered from 1, so they must also reach much of it.
    if is_number and found and all(2 * joined[target][1] < target.n_keys for target in found):
        return _no_link(shape, name, found)
    return found


def _is_low(tables: Staging, counts: str, target: _Target) -> bool:
    """Whether numbers all lie in a table's lower half, as a `rating` does among the ids of ratings."""
    largest = tables.store.value(f"SELECT max(TRY_CAST(value AS DOUBLE)) FROM {counts}")
    return largest is not None and 2 * largest < target.n_keys


def _no_link(shape: SourceTable, column: str, joined: list[_Target]) -> list[_Target]:
    names = " or ".join(target.name for target in joined)
    logger.warning(f"{shape.name}.{column} joins only a small part of {names}, so it is no link.")
    return []


def _joins(tables: Staging, counts: str, target: _Target) -> tuple[float, int]:
    """The share of rows that join a table, and the number of distinct values that do."""
    [(share, n_values)] = tables.store.rows(
        f"SELECT sum(n) FILTER (keys.value IS NOT NULL) / sum(n), count(keys.value) FROM {counts} AS counts "
        f"LEFT JOIN {target.keys} AS keys ON keys.value = counts.value "
        f"WHERE keys.value IS NOT NULL OR NOT {among('counts.value', MARKERS)}"
    )
    return share or 0.0, n_values


def _note_spoilt_key(shape: SourceTable, shapes: list[SourceTable]) -> None:
    """A first column that others name too, and that is nearly unique, was probably meant as the key."""
    first = shape.staged.columns[0]
    shared = any(
        c.name.lower() == first.name.lower() for s in shapes if s is not shape for c in s.staged.columns
    )
    if (
        shape.key
        or not shared
        or not _may_be_key(first)
        or any(first.name in ref.columns for ref in shape.references)
    ):
        return
    n_values = shape.staged.store.value(f"SELECT count(DISTINCT {first.sql}) FROM {shape.staged.table}")
    if shape.staged.n_rows > n_values > 0.6 * shape.staged.n_rows:
        logger.warning(
            f"{shape.name}.{first.name} has repeats or gaps, so it is no key, and nothing links to it."
        )


def _settle_key(shape: SourceTable, referred: set[str]) -> None:
    """A column that merely has no repeats is a key only if it is used as one, or measures nothing."""
    if len(shape.key) != 1 or shape.name in referred:
        return
    [name] = shape.key
    if any(ref.columns == shape.key for ref in shape.references):
        shape.key = () if len(shape.references) == 2 else shape.key
    elif not _is_id(name):
        values = _values(shape, shape.staged.column(name))
        measured = f"{values} AND regexp_full_match(value, '[-+\\d.,:/ T]+') LIMIT 1"
        shape.key = () if shape.staged.store.rows(measured) else shape.key
