"""RelBench's data sets and tasks: Parquet tables with declared keys and times.

From its release 3 these are in a manifest.yaml, beside the folder `db` or a task's files. Before that they
were in each file's own metadata.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from relsql.errors import DataError, UsageError
from relsql.load.source_tables import ForeignKey, SourceTable
from relsql.store.catalog import Catalog, find

_MANIFEST = "manifest.yaml"
# The manifest's name for each entry of a file's metadata.
_METADATA = {"pkey_col": "pkey", "time_col": "time_col", "fkey_col_to_pkey_table": "fkeys"}
_SPLITS = ("train", "val", "test")


def tables(path: Path) -> list[SourceTable]:
    """The tables of a data set's folder, or of its `db`. There are none if it is no such folder."""
    folder = path / "db" if (path / "db").is_dir() else path
    declared = _manifest(folder.resolve().parent).get("tables") if folder.name == "db" else None
    if not isinstance(declared, dict):
        declared = {file.stem: _metadata(file) for file in sorted(folder.glob("*.parquet"))}
    if not all(isinstance(said, dict) and "fkeys" in said for said in declared.values()):
        return []
    if set(declared) <= set(_SPLITS):
        return []
    return [
        SourceTable(
            name,
            {"file": str(folder / f"{name}.parquet")},
            (said["pkey"],) if said.get("pkey") else (),
            [ForeignKey((column,), target) for column, target in said["fkeys"].items()],
            declares={"time": said.get("time_col") or False},
            holds_objects=bool(said.get("pkey")),
        )
        for name, said in declared.items()
    ]


@dataclass(frozen=True)
class RelbenchTask:
    """`rows` has the key, the time if there is one, and the label if the files have it."""

    rows: pa.Table
    type: str
    horizon: str | None
    # The tables and columns that would give the label away.
    hidden: list[list[str]]

    def check_hidden(self, catalog: Catalog) -> None:
        for table, column in self.hidden:
            owner = find(table, catalog.object_types) or find(table, catalog.link_types)
            if owner and find(column, owner.attributes):
                raise UsageError(
                    f"{table}.{column} gives the label away. Remove it: relsql drop DB {table}.{column}"
                )


def task(path: Path) -> RelbenchTask | None:
    """A task's folder, with the rows of all its splits, or the file of one split."""
    files = [path / f"{split}.parquet" for split in _SPLITS] if path.is_dir() else [path]
    files = [file for file in files if file.suffix == ".parquet" and file.is_file()]
    if not files:
        return None
    said, older = _manifest(files[0].parent), _metadata(files[0])
    if "task_type" not in said and older.get("fkeys") and not older.get("pkey"):
        (column, table), *others = older["fkeys"].items()
        said = {"entity_table": table, "entity_col": column, "time_col": older.get("time_col")}
        said["task_type"] = "recommendation" if others else ""
    if "task_type" not in said:
        return None
    if said["task_type"] in ("recommendation", "multilabel_classification"):
        raise UsageError(f"{path} is a {said['task_type']} task, and relsql predicts one value for each row.")
    rows = pa.concat_tables(map(pq.read_table, files), promote_options="permissive")
    return RelbenchTask(
        _in_order(rows, said, path), said["entity_table"], said.get("timedelta"), _hidden(said)
    )


def _in_order(rows: pa.Table, said: dict[str, Any], path: Path) -> pa.Table:
    names = rows.column_names
    dates = [field.name for field in rows.schema if pa.types.is_timestamp(field.type)]
    time, label = said.get("time_col") or next(iter(dates), None), said.get("target_col")
    key = said.get("entity_col") or next((name for name in names if name not in (time, label)), None)
    others = [name for name in names if name not in (key, time)]
    if key not in names or (label not in others and len(others) > 1):
        raise DataError(f"Cannot tell the key and the label among the columns of {path}: {', '.join(names)}.")
    return rows.select([key, *([time] if time in names else []), *([label] if label in others else others)])


def _hidden(said: dict[str, Any]) -> list[list[str]]:
    own = [[said["entity_table"], said["target_col"]]] if said.get("kind") == "autocomplete" else []
    return [*own, *said.get("remove_columns", ())]


def _manifest(folder: Path) -> dict[str, Any]:
    if not (path := folder / _MANIFEST).is_file():
        return {}
    try:
        manifest = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise DataError(f"{path} is not valid YAML: {error}") from None
    return manifest if isinstance(manifest, dict) else {}


def _metadata(file: Path) -> dict[str, Any]:
    try:
        stored = pq.read_schema(file).metadata or {}
        return {new: json.loads(stored[old.encode()]) for old, new in _METADATA.items()}
    except (KeyError, OSError, ValueError):
        return {}
