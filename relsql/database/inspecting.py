"""The methods of `Database` that show what it holds."""

from typing import TYPE_CHECKING

from relsql.database.base import Base
from relsql.sql.text import Parameters
from relsql.store.summary import summary
from relsql.store.user_queries import before_query

if TYPE_CHECKING:
    import pandas as pd


class Inspecting(Base):
    def sql(self, query: str, parameters: Parameters = None) -> "pd.DataFrame":
        """Run SQL on the tables and views.

        Parameters
        ----------
        query : str
            DuckDB's SQL. A type's rows are in the table ``objects_TYPE``, and a link's in ``links_LINK``.
        parameters : sequence or mapping, optional
            The values of its ``?`` or ``$name`` marks.

        Returns
        -------
        DataFrame
            The query's rows.

        Examples
        --------
        >>> db.sql("SELECT n_x, n_y FROM linkage WHERE x_type = 'movie' AND link = ?", ["made"])
            n_x  n_y
        0  1383  128
        """
        return self._store.frame(before_query(self._store, query, parameters), parameters)

    def sql_rows(self, query: str, parameters: Parameters = None) -> tuple[list[str], list[tuple]]:
        """Run SQL without importing pandas.

        Parameters
        ----------
        query, parameters
            As in `sql`.

        Returns
        -------
        tuple
            The names of the columns, and the rows as tuples of plain Python values.

        Examples
        --------
        >>> db.sql_rows("SELECT count(*) AS n FROM objects_studio")
        (['n'], [(128,)])
        """
        return self._store.table(before_query(self._store, query, parameters, quick_start=True), parameters)

    def info(self, type: str | None = None) -> "pd.DataFrame":
        """List the types and links, or the attributes of one.

        Parameters
        ----------
        type : str, optional
            The name of a type or a link.

        Returns
        -------
        DataFrame
            A row for each type and link or, with `type`, for each of its attributes.

        Examples
        --------
        >>> db.info()["name"].tolist()
        ['movie', 'person', 'studio', 'acted_in', 'directed', 'made', 'produced']
        """
        import pandas as pd

        names, rows = summary(self.catalog, type)
        return pd.DataFrame(rows, columns=names)
