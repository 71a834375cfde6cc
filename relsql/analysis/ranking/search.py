"""What `rank` is asked to search, and the objects, hub paths and families that this comes to."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from relsql.analysis.ranking.aggregates import as_series, computed
from relsql.analysis.ranking.family import Family
from relsql.analysis.ranking.members import as_covariates
from relsql.analysis.ranking.outside import OutsideColumns
from relsql.analysis.ranking.recipes import recipes_of
from relsql.analysis.ranking.records import recorded, records
from relsql.analysis.sample import Sample
from relsql.analysis.study import Study, study_hubs
from relsql.arguments import Names, listed
from relsql.errors import DataError, UsageError, one_of
from relsql.features.aggregates.builder import Builder
from relsql.features.aggregates.selection import Selection
from relsql.features.aggregates.tree import Apply, Feature
from relsql.store.catalog import find
from relsql.store.connection import Store
from relsql.store.hubs import HubPath
from relsql.store.paths import Path, parse_path
from relsql.tasks.task import Task
from relsql.tasks.visibility import Visibility

MAX_GIVEN_VALUES = 100
# A longer path joins the hub paths by itself only while its walks are at most this many.
_MAX_HUB_WALKS = 50_000_000

logger = logging.getLogger("relsql")


class NoFeatures(UsageError):
    """The search comes to no family."""


@dataclass(frozen=True)
class Candidates:
    """Each call of `families` computes all `count` of them afresh, from so many `columns`.

    `covariates` holds the columns of each feature in `given`.
    """

    study: Study
    builder: Builder
    hubs: list[HubPath]
    covariates: dict[str, np.ndarray]
    ignore: Names
    count: int
    columns: int
    families: Callable[[], Iterator[Family]]


@dataclass(frozen=True, kw_only=True)
class Search:
    """The arguments of `Database.rank` that say what to test. `labels` replaces the label's values, row by
    row of `features`.
    """

    depth: int = 1
    features: Any = None
    feature_paths: str | Mapping[str, str] | None = None
    given: Names = None
    include: Names = None
    exclude: Names = None
    allow: Names = None
    paths: Names = None
    hubs: Names = None
    ignore: Names = None
    labels: pa.Array | None = None
    sample: Sample = field(default_factory=Sample)

    @contextmanager
    def candidates(self, store: Store, task: Task) -> Iterator[Candidates]:
        with ExitStack() as stack:
            columns = None if self.features is None else OutsideColumns.of(store, self.features, task.type)
            if columns:
                task = stack.enter_context(self._narrowed(store, task, columns))
            elif self.feature_paths is not None:
                raise UsageError("`feature_paths` says where the columns of `features` come from. Give both.")
            rules = Visibility.of(store, task, self.allow)
            hubs = self.hub_paths(rules)
            task = stack.enter_context(self.sample.of(store, task, hubs))
            builder = Builder(replace(rules, task=task))
            given = [builder.parse(text) for text in listed(self.given)]
            if columns:
                origins = self._origins(builder, columns)
                paths, width = list(origins.values()), len(origins)
            else:
                found = builder.families(self.depth, self.include, self.exclude)
                recipes = list(
                    recipes_of(
                        builder.rules, (each for each in found if each.path.hops or each.read not in given)
                    )
                )
                paths = [recipe.source.path for recipe in recipes]
                width = sum(len(recipe.searched) for recipe in recipes)
            further, unmodelled = _searched_hubs(store, task, hubs, filter(None, paths))
            near, hubs = hubs, hubs + further
            study = stack.enter_context(Study.of(builder.rules, hubs))
            if not paths:
                raise NoFeatures(
                    f"There is no feature of {task.type.name} to rank. Widen `depth` or `include`, or "
                    "shorten `exclude` or `given`."
                )
            families: Callable[[], Iterator[Family]]
            if columns:
                keys = store.arrow(
                    f"SELECT {task.row_key} AS row_key FROM ({task.sql}) AS task ORDER BY position"
                )[0].to_pandas()
                families = partial(columns.families, pd.Index(keys), origins, unmodelled)
            else:
                recipes = [replace(each, modelled=each.source.path not in unmodelled) for each in recipes]
                with_records = self._recorded(study, near)
                families = lambda: chain(computed(builder, recipes, len(study)), records(study, with_records))  # noqa: E731
            covariates = _given_columns(builder, given)
            yield Candidates(study, builder, hubs, covariates, self.ignore, len(paths), width, families)

    def _recorded(self, study: Study, hubs: Sequence[HubPath]) -> list[HubPath]:
        """The hub paths whose track records are searched. `include` and `exclude` go by their paths."""
        selection = Selection.of(study.rules, self.include, self.exclude)
        found = recorded(study, hubs) if self.depth else []
        return [hub for hub in found if selection.walks(hub.path) and selection.takes(hub.path, None)]

    def hub_paths(self, rules: Visibility) -> list[HubPath]:
        """The default hub paths, and those asked for."""
        return list(dict.fromkeys([*study_hubs(rules), *study_hubs(rules, listed(self.paths), self.hubs)]))

    @contextmanager
    def _narrowed(self, store: Store, task: Task, columns: OutsideColumns) -> Iterator[Task]:
        """The task's rows that have one in `features`."""
        table = pa.table({"row_key": columns.keys} | ({} if self.labels is None else {"value": self.labels}))
        by_cutoff = "cutoff" in task.index
        with store.registered(table) as name:
            known = f"SELECT {task.row_key} AS __key FROM ({task.sql}) AS task"
            source = f"({known}) AS known" if by_cutoff else task.type.table
            strangers = store.rows(
                f"SELECT row_key FROM {name} AS mine ANTI JOIN {source} ON __key = row_key"
            )
            if len(strangers) >= (len(table) if by_cutoff else 1):
                raise DataError(
                    f"`features` must be indexed by {'s and '.join(task.index)}s of {task.type.name}, "
                    f"but {len(strangers):,} of its {len(table):,} rows have another, such as "
                    f"{min(strangers)[0]!r}. Set its index, or drop those rows."
                )
            if self.labels is None or task.label is None:
                yield task.only(f"{task.row_key} IN (SELECT row_key FROM {name})")
                return
            expression = replace(task.label.expression, sql_type=store.columns(f"FROM {name}")["value"])
            sql = (
                f"SELECT task.* REPLACE (value AS label) FROM ({task.sql}) AS task JOIN {name} AS mine "
                f"ON row_key = {task.row_key} WHERE value IS NOT NULL"
            )
            label = replace(
                task.label, expression=expression, attribute=None, stored=False, is_category=False
            )
            yield replace(task, sql=sql, label=label, whole_type=False)

    def _origins(self, builder: Builder, columns: OutsideColumns) -> dict[str, Path | None]:
        """The columns to test, each with its path if that is known."""
        rules, texts = builder.rules, columns.origins(self.feature_paths)
        include, exclude = (
            {one_of("column", name, texts) for name in listed(names)}
            for names in (self.include, self.exclude)
        )
        paths = {text: parse_path(rules.catalog, rules.root, text) for text in set(texts.values()) if text}
        hidden, origins = rules.hidden(rules.root), {}
        if leaked := sorted(columns.reads & rules.of_label(rules.root).keys()):
            raise UsageError(
                f"These features read {leaked[0]}, which {hidden[leaked[0]]}. Give `extract` the label too, "
                "so that it is hidden."
            )
        for name, text in texts.items():
            if reason := find(name, hidden):
                logger.warning("The column %s %s, so it is left out.", name, reason)
            elif name not in exclude and (not include or name in include):
                origins[name] = paths[text] if text else None
        return origins


def _searched_hubs(
    store: Store, task: Task, hubs: Sequence[HubPath], searched: Iterable[Path]
) -> tuple[list[HubPath], set[Path]]:
    """The further hub paths that the searched paths call for, and the paths that have too many walks."""
    found, unmodelled = dict[HubPath, bool](), set()
    for path in dict.fromkeys(searched):
        visited, hub = [task.type.name, *(hop.end.name for hop in path.hops)], HubPath(_shared_part(path))
        if len(hub.path.hops) < 2 or len(set(visited)) < len(visited) or hub in hubs:
            continue
        if hub not in found:
            few = hub.most_links <= _MAX_HUB_WALKS
            found[hub] = few or hub.path.count_walks(store, task.objects) <= _MAX_HUB_WALKS
        # What a row sees through its one hub depends on that hub and the time alone, and both are modelled.
        if not found[hub] and not (task.clock and path.hops[0].to_one):
            unmodelled.add(path)
    if unmodelled:
        logger.warning(
            "No feature can hold on %s, whose walks are too many to model by default. Name a path in `paths` "
            "to model it, or leave it out with `exclude`.",
            ", ".join(sorted(map(str, unmodelled))),
        )
    return [hub for hub, listed_out in found.items() if listed_out], unmodelled


def _shared_part(path: Path) -> Path:
    """The path less any last hops to what only one object can reach, since those join no further rows."""
    hops = path.hops
    while hops and hops[-1].reversed().to_one:
        hops = hops[:-1]
    return Path(path.start, hops)


def _given_columns(builder: Builder, given: list[Feature]) -> dict[str, np.ndarray]:
    for feature in given:
        if feature.is_list:
            raise UsageError(
                f"{feature} is a list. In `given`, use {Apply(feature, 'length')} or {feature} = 'a'."
            )
    given = list(dict.fromkeys(given))
    series = list(map(as_series, given, builder.table(given).columns)) if given else []
    for feature, values in zip(given, series, strict=True):
        if isinstance(values.dtype, pd.CategoricalDtype) and values.nunique() > MAX_GIVEN_VALUES:
            raise UsageError(
                f"{feature} has {values.nunique():,} values, and `given` takes at most {MAX_GIVEN_VALUES}. "
                "Name it in `hubs` (--hub) instead."
            )
    return {
        str(each): as_covariates(values, MAX_GIVEN_VALUES) for each, values in zip(given, series, strict=True)
    }
