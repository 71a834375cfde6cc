"""A source's tables, with their keys and foreign keys, whether declared or discovered."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from relsql.load.mapping import Dialect, Document, Origin, locate
from relsql.load.staged import Staged


@dataclass(frozen=True)
class ForeignKey:
    """With no `target_columns`, it refers to the key. An `implied` target is a type with no table."""

    columns: tuple[str, ...]
    table: str
    target_columns: tuple[str, ...] = ()
    declared: bool = field(default=True, compare=False)
    implied: bool = False
    # Most of its values are not in the target.
    dangles: bool = False


@dataclass(eq=False)
class SourceTable:
    """A table, the options of an entry that reads it, its key, and what it refers to."""

    name: str
    options: Document
    key: tuple[str, ...] = ()
    references: list[ForeignKey] = field(default_factory=list)
    read: Callable[[Origin, Dialect], Staged] | None = None
    # Options for its type alone, such as its time, or the kinds of key columns that stay attributes too.
    declares: Document = field(default_factory=dict)
    # Its rows are objects even if it looks like a junction table.
    holds_objects: bool = False

    @cached_property
    def staged(self) -> Staged:
        assert self.read is not None
        return self.read(*locate(self.options))

    def repeats(self, names: tuple[str, ...]) -> bool:
        """Whether two rows have the same values in these columns."""
        listed = ", ".join(self.staged.column(name).sql for name in names)
        return self._any(f"NOT {self._gaps(names)} GROUP BY {listed} HAVING count(*) > 1")

    def has_gaps(self, names: tuple[str, ...]) -> bool:
        return self._any(self._gaps(names))

    def _any(self, condition: str) -> bool:
        return bool(self.staged.store.rows(f"SELECT 1 FROM {self.staged.table} WHERE {condition} LIMIT 1"))

    def _gaps(self, names: tuple[str, ...]) -> str:
        return f"({' OR '.join(f'{self.staged.column(name).sql} IS NULL' for name in names)})"
