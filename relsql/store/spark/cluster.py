"""Rows and functions on the cluster, under the names by which Spark's SQL reads them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import pyarrow as pa
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import arrow_udf
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructField, StructType

from relsql.errors import StorageError
from relsql.store.folders import Listing
from relsql.store.spark import executors, session
from relsql.store.spark.sql_types import held_as


class Cluster:
    """Every frame that it gives has the columns c0, c1, ..."""

    def __init__(self, spark: SparkSession | str) -> None:
        self._given = session.started(spark)
        self._session = session.private(self._given)
        self._serial = count()
        self._views: list[str] = []
        self._functions: dict[tuple, str] = {}
        self._most_rows = 0
        self.expect(0)

    def expect(self, rows: int) -> None:
        """Get ready for tables of up to so many rows."""
        self._most_rows = max(self._most_rows, rows)
        session.fit_partitions(self._given, self._session, self._most_rows)

    @contextmanager
    def statement(self) -> Iterator[None]:
        """The block's names last as long as it does. A frame outlives the names that it was made from."""
        try:
            with session.own_errors(), session.without_pandas_warning():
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

    def listing(self, uri: str) -> Listing:
        """The files of a folder on any of Spark's file systems."""
        reader = self._session.read.format("binaryFile").option("recursiveFileLookup", "true")
        try:
            files = reader.load(_pattern(uri))
        except (PySparkException, Py4JError) as error:
            raise StorageError(
                f"Cannot open {uri}: {session.reason(error)}\n"
                "At a URI, relsql opens a folder that `export` or `load` wrote, and that was copied there."
            ) from error
        found = files.select("path", "length").collect()
        top = min((path.rpartition("/")[0] for path, _ in found), key=len, default="") + "/"

        def read(name: str) -> bytes:
            return b"".join(row.content for row in files.where(files.path == top + name).collect())

        return Listing({path.removeprefix(top): size for path, size in found}, read)

    def parquet(self, folder: Path | str, file: str, names: Sequence[str], types: Sequence[str]) -> DataFrame:
        """Columns of a file that relsql wrote, or of a folder of its parts."""
        fields = zip(names, _schema(types), strict=True)
        schema = StructType([StructField(name, field.dataType) for name, field in fields])
        frame = self._session.read.schema(schema).parquet(_pattern(f"{_address(folder)}/{file}"))
        return frame.toDF(*(f"c{i}" for i in range(len(names))))

    def read(self, stretches: Sequence[executors.Stretch], types: Sequence[str]) -> DataFrame:
        """The rows of some stretches of files, in order, a task each."""
        schema = _schema(types)
        read = partial(executors.read, stretches, to_arrow_schema(schema, timezone="UTC"))
        return self._session.range(0, len(stretches), 1, len(stretches)).mapInArrow(read, schema)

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

            function = arrow_udf(compute, schema[0].dataType)  # type: ignore[call-overload]
            self._session.udf.register(name, function)
        return self._functions[key]

    def to_parquet(self, frame: DataFrame, names: Sequence[str], path: Path) -> None:
        frame.toDF(*names).write.option("compression", "zstd").parquet(_address(path))


def picked(frame: DataFrame, places: Iterable[int]) -> DataFrame:
    return frame.selectExpr(*(f"c{place} AS c{i}" for i, place in enumerate(places)))


def _schema(types: Sequence[str]) -> StructType:
    schema = StructType.fromDDL(", ".join(f"c{i} {held_as(each)}" for i, each in enumerate(types)))
    assert isinstance(schema, StructType)
    return schema


def _address(place: Path | str) -> str:
    """Text is a URI already. Spark would look for a plain path on its default file system."""
    return f"file://{place.resolve().as_posix()}" if isinstance(place, Path) else place.rstrip("/")


def _pattern(address: str) -> str:
    """Spark reads an address as a pattern of files."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", address)
