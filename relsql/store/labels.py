"""Labels: a scalar expression on one type, and the objects X whose label is known."""

from dataclasses import dataclass

from relsql.errors import UsageError, unknown_name
from relsql.store import expressions
from relsql.store.catalog import Attribute, Catalog, Kind, ObjectType, default_kind, find
from relsql.store.connection import Store
from relsql.store.expressions import Expression
from relsql.store.sql import quote


@dataclass(frozen=True)
class Label:
    """`attribute` is set where the label is one attribute as it stands. `where` is SQL that narrows X."""

    text: str
    type: ObjectType
    expression: Expression
    attribute: Attribute | None
    where: str = "TRUE"

    @property
    def kind(self) -> Kind:
        return self.attribute.kind if self.attribute else default_kind(self.expression.sql_type)

    @property
    def rows(self) -> str:
        """SQL for `(id, key, value)` of each object in X. NaN and infinity count as unknown."""
        value = self.expression.sql
        known = (
            f"isfinite({value})"
            if self.expression.sql_type in ("DOUBLE", "FLOAT")
            else f"{value} IS NOT NULL"
        )
        return f"SELECT __id AS id, __key AS key, {value} AS value FROM {self.type.table} WHERE {known} AND {self.where}"


def parse_label(store: Store, catalog: Catalog, text: str, where: str | None = None) -> Label:
    """Read `movie.receipts` or `loan.status IN ('B', 'D')`."""
    owner, source = _type_and_source(catalog, text)
    expression = expressions.on_type(store, source, owner)
    if expression.sql_type.endswith("]"):
        raise UsageError(f"{text} is a list. Use one value of it, such as list_contains({text}, 'a').")
    read = find(expression.reads[0], owner.attributes)
    attribute = read if read and expression.sql == f"({read.column})" else None
    return Label(text, owner, expression, attribute, where_sql(store, owner, where))


def where_sql(store: Store, owner: ObjectType, where: str | None) -> str:
    """A user's `where`, or none, as a condition on the type's table."""
    return "TRUE" if where is None else expressions.condition(expressions.on_type(store, where, owner))


def objects_sql(owner: ObjectType, where: str = "TRUE") -> str:
    """SQL for `(id, key)` of the objects that meet a checked condition."""
    return f"SELECT __id AS id, __key AS key FROM {owner.table} WHERE {where}"


def _type_and_source(catalog: Catalog, text: str) -> tuple[ObjectType, str]:
    # A plain `type.attribute` needs no quotes, even where a name has spaces or is a SQL keyword.
    for owner in catalog.object_types.values():
        name = text.removeprefix(f"{owner.name}.")
        if name != text and name in owner.attributes:
            return owner, quote(name)
    if names := expressions.qualifiers(text):
        return catalog.object_type(names[0]), text
    known = [f"{owner.name}.{name}" for owner in catalog.object_types.values() for name in owner.attributes]
    raise UsageError(f"{unknown_name('label', text, known)} A label names its type, as type.attribute.")
