"""Values in a query, typed by DuckDB, and the SQL by which Spark gets each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from relsql.errors import UsageError
from relsql.store.connection import Store
from relsql.store.spark.dialect import spark_text, unsupported
from relsql.store.spark.sql_types import INTEGERS, NULL, held_as, is_held, is_number, scale

# Takes a DuckDB expression, the name and type of each of its inputs, and its own type. Names a function.
Define = Callable[[str, Sequence[tuple[str, str]], str], str]


@dataclass(frozen=True)
class SqlTerm:
    """`duck` computes the value in DuckDB from the `inputs`, which Spark provides; a constant has none.

    `spark` computes it in Spark, where that is known to give the same.
    """

    type: str
    duck: str
    inputs: frozenset[str] = frozenset()
    spark: str | None = None


class NotNativeError(Exception):
    """Spark cannot be trusted with this piece of an expression."""


class DuckDBBinder:
    """What DuckDB says of types, constants and functions. Types are kept, as queries repeat themselves."""

    def __init__(self, local: Store) -> None:
        self._local = local
        self.type_of = cache(self._type_of)
        functions = local.rows("SELECT function_name, function_type, stability FROM duckdb_functions()")
        self.aggregates = {name for name, kind, _ in functions if kind == "aggregate"}
        self.aggregates |= {"geomean", "geometric_mean", "wavg", "weighted_avg"}
        self.volatile = {name for name, _, stability in functions if stability == "VOLATILE"}
        # Such as now(). With one operand, age() counts from today too.
        steady = {name for name, _, stability in functions if stability != "CONSISTENT_WITHIN_QUERY"}
        self.changing = {name for name, *_ in functions} - steady | self.volatile | {"age"}

    def united(self, types: Iterable[str]) -> str:
        """The type of a column in a union."""
        values = ("NULL" if each == NULL else f"CAST(NULL AS {each})" for each in dict.fromkeys(types))
        return self.type_of(" UNION ALL SELECT ".join(values), ())

    def _type_of(self, sql: str, types: tuple[str, ...]) -> str:
        """The type of an expression on the columns __0, __1, ..."""
        columns = ", ".join(f"CAST(NULL AS {each}) AS __{i}" for i, each in enumerate(types))
        source = f" FROM (SELECT {columns})" if types else ""
        [sql_type] = self._local.columns(f"SELECT {sql}{source}").values()
        return sql_type

    def constant(self, sql: str, sql_type: str) -> str:
        """A constant's value in DuckDB, as Spark writes it."""

        def spelt(value: str | list | None) -> str:
            if isinstance(value, list):
                return f"array({', '.join(map(spelt, value))})"
            return "NULL" if value is None else spark_text(value)

        text = self._local.value(f"SELECT CAST({sql} AS VARCHAR{'[]' * sql_type.count('[]')})")
        return f"CAST({spelt(text)} AS {held_as(sql_type)})"


class Terms:
    """Makes the terms of one statement."""

    def __init__(self, binder: DuckDBBinder, define: Define) -> None:
        self.binder, self._define, self._constant = binder, define, cache(binder.constant)
        self._inputs: dict[str, SqlTerm] = {}
        self._by_sql: dict[tuple[str, str], SqlTerm] = {}

    def input(self, spark: str, sql_type: str) -> SqlTerm:
        """A value that Spark provides: a column, an aggregate or a subquery."""
        if (spark, sql_type) not in self._by_sql:
            name = f"__in{len(self._inputs)}"
            self._inputs[name] = self._by_sql[spark, sql_type] = SqlTerm(
                sql_type, name, frozenset([name]), spark
            )
        return self._by_sql[spark, sql_type]

    def type_of(self, write: Callable[[Sequence[str]], str], operands: Sequence[SqlTerm]) -> str:
        """The type of the expression that `write` makes of its operands. A constant's type may yield."""
        names = [
            f"__{i}" if each.inputs and each.type != NULL else _bare(each) for i, each in enumerate(operands)
        ]
        types = tuple(each.type if each.inputs and each.type != NULL else "INT" for each in operands)
        return self.binder.type_of(write(names), types)

    def spark(self, term: SqlTerm) -> str:
        """SQL for any term: Spark's own, or else a call of DuckDB on the executors."""
        if term.spark is not None:
            return term.spark
        if not term.inputs:
            return self._constant(term.duck, term.type)
        inputs = [self._inputs[name] for name in sorted(term.inputs)]
        function = self._define(term.duck, [(each.duck, each.type) for each in inputs], term.type)
        return f"{function}({', '.join(str(each.spark) for each in inputs)})"

    def native(self, term: SqlTerm, sql_type: str | None = None) -> str:
        """Spark's own SQL for a term, as the type given."""
        term = self.cast(term, sql_type or term.type)
        if not is_held(term.type) or (term.inputs and term.spark is None):
            raise NotNativeError
        return self.spark(term)

    def common_type(self, terms: Sequence[SqlTerm]) -> str:
        """The type in which DuckDB would compare some terms."""
        if len(types := {term.type for term in terms}) == 1:
            return types.pop()
        try:
            return self.type_of(lambda names: f"coalesce({', '.join(names)})", terms)
        except UsageError:
            raise NotNativeError from None

    def cast(self, term: SqlTerm, sql_type: str, function: str = "CAST") -> SqlTerm:
        if term.type == sql_type:
            return term
        duck = f"{function}({_bare(term)} AS {sql_type})"
        if term.type == NULL:
            return SqlTerm(sql_type, duck)
        # Spark holds a HUGEINT in fewer bits, so it would miss values that DuckDB can cast.
        value = term.spark if term.inputs and (function, sql_type) != ("TRY_CAST", "HUGEINT") else None
        if value and term.type in ("FLOAT", "DOUBLE") and sql_type in INTEGERS:
            # DuckDB rounds half to even, where Spark would cut the fraction off.
            value = f"bround({value})"
        elif not _casts_alike(term.type, sql_type):
            value = None
        return SqlTerm(sql_type, duck, term.inputs, value and f"{function}({value} AS {held_as(sql_type)})")


def _bare(term: SqlTerm) -> str:
    return "NULL" if term.type == NULL else term.duck


def _casts_alike(source: str, target: str) -> bool:
    if (places := scale(source)) is not None and (room := scale(target)) is not None:
        return room >= places and not target.startswith("U")
    if source == "BOOLEAN" or source in INTEGERS:
        return target in ("VARCHAR", "DOUBLE", *INTEGERS)
    return (is_number(source) and target == "DOUBLE") or {source, target} == {"DATE", "TIMESTAMP"}


def refusal(sql: str, error: UsageError) -> UsageError:
    """For a piece of a valid statement that DuckDB cannot bind by itself."""
    return unsupported(f"{sql[:80]} ({str(error).splitlines()[0]})")
