"""What the loader asks of a source database."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from relsql.load.source_tables import SourceTable

# Some of a table's rows: the columns' names, a query, and the columns whose text may spell another type.
Part = tuple[list[str], str, list[str]]


class SourceDatabase(Protocol):
    def tables(self, schemas: Sequence[str] = ()) -> list[SourceTable]:
        """Each table of these schemas, or of the default ones, with the keys that it declares."""

    def parts(self, table: str) -> Iterator[Part]:
        """A table's rows, in one part or more. One outside the default schema is called `schema.table`."""
