"""Labels and conditions that are written as features: `customer.count(bought[next 30 days]) = 0`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from relsql.errors import UsageError
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.functions import AGGREGATES
from relsql.features.aggregates.traversal import aggregates_in, windows
from relsql.features.aggregates.tree import Feature
from relsql.features.syntax import unquote
from relsql.sql.expressions import Expression
from relsql.store.catalog import Catalog, ObjectType
from relsql.store.paths import Hop
from relsql.tasks.hops import is_reference
from relsql.tasks.labels import Label, check_label_type
from relsql.tasks.task import Task
from relsql.tasks.visibility import Visibility
from relsql.tasks.windows import Window, read_window, span

Scalar = TypeVar("Scalar")

_TYPE = re.compile(r'\s*("(?:[^"]|"")+"|[^".(]+?)\s*\.(.*)', re.DOTALL)
_TEXT = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*\"""")
_FORWARD = re.compile(r"\bnext\s+\d[\d.e+-]*(?:\s*(?!and\b)[a-z]+)?", re.IGNORECASE)
_SQL_ONLY = re.compile(r"\b(in|is|between|i?like)\b", re.IGNORECASE)
_JOINT = re.compile(rf"{_TEXT.pattern}|[][()]|\b(?:and|or|between)\b", re.IGNORECASE)


def scalar_or_none(text: str, parse: Callable[[], Scalar]) -> Scalar | None:
    """Text that is a SQL expression on one row keeps that meaning. None says that it is a feature."""
    try:
        return parse()
    except UsageError:
        if _is_feature(text):
            return None
        raise


def sql_and_feature(where: str) -> tuple[str, str]:
    """Part a condition into the terms that only SQL can read, and the rest, if `and` joins them all.

    >>> sql_and_feature("age BETWEEN 30 AND 40 and count(bought) > 0")
    ('age BETWEEN 30 AND 40', 'count(bought) > 0')
    """
    terms, start, depth, in_range = [], 0, 0, False
    for joint in _JOINT.finditer(where):
        word = joint[0].lower()
        depth += (word in ("(", "[")) - (word in (")", "]"))
        if depth or word not in ("and", "or", "between"):
            continue
        if word == "or":
            return "", where
        if word == "and" and not in_range:
            terms.append(where[start : joint.start()].strip())
            start = joint.end()
        in_range = word == "between"
    terms.append(where[start:].strip())
    sql = [each for each in terms if _SQL_ONLY.search(_TEXT.sub("", each)) and not _is_feature(each)]
    return " AND ".join(sql), " and ".join(each for each in terms if each not in sql) if sql else where


def _is_feature(text: str) -> bool:
    functions = "|".join([*AGGREGATES, "time_since", "missing"])
    pattern = rf"\b({functions})\s*\(|\[\s*(next|last)\s|\bcutoff\b"
    return bool(re.search(pattern, _TEXT.sub("", text), re.IGNORECASE))


@dataclass(frozen=True)
class Target:
    """A label, as `text`, that is the feature `name` of a `type`."""

    text: str
    type: ObjectType
    name: str

    @classmethod
    def of(cls, catalog: Catalog, text: str) -> "Target":
        if not (match := _TYPE.fullmatch(text)):
            raise UsageError(
                "A label begins with the type that it is about, and names it there alone, as in "
                f"customer.count(bought[next 30 days]) = 0. The types are {', '.join(catalog.object_types)}."
            )
        return cls(text, catalog.object_type(unquote(match[1])), match[2].strip())

    @property
    def horizon(self) -> Window | None:
        """How far it looks ahead. Cutoffs depend on that, so it is read before the name is checked."""
        return max(map(read_window, _FORWARD.findall(_TEXT.sub("", self.name))), key=span, default=None)

    def hops_ahead(self, rules: Visibility) -> list[Hop]:
        """The hops whose future it reads."""
        steps = (step for each in aggregates_in(Builder(rules).parse(self.name)) for step in each.steps)
        return [step.hop for step in steps if step.window and step.window.forward]

    def labelled(self, builder: Builder, *, values: bool = True) -> Task:
        """The builder's task with this label, which may be missing. Without `values` it always is."""
        task, feature = builder.task, builder.parse(self.name)
        sql = with_column(builder, feature, "label")
        sql_type = builder.store.columns(sql)["label"]
        check_label_type(self.text, sql_type)
        if not values:
            sql = f"SELECT *, CAST(NULL AS {sql_type}) AS label FROM ({task.sql}) AS task"
        if task.clock:
            ends = [window.edge("now") for window in windows(feature) if window.forward]
            sql = f"SELECT *, greatest({', '.join(['now', *ends])}) AS known FROM ({sql}) AS task"
        return replace(task, sql=sql, label=self._label(feature, sql_type), horizon=self.horizon)

    def _label(self, feature: Feature, sql_type: str) -> Label:
        expression = Expression(self.text, "label", sql_type, ())
        label = Label(
            self.text,
            self.type,
            expression,
            None,
            stored=False,
            feature=self.name,
            is_category=feature.categorical,
        )
        if self.horizon:
            return replace(label, looks_forward=True)
        reads = frozenset((each.owner.identity, each.attribute.name) for each in feature.reads())
        aggregates = list(aggregates_in(feature))
        counted = [each.steps[-1].hop for each in aggregates if not any(each.reads())]
        # Whatever tells which status an order has, such as the status's other columns, tells its name.
        firsts = (each.steps[0].hop for each in aggregates if each.steps[0].hop.start.name == self.type.name)
        looked_up = [hop for hop in firsts if is_reference(hop) and not hop.reversed().to_one]
        links = tuple(dict.fromkeys(hop.link.name for hop in [*counted, *looked_up]))
        return replace(label, reads_elsewhere=reads, links=links)


def admitted(builder: Builder, where: str) -> Task:
    """The builder's rows that meet a condition which is written as a feature."""
    # As in a label, and in a condition that is SQL, the type's name may come first.
    named = _TYPE.fullmatch(where)
    own = named and unquote(named[1]).lower() == builder.task.type.name.lower()
    feature = builder.parse(named[2] if named and own else where)
    if feature.sort != "boolean" or feature.is_list:
        raise UsageError(
            f"`where` must be true or false, but {feature} is not. Compare it, as in {feature} > 0."
        )
    columns = ", ".join(_columns(builder.task).values())
    sql = f"SELECT {columns} FROM ({with_column(builder, feature, 'admitted')}) AS task WHERE admitted"
    return replace(builder.task, sql=sql, whole_type=False)


def with_column(builder: Builder, feature: Feature, name: str) -> str:
    """SQL for the builder's task, without any label, and with the feature as a column."""
    columns = _columns(builder.task)
    return builder.sql_beside(list(columns), [feature], [*columns.values(), name])


def _columns(task: Task) -> dict[str, str]:
    """The names in `Task.sql` of the columns of `Visibility.rows`."""
    times = {"cutoff": "cutoff", "now": "now"} if task.clock else {}
    return {"position": "position", "object_id": "id", "key": "key", **times}
