"""Hub paths: the routes along which labelled objects may depend on each other."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from relsql.arguments import Names, listed
from relsql.errors import UsageError
from relsql.store.catalog import Attribute, Catalog, ObjectType
from relsql.store.paths import Hop, Path, follow, hops_from, parse_path

MAX_HUB_PATHS = 500


@dataclass(frozen=True)
class HubPath:
    """A path to hubs that are objects or, with `attribute`, the values of an attribute of X."""

    path: Path
    attribute: Attribute | None = None

    @property
    def name(self) -> str:
        return self.attribute.name if self.attribute else str(self.path)

    @property
    def y_type(self) -> str:
        return self.attribute.name if self.attribute else self.path.end.name

    @property
    def is_private(self) -> bool:
        """Whether each hub belongs to a single object, as an order does to its customer."""
        hops = self.path.hops
        return bool(hops) and all(hop.reversed().to_one and not hop.within_type for hop in hops)

    @property
    def most_links(self) -> float:
        """A bound on the rows of `ends`, where the catalog gives one."""
        if not self.path.hops:
            return math.inf if self.attribute and self.attribute.is_list else self.path.start.n_objects
        first, *rest = self.path.hops
        ways = 2 if first.direction == "both" else 1
        return ways * first.link.n_links if all(hop.to_one for hop in rest) else math.inf

    def ends(self, xs: str) -> str:
        """SQL for the distinct `(x_id, y_id)`. Values are numbered in order, apart from objects' ids."""
        if not self.attribute:
            return self.path.ends(xs)
        value = f"unnest({self.attribute.column})" if self.attribute.is_list else self.attribute.column
        values = f"SELECT __id AS id, {value} AS value FROM {self.path.start.table}"
        members = (
            f"SELECT id, value FROM ({values}) AS known SEMI JOIN ({xs}) AS xs USING (id) "
            "WHERE value IS NOT NULL"
        )
        distinct = f"SELECT DISTINCT value FROM ({members}) AS members"
        numbered = f"SELECT value, row_number() OVER (ORDER BY value) AS y_id FROM ({distinct}) AS levels"
        return (
            f"SELECT DISTINCT id AS x_id, y_id FROM ({members}) AS members "
            f"JOIN ({numbered}) AS numbered USING (value)"
        )


def hub_paths(catalog: Catalog, start: ObjectType, paths: Names = None, hubs: Names = None) -> list[HubPath]:
    """The paths named, or else each one-link path and its to-one extensions; then those of `hubs`."""
    if paths is None:
        found = []
        for hop in hops_from(catalog, start):
            for path in _extended(catalog, Path(start, (hop,))):
                found.append(HubPath(path))
                if len(found) > MAX_HUB_PATHS:
                    raise UsageError(
                        f"{start.name} has over {MAX_HUB_PATHS} hub paths. Name some with `paths`."
                    )
    else:
        found = [HubPath(parse_path(catalog, start, text)) for text in listed(paths)]
    found += [HubPath(Path(start), start.attribute(name)) for name in listed(hubs)]
    return [hub for hub in dict.fromkeys(found) if hub.attribute or hub.path.hops]


def _extended(catalog: Catalog, path: Path) -> Iterator[Path]:
    yield path
    visited = {path.start.name, *(hop.start.name for hop in path.hops)}
    followed = {hop.link.name for hop in path.hops}
    for hop in _directed_hops(catalog, path.end):
        if hop.to_one and hop.link.n_links and hop.end.name not in visited and hop.link.name not in followed:
            yield from _extended(catalog, path.then(hop))


def _directed_hops(catalog: Catalog, start: ObjectType) -> Iterator[Hop]:
    for hop in hops_from(catalog, start):
        if hop.within_type:
            yield from (follow(catalog, start, hop.link.name, direction) for direction in ("out", "in"))
        else:
            yield hop
