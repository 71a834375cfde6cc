"""The columns that a SELECT can name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from relsql.store.spark.terms import SqlTerm

# A column's folded name, and its value.
Named = tuple[str, SqlTerm]


@dataclass(frozen=True)
class Relation:
    """`sql` can follow FROM. Spark calls its columns c0, c1, ..., so it never sees a user's name."""

    sql: str
    names: Sequence[str]
    types: Sequence[str]

    @property
    def query(self) -> str:
        return self.sql if self.sql.startswith("(") else f"(SELECT * FROM {self.sql})"


@dataclass
class Scope:
    """`shown` is what `*` stands for: a column that USING joins on is there once.

    `rowids` has the hidden column of those tables that have one.
    """

    outer: "Scope | None" = None
    shown: list[Named] = field(default_factory=list)
    tables: dict[str, list[Named]] = field(default_factory=dict)
    rowids: dict[str, SqlTerm] = field(default_factory=dict)

    def find(self, name: str, table: str = "") -> SqlTerm | None:
        """A column of this SELECT's own tables. DuckDB has already refused a name that is ambiguous."""
        columns = self.tables.get(folded(table), []) if table else self.shown
        wanted = folded(name)
        rowids = (
            term for owner, term in self.rowids.items() if wanted == "rowid" and folded(table) in ("", owner)
        )
        return next((term for each, term in columns if each == wanted), None) or next(rowids, None)

    def terms(self) -> list[SqlTerm]:
        """Every value that the SELECT's own tables give."""
        every = [*self.shown, *(named for columns in self.tables.values() for named in columns)]
        return list(dict.fromkeys([*(term for _, term in every), *self.rowids.values()]))

    def rebind(self, new: Mapping[SqlTerm, SqlTerm]) -> None:
        """Read each of `terms` from another source, into which the tables have been put."""
        for columns in (self.shown, *self.tables.values()):
            columns[:] = [(name, new[term]) for name, term in columns]
        self.rowids = {owner: new[term] for owner, term in self.rowids.items()}

    def find_outside(self, name: str, table: str = "") -> SqlTerm | None:
        outer = self.outer
        return (outer.find(name, table) or outer.find_outside(name, table)) if outer else None


def folded(name: str) -> str:
    """DuckDB ignores the case of ASCII letters in names, and of no others."""
    return name.encode().lower().decode()
