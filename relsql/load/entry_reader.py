"""Turn a mapping entry into the query that the store writes: keys or ends, and typed attributes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from relsql.errors import DataError, UsageError, one_of
from relsql.load import keys, lineage
from relsql.load.mapping import ROW_NUMBER, CheckedMapping, End, Entry
from relsql.load.staged import Column, Staged
from relsql.load.staging import Staging
from relsql.load.text import notices
from relsql.load.text.column_types import TYPES, text_value, typed_values
from relsql.sql.expressions import Expression, condition
from relsql.sql.text import literal, quote
from relsql.store.catalog import Attribute, Catalog, ObjectType, find, require
from relsql.store.declarations import Declared
from relsql.store.derived import names_in
from relsql.store.expressions import on_rows
from relsql.store.records import NewRows, check_name
from relsql.store.stored import composite_key, key_text, stored

_STORED = {
    "VARCHAR": "words",
    "DATE": "date",
    "TIMESTAMP": "date",
    "BIGINT": "plain number",
    "DOUBLE": "plain number",
}
_HINTS = {"numeric": "numeric", "time": "date"}
_CASTS = {"text": "VARCHAR", "integer": "BIGINT", "number": "DOUBLE", "boolean": "BOOLEAN", "date": "DATE"}
_CASTS |= {"time": "DATE", "numeric": "DOUBLE", "plain number": "DOUBLE"}


def stage(tables: Staging, plan: CheckedMapping, entry: Entry) -> Staged:
    names = [name for other in plan.sharing(entry) for end in other.ends.values() for name in end.columns]
    return tables.get(entry.origin, entry.dialect, frozenset(map(str.lower, [*names, *entry.rename])))


@dataclass(frozen=True)
class Earlier:
    """What is known of a type that an entry adds to or replaces.

    A column is read as the stored attribute of its name is: text stays text even if all the new values look
    like numbers. One that was in the `header` before, and is not among the `attributes`, is left out again.
    """

    declared: Declared = field(default_factory=Declared)
    attributes: Sequence[Attribute] = ()
    header: Sequence[str] = ()


@dataclass
class EntryReader:
    """One entry's reading of its table. `row_key` is SQL for the key of a row that is keyed by its number."""

    tables: Staging
    plan: CheckedMapping
    entry: Entry
    row_key: str = "__row + 1"
    earlier: Earlier = field(default_factory=Earlier)

    def __post_init__(self) -> None:
        self.staged = stage(self.tables, self.plan, self.entry)
        self.store = self.tables.store

    def rows(self, catalog: Catalog) -> NewRows:
        entry, attributes = self.entry, self._attribute_names()
        relation, declared = self._relation(attributes)
        ends = {alias: self._end(end, catalog) for alias, end in entry.ends.items()}
        terms = [f"{sql} AS {alias}" for alias, (sql, _) in ends.items()]
        sql = f"SELECT {', '.join(['__row', *terms, *map(quote, attributes)])} FROM {relation}"
        if entry.prefer:
            order = ", ".join(self._checked(text, relation).sql for text in entry.prefer)
            sql += f" QUALIFY row_number() OVER (PARTITION BY __key ORDER BY {order}, __row) = 1"
        for alias, (_, is_list) in ends.items():
            sql = self._unnested(sql, alias, [*ends, *map(quote, attributes)]) if is_list else sql
        for alias, end in entry.ends.items():
            sql = _looked_up(sql, alias, end, catalog.object_type(end.type)) if end.by else sql
        return NewRows(sql, self.staged.place, declared)

    def _unnested(self, sql: str, listed: str, columns: list[str]) -> str:
        """A row for each key in the column `listed`, numbered anew."""
        # row_number() would keep later work on one thread. The aliases stop a column from hiding rowid.
        aliases = {f"__c{position}": column for position, column in enumerate(columns)}
        terms = (f"{f'unnest({c})' if c == listed else c} AS {alias}" for alias, c in aliases.items())
        items = self.tables.kept(f"SELECT {', '.join(terms)} FROM ({sql})")
        # Within a transaction, rowid does not count from 0.
        first = self.store.value(f"SELECT coalesce(min(rowid), 0) FROM {items}")
        named = ", ".join(f"{alias} AS {column}" for alias, column in aliases.items())
        return f"SELECT rowid - {first} AS __row, {named} FROM {items}"

    @cached_property
    def columns(self) -> dict[str, Column]:
        """The table's columns by name, after `rename`."""
        staged = self.staged
        named = [
            (column.name or f"column_{position + 1}", column)
            for position, column in enumerate(staged.columns)
            if column.name or self._tells_anything(column, f"column_{position + 1}")
        ]
        renamed = {
            require("column", old, dict(named), f"of {staged.label}"): new
            for old, new in self.entry.rename.items()
        }
        columns: dict[str, Column] = {}
        seen = set()
        for name, column in named:
            name = renamed.get(column, name)
            if name.lower() in seen:
                raise DataError(
                    f"{staged.label} has two columns called {name!r}, letter case aside. Rename one."
                )
            seen.add(name.lower())
            columns[name] = column
        return columns

    def _tells_anything(self, column: Column, name: str) -> bool:
        """Whether a column with no name is wanted, or is more than blank or the row index of pandas or R."""
        entries = self.plan.sharing(self.entry)
        if any(name in (*end.columns, *entry.rename) for entry in entries for end in entry.ends.values()):
            return True
        offsets = f"count(DISTINCT coalesce(TRY_CAST({column.sql} AS DOUBLE) - __row, -__row))"
        is_index = f"{offsets} = 1 AND min({column.sql}::VARCHAR) IN ('0', '1')"
        return self.store.value(
            f"SELECT count({column.sql}) > 0 AND NOT ({is_index}) FROM {self.staged.rows}"
        )

    def column(self, name: str) -> Column:
        """A column by its name, or by the name that it had before `rename`."""
        before = {column.name: column for column in self.columns.values()} if self.entry.rename else {}
        return (
            find(name, self.columns)
            or find(name, before)
            or require("column", name, self.columns, f"of {self.staged.label}")
        )

    @property
    def key_column(self) -> str | None:
        """The name by which expressions may read the key. A name that starts with # is none."""
        [name, *more] = self.entry.key
        return None if more or name.startswith("#") else name

    def _attribute_names(self) -> list[str]:
        entry, computed = self.entry, list(self.entry.compute)
        sharing = [EntryReader(self.tables, self.plan, other) for other in self.plan.sharing(entry)]
        held = {find(attribute.name, self.columns) for attribute in self.earlier.attributes}
        if entry.keep is not None:
            kept = {self.column(name) for name in entry.keep if not find(name, entry.compute)}
            computed = [name for name in computed if name.lower() in map(str.lower, entry.keep)]
        elif entry.section == "links" and any(other.entry.section != "links" for other in sharing):
            kept = set()
        else:
            ends = {column.sql for other in sharing for column in other._end_columns()}
            kept = {column for column in self.columns.values() if column.sql not in ends or column in held}
        seen = set(map(str.lower, self.earlier.header))
        kept = {column for column in kept if column in held or column.name.lower() not in seen}
        # Naming a column as a time or an outcome keeps it, even if it is part of a key.
        named = [*entry.declared.names, *(self.earlier.declared.names if entry.keep is None else ())]
        kept |= {column for name in named if (column := find(name, self.columns))}
        kept -= {self.column(name) for name in entry.drop}
        names = [name for name, column in self.columns.items() if column in kept] + computed
        for name in names:
            check_name("an attribute", name)
        return names

    def _end_columns(self) -> list[Column]:
        names = (name for end in self.entry.ends.values() for name in end.columns)
        return [self.column(name) for name in names if name != ROW_NUMBER]

    def _relation(self, attributes: list[str]) -> tuple[str, Declared]:
        """The rows that `where` keeps, with each column that is needed under its name."""
        entry, declared = self.entry, self._declared(attributes)
        texts = [*entry.compute.values(), *entry.prefer, *filter(None, [entry.where])]
        needed = {name.lower() for name in attributes} | {name for text in texts for name in names_in(text)}
        values = self._values(name for name in self.columns if name.lower() in needed)
        terms = "".join(f", {sql} AS {quote(name)}" for name, sql in values.items())
        relation = f"(SELECT *{terms} FROM {self.staged.rows})"
        origins: dict[str, list[str]] = {}
        for name, text in entry.compute.items():
            if find(name, self.columns):
                raise UsageError(f"{self.staged.label} has a column {name}, so `compute` needs another name.")
            expression = self._checked(text, relation)
            relation = (
                f"(SELECT *, {stored(expression.sql, expression.sql_type)} AS {quote(name)} FROM {relation})"
            )
            origins[name] = [each for read in expression.reads for each in (read, *origins.get(read, ()))]
            if name in attributes:
                declared = lineage.inherited(self.plan, entry, declared, name, origins[name], attributes)
        if entry.where:
            relation = f"(FROM {relation} WHERE {condition(self._checked(entry.where, relation))})"
        return relation, declared

    def _checked(self, text: str, relation: str) -> Expression:
        names = {name: name for name in [*self.columns, *self.entry.compute]}
        return on_rows(self.store, text, relation, names, self.entry.name)

    def _values(self, names: Iterable[str]) -> dict[str, str]:
        entry, declared = self.entry, self.earlier.declared | self.entry.declared
        hinted = {name.lower(): "time" for name in [declared.time, *declared.known_at.values()] if name}
        known = (each for each in self.earlier.attributes if each.n_known)
        hinted |= {each.name.lower(): _STORED[each.sql_type] for each in known if each.sql_type in _STORED}
        hinted |= {name.lower(): _HINTS[kind] for name, kind in declared.kinds.items() if kind in _HINTS}
        stated = {self.column(name): one_of("type", kind, TYPES) for name, kind in entry.types.items()}
        separators = {self.column(name): separator for name, separator in entry.split.items()}
        columns = {name: self.columns[name] for name in names}
        # An entity's values are keys: 1.10 is not 1.1.
        as_keys = {
            name: keys.named_key(self.staged, column, None)
            for name, column in columns.items()
            if find(name, declared.entities) is not None and column not in (*stated, *separators)
            if hinted.get(name.lower()) == "words" or (column.from_text and name.lower() not in hinted)
        }
        columns = {name: column for name, column in columns.items() if name not in as_keys}
        wanted = {
            column: kind
            for name, column in columns.items()
            if column.sql_type == "VARCHAR" and column not in separators
            if (kind := stated.get(column) or hinted.get(name.lower())) or column.from_text
        }
        # Text that a frame holds as text is no number, whatever it spells.
        wanted = {c: kind for c, kind in wanted.items() if c.from_text or kind != "plain number"}
        values = typed_values(self.staged, wanted)
        for name, column in columns.items():
            # A frame's column of nothing but None has no type of its own.
            blank = hinted.get(name.lower(), "") if "NULL" in column.sql_type else ""
            cast = _CASTS.get(stated.get(column, blank))
            if column in separators:
                items = keys.split_sql(f"{text_value(self.staged, column)}::VARCHAR", separators[column])
                values[column] = f"CAST({items} AS {cast}[])" if cast else items
            elif column not in wanted:
                value = stored(column.sql, column.sql_type)
                values[column] = f"CAST({value} AS {cast})" if cast else value
        return {name: values[column] for name, column in columns.items()} | as_keys

    def _end(self, end: End, catalog: Catalog) -> tuple[str, bool]:
        """SQL for the key that each row has or names, and whether that is a list of keys."""
        if end.columns == (ROW_NUMBER,):
            return f"({self.row_key})::VARCHAR", False
        columns = [self.column(name) for name in end.columns]
        owner = find(end.type, catalog.object_types)
        separator = {self.column(name): mark for name, mark in self.entry.split.items()}.get(columns[0])
        if separator or any(column.sql_type.endswith("]") for column in columns):
            if len(columns) > 1 or self.entry.section != "links":
                raise UsageError(f"The key of {end.type} in {self.staged.label} cannot be a list.")
            if separator:
                return keys.split_sql(keys.named_key(self.staged, columns[0], owner), separator), True
            item = key_text("__item", columns[0].sql_type.rpartition("[")[0])
            return f"list_transform({columns[0].sql}, lambda __item: {item})", True
        if any(
            other.section == "objects" and other.ends["__key"] == end
            for other in self.plan.sharing(self.entry)
        ):
            return composite_key([keys.own_key(self.staged, column) for column in columns]), False
        implied = owner.implied if owner else not find(end.type, self.plan.section("objects"))
        if columns[0].from_text and self.entry.section == "links" and implied:
            notices.note_near_keys(self.staged, columns[0])
        owner = None if len(columns) > 1 or end.by else owner
        return composite_key([keys.named_key(self.staged, column, owner) for column in columns]), False

    def _declared(self, attributes: list[str]) -> Declared:
        """What the entry declares. What another entry of the table calls an outcome is one here too."""
        entry = self.entry
        others = [other for other in self.plan.sharing(entry) if other is not entry]
        outcomes = {name.lower() for other in others for name in other.declared.outcomes}
        for name in (name for end in entry.ends.values() for name in end.columns):
            if entry.section == "links" and name.lower() in outcomes and not entry.declared.time:
                raise UsageError(
                    f"{name} is an outcome, but features would see it through the link {entry.name}. "
                    "Give that link a `time`, or leave it out."
                )
        return entry.declared | Declared(outcomes=[name for name in attributes if name.lower() in outcomes])


def _looked_up(sql: str, alias: str, end: End, owner: ObjectType) -> str:
    """Rows whose end holds attributes' values, with the key of the object that has them."""
    attributes = [owner.attribute(name) for name in end.by]
    value = composite_key([key_text(f"known.{a.column}", a.sql_type) for a in attributes])
    # A value that no object has must not pass for some object's key.
    unknown = f"{literal('|'.join(end.by) + '=')} || link.{alias}"
    return (
        f"SELECT link.* REPLACE (coalesce(known.__key, {unknown}) AS {alias}) FROM ({sql}) AS link "
        f"LEFT JOIN {owner.table} AS known ON {value} = link.{alias}"
    )
