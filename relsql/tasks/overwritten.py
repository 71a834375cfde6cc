"""What timed rows would read with a later value than it had at their time, since updates have changed it."""

from dataclasses import dataclass

from relsql.store import overwrites
from relsql.store.catalog import Attributed, Catalog
from relsql.store.connection import Store
from relsql.store.derived import dependents
from relsql.store.overwrites import Overwrite
from relsql.store.paths import parse_path


@dataclass(frozen=True)
class Overwritten:
    """No default feature reads these. A named one may, so that a saved model still predicts after updates."""

    parts: frozenset[Overwrite] = frozenset()

    @classmethod
    def of(cls, store: Store) -> "Overwritten":
        """What updates have changed, and the attributes and links that are made from that."""
        if not (changed := {part for part, corrections in overwrites.read(store).items() if not corrections}):
            return cls()
        catalog, parts = Catalog.read(store), {part for part in changed if part[1] is None}
        for owner in catalog.owners:
            names = [name for name in owner.attributes if (owner.identity, name) in changed]
            names = [name for name in names if not overwrites.is_dated(owner, name)]
            parts |= {(owner.identity, name) for name in [*names, *dependents(owner, names)]}
        for link in catalog.link_types.values():
            if link.entity_column and (("objects", link.source_type), link.entity_column) in parts:
                parts.add((link.identity, None))
        paths = {
            link.identity: parse_path(catalog, catalog.object_types[link.source_type], link.path)
            for link in catalog.link_types.values()
            if link.path
        }
        while passing := [
            identity
            for identity, path in paths.items()
            if (identity, None) not in parts and any((hop.link.identity, None) in parts for hop in path.hops)
        ]:
            parts |= {(identity, None) for identity in passing}
        return cls(frozenset(parts))

    def has(self, owner: Attributed, attribute: str | None = None) -> bool:
        """Whether it has an attribute or, with none, a link type's links."""
        return (owner.identity, attribute) in self.parts

    def notices(self, owner: Attributed, attribute: str | None = None) -> list[str]:
        """What to say where a feature names one all the same."""
        name = f"{owner.name}.{attribute}" if attribute else f"the links {owner.name}"
        notice = (
            f"Updates have changed {name}, so rows at past times see later values there, and scores may be "
            "too good. Leave it out, or date it (relsql declare --known-at)."
        )
        return [notice] if self.has(owner, attribute) else []
