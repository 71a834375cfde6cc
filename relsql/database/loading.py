"""The methods of `Database` that change it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from relsql.arguments import Names, listed
from relsql.database.base import Base
from relsql.files import PathLike

if TYPE_CHECKING:
    from relsql.store.changes import Loaded

Columns = str | Sequence[str]


class Loading(Base):
    def load(
        self,
        source: PathLike | Sequence[PathLike],
        *,
        replace: bool = False,
        append: bool = False,
        update: bool = False,
        where: str | None = None,
        time: str | Literal[False] | None = None,
        outcomes: Names = None,
        known_at: Mapping[str, str] | None = None,
        entities: Names | Mapping[str, str | None] = None,
        **options: Any,
    ) -> "Loaded":
        """Load a source, in one transaction, and return the counts of what was loaded and rejected."""
        from relsql.load import loader
        from relsql.store.writes import IfExists

        meanings = {"time": time, "outcomes": outcomes, "known_at": known_at, "entities": entities}
        return loader.load(
            self._store, source, IfExists.chosen(replace, append, update), where, options, meanings
        )

    def map(
        self, source: PathLike | Sequence[PathLike], *, relative_to: PathLike | None = None, **options: Any
    ) -> str:
        """The mapping that `load` would use for a source, as TOML to edit. The database is not changed.

        Its paths are absolute, or `relative_to` a folder. A URL's password is left out.
        """
        from relsql.load import sources

        return sources.mapping_text(self._store, source, options, Path(relative_to) if relative_to else None)

    def add_objects(
        self,
        type: str,
        frame: Any,
        *,
        key: Columns,
        replace: bool = False,
        append: bool = False,
        **options: Any,
    ) -> "Loaded":
        """Add one object for each row of a pandas DataFrame or an Arrow table.

        `key` names the column, or columns, that tell rows apart; the others become attributes. `options` are
        those of a mapping entry: `time`, `outcomes`, `known_at`, `kinds`, `derive`, `where`, `drop`, ...
        A type that exists is refused, unless `replace` or `append` is set.
        """
        return self._add("objects", type, frame, replace, append, key=key, **options)

    def add_links(
        self,
        type: str,
        frame: Any,
        *,
        source: Mapping[str, Columns],
        target: Mapping[str, Columns],
        replace: bool = False,
        append: bool = False,
        **options: Any,
    ) -> "Loaded":
        """Add one link for each row. `source` and `target` are each `{type: column}`.

        A type that is not in the database is made from its keys. A row with an empty end is no link, and one
        with an unknown key goes to the table `rejects`. Other columns become the links' attributes, but for
        those that only repeat an attribute of the objects at one end.
        """
        return self._add("links", type, frame, replace, append, source=source, target=target, **options)

    def add_attributes(
        self,
        type: str,
        frame: Any,
        *,
        key: Columns,
        replace: bool = False,
        append: bool = False,
        **options: Any,
    ) -> "Loaded":
        """Join a frame's columns onto the objects of a type, by key.

        An attribute that exists is refused, unless `replace` overwrites it or `append` fills in its missing
        values. Either way it stays an outcome if it was one, and what is derived from it is computed again.
        """
        return self._add("attributes", type, frame, replace, append, key=key, **options)

    def declare(
        self,
        type: str,
        *,
        time: str | Literal[False] | None = None,
        outcomes: Names = None,
        known_at: Mapping[str, str] | None = None,
        entities: Names | Mapping[str, str | None] = None,
        plain: Names = None,
        date_format: str | None = None,
    ) -> None:
        """Say what a type's attributes mean, with no reload. What was declared before stays.

        Parameters
        ----------
        type : str
            An object type or a link type. Where both have this name, the link type is ``links.NAME``.
        time : str or False, optional
            The attribute that says when a row came to be. One that holds text is read as dates.
            False says that the type has no time, so its dates are plain attributes.
        outcomes : str or list of str, optional
            Attributes that are known only after the fact, and so are no features.
        known_at : dict, optional
            For an attribute, the one that says when its value became known.
        entities : list of str or dict, optional
            Columns whose values are things of their own. Each becomes a type and a link to it, which later
            loads keep up to date. A dict names each column's type, which may exist already.
        plain : str or list of str, optional
            Attributes that are no longer outcomes, and no longer known late.
        date_format : str, optional
            How times that are stored as text are written, such as ``"%d/%m/%Y"``.

        Examples
        --------
        >>> films = pd.DataFrame({"id": [1, 2, 3], "year": [95, 96, 99], "director": ["Ng", "Ng", None]})
        >>> mine = relsql.connect()
        >>> _ = mine.add_objects("film", films, key="id")
        >>> mine.declare("film", time="year", entities=["director"])
        >>> mine
        <relsql.Database in memory; objects: director (1), film (3); links: film_director (2)>
        """
        from relsql.load.declaring import declare

        options = {"time": time, "outcomes": outcomes, "known_at": known_at, "entities": entities}
        declare(self._store, type, options, listed(plain), date_format)

    def derive(self, type: str, /, **expressions: str) -> None:
        """Add attributes computed from each row of an object type or a link type.

        `db.derive("movie", hit="opening_weekend > 20000000")`. A derived attribute may be defined again, and
        it is kept up to date when what it reads changes. Where an object type has the same name, a link type
        is `links.NAME`.
        """
        from relsql.store.changes import either_type
        from relsql.store.changing import changing

        with changing(self._store) as change:
            change.derive_attributes(either_type(change.catalog, type), expressions)

    def derive_links(self, name: str, type: str, path: str, *, replace: bool = False) -> None:
        """Store the distinct ends of a path from `type` as the link type `name`, and keep it up to date.

        If a link on the path or a type between two links has a time, each new link gets the attribute `time`:
        the earliest at which a whole walk joined its ends.
        """
        from relsql.store.changing import changing
        from relsql.store.derived_links import define_links

        with changing(self._store) as change:
            define_links(change, name, type, path, replace=replace)

    def drop(self, *names: str, cascade: bool = False) -> list[str]:
        """Remove types, link types and attributes (`type.attribute`), and return the names of all that went.

        Where a type's links or something derived would have to go too, the call is refused unless those are
        named as well, or `cascade` is set.
        """
        from relsql.store.drops import drop

        return drop(self._store, names, cascade=cascade)

    def export(self, folder: PathLike) -> Path:
        """Write a Parquet file for each type, and a mapping, into a new folder. Return the mapping's path.

        Loading that folder gives an equal database.
        """
        from relsql.load.export import export

        return export(self._store, folder)

    def upgrade(self) -> str:
        """Rebuild the views for this release, and return the file's format, which opening it has upgraded."""
        from relsql.store.changing import changing

        with changing(self._store):
            # A write keeps the views that it does not change, and these may be another release's.
            self._store.needs_views = True
            return self._store.value("SELECT version_num FROM alembic_version")

    def _add(
        self, section: str, name: str, frame: Any, replace: bool, append: bool, /, **options: Any
    ) -> "Loaded":
        from relsql.load import loader
        from relsql.store.frames import to_arrow
        from relsql.store.writes import IfExists

        update = options.pop("update", False)
        entry = {"data": to_arrow(frame), **options}
        document = {section: [{"type": name, **entry}] if section == "attributes" else {name: entry}}
        return loader.load_document(
            self._store, document, f"add_{section}", IfExists.chosen(replace, append, update)
        )
