"""The paper's check that pseudosamples keep the data's linkage, autocorrelation and attributes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from relsql import progress
from relsql.analysis.hub_measures import linkage_and_pairs
from relsql.analysis.paper.bootstrap import METHODS
from relsql.analysis.study import Study, check_repeats
from relsql.arguments import Rng
from relsql.errors import at_least, one_of
from relsql.sql.text import literal
from relsql.stats.resampling import hub_copies, link_pseudosample
from relsql.store.catalog import ObjectType
from relsql.store.connection import Store
from relsql.store.hubs import HubPath
from relsql.store.measures import Side
from relsql.store.values import Variable, measurable

# Some of the original's links, each with the version of its object and the version of its hub.
Sample = tuple[np.ndarray, np.ndarray, np.ndarray]

_COLUMNS = ["path", "quantity", "original", "mean", "low", "high"]


def check_pseudosamples(
    study: Study, hubs: Sequence[HubPath], method: str, samples: int, rng: Rng
) -> pd.DataFrame:
    one_of("method", method, METHODS)
    at_least("samples", samples, 2)
    rows = []
    streams, fetched = np.random.default_rng(rng).spawn(len(hubs)), study.links(hubs)
    check_repeats(study, "samples", samples, sum(2000 * each.incidence.nnz for each in fetched))
    for hub, stream, (incidence, hub_ids) in zip(hubs, streams, fetched, strict=True):
        if not incidence.nnz:
            continue
        gauge, unchanged = _Gauge(study, hub, incidence, hub_ids), np.zeros(incidence.nnz, np.int64)
        original, drawn = gauge.read((np.arange(incidence.nnz), unchanged, unchanged)), []
        with progress.task(f"Checking pseudosamples of {hub.name}", samples) as advance:
            for _ in range(samples):
                links = method == "links"
                drawn.append(
                    gauge.read(
                        link_pseudosample(gauge.ends, stream) if links else _of_hubs(incidence, stream)
                    )
                )
                advance(1)
        for name, values in pd.DataFrame(drawn, dtype=float).items():
            rows.append((hub.name, name, original[name], values.mean(), values.min(), values.max()))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _of_hubs(incidence: sparse.csr_array, rng: np.random.Generator) -> Sample:
    """The k-th copy of an object is linked to the k-th copy of each of its hubs."""
    copies = hub_copies(incidence, 1, rng)[0][incidence.nonzero()[0]]
    links, versions = np.nonzero(copies[:, None] > np.arange(copies.max()))
    return links, versions, versions


class _Gauge:
    """Measures samples of one hub path's links with the formulas that measure the data itself."""

    def __init__(self, study: Study, hub: HubPath, incidence: sparse.csr_array, hub_ids: np.ndarray) -> None:
        self._study, self._hub_ids = study, hub_ids
        self._shape, self.ends = incidence.shape, incidence.nonzero()
        self._summaries = {"x": (study.label.type, _summaries(study.store, study.label.type))}
        if not hub.attribute and hub.path.end != hub.path.start:
            self._summaries["y"] = hub.path.end, _summaries(study.store, hub.path.end)

    def read(self, sample: Sample) -> dict[str, float]:
        (links, x_versions, y_versions), store = sample, self._study.store
        rows, columns = self.ends[0][links], self.ends[1][links]
        table = {
            "x_id": x_versions * self._shape[0] + rows,
            "y_id": y_versions * self._shape[1] + columns,
            "x_original": self._study.ids[rows],
            "y_original": self._hub_ids[columns],
            "label": self._study.y[rows],
        }
        with store.registered(pa.table(table)) as name:
            ends, xs = (
                f"SELECT DISTINCT x_id, y_id FROM {name}",
                f"SELECT DISTINCT x_id AS id, '' AS key FROM {name}",
            )
            label = Variable("label", "label", "DOUBLE", self._study.classes is not None)
            side = Side(ends, f"(SELECT DISTINCT x_id AS __id, label FROM {name})", [label])
            measured = linkage_and_pairs(store, ends, xs, side, side)
            found = {each: measured[each] for each in ("n_linked", "n_y", "linkage_linked")}
            found["autocorrelation"] = measured["correlation"]
            for end, (owner, terms) in self._summaries.items():
                versions = f"(SELECT min({end}_original) AS __id FROM {name} GROUP BY {end}_id)"
                if terms:
                    query = (
                        f"SELECT {', '.join(terms.values())} FROM {owner.table} JOIN {versions} USING (__id)"
                    )
                    found |= dict(zip(terms, store.rows(query)[0], strict=True))
        return found


def _summaries(store: Store, owner: ObjectType) -> dict[str, str]:
    """SQL for each attribute's mean, or for the share of its commonest value, by what it is called."""
    terms = {}
    for variable in measurable(owner):
        name = f"{owner.name}.{variable.name}"
        if not variable.categorical:
            terms[f"mean({name})"] = f"avg({variable.number})"
            continue
        known = f"SELECT {variable.text} FROM {owner.table} WHERE {variable.sql} IS NOT NULL"
        for (value,) in store.rows(f"{known} GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 1"):
            terms[f"share({name} = {literal(value)})"] = (
                f"avg(CAST({variable.text} = {literal(value)} AS INTEGER))"
            )
    return terms
