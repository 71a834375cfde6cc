"""Sources of dependence that are no link: time, seasons, place, and columns whose values repeat."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from relsql.analysis.ranking import source_columns
from relsql.analysis.study import Study
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.tree import Aggregate, Feature, Read, Step, key_of
from relsql.stats.codes import acts_as_code
from relsql.stats.mixed.bases import Basis, RowGroups, TimeBases, grids, indicators
from relsql.stats.mixed.covariates import normal_scores
from relsql.store.catalog import Attribute, ObjectType
from relsql.store.paths import Path
from relsql.tasks.clock import NEVER, clocks
from relsql.tasks.windows import Window

KINDS = ("link", "latest", "object", "column", "time", "season", "place", "drift")

# With fewer values, a category is a treatment to be compared, not a sample of groups.
_MIN_GROUPS = 8
# A column groups the objects when it has at most this many values for each.
_MAX_DISTINCT = 0.9
# Hubs drift on their own only on paths that give a row at most this many, on average.
_MAX_DRIFTING_HUBS = 3


@dataclass(frozen=True, eq=False)
class Source:
    """One reason for rows to be alike, with a basis for each of its scales.

    It is made from `attributes`: the row's own, or those at the end of `path`. A source of the kind "drift"
    follows the hubs of the source `hub` over time.
    """

    name: str
    kind: str
    bases: Sequence[Basis] = ()
    attributes: frozenset[str] = frozenset()
    hub: str | None = None
    groups: RowGroups | None = None
    path: Path | None = None


def find_sources(
    study: Study, links: Mapping[Source, sparse.csr_array], paths: Sequence[Path], skipped: Collection[str]
) -> list[Source]:
    """The sources besides `links`, whose `paths` are given.

    Attributes that are `skipped`, or that no feature may read, give none.
    """
    taken = {*skipped, *(name for link in links for name in link.attributes)}
    usable = [each for each in _readable(study, study.rules.root) if each.name not in taken]
    times, places = list(_times(study, usable)), list(_places(study, usable, paths))
    taken = {name for _, names, *_ in times for name in names}.union(
        *(each.attributes for each in places if not each.path)
    )
    groups = [
        *_groups(study, [each for each in usable if each.name not in taken]),
        *_latest_hubs(study, paths),
    ]
    found = [*groups, *places]
    for name, attributes, bases, dated in times:
        alike = bases.groups()
        found.append(Source(name, "time", bases.trends(), attributes, groups=alike))
        found.append(
            Source(f"season({name})", "season", bases.seasons() if dated else (), attributes, groups=alike)
        )
    if times:
        name, attributes, bases, _ = max(times, key=lambda each: each[2].n_times)
        for hub, incidence in {**links, **{each: each.bases[0]() for each in groups}}.items():
            if incidence.nnz <= _MAX_DRIFTING_HUBS * len(study):
                drifts = bases.within(incidence)
                found.append(
                    Source(f"{hub.name} over {name}", "drift", drifts, attributes | hub.attributes, hub.name)
                )
    return [source for source in found if source.bases]


def _readable(study: Study, owner: ObjectType) -> list[Attribute]:
    hidden = study.rules.hidden(owner)
    return [
        each
        for each in owner.attributes.values()
        if each.name not in hidden and each.n_known and not (each.is_list or each.known_at)
    ]


def _groups(study: Study, attributes: Sequence[Attribute]) -> Iterator[Source]:
    """A source for each way in which the columns group the rows. A name and its code are one way."""
    varied = [each for each in attributes if each.n_levels is None or each.n_levels >= _MIN_GROUPS]
    numbers = [each for each in varied if each.kind == "numeric"]
    named = [each for each in varied if each.kind == "categorical"]
    named += (each for each in numbers if source_columns.is_id(study, each))
    alike: dict[bytes, list[str]] = {}
    for attribute, column in zip(named, study.columns([each.column for each in named]), strict=True):
        if _repeat(study, codes := _codes(column)):
            alike.setdefault(codes.tobytes(), []).append(attribute.name)
    # A number that groups the rows as another column does is a fact about those groups, such as their size.
    for name, codes in _unnamed_codes(study, [each for each in numbers if each not in named]):
        alike.setdefault(codes.tobytes(), [name])
    for codes_bytes, names in alike.items():
        basis = partial(indicators, np.frombuffer(codes_bytes, np.int32))
        yield Source(names[0], "column", [basis], frozenset(names))


def _unnamed_codes(study: Study, numbers: Sequence[Attribute]) -> Iterator[tuple[str, np.ndarray]]:
    """The whole numbers, such as `store`, that only the label shows to be codes and not quantities."""
    repeating = [
        each
        for each in numbers
        if (each.n_levels <= _MAX_DISTINCT * each.n_known if each.n_levels else "INT" in each.sql_type)
    ]
    if not repeating:
        return
    commonest = study.classes and np.bincount(study.y).argmax()
    label = normal_scores(study.y) if study.classes is None else (study.y == commonest) * 1.0
    for attribute in repeating:
        if (values := source_columns.whole_numbers(study, attribute)) is not None:
            ranks = pd.factorize(values, sort=True)[0]
            if _repeat(study, ranks) and acts_as_code(ranks[ranks >= 0], label[ranks >= 0]):
                yield attribute.name, pd.factorize(values)[0].astype(np.int32)


def _repeat(study: Study, codes: np.ndarray) -> bool:
    """Whether there are groups enough, and they join different objects."""
    return _MIN_GROUPS <= codes.max() + 1 <= _MAX_DISTINCT * len(pd.unique(study.ids[codes >= 0]))


def _latest_hubs(study: Study, paths: Sequence[Path]) -> Iterator[Source]:
    """The hub of each row's latest link on a timed path.

    A driver's present team says more than all his teams.
    """
    features = {}
    for path in paths if study.task.clock else ():
        first, *rest = path.hops
        if clocks(first) and not first.to_one and all(hop.to_one for hop in rest) and not first.within_type:
            feature: Feature = key_of(path.end)
            for step in [*map(Step, reversed(rest)), Step(first, window=Window(1, "link"))]:
                feature = Aggregate("mode", (step,), feature)
            features[f"latest {path}"] = feature
    columns = Builder(study.rules).table([*features.values()]).columns if features else []
    for name, column in zip(features, columns, strict=True):
        yield Source(name, "latest", [partial(indicators, _codes(column))])


def _codes(column: pa.ChunkedArray) -> np.ndarray:
    return column.combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()


def _places(study: Study, own: Sequence[Attribute], paths: Sequence[Path]) -> Iterator[Source]:
    """A source for each pair of coordinates: the row's own, or those of its one hub, such as its store."""
    single = (path for path in paths if all(hop.to_one for hop in path.hops))
    owners = {Path(study.rules.root): own} | {path: _readable(study, path.end) for path in single}
    for path, attributes in owners.items():
        for north, east in source_columns.coordinates(attributes):
            features: list[Feature] = [Read(path.end, north), Read(path.end, east)]
            for hop in reversed(path.hops):
                features = [Aggregate("mean", (Step(hop),), each) for each in features]
            columns = Builder(study.rules).table(features).columns
            yield Source(
                f"{path}.{north.name}, {east.name}" if path.hops else f"{north.name}, {east.name}",
                "place",
                grids(
                    *(source_columns.finite(each.cast("float64", safe=False).to_numpy()) for each in columns)
                ),
                frozenset([north.name, east.name]),
                path=path if path.hops else None,
            )


def _times(
    study: Study, attributes: Sequence[Attribute]
) -> Iterator[tuple[str, frozenset[str], TimeBases, bool]]:
    """The rows' own time, if that varies, or else each attribute that holds a time.

    Each comes with its name and attributes, and says whether it has dates.
    """
    if (time := study.task.time) and study.times is not None and np.ptp(study.times):
        name = (
            time.reads[0]
            if len(time.reads) == 1 and time.reads[0] in study.task.type.attributes
            else "cutoff"
        )
        times = np.where(study.times == NEVER, np.nan, study.times)
        yield name, frozenset(time.reads), TimeBases(times), time.clock.dated
        return
    found = list(source_columns.times(study, attributes))
    for each, names in zip(found, source_columns.same_times(found), strict=True):
        yield each.name, names, TimeBases(each.ticks), each.dated
