"""Sources of dependence that are no link: time, seasons, place, and columns whose values repeat."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from relsql.analysis.study import Study
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.tree import Aggregate, Feature, Step, key_of
from relsql.stats.mixed.bases import Basis, RowGroups, TimeBases, grids, indicators
from relsql.store.catalog import Attribute
from relsql.store.paths import Path
from relsql.tasks.clock import NEVER, Clock, clocks
from relsql.tasks.windows import Window

KINDS = ("link", "latest", "object", "column", "time", "season", "place", "drift")

# With fewer values, a category is a treatment to be compared, not a sample of groups.
_MIN_GROUPS = 8
# A column groups the objects when it has at most this many values for each.
_MAX_DISTINCT = 0.9
# Hubs drift on their own only on paths that give a row at most this many, on average.
_MAX_DRIFTING_HUBS = 3
_LATITUDE, _LONGITUDE = {"lat", "latitude"}, {"lon", "lng", "long", "longitude"}


@dataclass(frozen=True, eq=False)
class Source:
    """One reason for rows to be alike, with a basis for each of its scales.

    `attributes` are the row's own that it is made from. A source of the kind "drift" follows the hubs of the
    source `hub` over time.
    """

    name: str
    kind: str
    bases: Sequence[Basis] = ()
    attributes: frozenset[str] = frozenset()
    hub: str | None = None
    groups: RowGroups | None = None


def find_sources(
    study: Study, links: Mapping[Source, sparse.csr_array], paths: Sequence[Path], skipped: Collection[str]
) -> list[Source]:
    """The sources besides `links`, whose `paths` are given.

    Attributes that are `skipped`, or that no feature may read, give none.
    """
    rules = study.rules
    unread = {*rules.hidden(rules.root), *skipped, *(name for link in links for name in link.attributes)}
    usable = [
        each
        for each in rules.root.attributes.values()
        if each.name not in unread and each.n_known and not (each.is_list or each.known_at)
    ]
    groups = [*_groups(study, [each for each in usable if _may_group(each)]), *_latest_hubs(study, paths)]
    found, times = [*groups, *_places(study, usable)], list(_times(study, usable))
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


def _words(attribute: Attribute) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", attribute.name)]


def _may_group(attribute: Attribute) -> bool:
    if attribute.kind == "categorical":
        return attribute.n_levels is None or attribute.n_levels >= _MIN_GROUPS
    words = _words(attribute)
    return attribute.kind == "numeric" and words[-1:] == ["id"] and "year" not in words


def _groups(study: Study, attributes: Sequence[Attribute]) -> Iterator[Source]:
    """A source for each way in which the columns group the rows. A name and its code are one way."""
    alike: dict[bytes, list[str]] = {}
    for attribute, column in zip(
        attributes, study.columns([each.column for each in attributes]), strict=True
    ):
        codes = _codes(column)
        if _MIN_GROUPS <= codes.max() + 1 <= _MAX_DISTINCT * len(pd.unique(study.ids[codes >= 0])):
            alike.setdefault(codes.tobytes(), []).append(attribute.name)
    for codes_bytes, names in alike.items():
        basis = partial(indicators, np.frombuffer(codes_bytes, np.int32))
        yield Source(names[0], "column", [basis], frozenset(names))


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


def _places(study: Study, attributes: Sequence[Attribute]) -> Iterator[Source]:
    """A source for each latitude that has a longitude of otherwise the same name."""

    def called(names: set[str]) -> dict[tuple[str, ...], Attribute]:
        named = (each for each in attributes if each.kind == "numeric" and names & {*_words(each)})
        return {tuple(word for word in _words(each) if word not in names): each for each in named}

    longitudes = called(_LONGITUDE)
    for rest, north in called(_LATITUDE).items():
        if east := longitudes.get(rest):
            bases = grids(*_numbers(study, [north.column, east.column]))
            yield Source(f"{north.name}, {east.name}", "place", bases, frozenset([north.name, east.name]))


def _times(
    study: Study, attributes: Sequence[Attribute]
) -> Iterator[tuple[str, frozenset[str], TimeBases, bool]]:
    """The rows' own time, if that varies, or else each date and year.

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
    dates = [
        each
        for each in attributes
        if each.kind == "time" or ("INT" in each.sql_type and "year" in _words(each))
    ]
    clocks = [Clock(each.name, each.sql_type) for each in dates]
    ticks = [clock.ticks(each.column) for clock, each in zip(clocks, dates, strict=True)]
    for clock, times in zip(clocks, _numbers(study, ticks), strict=True):
        yield clock.name, frozenset([clock.name]), TimeBases(times), clock.dated


def _numbers(study: Study, values: Sequence[str]) -> list[np.ndarray]:
    columns = study.columns([f"CAST({each} AS DOUBLE)" for each in values])
    return [np.nan_to_num(each.to_numpy(), nan=np.nan, posinf=np.nan, neginf=np.nan) for each in columns]
