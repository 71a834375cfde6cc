"""A permutation test for relational autocorrelation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from relsql import progress
from relsql.analysis.fetching import check_fetch
from relsql.analysis.hub_measures import hub_sides
from relsql.analysis.study import Study, check_repeats
from relsql.arguments import Rng
from relsql.errors import DataError, at_least
from relsql.sql.text import formula
from relsql.stats.pair_matrix import PairMatrix
from relsql.stats.random_features import blocks, shuffles
from relsql.stats.resampling import exceedance
from relsql.store import measures
from relsql.store.hubs import HubPath

# The work for each permutation grows with the square of the number of classes.
MAX_CLASSES = 50
_ROW_BYTES = 80

_COLUMNS = ["path", "pairs", "measure", "autocorrelation", "null_mean", "null_95", "p_value"]
# Where each sum stands in the Gram matrix of (1, value, value squared).
_SUMS = {"sum_x": (1, 0), "sum_y": (0, 1), "sum_xx": (2, 0), "sum_yy": (0, 2), "sum_xy": (1, 1)}


def permutation_test(study: Study, hubs: Sequence[HubPath], permutations: int, rng: Rng) -> pd.DataFrame:
    at_least("permutations", permutations, 1)
    if (study.n_classes or 0) > MAX_CLASSES:
        raise DataError(f"The permutation test takes at most {MAX_CLASSES} classes, not {study.n_classes}.")
    rows = []
    study.links(hubs)
    for hub, stream in zip(hubs, np.random.default_rng(rng).spawn(len(hubs)), strict=True):
        pairs, values = _permuted_autocorrelations(study, hub, permutations, stream)
        null = pd.Series(values[1:])
        measure = "contingency" if study.n_classes else "pearson"
        p_value = exceedance(values[0], values[1:])
        rows.append((hub.name, pairs, measure, values[0], null.mean(), null.abs().quantile(0.95), p_value))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _permuted_autocorrelations(
    study: Study, hub: HubPath, permutations: int, rng: np.random.Generator
) -> tuple[int, np.ndarray]:
    """The number of pairs, and C' of the real label followed by that of each permutation."""
    with hub_sides(study, hub) as (_, left, right):
        listed = measures.pair_blocks(left, right, formula("block_list"), symmetric=left == right)
        matrix = _pair_matrix(study, _fetched(study, hub, listed))
    cells = matrix.left.nnz + matrix.blocks.nnz + matrix.right.nnz
    check_repeats(study, "permutations", permutations, (cells + 10 * len(study)) * (study.n_classes or 3))
    y = study.y if study.n_classes else study.y - np.median(study.y)

    def sums(labels: np.ndarray) -> np.ndarray:
        return matrix.tables(labels, study.n_classes) if study.n_classes else matrix.gram([labels, labels**2])

    parts = [sums(y[:, None])]
    with progress.task(f"Permuting labels through {hub.name}", permutations) as advance:
        for block in blocks(permutations, 16 * matrix.left.shape[0]):
            parts.append(sums(shuffles(y, block.stop - block.start, rng)))
            advance(block.stop - block.start)
    with study.store.registered(_cells(np.concatenate(parts), study.n_classes)) as name:
        cells = formula("mirrored_cells", cells=f"FROM {name}", symmetric=left == right)
        found = study.store.frame(formula("association", cells=cells)).set_index("x_attribute")
    values = found["contingency" if study.n_classes else "pearson"].reindex(range(permutations + 1))
    return int(found["pairs"].get(0, 0)), values.to_numpy(float, na_value=np.nan)


def _fetched(study: Study, hub: HubPath, listed: str) -> dict[str, np.ndarray]:
    """The rows of block_list.sql, which can far outnumber the links, and so are counted first."""
    with study.store.temporary(listed) as name:
        count = study.store.value(f"SELECT count(*) FROM {name}")
        check_fetch(
            study.store, f"The {count:,} pairs and groups through {hub.name}", count, _ROW_BYTES * count
        )
        return study.store.arrays(f"SELECT part, a, b, weight FROM {name}")


def _pair_matrix(study: Study, listed: dict[str, np.ndarray]) -> PairMatrix:
    """Read block_list.sql. The sets are the objects, in the study's order, and then the hubs and groups."""
    part, a, b, weight = listed["part"], listed["a"], listed["b"], listed["weight"].astype(np.int32)
    sets = pd.Index(np.concatenate([3 * study.row_ids, np.unique(a[part > 0])]))

    def matrix(rows: np.ndarray, width: int, scale: int) -> sparse.csr_array:
        where = sets.get_indexer(a[rows]), sets.get_indexer(scale * b[rows])
        return sparse.csr_array((weight[rows], where), shape=(len(sets), width))

    itself = sparse.eye_array(len(sets), len(study), dtype=np.int32, format="csr")
    left, right = (itself + matrix(part == side, len(study), 3) for side in (1, 2))
    return PairMatrix(left, matrix(part == 0, len(sets), 1), right)


def _cells(sums: np.ndarray, n_classes: int | None) -> pa.Table:
    """Rows like those of pair_sums.sql, with each labelling as an attribute of its own."""
    if n_classes:
        labelling, x_level, y_level = np.indices(sums.shape).reshape(3, -1)
        columns = {"pairs": sums.ravel()} | dict.fromkeys(_SUMS, np.zeros(sums.size))
    else:
        labelling, x_level = np.arange(len(sums)), pa.nulls(len(sums), pa.int64())
        y_level = x_level
        columns = {"pairs": sums[:, 0, 0].astype(np.int64)} | {
            name: sums[:, *at] for name, at in _SUMS.items()
        }
    return pa.table(
        {"x_attribute": labelling, "y_attribute": labelling, "x_level": x_level, "y_level": y_level} | columns
    )
