"""Where a sensor's values come from: an attribute, the key, a SQL expression or a Python function."""

from contextlib import ExitStack
from dataclasses import replace
from math import inf

import pyarrow as pa

from relsql.errors import UsageError
from relsql.features.languages.resolved import SensorColumn
from relsql.features.languages.tree import Computed, Sensor
from relsql.store import expressions
from relsql.store.catalog import Attributed, ObjectType, default_kind, find, require
from relsql.store.connection import Store


class SensorColumns:
    """Finds the columns of one request. Each computed sensor is checked or computed once."""

    def __init__(self, store: Store, stack: ExitStack) -> None:
        self._store, self._stack = store, stack
        self._computed: dict[tuple[str, str], tuple[Computed, SensorColumn]] = {}

    def of(self, sensor: Sensor, owner: Attributed) -> SensorColumn:
        stored = _stored(owner)
        if sensor.computed is None:
            return require("attribute", sensor.name, stored, f"of {owner.name}")
        place = owner.table, sensor.name.lower()
        if place not in self._computed and not find(sensor.name, stored):
            self._computed[place] = sensor.computed, self._compute(sensor.name, sensor.computed, owner)
        computed, column = self._computed.get(place, (None, None))
        if column is None or computed != sensor.computed:
            raise UsageError(f"Two sensors of {owner.name} are called {sensor.name!r}. Rename one.")
        return column

    def spelt(self, column: SensorColumn, value: str) -> str:
        """A value as the column's own values are spelt: 2.50 is `2.5`, and TRUE is `true`."""
        if column.item_type == "VARCHAR":
            return value
        # A cast to a whole number rounds, and 3.7 must not match 4.
        rounds = default_kind(column.item_type) == "numeric" and column.item_type != "FLOAT"
        exact = "item = TRY_CAST($1 AS DOUBLE)" if rounds else "TRUE"
        return self._store.value(
            f"SELECT coalesce(CASE WHEN {exact} THEN {column.item_text} END, $1) "
            f"FROM (SELECT TRY_CAST($1::VARCHAR AS {column.item_type}) AS item)",
            [value],
        )

    def _compute(self, name: str, computed: Computed, owner: Attributed) -> SensorColumn:
        if computed.expression is not None:
            checked = expressions.on_type(self._store, computed.expression, owner)
            column = SensorColumn(name, owner, owner.table, checked.sql, checked.sql_type, checked.reads)
        else:
            column = self._call(name, computed, owner)
        # A test is a sensor with one atom in its range, and only active atoms are produced.
        return replace(column, sql=f"nullif({column.sql}, FALSE)") if column.sql_type == "BOOLEAN" else column

    def _call(self, name: str, computed: Computed, owner: Attributed) -> SensorColumn:
        assert computed.function
        inputs = [require("attribute", read, _stored(owner), f"of {owner.name}") for read in computed.reads]
        selected = ", ".join(f"{each.sql} AS c{i}" for i, each in enumerate(inputs))
        table = self._store.arrow(f"SELECT {selected}, __id FROM {owner.table} ORDER BY __id")
        result = computed.function(*(table[i].to_pandas().rename(c.name) for i, c in enumerate(inputs)))
        try:
            made = pa.table({"__id": table["__id"], "computed": pa.array(result, from_pandas=True)})
        except (pa.ArrowException, TypeError) as error:
            raise UsageError(
                f"The function of the sensor {name!r} must return one value, or one list, for each of the "
                f"{table.num_rows:,} objects, and all of one type: {error}"
            ) from None
        relation = self._stack.enter_context(self._store.registered(made))
        sql_type = self._store.columns(f"FROM {relation}")["computed"]
        return SensorColumn(
            name, owner, relation, "computed", sql_type, tuple(r for c in inputs for r in c.reads)
        )


def _stored(owner: Attributed) -> dict[str, SensorColumn]:
    """The attributes, and the key under the names that no attribute has."""
    found = {
        name: SensorColumn(
            name, owner, owner.table, a.column, a.sql_type, (name,), _most_levels(a.n_levels, a.is_list)
        )
        for name, a in owner.attributes.items()
    }
    if isinstance(owner, ObjectType):
        names = [name for name in ("key", owner.key_column) if name and not find(name, found)]
        for name in names:
            found[name] = SensorColumn(names[0], owner, owner.table, "__key", "VARCHAR", (), owner.n_objects)
    return found


def _most_levels(n_levels: int | None, is_list: bool) -> float:
    return inf if n_levels is None or is_list else n_levels
