"""Add an aggregate to the language of features."""

from relsql.database.base import Base


class Registering(Base):
    def register_aggregate(self, name: str, sql: str) -> None:
        """Define an aggregate of your own, which features and labels can then use by its name.

        It obeys the rules of time and leaks like any other, and is enumerated if `aggregates` names it. It
        lasts until the database is closed, and a model or a transformer that is fitted meanwhile keeps it.

        Parameters
        ----------
        name : str
            One word that is not a function of relsql's own. Registering it again replaces it.
        sql : str
            An aggregate expression in DuckDB's SQL. It reads each known `value` and, if it needs to, that
            value's `time`: in days since 1970, or as it is where times are plain numbers. Over no values the
            result is missing, and so is one that is not finite.

        Returns
        -------
        None

        Examples
        --------
        >>> db.register_aggregate("spread", "max(value) - min(value)")
        >>> names = ["spread(made.runtime)", "max(made.runtime) - min(made.runtime)"]
        >>> spread, by_hand = db.features("studio", names).to_numpy().T
        >>> bool((spread == by_hand).all())
        True
        """
        from relsql.features.aggregates.registered import register

        register(self._store, name, sql)
