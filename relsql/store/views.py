"""The public views, written from the catalog, and kept true to it by every write.

A view is a union with one branch for each link type and orientation, named by constant columns. A filter on
those columns removes the other branches before anything is read.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

from relsql.sql.text import formula, literal, union_all
from relsql.store import measures, values
from relsql.store.catalog import Catalog
from relsql.store.connection import Store
from relsql.store.measures import Side
from relsql.store.paths import Path, hops_from
from relsql.store.values import Variable, measurable

PAIRS = "autocorrelation_pairs"
_COMMENTS = (
    "SELECT view_name, comment FROM duckdb_views() "
    "WHERE database_name = current_database() AND schema_name = 'main' AND NOT internal"
)
_COUNTS = ("degree", "n_x", "n_linked", "n_y", "pairs")
_FLOATS = ("linkage", "linkage_linked", "chi_square", "information_gain", "autocorrelation", "correlation")


@dataclass(frozen=True)
class _View:
    """`branch` gives the query for a one-link path, or None. `renames` maps a column to its name there."""

    columns: str
    branch: Callable[[Path], str | None]
    renames: str = ""

    def selects(self, path: Path) -> Iterator[str]:
        constants = {
            "link": path.hops[0].link.name,
            "x_type": path.start.name,
            "y_type": path.end.name,
            "pair_path": str(path.pair_path()),
        }
        sources = dict(rename.split("=", 1) for rename in self.renames.split())
        sources |= {name: literal(text) for name, text in constants.items()}
        if query := self.branch(path):
            columns = ", ".join(f"{sources.get(name, name)} AS {name}" for name in self.columns.split())
            yield f"SELECT {columns} FROM ({query}) AS branch"


def _degree(path: Path) -> str:
    return formula("degree", ends=path.ends(), xs=path.start.objects())


def _object_linkage(path: Path) -> str:
    linked = formula("linked_objects", ends=path.ends())
    return formula("object_linkage", linked_objects=linked, xs=path.start.objects())


def _sides(path: Path, left: Sequence[Variable], right: Sequence[Variable]) -> tuple[Side, Side]:
    near, far = measures.halves(path)
    return Side(near.walks(), path.start.table, left, near), Side(far.walks(), path.end.table, right, far)


def _pairs(path: Path) -> str | None:
    if not (variables := measurable(path.start)):
        return None
    known = values.as_text(path.start, variables)
    if path.hops[0].within_type:
        return formula("pairs", ends=path.ends(), known_values=known)
    return formula("hub_pairs", members=formula("hub_members", ends=path.ends()), known_values=known)


def _members(path: Path) -> str | None:
    if path.hops[0].within_type or not (variables := measurable(path.start)):
        return None
    members, known = formula("hub_members", ends=path.ends()), values.as_text(path.start, variables)
    return f"SELECT * FROM ({members}) AS members JOIN ({known}) AS known USING (id)"


def _counts(path: Path) -> str | None:
    if not (variables := [variable for variable in measurable(path.start) if variable.categorical]):
        return None
    return measures.pair_sums(*_sides(path.pair_path(), variables, variables), same_attribute=True)


def _association(path: Path, same_attribute: bool) -> str | None:
    left, right = measurable(path.start), measurable(path.end)
    if not (left and right):
        return None
    return measures.association(*_sides(path, left, right), same_attribute=same_attribute)


_VIEWS = {
    "degree_yx": _View("link x_type y_type y_key degree", lambda path: _degree(path.reversed()), "y_key=key"),
    "degree_xy": _View("link x_type y_type x_key degree", _degree, "x_key=key"),
    "object_linkage": _View("link x_type y_type x_key linkage", _object_linkage, "x_key=key"),
    "linkage": _View(
        "link x_type y_type n_x n_linked n_y linkage linkage_linked",
        lambda path: measures.linkage(path.ends(), path.start.objects(), one_hub=path.hops[0].to_one),
    ),
    PAIRS: _View("x_type attribute link pair_path x_key other_key value other_value", _pairs),
    "autocorrelation_counts": _View(
        "x_type attribute link pair_path value other_value pairs",
        _counts,
        "attribute=x_attribute value=x_level other_value=y_level",
    ),
    "autocorrelation": _View(
        "x_type attribute link pair_path pairs measure chi_square information_gain autocorrelation",
        lambda path: _association(path.pair_path(), same_attribute=True),
        "attribute=x_attribute autocorrelation=correlation",
    ),
    "correlation": _View(
        "link x_type x_attribute y_type y_attribute pairs measure chi_square information_gain correlation",
        lambda path: _association(path, same_attribute=False),
    ),
}
VIEW_NAMES = ("attributes", *_VIEWS)


def pair_members(catalog: Catalog) -> str | None:
    """SQL for each hub's members, under the names that either end of a pair has in the view `PAIRS`."""
    view = _View(
        "x_type attribute link pair_path hub_id streams x_key other_key value other_value",
        _members,
        "x_key=key other_key=key other_value=value streams=(hub_id=top_hub)",
    )
    selects = [select for path in _paths(catalog) for select in view.selects(path)]
    return union_all(selects) if selects else None


def rebuild_views(store: Store) -> None:
    """Make the views follow a write. Where no other client can read them, that waits for a query."""
    store.needs_views = True
    if store.is_shared:
        ensure_views(store)


def ensure_views(store: Store, *, anew: bool = False) -> None:
    """Make each view whose query a write, or this release, has changed; or, `anew`, all of them.

    Writing a query takes a fraction of the time that DuckDB takes to bind it. So each view's comment holds a
    hash of its query, and one that still has the right hash stays.
    """
    if not (store.needs_views or anew):
        return
    made = dict(store.rows(_COMMENTS))
    with store.transaction():
        for name, query in _queries(Catalog.read(store)).items():
            comment = f"relsql {sha256(query.encode()).hexdigest()[:16]}"
            if anew or made.get(name) != comment:
                store.execute(f"CREATE OR REPLACE VIEW {name} AS {query}")
                store.execute(f"COMMENT ON VIEW {name} IS '{comment}'")
    store.needs_views = False


def view_query(catalog: Catalog, name: str, allowed: Mapping[str, Collection[str]]) -> str:
    """A view's query, less the parts that cannot have the values `allowed` in some of its columns."""

    def may_be(column: str, value: str) -> bool:
        return value in allowed.get(column, [value])

    def narrowed(owner: Any) -> Any:
        columns = ("x_attribute", "y_attribute") if name == "correlation" else ("attribute",)
        kept = {key: each for key, each in owner.attributes.items() if any(may_be(c, key) for c in columns)}
        return replace(owner, attributes=kept)

    types = catalog.object_types, catalog.link_types
    catalog = Catalog(*({key: narrowed(owner) for key, owner in each.items()} for each in types))
    if name == "attributes":
        return _query("type key attribute value family", list(_attributes(catalog)))
    paths = [
        p for p in _paths(catalog) if may_be("link", p.hops[0].link.name) and may_be("x_type", p.start.name)
    ]
    return _query(_VIEWS[name].columns, [select for path in paths for select in _VIEWS[name].selects(path)])


def _queries(catalog: Catalog) -> dict[str, str]:
    return {name: view_query(catalog, name, {}) for name in VIEW_NAMES}


def _paths(catalog: Catalog) -> list[Path]:
    types = catalog.object_types.values()
    return [Path(start, (hop,)) for start in types for hop in hops_from(catalog, start)]


def _attributes(catalog: Catalog) -> Iterator[str]:
    for owner in (*catalog.object_types.values(), *catalog.link_types.values()):
        if owner.attributes:
            rows = values.as_text(owner, map(Variable.of, owner.attributes.values()))
            yield (
                f"SELECT {literal(owner.name)} AS type, key, attribute, value, '{owner.family}' AS family "
                f"FROM ({rows}) AS known"
            )


def _query(columns: str, selects: list[str]) -> str:
    types = dict.fromkeys(_COUNTS, "BIGINT") | dict.fromkeys(_FLOATS, "DOUBLE")
    nulls = ", ".join(f"CAST(NULL AS {types.get(each, 'VARCHAR')}) AS {each}" for each in columns.split())
    return union_all(selects or [f"SELECT {nulls} WHERE FALSE"])
