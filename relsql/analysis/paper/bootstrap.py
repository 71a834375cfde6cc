"""The variance of features' scores by resampling whole hubs or, as in the paper's section 4.1, links."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from relsql import progress
from relsql.analysis.paper.search import scores
from relsql.analysis.paper.spines import all_hops, spine
from relsql.analysis.paper.subjects import Subjects, values_of
from relsql.analysis.study import Study, check_repeats
from relsql.arguments import Rng
from relsql.errors import UsageError, at_least, one_of
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.tree import Feature
from relsql.stats.random_features import blocks
from relsql.stats.resampling import hub_copies, link_pseudosample, weighted_scores
from relsql.store.catalog import LinkType, ObjectType
from relsql.store.hubs import HubPath
from relsql.store.paths import Hop, Path
from relsql.tasks.task import Task

METHODS = ("hubs", "links")


class HubBootstrap:
    """Pseudosamples of whole hubs on each hub path, and of single objects. They are the same at each call."""

    def __init__(self, study: Study, hubs: Sequence[HubPath], samples: int, rng: Rng) -> None:
        at_least("samples", samples, 20)
        self._study, self._samples, self._hubs = study, samples, [study.itself, *hubs]
        self._incidences = study.incidences(self._hubs)
        self._seeds = np.random.default_rng(rng).integers(2**62, size=len(self._hubs))

    def draws(self, values: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Scores as pseudosamples by features, each on the path where it varies most, and those paths.

        A feature's own path is not enough: a movie's runtime may be clustered by studio.
        """
        size = sum(
            each.nnz + sum(each.shape) * 10 + len(values) * values.shape[1] / 2 for each in self._incidences
        )
        check_repeats(self._study, "samples", self._samples, size)
        by_path = np.empty((len(self._hubs), self._samples, values.shape[1]))
        with progress.task("Resampling hubs", by_path[:, :, 0].size) as advance:
            for draws, incidence, seed in zip(by_path, self._incidences, self._seeds, strict=True):
                rng = np.random.default_rng(seed)
                for block in blocks(self._samples, 2 * max(incidence.shape)):
                    copies = hub_copies(incidence, len(draws[block]), rng)
                    # Chi-square grows with the sample, whose size one large hub would otherwise swing.
                    to_size = len(self._study) / np.maximum(copies.sum(axis=1, keepdims=True), 1)
                    draws[block] = scores(self._study, values, copies) * to_size
                    advance(len(draws[block]))
        widest = np.nan_to_num([pd.DataFrame(draws).var() for draws in by_path]).argmax(axis=0)
        return by_path[widest, :, np.arange(len(widest))].T, [self._hubs[each].name for each in widest]


def bootstrap(subjects: Subjects, method: str, samples: int, confidence: float, rng: Rng) -> pd.DataFrame:
    at_least("samples", samples, 20)
    if not 0 < confidence < 1:
        raise UsageError(f"confidence must be between 0 and 1, not {confidence}.")
    if one_of("method", method, METHODS) == "hubs":
        draws, paths = HubBootstrap(subjects.study, subjects.hubs, samples, rng).draws(subjects.values)
    else:
        draws, paths = _link_draws(subjects, samples, np.random.default_rng(rng))
    spread = pd.DataFrame(draws)
    low, high = spread.quantile([(1 - confidence) / 2, (1 + confidence) / 2]).to_numpy()
    return subjects.scored().assign(variance=spread.var(), score_low=low, score_high=high, resampled=paths)


def _link_draws(subjects: Subjects, samples: int, rng: np.random.Generator) -> tuple[np.ndarray, list[str]]:
    builder, features = subjects.definitions("The link bootstrap")
    study, hops = subjects.study, list(map(_first_hop, features))
    paths = {hop: HubPath(_path(study, hop)) for hop in hops}
    fetched = dict(zip(paths, study.links(list(paths.values())), strict=True))
    check_repeats(study, "samples", samples, sum(1000 * each.incidence.nnz for each in fetched.values()))
    draws = np.full((samples, len(features)), np.nan)
    with progress.task("Resampling links", samples * len(set(hops))) as advance:
        for hop, (incidence, hub_ids) in fetched.items():
            columns = [position for position, each in enumerate(hops) if each == hop]
            ends = incidence.nonzero()[0], hub_ids[incidence.nonzero()[1]]
            for block in blocks(samples * bool(incidence.nnz), 16 * incidence.nnz):
                count = block.stop - block.start
                if hop:
                    chosen = [features[each] for each in columns]
                    draws[block, columns] = _relinked_scores(study, builder, chosen, hop, ends, count, rng)
                else:
                    copies = rng.multinomial(len(study), np.full(len(study), 1 / len(study)), count)
                    draws[block, columns] = scores(study, subjects.values[:, columns], copies)
                advance(count)
    return draws, [str(_path(study, hop)) for hop in hops]


def _path(study: Study, hop: Hop | None) -> Path:
    return Path(study.rules.root, (hop,) if hop else ())


def _first_hop(feature: Feature) -> Hop | None:
    """The hop whose links are drawn. An object's own attribute has none, and the objects are drawn."""
    hops, _ = spine(feature)
    if hops and sum(hop.link == hops[0].link for hop in all_hops(feature)) > 1:
        raise UsageError(
            f"{feature} follows {hops[0].link.name} twice, and the link bootstrap draws each link for one "
            "step only. Use the method 'hubs'."
        )
    return hops[0] if hops else None


def _relinked_scores(
    study: Study,
    builder: Builder,
    features: Sequence[Feature],
    hop: Hop,
    ends: tuple[np.ndarray, np.ndarray],
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Scores on `count` pseudosamples, whose objects join X's table under new, negative ids.

    Further versions of a hub would have the same attributes, so links lead to the original.
    """
    if not study.task.own_time or study.task.repeats:
        raise UsageError("The link bootstrap draws objects, not rows under a cutoff. Use the method 'hubs'.")
    drawn, versions = np.stack([link_pseudosample(ends, rng)[:2] for _ in range(count)], axis=1)
    rows, samples = ends[0][drawn], np.arange(count)[:, None]
    identities, objects = np.unique(
        (samples * (versions.max() + 1) + versions) * len(study) + rows, return_inverse=True
    )
    links = {"__new": -1 - objects.ravel(), "__x": study.ids[rows].ravel(), "__y": ends[1][drawn].ravel()}
    with study.store.registered(pa.table(links)) as name:
        types = _relinked_types(hop, name)
        copies = Task.of(types[0], "__id < 0")
        relinked = Builder(builder.rules.reading(*types, task=copies))
        values = values_of(relinked, [relinked.parse(str(feature)) for feature in features])
    labels = study.y[identities % len(study)]
    spans = [slice(each.min(), each.max() + 1) for each in objects.reshape(drawn.shape)]
    return np.vstack(
        [
            weighted_scores(np.ones((1, s.stop - s.start)), values[s], labels[s], study.n_classes)
            for s in spans
        ]
    )


def _relinked_types(hop: Hop, drawn: str) -> tuple[ObjectType, LinkType]:
    """X's type with the new objects, whose keys sort in their order, and the links that were drawn."""
    objects = (
        f"SELECT * FROM {hop.start.table} UNION ALL SELECT original.* "
        "REPLACE (__new AS __id, lpad(CAST(-__new AS VARCHAR), 19, '0') AS __key) "
        f"FROM (SELECT DISTINCT __new, __x FROM {drawn}) JOIN {hop.start.table} AS original ON __id = __x"
    )
    near, far = ("__target", "__source") if hop.direction == "in" else ("__source", "__target")
    links = (
        f"SELECT __new AS {near}, __y AS {far}, original.* EXCLUDE (__source, __target) FROM {drawn} "
        f"JOIN ({hop.edges('__id')}) AS edges ON (edges.x_id, edges.y_id) = (__x, __y) "
        f"JOIN {hop.link.table} AS original USING (__id)"
    )
    return (
        replace(hop.start, query=objects),
        replace(hop.link, query=links, one_source=False, one_target=False, repeats=True),
    )
