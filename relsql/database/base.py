"""What every group of `Database` methods stands on."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from relsql.arguments import Names, Rng
from relsql.database.stated_task import StatedTask, label_question
from relsql.store.catalog import Catalog
from relsql.store.connection import Store
from relsql.store.hubs import HubPath

if TYPE_CHECKING:
    from relsql.analysis.study import Study
    from relsql.tasks.task import Task


class Base:
    def __init__(self, store: Store) -> None:
        self._store = store

    @property
    def catalog(self) -> Catalog:
        """The object types and link types as they are now, each with its attributes.

        Examples
        --------
        >>> db.catalog.link_types["made"].target_type
        'movie'
        """
        return Catalog.read(self._store)

    def _task(
        self, label: "str | StatedTask", where: str | None = None, allow: Names = None
    ) -> "AbstractContextManager[Task]":
        from relsql.features.questions import posed

        return posed(self._store, label_question(label, where), allow)

    @contextmanager
    def _study(
        self,
        label: "str | StatedTask",
        where: str | None,
        paths: Names,
        hubs: Names,
        sample: float | None = None,
        rng: Rng = 0,
    ) -> Iterator[tuple["Study", list[HubPath]]]:
        from relsql.analysis.sample import Sample
        from relsql.analysis.study import Study, study_hubs
        from relsql.tasks.visibility import Visibility

        with self._task(label, where) as task:
            rules = Visibility.of(self._store, task, find_copies=False)
            found = study_hubs(rules, paths, hubs)
            with (
                Sample(sample, rng).of(self._store, task, found) as drawn,
                Study.of(replace(rules, task=drawn), found) as study,
            ):
                yield study, found
