"""What every group of `Database` methods stands on."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from relsql.arguments import Names, Rng
from relsql.store.catalog import Catalog
from relsql.store.connection import Store
from relsql.store.hubs import HubPath, hub_paths

if TYPE_CHECKING:
    from relsql.analysis.study import Study
    from relsql.tasks.labels import Label


class Base:
    _store: Store

    @property
    def catalog(self) -> Catalog:
        """The object types and link types as they are now, each with its attributes."""
        return Catalog.read(self._store)

    def _label(self, text: str, where: str | None = None) -> "Label":
        from relsql.tasks.labels import parse_label

        return parse_label(self._store, self.catalog, text, where)

    @contextmanager
    def _study(
        self,
        text: str,
        where: str | None,
        paths: Names,
        hubs: Names,
        sample: float | None = None,
        rng: Rng = 0,
    ) -> Iterator[tuple["Study", list[HubPath]]]:
        from relsql.analysis.sample import Sample
        from relsql.analysis.study import Study

        label = self._label(text, where)
        found = hub_paths(self.catalog, label.type, paths, hubs)
        with (
            Sample(sample, rng).of(self._store, label, found) as label,
            Study.of(self._store, label, found) as study,
        ):
            yield study, found
