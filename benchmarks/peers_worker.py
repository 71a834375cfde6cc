"""The other half of `benchmarks.peers`. It runs in the peers' environment, in a folder of Parquet tables."""

import json
import sys
import time
from collections.abc import Callable

import featuretools as ft
import pandas as pd

JOB = json.loads(sys.argv[1])
LINKS = {(child, parent): link for child, _, parent, link in JOB["foreign_keys"]}
KEYS = {column for _, column, _, _ in JOB["foreign_keys"]}
RENAMED = {"num_unique": "n_unique", "percent_true": "share"}

Work = Callable[[], pd.DataFrame]


def relsql_name(feature: ft.FeatureBase) -> str | None:
    if isinstance(feature, ft.IdentityFeature):
        return None if feature.column_name in KEYS else feature.column_name
    function = RENAMED.get(feature.primitive.name, feature.primitive.name)
    inner = relsql_name(feature.base_features[0])
    if isinstance(feature, ft.TransformFeature):
        return inner and f"{function}({inner})"
    if len(feature.relationship_path) > 1:
        return None
    [(_, relationship)] = feature.relationship_path
    link = LINKS[relationship._child_dataframe_name, relationship.parent_name]
    if function == "count":
        return f"count({link})"
    if isinstance(feature, ft.DirectFeature):
        function = "mean" if feature.column_schema.is_numeric else "mode"
    return inner and f"{function}({link}.{inner})"


def featuretools(tables: dict[str, pd.DataFrame]) -> Work:
    entities = ft.EntitySet()
    for name, table in tables.items():
        types = dict.fromkeys(table.select_dtypes(["object", "string"]).columns, "Categorical")
        entities.add_dataframe(table, name, index=table.columns[0], logical_types=types)
    for child, column, parent, _ in JOB["foreign_keys"]:
        entities.add_relationship(parent, tables[parent].columns[0], child, column)

    def work() -> pd.DataFrame:
        features = ft.dfs(
            entityset=entities,
            target_dataframe_name=JOB["target"],
            max_depth=JOB["depth"],
            agg_primitives=JOB["primitives"],
            trans_primitives=[] if JOB["primitives"] else None,
            features_only=True,
        )
        named = {name: each for each in features if (name := relsql_name(each))}
        return ft.calculate_feature_matrix(list(named.values()), entities).set_axis(list(named), axis=1)

    return work


def fastdfs(tables: dict[str, pd.DataFrame]) -> Work:
    import fastdfs
    from fastdfs.dfs.base_engine import DFSEngine, dfs_feature_column_name

    keys = {name: table.columns[0] for name, table in tables.items()}
    foreign_keys = [(child, column, parent, keys[parent]) for child, column, parent, _ in JOB["foreign_keys"]]
    database = fastdfs.create_rdb(
        tables, primary_keys=keys, foreign_keys=foreign_keys
    ).canonicalize_key_types()
    key, names, prepare = keys[JOB["target"]], {}, DFSEngine.prepare_features

    def only_named(*arguments: object) -> list[ft.FeatureBase]:
        # Its rows are a table of their own, one link before the target.
        features = {each: relsql_name(each.base_features[0]) for each in prepare(*arguments)}
        names.update({dfs_feature_column_name(each): name for each, name in features.items() if name})
        return [each for each, name in features.items() if name]

    DFSEngine.prepare_features = only_named
    config = fastdfs.DFSConfig(max_depth=JOB["depth"] + 1, agg_primitives=JOB["primitives"])

    def work() -> pd.DataFrame:
        rows = tables[JOB["target"]][[key]].astype(str)
        result = fastdfs.compute_dfs_features(database, rows, {key: f"{JOB['target']}.{key}"}, config=config)
        return result.set_index(key)[list(names)].rename(columns=names)

    return work


def main() -> None:
    tables = {name: pd.read_parquet(f"{name}.parquet") for name in JOB["tables"]}
    work = {"featuretools": featuretools, "fastdfs": fastdfs}[JOB["peer"]](tables)
    seconds: list[float] = []
    while len(seconds) < 3 and sum(seconds) < 3:
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    result.to_parquet("result.parquet")
    print(min(seconds))


if __name__ == "__main__":
    main()
