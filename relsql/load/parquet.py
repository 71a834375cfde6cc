"""Read a Parquet file, or a folder of part files."""

from pathlib import Path

from relsql.errors import DataError
from relsql.load.text.delimited import path_literal

# The part files of a folder that is one table. Names that start with . or _ are the writer's own.
PARTS = "[!._]*.parquet"


def rows_sql(path: Path) -> str:
    if not path.is_dir():
        return f"FROM read_parquet({path_literal(path)}, hive_partitioning = false)"
    if not any(path.glob(PARTS)) or any(inner.is_dir() for inner in path.glob("[!._]*")):
        raise DataError(
            f"{path} is a folder, but not one of Parquet part files with no folders inside. "
            "Name the files themselves in a mapping's `file`, which may be a pattern."
        )
    # Without union_by_name, every part would be cast to the types of the first.
    return f"FROM read_parquet({path_literal(path, PARTS)}, union_by_name = true, hive_partitioning = false)"


def range_index(path: Path) -> tuple[str, range] | None:
    """The name and values of an index that pandas saved as a range, in the metadata and not as a column."""
    import pyarrow.parquet as pq

    if path.is_dir():
        return None
    with pq.ParquetFile(path) as file:
        schema, n_rows = file.schema_arrow, file.metadata.num_rows
    for index in (schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] and index["name"] not in schema.names:
            values = range(index["start"], index["stop"], index["step"])
            # A program that filters a file may copy its metadata unchanged.
            return (str(index["name"]), values) if len(values) == n_rows else None
    return None
