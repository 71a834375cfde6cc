"""RelBench's folders, in the layout of its release 3 and in the earlier one."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from relsql import UsageError
from tests.load.helpers import links

DAYS = pd.to_datetime(["2020-01-01", "2020-02-01", "2020-06-01"])
TABLES = {
    "drivers": (pd.DataFrame({"n": [0, 1], "dob": DAYS[:2]}), "n", None, {}),
    "results": (
        pd.DataFrame(
            {"r": [0, 1, 2], "who": [0, 1, 0], "rival": [1, 0, 1], "date": DAYS, "points": [1, 2, 4]}
        ),
        "r",
        "date",
        {"who": "drivers", "rival": "drivers"},
    ),
}
TASK = {"kind": "forecast", "task_type": "regression", "entity_table": "drivers", "entity_col": "n"}
TASK |= {"target_col": "y", "time_col": "date", "timedelta": "60 days"}


def save(path, frame, key, time, references, *, older):
    table = pa.Table.from_pandas(frame, preserve_index=False)
    said = {"pkey_col": key, "time_col": time, "fkey_col_to_pkey_table": references}
    path.parent.mkdir(exist_ok=True, parents=True)
    pq.write_table(table.replace_schema_metadata({k: json.dumps(v) for k, v in said.items() if older}), path)


def data_set(folder, *, older=False, **task):
    for name, table in TABLES.items():
        save(folder / "db" / f"{name}.parquet", *table, older=older)
    for split, day in [("train", DAYS[1]), ("val", DAYS[2])]:
        labels = pd.DataFrame({"date": day, "n": [0, 1], "y": [1.5, 2.5]})
        save(folder / "tasks" / "t" / f"{split}.parquet", labels, None, "date", {"n": "drivers"}, older=older)
    if not older:
        tables = {n: dict(zip(("pkey", "time_col", "fkeys"), t[1:], strict=True)) for n, t in TABLES.items()}
        (folder / "manifest.yaml").write_text(yaml.safe_dump({"tables": tables}))
        (folder / "tasks" / "t" / "manifest.yaml").write_text(yaml.safe_dump(TASK | task))
    return folder


@pytest.mark.parametrize(("older", "inner"), [(False, ""), (False, "db"), (True, ""), (True, "db")])
def test_a_data_set_and_its_task(db, tmp_path, older, inner):
    db.load(data_set(tmp_path, older=older) / inner)
    assert links(db, "results_who") == [("0", "0"), ("1", "1"), ("2", "0")]
    assert db.catalog.object_type("results").time == "date"
    assert db.catalog.object_type("drivers").timeless
    task = db.task(tmp_path / "tasks" / "t", **{"horizon": "60 days"} if older else {})
    assert db.labels(task).tolist() == [1.5, 2.5, 1.5, 2.5]
    assert db.features(task, ["sum(results_who.points)"]).iloc[:, 0].tolist() == [1, 2, 5, 2]
    assert len(db.labels(db.task(tmp_path / "tasks" / "t" / "val.parquet", horizon="60 days"))) == 2


def test_a_task_whose_label_would_leak_is_refused(db, tmp_path):
    db.load(data_set(tmp_path, remove_columns=[["results", "points"]]))
    with pytest.raises(UsageError, match=r"relsql drop DB results\.points"):
        db.task(tmp_path / "tasks" / "t")
    db.drop("results.points")
    assert len(db.labels(db.task(tmp_path / "tasks" / "t"))) == 4
