"""Features as a DataFrame, or streamed to a file without passing through pandas."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from relsql.errors import UsageError
from relsql.features.aggregates.request import FeaturePlan
from relsql.files import PathLike, written_whole
from relsql.store.output import Written

if TYPE_CHECKING:
    import pandas as pd


def to_frame(plan: FeaturePlan) -> "pd.DataFrame":
    """Text is `category`. Truth values are `bool`, or `boolean` where some are missing."""
    import pandas as pd

    plan.builder.check_room(len(plan.features))
    table = plan.builder.indexed(plan.features)
    n_index = len(plan.index_names)
    # Names go by position until the end, since they may repeat or differ only in letter case.
    table = table.rename_columns([str(i) for i in range(table.num_columns)])
    columns = dict(zip(table.column_names, table.columns, strict=True))
    gapped = [name for name, each in columns.items() if pa.types.is_boolean(each.type) and each.null_count]
    # One conversion is the fastest, and it copies, so the frame is writable.
    frame = table.select(sorted(columns.keys() - set(gapped), key=int)).to_pandas(date_as_object=False)
    for position, feature in enumerate(plan.features, n_index):
        if feature.categorical and feature.sort != "boolean" and not feature.is_list:
            frame[str(position)] = frame[str(position)].astype("category")
    if gapped:
        truths = table.select(gapped).to_pandas(types_mapper=lambda _: pd.BooleanDtype())
        frame = pd.concat([frame, truths], axis=1)[list(columns)]
    frame = frame.set_index(list(frame.columns[:n_index]))
    frame.index.names, frame.columns = plan.builder.task.index, plan.names
    return frame


def write(plan: FeaturePlan, path: PathLike) -> int:
    """Write a `.parquet`, `.csv` or `.csv.gz` file, and return how many rows it has."""
    builder, name = plan.builder, Path(path).name.lower()
    if not name.endswith((".parquet", ".csv", ".csv.gz")):
        raise UsageError(f"Cannot tell the format of {path}. End its name in .parquet, .csv or .csv.gz.")
    # Results wait in temporary tables, which spill to disk.
    with written_whole(path) as draft, ExitStack() as stack:
        results = builder.results(
            plan.features, lambda sql: stack.enter_context(builder.store.temporary(sql))
        )
        places = {each: (table, f"f{number}") for part, table in results for number, each in enumerate(part)}
        first = results[0][1]
        sources = [*((first, name) for name in builder.task.index), *(places[each] for each in plan.features)]
        names = [*plan.index_names, *plan.names]
        columns = [Written(name, *source) for name, source in zip(names, sources, strict=True)]
        builder.store.write(columns, draft)
        return builder.store.value(f"SELECT count(*) FROM {first}")
