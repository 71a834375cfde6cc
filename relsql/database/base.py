"""What every group of `Database` methods stands on."""

from typing import TYPE_CHECKING

from relsql.store.catalog import Catalog
from relsql.store.connection import Store

if TYPE_CHECKING:
    from relsql.store.labels import Label


class Base:
    _store: Store

    @property
    def catalog(self) -> Catalog:
        """The object types and link types as they are now, each with its attributes."""
        return Catalog.read(self._store)

    def _label(self, text: str, where: str | None = None) -> "Label":
        from relsql.store.labels import parse_label

        return parse_label(self._store, self.catalog, text, where)
