"""The methods of `Database` that declare, derive and drop what is stored."""

from relsql.arguments import Names, listed, names_unknown_options
from relsql.database.adding import Entities, Pairs, Time
from relsql.database.base import Base


class Defining(Base):
    @names_unknown_options
    def declare(
        self,
        type: str,
        *,
        time: Time = None,
        outcomes: Names = None,
        known_at: Pairs = None,
        entities: Entities = None,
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
            Attributes that are no longer outcomes or known late, and that updates only correct. A link
            type's own name says the last of its links.
        date_format : str, optional
            How times that are stored as text are written, such as ``"%d/%m/%Y"``.

        Returns
        -------
        None
            The change is stored, whole or not at all.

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
        """Add attributes computed from each row. They are kept up to date when what they read changes.

        Parameters
        ----------
        type : str
            An object type or a link type. Where both have this name, the link type is ``links.NAME``.
        **expressions : str
            A DuckDB expression for each new attribute. One that is derived already is defined again.

        Returns
        -------
        None
            The change is stored, whole or not at all.

        Examples
        --------
        >>> mine = relsql.connect()
        >>> _ = mine.add_objects("film", pd.DataFrame({"id": [1, 2], "gross": [5, 50]}), key="id")
        >>> mine.derive("film", hit="gross > 10")
        >>> mine.sql_rows("SELECT hit FROM objects_film")[1]
        [(False,), (True,)]
        """
        from relsql.store.changes import either_type
        from relsql.store.changing import changing

        with changing(self._store) as change:
            change.derive_attributes(either_type(change.catalog, type), expressions)

    def derive_links(self, name: str, type: str, path: str, *, replace: bool = False) -> None:
        """Store the distinct ends of a path as a link type, and keep it up to date.

        If a link on the path or a type between two links has a time, each new link gets the attribute `time`:
        the earliest at which a whole walk joined its ends.

        Parameters
        ----------
        name : str
            What to call the links. One that is derived already is defined again.
        type : str
            The objects from which the path starts.
        path : str
            The links and types on the way, such as ``"made|studio|made"``.
        replace : bool
            Take the name even from links that were loaded.

        Returns
        -------
        None
            The change is stored, whole or not at all.

        Examples
        --------
        >>> films = pd.DataFrame({"id": [1, 2, 3], "studio": ["Alder", "Alder", "Birch"]})
        >>> mine = relsql.connect()
        >>> _ = mine.add_links("made", films, source={"studio": "studio"}, target={"film": "id"})
        >>> mine.derive_links("sibling", "film", "made|studio|made")
        >>> mine.catalog.link_type("sibling").n_links
        2
        """
        from relsql.store.changing import changing
        from relsql.store.derived_links import define_links

        with changing(self._store) as change:
            define_links(change, name, type, path, replace=replace)

    def drop(self, *names: str, cascade: bool = False) -> list[str]:
        """Remove types, link types and attributes.

        Parameters
        ----------
        *names : str
            Each is a type, a link type or ``type.attribute``.
        cascade : bool
            Also drop a type's links, and whatever is derived from what goes. Otherwise they must be named.

        Returns
        -------
        list of str
            The names of all that went.

        Examples
        --------
        >>> mine = relsql.connect()
        >>> films = pd.DataFrame({"id": [1], "gross": [5]})
        >>> _ = mine.add_objects("film", films, key="id", derive={"hit": "gross > 10"})
        >>> mine.drop("film.gross", cascade=True)
        ['film.gross', 'film.hit']
        """
        from relsql.store.drops import drop

        return drop(self._store, names, cascade=cascade)
