"""Fit a load to what is stored: what its entries take over, and which stored rows its own stand for."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from statistics import median

from relsql.errors import DataError
from relsql.load import history
from relsql.load.changed_links import note_changed, note_relinked
from relsql.load.discover.names import column_names
from relsql.load.entry_reader import Earlier, EntryReader, stage
from relsql.load.keyless import KeylessRows
from relsql.load.mapping import ROW_NUMBER, CheckedMapping, End, Entry, Origin
from relsql.load.options import as_names
from relsql.load.recall import Recalled
from relsql.load.staging import Staging
from relsql.sql.text import quote
from relsql.store import appending, declarations, link_rows, linking, records
from relsql.store.catalog import Attributed, LinkType, ObjectType, find
from relsql.store.changes import Change
from relsql.store.declarations import Declared
from relsql.store.records import NewRows
from relsql.store.writes import IfExists


class Updating:
    """One load's dealings with the types that were there before it. It reads every entry for the loader."""

    def __init__(
        self,
        change: Change,
        tables: Staging,
        plan: CheckedMapping,
        recalled: Recalled | None,
        if_exists: IfExists,
    ) -> None:
        self.change, self.store, self.tables, self.plan = change, change.store, tables, plan
        self.recalled, self.if_exists = recalled, if_exists
        self.past = history.read(self.store)
        # For each table that is keyed by its row numbers, SQL for a row's key.
        self._row_keys: dict[Origin, str] = {}

    def prepare(self) -> None:
        """Before anything is written, refuse rows that are in already, or find those that they update."""
        if self.if_exists is IfExists.APPEND:
            self._refuse_known_tables()
        for entry in self.plan.entries:
            if self.if_exists.adds and entry.section == "objects" and entry.key == (ROW_NUMBER,):
                self._number_rows(entry)
            elif self.if_exists is IfExists.UPDATE and entry.section == "objects":
                self._refuse_restarted_counter(entry)

    def rows(self, entry: Entry) -> NewRows:
        row_key = self._row_keys.get(entry.origin, "__row + 1")
        return EntryReader(self.tables, self.plan, entry, row_key, self._earlier(entry)).rows(
            self.change.catalog
        )

    def with_declarations(self, entry: Entry, rows: NewRows) -> NewRows:
        """The rows that replace a type, with what was declared of the attributes that they have."""
        old = self._stored(entry)
        if not old or self.if_exists is not IfExists.REPLACE:
            return rows
        loaded = list(records.attribute_columns(self.store, rows.sql))
        carried = declarations.carried(
            old, self._still_declared(entry, old), loaded, list(rows.declared.derive)
        )
        return replace(rows, declared=carried | rows.declared)

    def make_room(self, entries: Sequence[Entry], links: linking.NewLinks) -> linking.NewLinks:
        """Remove the stored links that an update gives again, and return what is to be written."""
        old = self._stored(entries[0])
        if not isinstance(old, LinkType) or not self.if_exists.adds or old.path or old.entity_column:
            return links
        stored, label = link_rows.all_links(self.change, old), stage(self.tables, self.plan, entries[0]).label
        owners = [owner for entry in entries if (owner := self._owner_of(entry))]
        owners = owners if len(owners) == len(entries) else []
        compared, key = KeylessRows(self.store, old, stored, links.sql, _ENDS), entries[0].key
        # The attributes that held the key may have been dropped.
        key = key if all(find(name, old.attributes) for name in key) else ()
        if self.if_exists is IfExists.APPEND:
            if key:
                compared.refuse_keys(key, label)
            elif not (owners or links.distinct or entries[0].origin.data is not None):
                compared.refuse_overlap(label)
            return links
        if owners:
            # The links that a row holds are all that its object has of this type.
            given = (f"{end} IN (SELECT __key FROM ({self.rows(owner).sql}))" for owner, end in owners)
            ids = f"SELECT __id FROM ({stored}) WHERE {' OR '.join(given)}"
            note_relinked(self.change, old, f"FROM ({stored}) WHERE __id IN ({ids})", links.sql, owners[0][1])
        else:
            matches = self.tables.kept(compared.by_key(key) if key else compared.matches(label))
            note_changed(self.change, old, stored, links.sql, matches)
            ids, links = f"SELECT __id FROM {matches}", self._completed(links, old, stored, matches)
        removed = link_rows.unlink(self.change, old, ids)
        self.change.count(old, -removed, updated=removed)
        return links

    def remember(self) -> None:
        """Enter the load's entries in `load_entries`, in place of those of the types that it replaced."""
        rows, catalog, aliases = [], self.change.catalog, self.recalled.aliases if self.recalled else {}
        for entry in self.plan.entries:
            types = catalog.link_types if entry.section == "links" else catalog.object_types
            owner, staged = find(entry.name, types), stage(self.tables, self.plan, entry)
            if owner is None:
                continue
            if self.if_exists.adds:
                history.check_currencies(staged, history.of_type(self.past, entry))
            name = history.table_name(entry.origin)
            earlier = history.of_type(self.past, entry) if name in aliases else []
            discovered = self.recalled is not None and all(each.discovered for each in earlier)
            # A week's file may lack columns, so the entry that it was read by stays the one to read by.
            name = None if name in aliases and self.if_exists.adds else name
            rows.append(
                history.row(entry, staged, discovered=discovered)
                | {
                    "load_id": self.change.load_id,
                    "type": owner.name,
                    "source_table": aliases.get(name, name),
                }
                | {"digest": " ".join(self._digests.get(entry, {}).values()) or None}
            )
        history.write(self.store, rows)

    def _stored(self, entry: Entry) -> Attributed | None:
        before = self.change.before
        return (
            find(entry.name, before.link_types)
            if entry.section == "links"
            else find(entry.name, before.object_types)
        )

    def _earlier(self, entry: Entry) -> Earlier:
        old, past = self._stored(entry), history.of_type(self.past, entry)
        if old is None or self.if_exists is IfExists.REFUSE:
            return Earlier()
        if self.if_exists.adds or self.recalled:
            history.prepare(stage(self.tables, self.plan, entry), past)
        columns = [
            each
            for link in self.change.entity_links(old)
            if (each := find(link.entity_column or "", old.attributes))
        ]
        entities = Declared(entities={each.name: "" for each in columns if each.sql_type == "VARCHAR"})
        if not self.if_exists.adds:
            return Earlier(self._still_declared(entry, old) | entities)
        # A frame's columns are chosen anew in each call, but next week's file has those that were dropped.
        header = [name for each in past for name in each.header if entry.origin.data is None]
        return Earlier(declarations.declared_of(old) | entities, list(old.attributes.values()), header)

    def _still_declared(self, entry: Entry, old: Attributed) -> Declared:
        """What is declared of a type, less what came from a mapping that is now being loaded again."""
        declared = declarations.declared_of(old)
        if self.recalled or entry.origin.data is not None:
            return declared
        past = history.of_type(self.past, entry)
        for options in (each.options for each in past if each.source_table and not each.discovered):
            said = {name: options.get(name) or () for name in ("known_at", "kinds", "derive", "derived_from")}
            said["derived_from"] = [*said["derived_from"], *options.get("compute", ())]
            kept = {
                option: {
                    name: value
                    for name, value in getattr(declared, option).items()
                    if not _among(name, names)
                }
                for option, names in said.items()
            }
            outcomes = as_names(options.get("outcomes", ())) or ()
            declared = replace(
                declared,
                time=None
                if str(options.get("time")).lower() == str(declared.time).lower()
                else declared.time,
                outcomes=[name for name in declared.outcomes if not _among(name, outcomes)],
                **kept,
            )
        return declared

    def _owner_of(self, link: Entry) -> tuple[Entry, str] | None:
        """The entry of the objects that are this table's rows, one each, and the end that they are at."""
        keyed = (e for e in self.plan.sharing(link) if e.section != "links" and not (e.prefer or e.distinct))
        found = ((entry, alias) for entry in keyed for alias, end in link.ends.items() if _same(end, entry))
        return next(found, None)

    @cached_property
    def _digests(self) -> dict[Entry, dict[str, str]]:
        """A hash of each file or table that has no key by which a second copy would be refused."""
        staged = {
            entry: stage(self.tables, self.plan, entry)
            for entry in self.plan.entries
            if entry.origin.data is None and not entry.distinct
            if entry.key == (ROW_NUMBER,) or (entry.section == "links" and not self._owner_of(entry))
        }
        digests = {table: history.digests(table) for table in set(staged.values())}
        return {entry: digests[table] for entry, table in staged.items()}

    def _refuse_known_tables(self) -> None:
        for entry, digests in self._digests.items():
            known = {
                digest: f"in {each.type} already, from load {each.load_id}"
                for each in history.of_type(self.past, entry)
                for digest in (each.digest or "").split()
            }
            for label, digest in digests.items():
                if digest in known:
                    raise DataError(
                        f"The rows of {label} are {known[digest]}. Leave that table out, or give --update "
                        "to add only what is new (in Python, update=True)."
                    )
                known[digest] = f"those of {label} too"

    def _refuse_restarted_counter(self, entry: Entry) -> None:
        """A key such as ROW_ID may count each file's rows anew, and then names no stored row."""
        old = self._stored(entry)
        if not (old and self.recalled and len(entry.key) == 1 and column_names(entry.key)[0].is_row_counter):
            return
        rows = self.rows(entry).sql
        if not self.store.value(f"SELECT max(TRY_CAST(__key AS BIGINT)) <= count(*) FROM ({rows})"):
            return
        pairs = f"({rows}) AS new JOIN {old.table} AS old USING (__key)"
        count, changed = appending.changes(self.store, old, rows, pairs)
        if changed and 2 * median(changed.get(name, 0) for name in old.attributes) > count:
            raise DataError(
                f"{entry.key[0]} seems to number the rows of {stage(self.tables, self.plan, entry).label} "
                f"anew, so an update would overwrite {count:,} unrelated rows of {old.name}. Number the new "
                "rows on from the stored ones, or load the whole table with --replace."
            )

    def _number_rows(self, entry: Entry) -> None:
        """New rows count on from the last. In an update, one that stands for a stored row takes its key."""
        if not isinstance(old := self._stored(entry), ObjectType):
            return
        first = self.store.value(f"SELECT coalesce(max(TRY_CAST(__key AS BIGINT)), 0) + 1 FROM {old.table}")
        self._row_keys[entry.origin] = f"__row + {first}"
        staged = stage(self.tables, self.plan, entry)
        if self.if_exists is IfExists.APPEND:
            if entry.origin.data is None:
                self._with_links(entry, old).refuse_overlap(staged.label)
            return
        keys = self.tables.kept(
            f"SELECT __row AS __number, coalesce(old.__key, CAST({first - 1} + count(*) "
            "FILTER (old.__key IS NULL) OVER (ORDER BY __row) AS VARCHAR)) AS __key "
            f"FROM (SELECT __row FROM {staged.rows}) AS new "
            f"LEFT JOIN ({self._with_links(entry, old).matches(staged.label)}) AS pairs USING (__row) "
            f"LEFT JOIN {old.table} AS old USING (__id)"
        )
        self._row_keys[entry.origin] = f"(SELECT __key FROM {keys} WHERE __number = __row)"

    def _with_links(self, entry: Entry, old: ObjectType) -> KeylessRows:
        """A type's stored rows and new ones, each with the keys that its own columns link it to."""
        sides = [f"FROM {old.table}", self.rows(entry).sql]
        ends: list[str] = []
        for other in self.plan.sharing(entry):
            link, owner = self._stored(other), self._owner_of(other)
            if isinstance(link, LinkType) and owner and owner[0] is entry:
                own, far = _ENDS if owner[1] == _ENDS[0] else _ENDS[::-1]
                ends.append(name := f"__c{len(ends)}")
                sides = [
                    f"SELECT own.*, far.{name} FROM ({side}) AS own LEFT JOIN (SELECT {own} AS __key, "
                    f"min({far}) AS {name} FROM ({links}) GROUP BY {own}) AS far USING (__key)"
                    for side, links in zip(
                        sides, (link_rows.all_links(self.change, link), self.rows(other).sql), strict=True
                    )
                ]
        given = records.attribute_columns(self.store, sides[1])
        columns = (link.entity_column or "" for link in self.change.entity_links(old))
        return KeylessRows(
            self.store, old, sides[0], sides[1], [*ends, *(name for name in columns if find(name, given))]
        )

    def _completed(
        self, links: linking.NewLinks, old: LinkType, stored: str, matches: str
    ) -> linking.NewLinks:
        """New links, with the values of those that they stand for in the columns that they lack."""
        given = records.attribute_columns(self.store, links.sql)
        lacking = [
            name for name, each in old.attributes.items() if not (each.expression or find(name, given))
        ]
        if not lacking:
            return links
        table = self.tables.kept(
            f"SELECT new.*, {', '.join(f'old.{quote(name)}' for name in lacking)} FROM ({links.sql}) AS new "
            f"LEFT JOIN {matches} AS pairs USING (__row) LEFT JOIN ({stored}) AS old USING (__id)"
        )
        return replace(links, rows=replace(links.rows, sql=f"FROM {table}"))


_ENDS = ("__source", "__target")


def _same(end: End, entry: Entry) -> bool:
    return (end.type.lower(), end.columns) == (entry.name.lower(), entry.key)


def _among(name: str, names: Sequence[str]) -> bool:
    return name.lower() in map(str.lower, names)
