"""Write whatever a mapping describes, within one change to the database."""

from collections.abc import Sequence
from functools import reduce
from itertools import groupby
from operator import or_

from relsql.errors import DataError
from relsql.load import subset
from relsql.load.copies import without_copies
from relsql.load.entry_reader import EntryReader
from relsql.load.mapping import CheckedMapping, Entry
from relsql.load.recall import Recalled
from relsql.load.staging import Staging
from relsql.load.updating import Updating
from relsql.progress import task
from relsql.sql.text import quote, union_all
from relsql.store import appending, derived, entities, linking, writes
from relsql.store.catalog import LinkType, ObjectType, find
from relsql.store.changes import Change
from relsql.store.derived_links import define_links
from relsql.store.records import NewRows, attribute_columns
from relsql.store.writes import IfExists


class Writer:
    """Writes a mapping's objects, then its links and attributes, then what is derived from them."""

    def __init__(
        self,
        change: Change,
        tables: Staging,
        plan: CheckedMapping,
        recalled: Recalled | None,
        if_exists: IfExists,
        where: str | None,
    ) -> None:
        self.change, self.store, self.tables, self.plan = change, change.store, tables, plan
        self.if_exists, self.where = if_exists, where
        self.superseded = recalled.superseded if recalled else []
        self.updating = Updating(change, tables, plan, recalled, if_exists)
        self.attributes = {name.lower(): entries for name, entries in plan.section("attributes").items()}
        self.distance = subset.distances(plan, subset.subject(plan, where)) if where else {}
        # For each type that `where` narrows, a query for the keys that are kept.
        self.kept: dict[str, str] = {}

    def run(self) -> None:
        change, objects, links = self.change, self.plan.section("objects"), self.plan.section("links")
        self.updating.prepare()
        for name in [*links, *self.superseded]:
            if self.if_exists is IfExists.REPLACE and (old := find(name, change.link_types)):
                change.remove(old)
        with task("Loading", total=len(objects) + len(links)) as advance:
            for name in sorted(objects, key=lambda name: self.distance.get(name.lower(), 0)):
                with task(f"Writing {name}"):
                    self._write_objects(name, objects[name])
                advance(1)
            for _, group in groupby(links, lambda name: self._declared_ends(links[name][0]) or name):
                names = list(group)
                more = f" and {len(names) - 1} more" if names[1:] else ""
                with task(f"Writing {names[0]}{more}"):
                    linking.write_links(change, [self._links(name, links[name]) for name in names])
                advance(len(names))
        for entry in (entry for entries in self.attributes.values() for entry in entries):
            owner = change.catalog.object_type(entry.name)
            writes.write_attributes(change, owner, self._keyed_rows([entry]), self.if_exists)
        self._write_definitions()
        self.updating.remember()

    def _write_definitions(self) -> None:
        """The links of entities, then those that are derived from paths."""
        change = self.change
        for entry in self.plan.entries:
            if entry.declared.entities:
                entities.define(change, change.catalog.object_type(entry.name), entry.declared.entities)
        for each in self.plan.entity_links:
            entities.define_link(
                change, each.name, change.catalog.object_type(each.type), each.column, each.target
            )
        for link in self.plan.derived_links:
            define_links(change, link.name, link.type, link.path, replace=self.if_exists is IfExists.REPLACE)
            if link.derive:
                change.derive_attributes(change.link_types[link.name], link.derive)

    def _write_objects(self, name: str, entries: list[Entry]) -> None:
        old = find(name, self.change.object_types)
        key_column = EntryReader(self.tables, self.plan, entries[0]).key_column
        owner = ObjectType(name=old.name if old else name, key_column=key_column, implied=entries[0].implied)
        if old and self.if_exists is IfExists.REPLACE:
            self.change.forget_loads(old)
        rows = self._keyed_rows(entries)
        if not (old and self.if_exists.adds):
            # Joined now, the type's table is written once, and `derive` and `where` see every attribute.
            rows = self._joined(owner, rows, self.attributes.pop(name.lower(), []))
            rows = self.updating.with_declarations(entries[0], rows)
        if self.where and self.distance.get(name.lower()) == 0:
            kept = derived.keys_meeting(self.store, owner, rows.sql, rows.declared.derive, self.where)
            self.kept[name.lower()] = f"FROM {self.tables.kept(kept)}"
        if name.lower() in self.distance:
            rows = subset.only(rows, "__key", self._kept_keys(name.lower()))
        writes.write_objects(self.change, owner, rows, self.if_exists)

    def _declared_ends(self, entry: Entry) -> list[str]:
        """The types that a link joins, unless one is implied: then each link changes how the next is read."""
        owners = [find(end.type, self.change.object_types) for end in entry.ends.values()]
        names = [owner.name for owner in owners if owner and not owner.implied]
        return names if len(names) == len(owners) else []

    def _links(self, name: str, entries: list[Entry]) -> linking.NewLinks:
        types = [
            LinkType(name=name, source_type=e.ends["__source"].type, target_type=e.ends["__target"].type)
            for e in entries
        ]
        for other in types[1:]:
            appending.check_same_ends(types[0], other)
        rows = self._united([self._link_rows(entry) for entry in entries])
        rows = self.updating.with_declarations(entries[0], rows)
        links = linking.NewLinks(types[0], rows, any(entry.distinct for entry in entries))
        return self.updating.make_room(entries, links)

    def _keyed_rows(self, entries: list[Entry]) -> NewRows:
        rows = self._united([self.updating.rows(entry) for entry in entries])
        writes.check_keys(self.store, rows)
        return rows

    def _link_rows(self, entry: Entry) -> NewRows:
        rows = without_copies(self.store, self.change.catalog, self.plan, entry, self.updating.rows(entry))
        for alias, name in subset.nearer_ends(entry, self.distance).items():
            rows = subset.only(rows, alias, self._kept_keys(name))
        # A row that `where` keeps from being an object makes no link either.
        for other in self.plan.sharing(entry):
            for alias, end in entry.ends.items():
                if other.section == "objects" and other.where and other.ends["__key"] == end:
                    rows = subset.only(
                        rows, alias, f"SELECT __key FROM {self.change.catalog.object_type(end.type).table}"
                    )
        return rows

    def _kept_keys(self, name: str) -> str:
        """The keys of a type that links from the types nearer the subject name."""
        if name not in self.kept:
            reached = [
                f"SELECT {alias} AS __key FROM ({self._link_rows(entry).sql})"
                for entry in self.plan.entries
                for alias, end in entry.ends.items()
                if entry.section == "links" and end.type.lower() == name
                if alias not in subset.nearer_ends(entry, self.distance)
            ]
            self.kept[name] = f"FROM {self.tables.kept(f'SELECT DISTINCT __key FROM ({union_all(reached)})')}"
        return self.kept[name]

    def _joined(self, owner: ObjectType, rows: NewRows, entries: list[Entry]) -> NewRows:
        """Objects' rows with the columns of their [[attributes]] entries."""
        names, declared = attribute_columns(self.store, rows.sql), rows.declared
        columns, joins = "", ""
        for entry in entries:
            more = self._keyed_rows([entry])
            writes.reject_unknown(self.change, owner, more, f"({rows.sql})")
            # DuckDB takes exponential time to plan many joins of queries, but not of tables.
            table, new = self.tables.kept(more.sql), attribute_columns(self.store, more.sql)
            if twice := [name for name in new if find(name, names)]:
                raise DataError(f"Two tables give {owner.name} the attribute {twice[0]}. Rename or drop one.")
            columns += "".join(f", {table}.{quote(name)}" for name in new)
            joins += f" LEFT JOIN {table} ON {table}.__key = own.__key"
            names, declared = names | new, declared | more.declared
        return NewRows(f"SELECT own.*{columns} FROM ({rows.sql}) AS own{joins}", rows.place, declared)

    def _united(self, parts: Sequence[NewRows]) -> NewRows:
        """The rows of several entries of one type, numbered one after another."""
        if len(parts) == 1:
            return parts[0]
        starts = [0]
        for part in parts[:-1]:
            starts.append(
                starts[-1] + self.store.value(f"SELECT coalesce(max(__row), -1) + 1 FROM ({part.sql})")
            )
        numbered = list(zip(starts, parts, strict=True))

        def place(row: int) -> str:
            start, part = [pair for pair in numbered if pair[0] <= row][-1]
            return part.place(row - start)

        selects = (
            f"SELECT * REPLACE (__row + {start} AS __row) FROM ({part.sql})" for start, part in numbered
        )
        return NewRows(
            " UNION ALL BY NAME ".join(selects), place, reduce(or_, (part.declared for part in parts))
        )
