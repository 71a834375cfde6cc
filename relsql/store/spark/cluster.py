"""Rows and functions on the cluster, under the names by which Spark's SQL reads them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import arrow_udf
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from relsql.errors import DataError
from relsql.store.spark import executors, session
from relsql.store.spark.sql_types import held_as

# How much of a text file one task reads.
STRETCH_BYTES = 64 * 2**20


class Cluster:
    """Every frame that it gives has the columns c0, c1, ..."""

    def __init__(self, spark: SparkSession | str) -> None:
        self._given = session.started(spark)
        self._session = session.private(self._given)
        self._serial = count()
        self._views: list[str] = []
        self._functions: dict[tuple, str] = {}
        self.expect(0)

    def expect(self, rows: int) -> None:
        """Get ready for tables of up to so many rows."""
        session.fit_partitions(self._given, self._session, rows)

    @contextmanager
    def statement(self) -> Iterator[None]:
        """The block's names last as long as it does. A frame outlives the names that it was made from."""
        try:
            with session.own_errors():
                yield
        finally:
            while self._views:
                self._session.catalog.dropTempView(self._views.pop())

    def named(self, frame: DataFrame) -> str:
        self._views.append(name := f"rows{next(self._serial)}")
        frame.createTempView(name)
        return name

    def query(self, sql: str) -> DataFrame:
        return self._session.sql(sql)

    def kept(self, frame: DataFrame) -> DataFrame:
        """Compute rows now. They survive the loss of an executor only in a checkpoint directory."""
        return (
            frame.checkpoint() if self._session.sparkContext.getCheckpointDir() else frame.localCheckpoint()
        )

    def numbered(self, frame: DataFrame) -> DataFrame:
        """Keep rows with their numbers, from 0, in one more column."""
        return self.kept(frame.zipWithIndex(f"c{len(frame.columns)}"))

    def empty(self, types: Sequence[str]) -> DataFrame:
        return self.query(
            f"SELECT {', '.join(f'CAST(NULL AS {held_as(t)}) AS c{i}' for i, t in enumerate(types))}"
        ).limit(0)

    def uploaded(self, table: pa.Table, types: Sequence[str]) -> DataFrame:
        schema = _schema(types)
        table = table.rename_columns(schema.names).cast(to_arrow_schema(schema, timezone="UTC"))
        return self._session.createDataFrame(table, schema) if table.num_rows else self.empty(types)

    def parquet(
        self, path: Path, names: Sequence[str], types: Sequence[str], *, in_order: bool = False
    ) -> DataFrame:
        """Columns of a file, or of a folder of files. Spark reads large files first, unless `in_order`."""
        frame = self._session.read.option("recursiveFileLookup", "true").parquet(_address(path, pattern=True))
        if in_order and path.is_dir():
            frame = frame.orderBy("_metadata.file_path", "_metadata.row_index")
        return _typed(frame, names, types)

    def text(self, queries: Sequence[str], path: Path, types: Sequence[str], *, whole: bool) -> DataFrame:
        """Keep the rows of a text file. `executors.read_stretch` says what the `queries` are."""
        schema, stretches = _schema(types), 1 if whole else path.stat().st_size // STRETCH_BYTES + 1
        size = STRETCH_BYTES if stretches > 1 else None
        read = partial(executors.read_stretch, queries, path, size, to_arrow_schema(schema, timezone="UTC"))
        try:
            with session.own_errors():
                return self.kept(self._session.range(0, stretches, 1, stretches).mapInArrow(read, schema))
        except DataError:
            if stretches == 1:
                raise
            # A cut that falls within a quoted value leaves its quote open, which DuckDB refuses.
            return self.text(queries, path, types, whole=True)

    def catalog_table(self, name: str) -> tuple[DataFrame, pa.Table]:
        """A table or view of the user's session, and an empty table with its columns."""
        frame, shared = self._given.table(name), f"relsql_{id(self)}"
        frame.toDF(*(f"c{i}" for i in range(len(frame.columns)))).createOrReplaceGlobalTempView(shared)
        try:
            rows = self._session.table(f"{self._session.conf.get('spark.sql.globalTempDatabase')}.{shared}")
        finally:
            self._given.catalog.dropGlobalTempView(shared)
        return rows, to_arrow_schema(frame.schema, timezone="UTC").empty_table()

    def function(self, sql: str, inputs: Sequence[tuple[str, str]], sql_type: str) -> str:
        """The name of a function that has DuckDB compute an expression, on the executors."""
        if (key := (sql, *inputs)) not in self._functions:
            self._functions[key] = name = f"duckdb{next(self._serial)}"
            schema = _schema([sql_type])
            result = to_arrow_schema(schema, timezone="UTC")[0].type

            # Spark tells from the annotations what kind of function this is.
            def compute(batches: Iterator[tuple[pa.Array, ...]]) -> Iterator[pa.Array]:
                arrays = (batch if isinstance(batch, tuple) else (batch,) for batch in batches)
                return executors.evaluated(sql, inputs, result, arrays)

            self._session.udf.register(name, arrow_udf(compute, schema[0].dataType))
        return self._functions[key]

    def to_parquet(self, frame: DataFrame, names: Sequence[str], path: Path) -> None:
        frame.toDF(*names).write.option("compression", "zstd").parquet(_address(path))


def _schema(types: Sequence[str]) -> StructType:
    schema = StructType.fromDDL(", ".join(f"c{i} {held_as(each)}" for i, each in enumerate(types)))
    assert isinstance(schema, StructType)
    return schema


def _typed(frame: DataFrame, names: Sequence[str], types: Sequence[str]) -> DataFrame:
    quoted = ("`" + name.replace("`", "``") + "`" for name in names)
    return frame.selectExpr(
        *(
            f"CAST({name} AS {held_as(sql_type, f'The column {name}')}) AS c{i}"
            for i, (name, sql_type) in enumerate(zip(quoted, types, strict=True))
        )
    )


def _address(path: Path, *, pattern: bool = False) -> str:
    """Spark would take a plain path for one on the cluster's default file system, and read it as a pattern."""
    text = path.resolve().as_posix()
    return "file://" + (re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", text) if pattern else text)
