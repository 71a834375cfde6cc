"""Labels: a scalar expression on one type, and the objects X whose label is known."""

from dataclasses import KW_ONLY, dataclass

from relsql.errors import UsageError, unknown_name
from relsql.sql.expressions import Expression, condition, qualifiers, repeatable
from relsql.sql.text import quote
from relsql.store.catalog import Attribute, Catalog, Identity, Kind, ObjectType, default_kind, find
from relsql.store.connection import Store
from relsql.store.expressions import on_type


@dataclass(frozen=True)
class Label:
    """`attribute` is set where the label is one attribute as it stands. `where` is SQL that narrows X.

    A label that is not `stored`, as an expression on its type's table, has values only in its task: it came
    in a table of its own, or is the `feature` of that name. Such a feature reads the attributes
    `reads_elsewhere`, by type, and is decided by the `links`, unless it `looks_forward` and so reads nothing
    that a row could see.
    """

    text: str
    type: ObjectType
    expression: Expression
    attribute: Attribute | None
    where: str = "TRUE"
    _: KW_ONLY
    stored: bool = True
    feature: str | None = None
    is_category: bool = False
    looks_forward: bool = False
    reads_elsewhere: frozenset[tuple[Identity, str]] = frozenset()
    links: tuple[str, ...] = ()

    @property
    def kind(self) -> Kind:
        if self.is_category:
            return "categorical"
        return self.attribute.kind if self.attribute else default_kind(self.expression.sql_type)

    @property
    def is_floating(self) -> bool:
        return self.expression.sql_type in ("DOUBLE", "FLOAT")

    @property
    def known(self) -> str:
        """The condition on the type's table for being in X. NaN and infinity count as unknown."""
        value = self.expression.sql
        return f"{f'isfinite({value})' if self.is_floating else f'{value} IS NOT NULL'} AND {self.where}"

    @property
    def covers_type(self) -> bool:
        """Whether the catalog shows that X is the whole type."""
        complete = self.attribute is not None and self.attribute.n_known == self.type.n_objects
        return complete and self.where == "TRUE"

    @property
    def rows(self) -> str:
        """SQL for `(id, key, value)` of each object in X."""
        columns = f"__id AS id, __key AS key, {self.expression.sql} AS value"
        return f"SELECT {columns} FROM {self.type.table} WHERE {self.known}"


def parse_label(store: Store, catalog: Catalog, text: str, where: str | None = None) -> Label:
    """Read `movie.receipts` or `loan.status IN ('B', 'D')`."""
    owner, source = _type_and_source(catalog, text)
    expression = repeatable(on_type(store, source, owner))
    check_label_type(text, expression.sql_type)
    read = find(expression.reads[0], owner.attributes)
    attribute = read if read and expression.sql == f"({read.column})" else None
    return Label(text, owner, expression, attribute, where_sql(store, owner, where))


def check_label_type(text: str, sql_type: str) -> None:
    if sql_type.endswith("]"):
        raise UsageError(f"{text} is a list. Use one value of it, such as list_contains({text}, 'a').")
    if default_kind(sql_type) == "text":
        raise UsageError(
            f"{text} is {sql_type}, and a label must be a category, a number or a date. "
            "For a duration or a time of day, epoch(...) gives seconds."
        )


def where_sql(store: Store, owner: ObjectType, where: str | None) -> str:
    """A user's `where`, or none, as a condition on the type's table."""
    if where is None:
        return "TRUE"
    return condition(repeatable(on_type(store, where, owner)))


def _type_and_source(catalog: Catalog, text: str) -> tuple[ObjectType, str]:
    # A plain `type.attribute` needs no quotes, even where a name has spaces or is a SQL keyword.
    for owner in catalog.object_types.values():
        name = text.removeprefix(f"{owner.name}.")
        if name != text and name in owner.attributes:
            return owner, quote(name)
    if names := qualifiers(text):
        return catalog.object_type(names[0]), text
    known = [f"{owner.name}.{name}" for owner in catalog.object_types.values() for name in owner.attributes]
    raise UsageError(f"{unknown_name('label', text, known)} A label names its type, as type.attribute.")
