"""Compare a feature's score with those it gets when its attribute is dealt afresh among the same objects."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from relsql import progress
from relsql.analysis.paper.search import scores
from relsql.analysis.paper.spines import spine, with_read
from relsql.analysis.paper.subjects import Subjects, values_of
from relsql.analysis.study import Study, check_repeats
from relsql.arguments import Rng
from relsql.errors import UsageError, at_least
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.tree import Feature, Read
from relsql.sql.text import quote
from relsql.stats.random_features import blocks
from relsql.stats.resampling import exceedance
from relsql.store.paths import Hop, Path

# Each permutation is a column of one query, and planning slows past about this many.
_COLUMNS = 100


def attribute_permutation(subjects: Subjects, permutations: int, rng: Rng) -> pd.DataFrame:
    at_least("permutations", permutations, 1)
    builder, features = subjects.definitions("Permuting an attribute")
    streams, frame = np.random.default_rng(rng).spawn(len(features)), subjects.scored()
    null = pd.DataFrame(
        [
            _permuted_scores(subjects.study, builder, *each, permutations)
            for each in zip(features, streams, strict=True)
        ]
    )
    p_values = [
        exceedance(score, draws) for score, draws in zip(frame["score"], null.to_numpy(), strict=True)
    ]
    return frame.assign(null_95=null.abs().quantile(0.95, axis=1), p_value=p_values)


def _permuted_scores(
    study: Study, builder: Builder, feature: Feature, rng: np.random.Generator, permutations: int
) -> np.ndarray:
    hops, read = spine(feature)
    if read is None:
        raise UsageError(f"{feature} counts links, so it has no attribute to permute.")
    holders = study.store.arrow(_holders(study, hops, read))
    check_repeats(study, "permutations", permutations, 100 * (len(holders) + len(study)))
    found = []
    with progress.task(f"Permuting {read}", permutations) as advance:
        for block in blocks(permutations, max(8 * len(holders), len(study), 2**24 // _COLUMNS)):
            names = [f"__permuted_{each}" for each in range(block.stop - block.start)]
            dealt = {name: holders["value"].take(rng.permutation(len(holders))) for name in names}
            with study.store.registered(pa.table({"__id": holders["__id"]} | dealt)) as table:
                found += scores(study, _values(study, builder, feature, read, table, names))[0].tolist()
            advance(len(names))
    return np.array(found)


def _holders(study: Study, hops: list[Hop], read: Read) -> str:
    """SQL for the objects or links that the path reaches and that have a value, in an order set by keys."""
    reached = f"SELECT id FROM ({study.task.objects})"
    for hop in hops[:-1] if read.on_link else hops:
        reached = f"SELECT DISTINCT y_id AS id FROM ({Path(hop.start, (hop,)).walks(reached)})"
    column = read.attribute.column
    if not read.on_link:
        return (
            f"SELECT __id, {column} AS value FROM {read.owner.table} "
            f"WHERE {column} IS NOT NULL AND __id IN ({reached}) ORDER BY __key"
        )
    last = hops[-1]
    return (
        f"SELECT link.__id, link.value FROM ({last.edges('__id', f'{column} AS value')}) AS link "
        f"JOIN {last.start.table} AS x ON x.__id = link.x_id "
        f"JOIN {last.end.table} AS y ON y.__id = link.y_id "
        f"WHERE link.value IS NOT NULL AND link.x_id IN ({reached}) "
        "GROUP BY link.__id, link.value ORDER BY min((x.__key, y.__key)), link.value"
    )


def _values(
    study: Study, builder: Builder, feature: Feature, read: Read, table: str, names: list[str]
) -> np.ndarray:
    """The feature once for each permuted column of `table`, as objects by permutations."""
    copies = {name: replace(read.attribute, name=name) for name in names}
    sql = (
        f"SELECT original.*, {', '.join(map(quote, names))} FROM {read.owner.table} AS original "
        f"LEFT JOIN {table} USING (__id)"
    )
    owner = replace(read.owner, query=sql, attributes={**read.owner.attributes, **copies})
    permuted = Builder(builder.rules.reading(owner))
    tree = permuted.parse(str(feature))
    return values_of(permuted, [with_read(tree, Read(owner, copy)) for copy in copies.values()])
