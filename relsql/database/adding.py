"""The methods of `Database` that load a frame."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from relsql.arguments import Names, names_unknown_options
from relsql.database.base import Base

if TYPE_CHECKING:
    from relsql.store.changes import Loaded

ColumnNames = str | Sequence[str]
Pairs = Mapping[str, str] | None
Time = str | Literal[False] | None
Entities = str | Sequence[str] | Mapping[str, str | None] | None


class Adding(Base):
    @names_unknown_options
    def add_objects(
        self,
        type: str,
        frame: Any,
        *,
        key: ColumnNames,
        replace: bool = False,
        append: bool = False,
        update: bool = False,
        entities: Entities = None,
        prefer: Names = None,
        implied: bool | None = None,
        time: Time = None,
        outcomes: Names = None,
        known_at: Pairs = None,
        kinds: Pairs = None,
        derive: Pairs = None,
        derived_from: Mapping[str, list[str]] | None = None,
        rename: Pairs = None,
        types: Pairs = None,
        split: Pairs = None,
        compute: Pairs = None,
        where: str | None = None,
        keep: Names = None,
        drop: Names = None,
        distinct: bool | None = None,
        null: Names = None,
        decimal: str | None = None,
        date_format: str | None = None,
    ) -> "Loaded":
        """Add one object for each row of a frame.

        Parameters
        ----------
        type : str
            What to call the objects.
        frame : DataFrame
            A pandas or Polars frame, or an Arrow table. A pandas index counts where it has a name.
        key : str or list of str
            The columns that tell rows apart, or ``"#row"`` for the row's number. The others are attributes.
        replace, append, update : bool
            What to do if the type exists, as in `load`. By default it is refused.
        entities, prefer, implied : optional
            Columns that name other objects; which of a key's rows to keep; whether links may add keys.
        time, outcomes, known_at, kinds, derive, derived_from : optional
            What the attributes mean, as in a mapping's entry (docs/mapping.md).
        rename, types, split, compute, where, keep, drop, distinct, null, decimal, date_format : optional
            How the columns are read and which rows are kept, as there.

        Returns
        -------
        Loaded
            How many rows of each type were loaded, updated and rejected.

        Examples
        --------
        >>> mine = relsql.connect()
        >>> mine.add_objects("film", pd.DataFrame({"id": [1, 2], "year": [1995, 1996]}), key="id").n_objects
        2
        """
        entry: dict[str, Any] = {"key": key, "entities": entities, "prefer": prefer, "implied": implied}
        entry |= {"time": time, "outcomes": outcomes, "known_at": known_at}
        entry |= {"kinds": kinds, "derive": derive, "derived_from": derived_from}
        entry |= {"rename": rename, "types": types, "split": split, "compute": compute}
        entry |= {"where": where, "keep": keep, "drop": drop, "distinct": distinct}
        entry |= {"null": null, "decimal": decimal, "date_format": date_format}
        return self._add("objects", type, frame, entry, (replace, append, update))

    @names_unknown_options
    def add_links(
        self,
        type: str,
        frame: Any,
        *,
        source: Mapping[str, ColumnNames],
        target: Mapping[str, ColumnNames],
        replace: bool = False,
        append: bool = False,
        update: bool = False,
        source_by: Names = None,
        target_by: Names = None,
        time: Time = None,
        outcomes: Names = None,
        known_at: Pairs = None,
        kinds: Pairs = None,
        derive: Pairs = None,
        derived_from: Mapping[str, list[str]] | None = None,
        rename: Pairs = None,
        types: Pairs = None,
        split: Pairs = None,
        compute: Pairs = None,
        where: str | None = None,
        keep: Names = None,
        drop: Names = None,
        distinct: bool | None = None,
        null: Names = None,
        decimal: str | None = None,
        date_format: str | None = None,
    ) -> "Loaded":
        """Add one link for each row of a frame.

        A row with an empty end is no link, and one with an unknown key goes to the table `rejects`. The other
        columns become the links' attributes, but for those that only repeat an attribute of one end.

        Parameters
        ----------
        type : str
            What to call the links.
        frame : DataFrame
            A pandas or Polars frame, or an Arrow table.
        source, target : dict
            Each is ``{type: column}``. A type that is not in the database is made from its keys.
        replace, append, update : bool
            What to do if the link type exists, as in `load`. By default it is refused.
        source_by, target_by : str or list of str, optional
            The attributes that an end's columns hold, where those are not its key.
        time, outcomes, known_at, kinds, derive, derived_from : optional
            What the attributes mean, as in a mapping's entry (docs/mapping.md).
        rename, types, split, compute, where, keep, drop, distinct, null, decimal, date_format : optional
            How the columns are read and which rows are kept, as there.

        Returns
        -------
        Loaded
            How many rows of each type were loaded, updated and rejected.

        Examples
        --------
        >>> roles = pd.DataFrame({"actor": ["Ann", "Bo", "Ann"], "film": [1, 1, 2]})
        >>> mine = relsql.connect()
        >>> loaded = mine.add_links("acted_in", roles, source={"person": "actor"}, target={"film": "film"})
        >>> loaded.n_objects, loaded.n_links
        (4, 3)
        """
        entry: dict[str, Any] = {"source": source, "target": target}
        entry |= {"source_by": source_by, "target_by": target_by}
        entry |= {"time": time, "outcomes": outcomes, "known_at": known_at}
        entry |= {"kinds": kinds, "derive": derive, "derived_from": derived_from}
        entry |= {"rename": rename, "types": types, "split": split, "compute": compute}
        entry |= {"where": where, "keep": keep, "drop": drop, "distinct": distinct}
        entry |= {"null": null, "decimal": decimal, "date_format": date_format}
        return self._add("links", type, frame, entry, (replace, append, update))

    @names_unknown_options
    def add_attributes(
        self,
        type: str,
        frame: Any,
        *,
        key: ColumnNames,
        replace: bool = False,
        append: bool = False,
        update: bool = False,
        entities: Entities = None,
        prefer: Names = None,
        time: Time = None,
        outcomes: Names = None,
        known_at: Pairs = None,
        kinds: Pairs = None,
        derive: Pairs = None,
        derived_from: Mapping[str, list[str]] | None = None,
        rename: Pairs = None,
        types: Pairs = None,
        split: Pairs = None,
        compute: Pairs = None,
        where: str | None = None,
        keep: Names = None,
        drop: Names = None,
        distinct: bool | None = None,
        null: Names = None,
        decimal: str | None = None,
        date_format: str | None = None,
    ) -> "Loaded":
        """Join a frame's columns onto the objects of a type, by key.

        An attribute that is overwritten stays an outcome if it was one, and what is derived from it follows.

        Parameters
        ----------
        type : str
            The objects, which must exist. A row with an unknown key goes to the table `rejects`.
        frame : DataFrame
            A pandas or Polars frame, or an Arrow table.
        key : str or list of str
            The columns that hold the objects' keys.
        replace, append, update : bool
            An attribute that exists is refused, unless `replace` overwrites all of it, `append` fills in its
            missing values, or `update` overwrites it for the frame's keys alone.
        entities, prefer : optional
            Columns that name other objects; which of a key's rows to keep.
        time, outcomes, known_at, kinds, derive, derived_from : optional
            What the attributes mean, as in a mapping's entry (docs/mapping.md).
        rename, types, split, compute, where, keep, drop, distinct, null, decimal, date_format : optional
            How the columns are read and which rows are kept, as there.

        Returns
        -------
        Loaded
            How many rows of each type were loaded, updated and rejected.

        Examples
        --------
        >>> mine = relsql.connect()
        >>> _ = mine.add_objects("film", pd.DataFrame({"id": [1, 2]}), key="id")
        >>> _ = mine.add_attributes("film", pd.DataFrame({"id": [2], "gross": [9]}), key="id")
        >>> mine.sql_rows("SELECT __key, gross FROM objects_film")[1]
        [('1', None), ('2', 9)]
        """
        entry: dict[str, Any] = {"type": type, "key": key, "entities": entities, "prefer": prefer}
        entry |= {"time": time, "outcomes": outcomes, "known_at": known_at}
        entry |= {"kinds": kinds, "derive": derive, "derived_from": derived_from}
        entry |= {"rename": rename, "types": types, "split": split, "compute": compute}
        entry |= {"where": where, "keep": keep, "drop": drop, "distinct": distinct}
        entry |= {"null": null, "decimal": decimal, "date_format": date_format}
        return self._add("attributes", type, frame, entry, (replace, append, update))

    def _add(
        self, section: str, name: str, frame: Any, entry: dict[str, Any], ways: tuple[bool, bool, bool]
    ) -> "Loaded":
        from relsql.load import loader
        from relsql.store.frames import to_arrow
        from relsql.store.writes import IfExists

        entry = {option: value for option, value in entry.items() if value is not None} | {
            "data": to_arrow(frame)
        }
        document = {section: [entry] if section == "attributes" else {name: entry}}
        return loader.load_document(self._store, document, f"add_{section}", IfExists.chosen(*ways))
