"""The methods of `Database` that read sources into it, and write it out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from relsql.arguments import Names, names_unknown_options
from relsql.database.adding import Adding, Entities, Pairs, Time
from relsql.database.defining import Defining
from relsql.files import PathLike

if TYPE_CHECKING:
    from relsql.store.changes import Loaded


class Loading(Adding, Defining):
    @names_unknown_options
    def load(
        self,
        source: PathLike | Sequence[PathLike],
        *,
        replace: bool = False,
        append: bool = False,
        update: bool = False,
        where: str | None = None,
        time: Time = None,
        outcomes: Names = None,
        known_at: Pairs = None,
        entities: Entities = None,
        schema: Names = None,
        name: str | None = None,
        format: str | None = None,
        type: str | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        quote: str | None = None,
        escape: str | None = None,
        columns: Names = None,
        skip: int | None = None,
        header_rows: int | None = None,
        trim: bool | None = None,
        null: Names = None,
        decimal: str | None = None,
        date_format: str | None = None,
    ) -> "Loaded":
        """Load a source, in one transaction: all of it or, if anything fails, none.

        A type that exists is refused, unless `replace`, `append` or `update` is set. A table that was loaded
        before is then read as it was before, with or without its mapping.

        Parameters
        ----------
        source : path, URL or list of paths
            A .toml mapping; a table, or a folder of CSV or Parquet tables, or of IMDb, Join Order Benchmark
            or LINQS files; an .xlsx workbook; a SQLite or DuckDB file; or a SQLAlchemy URL.
        replace : bool
            Load the source's types anew, with their links. What was declared of them stays.
        append : bool
            Add rows. A key that is stored, or a file that is in already, is refused.
        update : bool
            Add the rows that are new, and overwrite those that are stored. Timed rows get no default
            features of what this changes, since its earlier values are not kept (see `plain` in `declare`).
        where : str, optional
            Keep the objects of one type that meet this condition, and whatever they reach.
        time, outcomes, known_at, entities : optional
            For a single table, what its columns mean, as in `declare`.
        schema : str or list of str, optional
            The schemas of a database to read, in place of its default one.
        name : str, optional
            What to call a single table, if not as its file is called.
        format, type : str, optional
            The format, where the files' names do not show it; and what to call the objects of facts.
        encoding, delimiter, quote, escape, columns, skip, header_rows, trim : optional
            How text files are laid out, where that is not found (docs/mapping.md).
        null, decimal, date_format : optional
            How their values are written, likewise.

        Returns
        -------
        Loaded
            How many rows of each type were loaded, updated and rejected.

        Examples
        --------
        >>> pd.DataFrame({"id": [1, 2], "director": ["Ng", "Ng"]}).to_csv("films.csv", index=False)
        >>> relsql.connect().load("films.csv", entities=["director"]).to_frame()
            family            type  loaded  rejected
        0  objects           films       2         0
        1  objects        director       1         0
        2    links  films_director       2         0
        """
        from relsql.load import loader
        from relsql.store.writes import IfExists

        options: dict[str, Any] = {"schema": schema, "name": name, "format": format, "type": type}
        options |= {"encoding": encoding, "delimiter": delimiter, "quote": quote, "escape": escape}
        options |= {"columns": columns, "skip": skip, "header_rows": header_rows, "trim": trim}
        options |= {"null": null, "decimal": decimal, "date_format": date_format}
        meanings = {"time": time, "outcomes": outcomes, "known_at": known_at, "entities": entities}
        if_exists = IfExists.chosen(replace, append, update)
        return loader.load(self._store, source, if_exists, where, options, meanings)

    @names_unknown_options
    def map(
        self,
        source: PathLike | Sequence[PathLike],
        *,
        relative_to: PathLike | None = None,
        schema: Names = None,
        name: str | None = None,
        format: str | None = None,
        type: str | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        quote: str | None = None,
        escape: str | None = None,
        columns: Names = None,
        skip: int | None = None,
        header_rows: int | None = None,
        trim: bool | None = None,
        null: Names = None,
        decimal: str | None = None,
        date_format: str | None = None,
    ) -> str:
        """Write out the mapping that a first `load` of a source would use. The database is not changed.

        Parameters
        ----------
        source : path, URL or list of paths
            As in `load`.
        relative_to : path, optional
            The folder that the mapping's paths start from. By default they are absolute.
        schema, name, format, type : optional
            As in `load`.
        encoding, delimiter, quote, escape, columns, skip, header_rows, trim : optional
            How text files are laid out, where that is not found (docs/mapping.md).
        null, decimal, date_format : optional
            How their values are written, likewise.

        Returns
        -------
        str
            TOML, to edit and load. A URL's password is left out.

        Examples
        --------
        >>> pd.DataFrame({"id": [1, 2], "year": [1995, 1996]}).to_csv("films.csv", index=False)
        >>> print(db.map("films.csv", relative_to="."))
        [objects.films]
        file = "films.csv"
        key = "id"
        """
        from relsql.load import sources

        options: dict[str, Any] = {"schema": schema, "name": name, "format": format, "type": type}
        options |= {"encoding": encoding, "delimiter": delimiter, "quote": quote, "escape": escape}
        options |= {"columns": columns, "skip": skip, "header_rows": header_rows, "trim": trim}
        options |= {"null": null, "decimal": decimal, "date_format": date_format}
        return sources.mapping_text(self._store, source, options, Path(relative_to) if relative_to else None)

    @contextmanager
    def scratch_copy(self) -> Iterator[Self]:
        """Make a copy that can be changed, for as long as a ``with`` block lasts.

        The copy lies in the system's temporary folder (``TMPDIR``). Load new tables into it, to predict for
        rows that are not to be stored.

        Returns
        -------
        context manager
            It yields the copy, a `Database`, and deletes it afterwards.

        Examples
        --------
        >>> with db.scratch_copy() as copy:
        ...     _ = copy.add_objects("prize", pd.DataFrame({"id": [1]}), key="id")
        ...     "prize" in copy.catalog.object_types, "prize" in db.catalog.object_types
        (True, False)
        """
        from relsql.store.scratch import scratch_copy

        with scratch_copy(self._store) as store:
            yield type(self)(store)

    def export(self, folder: PathLike) -> Path:
        """Write a Parquet file for each type, and a mapping. Loading those gives an equal database.

        Parameters
        ----------
        folder : path
            A new or empty folder. It is written whole or not at all.

        Returns
        -------
        Path
            The mapping.

        Examples
        --------
        >>> db.export("backup").name
        'mapping.toml'
        """
        from relsql.load.export import export

        return export(self._store, folder)

    def upgrade(self) -> str:
        """Rebuild all views. Opening a file for writing has already brought it to this release's format.

        Returns
        -------
        str
            The format.

        Examples
        --------
        >>> relsql.connect().upgrade()
        '0002'
        """
        from relsql.store.views import ensure_views

        ensure_views(self._store, anew=True)
        return self._store.value("SELECT version_num FROM alembic_version")
