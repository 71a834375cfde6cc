"""The Spark session that relsql works in, and its errors as relsql's."""

import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from py4j.protocol import Py4JError
from pyspark.errors import AnalysisException, PySparkException, PythonException
from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession

from relsql.errors import DataError, StorageError, UsageError
from relsql.store.spark.dialect import unsupported

# What the translation counts on, whatever the cluster's defaults are.
_SETTINGS = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.ansi.doubleQuotedIdentifiers": "false",
    "spark.sql.caseSensitive": "true",
    "spark.sql.legacy.statisticalAggregate": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.variable.substitute": "false",
    # Working these out takes time exponential in the number of columns that are renamed.
    "spark.sql.constraintPropagation.enabled": "false",
    # In Spark 4.3 this rule breaks some plans whose subqueries reuse column names, as all of relsql's do.
    "spark.sql.optimizer.excludedRules": "org.apache.spark.sql.catalyst.optimizer.RemoveRedundantAliases",
    # Spark writes out the whole plan again after each stage, for its own pages.
    "spark.sql.ui.explainMode": "simple",
}
_PARTITIONS = "spark.sql.shuffle.partitions"
_ROWS_A_PARTITION = 1_000_000
# The classes of SQLSTATE for a subquery with too many rows, and for a value that an operation cannot take.
_BAD_DATA = ("21", "22")
# An error in an executor's Python reaches the driver only as the text of its traceback.
_IN_DUCKDB = re.compile(r"^_?duckdb\.\w+: (.*?)(?:\n\n|\Z)", re.MULTILINE | re.DOTALL)


def started(spark: SparkSession | str) -> SparkSession:
    """The session given, or one on the master given. Other settings come from Spark's own configuration."""
    if isinstance(spark, str):
        try:
            with without_pandas_warning():
                session = SparkSession.getActiveSession() or _new(spark)
        except (PySparkException, Py4JError) as error:
            raise StorageError(
                f"Cannot start Spark on {spark!r}: {reason(error)} "
                "It needs Java 17 or later, and a master such as local[4] or spark://HOST:7077."
            ) from error
        if (master := session.sparkContext.master) != spark:
            raise UsageError(f"This process already has a Spark session on {master}. Give that session.")
        return session
    if not isinstance(spark, SparkSession):
        if "connect" in type(spark).__module__:
            raise unsupported("A Spark Connect session", "Give a classic SparkSession.")
        raise UsageError(f"spark must be a SparkSession or a master such as 'local[4]', not {spark!r}.")
    return spark


def _new(master: str) -> SparkSession:
    # A failure comes back as an error, so Spark need not also log its stack.
    quiet = {"spark.log.level": "OFF", "spark.ui.showConsoleProgress": "false"}
    return SparkSession.builder.master(master).appName("relsql").config(map=dict(quiet)).getOrCreate()


@contextmanager
def without_pandas_warning() -> Iterator[None]:
    """Only Arrow passes between relsql and Spark."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        yield


def private(given: SparkSession) -> SparkSession:
    """A session on the same cluster, so that relsql's settings and views leave the user's alone."""
    session = given.newSession()
    for name, value in given.conf.getAll.items():
        if name.startswith("spark.sql.") and session.conf.isModifiable(name):
            session.conf.set(name, value)
    for name, value in _SETTINGS.items():
        session.conf.set(name, value)
    context = session.sparkContext
    if str(context.master).startswith("local") and "PYSPARK_PYTHON" not in os.environ:
        # Spark would start whichever python3 comes first on the PATH, which may have no relsql.
        context.pythonExec = sys.executable
    return session


def fit_partitions(given: SparkSession, session: SparkSession, rows: int) -> None:
    """Unless the user has chosen, shuffle by the size of the data: Spark's 200 parts suit few sizes."""
    if _PARTITIONS not in given.conf.getAll:
        session.conf.set(_PARTITIONS, max(session.sparkContext.defaultParallelism, rows // _ROWS_A_PARTITION))


@contextmanager
def own_errors() -> Iterator[None]:
    # PySpark would also print each error with its Java stack.
    logger = PySparkLogger.getLogger("SQLQueryContextLogger")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    except AnalysisException as error:
        if "PYTHON_UDF" in (error.getCondition() or ""):
            what = "A function that Spark lacks, on both sides of an outer join or a subquery,"
            raise unsupported(what, "Compute each side first, or use an inner join.") from error
        raise UsageError(f"This query is not supported on Spark: {reason(error)}") from error
    except (PySparkException, Py4JError) as error:
        if found := _IN_DUCKDB.search(str(error)):
            raise DataError(found[1]) from error
        if isinstance(error, PythonException):
            last = str(error).strip().splitlines()[-1]
            needs = "\nEach executor needs relsql[spark]." if last.startswith("ModuleNotFoundError") else ""
            raise StorageError(f"Python failed on an executor: {last}{needs}") from error
        kind = DataError if _sql_state(error).startswith(_BAD_DATA) else StorageError
        raise kind(f"Spark failed: {reason(error)}") from error
    finally:
        logger.disabled = was_disabled


def _causes(error: Exception) -> Iterator[Any]:
    """The Java exceptions behind an error, from the outermost."""
    cause = getattr(error, "java_exception", None)
    while cause:
        yield cause
        cause = cause.getCause()


def _sql_state(error: Exception) -> str:
    if isinstance(error, PySparkException):
        return error.getSqlState() or ""
    states = (cause.getSqlState() for cause in _causes(error) if "getSqlState" in dir(cause))
    return next(filter(None, states), "")


def reason(error: Exception) -> str:
    messages = [str(error), *(cause.toString() for cause in _causes(error))]
    return messages[-1].strip().splitlines()[0][:400]
